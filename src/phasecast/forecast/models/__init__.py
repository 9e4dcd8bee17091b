"""One forecaster a file: its options, its training, and the predictor that training yields."""
