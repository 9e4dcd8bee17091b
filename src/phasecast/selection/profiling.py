"""What a series is like, as far as that decides which models are worth trying."""

from dataclasses import replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.models.log_scale import natural_zero
from phasecast.models.protocol import Profile
from phasecast.models.recordings import Recordings
from phasecast.models.trend.model import Trend
from phasecast.phase_space.periods import mean_period
from phasecast.phase_space.signal import NOISE_ORDER, QUIET_ORDER, QUIET_SHARE, noise_levels
from phasecast.selection import tuning

_SAMPLES = 8000  # the latest
_FEWEST_FOR_QUIET = 500


def profile_of(data: Recordings, seed: int) -> Profile:
    """The profile of scaled data, with the horizon and the objective still to be set."""
    sizes = len(data.values), data.channels, data.length
    profile = Profile(*sizes, data.period, data.exog > 0, seed, Trend.of(data))
    values = data.values[data.longest][-_SAMPLES:, : data.signals]
    values = values[:, values.std(axis=0) > 1e-12]
    if len(values) < 3 * NOISE_ORDER or not values.size:
        return profile
    noise = float(noise_levels(values).mean())
    period = min(float(np.median([mean_period(channel) for channel in values.T])), len(values) / 4)
    quiet = _quiet_noise(values)
    is_clean = min(noise, quiet) < tuning.CLEAN_NOISE * float(np.median(np.abs(np.diff(values, axis=0))))
    # An attractor's record holds many cycles, where a trend's or a random walk's does not.
    recurs = is_clean or len(values) > tuning.FLOW_CYCLES * period
    skewness = (((values - values.mean(axis=0)) / values.std(axis=0)) ** 3).mean()
    return replace(
        profile,
        noise=noise,
        period=period,
        is_clean=is_clean,
        is_flow=period >= tuning.FLOW_PERIOD and noise < tuning.FLOW_NOISE and recurs,
        is_skewed=bool(skewness > tuning.SKEWNESS) or natural_zero(values[:, 0]) is not None,
        is_drifting=data.is_drifting,
    )


def _quiet_noise(values: Array) -> float:
    """The noise between any spikes. A signal that is flat or straight at times, as sunshine is, does not show it."""
    is_flat = np.abs(np.diff(values, 2, axis=0)) < 1e-12
    if len(values) < _FEWEST_FOR_QUIET or is_flat.mean(axis=0).max() > QUIET_SHARE / 3:
        return np.inf
    return float(noise_levels(values, QUIET_ORDER, QUIET_SHARE).mean())
