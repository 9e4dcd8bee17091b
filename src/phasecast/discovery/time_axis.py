"""The times of any index as plain numbers, in one unit and from one origin for all records of a system."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_real
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.frames import has_row_numbers
from phasecast.base.model_file import storable
from phasecast.base.placing import place
from phasecast.base.series import Series
from phasecast.base.timeline import Timeline

_DISTANT_TIMES = 100.0  # spans of the record: the frequency and the phase of a forcing are then too alike
_UNITS = {"year": 365.25 * 86_400, "day": 86_400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}


@storable("time axis", "step scale origin unit")
@dataclass(frozen=True)
class TimeAxis:
    """A time is (label − `origin`) / `scale`, where dates count in seconds. Rows without a time are a `step` apart."""

    step: float = 1.0
    scale: float = 1.0
    origin: float = 0.0
    unit: str = ""

    @classmethod
    def of(cls, series: Series, dt: float | None) -> TimeAxis:
        dt = None if dt is None else check_real("dt", dt, above=0)
        if not _has_times(series):
            return cls(dt or 1.0, unit="" if dt else "sample")
        ticks, is_dated, grid = _ticks(series.index), _is_dated(series.index), _grid(series.index)
        origin = ticks[0] if is_dated or abs(ticks[0]) > _DISTANT_TIMES * np.ptp(ticks) else 0.0
        if grid:
            (size, unit), usual = grid[1].step_size(), np.ptp(ticks) / grid[0][-1] if is_dated else grid[1].step
            return cls(dt or size, float(usual / (dt or size)), origin, "" if dt else unit)
        if dt:
            raise InputError("The times in the index are uneven, so no one dt fits. Leave dt out to use those times.")
        usual = float(np.median(np.diff(ticks)))
        unit = next((name for name, seconds in _UNITS.items() if usual > seconds / 2), "second") if is_dated else ""
        return cls(usual / _UNITS.get(unit, 1.0), _UNITS.get(unit, 1.0), origin, unit)

    def times(self, series: Series) -> Array:
        if not _has_times(series):
            return self.step * np.asarray(
                series.index if isinstance(series, pd.Series | pd.DataFrame) else range(len(series)), float
            )
        labels = _ticks(series.index)
        times, is_dated = (labels - self.origin) / self.scale, _is_dated(series.index)
        if not (grid := _grid(series.index)):
            return times
        step = np.ptp(times) / grid[0][-1] if is_dated else grid[1].step / self.scale
        # Months and working days differ in length, and count as equal.
        step = self.step if abs(step / self.step - 1) < (0.1 if is_dated else 1e-9) else step
        even = times[0] + grid[0] * step
        digits = next((k for k in range(10) if np.allclose(labels.round(k), labels, rtol=1e-13, atol=0)), 10)
        is_rounding = np.abs(even - times).max() <= 10.0**-digits / self.scale + 1e-6 * step
        return even if is_dated or is_rounding else times


def _has_times(series: Series) -> bool:
    return isinstance(series, pd.Series | pd.DataFrame) and len(series) > 1 and not has_row_numbers(series)


def _is_dated(index: pd.Index) -> bool:
    return index.dtype.kind not in "iuf"


def _ticks(index: pd.Index) -> Array:
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if not _is_dated(index):
        return index.to_numpy(np.float64)
    return (index.values - np.zeros(1, index.values.dtype)) / np.timedelta64(1, "s")


def _grid(index: pd.Index) -> tuple[Indices, Timeline] | None:
    try:
        return place(index)
    except UnevenTimesError:
        return None
