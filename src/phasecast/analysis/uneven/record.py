"""A series at uneven times as plain arrays, and whether a series is one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.analysis.uneven.band import ON_LATTICE
from phasecast.analysis.wording import counted
from phasecast.base.arrays import Array, Indices, Mask, centre_and_spread
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.placing import place
from phasecast.base.series import numbers
from phasecast.base.timeline import CLOCK_UNITS, Timeline
from phasecast.phase_space.signal import MIN_SAMPLES

MIN_TIMES = 10  # a line, a wave and the noise take seven parameters
_MAX_TIMES = 100_000  # enough for a wave of a thousandth of the variance, and few enough to fit in seconds
_UNITS_IN_SPAN = 10  # dates are counted in the largest unit that the record holds this often
_MONTH = pd.Timedelta(days=365.2425 / 12)
_MAX_WILD = 0.01  # of the samples at each end of the range; more may be eclipses or pulses

Indexed = pd.Series | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Record:
    """Standardised `values` at distinct `times` from 0 to 1, which stand for `span` of the `unit`."""

    times: Array
    values: Array
    span: float
    unit: str
    centre: float
    spread: float
    least_step: float  # a month as a share of the span, where the dates name months; otherwise 0
    gaps: int
    wild: int
    handling: tuple[str, ...]


def is_uneven(series: Indexed) -> bool:
    """Whether a series in time order has no even step, or has holes or jitter and too few rows for the even methods."""
    index = series.index.unique() if series.index.has_duplicates else series.index
    if len(index) < 3:
        return False
    try:
        positions, timeline = place(index)
    except UnevenTimesError:
        return True
    irregular = positions[-1] >= len(index) or _strays(index, positions, timeline)
    return bool(irregular and MIN_TIMES <= len(index) < MIN_SAMPLES)


def jittered_steps(series: Indexed) -> int:
    """The number of steps in a series whose times stray from their even grid, and 0 for any other."""
    positions, timeline = place(series.index)
    return int(positions[-1]) if _strays(series.index, positions, timeline) else 0


def _strays(index: pd.Index, positions: Indices, timeline: Timeline) -> bool:
    by_clock = timeline.kind in ("number", "duration") or str(timeline.step).endswith(("h", "min", "s"))
    if not by_clock or timeline.kind == "period" or len(index) < MIN_TIMES or isinstance(index, pd.RangeIndex):
        return False
    elapsed = _elapsed(index)[0]
    return bool(np.std(elapsed / elapsed[-1] * positions[-1] - positions) > ON_LATTICE)


def read_record(series: Indexed, seed: int) -> Record:
    """The first column of a series in time order."""
    values = numbers(series, "the series").reshape(len(series), -1)[:, 0]
    present = ~np.isnan(values)
    index, values = series.index[present], values[present]
    if (distinct := index.nunique()) < MIN_TIMES:
        raise InputError(
            f"The series is too short: it has values at {counted(distinct, 'uneven time')}, "
            f"and the minimum is {MIN_TIMES}."
        )
    (elapsed, unit), wild, handling = _elapsed(index), _is_wild(values), []
    elapsed, which, counts = np.unique(elapsed[~wild], return_inverse=True, return_counts=True)
    values = np.bincount(which, values[~wild]) / counts
    if repeats := int(np.count_nonzero(counts > 1)):
        handling.append(f"Values that share a time were averaged, at {counted(repeats, 'time')}.")
    if len(values) > _MAX_TIMES:
        # Unlike averages or every nth sample, a random choice keeps the short periods.
        kept = np.sort(np.random.default_rng(seed).choice(len(values), _MAX_TIMES, replace=False))
        elapsed, values = elapsed[kept], values[kept]
        handling.append(f"The search read {_MAX_TIMES:,} of the samples, chosen at random.")
    (centre,), (spread,) = centre_and_spread(values[:, None])
    if not spread:
        raise InputError(f"The series is constant at {centre:g}, so it has no period.")
    span = float(elapsed[-1] - elapsed[0])
    times, values = (elapsed - elapsed[0]) / span, (values - centre) / spread
    least_step = _MONTH / pd.Timedelta(days=span) if _names_months(index) else 0.0
    gaps = len(present) - len(index)
    return Record(times, values, span, unit, centre, spread, least_step, gaps, int(wild.sum()), tuple(handling))


def _elapsed(index: pd.Index) -> tuple[Array, str]:
    """The time since the first label, and the name of its unit."""
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if index.dtype.kind not in "mM":
        times = index.to_numpy(np.float64 if index.dtype.kind == "f" else np.int64)
        unit = Timeline("number", 0, 1, index.name).step_size()[1]
        return (times - times[0]).astype(np.float64), unit or "time unit"
    elapsed = index - index[0]
    code = next((code for code in ("D", "h", "min") if elapsed[-1] >= pd.Timedelta(_UNITS_IN_SPAN, code)), "s")
    return elapsed.to_numpy() / np.timedelta64(1, code.replace("min", "m")), CLOCK_UNITS[code]


def _names_months(index: pd.Index) -> bool:
    """Whether the dates stand for months, whose unequal lengths would pass for information on shorter periods."""
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if not isinstance(index, pd.DatetimeIndex) or index.hour.nunique() > 1:
        return False
    in_days = index[-1] - index[0] > MIN_TIMES * _MONTH / 2
    return bool(in_days and (index.day.nunique() == 1 or index.is_month_end.all()))


def _is_wild(values: Array) -> Mask:
    """The few samples that lie a whole range from all the others."""
    few = max(int(_MAX_WILD * len(values)), 1)
    low, high = np.partition(values, [few, -few - 1])[[few, -few - 1]]
    return (high > low) & ((values < low - (high - low)) | (values > high + (high - low)))
