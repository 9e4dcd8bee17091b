"""Covariates that are known into the future. Models see them as further channels, one step early."""

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.frames import as_pandas, as_times, has_row_numbers, indexed_by_time
from phasecast.base.series import Layout, Series, in_time_order, numbers, unpack, with_times
from phasecast.forecast.origin import align_channels, is_unlabelled

Names = tuple[object, ...]  # one for each covariate; None where it has no name
_PANDAS = pd.Series | pd.DataFrame


def timed(series: Series, exog: Series | None, like: Layout | None = None) -> tuple[Series, Series | None]:
    """A series and its covariates, with their times in the index. Rows that were paired by number stay paired."""
    given = as_pandas(series)
    series = with_times(given, like)
    if exog is None:
        return series, None
    exog = own_times(exog, series.index.name if isinstance(series, _PANDAS) else None)
    if series is given or not isinstance(exog, _PANDAS) or not has_row_numbers(exog):
        return series, exog
    later = exog.index.difference(given.index, sort=False)
    if not (len(later) and (timeline := unpack(series, like=like)[1].timeline)):
        return series, exog.reindex(given.index).set_axis(series.index)
    times = as_times(series.index, "the series").append(timeline.labels(1, len(later)))
    return series, exog.reindex(given.index.append(later)).set_axis(times)


def own_times(exog: Series, time: object) -> Series:
    """Covariates with their dates, or the column `time`, as the index. Any other that rises may be a trend."""
    exog = as_pandas(exog)
    if not isinstance(exog, pd.DataFrame):
        return exog
    return indexed_by_time(exog, [name for name in exog.select_dtypes("number") if name != time], time)


def covariate_names(exog: Series) -> Names:
    if isinstance(exog, pd.DataFrame):
        return tuple(exog.columns)
    return (None,) * _table(exog).shape[1]


def beside(series: Series, exog: Series, names: Names, spare_rows: bool = False) -> Series:
    """The covariates in the rows of `series`: by label if both have labels, and otherwise by position."""
    values = _ordered(exog, names)
    if isinstance(series, _PANDAS) and isinstance(exog, _PANDAS) and not exog.index[: len(series)].equals(series.index):
        times, wanted = as_times(exog.index, "exog"), as_times(series.index, "the series")
        if times.has_duplicates or not times.isin(wanted).any():
            raise InputError("exog must have the times of its series, each once.")
        return pd.DataFrame(values, times).reindex(wanted)
    count = len(series) if np.ndim(series) else 1
    spare_rows |= isinstance(series, _PANDAS) and isinstance(exog, _PANDAS)
    if len(values) < count or (len(values) > count and not spare_rows):
        raise InputError(f"exog needs a row for each of the series' {count} samples, and it has {len(values)}.")
    return pd.DataFrame(values[:count], series.index) if isinstance(series, _PANDAS) else values[:count]


def past(series: Series, exog: Series, names: Names, layout: Layout, spare_rows: bool = False) -> Array:
    """`beside`, on the series' even grid."""
    return unpack(beside(series, exog, names, spare_rows), "exog", layout)[0]


def future(exog: Series, names: Names, layout: Layout, history: Series | None, horizon: int) -> Array:
    """The covariates for the `horizon` steps after a series. With a `history`, exog covers that first."""
    timeline, skipped = layout.timeline, 0 if history is None else len(history)
    exog = [exog] if np.isscalar(exog) else exog
    by_position = not isinstance(exog, _PANDAS) or (not skipped and is_unlabelled(exog.index) and len(exog) == horizon)
    if timeline and not by_position:
        exog = in_time_order(exog, "exog")
        steps = timeline.steps_to(exog.index, 2 * horizon + 10)
        exog, steps, skipped = exog[steps > 0][:horizon], steps[steps > 0][:horizon], 0
        exog = exog[timeline.without_holidays(steps) == np.arange(1, len(steps) + 1)]
    elif len(exog) != skipped + horizon:  # with rows to spare, it is not clear which are meant
        raise InputError(
            f"exog without times needs exactly a row for each step of the {'history and the ' if skipped else ''}"
            f"horizon, {skipped + horizon} in all, and it has {len(exog)}."
        )
    values = _ordered(exog, names)[skipped:] if len(exog) else np.empty((0, len(names)))
    known = len(values) - int(np.isnan(values).any(axis=1).sum())
    if known < horizon:
        raise InputError(
            f"exog must be known for all {horizon} steps after the {'origin' if history is None else 'history'}, "
            f"and it is for {known}. Supply more rows or shorten the horizon."
        )
    return values


def bring_forward(samples: Array, count: int) -> None:
    """Move the last `count` channels one step earlier, in place, so that each row knows the next one's covariates."""
    if count:
        samples[:-1, -count:] = samples[1:, -count:].copy()


def _table(exog: Series) -> Array:
    values = numbers([exog] if np.isscalar(exog) else exog, "exog")
    return values.reshape(len(values), -1)


def _ordered(exog: Series, names: Names) -> Array:
    values = _table(exog)
    if len(names) > 1 and np.ndim(exog) == 1:  # one row
        values = values.T
    known = () if None in names else names
    if isinstance(exog, pd.DataFrame) and len(known) == exog.shape[1] == 1 and tuple(exog.columns) != known:
        raise InputError(f"The column of exog is {exog.columns[0]!r}, and it must be {known[0]!r}.")
    return align_channels(values, tuple(getattr(exog, "columns", ())), known, len(names), "exog")
