"""Delay embedding (Takens 1981)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasecast.base.arrays import Array, Indices, complete_rows, run_lengths
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.series import Series, as_samples


def embed(series: Series, dimension: int, delay: int = 1) -> Array:
    """The delay vectors (x[t], x[t + delay], ..., x[t + (dimension − 1) delay]).

    Parameters
    ----------
    series : series
        Vectors whose span holds a gap are left out.
    dimension, delay : int
        The number of samples in a vector, and the steps between them.

    Returns
    -------
    ndarray of shape (vectors, channels × dimension)
        With several channels, a row holds each channel's vector in turn.

    References
    ----------
    Takens (1981), Detecting strange attractors in turbulence, Lecture Notes in Mathematics 898.

    Examples
    --------
    >>> pc.embed([0, 1, 2, 3, 4], dimension=2, delay=3).tolist()
    [[0.0, 3.0], [1.0, 4.0]]
    """
    return delay_vectors(as_samples(series), check_count("dimension", dimension), check_count("delay", delay))[0]


def delay_vectors(samples: Array, dimension: int, delay: int) -> tuple[Array, Indices]:
    """The vectors of `embed` for samples of shape (T,) or (T, channels), and the time at which each starts."""
    samples = samples.reshape(len(samples), -1)
    span = (dimension - 1) * delay + 1
    runs = run_lengths(complete_rows(samples))
    if runs.max() < span:
        raise InputError(
            f"Dimension {dimension} at delay {delay} needs at least {span} consecutive samples, "
            f"and the longest stretch without a gap has {runs.max()}."
        )
    ends = np.flatnonzero(runs >= span)
    return delay_windows(samples, ends, dimension, delay).mT.reshape(len(ends), -1), ends - (span - 1)


def delay_windows(samples: Array, ends: Indices, dimension: int, delay: int = 1) -> Array:
    """The `dimension` samples, `delay` apart, up to each of `ends`, the oldest first: (ends, dimension, channels)."""
    span = (dimension - 1) * delay + 1
    return sliding_window_view(samples, span, axis=0).mT[:, ::delay][ends - (span - 1)]
