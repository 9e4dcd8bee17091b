"""Forecasts from a law: many runs from the state at the end of a history."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.series import Layout, Series, unpack
from phasecast.discovery.behaviour import Setup
from phasecast.discovery.observations import Observed, is_constant
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.record import Record, drives_of, input_cubics
from phasecast.forecast import exogenous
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
    """A path up to the last value of a history, and the drives from there to the end of the horizon."""

    setup: Setup
    fit: Fit
    drives: Array
    horizon: int
    layout: Layout

    @classmethod
    def of(cls, setup: Setup, layout: Layout | None, history: Series | None, exog: Any, horizon: int) -> Outset:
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
        return cls(setup, fit, drives_of(times[:-1], np.diff(times), inputs[:-1]), horizon, layout)

    @np.errstate(all="ignore")
    def forecast(self, covariance: Array, level: float, inflation: float) -> tuple[Series, Series, Series]:
        """The mean, and the lower and upper ends of the interval."""
        fit, known, rng = self.fit, self.setup.fit, np.random.default_rng(0)
        channels, runs = (
            fit.record.channels,
            2 * int(np.clip(_VALUES / len(self.drives) / fit.law.states, 40, _RUNS) / 2),
        )
        (paths,) = futures(fit, covariance, [len(fit.record) - 1], [self.drives], runs)
        paths = paths[:, -self.horizon :, :channels]
        # A run that escapes says only that the law has lost the state, which may then be any in the record.
        seen = known.path[:, :channels]
        paths = np.where(np.isnan(paths), seen[rng.integers(len(seen), size=paths.shape[:2])], paths)
        mean = paths.mean(axis=0)
        noisy = paths + rng.standard_normal(paths.shape) * np.sqrt(fit.noise * weights_at(fit, paths))
        widening = np.clip(known.record.spread / (noisy.std(axis=0) + 1e-300), 1.0, inflation)
        sides = mean + widening * (np.quantile(noisy, [(1 - level) / 2, (1 + level) / 2], axis=0) - mean)
        return self._series(mean), self._series(np.minimum(sides[0], mean)), self._series(np.maximum(sides[1], mean))

    def _series(self, values: Array) -> Series:
        schema = self.setup.schema
        values, own = values + schema.offsets[: values.shape[1]], schema.layout.columns
        if len(self.layout.columns) > 1 and own:
            values = pd.DataFrame(values, columns=list(own))[list(self.layout.columns)].to_numpy()
        return self.layout.continuation(values)
