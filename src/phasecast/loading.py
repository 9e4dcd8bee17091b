"""Open a model file of any kind and of any format."""

from typing import Any

import numpy as np

import phasecast.conceptor
import phasecast.evolution
import phasecast.forecast.auto
import phasecast.forecast.families  # noqa: F401  (each registers the records that it stores)
from phasecast.base.errors import ModelFileError
from phasecast.base.files import PathLike
from phasecast.base.model_file import Values, build, read_model
from phasecast.forecast.limits import Limits
from phasecast.forecast.outliers import drop_outliers


def load(path: PathLike) -> Any:
    """The model that `save` wrote to `path`. Opening runs no code from the file."""
    model = read_model(path, _from_format_1)
    if not hasattr(model, "save"):
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: it holds no model.")
    return model


def _from_format_1(tag: str, arguments: Values, learned: Values) -> Any:
    """Format 1 held a class's arguments and, of an estimator, every attribute that ends in an underscore."""
    if not learned:
        return build(tag, arguments)
    fields = {name.removesuffix("_"): value for name, value in learned.items()}
    if tag.endswith("Forecaster") and "limits" not in fields:
        signals = fields["scaling"].channels - len(fields["exog_columns"])
        recent = np.concatenate([origin.recent[:, :signals] for origin in fields["origins"].values()])
        drop_outliers(recent, fields["wild_jumps"][:signals])
        fields["limits"] = Limits.of(recent, driven=bool(fields["exog_columns"]))
    return build(tag, fields, arguments)
