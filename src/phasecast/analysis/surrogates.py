"""Is the signal more than linear noise, seen through a monotonic distortion? (Schreiber and Schmitz 1996)"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import fft, special

from phasecast.analysis.reconstruction import MIN_VECTORS, Reconstruction, typical_stretch
from phasecast.base.arrays import Array, Indices, Mask, bridge_gaps, run_lengths, spread_evenly
from phasecast.base.parallel import map_threads
from phasecast.base.progress import track
from phasecast.base.seeds import stream
from phasecast.phase_space.embedding import delay_vectors, delay_windows
from phasecast.phase_space.neighbours import nearest_neighbours

SURROGATES = 99
_ROUND = 33
_LENGTH = 4096
_ITERATIONS = 12
_QUERIES = 600
_NEIGHBOURS = 3


@dataclass(frozen=True)
class SurrogateTest:
    """`p` is the chance that linear noise is as predictable as the signal. Errors are relative to a linear model's."""

    p: float | None
    note: str
    error: float | None = None
    surrogate_errors: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    span: int = 0  # how many samples of the series the tested stretch covers

    @property
    def gain(self) -> float:
        """By what share the signal's error is below both the linear model's and the surrogates' usual one."""
        return 0.0 if self.error is None else 1 - self.error / min(float(np.median(self.surrogate_errors)), 1.0)


def surrogate_test(space: Reconstruction, seed: int, n_jobs: int | None) -> SurrogateTest:
    """Compares the error of predicting by analogues with that on series of the same values and spectrum."""
    stride = max(1, min(space.delay // 3, len(space.signal) // 2000))
    delay, theiler = max(round(space.delay / stride), 1), space.theiler // stride
    signal = _with_matching_ends(typical_stretch(space.signal[::stride], _LENGTH))
    gaps, dimension = np.isnan(signal), min(max(space.dimension, 4 if space.smooth else 3), 5)
    if np.count_nonzero(run_lengths(~gaps) > dimension * delay) < MIN_VECTORS:
        return SurrogateTest(None, "The series, or each stretch between its gaps, is too short to test.")
    # Ranks undo any monotonic distortion.
    signal = special.ndtri(pd.Series(signal).rank().to_numpy() / (np.count_nonzero(~gaps) + 1))
    bridge_gaps(signal[:, None])
    starts = delay_vectors(np.where(gaps, np.nan, signal), dimension + 1, delay)[1]
    prediction_error = partial(_prediction_error, starts=starts, dimension=dimension, delay=delay, theiler=theiler)
    error = prediction_error(signal)

    errors: list[float] = []
    with track("Testing surrogates", SURROGATES) as advance:

        def surrogate_error(number: int) -> float:
            advance(1)
            return prediction_error(surrogate(signal, stream(seed, f"surrogate {number}")))

        # Once five surrogates match the signal, no further ones can make the test significant.
        while len(errors) < SURROGATES and np.count_nonzero(np.less_equal(errors, error)) < 5:
            errors += map_threads(surrogate_error, range(len(errors), len(errors) + _ROUND), n_jobs)
    matched = int(np.count_nonzero(np.less_equal(errors, error)))
    note = f"{matched} of {len(errors)} surrogates are as predictable as the signal."
    span = len(signal) * stride * space.stride
    return SurrogateTest((matched + 1) / (len(errors) + 1), note, error, np.array(errors), span)


def surrogate(signal: Array, random: np.random.Generator) -> Array:
    """The signal's values in a random order that has nearly its spectrum: the iterated amplitude-adjusted transform."""
    values, amplitudes = np.sort(signal), np.abs(fft.rfft(signal))
    shuffled = random.permutation(signal)
    for _ in range(_ITERATIONS):
        spectrum = fft.rfft(shuffled)
        spectrum *= amplitudes / np.maximum(np.abs(spectrum), 1e-300)
        shuffled[np.argsort(fft.irfft(spectrum, len(signal)))] = values
    return shuffled


def _with_matching_ends(signal: Array) -> Array:
    """A long stretch whose end runs on into its start. A jump there would make the surrogates rougher than it."""
    spare = len(signal) // 8
    lengths = {fft.prev_fast_len(length) for length in range(len(signal) - spare, len(signal) - 1)}
    stretches = [(start, start + length) for length in sorted(lengths) for start in range(len(signal) - length - 1)]
    starts, ends = np.transpose(stretches)
    jumps = (signal[starts] - signal[ends]) ** 2 + (signal[starts + 1] - signal[ends + 1]) ** 2
    best = np.nan_to_num(jumps, nan=np.inf).argmin()
    return signal[starts[best] : ends[best]]


def _prediction_error(signal: Array, starts: Indices, dimension: int, delay: int, theiler: int) -> float:
    """The mean error of predicting each window's last sample from the windows most like it, over the linear error.

    Surrogates of a very smooth signal come out rougher than it. That raises both errors, and leaves their ratio.
    """
    windows = delay_windows(signal[:, None], starts + dimension * delay, dimension + 1, delay)[:, :, 0]
    points, following = windows[:, :-1], windows[:, -1]
    queries = spread_evenly(np.arange(len(points)), _QUERIES)

    def allows(query: Indices, found: Indices, distance: Array) -> Mask:
        return np.abs(starts[found] - starts[queries[query]]) > theiler

    found, _ = nearest_neighbours(points, points[queries], _NEIGHBOURS, allows, most_examined=4 * _NEIGHBOURS)
    allowed = found >= 0
    predicted = (following[found] * allowed).sum(axis=1) / np.maximum(allowed.sum(axis=1), 1)
    terms = np.column_stack([points, np.ones(len(points))])
    linear = terms[queries] @ np.linalg.lstsq(terms.T @ terms, terms.T @ following)[0]
    errors = np.abs([predicted, linear] - following[queries]).mean(axis=1)
    return float((errors[0] + 1e-9) / (errors[1] + 1e-9))
