"""The fit of all laws together, as a map or a flow, and with a filter where the data is noisy."""

from dataclasses import replace

import numpy as np

from phasecast.base.arrays import HUGE, Array, Indices, spread_evenly
from phasecast.base.parallel import map_threads
from phasecast.base.seeds import stream
from phasecast.models.local.predictor import LocalPredictor
from phasecast.models.local.regression import LawRegression, Plan, Transitions
from phasecast.models.recordings import Recordings
from phasecast.models.windows.view import training_times

_FEWEST_TIMES, _MOST_TIMES = 200, 3000  # a law of many sites still needs some, and one of a single site no more
_MOST_VALUES = 3_000_000  # times × signals
_FLOW_ROUNDS, _MIXED = 20, 8  # the second is how many of the latest rounds are combined
_FLOW_PROGRESS, _FLOW_STALLS = 0.9, 2  # it ends after so many rounds in a row that leave this much of the squared error
_EXACT = 1e-26
_GAINS = (1.0, 0.6, 0.35, 0.2, 0.12, 0.07)
_FILTER_ROUNDS, _STRETCH, _SETTLING = 4, 150, 20
_TESTED_VALUES = 40_000  # samples × signals, on which the gains are compared
_STEPS_A_THREAD = 64
_GROWTH_STEPS, _SETTLING_SPANS = 100, 6  # growth is measured between the last two of so many spans
_RUNAWAY_GROWTH = 2.0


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
        self.laws = map_threads(lambda signals: LawRegression(plan, signals, self.scattered), groups, plan.n_jobs)
        limits = data.limits * plan.units[0] + plan.units[1]
        self.limits = limits[:, : data.signals] if plan.expansion else np.outer([-1, 1], [HUGE] * data.signals)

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
        start = paths[0, : self.window, : self.data.signals]
        start[:] = stream(0, "growth").standard_normal(start.shape)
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
            examples = self._errors(predictor, examples) if is_flow else examples
            predictor = self._packed(self._solutions(examples, is_correction=is_flow))
            miss, place = with_best_gain(predictor)
            if miss >= least:
                break
            best, least = replace(predictor, gain=_GAINS[place]), miss
        return best

    def _examples(self, values: Array, times: Indices) -> Transitions:
        changes = (values[times + 1] - values[times])[:, : self.data.signals]
        # A law reads few channels at many times.
        return Transitions(np.asfortranarray(values) if len(set(self.plan.laws)) > 1 else values, times, changes)

    def _errors(self, flow: LocalPredictor, examples: Transitions) -> Transitions:
        """The same examples, with the errors of a flow's steps in place of the changes."""
        paths = np.ascontiguousarray(examples.values[examples.times[:, None] + np.arange(2)])
        truth = paths[:, 1].copy()
        map_threads(
            lambda part: flow.follow(part, 1),
            np.array_split(paths, len(paths) // _STEPS_A_THREAD + 1),
            self.plan.n_jobs,
        )
        return examples._replace(changes=np.nan_to_num(truth - paths[:, 1])[:, : self.data.signals])

    def _solutions(self, examples: Transitions, is_correction: bool = False) -> Array:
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
