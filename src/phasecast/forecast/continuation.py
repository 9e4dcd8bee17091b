"""One forecast from one history that may have gaps and wild samples."""

from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, bridge_gaps, complete_rows
from phasecast.base.errors import InputError
from phasecast.forecast.outliers import drop_wild, wild_jumps
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.scaling import RECENT, Scaling

_FILLED_GAPS = 20


class Continuation(NamedTuple):
    ahead: Array  # the scaled forecast
    history: Array  # scaled, with its gaps filled
    trailing_gap: int
    predictor: Predictor  # the one that made it


def continue_series(predictor: Predictor, scaling: Scaling, jumps: Array, recent: Array, horizon: int) -> Continuation:
    """Forecast from `recent`, which is in the user's units."""
    history = recent.copy()
    # A history may be livelier than the training data, or too short to show its own range.
    drop_wild(history, np.where(jumps > 0, np.maximum(jumps, wild_jumps(history)), 0.0))
    missing, complete = np.isnan(history), complete_rows(history)
    bridge_gaps(scaling.standardise(history))
    predictor = predictor.for_history(len(history))
    if len(history) < predictor.min_history:
        raise InputError(
            f"The history is too short: it has {len(history)} samples, and this model needs {predictor.min_history}."
        )

    def forecast(end: int, steps: int) -> Array:
        window = history[None, max(end - predictor.context, 0) : end]
        return scaling.guard(predictor.forecast(window, steps), history[None, max(end - RECENT, 0) : end])[0]

    # A straight line through a gap is off the attractor, so the model fills the latest gaps itself.
    for start, end in np.flatnonzero(np.diff(~complete, prepend=False, append=False)).reshape(-1, 2)[-_FILLED_GAPS:]:
        if start >= predictor.min_history and end > len(history) - predictor.context:
            np.copyto(history[start:end], forecast(start, int(end - start)), where=missing[start:end])
    return Continuation(forecast(len(history), horizon), history, int(complete[::-1].argmax()), predictor)
