"""What a series does when: quantiles of its values, its steps and its spectrum, in halves, quarters and so on."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from phasecast.base.arrays import Array
from phasecast.conceptor.scales import Floats

_QUANTILES = 32  # for each way of dividing a series
_MOST_FEATURES = 4000


def profiles(series: Sequence[Array]) -> Floats:
    """A row for each standardised series. Those of one length are done together."""
    lengths, channels = np.array([len(each) for each in series]), series[0].shape[1]
    divisions = [
        parts
        for parts in (1, 2, 4, 8, 16)
        if parts == 1 or 3 * _QUANTILES * channels * parts.bit_length() <= _MOST_FEATURES
    ]
    rows = np.empty((len(series), 3 * _QUANTILES * channels * len(divisions)), np.float32)
    for length in np.unique(lengths):
        members = np.flatnonzero(lengths == length)
        values = np.array([series[member].T for member in members.tolist()], np.float32)
        forms = values, np.diff(values), np.sqrt(np.abs(fft.rfft(values, norm="ortho")))
        rows[members] = np.concatenate(
            [_quantiles(form, parts) for form in forms for parts in divisions], axis=2
        ).reshape(len(members), -1)
    return rows


def _quantiles(values: Floats, parts: int) -> Floats:
    """Of equal parts of the last axis, which overlap where they do not fit it."""
    size = -(-values.shape[2] // parts)
    places = np.linspace(0, values.shape[2] - size, parts).round().astype(int)[:, None] + np.arange(size)
    ranks = np.linspace(0, size - 1, _QUANTILES // parts).round().astype(int)
    return np.sort(values.take(places, axis=2))[..., ranks].reshape(*values.shape[:2], -1)
