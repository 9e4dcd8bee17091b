"""Ensembles of futures as quantiles, and their weights beside the usual errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.distribution.bands import SIGMAS, at_leads
from phasecast.models.validation import mean_known

SCORES = np.concatenate([-SIGMAS[::-1], [0.0], SIGMAS])  # the normal scores of the quantiles in every table
_FITTED = np.array([3, 7, 10, 13, 16, 19, 23])  # those that weigh a component: 2%, 12%, 27%, 50% and so on
_PICKS = 16
_BAND_GROWTH = 3.0  # of the leads that share their weights
_ENOUGH_STRETCHES = 0.1  # with so few independent errors, the usual errors keep half of what they lost
_MOST_STRETCH = 4.0
_MARGIN, _DRIVEN_MARGIN = 3.0, 30.0  # standard deviations


def pinball_loss(quantiles: Array, truth: Array, shares: Array) -> Array:
    """Twice the pinball loss, so that the median's is its absolute error. The arguments broadcast."""
    miss = truth - quantiles
    return 2 * miss * (shares - (miss < 0))


def ensemble_quantiles(members: Array, scores: Array = SCORES) -> Array:
    """The quantiles (..., leads, scores, channels) of members (..., members, leads, channels), with normal tails."""
    count = members.shape[-3]
    ordered = np.sort(np.moveaxis(members, -3, 0), axis=0)
    table = at_leads(scipy.special.ndtr(scores) * (count + 1), np.arange(1, count + 1), ordered)
    farthest = scipy.special.ndtri(count / (count + 1))
    return np.moveaxis(table + np.multiply.outer(scores - scores.clip(-farthest, farthest), ordered.std(axis=0)), 0, -2)


def without_escapes(runs: Array, histories: Array, rng: np.random.Generator, margin: float | None = None) -> Array:
    """A run (origins, runs, leads, channels) that escapes has lost the state, so it goes on as a part of its past.

    It has escaped where it is NaN or so far beyond its history. Covariates may take it further than the default.
    """
    origins, count, leads, channels = runs.shape
    margin = margin or (_DRIVEN_MARGIN if histories.shape[2] > channels else _MARGIN)
    if not (escaped := ~(np.abs(runs) < margin + np.abs(histories).max())).any():
        return runs
    times = (rng.integers(histories.shape[1], size=(origins, count, 1)) + np.arange(leads)) % histories.shape[1]
    return np.where(escaped, histories[np.arange(origins)[:, None, None], times, :channels], runs)


def ensemble_loss(members: Array, futures: Array) -> float:
    """Of members (origins, members, leads, channels), against futures that may be NaN."""
    return float(_loss(ensemble_quantiles(members, SCORES[_FITTED]), futures).mean())


def _loss(quantiles: Array, truth: Array) -> Array:
    """For each lead, the mean over the origins, the fitted quantiles and the channels."""
    shares = scipy.special.ndtr(SCORES[_FITTED])[:, None]
    return np.nan_to_num(pinball_loss(quantiles, truth[:, :, None], shares)).mean(axis=(0, 2, 3))


@storable("ensemble weights", "leads weights stretch widest farthest gain")
@dataclass(frozen=True, eq=False)
class EnsembleWeights:
    """What the backtest showed of one source of futures, at some `leads`.

    An ensemble counts in two forms: as it is, and moved to the forecast and stretched to the size of the errors.
    """

    leads: Indices
    weights: Array  # (leads, 2)
    stretch: Array  # (leads, channels)
    widest: Array  # (leads, channels): the most that it spread
    farthest: Array  # (leads,): the most that its mean lay from the forecast, on average up to each lead
    gain: float  # the share of the usual errors' pinball loss that all ensembles together saved

    def __post_init__(self) -> None:
        count, shape = len(self.leads), (len(self.leads), self.stretch.shape[-1])
        require_shapes(
            "the ensemble",
            weights=(self.weights, (count, 2)),
            stretch=(self.stretch, shape),
            widest=(self.widest, shape),
            farthest=(self.farthest, (count,)),
        )

    def part(self, departures: Array) -> tuple[Array, Array, Array]:
        """For members' departures (members, leads, channels) from a forecast: their weighted quantiles, their weight
        at each lead, and by how much they spread further than they ever did.

        They count less where they lie further from the forecast than they ever did: the history is then unlike the
        record.
        """
        leads, known = np.arange(departures.shape[1]) + 1, self.leads[self.leads <= departures.shape[1]]
        quantiles, mean = ensemble_quantiles(departures), departures.mean(axis=0)
        apart = _distance(mean[known - 1]) / (self.farthest[: len(known)] + 1e-30)
        credit = (1 / np.maximum(apart, 1) ** 4)[np.searchsorted(known, leads, side="right") - 1]
        raw, centred = at_leads(leads, self.leads, self.weights).T[:, :, None, None] * credit[:, None, None]
        stretched = (quantiles - mean[:, None]) * at_leads(leads, self.leads, self.stretch)[:, None]
        excess = np.maximum(departures.std(axis=0) - at_leads(leads, self.leads, self.widest), 0)
        return raw * quantiles + centred * stretched, raw + centred, excess


