"""One forecast from one history that may have gaps and wild samples."""

from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, bridge_gaps, complete_rows
from phasecast.base.errors import InputError
from phasecast.forecast.covariates import bring_forward
from phasecast.forecast.outliers import drop_wild, wild_jumps
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.scaling import RECENT, Scaling

_FILLED_GAPS = 20


class Continuation(NamedTuple):
    ahead: Array  # the scaled forecast
    history: Array  # scaled, with its gaps filled
    trailing_gap: int
    predictor: Predictor  # the one that made it


def continue_series(
    predictor: Predictor, scaling: Scaling, jumps: Array, recent: Array, known: Array, label: str
) -> Continuation:
    """Forecast from `recent`, a step for each row of the covariates `known`, which may have no columns."""
    signals = scaling.channels - known.shape[1]
    history = recent.copy()
    # A history may be livelier than the training data, or too short to show its own range.
    drop_wild(history, np.where(jumps > 0, np.maximum(jumps, wild_jumps(history)), 0.0))
    path = np.vstack([history, np.hstack([np.zeros((len(known), signals)), known])])
    bring_forward(scaling.standardise(path), known.shape[1])
    history = path[: len(history)]
    missing, complete = np.isnan(history), complete_rows(history)
    bridge_gaps(history)
    predictor = predictor.for_history(len(history))
    if len(history) < predictor.min_history:
        raise InputError(
            f"{label} is too short: this model needs {predictor.min_history} samples, and it has {len(history)}."
        )

    def forecast(end: int, steps: int) -> Array:
        window = history[None, max(end - predictor.context, 0) : end]
        ahead = predictor.steered(window, path[None, end : end + steps, signals:])
        return scaling.guard(ahead, history[None, max(end - RECENT, 0) : end, :signals])[0]

    # A straight line through a gap is off the attractor, so the model fills the latest gaps itself.
    for start, end in np.flatnonzero(np.diff(~complete, prepend=False, append=False)).reshape(-1, 2)[-_FILLED_GAPS:]:
        if start >= predictor.min_history and end > len(history) - predictor.context:
            np.copyto(history[start:end, :signals], forecast(start, end - start), where=missing[start:end, :signals])
    return Continuation(forecast(len(history), len(known)), history, int(complete[::-1].argmax()), predictor)
