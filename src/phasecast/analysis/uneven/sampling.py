"""How far the times of a series are from an even step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.analysis.uneven.band import ON_LATTICE
from phasecast.base.arrays import Array
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.placing import place
from phasecast.base.timeline import CLOCK_UNITS, Timeline

MIN_TIMES = 10  # a line, a wave and the noise take seven parameters
_UNITS_IN_SPAN = 10  # dates are counted in the largest unit that the record holds this often
_FEW_HOLES = 0.05  # of the steps; repeats on a fuller grid are more likely several series or a fault of the clock


@dataclass(frozen=True)
class Steps:
    """The number of steps in the even grid behind some times, and whether they lie off it."""

    count: int
    jittered: bool


def even_steps(index: pd.Index) -> Steps | None:
    """The grid of rising times, or None if they are uneven."""
    try:
        positions, timeline = place(index)
    except UnevenTimesError:
        return None
    except InputError:
        if not index.has_duplicates:
            raise
        distinct = index.unique()
        if len(distinct) < MIN_TIMES:
            raise
        if (grid := even_steps(distinct)) and len(distinct) > (1 - _FEW_HOLES) * grid.count:
            raise
        return None
    # The steps of a calendar differ in length by design.
    by_clock = timeline.kind == "number" or (timeline.kind != "period" and str(timeline.step).endswith(("h", "n", "s")))
    if not by_clock or len(index) < MIN_TIMES or isinstance(index, pd.RangeIndex):
        return Steps(int(positions[-1]), False)
    elapsed = elapsed_times(index)[0]
    return Steps(int(positions[-1]), bool(np.std(elapsed / elapsed[-1] * positions[-1] - positions) > ON_LATTICE))


def elapsed_times(index: pd.Index) -> tuple[Array, str]:
    """The time since the first label, and the name of its unit."""
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if index.dtype.kind not in "mM":
        times = index.to_numpy(np.float64 if index.dtype.kind == "f" else np.int64)
        unit = Timeline("number", 0, 1, index.name).step_size()[1]
        return (times - times[0]).astype(np.float64), unit or "time unit"
    if isinstance(index, pd.DatetimeIndex) and _names_months(index):
        months = (12 * index.year + index.month).to_numpy(np.float64)
        return ((months - months[0]) / 12, "year") if index.month.nunique() == 1 else (months - months[0], "month")
    elapsed = index - index[0]
    code = next((code for code in ("D", "h", "min") if elapsed[-1] >= pd.Timedelta(_UNITS_IN_SPAN, code)), "s")
    return (elapsed / pd.Timedelta(1, code)).to_numpy(), CLOCK_UNITS[code]


def _names_months(dates: pd.DatetimeIndex) -> bool:
    """Whether the dates stand for months, whose unequal lengths would pass for information on shorter periods."""
    one_day = dates.day.nunique() == 1 or dates.is_month_end.all()
    return bool(one_day and dates.normalize().nunique() == dates.nunique())
