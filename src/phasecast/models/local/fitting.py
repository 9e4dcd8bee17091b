"""One regression for each law, on the patches of all signals that obey it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.parallel import map_threads
from phasecast.base.seeds import stream
from phasecast.models.local.predictor import LocalPredictor
from phasecast.models.recordings import Recordings
from phasecast.models.windows.regression import Features
from phasecast.models.windows.view import training_times
from phasecast.numerics import Ridge

_SAMPLED_ROWS, _BLOCK_ROWS = 2000, 4096
_FEWEST_TIMES, _MOST_TIMES = 200, 3000  # a law of many sites still needs some, and one of a single site no more
_MOST_VALUES = 3_000_000  # times × signals
_ROWS_A_TERM = 6
_CHEAP_QR = 64  # terms
_PRIOR, _CLEAN_PRIOR = 1.0, 0.01  # the ridge over the targets' share of noise, without and with jitter
_FLOW_ROUNDS, _MIXED = 20, 8  # the second is how many of the latest rounds are combined
_FLOW_PROGRESS, _FLOW_STALLS = 0.9, 2  # it ends after so many rounds in a row that leave this much of the squared error
_EXACT = 1e-26
_GAINS = (1.0, 0.6, 0.35, 0.2, 0.12, 0.07)
_FILTER_ROUNDS, _STRETCH, _SETTLING = 4, 150, 20
_TESTED_VALUES = 40_000  # samples × signals, on which the gains are compared
_NO_SPREAD, _ROUNDING_ROOM = 1e-13, 100  # a variance that is rounding error, as where a patch holds a channel twice
_UNLIMITED = 1e100
_GROWTH_STEPS, _SETTLING_SPANS = 100, 6  # growth is measured between the last two of so many spans
_RUNAWAY_GROWTH = 2.0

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


class _Examples(NamedTuple):
    """The rows of `values` at some `times`, and the change (times, signals) that is to follow from each."""

    values: Array
    times: Indices
    changes: Array


class _Law:
    """The regression of one law's changes on a patch and its features."""

    def __init__(self, plan: Plan, signals: Indices, examples: _Examples) -> None:
        self.plan, self.signals = plan, signals
        rows = min(len(signals) * len(examples.times), plan.rows)
        count = len(signals) * len(examples.times)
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

    def fit(self, examples: _Examples, is_correction: bool) -> Array:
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


