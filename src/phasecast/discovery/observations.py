"""The user's series as a record: their names, their values at each node, and their inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices, Mask, centre_and_spread
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.frames import as_pandas
from phasecast.base.model_file import storable
from phasecast.base.series import Layout, Series, in_time_order, numbers
from phasecast.discovery.time_axis import TimeAxis
from phasecast.dynamics.law import Law
from phasecast.dynamics.record import Record, input_cubics
from phasecast.forecast import exogenous
from phasecast.forecast.inputs import Data, by_name
from phasecast.forecast.origin import align_channels

MAX_CHANNELS = 12
MIN_SAMPLES = 15
_LONG_STEP = 1.5  # times the median; a longer one gets nodes inside it
_MOST_INSERTED = 200  # in one step; after a longer pause the state starts afresh
# Powers of a variable this many standard deviations from zero are too alike, so it is measured from a round number.
_OFFSET = 100.0
_PANDAS = pd.Series | pd.DataFrame


class Observed(NamedTuple):
    """One series in time order, its record, and the node of each of its rows."""

    series: Series
    record: Record
    nodes: Indices


@storable("system's variables", "names inputs layout exog_columns offsets is_held axis")
@dataclass(frozen=True, eq=False)
class Schema:
    """How the user's series become a record. `offsets` are subtracted from the channels and then the inputs."""

    names: tuple[str, ...]
    inputs: tuple[str, ...]
    layout: Layout
    exog_columns: exogenous.Names
    offsets: Array
    is_held: Mask
    axis: TimeAxis

    @property
    def time(self) -> str:
        return self._unused(chain(("t", "time"), (f"t{place}" for place in count(1))), 1)[0]

    @property
    def delay(self) -> str:
        return self._unused(chain(("tau",), (f"tau{place}" for place in count(1))), 1)[0]

    def state_names(self, law: Law) -> list[str]:
        """The channels, and then the hidden variables or a map's earlier values."""
        if law.is_map:
            lags = (f"{lag * self.axis.step:g}" for lag in range(1, law.states // len(self.names)))
            return [*self.names, *(f"{name}({self.time} - {lag})" for lag in lags for name in self.names)]
        return [*self.names, *self._unused((f"h{place}" for place in count(1)), law.states - len(self.names))]

    def state_offsets(self, law: Law) -> Array:
        own = self.offsets[: len(self.names)]
        return np.resize(own, law.states) if law.is_map else np.append(own, np.zeros(law.states - len(own)))

    def blank(self, times: Array) -> Series:
        """A series of the record's kind, at these times."""
        values, layout = np.zeros((len(times), len(self.names))), self.layout
        if not layout.columns:
            return layout.continuation(values)
        table = pd.DataFrame(values, pd.Index(times, name=self.time), list(layout.columns))
        return table.iloc[:, 0].rename(layout.columns[0]) if layout.flat else table

    def _unused(self, names: Iterable[str], wanted: int) -> list[str]:
        return list(islice((name for name in names if name not in (*self.names, *self.inputs)), wanted))

    def observe(self, series: Series, exog: Series | None, name: str = "the series") -> Observed:
        """Another record of the same system."""
        self.check_exog(exog)
        return self._placed(*_read(series, exog, name, self.layout, self.exog_columns), name)

    def check_exog(self, exog: Any) -> None:
        if (exog is None) == bool(self.inputs):
            wanted = (
                f"needs the values of {', '.join(self.inputs)} in" if self.inputs else "has no inputs, so it cannot use"
            )
            raise InputError(f"This system {wanted} exog (--exog).")

    def _placed(self, series: Series, values: Array, inputs: Array, name: str) -> Observed:
        channels, times = len(self.names), self.axis.times(series)
        values = align_channels(values, tuple(getattr(series, "columns", ())), self.layout.columns, channels, name)
        if np.isnan(values).all(axis=0).any() or np.isnan(inputs).all(axis=0).any():
            raise InputError(f"A column of {name} or of its exog has no values.")
        steps = np.diff(times)
        usual = min(np.median(steps), self.axis.step) if len(steps) else 1.0
        parts = np.where(steps > _LONG_STEP * usual, np.round(steps / usual), 1)
        is_pause = parts > _MOST_INSERTED
        nodes = np.append(0, np.cumsum(np.where(is_pause, 1, parts))).astype(np.int64)
        all_times, all_values = (
            np.interp(np.arange(nodes[-1] + 1), nodes, times),
            np.full((nodes[-1] + 1, channels), np.nan),
        )
        all_values[nodes] = values - self.offsets[:channels]
        record = Record.of(
            all_times, all_values, input_cubics(times, inputs - self.offsets[channels:], self.is_held, all_times)
        )
        record.firsts[nodes[1:][is_pause]] = True
        return Observed(series, record, nodes)

    def like(self, series: Series, values: Array, names: list[str]) -> Series:
        """Values (rows, channels and any hidden variables) in the form of `series`, which has as many rows."""
        hidden = names[len(self.names) :]
        if isinstance(series, pd.Series) and not hidden:
            return pd.Series(values[:, 0], series.index, name=series.name)
        if isinstance(series, _PANDAS):
            own = list(pd.DataFrame(series).columns)
            order = self.layout.columns if len(own) > 1 and self.layout.columns else own
            return pd.DataFrame(values, series.index, [*order, *hidden])[[*own, *hidden]]
        values = values[:, 0] if np.ndim(series) == 1 and not hidden else values
        return values.tolist() if isinstance(series, list | tuple) else values


def _read(
    series: Series, exog: Any, name: str, like: Layout | None = None, columns: exogenous.Names | None = None
) -> tuple[Series, Array, Array]:
    """A series in time order, its values and those of its inputs."""
    if exog is not None and is_constant(exog):
        series = exogenous.timed(series, None, like)[0]
        index = series.index if isinstance(series, _PANDAS) else range(len(series))
        exog = np.full(len(series), exog) if np.isscalar(exog) else pd.DataFrame(dict(exog), index)
    else:
        series, exog = exogenous.timed(series, pd.DataFrame(exog) if isinstance(exog, Mapping) else exog, like)
    values = numbers(series, name)
    inputs = np.empty((len(values), 0))
    if exog is not None:
        inputs = exogenous.beside(series, exog, columns or _input_columns(exog), spare_rows=columns is not None)
    if isinstance(series, _PANDAS):
        inputs = in_time_order(pd.DataFrame(np.asarray(inputs), series.index), name).to_numpy()
        series = in_time_order(series, name)
        if series.index.has_duplicates:
            time = series.index[series.index.duplicated()][0]
            raise InputError(f"The time {time} occurs twice in {name}. Put repeated runs in a dict of recordings.")
        values = numbers(series, name)
    return series, values.reshape(len(values), -1), inputs


def is_constant(exog: Any) -> bool:
    """Whether it is one number, or one for each input by name."""
    return np.isscalar(exog) or (isinstance(exog, Mapping) and all(map(np.isscalar, exog.values())))


def _input_columns(exog: Any) -> exogenous.Names:
    if is_constant(exog) or isinstance(exog, Mapping):
        return (None,) if np.isscalar(exog) else tuple(exog)
    return exogenous.covariate_names(as_pandas(exog))


def first_observations(y: Data, dt: float | None, exog: Any) -> tuple[Schema, list[Observed]]:
    """The recordings that a law is to be found in."""
    named = by_name(y)
    drivers = dict.fromkeys(named, exog) if exog is None or None in named else by_name(exog)
    if not named.keys() <= drivers.keys():
        raise InputError(f"exog must be a dict with the keys {list(named)}, like the data that it goes with.")
    labels = ["the series" if key is None else f"recording {key!r}" for key in named]
    series, values, inputs = _read(named[key := next(iter(named))], drivers[key], labels[0])
    own = exogenous.own_times(drivers[key], getattr(getattr(series, "index", None), "name", None))
    exog_columns = _input_columns(own) if inputs.size else ()
    if isinstance(series, _PANDAS):
        columns = (series.name,) if series.ndim == 1 else tuple(series.columns)
        layout = Layout("series" if series.ndim == 1 else "frame", series.ndim == 1, columns)
    else:
        layout = Layout("list" if isinstance(series, list | tuple) else "array", np.ndim(series) == 1)
    check_count("The number of channels and inputs", values.shape[1] + inputs.shape[1], maximum=MAX_CHANNELS)
    names = _names(layout.columns or (None,) * values.shape[1], "x")
    input_names = _names((own.name,) if isinstance(own, pd.Series) else exog_columns, "u")
    if len({*names, *input_names}) < len(names) + len(input_names):
        raise InputError(f"Each variable needs a name of its own, and they are {[*names, *input_names]}.")
    read = [
        _read(named[key], drivers[key], label, layout, exog_columns or None)
        for key, label in zip(named, labels, strict=True)
    ]
    axis, nothing = TimeAxis.of(series, dt), np.zeros(len(names) + len(input_names))
    schema = Schema(
        names, input_names, layout, exog_columns, nothing, _is_held(np.vstack([each[2] for each in read])), axis
    )
    whole = Record.joined([schema._placed(*each, label).record for each, label in zip(read, labels, strict=True)])
    centre, spread = centre_and_spread(np.hstack([whole.values, whole.inputs[:, :, 0]]))
    _check_channels(names, whole, spread)
    digits = -np.floor(np.log10(np.where(spread > 0, spread, 1.0))).astype(int)
    rounded = np.array([round(float(value), int(each)) for value, each in zip(centre, digits, strict=True)])
    schema = replace(schema, offsets=np.where((np.abs(centre) > _OFFSET * spread) & (spread > 0), rounded, 0.0))
    return schema, [schema._placed(*each, label) for each, label in zip(read, labels, strict=True)]


def _check_channels(names: tuple[str, ...], record: Record, spread: Array) -> None:
    for name, samples, size in zip(names, record.observed.sum(axis=0), spread, strict=False):
        if samples < MIN_SAMPLES:
            raise InputError(
                f"The series is too short: {name} has {samples} samples, and the minimum is {MIN_SAMPLES}."
            )
        if not size:
            raise InputError(f"{name} is constant, so it has no law of change. Leave it out.")
        if not 1e-30 < size < 1e30:
            raise InputError(f"The powers of {name} would overflow. Express it in a unit that makes it nearer to 1.")


def _names(columns: tuple[Any, ...], letter: str) -> tuple[str, ...]:
    """A column that is known only by its number is called by a letter and its place."""
    places = [""] if len(columns) == 1 else range(1, len(columns) + 1)
    pairs = zip(columns, places, strict=True)
    return tuple(f"{letter}{place}" if each is None or str(each).isdigit() else str(each) for each, place in pairs)


def _is_held(inputs: Array) -> Mask:
    """An input that mostly stays as it is, or that is as rough as noise, is taken to be switched at its samples."""
    changes = [np.diff(values[~np.isnan(values)]) for values in inputs.T]
    spreads = (np.nanvar(values) if len(steps) else 0.0 for values, steps in zip(inputs.T, changes, strict=True))
    pairs = zip(changes, spreads, strict=True)
    return np.array(
        [not spread or np.mean(steps == 0) > 0.5 or np.mean(steps**2) > spread for steps, spread in pairs], bool
    )
