"""The cycle that stands for a signal: its exact waveform if it has one, and else a typical stretch.

One-step prediction cannot sustain a heartbeat or a geyser: between events the signal says too little about when the
next is due. So the network learns a cycle in the place of the recording.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import fft, optimize

from phasecast.base.arrays import Array
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.conceptor.training import sample
from phasecast.phase_space.periods import periodogram, tukey_taper

MAX_HARMONICS = 40  # each claims two dimensions
_EXACT = 0.03  # the NRMSE within which a waveform repeats
_NOISE_MARGIN, _MOST_NOISE = 1.15, 0.35  # for the error in measuring white noise, and the most that is allowed for
_NEGLIGIBLE = 1e-6, 2e-3  # shares of the power in harmonics that are left out: of a waveform, and of a typical stretch
_FITTED_CYCLES, _FITTED_SAMPLES = 40, 1500
_STARTS = 24
_SEAM = 8
_CYCLES_A_STRETCH = 0.8, 1.25, 2.5, 4.5, 8.5, 16.5  # the edges of the lengths that are tried
_COST_OF_A_HARMONIC = 0.001
_JUDGED = 3000
_AUDIBLE = 0.1  # noise against the signal, from which it may belong to the likeness
_MAX_STRETCH = 1.3  # of the amplitude, to make up for peaks that the last harmonic rounds off


@dataclass(frozen=True, eq=False)
class FourierCycle:
    """A Fourier series, with a row of complex `terms` for each harmonic from the mean on."""

    terms: Array
    period: float
    noise: Array | None = None  # the standard deviation of white noise on each channel

    @property
    def harmonics(self) -> int:
        return len(self.terms) - 1

    @property
    def is_on_grid(self) -> bool:
        """Whether it is as detailed as its samples, so that nothing is known of the times between them."""
        return self.period % 1 == 0 and self.harmonics == self.period // 2

    @property
    def is_aliased(self) -> bool:
        """Whether it only imitates a longer whole period, as the high harmonics of 3.5 samples do one of 7."""
        is_whole = np.abs((self.period * np.arange(1, 4) + 0.5) % 1 - 0.5) < 1e-5
        return bool(self.harmonics > self.period / 2 and is_whole.any() and not is_whole[0])

    def __call__(self, times: Array) -> Array:
        return (_waves(times, self.period, self.harmonics) @ self.terms).real

    def samples(self) -> Array:
        """One period, which must be a whole number of samples."""
        return fft.ifft(self.terms, round(self.period), axis=0, norm="forward").real

    def trimmed(self, share: float) -> FourierCycle:
        """Without the highest harmonics that hold this share of the power."""
        beyond = (np.abs(self.terms[:0:-1]) ** 2).sum(axis=1).cumsum()
        return replace(self, terms=self.terms[: 1 + max(int((beyond > share * beyond[-1]).sum()), 1)])

    @property
    def crest(self) -> float:
        """The time at which the first harmonic peaks, in the first channel that shows it well."""
        first = self.terms[1]
        leading = first[(np.abs(first) >= np.abs(first).max() / 2).argmax()]
        return float(-np.angle(leading) / (2 * np.pi) * self.period)


def exact_cycle(signal: Signal, harmonics: int) -> FourierCycle | None:
    """The waveform of a signal that repeats but for white noise, with its time counted from the last sample."""
    most, noise = len(signal) / 2.5, np.sqrt(np.mean(signal.noise**2)) / signal.spread
    tolerance = float(np.hypot(_EXACT, _NOISE_MARGIN * min(noise, _MOST_NOISE)))
    for guess in dict.fromkeys(round(min(n * signal.cycle_length, most)) for n in (1, 2, 3, 4, 5, 6)):
        cycle, error = _fitted_cycle(signal, guess, harmonics, tolerance)
        if error < tolerance and not cycle.trimmed(_NEGLIGIBLE[0]).is_aliased:
            return cycle.trimmed(max(_NEGLIGIBLE[0], error**2 * min(4 * cycle.harmonics / len(signal), 0.25)))
    return None


def _fitted_cycle(signal: Signal, guess: int, harmonics: int, tolerance: float) -> tuple[FourierCycle, float]:
    """The Fourier series nearest to the end of the signal whose period is about `guess`, and its NRMSE."""
    recent = signal.last(max(_FITTED_CYCLES * guess, _FITTED_SAMPLES))
    kept = sample(np.flatnonzero(recent.observed), _FITTED_SAMPLES)
    times, values = (kept - (len(recent) - 1)).astype(np.float64), recent.values[kept]

    def fit(period: float) -> tuple[FourierCycle, float]:
        count = min(harmonics, max(int(period // 2) if period % 1 == 0 else guess, 1), len(kept) // 5)
        waves = _waves(times, period, count)
        design = np.hstack([waves.real, waves.imag[:, 1:]])
        # Harmonics that alias onto each other are told apart by a penalty that favours the lower.
        penalty = 1e-9 * len(kept) * np.r_[: count + 1, 1 : count + 1] ** 2.0
        weights = np.linalg.solve(design.T @ design + np.diag(penalty), design.T @ values)
        terms = weights[: count + 1] - 1j * np.pad(weights[count + 1 :], ((1, 0), (0, 0)))
        return FourierCycle(terms, period), float(np.sqrt(np.mean((design @ weights - values) ** 2))) / signal.spread

    whole, error = fit(float(guess))
    if error < 1e-5:
        return whole, error
    period = _sharpest_period(recent.values, guess)
    reach = 0.05 * period**2 / len(recent)
    if (rough := fit(period))[1] > tolerance + 10 * _EXACT:
        return min((whole, error), rough, key=lambda fitted: fitted[1])
    best = optimize.minimize_scalar(
        lambda shift: fit(period + shift * reach)[1] ** 2, bounds=(-1, 1), method="bounded", options={"xatol": 1e-4}
    )
    return min((whole, error), fit(period + best.x * reach), key=lambda fitted: fitted[1])


def _sharpest_period(values: Array, guess: int) -> float:
    """Near `guess`, the period whose first harmonics hold the most power."""
    size = fft.next_fast_len(64 * len(values), real=True)
    power = periodogram(values.T, tukey_taper(len(values), 1.0), size).sum(axis=0)
    slack = max(0.7, 0.02 * guess)
    frequencies = np.arange(size / (guess + slack), size / max(guess - slack, 2), 0.25)
    places = np.outer(frequencies, np.arange(1, min(guess // 2, 12) + 1))
    return float(size / frequencies[np.interp(places, np.arange(len(power)), power, right=0).sum(axis=1).argmax()])


def typical_cycles(signal: Signal, harmonics: int) -> list[FourierCycle]:
    """Stretches that end much as they begin and that, repeated, have most nearly the signal's spectrum and peaks.

    They are the best two, and the best of a single cycle.
    """
    values, period = signal.values, signal.cycle_length
    edges = np.unique(np.clip(period * np.array(_CYCLES_A_STRETCH), 2, len(signal) // 2).astype(int))
    edges = edges[: max(np.searchsorted(edges, harmonics * signal.period) + 1, 2)]
    edges = edges if len(edges) > 1 else np.array([edges[0] // 2, edges[0]])
    spectrum = periodogram(values.T, tukey_taper(len(values), 0.25))
    power = spectrum.cumsum(axis=1) * (values.var(axis=0) / np.maximum(spectrum.sum(axis=1), 1e-300))[:, None]
    cycles, seam = [], max(_SEAM, round(period / 4))
    for shortest, longest in pairwise(edges):
        span = min(longest + seam, len(signal))
        for end in signal.stretch_ends(span, _STARTS):
            stretch = values[end + 1 - span : end + 1]
            length = shortest + int(window_errors(stretch[:seam].T[None], stretch)[0, shortest : longest + 1].argmin())
            closed = stretch[:length] - np.outer(np.arange(length) / length - 0.5, stretch[length] - stretch[0])
            terms = fft.rfft(closed, axis=0)[: harmonics + 1] / length
            terms[1 : (length + 1) // 2] *= 2
            # The stretch as it is, and with each harmonic as strong as the whole signal is around its frequency.
            borders = (np.arange(len(terms)) + 0.5) * len(values) / length
            bands = np.diff([np.interp(borders, np.arange(power.shape[1]), channel) for channel in power]).T
            matched = np.vstack([values.mean(axis=0), np.sqrt(2 * bands) * np.exp(1j * np.angle(terms[1:]))])
            cycles += [FourierCycle(each, length).trimmed(_NEGLIGIBLE[1]) for each in (terms, matched)]
    if signal.noise.mean() > _AUDIBLE * signal.spread:
        cycles += [replace(cycle, noise=signal.noise) for cycle in cycles[1::2]]
    noise = np.random.default_rng(0).standard_normal((min(len(signal), max(_JUDGED, edges[-1])), values.shape[1]))
    judged = [_judged(cycle, signal, noise) for cycle in cycles]
    ranked = [cycle for cycle, _ in sorted(judged, key=lambda entry: entry[1])]
    singles = [cycle for cycle in ranked if cycle.period <= edges[1]]
    return list(dict.fromkeys([*ranked[:2], *singles[:1]]))


def _judged(cycle: FourierCycle, signal: Signal, noise: Array) -> tuple[FourierCycle, float]:
    """The cycle at the size and level that give it the signal's typical peaks, and its cost."""
    repeated = np.resize(cycle.samples(), noise.shape)
    added = 0 if cycle.noise is None else cycle.noise * noise
    own, wanted = signal.peaks_of(repeated + added).mean(axis=0), signal.peaks.mean(axis=0)
    gain = np.clip(np.ptp(wanted, axis=0) / np.maximum(np.ptp(own, axis=0), 1e-12), 1 / _MAX_STRETCH, _MAX_STRETCH)
    shift = wanted.mean(axis=0) - gain * own.mean(axis=0)
    terms, output = cycle.terms * gain, gain * repeated + shift + added
    terms[0] += shift
    cost = signal.mismatch(output) + 2 * signal.peak_error(output) + _COST_OF_A_HARMONIC * cycle.harmonics
    return replace(cycle, terms=terms), cost


def _waves(times: Array, period: float, harmonics: int) -> Array:
    """exp(2πi h t / period) for each time t and each harmonic h from 0."""
    return np.vander(np.exp(2j * np.pi * times / period), harmonics + 1, increasing=True)
