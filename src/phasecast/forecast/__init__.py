"""The forecaster contract, every forecaster, backtests, and many series. The names are exported by `phasecast`."""
