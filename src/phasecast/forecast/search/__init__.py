"""The search behind AutoForecaster: read the series, try recipes on held-back data, and blend the winners."""
