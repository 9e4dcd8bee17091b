"""The statistic of the C-C method (Kim, Eykholt and Salas 1999)."""

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Indices
from phasecast.numerics import kernel

_DIMENSIONS = 5
_RADII = 4  # 0.5, 1, 1.5 and 2 standard deviations
_GAP = _RADII + 1


def cc_spread(signal: Array, lag: int) -> float:
    """ΔS(lag) of a standardised signal, or NaN where gaps leave no pairs.

    The signal is dealt into `lag` subseries. S(m, r) is their mean of C(m, r) − C(1, r)^m, where C(m, r) is the share
    of pairs of m consecutive values that differ by at most r throughout. ΔS is the range over r, averaged
    over m = 2..5.
    """
    length = len(signal) // lag
    subseries = np.ascontiguousarray(signal[: length * lag].reshape(length, lag).T)
    counts = np.zeros((lag, _DIMENSIONS, _RADII + 1), np.int64)
    _count_close_pairs(subseries, counts, np.empty(length, np.uint8), np.empty(length, np.uint8))
    counts = counts[counts[:, -1, -1] > 0]
    if not len(counts):
        return np.nan
    share = counts[:, :, :-1] / counts[:, :, -1:]
    dependence = (share[:, 1:] - share[:, :1] ** np.arange(2, _DIMENSIONS + 1)[:, None]).mean(axis=0)
    return float(np.ptp(dependence, axis=1).mean())


@kernel
def _count_close_pairs(subseries: Array, counts: Indices, grade: NDArray[np.uint8], worst: NDArray[np.uint8]) -> None:
    """counts[s, m − 1, k] becomes the pairs of m-vectors within radius k; the last k counts all pairs without a gap.

    Along one diagonal of the distance matrix each difference is graded once, by how many radii it exceeds. A pair of
    vectors takes the worst grade of its coordinates, so one walk serves every m and r.
    """
    length = subseries.shape[1]
    for s in range(len(subseries)):
        x = subseries[s]
        for offset in range(1, length):
            later = x[offset:]
            for i in range(len(later)):
                d = abs(later[i] - x[i])
                grade[i] = (d > 0.5) + (d > 1.0) + (d > 1.5) + (d > 2.0) + _GAP * (d != d)
                worst[i] = 0
            for m in range(_DIMENSIONS):
                shifted = grade[m:]
                pairs = len(later) - m
                for i in range(pairs):
                    worst[i] = max(worst[i], shifted[i])
                for k in range(_RADII + 1):
                    within, limit = np.uint16(0), np.uint8(k)
                    for i in range(pairs):
                        within = np.uint16(within + (worst[i] <= limit))
                    counts[s, m, k] += within
