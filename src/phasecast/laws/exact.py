"""A quick search for a law that leaves only noise, for estimates that need long runs of a system."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.record import Record
from phasecast.laws.exploring import Explorer
from phasecast.laws.outline import Outline
from phasecast.laws.residuals import Residuals, is_deterministic

_SAMPLES = 3000
_FEWEST = 1000  # values; fewer do not fix a law well enough for its exponent


@np.errstate(all="ignore")
def exact_law(samples: Array) -> tuple[Fit, float] | None:
    """The autonomous flow behind evenly spaced `samples` (times, channels) with its period in samples, or None."""
    values = samples[:_SAMPLES]
    record = Record.of(np.arange(float(len(values))), values, np.zeros((len(values), 0, 4)))
    if record.observed.sum(axis=0).min() < _FEWEST / record.channels:
        return None
    outline = Outline.of(record.measured()).without_long_gaps()
    search = Explorer(outline, None, lambda _: (), 0, 1, may_map=False, is_quick=True).explore()
    fit = search.best
    is_exact = search.score < outline.loss and is_deterministic(fit) and Residuals.of(fit).is_noise
    return (fit, outline.period) if is_exact else None
