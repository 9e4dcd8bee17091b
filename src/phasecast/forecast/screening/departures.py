"""Endings that can be read in two ways: a jump that may last or not, and a flat run that may be padding."""

import numpy as np

from phasecast.base.arrays import Array, run_lengths

_UNDECIDED, _UNDECIDED_PART = 12, 10  # a level that has held for more samples, or for this part of them, has shifted
_FEWEST = 20
_SURPRISE = 4.0  # standard deviations
_PRECEDENTS = 3  # after so many, jumps are part of the series, and its model has learned what follows them
_LEVEL_SAMPLES = 16
_HISTORY = 1000
_FLAT_RUN = 8


def recent_jumps(signal: Array, period: int | None) -> list[tuple[int, float]]:
    """The jumps without precedent among the last samples, the oldest first: how many samples ago, and how far."""
    signal = signal[-_HISTORY - (period or 0) :]
    undecided = min(_UNDECIDED, len(signal) // _UNDECIDED_PART)
    if len(signal) < _FEWEST:
        return []
    steps = np.diff(signal)
    # The surprises of four plain forecasts: from the level, the last value, the last step and the last season.
    level = np.convolve(signal[:-1], np.ones(_LEVEL_SAMPLES) / _LEVEL_SAMPLES, "valid")
    rivals = [steps, np.diff(steps), signal[_LEVEL_SAMPLES:] - level]
    rivals += [steps[period:] - steps[:-period]] if period else []
    rivals = [each for each in rivals if len(each) >= _FEWEST - 2]
    size, surprises = min(((_robust_size(each[:-undecided]), each) for each in rivals), key=lambda pair: pair[0])
    size = max(size, _robust_size(surprises[:-undecided][-_FEWEST:]))  # the noise may have been growing
    # As Student's t allows for, the size of a few surprises is not well known.
    large = np.abs(surprises) > _SURPRISE * (1 + _SURPRISE**2 / 2 / len(surprises)) * size + 1e-9
    onsets = np.flatnonzero(large & ~np.append(False, large[:-1]))
    ages, heights = len(surprises) - onsets, surprises[onsets]

    def has_precedents(age: int, height: float) -> bool:
        """Whether earlier jumps were half as high, and lasted half as long."""
        starts = len(signal) - ages[(ages > age) & (np.abs(heights) > abs(height) / 2)]
        lasted = signal[starts[:, None] + np.arange((age + 1) // 2)] - signal[starts - 1, None]
        return bool((np.abs(lasted).min(axis=1) > abs(height) / 4).sum() >= _PRECEDENTS)

    recent = zip(ages[ages <= undecided].tolist(), heights[ages <= undecided].tolist(), strict=True)
    return [jump for jump in recent if not has_precedents(*jump)]


def _robust_size(surprises: Array) -> float:
    """The standard deviation of normal values, from a quantile that rare jumps do not move."""
    sizes = np.abs(surprises)
    return float(np.partition(sizes, rank := int(0.9 * len(sizes)))[rank] / 1.645)


def flat_run(signal: Array) -> int:
    """The length of the run of equal samples that ends a signal, if it is far longer than any before; otherwise 0."""
    if len(signal) <= _FLAT_RUN or np.ptp(signal[-_FLAT_RUN:]):
        return 0
    runs = run_lengths(np.append(False, signal[1:] == signal[:-1])) + 1
    earlier = runs[: -runs[-1]]
    return int(runs[-1]) if len(earlier) >= _FLAT_RUN and runs[-1] > 4 * earlier.max() else 0
