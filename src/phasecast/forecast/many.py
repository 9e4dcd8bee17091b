"""A model for each of many series."""

import json
import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from phasecast.base.arrays import Array
from phasecast.base.checkpoint import open_checkpoint
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.frames import as_pandas, as_times, find_time_column, indexed_by_time
from phasecast.base.parallel import map_runs
from phasecast.base.seeds import as_seed
from phasecast.base.series import Series, unpack
from phasecast.base.time_columns import running_forward
from phasecast.forecast.auto import AutoForecaster, as_forecaster
from phasecast.forecast.forecaster import MAX_HORIZON, Forecaster
from phasecast.forecast.long_form import Fields, forecast_table, split_covariates

_TIME_NAMES = ("time", "t", "date", "datetime", "timestamp", "ds")
_REMEDY = "Pass time={} if it is. If not, drop that column."
_NAMED = 10  # of the series that share a note
_KILLED: bytes | str = "It kills the worker process that fits it, perhaps for lack of memory."
Names = Hashable | Sequence[Hashable] | None


@dataclass(frozen=True, eq=False, repr=False)
class ManyForecasts:
    """The forecasts of many series, and what went wrong with any of them.

    Attributes
    ----------
    forecasts : DataFrame
        The id, the time, `column` if there are several signals, `forecast`, `lower` and `upper`. Then, if they were
        asked for, such columns as `quantile_0.1`, `chance_above_28` and `path_1`.
    failures, trusted_steps, notes : dict
        By id: why a series failed; for how many steps its forecast beats the naive baselines; and whatever was assumed
        about it, changed in it or left out of it.
    resumed : int
        How many series came from the checkpoint.

    Examples
    --------
    >>> pc.forecast_many({"brief": [1, 2, 3]}, horizon=2, n_jobs=1).failures
    {'brief': 'The series is too short: it has 3 complete samples, and the minimum is 6.'}
    """

    forecasts: pd.DataFrame
    failures: dict[Hashable, str]
    trusted_steps: dict[Hashable, int]
    resumed: int
    notes: dict[Hashable, list[str]]

    def __repr__(self) -> str:
        done, plain = len(self.trusted_steps), sum(not steps for steps in self.trusted_steps.values())
        lines = [f"Forecast {done:,} of {done + len(self.failures):,} series."]
        if self.resumed:
            lines.append(f"Resumed: {self.resumed:,} were done already.")
        if plain:
            lines.append(f"On validation data, {plain:,} of the forecasts do not beat the naive baselines at any lead.")
        by_note: dict[str, list[str]] = {}
        for name, notes in self.notes.items():
            for note in notes:
                by_note.setdefault(note, []).append(repr(name))
        for note, names in by_note.items():
            others = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            lines.append(f"{', '.join(names[:_NAMED])}{others}: {note}")
        return "\n".join(lines + [f"Failed: {name!r}: {cause}" for name, cause in self.failures.items()])


def forecast_many(
    long_frame: pd.DataFrame | Mapping[Hashable, Series | InputError],
    id: Hashable = "id",
    *,
    horizon: int,
    columns: Names = None,
    time: Hashable | None = None,
    exog: Names = None,
    model: Any = None,
    budget: float | None = None,
    level: float = 0.9,
    quantiles: Sequence[float] = (),
    paths: int = 0,
    above: float | None = None,
    below: float | None = None,
    checkpoint: PathLike | None = None,
    n_jobs: int | None = -1,
) -> ManyForecasts:
    """Fit a model to each of many series, and forecast it. A series that fails costs no other.

    Under joblib's Dask back end the work runs on the cluster, with the same results.

    Parameters
    ----------
    long_frame : DataFrame or dict
        A row for each id and time, or the series by id.
    id, time : column name
        By default the time is a column of dates or one that runs like a time, or else the index.
    horizon, level
        As for `Forecaster.predict_interval`.
    quantiles, paths, above, below
        Further columns, as from `Forecaster.predict_quantiles`, `sample` and `predict_crossing`. Paths take the
        model's seed.
    columns, exog : column names
        The signals, by default the one column left, and the covariates. With covariates, each series has further rows
        for the horizon, in which the signals are NaN.
    model, budget
        What to fit a copy of, as for `backtest`, and the budget of its search. The default is `AutoForecaster`.
    checkpoint : str or Path, optional
        A file of results, which are reused as long as their series and the options are unchanged.
    n_jobs : int
        The number of processes, or -1 for all cores.

    Returns
    -------
    ManyForecasts

    Examples
    --------
    >>> table = pd.DataFrame({"id": ["a"] * 40 + ["b"] * 40, "sales": np.r_[0:40, 0:80:2]})
    >>> pc.forecast_many(table, horizon=1, model=pc.LinearForecaster(), n_jobs=1).forecasts["forecast"].round().tolist()
    [40.0, 80.0]
    """
    horizon = check_count("horizon", horizon, maximum=MAX_HORIZON)
    template, covariates = _template(model, horizon, budget), _listed(exog)
    fields = Fields(level, quantiles, paths, above, below, template.get_params().get("random_state", 0))
    if isinstance(long_frame := as_pandas(long_frame), pd.DataFrame) and len(long_frame):
        long_frame = dict(_split(long_frame, id, _listed(columns), time, covariates))
    if not isinstance(long_frame, Mapping) or not len(long_frame):
        raise InputError("forecast_many takes a DataFrame with a row for each id and time, and at least one row.")
    given = {name: _as_frame(each, covariates) for name, each in long_frame.items()}
    frames = {name: each for name, each in given.items() if not isinstance(each, InputError)}
    outcomes: dict[Hashable, bytes | str] = {name: str(given[name]) for name in given.keys() - frames.keys()}

    options = joblib.hash((template, horizon, fields, covariates))
    keys = {name: options + joblib.hash(_content(frame)) for name, frame in frames.items()}
    with open_checkpoint(checkpoint) as kept:
        outcomes |= {name: result for name, key in keys.items() if (result := kept.get(key))}
        waiting = [name for name in frames if name not in outcomes]
        work = partial(_forecast_one, template, horizon, fields, covariates)
        items = [frames[name] for name in waiting]
        for number, outcome in map_runs(work, items, n_jobs, "Forecasting", prefer="processes", if_killed=_KILLED):
            outcomes[waiting[number]] = outcome
            if isinstance(outcome, bytes):
                kept.put(keys[waiting[number]], outcome)

    tables, failures, trusted, notes = [], {}, {}, {}
    for name in long_frame:
        if isinstance(outcome := outcomes[name], str):
            failures[name] = outcome
            continue
        header, numbers = outcome.split(b"\n", 1)
        trusted[name], notes[name] = json.loads(header)
        layout = unpack(split_covariates(frames[name], covariates)[0])[1]
        values = map(layout.continuation, np.frombuffer(numbers).reshape(len(fields.names), horizon, -1))
        table = forecast_table(dict(zip(fields.names, values, strict=True)))
        table.insert(0, "id" if id in table else id, [name] * len(table))
        tables.append(table)
    forecasts = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[id, "time", *fields.names])
    return ManyForecasts(forecasts, failures, trusted, len(frames) - len(waiting), notes)


