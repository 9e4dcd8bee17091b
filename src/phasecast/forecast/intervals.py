"""Prediction intervals from backtest errors."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from phasecast.base.arrays import Array, complete_rows, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.recordings import Recordings

# The stored levels, by the half-width of a normal interval: 0.2 to 2.6 standard deviations is 16% to 99%.
_SIGMAS = np.linspace(0.2, 2.6, 13)
_LEVELS = special.erf(_SIGMAS / np.sqrt(2))
_BAND_RATIO = 1.3
_SPREAD_SAMPLES = 20_000


@storable("error bands")
@dataclass(frozen=True, eq=False)
class ErrorBands:
    """Quantiles of the absolute scaled error by lead, and of the series itself for leads that were not backtested."""

    leads: Array  # the middle of each band of leads
    widths: Array  # (bands, levels, channels)
    own: Array  # (2, levels, channels): the bounds of the series' own central intervals
    tested_leads: int

    def __post_init__(self) -> None:
        shape = len(_LEVELS), self.own.shape[-1]
        require_shapes("the intervals", widths=(self.widths, (len(self.leads), *shape)), own=(self.own, (2, *shape)))

    @classmethod
    def from_errors(cls, errors: Array, data: Recordings) -> "ErrorBands":
        """From backtest errors (origins, leads, channels) on the held-back part of `data`."""
        values = data.values[spread_evenly(np.flatnonzero(data.observed), _SPREAD_SAMPLES)]
        own = np.quantile(values, [(1 - _LEVELS) / 2, (1 + _LEVELS) / 2], axis=0)
        leads, widths, first, tested = [], [], 0, 0
        while first < errors.shape[1]:
            end = min(max(first + 1, int(first * _BAND_RATIO)), errors.shape[1])
            sizes = np.abs(errors[:, first:end]).reshape(-1, data.channels)
            sizes = sizes[complete_rows(sizes)]
            if len(sizes):
                # Overlapping forecasts share their errors: few independent stretches call for a wider band.
                stretches = max(min(np.count_nonzero(data.held_back) / end, len(errors)), 1)
                leads.append((first + 1 + end) / 2)
                widths.append(np.quantile(sizes, _LEVELS, axis=0) * (1 + _SIGMAS[:, None] / (2 * stretches)))
                tested = end
            first = end
        if not leads:
            return cls(np.ones(1), (own[1] - own[0])[None] / 2, own, 0)
        rising = np.apply_along_axis(lambda by_lead: optimize.isotonic_regression(by_lead).x, 0, np.array(widths))
        return cls(np.array(leads), np.maximum.accumulate(rising, axis=1), own, tested)

    def around(self, forecast: Array, level: float, first_lead: int = 1) -> tuple[Array, Array]:
        """The bounds around a scaled forecast (leads, channels). Their distance never shrinks with the lead."""
        leads = np.arange(first_lead, first_lead + len(forecast))
        sigma = float(np.sqrt(2) * special.erfinv(level))
        widths = _at_level(self.widths, sigma)
        half = np.column_stack([np.interp(leads, self.leads, channel) for channel in widths.T])
        untested = leads > self.tested_leads
        if untested.any():
            # The error goes on growing as it did over the last backtested leads, and no faster than a trend's does.
            earlier = np.array([np.interp(self.leads[-1] / 4, self.leads, channel) for channel in widths.T])
            growth = np.clip(np.log((widths[-1] + 1e-300) / (earlier + 1e-300)) / np.log(4), 0, 1)
            half[untested] *= (leads[untested, None] / self.leads[-1]) ** growth
            low, high = _at_level(self.own, min(sigma, _SIGMAS[-1]), through_zero=False)
            own = (high - low) / 2 * max(sigma / _SIGMAS[-1], 1)
            half[untested] = np.maximum(half[untested], own)
        return forecast - half, forecast + half


def _at_level(table: Array, sigma: float, through_zero: bool = True) -> Array:
    """A table (rows, levels, channels) at one level. Outside the stored levels a width scales as a normal one."""
    inside = float(np.clip(sigma, _SIGMAS[0], _SIGMAS[-1]))
    values = np.apply_along_axis(lambda by_level: np.interp(inside, _SIGMAS, by_level), 1, table)
    return values * sigma / inside if through_zero else values
