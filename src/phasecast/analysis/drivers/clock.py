"""What time alone does to all channels: seasons, trends, and the level of each recording."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices
from phasecast.phase_space.periods import periodogram, tukey_taper
from phasecast.phase_space.seasons import find_season

_HARMONICS = ((1,), (2,), (3, 4, 5, 6), tuple(range(7, 13)))  # those of one tuple share a ridge
_TRENDS = ((1,), (2, 3), (4, 5, 6, 7), tuple(range(8, 16)))  # degrees of Legendre's polynomials
_SAMPLES_A_DEGREE = 12
_MOST_LEVELS, _MOST_COURSES = 100, 12  # recordings that each get a level, and also a slope and a phase
_MOST_FOUND = 3
_ALIKE_CYCLES = 0.15  # two periods that part by no more within the record are one
_FINE, _FLOOR_BINS, _FEWEST_CYCLES = 16, 41, 3
_NEAR_WHOLE = 0.1  # of a cycle
_LINE_CHANCE = 0.02  # a needless season costs little


@dataclass(frozen=True, eq=False)
class SharedClock:
    """For each sample its time in `steps` and its recording, and the `periods` of the seasons."""

    steps: Array
    recordings: Indices
    periods: tuple[float, ...] = ()

    def with_seasons_of(self, signals: Array, residuals: Array) -> SharedClock:
        """With the seasons that two or more channels show, in their values or in what their own past leaves of them."""
        wholes, lines = [period for period in map(find_season, signals.T) if period], _common_lines(signals, residuals)
        # A few cycles of a period that is not whole pass for a whole season, though they drift against it.
        wholes = [each for each in wholes if wholes.count(each) > 1 and not _drifts_against(each, lines, len(signals))]
        periods = list(self.periods)
        for period in [*sorted(set(wholes)), *lines]:
            orders = [order for each in _HARMONICS for order in each]
            if not any(are_alike(period, known / order, len(signals)) for known in periods for order in orders):
                periods.append(float(period))
        return SharedClock(self.steps, self.recordings, tuple(periods[: len(self.periods) + _MOST_FOUND]))

    def terms(self, times: Indices) -> list[Array]:
        """Groups of columns. The first is the fundamental of the first season or, without one, a straight line."""
        steps, groups = self.steps[times], []
        place = 2 * (steps - steps.min()) / max(np.ptp(steps), 1) - 1
        for period in self.periods:
            orders = [[order for order in each if 2 * order <= period] for each in _HARMONICS]
            angles = [2 * np.pi * np.outer(steps, each) / period for each in orders if each]
            waves = [np.hstack([np.cos(each), np.sin(each)]) for each in angles]
            groups += [*waves, np.hstack(waves[:2]) * place[:, None]]  # the period is not exact, nor the season steady
        degrees = [each for each in _TRENDS if each[0] == 1 or each[-1] * _SAMPLES_A_DEGREE <= np.ptp(steps)]
        groups += [scipy.special.eval_legendre(np.array(each), place[:, None]) for each in degrees]
        if 1 < (count := self.recordings.max() + 1) <= _MOST_LEVELS:
            groups.append(levels := (self.recordings[times, None] == np.arange(count)) * 1.0)
            centred = place - (levels @ (place @ levels / np.maximum(levels.sum(axis=0), 1)))
            courses = [centred[:, None], *groups[: bool(self.periods)]] if count <= _MOST_COURSES else []
            groups += [(levels[:, :, None] * each[:, None]).reshape(len(times), -1) for each in courses]
        return groups


def are_alike(period: float, other: float, samples: int) -> bool:
    return abs(1 / period - 1 / other) * samples < _ALIKE_CYCLES


def _drifts_against(season: int, lines: list[float], samples: int) -> bool:
    orders = [(line, max(round(season / line), 1)) for line in lines[:1]]
    return any(abs(season / line - k) < _NEAR_WHOLE and not are_alike(season / k, line, samples) for line, k in orders)


def _common_lines(signals: Array, residuals: Array) -> list[float]:
    """The periods at which the second highest of the channels' spectral peaks is beyond chance, the strongest first."""
    samples, channels = signals.shape
    both = scipy.signal.detrend(np.array([signals.T, residuals.T]))
    # The median of a steep spectrum lies far below its slowest waves, so each signal is whitened first.
    persistence = (both[..., 1:] * both[..., :-1]).sum(axis=2) / ((both**2).sum(axis=2) + 1e-300)
    both[..., 1:] -= persistence[..., None] * both[..., :-1]
    power = periodogram(both, tukey_taper(samples, 0.2), _FINE * samples)
    floor = np.apply_along_axis(scipy.ndimage.median_filter, 2, power[..., ::_FINE], _FLOOR_BINS, mode="mirror")
    heights = (power * np.log(2) / (floor.repeat(_FINE, axis=2)[..., : power.shape[2]] + 1e-12)).max(axis=0)
    needed = np.log(2 * channels**2 * samples / _LINE_CHANCE) / 2
    second, total = np.sort(heights, axis=0)[-2], heights.sum(axis=0)
    is_peak = (total == scipy.ndimage.maximum_filter(total, 6 * _FINE)) & (second > needed)
    peaks = np.flatnonzero(is_peak[_FINE * _FEWEST_CYCLES :]) + _FINE * _FEWEST_CYCLES
    return (_FINE * samples / peaks[np.argsort(-second[peaks], kind="stable")]).tolist()