def _forecast_one(
    template: Forecaster, horizon: int, fields: Fields, exog: list[Hashable], frame: pd.DataFrame
) -> bytes | str:
    """A line with the trusted steps and the notes, then the fields as raw numbers; or why it failed."""
    try:
        signals, covariates = split_covariates(frame, exog)
        model = clone(template).fit(signals, covariates)
        # Each series has paths of its own: the same draws for all would make their sum too wide.
        seed = zlib.crc32(_content(frame)[1].tobytes(), fields.seed % 2**32)
        parts = list(replace(fields, seed=seed).of(model, horizon, None, covariates).values())
        header = json.dumps([model.trust().steps, model.notes(horizon, exog=covariates)])
        return f"{header}\n".encode() + np.array(parts, np.float64).tobytes()
    except InputError as error:
        return str(error)
    except Exception as error:  # whatever one series provokes, the others go on
        return f"{type(error).__name__}: {error}"


def _template(model: Any, horizon: int, budget: float | None) -> Forecaster:
    """A model that gives the same result in any process, and leaves the cores to the other series."""
    template = AutoForecaster(horizon) if model is None else as_forecaster(model, horizon)
    given = template.get_params()
    settings = {"n_jobs": 1, "random_state": as_seed(given.get("random_state", 0)), "budget": budget}
    template.set_params(**{name: value for name, value in settings.items() if name in given and value is not None})
    template._models()
    return template


def _as_frame(series: Series | InputError, exog: list[Hashable]) -> pd.DataFrame | InputError:
    try:
        return series if isinstance(series, InputError) else pd.DataFrame(indexed_by_time(series, exog))
    except InputError as error:
        return error


def _content(frame: pd.DataFrame) -> tuple[str, Array]:
    """All that a forecast depends on, in a form that hashes the same in every process."""
    return f"{list(frame.columns)} {frame.index.dtype}", pd.util.hash_pandas_object(frame).to_numpy()


def _listed(names: Names) -> list[Hashable]:
    return [] if names is None else list(names) if isinstance(names, list | tuple | pd.Index) else [names]


def _split(
    table: pd.DataFrame, id: Hashable, columns: list[Hashable], time: Hashable | None, exog: list[Hashable]
) -> Iterator[tuple[Hashable, pd.DataFrame | InputError]]:
    if table.index.names == [None] and as_times(table.index, "the table").dtype.kind in "mMf" and "time" not in table:
        table = table.rename_axis("time")
    if levels := [name for name in table.index.names if name is not None and name not in table]:
        table = table.reset_index(levels)
    for name in [id, *columns, *exog, *_listed(time)]:
        if not isinstance(name, Hashable) or name not in table:
            raise InputError(f"The table has no column {name!r}. Its columns are {list(table.columns)}.")
    others = [name for name in table if name not in (id, time, *columns, *exog)]
    if time is None:
        longest = table[table[id] == table[id].value_counts().idxmax()] if table[id].notna().any() else table
        named = next((name for name in others if str(name).lower() in _TIME_NAMES), None)
        dated = find_time_column(longest[others].select_dtypes(exclude="number"), (), _REMEDY)
        is_spare = bool(columns) or len(others) > 1  # a lone column is the signal, however it runs
        time = dated or named or (find_time_column(longest, [id, *columns, *exog], _REMEDY) if is_spare else None)
    signals = columns or [name for name in others if name != time]
    if not columns and len(signals) != 1:
        raise InputError(f"Name the signal with columns=, and the time with time=. The choices are {others}.")
    for name, rows in table.groupby(id, sort=False, dropna=False, observed=True):
        try:
            if pd.isna(name):
                raise InputError(f"{len(rows)} rows have no id.")
            frame = rows[signals + exog].reset_index(drop=True)
            frame.attrs["signals"] = signals + exog
            if time is not None:
                frame.index = running_forward(as_times(pd.Index(rows[time].infer_objects()), "the series"))
            yield name, frame
        except InputError as error:
            yield name, error
