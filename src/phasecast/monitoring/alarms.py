"""From scores to alarms: a threshold for a rate of false ones, and the stretches that pass it."""

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, Mask

_TAIL = 12  # of the highest peaks, from which the tail is estimated
_PEAKS_APART = 50  # samples
_LEAST_THRESHOLD = 0.5  # a window that is 1.6 times further from the normal record than usual, in one lens
_PARTS, _MOST_SUSPECT = 24, 0.3  # of a record that nobody has checked, and the share of it that may be anomalous
_SUSPECT = 1.8  # times the peak of an ordinary part
_SKIRT = 1000  # samples
_FLANKS = 0.6  # of the threshold: a stretch lasts while the score stays above this


def threshold_for(scores: Array, rate: float) -> float:
    """The score that normal data passes `rate` times a sample, by an exponential tail on the peaks of its `scores`.

    The tail's scale is uncertain, so this is the predictive quantile, which is further out than that of the best fit.
    """
    peaks = np.unique(scores[scores == ndimage.maximum_filter1d(scores, 2 * _PEAKS_APART + 1)])[::-1]
    count = min(max(_TAIL, round(3 * rate * len(scores))), len(peaks) - 1)
    if count < 2:
        return max(2 * float(peaks[0]), _LEAST_THRESHOLD)
    excess, share = np.sum(peaks[:count] - peaks[count]), min(rate * len(scores) / count, 1.0)
    return max(float(peaks[count] + excess * (share ** (-1 / count) - 1)), _LEAST_THRESHOLD)


def suspects(scores: Array) -> Mask:
    """The samples of the stretches that stand far above the peaks of most parts of a record."""
    peaks, marked = [part.max() for part in np.array_split(scores, _PARTS)], np.zeros(len(scores), bool)
    for start, stop in _spans(scores, _SUSPECT * float(np.quantile(peaks, 1 - _MOST_SUSPECT))):
        marked[start:stop] = marked.mean() + (stop - start) / len(scores) < _MOST_SUSPECT
    return marked


def stretches_above(scores: Array, threshold: float) -> Indices:
    """A row for each stretch that passes the threshold, the oddest first: its first, last and oddest sample."""
    return np.array([_core(scores, *span) for span in _spans(scores, threshold)], np.int64).reshape(-1, 3)


def oddest(scores: Array, threshold: float, count: int) -> Indices:
    """Like `stretches_above`, cut or filled up to `count` rows with the highest stretches below the threshold."""
    found, left = list(stretches_above(scores, threshold)[:count]), scores.copy()
    for start, stop in _spans(scores, threshold):
        left[start:stop] = 0
    while len(found) < count and left.any():
        start, stop = _spans(left, left.max() * (1 - 1e-9))[0]
        found.append(np.array(_core(left, start, stop)))
        left[max(start - _PEAKS_APART, 0) : stop + _PEAKS_APART] = 0
    return np.array(found, np.int64).reshape(-1, 3)


def _spans(scores: Array, threshold: float) -> list[tuple[int, int]]:
    """Where the scores rise to each peak above the threshold and fall again, the highest first."""
    edges = np.flatnonzero(np.diff(np.r_[False, scores > _FLANKS * threshold, False])).reshape(-1, 2)
    is_apart = edges[1:, 0] - edges[:-1, 1] >= _PEAKS_APART
    starts, stops = (edges[np.r_[True, is_apart], 0], edges[np.r_[is_apart, True], 1]) if len(edges) else edges.T
    peaks = np.maximum.reduceat(scores, starts)  # what lies between two spans is lower than either
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks > threshold)]
    return list(zip(starts[order].tolist(), stops[order].tolist(), strict=True))


def _core(scores: Array, start: int, stop: int) -> tuple[int, int, int]:
    """A stretch without the skirts that long windows give a strong anomaly, and its peak."""
    peak = start + int(scores[start:stop].argmax())
    high = start + np.flatnonzero(scores[start:stop] >= scores[peak] / 2)
    return high[0] if high[0] - start < _SKIRT else start, high[-1] if stop - high[-1] < _SKIRT else stop - 1, peak
