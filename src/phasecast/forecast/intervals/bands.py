"""Prediction intervals from backtest errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.recordings import Recordings
from phasecast.models.validation import lead_bands

# The stored levels, by the half-width of a normal interval: 0.2 to 2.6 standard deviations is 16% to 99%.
_SIGMAS = np.linspace(0.2, 2.6, 13)
_LEVELS = np.array([2 * NormalDist().cdf(sigma) - 1 for sigma in _SIGMAS])
_SPREAD_SAMPLES = 20_000
_LEAST_POWER = 0.3  # of the lead. A walk's error grows with 0.5, and less than this is the scatter of few tests
_FOLDS_A_POWER = 2.8  # exponential growth through the same two errors gives 1.85, and may only just have begun


@storable("error bands", "leads widths spread tested_leads")
@dataclass(frozen=True, eq=False)
class ErrorBands:
    """Quantiles of the absolute scaled error by lead, and the series' own spread for leads that were not backtested."""

    leads: Array  # the middle of each band of leads
    widths: Array  # (bands, levels, channels)
    spread: Array  # (levels, channels): half the width of the series' own central intervals
    tested_leads: int

    def __post_init__(self) -> None:
        shape = len(_LEVELS), self.spread.shape[-1]
        require_shapes("the intervals", widths=(self.widths, (len(self.leads), *shape)), spread=(self.spread, shape))

    @classmethod
    def from_errors(cls, errors: Sequence[Array], data: Recordings, tested_samples: int) -> ErrorBands:
        """From batches of errors (origins, leads, channels) on `tested_samples` samples of `data`, longest first."""
        _, horizon, channels = errors[0].shape
        values = data.values[spread_evenly(np.flatnonzero(data.observed), _SPREAD_SAMPLES), :channels]
        low, high = np.quantile(values, [(1 - _LEVELS) / 2, (1 + _LEVELS) / 2], axis=0)
        spread = np.maximum((high - low) / 2, 0.5 * _SIGMAS[:, None] * values.std(axis=0))
        if not any(batch.size for batch in errors):
            return cls(np.ones(1), spread[None], spread, 0)
        bands, widths = [], []
        for band in lead_bands(horizon):
            known = np.abs(np.concatenate([batch[:, band].reshape(-1, channels) for batch in errors]))
            known = known[~np.isnan(known[:, 0])]
            if len(known):
                # Overlapping forecasts share their errors: few independent stretches call for a wider band.
                stretches = max(min(tested_samples / band.stop, len(known) / (band.stop - band.start)), 1)
                widths.append(np.quantile(known, _LEVELS, axis=0) * (1 + _SIGMAS[:, None] / (2 * stretches)))
                bands.append(band)
        rising = np.apply_along_axis(lambda by_lead: scipy.optimize.isotonic_regression(by_lead).x, 0, np.array(widths))
        leads = np.array([(band.start + 1 + band.stop) / 2 for band in bands])
        return cls(leads, np.maximum.accumulate(rising, axis=1), spread, bands[-1].stop)

    def half_widths(self, leads: Indices | Array, level: float) -> Array:
        """(leads, channels). They never shrink with the lead, and stay as they are past the last that was tested."""
        widths = _at_level(self.widths, normal_width(level))
        return np.column_stack([np.interp(leads, self.leads, channel) for channel in widths.T])

    def extrapolated(self, last: Array, leads: Indices, level: float, spans: float, growth: Array | None) -> Array:
        """Half-widths (leads, channels) past the tested leads, from the `last` of those.

        The error grows by the factors `growth` or, without them, as it did over the last tested leads. Within `spans`
        times the tested leads it also rises to that of a forecast that has lost the truth, and so differs from it as
        two independent samples do: chaos grows from errors that are too small to show their growth.
        """
        last = last + 1e-30
        lost = np.sqrt(2) * _at_level(self.spread[None], normal_width(level))[0] + 1e-30
        beyond, room = leads[:, None] / max(self.tested_leads, 1), np.maximum(np.log(lost / last), 0)
        rate = room / spans
        if growth is None:
            earlier, later = self.half_widths(np.array([self.leads[-1] / 4, self.leads[-1]]), level) + 1e-30
            power = np.maximum(np.log(later / earlier) / np.log(4), 0)
            growth = beyond ** np.where(power > _LEAST_POWER, np.minimum(power, 1), 0.0)
            rate = np.maximum(rate, np.where(power > 1, _FOLDS_A_POWER * power, 0.0))  # no trend's error grows so fast
        return last * np.maximum(growth, np.exp(np.minimum(rate * (beyond - 1), room)))


def normal_width(level: float) -> float:
    """The half-width of a normal interval, in standard deviations."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def _at_level(table: Array, sigma: float) -> Array:
    """A table (rows, levels, channels) at one level. Outside the stored levels a width scales as a normal one."""
    inside = float(np.clip(sigma, _SIGMAS[0], _SIGMAS[-1]))
    shares = np.array([np.interp(inside, _SIGMAS, unit) for unit in np.eye(len(_SIGMAS))])
    return shares @ table * (sigma / inside)
