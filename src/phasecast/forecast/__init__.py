"""The forecaster contract, every forecaster, and backtests."""

from phasecast.forecast.auto import AutoForecaster
from phasecast.forecast.backtesting import Backtest, backtest
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.models.last_value import LastValueForecaster
from phasecast.forecast.models.linear import LinearForecaster
from phasecast.forecast.models.reservoir import ReservoirForecaster

__all__ = [
    "AutoForecaster",
    "Backtest",
    "Forecaster",
    "LastValueForecaster",
    "LinearForecaster",
    "ReservoirForecaster",
    "backtest",
]
