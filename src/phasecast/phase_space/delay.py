"""The delay of an embedding."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import scipy

from phasecast.base.arrays import Array, run_lengths
from phasecast.base.checks import check_choice, check_count
from phasecast.base.series import Series
from phasecast.phase_space.cc import cc_spread
from phasecast.phase_space.signal import autocorrelation, fullest_stretch, standardised_signal

# The longest stretch that each method reads. C-C takes quadratic time, and counts a diagonal in 16 bits.
_STRETCHES = {"cc": 6000, "mutual-information": 200_000}
_BINS = 128


@dataclass(frozen=True)
class DelayEstimate:
    """The result of `estimate_delay`.

    Attributes
    ----------
    delay : int or None
        In samples, or None where the curve has no minimum.
    method, note : str
        The method, and the reason for the delay or for its lack.
    gaps : int
        The number of missing samples.
    curve : ndarray
        The method's statistic at each lag from 1.

    Examples
    --------
    >>> pc.estimate_delay(pc.systems.logistic(500)).note
    'Successive samples are already nearly uncorrelated, as in a map or in noise.'
    """

    delay: int | None
    method: str
    gaps: int
    note: str
    curve: Array = field(repr=False, compare=False)


def estimate_delay(
    series: Series, method: str = "cc", *, max_lag: int = 200, full_curve: bool = False
) -> DelayEstimate:
    """The first local minimum of a measure of dependence between samples a lag apart.

    Neither method finds the delay of a map, so a signal whose autocorrelation is below 1/e after one step gets delay 1.

    Parameters
    ----------
    series : series
        Of several channels, the first is used.
    method : {"cc", "mutual-information"}
        The C-C method, or the mutual information.
    max_lag : int
        Where the search ends at the latest. It also ends at a tenth of the length.
    full_curve : bool
        Whether to go on past the minimum.

    Returns
    -------
    DelayEstimate

    References
    ----------
    Kim, Eykholt and Salas (1999), Nonlinear dynamics, delay times, and embedding windows, Physica D 127.
    Fraser and Swinney (1986), Independent coordinates for strange attractors from mutual information, Phys. Rev. A 33.

    Examples
    --------
    >>> pc.estimate_delay(pc.systems.lorenz16(3000)).delay in (9, 10, 11)
    True
    """
    method = check_choice("method", method, _STRETCHES)
    signal = standardised_signal(series)
    gaps = int(np.isnan(signal).sum())
    signal = fullest_stretch(signal, _STRETCHES[method])
    last_lag = min(check_count("max_lag", max_lag, minimum=2), len(signal) // 10)
    statistic: Callable[[int], float] = partial(cc_spread, signal) if method == "cc" else _mutual_information(signal)

    delay, note = None, f"The curve has no minimum up to lag {last_lag}. The signal may be oversampled, or a trend."
    if run_lengths(~np.isnan(signal)).max() > 1 and autocorrelation(signal, 1)[1] < 1 / np.e:
        delay, note = 1, "Successive samples are already nearly uncorrelated, as in a map or in noise."
    curve: list[float] = []
    while len(curve) <= last_lag and (full_curve or delay is None):
        curve.append(statistic(len(curve) + 1))
        if delay is None and len(curve) > 2 and curve[-3] > curve[-2] <= curve[-1]:
            delay, note = len(curve) - 1, "The first local minimum of the curve."
    if delay is None and np.isnan(curve).any():
        note = "Gaps leave too few complete windows to find a minimum."
    return DelayEstimate(delay, method, gaps, note, np.array(curve[:last_lag] if full_curve else curve))


def _mutual_information(signal: Array) -> Callable[[int], float]:
    """The mutual information in nats as a function of the lag.

    The histogram is fine and then smoothed: coarse bins put ripples on the curve that pass for minima.
    """
    present = ~np.isnan(signal)
    low, high = np.quantile(signal[present], [0.001, 0.999])
    bins = np.clip((np.nan_to_num(signal) - low) / max(high - low, 1e-9) * _BINS, 0, _BINS - 1).astype(np.int64)
    bandwidth = _BINS / 28 * np.count_nonzero(present) ** (-1 / 6)

    def information(lag: int) -> float:
        cells = (bins[:-lag] * _BINS + bins[lag:])[present[:-lag] & present[lag:]]
        if not len(cells):
            return np.nan
        counts = np.bincount(cells, minlength=_BINS**2).reshape(_BINS, _BINS)
        joint = scipy.ndimage.gaussian_filter(counts / len(cells), bandwidth)
        return float(scipy.special.rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())

    return information
