"""A series at uneven times as plain arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.analysis.uneven.sampling import MIN_TIMES, elapsed_times
from phasecast.analysis.wording import counted
from phasecast.base.arrays import Array, Mask, centre_and_spread
from phasecast.base.errors import InputError
from phasecast.base.series import numbers

_ROUNDING = 1e-9  # of their size: values that differ by less are equal, and give no range to judge by
_MAX_TIMES = 100_000  # enough for a wave of a thousandth of the variance, and few enough to fit in seconds

type Indexed = pd.Series | pd.DataFrame


@dataclass(frozen=True, eq=False)
class UnevenRecord:
    """Standardised `values` at distinct `times` from 0 to 1, which stand for `span` of the `unit`."""

    times: Array
    values: Array
    span: float
    unit: str
    centre: float
    spread: float
    gaps: int
    outliers: int
    handling: tuple[str, ...]


def read_record(series: Indexed, seed: int, outlier_share: float) -> UnevenRecord:
    """The first column of a series in time order, without outliers: up to that share at each end of the range."""
    values = numbers(series, "the series").reshape(len(series), -1)[:, 0]
    present = ~np.isnan(values)
    index, values = series.index[present], values[present]
    if (distinct := index.nunique()) < MIN_TIMES:
        raise InputError(
            f"The series is too short: it has values at {counted(distinct, 'uneven time')}, "
            f"and the minimum is {MIN_TIMES}."
        )
    (elapsed, unit), is_outlier, handling = elapsed_times(index), _find_outliers(values, outlier_share), []
    if len(np.unique(elapsed[~is_outlier])) < MIN_TIMES:
        is_outlier[:] = False
    elapsed, which, counts = np.unique(elapsed[~is_outlier], return_inverse=True, return_counts=True)
    values = np.bincount(which, values[~is_outlier]) / counts
    if repeats := int(np.count_nonzero(counts > 1)):
        handling.append(f"Values that share a time were averaged, at {counted(repeats, 'time')}.")
    if len(values) > _MAX_TIMES:
        # Unlike averages or every nth sample, a random choice keeps the short periods.
        kept = np.sort(np.random.default_rng(seed).choice(len(values), _MAX_TIMES, replace=False))
        elapsed, values = elapsed[kept], values[kept]
        handling.append(f"The search read {_MAX_TIMES:,} of the samples, chosen at random.")
    centre, spread = (float(each[0]) for each in centre_and_spread(values[:, None]))
    if not spread:
        raise InputError(f"The series is constant at {centre:g}, so it has no period.")
    span = float(elapsed[-1] - elapsed[0])
    times, values = (elapsed - elapsed[0]) / span, (values - centre) / spread
    gaps = len(present) - len(index)
    return UnevenRecord(times, values, span, unit, centre, spread, gaps, int(is_outlier.sum()), tuple(handling))


def _find_outliers(values: Array, most: float) -> Mask:
    """The few samples that lie a whole range from all the others."""
    few = max(int(most * len(values)), 1)
    low, high = np.partition(values, [few, -few - 1])[[few, -few - 1]]
    varies = high - low > _ROUNDING * max(abs(low), abs(high))
    return varies & ((values < low - (high - low)) | (values > high + (high - low)))
