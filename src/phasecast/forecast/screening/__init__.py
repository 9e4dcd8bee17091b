"""The evidence in a series for bounds, outliers, doubtful endings and peaks on fixed days."""
