"""The embedding that the estimates share."""

from dataclasses import dataclass

import numpy as np

from phasecast.analysis.cleaning import with_short_gaps_filled
from phasecast.base.arrays import Array, run_lengths
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.series import Series
from phasecast.phase_space import DelayEstimate, DimensionEstimate, estimate_delay, estimate_dimension
from phasecast.phase_space.periods import mean_period
from phasecast.phase_space.signal import MIN_SAMPLES, autocorrelation, fullest_stretch, standardised_signal

MAX_SAMPLES = 10_000_000
MIN_VECTORS = 60
_STRETCH = 2**16
_SEARCHED = 6000  # the fewest samples that a search for the embedding reads
_QUIET = 0.5  # of the record's variance
_TRIED = 32  # stretches


@dataclass(frozen=True)
class Reconstruction:
    """Every `stride`-th sample of a standardised signal, and how to embed those.

    Points within `theiler` samples of each other are never compared. The searches are None where none was needed.
    """

    signal: Array
    delay: int
    dimension: int
    theiler: int
    smooth: bool  # a sampled flow, as opposed to a map
    stride: int = 1
    delay_search: DelayEstimate | None = None
    dimension_search: DimensionEstimate | None = None
    measured: Array | None = None  # every channel, of which `signal` is the first, and with no gap filled
    filled: int = 0  # missing samples that a spline restored

    def has_vectors(self, dimension: int) -> bool:
        runs = run_lengths(~np.isnan(self.signal))
        return bool(np.count_nonzero(runs > (dimension - 1) * self.delay) >= MIN_VECTORS)


def checked_signal(series: Series) -> Array:
    signal = standardised_signal(series)
    if len(signal) > MAX_SAMPLES:
        raise InputError(f"The limit is {MAX_SAMPLES:,} samples. Keep a stretch (--start, --stop), or --resample.")
    return signal


def reconstruct(samples: Array, delay: int | None = None, dimension: int | None = None) -> Reconstruction:
    """The first channel's embedding with this delay and dimension, each searched for where it is None.

    Noise can hide either. Usual values then stand in, and the estimates' curves show what holds.
    """
    delay = None if delay is None else check_count("delay", delay)
    dimension = None if dimension is None else check_count("dimension", dimension, maximum=50)
    samples = samples.reshape(len(samples), -1)
    signal = with_short_gaps_filled(samples[:, 0])
    filled = int(np.isnan(samples[:, 0]).sum() - np.isnan(signal).sum())
    period = mean_period(typical_stretch(signal, _STRETCH))
    stride = _stride(signal, period, delay)
    signal, period = np.ascontiguousarray(signal[::stride]), period / stride
    smooth = bool(autocorrelation(typical_stretch(signal, _STRETCH // 4), 1)[1] > 1 / np.e)
    delay_search = dimension_search = None
    if delay is None:
        delay_search = estimate_delay(_past_quiet_start(signal, _SEARCHED))
        delay = delay_search.delay or max(1, min(round(period / 6), len(signal) // 100))
    else:
        delay //= stride
    if dimension is None:
        dimension_search = estimate_dimension(_past_quiet_start(signal, _SEARCHED), delay)
        dimension = min(dimension_search.dimension or (4 if smooth else 2), 6)
    cycle = min(max(round(period), 2 * delay), len(signal) // 10)
    # In a narrow band the next few cycles look alike too, without any law behind it.
    theiler = max(cycle, min(8 * cycle, len(signal) // 25))
    searches = delay_search, dimension_search
    return Reconstruction(signal, delay, dimension, theiler, smooth, stride, *searches, samples[::stride], filled)


def typical_stretch(signal: Array, length: int) -> Array:
    """At most `length` samples of a standardised signal, to stand for all of it."""
    return fullest_stretch(_past_quiet_start(signal, length), length)


def _past_quiet_start(signal: Array, length: int) -> Array:
    """The signal from its liveliest `length` samples on, if the first are quiet, as before a source is switched on."""
    if len(signal) <= length or _variance(signal[:length]) > _QUIET:
        return signal
    starts = np.linspace(0, len(signal) - length, _TRIED).astype(np.int64)
    return signal[max(starts, key=lambda start: _variance(signal[start : start + length])) :]


def _variance(stretch: Array) -> float:
    present = stretch[~np.isnan(stretch)]
    return float(present.var()) if len(present) >= MIN_SAMPLES else 0.0


def _stride(signal: Array, period: float, delay: int | None) -> int:
    """Beyond a few hundred samples a cycle, more samples add work and no information."""
    most = max(1, min(int(period / 200), len(signal) // 2000))
    stride = next(each for each in range(most, 0, -1) if (delay or each) % each == 0)
    kept = signal[::stride][~np.isnan(signal[::stride])]
    return stride if len(kept) >= MIN_SAMPLES and kept.std() > 0.5 else 1
