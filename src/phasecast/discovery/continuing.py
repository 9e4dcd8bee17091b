"""Forecasts from a law: many runs from the state at the end of a history."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.series import Layout, Series, unpack
from phasecast.discovery.behaviour import Setup
from phasecast.discovery.observations import Observed, is_constant
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.record import Record, drives_of, input_cubics
from phasecast.forecast import exogenous
from phasecast.forecast.distribution.ensembles import without_escapes
from phasecast.forecast.origin import align_channels
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps
from phasecast.laws.tracking import futures, track, weights_at

MAX_HORIZON = 100_000
_HISTORY = 2000  # nodes
_RUNS, _VALUES = 400, 8_000_000  # fewer runs over a long horizon


def screened(record: Record, is_held: Mask | None = None) -> Record:
    """Without lone outliers, by a threshold that owes nothing to the nodes that are held out."""
    values = record.values.copy()
    drop_outliers(values, outlier_jumps(values if is_held is None else record.without(is_held).values, ranges=1))
    return replace(record, values=values)


def ending(last: Observed, fit: Fit) -> Layout | None:
    """The layout of the last recording, if it has an even step and the fit reaches its end."""
    try:
        return unpack(last.series)[1] if fit.record.times[-1] == last.record.times[-1] else None
    except UnevenTimesError:
        return None


@dataclass(frozen=True)
class Outset:
    """A path up to the last value of a history, and the drives from there to the end of the horizon: an `Outlook`."""

    setup: Setup
    fit: Fit
    drives: Array
    horizon: int
    layout: Layout
    covariance: Array  # of the law's parameters
    inflation: float

    @classmethod
    def of(
        cls,
        setup: Setup,
        layout: Layout | None,
        history: Series | None,
        exog: Any,
        horizon: int,
        covariance: Array,
        inflation: float,
    ) -> Outset:
        schema, horizon = setup.schema, check_count("horizon", horizon, maximum=MAX_HORIZON)
        schema.check_exog(exog)
        fit, step = setup.fit, schema.axis.step
        record, last = fit.record, len(fit.record) - 1
        if history is not None:
            observed = schema.observe(history, exog, "the history")
            layout, record = unpack(observed.series, "the history")[1], screened(observed.record)
            step = record.usual_step if len(record) > 1 else step
            first = max(int(np.flatnonzero(record.observed.any(axis=1))[-1]) - _HISTORY, 0)
            fit, nodes = track(fit, record.taken(np.arange(first, len(record))), setup.period)
            last = first + int(nodes[-1])
        if layout is None:
            raise InputError("The record's end is uneven, missing or was not fitted. Pass the history to continue.")
        times = np.append(record.times[last:], record.times[-1] + step * np.arange(1, horizon + 1))
        future = np.empty((horizon, 0))
        if is_constant(exog):
            future = setup.inputs(exog, 1).repeat(horizon, axis=0)
        elif exog is not None:
            timed = exogenous.timed(history, exog, layout) if history is not None else (None, exog)
            future = exogenous.future(timed[1], schema.exog_columns, layout, timed[0], horizon)
            future = future - schema.offsets[len(schema.names) :]
        inputs = input_cubics(times, np.vstack([record.inputs[last:, :, 0], future]), schema.is_held, times)
        return cls(
            setup, fit, drives_of(times[:-1], np.diff(times), inputs[:-1]), horizon, layout, covariance, inflation
        )

    @property
    def channels(self) -> int:
        return self.fit.record.channels

    def forecast(self) -> Series:
        """The mean of the runs."""
        return self.layout.continuation(self._in_order(self._runs(0, np.random.default_rng(0)).mean(axis=0)))

    def quantiles(self, shares: Array) -> Array:
        return np.quantile(self.paths(0, np.random.default_rng(0)), shares, axis=0)

    @np.errstate(all="ignore")
    def paths(self, count: int, rng: np.random.Generator) -> Array:
        """With their noise, and spread by as much more as the held-out errors were. A `count` of 0 gives all runs."""
        runs = self._runs(count, rng)
        mean, known = runs.mean(axis=0), self.setup.fit
        runs += rng.standard_normal(runs.shape) * np.sqrt(self.fit.noise * weights_at(self.fit, runs))
        widening = np.clip(known.record.spread / (runs.std(axis=0) + 1e-300), 1.0, self.inflation)
        return self._in_order(mean + widening * (runs[: count or None] - mean))

    @np.errstate(all="ignore")
    def _runs(self, least: int, rng: np.random.Generator) -> Array:
        fit, seen = self.fit, self.setup.fit.path[None, :, : self.channels]
        count = max(2 * int(np.clip(_VALUES / len(self.drives) / fit.law.states, 40, _RUNS) / 2), least)
        (runs,) = futures(fit, self.covariance, [len(fit.record) - 1], [self.drives], count, rng)
        return without_escapes(runs[None, :, -self.horizon :, : self.channels], seen, rng, np.inf)[0]

    def _in_order(self, values: Array) -> Array:
        """In the user's units, and the order of the history's columns."""
        schema = self.setup.schema
        rows, own = (values + schema.offsets[: self.channels]).reshape(-1, self.channels), schema.layout.columns
        return align_channels(rows, own, self.layout.columns, self.channels, "the model").reshape(values.shape)
