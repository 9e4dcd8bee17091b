"""A slope that is read off a curve."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from phasecast.base.arrays import Array, Mask

BLOCKS = 8  # stretches of the series; leaving out each in turn gives the uncertainty


@dataclass(frozen=True)
class SlopeEstimate:
    """`value` with its 95% `interval`, or None with the reason in `note`. It is the slope over `fit_range` of `x`.

    `curves` has a row for each embedding dimension in `dimensions`.
    """

    value: float | None
    note: str
    interval: tuple[float, float] | None = None
    fit_range: tuple[float, float] | None = None
    dimensions: tuple[int, ...] = ()
    x: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    curves: Array = field(default_factory=lambda: np.empty((0, 0)), repr=False, compare=False)
    rise: float = field(default=0.0, repr=False)  # of the exponent's curve, once the embedding window has passed
    closest: float = field(default=0.0, repr=False)  # the mean logarithm of the distance of the record's neighbours
    modelled: bool = False  # whether the curves are from runs of fitted models, and not from the record
    recurrent: bool = field(default=True, repr=False)  # whether states have neighbours in distant parts of the record
    doubt: str | None = field(default=None, repr=False)  # why neighbours that part at this rate may not be chaos

    def withheld(self, note: str) -> SlopeEstimate:
        """The same curves, without a value."""
        return replace(self, value=None, interval=None, fit_range=None, note=note)


def slope(x: Array, y: Array) -> Array:
    """The least-squares slope along the last axis of `y`."""
    centred = x - x.mean()
    return y @ centred / (centred @ centred)


def block_sums(rows: Array | Mask) -> Array:
    """The sum of the rows in each of `BLOCKS` stretches."""
    return np.array([block.sum(axis=0) for block in np.array_split(rows, BLOCKS)], np.float64)


def interval_around(value: float, left_out: Array, bend: float) -> tuple[float, float]:
    """A 95% interval from the jackknife, widened by how much the slope depends on the range or the embedding."""
    left_out = left_out[np.isfinite(left_out)]
    count = max(len(left_out), 2)
    sampling = stats.t.ppf(0.975, count - 1) * np.sqrt(count - 1) * (left_out.std() if len(left_out) > 1 else value)
    # A block holds only one end of each of its pairs, so leaving it out shows about half of the variance.
    reach = float(np.hypot(np.sqrt(2) * sampling, bend))
    return value - reach, value + reach
