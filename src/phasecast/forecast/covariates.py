"""Covariates that are known into the future. Models see them as further channels, one step early."""

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.series import Layout, Series, as_samples, in_time_order, numbers
from phasecast.forecast.origin import align_channels, is_unlabelled

Names = tuple[object, ...]  # one for each covariate; None where it has no name
_PANDAS = pd.Series | pd.DataFrame


def covariate_names(exog: Series) -> Names:
    if isinstance(exog, pd.DataFrame):
        return tuple(exog.columns)
    return (None,) * _table(exog).shape[1]


def beside(series: Series, exog: Series, names: Names, spare_rows: bool = False) -> Series:
    """The covariates in the rows of `series`: by label if both have labels, and otherwise by position."""
    values = _ordered(exog, names)
    if isinstance(series, _PANDAS) and isinstance(exog, _PANDAS) and not exog.index[: len(series)].equals(series.index):
        if exog.index.has_duplicates or not exog.index.isin(series.index).any():
            raise InputError("exog must have the times of its series, each once.")
        return pd.DataFrame(values, exog.index).reindex(series.index)
    count = len(series) if np.ndim(series) else 1
    spare_rows |= isinstance(series, _PANDAS) and isinstance(exog, _PANDAS)
    if len(values) < count or (len(values) > count and not spare_rows):
        raise InputError(f"exog needs a row for each of the series' {count} samples, and it has {len(values)}.")
    return pd.DataFrame(values[:count], series.index) if isinstance(series, _PANDAS) else values[:count]


def past(series: Series, exog: Series, names: Names, spare_rows: bool = False) -> Array:
    """`beside`, on the series' even grid."""
    return as_samples(beside(series, exog, names, spare_rows), "exog")


def future(exog: Series, names: Names, layout: Layout, history: Series | None, horizon: int) -> Array:
    """The covariates for the `horizon` steps after a series. With a `history`, exog covers that first."""
    timeline, skipped = layout.timeline, 0 if history is None else len(history)
    exog = [exog] if np.isscalar(exog) else exog
    by_position = not isinstance(exog, _PANDAS) or (not skipped and is_unlabelled(exog.index) and len(exog) == horizon)
    if timeline and not by_position:
        exog = in_time_order(exog, "exog")
        steps = timeline.steps_to(exog.index, 2 * horizon + 10)
        exog, steps, skipped = exog[steps > 0][:horizon], steps[steps > 0][:horizon], 0
        if timeline.step != "B":  # a trading calendar skips holidays
            exog = exog[steps == np.arange(1, len(steps) + 1)]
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