class LocalTraining:
    """Fits all laws, and mends what a plain regression leaves: a flow's curvature, and the bias of noisy inputs."""

    def __init__(self, plan: Plan, data: Recordings) -> None:
        self.plan, self.data, self.window = plan, data, int(plan.lags.max()) + 1
        self.values = data.values * plan.units[0] + plan.units[1]
        sizes = np.bincount(plan.laws)
        most = max(min(_MOST_TIMES, _MOST_VALUES / data.signals), plan.rows / data.signals)
        self.needed = int(np.clip(plan.rows / sizes.min(), _FEWEST_TIMES, most))
        self.scattered = self._examples(self.values, training_times(data, self.window, 1, self.needed))
        groups = np.split(np.argsort(plan.laws, kind="stable"), np.cumsum(sizes)[:-1])
        self.laws = map_threads(lambda signals: _Law(plan, signals, self.scattered), groups, plan.n_jobs)
        limits = data.limits * plan.units[0] + plan.units[1]
        self.limits = limits[:, : data.signals] if plan.expansion else np.outer([-1, 1], [_UNLIMITED] * data.signals)

    def run(self) -> LocalPredictor:
        predictor = self._flow() if self.plan.order > 1 else self._packed(self._solutions(self.scattered))
        if not self.plan.expansion:
            return self._stable(predictor)
        return predictor if self.plan.is_clean else self._with_filter(predictor)

    def _flow(self) -> LocalPredictor:
        """The rate is corrected by the error of its whole step, with Anderson's acceleration, while that falls."""
        tried, corrected = [self._solutions(self.scattered)], list[Array]()
        best, least, stalls = tried[0], np.inf, 0
        for _ in range(_FLOW_ROUNDS):
            errors = self._errors(self._packed(tried[-1]), self.scattered)
            error = float(np.mean(errors.changes**2))
            stalls = stalls + 1 if error >= _FLOW_PROGRESS * least else 0
            best, least = (tried[-1], error) if error < least else (best, least)
            if stalls == _FLOW_STALLS or least < _EXACT:
                break
            corrected.append(self._solutions(errors, is_correction=True))
            ends = np.array(corrected[-_MIXED:])
            moves = ends - tried[-_MIXED:]
            tried.append(ends[-1] - np.linalg.lstsq(np.diff(moves.T), moves[-1])[0] @ np.diff(ends, axis=0))
        return self._packed(best)

    def _stable(self, linear: LocalPredictor) -> LocalPredictor:
        """Regressions that were fitted apart may amplify each other. All modes are damped until none of them grows."""
        if not (np.ptp(linear.sources, axis=1) > 0).any():
            return linear
        paths = np.zeros((1, self.window + _SETTLING_SPANS * _GROWTH_STEPS, self.data.channels))
        paths[0, : self.window, : self.data.signals] = stream(0, "growth").standard_normal(
            (self.window, self.data.signals)
        )
        replace(linear, intercept=0 * linear.intercept).follow(paths, self.window)
        earlier, later = (np.linalg.norm(each) + 1e-300 for each in np.split(paths[0, -2 * _GROWTH_STEPS :], 2))
        growth = np.nan_to_num((later / earlier) ** (1 / _GROWTH_STEPS), nan=_RUNAWAY_GROWTH)
        if growth <= 1 or later < 1e-100:
            return linear
        own = np.arange(len(linear.lags)) == 0
        damped = (linear.linear + own) / growth ** (1 + linear.lags) - own
        shifts = ((linear.linear - damped) * [law.centre for law in self.laws]).sum(axis=1)
        return replace(linear, linear=damped, intercept=linear.intercept + shifts)

    def _with_filter(self, predictor: LocalPredictor) -> LocalPredictor:
        """Refit to the states of the filter, whose noise is a fraction of the samples', while that forecasts better."""
        length = min(_STRETCH, self.data.length // 2)
        if length < 2 * _SETTLING + self.window or not len(ends := self.data.rows(length)):
            return predictor
        ends = spread_evenly(ends, -(-min(self.needed, len(self.values)) // (length - _SETTLING)))
        rows = ends[:, None] + np.arange(1 - length, 1)
        tested = self.values[spread_evenly(rows, max(_TESTED_VALUES // (length * self.data.signals), 1))]
        observed = self.data.observed[rows]
        is_usable = observed & np.roll(observed, -1, axis=1)
        is_usable[:, : _SETTLING + self.window] = is_usable[:, -1] = False

        def with_best_gain(predictor: LocalPredictor) -> tuple[float, int]:
            misses = [replace(predictor, gain=gain).follow(tested.copy(), length) for gain in _GAINS]
            return min((float(each[:, _SETTLING:].mean()), place) for place, each in enumerate(misses))

        least, place = with_best_gain(predictor)
        best = replace(predictor, gain=_GAINS[place])
        for _ in range(_FILTER_ROUNDS if place and is_usable.any() else 0):
            # The next model is better than this one, and so deserves more trust.
            predictor, states = replace(predictor, gain=_GAINS[min(place + 1, len(_GAINS) - 1)]), self.values[rows]
            predictor.follow(states, length)
            examples = self._examples(states.reshape(-1, self.data.channels), np.flatnonzero(is_usable))
            is_flow = self.plan.order > 1
            predictor = self._packed(
                self._solutions(self._errors(predictor, examples) if is_flow else examples, is_flow)
            )
            miss, place = with_best_gain(predictor)
            if miss >= least:
                break
            best, least = replace(predictor, gain=_GAINS[place]), miss
        return best

    def _examples(self, values: Array, times: Indices) -> _Examples:
        changes = (values[times + 1] - values[times])[:, : self.data.signals]
        # A law reads few channels at many times.
        return _Examples(np.asfortranarray(values) if len(set(self.plan.laws)) > 1 else values, times, changes)

    def _errors(self, flow: LocalPredictor, examples: _Examples) -> _Examples:
        """The same examples, with the errors of a flow's steps in place of the changes."""
        paths = np.ascontiguousarray(examples.values[examples.times[:, None] + np.arange(2)])
        truth = paths[:, 1].copy()
        map_threads(lambda part: flow.follow(part, 1), np.array_split(paths, len(paths) // 64 + 1), self.plan.n_jobs)
        return examples._replace(changes=np.nan_to_num(truth - paths[:, 1])[:, : self.data.signals])

    def _solutions(self, examples: _Examples, is_correction: bool = False) -> Array:
        """The weights of all laws, end to end."""
        return np.concatenate(map_threads(lambda law: law.fit(examples, is_correction), self.laws, self.plan.n_jobs))

    def _packed(self, joined: Array) -> LocalPredictor:
        """The predictor with these weights, from which the laws' next correction starts."""
        plan, laws = self.plan, self.laws
        solutions = np.split(joined, np.cumsum([len(law.solution) for law in laws])[:-1])
        features = [law.features for law in laws if law.features]
        terms, size = max(law.count for law in laws), max((len(each.shift) for each in features), default=0)
        is_polynomial, patch = bool(features) and features[0].kind == "polynomial", len(plan.lags)
        intercept, linear, weights = np.empty(len(laws)), np.empty((len(laws), patch)), np.zeros((len(laws), terms))
        axes, shift = np.zeros((len(laws), size, patch)), np.zeros((len(laws), size))
        factors = np.zeros((len(laws) * is_polynomial, terms, 2), np.int64)
        centres = np.zeros((len(laws) * (not is_polynomial), terms, size))
        for number, (law, solution) in enumerate(zip(laws, solutions, strict=True)):
            law.solution = solution
            weights[number, : law.count], linear[number] = solution[: law.count], solution[law.count : -1] / law.spread
            intercept[number] = solution[-1] - linear[number] @ law.centre + is_polynomial * solution[0]
        for number, each in enumerate(features):
            axes[number, : len(each.shift)], shift[number, : len(each.shift)] = each.axes, each.shift
            if is_polynomial:
                factors[number, : each.count] = each.basis.factors
            else:
                centres[number, : each.count, : len(each.shift)] = each.centres
        counts = np.array([law.count for law in laws])
        structure = "", plan.sources, plan.lags, plan.laws, plan.units, self.limits
        return LocalPredictor(*structure, intercept, linear, axes, shift, counts, weights, factors, centres, plan.order)
