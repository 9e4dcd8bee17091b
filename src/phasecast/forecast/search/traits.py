"""What a series is like, as far as that decides which models are worth trying."""

from dataclasses import dataclass
from math import comb

import numpy as np

from phasecast.forecast.recordings import Recordings
from phasecast.forecast.warping import natural_zero
from phasecast.phase_space.signal import mean_period

_ORDER = 6
_NORMAL_MEDIAN = 0.6745


@dataclass(frozen=True)
class Traits:
    noise: float  # the standard deviation of white noise, as a share of the series'
    period: float  # the typical length of a swing, in samples
    clean: bool  # smooth, with next to no noise
    flowing: bool  # sampled finely enough, and with little enough noise, to follow a differential equation
    skewed: bool  # or its swings grow with its level
    drifting: bool

    @classmethod
    def of(cls, data: Recordings) -> Traits:
        values = data.values[data.longest][-8000:, : data.signals]
        values = values[:, values.std(axis=0) > 1e-12]
        if len(values) < 3 * _ORDER or not values.size:
            return cls(1.0, 4.0, False, False, False, False)
        # High-order differences cancel a smooth signal, and leave the noise.
        roughness = np.median(np.abs(np.diff(values, _ORDER, axis=0)), axis=0) / _NORMAL_MEDIAN
        noise = float(roughness.mean() / np.sqrt(comb(2 * _ORDER, _ORDER)))
        increments = np.diff(values, axis=0)
        period = min(float(np.median([mean_period(channel) for channel in values.T])), len(values) / 4)
        centred = (values - values.mean(axis=0)) / values.std(axis=0)
        step = float(np.median(np.abs(increments)))
        return cls(
            noise,
            period,
            clean=noise < 0.01 * step,
            # An attractor's record holds many swings, where a trend's or a random walk's does not.
            flowing=period >= 8 and noise < 0.15 and (noise < 0.01 * step or len(values) > 12 * period),
            drifting=data.is_drifting,
            skewed=bool((centred**3).mean() > 0.3) or natural_zero(values[:, 0]) is not None,
        )
