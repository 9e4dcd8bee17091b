"""Open a model file of any kind and of any format."""

from typing import Any

import numpy as np

import phasecast.conceptor
import phasecast.discovery.system
import phasecast.evolution
import phasecast.forecast.baselines
import phasecast.forecast.families
import phasecast.forecast.networks
import phasecast.monitoring  # noqa: F401  (each registers the records that it stores)
from phasecast.base.errors import ModelFileError
from phasecast.base.files import PathLike
from phasecast.base.model_file import Values, build, read_model
from phasecast.forecast.distribution.migration import BandsOnly, migrated
from phasecast.forecast.forecaster import Forecaster
from phasecast.forecast.screening.limits import Limits
from phasecast.forecast.screening.outliers import drop_outliers


def load(path: PathLike) -> Any:
    """Open a model file of this release or an earlier one. Opening runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A file that `save` wrote.

    Returns
    -------
    forecaster, memory, detector, classifier, regressor or DynamicalModel

    Examples
    --------
    >>> pc.LastValueForecaster().fit([3, 1, 4]).save("model.npz")
    >>> pc.load("model.npz").predict(1)
    [4.0]
    """
    model = read_model(path, _from_format_1)
    if not hasattr(model, "save"):
        raise ModelFileError(f"{path} is damaged or is not a phasecast model file: it holds no model.")
    if isinstance(model, Forecaster) and isinstance(getattr(model.calibration_, "fine", model.calibration_), BandsOnly):
        _give_distribution(model)
    return model


def _give_distribution(model: Forecaster) -> None:
    _, made = next(model._from_origins())
    history, fallback = made.values[: made.observed], getattr(model.predictor_, "fallback", model.predictor_)
    model.calibration_ = migrated(model.calibration_, model.predictor_, history)
    model.fallback_calibration_ = migrated(model.fallback_calibration_, fallback, history)


def _from_format_1(tag: str, arguments: Values, learned: Values) -> Any:
    """Format 1 held a class's arguments and, of an estimator, every attribute that ends in an underscore."""
    if tag == "scaling":  # its other fields were never read
        return build(tag, {name: arguments[name] for name in ("centre", "spread")})
    if not learned:
        return build(tag, arguments)
    fields = {name.removesuffix("_"): value for name, value in learned.items()}
    if tag == "ConceptorClassifier":  # it had the conceptors of its classes alone
        fields["examples"] = None
    return build(tag, _forecaster_fields(fields) if tag.endswith("Forecaster") else fields, arguments)


def _forecaster_fields(old: Values) -> Values:
    """Format 2 gathers a forecaster's loose attributes in records for its preprocessing and its search."""
    if "limits" not in old:  # the latest samples show them
        signals = old["scaling"].channels - len(old["exog_columns"])
        recent = np.concatenate([origin.recent[:, :signals] for origin in old["origins"].values()])
        drop_outliers(recent, old["wild_jumps"][:signals])
        old["limits"] = Limits.of(recent, driven=bool(old["exog_columns"]))
    old["outlier_jumps"] = old.pop("wild_jumps")
    moved = old.keys() & {"scaling", "limits", "outlier_jumps", "period", "calendar_peaks"}
    new = {"preprocessing": build("preprocessing", {name: old.pop(name) for name in moved})}
    new |= {"search": None, "fallback_calibration": None}
    if "objective" in old:
        search = {"objective": old.pop("objective"), "rows": old.pop("standings"), "unread": old.pop("unread", 0)}
        new["search"] = build("leaderboard", search | {"options": []})
    return new | old
