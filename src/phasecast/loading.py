"""Open a model file of any kind."""

from importlib import import_module
from typing import Any

from phasecast.base.errors import InputError, ModelFileError
from phasecast.base.files import PathLike
from phasecast.base.model_file import read_model
from phasecast.forecast.fitted import Fitted

# The modules that define storable classes. They are imported in turn until a class is found, so the quick ones lead.
_HOMES = (
    "forecast.predictors.blend",
    "forecast.predictors.persistence",
    "forecast.windows.regression",
    "forecast.windows.analogues",
    "forecast.predictors.spectral",
    "forecast.flows.flow",
    "forecast.predictors.echo_state",
    "conceptor",
    "evolution",
    "forecast.auto",
    "forecast.families",
)


def load(path: PathLike) -> Any:
    """The model that `save` wrote to `path`. Opening runs no code from the file."""
    model = read_model(path, map(_import, _HOMES))
    if not hasattr(model, "save"):
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: it holds no model.")
    return model


def load_fitted(path: PathLike) -> Fitted:
    """A saved forecaster without its options, which only fitting needs. It opens in half the time."""
    model = read_model(path, map(_import, _HOMES), lambda tag: Fitted() if tag.endswith("Forecaster") else None)
    if not isinstance(model, Fitted):
        raise InputError(f"{path} holds no forecaster: its model is of the class {type(model).__name__}.")
    return model


def _import(module: str) -> None:
    import_module(f"phasecast.{module}")
