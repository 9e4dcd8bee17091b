"""The point from which a forecast starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.series import Layout, Series, in_time_order, numbers
from phasecast.forecast.screening.scattered_gaps import interpolate_scattered_gaps

_MAX_GAP = 100_000


@storable("origin", "recent layout")
@dataclass(frozen=True, eq=False)
class Origin:
    """A series' latest samples, in the user's units with NaN for gaps, and its layout."""

    recent: Array
    layout: Layout

    @classmethod
    def at_end_of(cls, samples: Array, layout: Layout, context: int) -> Origin:
        """Keeps twice the context before the last complete sample: the older half serves to fill gaps in the newer."""
        complete = complete_rows(interpolate_scattered_gaps(samples))
        if not complete.any():
            raise InputError("The series has no sample in which every channel is present, so no forecast can start.")
        end = len(samples) - int(complete[::-1].argmax())
        return cls(samples[max(end - 2 * context, int(complete.argmax())) :].copy(), layout)

    @cached_property
    def interpolated(self) -> Array:
        """The samples as a forecast reads them. `recent` keeps every gap, so that an update is read like a history."""
        return interpolate_scattered_gaps(self.recent)

    def extended(self, rows: Array | pd.DataFrame, context: int) -> Origin:
        """This origin moved on over further rows. Dated ones must follow on, and absent dates become gaps."""
        values, channels, timeline = np.asarray(rows), self.recent.shape[1], self.layout.timeline
        if timeline and isinstance(rows, pd.DataFrame) and not is_unlabelled(rows.index):
            steps = timeline.steps_to(rows.index, len(values))
            if not steps.all():
                steps = timeline.steps_to(rows.index, 2 * len(values) + _MAX_GAP)
            if not steps.all() or (np.diff(steps) < 1).any():
                raise InputError(
                    f"The new samples must follow {timeline.last} in steps of {timeline.describe_step()}, and "
                    f"{rows.index[int(np.diff(steps, prepend=0).argmin())]} does not. Pass only later samples, "
                    "or use predict(history=...) for another stretch."
                )
            rows_ahead = timeline.without_holidays(steps)
            values, given = np.full((rows_ahead[-1], channels), np.nan), values
            values[rows_ahead - 1] = given
            return self._appended(values, int(steps[-1]), context)
        return self._appended(values, len(values), context)

    def continued_by(self, values: Array, columns: tuple[object, ...]) -> Series:
        """Values of these columns as the next stretch of this series, in its kind and its order of columns."""
        return self.layout.continuation(
            align_channels(values, columns, self.layout.columns, values.shape[1], "the model")
        )

    def _appended(self, values: Array, steps: int, context: int) -> Origin:
        return Origin.at_end_of(np.concatenate([self.recent, values]), self.layout.advanced(steps), context)


def as_rows(new_samples: Series, columns: tuple[object, ...], channels: int) -> Array | pd.DataFrame:
    """A series, one row or one number as rows in the model's channel order, with their labels if they have any."""
    name, index = "the new samples", None
    if isinstance(new_samples, pd.Series) and channels > 1:  # one row of a DataFrame
        new_samples = new_samples.to_frame(0 if new_samples.name is None else new_samples.name).T
        new_samples = new_samples.reset_index(drop=True) if new_samples.index[0] == 0 else new_samples
    if isinstance(new_samples, pd.Series | pd.DataFrame):
        new_samples = in_time_order(new_samples, name)
        index = new_samples.index
    values = numbers([new_samples] if np.isscalar(new_samples) else new_samples, name)
    values = values.reshape(-1, 1) if values.ndim == channels == 1 else np.atleast_2d(values)
    values = align_channels(values, tuple(getattr(new_samples, "columns", ())), columns, channels, name)
    return values if index is None else pd.DataFrame(values, index)


def is_unlabelled(index: pd.Index) -> bool:
    """Whether an index is only pandas' default numbering."""
    return isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)


def align_channels(
    samples: Array, names: tuple[object, ...], known: tuple[object, ...], count: int, name: str
) -> Array:
    """Samples with their channels in the order of the `known` names, where both sides name several."""
    if samples.shape[1] != count:
        raise InputError(f"The number of channels in {name} is {samples.shape[1]}, and it must be {count}.")
    if count == 1 or not (names and known) or names == known:
        return samples
    if set(names) != set(known) or len(set(names)) < count:
        raise InputError(f"The columns of {name} are {list(names)}, and they must be {list(known)}.")
    return np.ascontiguousarray(samples[:, [names.index(column) for column in known]])
