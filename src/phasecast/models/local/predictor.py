"""The fitted local models of all channels, which take each step together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_choice, check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.dynamics.integrator import runge_kutta
from phasecast.models.local.kernels import Rules, advance
from phasecast.models.protocol import MAX_CONTEXT, Predictor

_FILTER_FOLDS = 4  # by which the filter forgets its start within the context
_RULE_ARRAYS = "intercept linear axes shift counts weights factors centres"
_INDEX_ARRAYS = ("slots", "sites", "edges", "counts", "factors")


@storable("local", f"description sources lags laws units limits {_RULE_ARRAYS} order gain layout")
@dataclass(frozen=True, eq=False)
class LocalPredictor(Predictor):
    """Each signal reads a patch: its `sources` (signals, patch), each `lags` samples back, in common `units`.

    Its rate follows from that as `Rules` says, by the arrays of its number in `laws`. A Runge-Kutta scheme of some
    `order` takes the step, and that of order 1 makes it a map. With a `gain` below 1, the forecast starts from the
    state of a filter that follows the history, and gives each new sample that weight beside its own forecast.
    `layout` holds the signals in their places on a ring or grid, if they lie on one.
    """

    description: str
    sources: Indices
    lags: Indices
    laws: Indices
    units: Array
    limits: Array
    intercept: Array
    linear: Array
    axes: Array
    shift: Array
    counts: Indices
    weights: Array
    factors: Indices
    centres: Array
    order: int = 1
    gain: float = 1.0
    layout: Indices | None = None

    def __post_init__(self) -> None:
        (signals, patch), (laws, terms), size = self.sources.shape, self.weights.shape, self.shift.shape[1]
        require_shapes(
            "the local model",
            lags=(self.lags, (patch,)),
            laws=(self.laws, (signals,)),
            units=(self.units, (2, max(self.units.shape[1], signals))),
            limits=(self.limits, (2, signals)),
            intercept=(self.intercept, (laws,)),
            linear=(self.linear, (laws, patch)),
            axes=(self.axes, (laws, size, patch)),
            shift=(self.shift, (laws, size)),
            counts=(self.counts, (laws,)),
            factors=(self.factors, (laws if len(self.factors) else 0, terms, 2)),
            centres=(self.centres, (0 if len(self.factors) else laws, terms, size)),
        )
        check_choice("order", str(self.order), ("1", "4", "8"))
        check_real("gain", self.gain, at_least=0.01, at_most=1)
        check_count("The window", self.min_history, maximum=MAX_CONTEXT)
        ends = [(self.sources, self.units.shape[1]), (self.lags, MAX_CONTEXT), (self.laws, laws)]
        ends += [(self.counts, terms + 1), (self.factors[..., 0], terms), (self.factors[..., 1], size)]
        if any(each.dtype.kind != "i" or ((each < 0) | (each >= end)).any() for each, end in ends):
            raise InputError("An index of the local model is out of range.")

    @property
    def min_history(self) -> int:
        return int(self.lags.max()) + 1

    @property
    def context(self) -> int:
        return self.min_history + (round(_FILTER_FOLDS / self.gain) if self.gain < 1 else 0)

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.forecast_with_exog(histories, np.zeros((len(histories), horizon, 0)))

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        histories, channels = histories[:, -self.context :], self.units.shape[1]
        length, signals = histories.shape[1], channels - exog.shape[2]
        paths = np.zeros((len(histories), length + exog.shape[1], channels))
        paths[:, :length], paths[:, length:, signals:] = histories, exog
        paths *= self.units[0]
        paths += self.units[1]
        self.follow(paths, length)
        ahead = paths[:, length:]
        ahead -= self.units[1]
        ahead /= self.units[0]
        return ahead

    def follow(self, paths: Array, observed: int) -> Array:
        """Filter the first `observed` rows of paths in common units, in place, and forecast the others.

        Returns the squared errors (origins, steps) of the forecasts of those rows, but for the first window.
        """
        if paths.shape[2] != self.units.shape[1] or observed < self.min_history:
            raise InputError("The history does not fit the local model.")
        steps = np.arange(paths.shape[1] - self.min_history)
        # At first the filter's state is the plain mean of what it has seen.
        gains = np.maximum(self.gain, 1 / (steps + 2)) * (steps < observed - self.min_history)
        misses = np.empty((len(paths), len(steps)))
        advance(
            self._rules, runge_kutta(self.order), np.array(self.limits, np.float64, order="C"), gains, paths, misses
        )
        return misses[:, : observed - self.min_history]

    @cached_property
    def _rules(self) -> Rules:
        slots, sites = self.sources - self.lags * self.units.shape[1], np.argsort(self.laws, kind="stable")
        edges = np.searchsorted(self.laws[sites], np.arange(len(self.counts) + 1))
        arrays: dict[str, Any] = {"slots": slots, "sites": sites, "edges": edges}
        arrays |= {name: getattr(self, name) for name in _RULE_ARRAYS.split()}
        for name, array in arrays.items():
            arrays[name] = np.array(array, np.int64 if name in _INDEX_ARRAYS else np.float64, order="C")
        return Rules(**arrays)

    def __str__(self) -> str:
        return self.description
