"""What training yields. Nothing here imports scikit-learn, so that a saved model starts quickly."""
