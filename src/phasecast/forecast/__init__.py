"""The forecaster contract, every forecaster, and backtests."""

from phasecast.forecast.auto import AutoForecaster
from phasecast.forecast.backtesting import Backtest, backtest
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.families import (
    AnalogueForecaster,
    DirectForecaster,
    FlowForecaster,
    KernelForecaster,
    PolynomialForecaster,
)
from phasecast.forecast.many import ManyForecasts, forecast_many
from phasecast.forecast.models.coevolved import CoevolvedForecaster
from phasecast.forecast.models.conceptor import ConceptorForecaster
from phasecast.forecast.models.last_value import LastValueForecaster
from phasecast.forecast.models.linear import LinearForecaster
from phasecast.forecast.models.reservoir import ReservoirForecaster
from phasecast.forecast.models.seasonal import SeasonalForecaster
from phasecast.forecast.trust import Trust

__all__ = [
    "AnalogueForecaster",
    "AutoForecaster",
    "Backtest",
    "CoevolvedForecaster",
    "ConceptorForecaster",
    "DirectForecaster",
    "FlowForecaster",
    "Forecaster",
    "KernelForecaster",
    "LastValueForecaster",
    "LinearForecaster",
    "ManyForecasts",
    "PolynomialForecaster",
    "ReservoirForecaster",
    "SeasonalForecaster",
    "Trust",
    "backtest",
    "forecast_many",
]
