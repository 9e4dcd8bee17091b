"""What a fitted law does when it runs free: its solutions, exponents, fixed points and maxima."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import HUGE, Array
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.series import numbers
from phasecast.discovery.observations import Schema, is_constant
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fixed_points import Equilibria
from phasecast.dynamics.lyapunov import twin_growths
from phasecast.dynamics.record import drives_of, input_cubics
from phasecast.forecast.origin import align_channels

_RUNS = 32
_SPECTRUM_PERIODS, _SPECTRUM_DELAYS = 150, 50
_SETTLING_PERIODS, _SHOWN_PERIODS = 200, 60
_MOST_STEPS = 30_000  # of one run, for a slow transient whose period is as long as its record
_SMOOTH, _SIDE_BY_SIDE = 60, 32  # points a period, and values of a parameter
_TRIES = 4
_MAX_VALUES = 5000
_AT_REST = 1e-6  # of the record's spread


@dataclass(frozen=True)
class Setup:
    """A fit with what is needed to run it in the user's terms. `period` is in steps of its record."""

    fit: Fit
    schema: Schema
    period: float

    @property
    def _first(self) -> slice:
        return self.fit.record.stretches[0]

    def inputs(self, exog: Any, steps: int) -> Array:
        """The user's inputs (one or steps, inputs), less their offsets."""
        names = self.schema.inputs
        if not names:
            raise InputError("This system has no inputs, so it cannot use exog (--exog).")
        if isinstance(exog, pd.Series) and set(exog.index) == set(names):
            exog = exog.to_dict()
        if isinstance(exog, Mapping):
            exog = pd.DataFrame(dict(exog), [0] if is_constant(exog) else None)
        values = numbers([exog] if np.isscalar(exog) else exog, "exog")
        values = values[None] if values.ndim == 1 and len(names) > 1 else values.reshape(len(values), -1)
        columns = tuple(map(str, getattr(exog, "columns", ()))) if None not in self.schema.exog_columns else ()
        if len(columns) == len(names) == 1 and columns != tuple(map(str, self.schema.exog_columns)):
            raise InputError(f"The input is called {names[0]!r}, not {columns[0]!r}.")
        values = align_channels(values, columns, tuple(map(str, self.schema.exog_columns)), len(names), "exog")
        if 1 < len(values) < steps or np.isnan(values).all(axis=0).any():
            wanted = "be constant" if steps == 1 else f"be constant, or have a row for each of the {steps:,} steps"
            raise InputError(f"exog must {wanted}.")
        return values[:steps] - self.schema.offsets[len(self.schema.names) :]

    def _drives(self, steps: int, step: float, exog: Any, may_repeat: bool = True) -> Array:
        """For `steps` steps from the record's first time."""
        record = self.fit.record
        times = record.times[0] + step * np.arange(steps + 1)
        if exog is not None:
            values = self.inputs(exog, steps)
            known = times[: len(values)]
        else:
            # The first recording may have been split by gaps.
            own = slice(np.argmax(np.diff(record.times, append=-np.inf) <= 0) + 1)
            known, values = record.times[own], record.inputs[own, :, 0]
            if times[-2] > known[-1] + step / 2 and np.ptp(values, axis=0).any():
                if not may_repeat:
                    raise InputError(f"The recorded inputs end before {steps:,} steps do. Give their values in exog.")
                laps = np.arange(int(np.ptp(times) / (np.ptp(known) + step)) + 1)[:, None]
                known, values = (known + laps * (np.ptp(known) + step)).ravel(), np.tile(values, (len(laps), 1))
        return drives_of(times, np.full(len(times), step), input_cubics(known, values, self.schema.is_held, times))[:-1]

    def _starts(self, count: int, step: float) -> Array:
        """Histories from all along the record's first stretch, with samples a `step` apart."""
        record, memory = self.fit.record, self.fit.simulator.memory(step)
        last = record.clock[self._first.stop - 1]
        times = np.linspace(min((memory - 1) * step, last), last, count)[:, None] + step * np.arange(1 - memory, 1)
        if memory == 1:  # between two nodes there is no state of a map, and only a poor one of a flow
            return self.fit.path[np.searchsorted(record.clock, times).clip(max=self._first.stop - 1)]
        return np.stack([np.interp(times, record.clock, values) for values in self.fit.path.T], axis=-1)

    def _given_history(self, start: Any) -> Array:
        fit, names, channels = self.fit, self.schema.state_names(self.fit.law), self.fit.record.channels
        if isinstance(start, pd.Series) and set(map(str, start.index)) <= set(names):
            start = start.to_dict()
        if isinstance(start, Mapping | pd.DataFrame):
            table = pd.DataFrame([start] if isinstance(start, Mapping) else start).rename(columns=str)
            if set(table.columns) not in ({*names}, {*names[:channels]}):
                raise InputError(
                    f"start must give {names[:channels]}, or all of {names}, and it gives {[*table.columns]}."
                )
            start = table[names[: table.shape[1]]]
        values = numbers([start] if np.isscalar(start) else start, "start")
        is_state = values.ndim == 1 and (channels > 1 or len(values) == len(names))
        values = values[None] if is_state else values.reshape(len(values), -1)
        if values.shape[1] not in (channels, len(names)) or np.isnan(values).any():
            raise InputError(f"start must have a number for each of {names[:channels]}, or for each of {names}.")
        values = values - self.schema.state_offsets(fit.law)[: values.shape[1]]
        if values.shape[1] == len(names):
            return values
        if fit.law.is_map:
            return values[np.maximum(len(values) - 1 - np.arange(len(names) // channels), 0)].reshape(1, -1)
        nearest = np.square((fit.path[:, :channels] - values[-1]) / fit.record.spread).sum(axis=1).argmin()
        return np.append(values[-1], fit.path[nearest, channels:])[None]

    def simulate(self, steps: int, start: Any, exog: Any, step: float) -> tuple[Array, Array]:
        """The times and the states."""
        fit = self.fit
        drives = self._drives(steps, step, exog, may_repeat=False)
        if start is not None:
            path = history = self._given_history(start)[-fit.simulator.memory(step) :]
            path = path[-1:]
        else:  # the record's start holds the past that a delay or a map's earlier values need
            known = fit.law.states // fit.record.channels if fit.law.is_map else fit.simulator.memory(step)
            path = history = np.array(
                [np.interp(step * np.arange(known), fit.record.clock, each) for each in fit.path.T]
            ).T
        if steps > len(path):
            path = np.vstack([path, fit.simulator.run_precisely(history[None], drives[None, len(path) - 1 : -1])[0]])
        return drives[:, 1, 0], path[:steps]

    def _steps(self, periods: float) -> int:
        return int(min(periods * max(self.period, 12), _MOST_STEPS))

    def spectrum(self, exog: Any) -> Array:
        step = self.fit.record.usual_step
        steps = max(self._steps(_SPECTRUM_PERIODS), _SPECTRUM_DELAYS * self.fit.simulator.memory(step))
        times, growths = twin_growths(self.fit, self._starts(_RUNS, step), self._drives(steps, step, exog), self.period)
        if len(growths) < _RUNS / 4:
            raise InputError(
                "The solutions of these equations run off to infinity, so they have no Lyapunov exponents."
            )
        return np.sort(growths[:, -1].mean(axis=0))[::-1] / times[-1]

    def with_exact_zero(self, exponents: Array) -> Array:
        """A flow that keeps moving has the exponent 0 along its path. Periodic forcing has it in its phase."""
        law, exponents = self.fit.law, exponents.copy()
        if law.variables.time in law.reads:
            return np.sort(np.append(exponents, 0.0))[::-1]
        nearest = np.abs(exponents).argmin()
        if (
            not law.is_map
            and abs(exponents[nearest]) * self._steps(_SPECTRUM_PERIODS) * self.fit.record.usual_step < 10
        ):
            exponents[nearest] = 0.0
        return exponents

    def fixed_points(self, exog: Any) -> tuple[Array, list[str], list[Array]]:
        law = self.fit.law
        if law.variables.time in law.reads:
            raise InputError("The equations depend on the time, so no state stays as it is.")
        equilibria = Equilibria(law, self._drives(1, 1.0, exog)[0, 2:, 0], self.fit.path)
        points = equilibria.points()
        eigenvalues = [equilibria.eigenvalues(point) for point in points]
        return points, [_stability(values, law.is_map) for values in eigenvalues], eigenvalues

    @property
    def finer(self) -> int:
        """How many points a step needs for a smooth curve, and for its maxima."""
        return 1 if self.fit.law.is_map else int(np.ceil(_SMOOTH / self.period))

    def returns(self, variable: int, exog: Any) -> Array:
        """Rows of a maximum and the next."""
        step = self.fit.record.usual_step / self.finer
        drives = self._drives(self._steps(_SETTLING_PERIODS / 4 + _SHOWN_PERIODS) * self.finer, step, exog)
        paths = self.fit.simulator.run(self._starts(_RUNS, step), drives[None])
        runs = [self._settled(path[:, variable], variable) for path in paths]
        return np.vstack([np.column_stack([run[:-1], run[1:]]) for run in runs])

    def bifurcation_runs(self, place: int, values: Array, variable: int, exog: Any) -> list[Array]:
        """`place` counts the inputs and then the law's parameters."""
        fit, inputs, step = self.fit, len(self.schema.inputs), self.fit.record.usual_step / self.finer
        drives = self._drives(self._steps(_SETTLING_PERIODS + _SHOWN_PERIODS) * self.finer, step, exog)[None]
        is_delay = fit.law.is_delayed and place == inputs + len(fit.law.parameters) - 1
        if is_delay and not step <= values.min() <= values.max() <= len(drives[0]) * step / 10:
            raise InputError(f"A delay must be between {step:g} and {len(drives[0]) * step / 10:g}.")
        runs = []
        for some in np.array_split(values, len(values) if is_delay else -(-len(values) // _SIDE_BY_SIDE)):
            setup, parameters, own = self, np.tile(fit.law.parameters, (len(some), 1)), drives
            if place < inputs:
                own = drives.repeat(len(some), axis=0)
                own[:, :, 2 + place] = 0.0
                own[:, :, 2 + place, 0] = some[:, None] - self.schema.offsets[len(self.schema.names) + place]
            else:
                parameters[:, place - inputs] = some
            if is_delay:
                setup = replace(self, fit=replace(fit, law=fit.law.with_parameters(parameters[0])))
            runs += setup._first_to_stay(own, parameters, variable)
        return runs

    def _first_to_stay(self, drives: Array, parameters: Array, variable: int) -> list[Array]:
        """For each row of `parameters`, how a run settles. One that escapes is tried again from another start."""
        settled, pending = [np.empty(0)] * len(parameters), np.arange(len(parameters))
        starts = self._starts(_RUNS, drives[0, 0, 0, 0])
        distances = np.square((starts[:, -1] - self.fit.path.mean(axis=0)) / self.fit.spread).sum(axis=1)
        for start in starts[np.argsort(distances)[:_TRIES]]:
            own = drives[pending] if len(drives) > 1 else drives
            paths = self.fit.simulator.run_precisely(np.tile(start, (len(pending), 1, 1)), own, parameters[pending])
            for at, path in zip(pending, paths, strict=True):
                settled[at] = self._settled(path[:, variable], variable)
            if not len(pending := pending[np.isnan(paths[:, -1, 0])]):
                break
        return settled

    def _settled(self, values: Array, variable: int) -> Array:
        """The maxima at the end of a run, each refined by a parabola; or the values of a map, or the one at rest."""
        values = values[-min(self._steps(_SHOWN_PERIODS) * self.finer, len(values) * 2 // 3) :]
        if not (np.abs(values) < HUGE).all():
            return values[:0]
        if np.ptp(values) < _AT_REST * self.fit.spread[variable]:
            return values[-2:]
        if self.fit.law.is_map:
            return values[-3 * _SHOWN_PERIODS :]
        tops = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
        before, top, after = values[tops - 1], values[tops], values[tops + 1]
        return top - (after - before) ** 2 / (8 * (before - 2 * top + after))


def checked_values(values: Any) -> Array:
    array = numbers(np.atleast_1d(values), "values")
    check_count("The number of values", array.size, maximum=_MAX_VALUES)
    if array.ndim > 1 or np.isnan(array).any():
        raise InputError("values must be one sequence of numbers.")
    return array


def _stability(eigenvalues: Array, is_map: bool) -> str:
    rates = np.abs(eigenvalues) - 1 if is_map else eigenvalues.real / (np.abs(eigenvalues).max() + 1e-300)
    turns = bool(np.abs(eigenvalues.imag).max() > 1e-9 * np.abs(eigenvalues).max())
    if abs(rates.max()) < 1e-7:
        return "centre" if turns else "neutral"
    if rates.max() > 0 > rates.min():
        return "saddle focus" if turns else "saddle"
    return f"{'stable' if rates.max() < 0 else 'unstable'} {'focus' if turns else 'node'}"
