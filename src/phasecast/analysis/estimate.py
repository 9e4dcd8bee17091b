"""A slope that is read off a curve."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from phasecast.base.arrays import Array, Mask

BLOCKS = 8  # stretches of the series; leaving out each in turn gives the uncertainty


@dataclass(frozen=True)
class SlopeEstimate:
    """A Lyapunov exponent or a correlation dimension, with the curves whose slope it is.

    Attributes
    ----------
    value : float or None
        The estimate, or None if the curves support none.
    note : str
        How the value was found, or why there is none.
    interval, fit_range : tuple of two floats, or None
        The value's 95% interval, and the range of `x` over which the slope was fitted.
    dimensions : tuple of int
        The embedding dimension of each curve.
    x, curves : ndarray
        The times or radii, and a row for each curve: the mean log distance of neighbours, or the correlation sum.
    rise, closest : float
        How far the exponent's curve rises once the embedding window has passed, and the value at which it starts.
    modelled : bool
        Whether the curves are from runs of fitted models, and not from the record.
    recurrent : bool
        Whether states have neighbours in distant parts of the record.
    doubt : str or None
        Why neighbours that diverge at this rate may not be chaos.

    Examples
    --------
    >>> print(f"{pc.estimate_lyapunov(pc.systems.logistic(2000)).value:.1f}")  # the true exponent is ln 2
    0.7
    """

    value: float | None
    note: str
    interval: tuple[float, float] | None = None
    fit_range: tuple[float, float] | None = None
    dimensions: tuple[int, ...] = ()
    x: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    curves: Array = field(default_factory=lambda: np.empty((0, 0)), repr=False, compare=False)
    rise: float = field(default=0.0, repr=False)
    closest: float = field(default=0.0, repr=False)
    modelled: bool = False
    recurrent: bool = field(default=True, repr=False)
    doubt: str | None = field(default=None, repr=False)

    def withheld(self, note: str) -> SlopeEstimate:
        """Make a copy with the same curves, but without a value.

        Parameters
        ----------
        note : str
            Why there is no value.

        Returns
        -------
        SlopeEstimate
        """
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
    sampling = special.stdtrit(count - 1, 0.975) * np.sqrt(count - 1) * (left_out.std() if len(left_out) > 1 else value)
    # A block holds only one end of each of its pairs, so leaving it out shows about half of the variance.
    reach = float(np.hypot(np.sqrt(2) * sampling, bend))
    return value - reach, value + reach