def weigh(
    ensembles: Sequence[Array], errors: Array, half_widths: Array, leads: Indices, samples: float
) -> list[EnsembleWeights]:
    """The weights with the least pinball loss for each ensemble's departures (origins, members, leads, channels).

    Quantiles are averaged, and what is left goes to the usual errors' `half_widths` (origins, leads, levels, channels).
    """
    bands = np.floor(np.log(leads + 1) / np.log(_BAND_GROWTH))
    pooling = (bands == np.unique(bands)[:, None]) * 1.0
    pooling /= pooling.sum(axis=1, keepdims=True)
    middles = pooling @ np.log(leads)

    def smoothed(by_band: Array) -> Array:
        return at_leads(np.log(leads), middles, by_band)

    components, stretches = [signed(half_widths)[:, :, _FITTED]], []
    size = np.nan_to_num(mean_known(np.abs(errors), axis=0))
    for members in ensembles:
        quantiles, mean = ensemble_quantiles(members, SCORES[_FITTED]), members.mean(axis=1)
        spread = np.abs(members - mean[:, None]).mean(axis=(0, 1))
        stretches.append(np.exp(smoothed(pooling @ np.log((size + 1e-30) / (spread + 1e-30)))).clip(max=_MOST_STRETCH))
        components += [quantiles, (quantiles - mean[:, :, None]) * stretches[-1][:, None]]
    shares, gain = _greedy_shares(
        components, errors, pooling / (size.mean(axis=1) + 1e-30), (pooling > 0).argmax(axis=0)
    )
    weights = smoothed(shares / (1 + _ENOUGH_STRETCHES * np.exp(middles) / samples)[:, None])
    return [
        EnsembleWeights(
            leads,
            weights[:, 1 + 2 * number : 3 + 2 * number],
            stretch,
            np.maximum.accumulate(members.std(axis=1).max(axis=0)),
            _distance(members.mean(axis=1)).max(axis=0),
            gain,
        )
        for number, (members, stretch) in enumerate(zip(ensembles, stretches, strict=True))
    ]


def signed(half_widths: Array) -> Array:
    """The quantiles at `SCORES` of symmetric errors, from their half-widths (..., levels, channels)."""
    return np.concatenate([-half_widths[..., ::-1, :], 0 * half_widths[..., :1, :], half_widths], axis=-2)


def _greedy_shares(components: list[Array], errors: Array, pooling: Array, bands: Indices) -> tuple[Array, float]:
    """For each band of leads, how often greedy selection with replacement picks each component; and the gain."""
    counts, total = np.zeros((len(pooling), len(components))), np.zeros_like(components[0])
    for number in range(1, _PICKS + 1):
        picks = np.argmin([pooling @ _loss((total + each) / number, errors) for each in components], axis=0)
        counts[np.arange(len(pooling)), picks] += 1
        total += np.choose(picks[bands, None, None], components)
    mixed, usual = (_loss(each, errors) + 1e-30 for each in (total / _PICKS, components[0]))
    return counts / _PICKS, float(1 - np.mean(mixed / usual))


def _distance(means: Array) -> Array:
    """The mean size of departures (..., leads, channels) up to each lead."""
    return np.abs(means).mean(axis=-1).cumsum(axis=-1) / np.arange(1, means.shape[-2] + 1)
