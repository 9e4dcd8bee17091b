"""The distribution of a forecast, and the backtest that calibrates it."""
