"""The usual size of a forecast's errors at each lead."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.recordings import Recordings
from phasecast.models.validation import CHANNELS_AT_FULL_COUNT, lead_bands

# The stored levels, by the half-width of a normal interval: 0.2 to 2.6 standard deviations is 16% to 99%.
SIGMAS = np.linspace(0.2, 2.6, 13)
LEVELS = np.array([2 * NormalDist().cdf(sigma) - 1 for sigma in SIGMAS])
_SPREAD_SAMPLES = 20_000
_OWN_STRETCHES = 5  # with so many independent errors, a channel's own count for as much as the others'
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
        shape = len(LEVELS), self.spread.shape[-1]
        require_shapes("the intervals", widths=(self.widths, (len(self.leads), *shape)), spread=(self.spread, shape))

    @classmethod
    def from_errors(cls, errors: Sequence[Array], data: Recordings, tested_samples: int) -> ErrorBands:
        """From batches of errors (origins, leads, channels) on `tested_samples` samples of `data`, longest first."""
        _, horizon, channels = errors[0].shape
        values = data.values[spread_evenly(np.flatnonzero(data.observed), _SPREAD_SAMPLES), :channels]
        low, high = np.quantile(values, [(1 - LEVELS) / 2, (1 + LEVELS) / 2], axis=0)
        spread = np.maximum((high - low) / 2, 0.5 * SIGMAS[:, None] * values.std(axis=0))
        if not any(batch.size for batch in errors):
            return cls(np.ones(1), spread[None], spread, 0)
        bands, sizes, stretches = [], [], []
        for band in lead_bands(horizon):
            known = np.abs(np.concatenate([batch[:, band].reshape(-1, channels) for batch in errors]))
            if len(known := known[~np.isnan(known[:, 0])]):
                stretches.append(max(min(tested_samples / band.stop, len(known) / (band.stop - band.start)), 1))
                bands.append(band)
                sizes.append(known)
        if channels > CHANNELS_AT_FULL_COUNT:
            widths = _pooled_quantiles(sizes, np.array(stretches))
        else:
            widths = np.array([np.quantile(each, LEVELS, axis=0) for each in sizes])
        # Overlapping forecasts share their errors: few independent stretches call for a wider band.
        widths *= 1 + SIGMAS[:, None] / (2 * np.array(stretches)[:, None, None])
        rising = np.apply_along_axis(lambda by_lead: scipy.optimize.isotonic_regression(by_lead).x, 0, widths)
        leads = np.array([(band.start + 1 + band.stop) / 2 for band in bands])
        return cls(leads, np.maximum.accumulate(rising, axis=1), spread, bands[-1].stop)

    def half_widths(self, leads: Indices | Array) -> Array:
        """(leads, levels, channels). They never shrink with the lead, and stay as they are past the last tested."""
        return at_leads(leads, self.leads, self.widths)

    def extrapolated(self, last: Array, leads: Indices, spans: float, growth: Array | None) -> Array:
        """Half-widths past the tested leads, from the `last` (levels, channels) of those.

        The error grows by the factors `growth` or, without them, as it did over the last tested leads. Within `spans`
        times the tested leads it also rises to that of a forecast that has lost the truth, and so differs from it as
        two independent samples do: chaos grows from errors that are too small to show their growth.
        """
        last, lost = last + 1e-30, np.sqrt(2) * self.spread + 1e-30
        beyond, room = leads[:, None, None] / max(self.tested_leads, 1), np.maximum(np.log(lost / last), 0)
        rate = room / spans
        if growth is None:
            earlier, later = self.half_widths(np.array([self.leads[-1] / 4, self.leads[-1]])) + 1e-30
            power = np.maximum(np.log(later / earlier) / np.log(4), 0)
            growth = beyond ** np.where(power > _LEAST_POWER, np.minimum(power, 1), 0.0)
            rate = np.maximum(rate, np.where(power > 1, _FOLDS_A_POWER * power, 0.0))  # no trend's error grows so fast
        return last * np.maximum(growth, np.exp(np.minimum(rate * (beyond - 1), room)))


def _pooled_quantiles(sizes: Sequence[Array], stretches: Array) -> Array:
    """For absolute errors (some, channels) by band. Many channels have few each, so they share one shape.

    A channel's scale in a band is drawn towards that which its other bands and the band's other channels suggest.
    """
    logs = np.log([each.mean(axis=0) + 1e-30 for each in sizes])
    typical = np.median(logs, axis=1, keepdims=True)
    expected = typical + np.average(logs - typical, axis=0, weights=stretches)
    scales = np.exp(expected + (stretches / (stretches + _OWN_STRETCHES))[:, None] * (logs - expected))
    moving = logs.max(axis=0) >= min(np.log(1e-25), logs.max())
    shapes = [np.quantile((each / scale)[:, moving], LEVELS) for each, scale in zip(sizes, scales, strict=True)]
    return np.array(shapes)[:, :, None] * scales[:, None]


def at_leads(leads: Indices | Array, known: Indices | Array, table: Array) -> Array:
    """The rows of a table for some `known` leads, interpolated at others."""
    places = np.interp(leads, known, np.arange(len(known)))
    before = places.astype(np.int64)
    shares = (places - before).reshape(-1, *[1] * (table.ndim - 1))
    return table[before] + shares * (table[np.minimum(before + 1, len(known) - 1)] - table[before])
