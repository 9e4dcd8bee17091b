"""The embedding that the estimates share."""

from dataclasses import dataclass

import numpy as np

from phasecast.analysis.mending import with_short_gaps_filled
from phasecast.base.arrays import Array, run_lengths
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.series import Series
from phasecast.phase_space import DelayEstimate, DimensionEstimate, estimate_delay, estimate_dimension
from phasecast.phase_space.signal import (
    MIN_SAMPLES,
    autocorrelation,
    fullest_stretch,
    mean_period,
    standardised_signal,
)

MAX_SAMPLES = 10_000_000
MIN_VECTORS = 60
_STRETCH = 2**16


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
    period = mean_period(fullest_stretch(signal, _STRETCH))
    stride = _stride(signal, period, delay)
    signal, period = np.ascontiguousarray(signal[::stride]), period / stride
    smooth = bool(autocorrelation(fullest_stretch(signal, _STRETCH // 4), 1)[1] > 1 / np.e)
    delay_search = dimension_search = None
    if delay is None:
        delay_search = estimate_delay(signal)
        delay = delay_search.delay or max(1, min(round(period / 6), len(signal) // 100))
    else:
        delay //= stride
    if dimension is None:
        dimension_search = estimate_dimension(signal, delay)
        dimension = min(dimension_search.dimension or (4 if smooth else 2), 6)
    cycle = min(max(round(period), 2 * delay), len(signal) // 10)
    # In a narrow band the next few cycles look alike too, without any law behind it.
    theiler = max(cycle, min(8 * cycle, len(signal) // 25))
    searches = delay_search, dimension_search
    return Reconstruction(signal, delay, dimension, theiler, smooth, stride, *searches, samples[::stride], filled)


def _stride(signal: Array, period: float, delay: int | None) -> int:
    """Beyond a few hundred samples a cycle, more samples add work and no information."""
    most = max(1, min(int(period / 200), len(signal) // 2000))
    stride = next(each for each in range(most, 0, -1) if (delay or each) % each == 0)
    kept = signal[::stride][~np.isnan(signal[::stride])]
    return stride if len(kept) >= MIN_SAMPLES and kept.std() > 0.5 else 1
