"""Finding a drive and a conceptor with which the network regenerates a pattern by itself."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.parallel import check_jobs
from phasecast.conceptor.algebra import principal_axes, strengths_at
from phasecast.conceptor.attractor import stalls
from phasecast.conceptor.cueing import aligned
from phasecast.conceptor.cycles import MAX_HARMONICS, FourierCycle, exact_cycle, typical_cycles
from phasecast.conceptor.drives import CircleDrive, WindowDrive
from phasecast.conceptor.families import HELD
from phasecast.conceptor.network import NOISE_GAIN, LoadedNetwork
from phasecast.conceptor.pattern import WASHOUT, Frame, Pattern
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.conceptor.training import (
    AXIS_ROWS,
    driven_axes,
    next_step_rows,
    open_states,
    output_errors,
    regress,
    sample,
)
from phasecast.phase_space.periods import speed_period

ROOMY = 2 * MAX_HARMONICS + 7  # with fewer free dimensions, a poor likeness may be for want of room
_REGULAR = 0.15  # the shape distance below which a waveform counts as repeated
_GOOD = 0.06  # a cost that ends the search
_CLOSE = 0.25  # a cost below which the signal is not mistaken for another
_ACCEPTABLE = 0.55  # the largest mismatch of a stored pattern
_MOST_MISPLACED, _WORST_PEAKS = 0.2, 0.07  # what lies beyond these counts several times
_CHAOTIC_PEAKS = 1.5  # another run of a chaotic likeness of a rhythm may miss its peaks by so many times more
_PENALTIES = {"cycle": 0.15, "noise-driven": 0.27}  # the signal's own dynamics are worth more than a likeness
_COST_OF_SEVERAL = 0.1  # cycles in a stretch: a single one is the more typical, and morphs
_UPSET = 0.03  # by how much less than its trial a finalist may be expected to cost
_COST_OF_AN_AXIS = 0.0007
_MAX_ERROR = 0.7  # of one-step predictions: beyond it, over half of the variance is noise
_WEAKEST = 0.99  # a conceptor's aperture gives the last axis that it claims this strength
_SIZES = (16, 30, 55, 85)
_NOISY_SIZES = (8, 16, 30)
_SMOOTH = 0.15  # the one-step error above which more axes would only fit noise
_SAMPLE_GAINS = (0.25, 0.5)  # of the standardised signal
_WINDOW_DRIVES = (0.5, 3, 0.4), (1.0, 4, 0.3)  # the span in mean periods, the principal components, and the gain
_JITTER = 0.002  # of the gain: noise on the drive, so that the network learns to return to the signal
_RADIUS_A_HARMONIC, _LEAST_RADIUS = 0.1, 0.6  # a wider circle makes the units switch faster, and morphs steadier
_RESONANT, _RESONANT_RADIUS = 8, 0.25  # whole periods up to this are pulled off their phase by a wider circle
_SPARE_AXES = 6  # beyond two for each harmonic and one for the mean
_TUNINGS, _TUNED_STEPS = 3, 2000  # of a waveform's period: the reservoir's memory takes up part of each
_CYCLE_ROWS = 600
_EARLY_STEPS, _TRIAL_STEPS, _PROOF_STEPS, _CYCLES_JUDGED = 300, 3000, 12_000, 16
_LEARNED = 6000  # samples

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Attempt(NamedTuple):
    """One way to store a pattern, and how far what it generates is from the pattern in spectrum and levels."""

    network: LoadedNetwork
    pattern: Pattern
    mismatch: float = np.inf


@dataclass(frozen=True)
class StorageSearch:
    """Tries ways to store patterns in one network, and judges each by letting the network run."""

    network: LoadedNetwork
    seed: int

    def serves(self, pattern: Pattern, signal: Signal) -> Pattern | None:
        """A stored pattern, judged against this signal, if it is as near to that as it is to its own."""
        scaled = pattern.frame.scale(signal)
        if not pattern.frame.reaches(scaled) or abs(np.log(scaled.spread)) > _CLOSE:
            return None
        if pattern.kind == "waveform" and aligned(self.network, pattern, signal)[1] > HELD + 3 * pattern.cost:
            return None
        judged = self._judge(Attempt(self.network, pattern), scaled, _PROOF_STEPS).pattern
        # A rough likeness fits other signals as well as its own, so it serves only the same recording again.
        is_near = judged.cost < min(1.05 * pattern.cost + 0.01, _CLOSE) or abs(judged.cost - pattern.cost) < 1e-6
        return judged if is_near else None

    def alone(self, signal: Signal, n_jobs: int | None) -> Attempt | None:
        """The best way to give one signal dimensions of its own, if any regenerates it."""
        search, frame = replace(self, network=self.network.with_offset(self.seed)), Frame.of(signal.values)
        scaled, free = frame.scale(signal), self.network.free
        harmonics = min(MAX_HARMONICS, max((free - 2) // 2, 1))
        if cycle := exact_cycle(scaled, harmonics):
            for network, pattern, _ in search._cycling(cycle, frame, "waveform"):
                output = pattern.run(network, _judged_steps(scaled, _TRIAL_STEPS), self.seed)
                # A slow slip of the phase is no fault, so the run's end is judged by its spectrum.
                error = float(np.std(output[:_EARLY_STEPS] - cycle(np.arange(1.0, _EARLY_STEPS + 1))))
                if error < _GOOD and (misplaced := scaled.spectral_distance(output)) < _CLOSE:
                    errors = misplaced, scaled.peak_error(output), error / 3
                    return Attempt(network, replace(pattern, errors=errors), error)
        prove, attempts, proofs = partial(search._judge, scaled=scaled, steps=_PROOF_STEPS), [], []
        with _ordered_map(n_jobs) as each:
            for attempt in search._attempts(scaled, frame, harmonics, each):
                attempts.append(attempt)
                if attempt.pattern.cost < _GOOD and (proof := prove(attempt)).pattern.cost < _GOOD:
                    return proof
            finalists = sorted((attempt for attempt in attempts if attempt.mismatch < _ACCEPTABLE), key=_cost)[:4]
            for following, proof in zip([*finalists[1:], None], each(prove, finalists), strict=False):
                proofs.append(proof)
                if following and _cost(following) > min(map(_cost, proofs)) + _UPSET:
                    break
        acceptable = [proof for proof in proofs if proof.mismatch < _ACCEPTABLE]
        if free < ROOMY and _repeats(scaled.values, scaled.period):
            acceptable = [proof for proof in acceptable if proof.pattern.cost < _GOOD]
        elif free < ROOMY:
            acceptable = [proof for proof in acceptable if proof.mismatch < 0.6 * _ACCEPTABLE + scaled.scatter]
        return min(acceptable, key=_cost, default=None)

    def _attempts(self, scaled: Signal, frame: Frame, harmonics: int, each: Map) -> Iterator[Attempt]:
        """Ways to store a signal, judged on a short run. There are none if it is unpredictable."""
        network = self.network

        def judged(attempts: Iterable[Attempt]) -> list[Attempt]:
            return [self._judge(attempt, scaled, _TRIAL_STEPS) for attempt in attempts]

        def cycling() -> Iterator[Attempt]:
            cycles = typical_cycles(scaled, harmonics)
            return chain.from_iterable(each(lambda cycle: judged(self._cycling(cycle, frame, "cycle")), cycles))

        if is_rhythmic := not scaled.scatter:
            yield from cycling()
        period = min(speed_period(scaled.values), len(scaled) / 8)
        drives = [(WindowDrive.of_samples(network, gain / np.sqrt(network.channels)), gain) for gain in _SAMPLE_GAINS]
        for span, count, gain in _WINDOW_DRIVES:
            drives.append((WindowDrive.of_windows(network, scaled.values, span * period, count, gain), gain))
        drives.append((WindowDrive.of_samples(network, NOISE_GAIN), NOISE_GAIN))
        jobs = [partial(self._predicting, *drive) for drive in drives]
        is_predictable = False
        for attempts in each(lambda job: judged(job(scaled, frame)), jobs):
            is_predictable = is_predictable or bool(attempts)
            yield from attempts
        if is_predictable and not is_rhythmic:
            yield from cycling()

    def _cycling(self, cycle: FourierCycle, frame: Frame, kind: str) -> Iterator[Attempt]:
        """Drives the reservoir round the cycle's phase space, and loads it to go on by itself."""
        network = self.network
        least = _RESONANT_RADIUS if cycle.period % 1 == 0 and cycle.period <= _RESONANT else _LEAST_RADIUS
        drive = CircleDrive.on(
            network, cycle.period, max(_RADIUS_A_HARMONIC * cycle.harmonics, least), cycle.is_on_grid
        )
        # Several runs between the samples, so that the network knows every phase. The last one ends at time 0.
        length = round(cycle.period) if cycle.is_on_grid else int(np.ceil(cycle.period))
        runs = 1 if cycle.is_on_grid else int(np.clip(_CYCLE_ROWS // length, 1, 12))
        times = [np.arange(-WASHOUT - length, 2.0) - run / runs for run in range(runs)][::-1]
        # All circles are turned alike against their waveforms, so that two patterns are in step in a morph.
        inputs = [drive(each - cycle.crest) for each in times]
        states = np.concatenate([open_states(network, drive, each[:-1])[WASHOUT:] for each in inputs])
        energies, axes = principal_axes(sample(states, AXIS_ROWS))
        size = min(2 * cycle.harmonics + 1 + _SPARE_AXES, network.free)
        pattern = _conceptor(energies, axes, size, frame, drive, kind)
        loop, rows = pattern.driven(network.unloaded), []
        for when, each in zip(times, inputs, strict=True):
            gated = loop.follow(each[:-1])
            rows.append(np.column_stack([gated, each[1:], cycle(when[1:])])[WASHOUT:])
        wanted = regress(np.concatenate(rows), len(pattern.axes))
        pattern = replace(pattern, start=loop.state.copy())
        for _ in range(_TUNINGS if kind == "waveform" and not cycle.is_on_grid else 0):
            wanted = _tuned(network, pattern, wanted, cycle.period)
        if loaded := network.loaded(pattern.axes, drive.inputs, wanted):
            yield Attempt(loaded, pattern if cycle.noise is None else _hearing(pattern, np.diag(cycle.noise**2), kind))

    def _predicting(self, drive: WindowDrive, gain: float, scaled: Signal, frame: Frame) -> Iterator[Attempt]:
        """Drives the reservoir with the signal's own phase space, and loads it to predict that."""
        network, is_noisy, recent = self.network, gain == NOISE_GAIN, scaled.fullest(_LEARNED)
        energies, axes = driven_axes(network, drive, [scaled])
        inputs = drive(recent.values)
        inputs += _JITTER * gain * np.random.default_rng(0).standard_normal(inputs.shape)
        for size in sorted(
            {min(size, network.free, len(scaled) // 5) for size in (_NOISY_SIZES if is_noisy else _SIZES)}
        ):
            pattern = _conceptor(energies, axes, size, frame, drive, "dynamics")
            loop = pattern.driven(network.unloaded)
            loop.follow(drive(np.zeros((2 * WASHOUT, network.channels))))
            rows = next_step_rows(loop.follow(inputs), drive, recent)
            if len(rows) <= size:
                return
            wanted = regress(rows, len(pattern.axes), gain)
            residuals, pattern = (
                output_errors(rows, wanted, network.channels),
                replace(pattern, start=loop.state.copy()),
            )
            error = residuals.std() / (1 - size / len(rows))  # a fit to few samples flatters itself
            if error < _MAX_ERROR and (loaded := network.loaded(pattern.axes, drive.inputs, wanted)):
                noise = residuals.T @ residuals / len(residuals)
                yield Attempt(loaded, _hearing(pattern, noise) if is_noisy else pattern)
            if error > _SMOOTH and not is_noisy and size > _SIZES[0]:
                return

    def _judge(self, attempt: Attempt, scaled: Signal, steps: int) -> Attempt:
        """The attempt with its mismatch and its errors, measured on the end of a run."""
        network, pattern, _ = attempt
        kept = _judged_steps(scaled, steps)
        output = pattern.run(network, kept + kept // 2, self.seed)[-kept:]
        mismatch = scaled.mismatch(output)
        if not mismatch < _ACCEPTABLE or (pattern.kind == "dynamics" and stalls(output, scaled.values)):
            return Attempt(network, replace(pattern, errors=(np.inf,) * 3))
        shape, kind = scaled.shape_distance(output), pattern.kind
        penalty, is_circling = _PENALTIES.get(kind, 0.0), isinstance(pattern.drive, CircleDrive)
        if kind != "noise-driven" and (is_circling or _repeats(output, scaled.period)):
            kind = "waveform" if shape < _REGULAR else "cycle" if is_circling else "dynamics"
            # Patterns on a circle morph into each other, so a cycle of the network's own must be the more exact.
            penalty = _PENALTIES["cycle"] * (kind != "waveform") + (0.0 if is_circling else 3 * min(shape, _GOOD))
        if isinstance(pattern.drive, CircleDrive) and pattern.drive.period > 1.5 * scaled.cycle_length:
            penalty += _COST_OF_SEVERAL
        misplaced, peaks = scaled.spectral_distance(output), scaled.peak_error(output)
        # Without a rhythm, a likeness that is fitted to the spectrum copies the accidents of this record.
        excess = 2 * scaled.scatter * (penalty > 0) if scaled.scatter else 3 * max(misplaced - _MOST_MISPLACED, 0)
        doubt = _CHAOTIC_PEAKS if kind == "dynamics" and not scaled.scatter else 1.0
        cost = mismatch + shape / 3 + excess + 3 * max(doubt * peaks - _WORST_PEAKS, 0) + penalty
        return Attempt(network, replace(pattern, kind=kind, errors=(misplaced, peaks, cost)), mismatch)


def _tuned(network: LoadedNetwork, pattern: Pattern, wanted: Array, period: float) -> Array:
    """The weights with the predicted circle turned back by the slip of phase that each step of a free run shows."""
    if not (loaded := network.loaded(pattern.axes, pattern.drive.inputs, wanted)):
        return wanted
    steps, loop, circle = (
        round(period * np.ceil(_TUNED_STEPS / period)),
        pattern.loop(loaded),
        wanted[0] + 1j * wanted[1],
    )
    loop.run(steps)
    slip = np.angle(circle @ loop.state * np.conj(circle @ pattern.start) * np.exp(-2j * np.pi * steps / period))
    circle *= np.exp(-1j * slip / steps)
    return np.vstack([circle.real, circle.imag, wanted[2:]])


def _judged_steps(signal: Signal, steps: int) -> int:
    return max(steps, min(round(_CYCLES_JUDGED * signal.cycle_length), len(signal)))


def _conceptor(
    energies: Array, axes: Array, size: int, frame: Frame, drive: WindowDrive | CircleDrive, kind: str
) -> Pattern:
    """R (R + α⁻² I)⁻¹ on the `size` leading axes of the driven states. It blocks the others, to leave them free."""
    energies = energies[:size]
    aperture = float(np.sqrt(_WEAKEST / (1 - _WEAKEST) / energies[-1]))
    return Pattern(axes[:size].copy(), strengths_at(energies, aperture), 0 * energies, frame, drive, kind)


def _hearing(pattern: Pattern, covariance: Array, kind: str = "noise-driven") -> Pattern:
    """The pattern whose conceptor lets noise of this covariance through from the noise units."""
    variances, directions = np.linalg.eigh(covariance)
    axes = np.vstack([pattern.axes, np.pad(directions.T, ((0, 0), (pattern.axes.shape[1] - len(variances), 0)))])
    strengths = np.r_[pattern.strengths, np.sqrt(np.clip(variances, 0, 1))]
    return replace(pattern, axes=axes, strengths=strengths, start=np.r_[pattern.start, 0 * variances], kind=kind)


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
    return attempt.pattern.cost + _COST_OF_AN_AXIS * len(attempt.pattern.axes)


def _repeats(output: Array, period: float) -> bool:
    """Whether the last few cycles have occurred before."""
    length = min(int(24 * period), len(output) // 4)
    earlier = output[-length - max(1024, 2 * length) : -length]
    return bool(window_errors(output[-length:].T[None], earlier).min() < _REGULAR**2 * output.var(axis=0).mean())
