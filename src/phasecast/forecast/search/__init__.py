"""The search behind AutoForecaster: read the series, try recipes on validation data, and blend the winners."""
