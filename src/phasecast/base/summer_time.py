"""Local clocks that were put back at the end of summer time, in records that name no time zone."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

_HOUR = pd.Timedelta(hours=1)
_NIGHT = (23, 0, 1, 2, 3)  # the hours that some zone repeats


def without_summer_time(clock: pd.Index) -> pd.Index:
    """Times in the order taken, all on the clock of the last, if some zone's summer time explains every repeat."""
    if not isinstance(clock, pd.DatetimeIndex) or clock.tz is not None or clock.is_unique:
        return clock
    again = clock.duplicated()
    if again[1:].all() or not clock[again].hour.isin(_NIGHT).all():
        return clock
    # Meters stamp each interval with its end, which moves the repeated times by a step.
    for lag in (pd.Timedelta(0), pd.Series(clock.unique().sort_values()).diff().median()):
        repeated = (clock[again][0] - lag).to_pydatetime(warn=False)
        for zone in _zones():
            if zone.utcoffset(repeated) - zone.utcoffset(repeated.replace(fold=1)) != _HOUR:  # type: ignore[operator]
                continue
            zoned = (clock - lag).tz_localize(zone, ambiguous=np.asarray(~again), nonexistent="NaT")
            if zoned.is_unique and not zoned.hasnans:
                return zoned.tz_convert(None) + zoned.max().utcoffset() + lag
    return clock


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones())]
