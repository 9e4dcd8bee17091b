"""Finding a compartment and a conceptor with which the network regenerates a pattern by itself."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.parallel import check_jobs
from phasecast.conceptor.algebra import principal_axes
from phasecast.conceptor.attractor import stalls
from phasecast.conceptor.compartment import Compartment, Pattern, Response, follow, silence, steadied
from phasecast.conceptor.cycles import CLOCK_SIZE, CYCLE_GAIN, hold_cycle, typical_cycles
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.numerics import Ridge
from phasecast.reservoir import Reservoir

# Floors and perturbations for a steadied conceptor, from those for a clean signal to those for a noisy one.
_STEADYINGS = ((1e-10, 1e-3), (1e-8, 1e-2), (1e-6, 1e-3), (1e-5, 3e-2), (1e-4, 1e-2))
ROOMY = 40  # with fewer free dimensions, a poor likeness may be for want of room
_REGULAR = 0.15  # the shape distance below which a waveform counts as repeated
_GOOD = 0.06  # a cost that ends the search
_CLOSE = 0.2  # a cost below which the signal is not mistaken for another
_ACCEPTABLE = 0.55  # the largest mismatch of a stored pattern
_PENALTIES = {"cycle": 0.1, "noise-driven": 0.08}  # the signal's own dynamics are worth more than a likeness
_COST_OF_AN_AXIS = 0.0015
_MAX_ERROR = 0.7  # of one-step predictions: beyond it, over half of the variance is noise
_SIZES = (8, 16, 26, ROOMY)
_PACES = (30, 8)  # leak × period
_FAMILY_PACE = 14
_GAINS = (1.0, 3.0, 0.03)  # of the standardised signal
_RIDGES = np.array([1e-11, 1e-6])
_TRIAL_STEPS, _STEADY_STEPS, _PROOF_STEPS = 3000, 12_000, 20_000
_AXIS_ROWS, _ROWS = 1000, 4000

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Attempt:
    """One way to store a pattern, and how far what it generates is from the pattern."""

    compartment: Compartment
    pattern: Pattern
    signal: Signal  # scaled
    mismatch: float = np.inf  # in spectrum and levels


@dataclass(frozen=True)
class StorageSearch:
    """Tries ways to store patterns in one reservoir, and judges each by letting the network run."""

    reservoir: Reservoir
    seed: int

    def reuse(self, compartment: Compartment, index: int, signal: Signal, tolerance: float) -> Pattern | None:
        """A conceptor with which an existing compartment repeats the waveform, within the NRMSE `tolerance`."""
        scaled = compartment.scale(signal)
        if not within_reach(compartment, scaled):
            return None
        (response,) = follow(self.reservoir, compartment, [scaled])
        if response.error(compartment.feedback) > tolerance:
            return None
        pattern, distance = self.steadiest(compartment, index, response)
        if not distance < tolerance:
            return None
        # One cycle of a chaotic signal is easily matched, and many in a row are not.
        output = pattern.run(self.reservoir, compartment, _TRIAL_STEPS, self.seed)
        repeats = scaled.shape_distance(output, cycles=16) < 1.5 * tolerance
        return replace(pattern, cost=distance / 3) if repeats else None

    def serves(self, compartment: Compartment, pattern: Pattern, signal: Signal) -> bool:
        """Whether a stored pattern is as near to this signal as it is to its own."""
        scaled = compartment.scale(signal)
        if not within_reach(compartment, scaled):
            return False
        cost = self._judge(Attempt(compartment, pattern, scaled), _PROOF_STEPS).pattern.cost
        # A rough likeness fits other signals as well as its own, so it serves only the same recording again.
        return cost < min(1.05 * pattern.cost, _CLOSE) or abs(cost - pattern.cost) < 1e-6

    def steadiest(self, compartment: Compartment, index: int, response: Response) -> tuple[Pattern, float]:
        """The steadied conceptor whose waveform, after a long run, is nearest to the signal; and that distance."""
        tried = []
        for steadying in _STEADYINGS:
            pattern = steadied(self.reservoir, compartment, index, response, *steadying)
            output = pattern.run(self.reservoir, compartment, _STEADY_STEPS, self.seed)
            tried.append((pattern, response.signal.shape_distance(output)))
            if tried[-1][1] < _GOOD / 2:
                break
        return min(tried, key=lambda entry: entry[1])

    def together(self, signals: Sequence[Signal], size: int) -> tuple[Compartment, float]:
        """One compartment from one regression, which also holds the signals between these; and its median error."""
        centre, spread = _frame(np.concatenate([signal.values for signal in signals]))
        scaled = [signal.scaled(centre, spread) for signal in signals]
        leak = min(_FAMILY_PACE / float(np.median([signal.period for signal in signals])), 1.0)
        compartment = _narrowed(self._open(centre, spread, leak, scaled), size)
        responses = follow(self.reservoir, compartment, scaled)
        (compartment,) = self._regress(compartment, responses, _RIDGES[:1])
        return compartment, float(np.median([response.error(compartment.feedback) for response in responses]))

    def alone(self, signal: Signal, index: int, free: int, n_jobs: int | None) -> Attempt | None:
        """The best new compartment of at most `free` dimensions for one signal, if any regenerates it."""
        attempts, prove = [], partial(self._judge, steps=_PROOF_STEPS)
        with _ordered_map(n_jobs) as each:
            for attempt in self._attempts(signal, index, free, each):
                attempts.append(attempt)
                if attempt.pattern.cost < _GOOD and (proof := prove(attempt)).pattern.cost < _GOOD:
                    return proof
            finalists = sorted((attempt for attempt in attempts if attempt.mismatch < _ACCEPTABLE), key=_cost)[:6]
            proofs = list(each(prove, finalists))
        acceptable = [proof for proof in proofs if proof.mismatch < _ACCEPTABLE]
        if free < ROOMY and _repeats(signal.values - signal.values.mean(axis=0), signal.period):
            acceptable = [proof for proof in acceptable if proof.pattern.cost < _GOOD]
        elif free < ROOMY:
            acceptable = [proof for proof in acceptable if proof.mismatch < 0.6 * _ACCEPTABLE]
        return min(acceptable, key=_cost, default=None)

    def _attempts(self, signal: Signal, index: int, free: int, each: Map) -> Iterator[Attempt]:
        """Ways to store a signal, judged on a short run, smallest first. There are none if it is unpredictable."""
        centre, spread = _frame(signal.values)
        leaks = dict.fromkeys(min(pace / signal.period, 1.0) for pace in _PACES)
        predictable = _repeats(signal.values - centre, signal.period)
        judge = partial(self._judge, steps=_TRIAL_STEPS)

        @cache
        def opened(leak: float, gain: float) -> tuple[Compartment, Signal]:
            scaled = signal.scaled(centre, spread / gain)
            return self._open(centre, spread / gain, leak, [scaled]), scaled

        def tried(setting: tuple[int, float, float]) -> list[Attempt]:
            size, leak, gain = setting
            unfitted, scaled = opened(leak, gain)
            unfitted = _narrowed(unfitted, size)
            (response,) = follow(self.reservoir, unfitted, [scaled])
            spare = 1 - size / max(len(response.times), size)  # a fit to few samples flatters itself
            return [
                judge(Attempt(compartment, pattern, scaled))
                for order, compartment in enumerate(self._regress(unfitted, [response], gain**2 * _RIDGES))
                if spare and response.error(compartment.feedback) < _MAX_ERROR * spare
                for pattern in self._patterns(compartment, index, response, gain < 1, order == 0)
            ]

        sizes = sorted({min(size, free, len(signal) // 5) for size in _SIZES})
        for attempts in each(tried, product(sizes, leaks, _GAINS)):
            predictable = predictable or bool(attempts)
            yield from attempts
        if predictable and free >= CLOCK_SIZE + self.reservoir.channels:
            scaled = signal.scaled(centre, spread / CYCLE_GAIN)
            limits = _limits([scaled], -centre / (spread / CYCLE_GAIN))

            def held(cycle: Array) -> Attempt:
                compartment, pattern = hold_cycle(self.reservoir, centre, spread / CYCLE_GAIN, limits, index, cycle)
                return judge(Attempt(compartment, replace(pattern, kind="cycle"), scaled))

            yield from each(held, typical_cycles(scaled, self.reservoir.units, 4))

    def _patterns(
        self, compartment: Compartment, index: int, response: Response, nearly_linear: bool, exact: bool
    ) -> Iterator[Pattern]:
        axes, start, residuals = compartment.axes, response.states[-1].copy(), response.residuals(compartment.feedback)
        variances, directions = np.linalg.eigh(residuals.T @ residuals / len(residuals))
        noise = (directions * np.sqrt(np.maximum(variances, 0))).T
        if nearly_linear:
            yield Pattern(index, axes, axes, start, noise, "noise-driven")
            return
        if exact:
            yield steadied(self.reservoir, compartment, index, response, *_STEADYINGS[0])
        yield Pattern(index, axes, axes, start, 0 * noise, "dynamics")

    def _open(self, centre: Array, spread: Array, leak: float, scaled: Sequence[Signal]) -> Compartment:
        """A compartment on all axes of the driven states, strongest first, with no feedback yet."""
        paced, units = replace(self.reservoir, leak=leak), self.reservoir.units
        rest = paced.drive(silence(paced))[-1]
        count = max(_AXIS_ROWS // len(scaled), 100)
        rows = [Response.of(signal, paced.drive(signal.values, rest), leak).rows(count)[:, :units] for signal in scaled]
        axes = principal_axes(np.concatenate(rows))[1]
        feedback = np.zeros((len(centre), len(axes)))
        return Compartment(centre, spread, leak, axes, feedback, _limits(scaled, -centre / spread))

    def _regress(self, compartment: Compartment, responses: Sequence[Response], ridges: Array) -> list[Compartment]:
        regression = Ridge(len(compartment.axes), self.reservoir.channels)
        for response in responses:
            regression.add(response.rows(max(_ROWS // len(responses), 200)))
        return [replace(compartment, feedback=regression.solve(ridge * regression.rows).T) for ridge in ridges]

    def _judge(self, attempt: Attempt, steps: int) -> Attempt:
        """The attempt with its mismatch and its cost, measured on the end of a run."""
        signal, pattern = attempt.signal, attempt.pattern
        kept = max(steps // 2, len(signal))
        output = pattern.run(self.reservoir, attempt.compartment, steps // 2 + kept, self.seed)[-kept:]
        mismatch = signal.mismatch(output)
        if not mismatch < _ACCEPTABLE or (pattern.kind in ("waveform", "dynamics") and stalls(output, signal.values)):
            return replace(attempt, pattern=replace(pattern, cost=np.inf), mismatch=np.inf)
        shape = signal.shape_distance(output)
        if pattern.kind in ("waveform", "dynamics"):
            repeats = shape < _REGULAR and _repeats(output, signal.period)
            pattern = replace(pattern, kind="waveform" if repeats else "dynamics")
        cost = mismatch + shape / 3 + _PENALTIES.get(pattern.kind, 0.0)
        return replace(attempt, pattern=replace(pattern, cost=cost), mismatch=mismatch)


@contextmanager
def _ordered_map(n_jobs: int | None) -> Iterator[Map]:
    """A `map` whose threads work ahead of a reader that may stop early. What has not begun by then is dropped."""
    workers = check_jobs(n_jobs)
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool.map if workers > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)


def _cost(attempt: Attempt) -> float:
    return attempt.pattern.cost + _COST_OF_AN_AXIS * len(attempt.compartment.axes)


def _repeats(output: Array, period: float) -> bool:
    """Whether the last few cycles have occurred before."""
    length = min(int(24 * period), len(output) // 4)
    earlier = output[-length - max(1024, 2 * length) : -length]
    return bool(window_errors(output[-length:].T[None], earlier).min() < _REGULAR**2 * output.var(axis=0).mean())


def _limits(scaled: Sequence[Signal], zero: Array) -> Array:
    """A little beyond the signals' range, or further for a family; but not below `zero` if they never are."""
    values = np.concatenate([signal.values for signal in scaled])
    low, high = values.min(axis=0), values.max(axis=0)
    margin = (high - low) * (0.1 if len(scaled) == 1 else 0.5)
    floor = np.where(low >= zero, zero + 1e-12 * margin, -np.inf)
    return np.array([np.maximum(low - margin, floor), high + margin])


def within_reach(compartment: Compartment, scaled: Signal) -> bool:
    """Whether a scaled signal is of the size and level that the compartment was made for."""
    low, high = compartment.limits
    inside = np.mean(np.abs(scaled.values - (low + high) / 2) <= 0.51 * (high - low) + 1e-12)
    return bool(inside > 0.9 and scaled.spread > 0.01 * np.mean(high - low))


def _narrowed(compartment: Compartment, size: int) -> Compartment:
    return replace(compartment, axes=compartment.axes[:size].copy(), feedback=compartment.feedback[:, :size])


def _frame(values: Array) -> tuple[Array, Array]:
    centre, spread = centre_and_spread(values)
    return centre, np.where(spread > 0, spread, 1.0)
