"""One regression for each law, on the patches of all signals that obey it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.seeds import stream
from phasecast.models.windows.regression import Features
from phasecast.numerics import Ridge

_SAMPLED_ROWS, _BLOCK_ROWS = 2000, 4096
_ROWS_A_TERM = 6
_CHEAP_QR = 64  # terms
_PRIOR, _CLEAN_PRIOR = 1.0, 0.01  # the ridge over the targets' share of noise, without and with jitter
_NO_SPREAD, _ROUNDING_ROOM = 1e-13, 100  # a variance that is rounding error, as where a patch holds a channel twice

# From the axes and shift of some coordinates, a sample of patches, and the most terms that their law's rows allow.
Expansion = Callable[[Array, Array, Array, int], Features]


@dataclass(frozen=True, eq=False)
class Plan:
    """What to fit. `emphasis` weighs the values of a patch in its coordinates, of which there are up to `dimension`.

    Each law reads about `rows` rows, and each twice if its patches get noise of the size `jitter`.
    """

    sources: Indices
    lags: Indices
    emphasis: Array
    laws: Indices
    units: Array
    expansion: Expansion | None
    dimension: int
    rows: int
    jitter: float
    order: int
    is_clean: bool
    n_jobs: int | None


class Transitions(NamedTuple):
    """The rows of `values` at some `times`, and the change (times, signals) that is to follow from each."""

    values: Array
    times: Indices
    changes: Array


class LawRegression:
    """The regression of one law's changes on a patch and its features."""

    def __init__(self, plan: Plan, signals: Indices, examples: Transitions) -> None:
        self.plan, self.signals = plan, signals
        count = len(signals) * len(examples.times)
        rows = min(count, plan.rows)
        places = stream(0, "patches").choice(count, min(count, _SAMPLED_ROWS), replace=False)
        times, members = np.divmod(places, len(signals))
        patches = self._patches(examples.values, examples.times[times], signals[members])
        self.centre, spread = patches.mean(axis=0), patches.std(axis=0)
        self.spread = np.where(spread > 1e-12, spread, np.inf)
        self.features = plan.expansion and plan.expansion(*self._coordinates(patches), patches, rows // _ROWS_A_TERM)
        self.count = self.features.count if self.features else 0
        self.solution = np.zeros(self.count + len(self.centre) + 1)

    def _coordinates(self, patches: Array) -> tuple[Array, Array]:
        """Axes of the weighted patch, the widest first, on which the points have mean 0 and mean squared length 1.

        Those of a large patch are its principal axes. In a small one, each is what a value adds to those that weigh
        more, so that a law's own terms, such as the cube of a site, stay few.
        """
        scales, most = self.plan.emphasis / self.spread, self.plan.dimension
        weighted = (patches - self.centre) * scales
        covariance = weighted.T @ weighted / len(patches)
        if len(scales) > most:
            variances, directions = (each.T[::-1][:most] for each in np.linalg.eigh(covariance))
        else:
            order = np.argsort(-self.plan.emphasis, kind="stable")
            root = np.linalg.cholesky((covariance + np.diag(_NO_SPREAD * self.plan.emphasis**2))[np.ix_(order, order)])
            variances, directions = (
                np.diag(root) ** 2,
                (np.linalg.inv(root) * np.diag(root)[:, None])[:, order.argsort()],
            )
            variances *= variances > _ROUNDING_ROOM * _NO_SPREAD * self.plan.emphasis[order] ** 2
        is_real = (variances > _NO_SPREAD * variances[0]) | (np.arange(len(variances)) == 0)
        axes = directions[is_real] * scales / np.sqrt(max(variances.sum(), 1e-20))
        return axes, -axes @ self.centre

    def _patches(self, values: Array, times: Indices, signals: Indices) -> Array:
        return values[times[:, None] - self.plan.lags, self.plan.sources[signals]]

    def _rows(self, patches: Array) -> Array:
        """The features, the standardised patch, a constant, and a column for the target."""
        spare = patches.shape[1] + 2
        if self.features:
            rows = self.features.of_points(patches @ self.features.axes.T + self.features.shift, spare)
        else:
            rows = np.empty((len(patches), spare))
        rows[:, self.count : -2], rows[:, -2] = (patches - self.centre) / self.spread, 1.0
        return rows

    def fit(self, examples: Transitions, is_correction: bool) -> Array:
        """The weights for the changes or, for a correction, for those and what the present weights give."""
        plan, size = self.plan, len(self.solution)
        # Each signal keeps all its times: in consecutive steps the noise of the samples between them cancels.
        signals = spread_evenly(self.signals, -(-plan.rows // len(examples.times)))
        places, signals = np.tile(np.arange(len(examples.times)), len(signals)), signals.repeat(len(examples.times))
        regression = Ridge(size, 1, "qr" if plan.is_clean or size <= _CHEAP_QR else "cholesky")
        for start in range(0, len(places), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            patches = self._patches(examples.values, examples.times[places[block]], signals[block])
            # With its opposite, the noise is a pure penalty on the response to departures that the data never shows.
            noise = (
                plan.jitter * patches.std(axis=0) * stream(start, "jitter").standard_normal(patches.shape)
                if plan.jitter
                else 0 * patches
            )
            for sign in (1, -1) if plan.jitter else (1,):
                rows = self._rows(patches + sign * noise)
                rows[:, -1] = examples.changes[places[block], signals[block]] - sign * noise[:, 0]
                rows[:, -1] += rows[:, :-1] @ self.solution if is_correction else 0.0
                regression.add(rows)
        return regression.solve_by_noise(_CLEAN_PRIOR if plan.jitter else _PRIOR)[:, 0]
