"""The dimension of an embedding, by false nearest neighbours (Kennel, Brown and Abarbanel 1992)."""

from dataclasses import dataclass, field

import numpy as np

from phasecast.base.arrays import Array, run_lengths, spread_evenly
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.series import Series
from phasecast.phase_space.delay import estimate_delay
from phasecast.phase_space.embedding import delay_vectors
from phasecast.phase_space.neighbours import nearest_recurrence, quantisation_step, twins
from phasecast.phase_space.periods import mean_period
from phasecast.phase_space.signal import fullest_stretch, standardised_signal

_STRETCH = 20_000
_QUERIES = 4000
_MIN_PAIRS = 50
_MAX_STRETCHING = 15.0
_ATTRACTOR_SIZE = 2.0  # in standard deviations
_FALSE_SHARE = 0.01


@dataclass(frozen=True)
class DimensionEstimate:
    """The result of `estimate_dimension`.

    Attributes
    ----------
    dimension : int or None
        None where false neighbours never vanish.
    delay, gaps : int
        The delay that was used, and the number of missing samples.
    note : str
        The reason for the dimension or for its lack.
    false_share : ndarray
        The share of false neighbours in each dimension from 1.

    Examples
    --------
    >>> print(pc.estimate_dimension(pc.systems.white_noise(1000)).dimension)
    None
    """

    dimension: int | None
    delay: int
    gaps: int
    note: str
    false_share: Array = field(repr=False, compare=False)


def estimate_dimension(series: Series, delay: int | None = None, *, max_dimension: int = 10) -> DimensionEstimate:
    """The first dimension in which under 1% of nearest neighbours are false.

    Neighbours at distance d, whose next coordinates differ by e, are false if e > 15 d or if √(d² + e²) exceeds two
    standard deviations. They must lie a mean period apart in time. A low dimension is no evidence of chaos: a trend
    has one too, and most measured signals have none.

    Parameters
    ----------
    series : series
        Of several channels, the first is used.
    delay : int, optional
        In samples, by default the C-C estimate.
    max_dimension : int
        The last dimension to try.

    Returns
    -------
    DimensionEstimate

    References
    ----------
    Kennel, Brown and Abarbanel (1992), Determining embedding dimension for phase-space reconstruction using a
    geometrical construction, Physical Review A 45.

    Examples
    --------
    >>> pc.estimate_dimension(pc.systems.henon(2000)).dimension
    2
    """
    signal = standardised_signal(series)
    if delay is None:
        estimate = estimate_delay(signal)
        if estimate.delay is None:
            raise InputError(f"No delay was found, so pass one. {estimate.note}")
        delay = estimate.delay
    delay = check_count("delay", delay)
    gaps = int(np.isnan(signal).sum())
    signal = fullest_stretch(signal, _STRETCH)
    theiler = min(round(mean_period(signal)), len(signal) // 10)

    shares: list[float] = []
    found, note = None, f"False neighbours stay above 1% up to dimension {max_dimension}, as they do in noise."
    for dimension in range(1, check_count("max_dimension", max_dimension) + 1):
        share = _false_share(signal, dimension, delay, theiler)
        if share is None:
            note = f"Too few distinct windows without a gap are left to test dimension {dimension} at delay {delay}."
            break
        shares.append(share)
        if share < _FALSE_SHARE:
            found, note = dimension, "The first dimension with under 1% false neighbours."
            break
    return DimensionEstimate(found, delay, gaps, note, np.array(shares))


def _false_share(signal: Array, dimension: int, delay: int, theiler: int) -> float | None:
    if np.count_nonzero(run_lengths(~np.isnan(signal)) > dimension * delay) < _MIN_PAIRS:
        return None
    vectors, times = delay_vectors(signal, dimension + 1, delay)
    queries = spread_evenly(np.arange(len(vectors)), _QUERIES)
    points, following = vectors[:, :-1], vectors[:, -1]
    twin = twins(points)
    neighbours, distance = nearest_recurrence(points, times, np.unique(twin), queries, theiler)
    paired = neighbours >= 0
    if np.count_nonzero(paired) < _MIN_PAIRS:
        return None
    queries, near = queries[paired], distance[paired]
    parting = np.abs(following[queries] - following[neighbours[paired]])
    false = (parting > _MAX_STRETCHING * near) | (np.hypot(near, parting) > _ATTRACTOR_SIZE)
    # Points that round to the same values are taken to be half a quantisation step apart.
    false |= np.abs(following[queries] - following[twin[queries]]) > _MAX_STRETCHING * quantisation_step(signal) / 2
    return float(false.mean())
