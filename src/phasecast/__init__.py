"""Forecast, explain and store nonlinear time series by reconstructing their phase space."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `phasecast --help` imports no numerical library.
_EXPORTS = {
    "analysis": ["analyze", "estimate_correlation_dimension", "estimate_lyapunov"],
    "base.errors": ["InputError", "ModelFileError", "ShortHistoryWarning"],
    "base.progress": ["show_progress"],
    "conceptor": ["Conceptor", "ConceptorClassifier", "ConceptorMemory"],
    "evolution": ["CoevolvedRegressor"],
    "forecast.auto": ["AutoForecaster"],
    "forecast.backtesting": ["Backtest", "backtest"],
    "forecast.contract": ["Forecaster"],
    "forecast.families": [
        "AnalogueForecaster",
        "DirectForecaster",
        "FlowForecaster",
        "KernelForecaster",
        "PolynomialForecaster",
    ],
    "forecast.many": ["ManyForecasts", "forecast_many"],
    "forecast.models.coevolved": ["CoevolvedForecaster"],
    "forecast.models.conceptor": ["ConceptorForecaster"],
    "forecast.models.last_value": ["LastValueForecaster"],
    "forecast.models.linear": ["LinearForecaster"],
    "forecast.models.reservoir": ["ReservoirForecaster"],
    "forecast.models.seasonal": ["SeasonalForecaster"],
    "loading": ["load"],
    "tables": ["read_long_table", "read_series"],
    "phase_space": ["embed", "estimate_delay", "estimate_dimension", "phase_space_network"],
}
_SUBPACKAGES = ["evolution", "numerics", "phase_space", "report", "reservoir", "systems"]
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted([*_HOMES, *_SUBPACKAGES])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"phasecast.{name}")
    if name in _HOMES:
        return getattr(import_module(f"phasecast.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'phasecast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
