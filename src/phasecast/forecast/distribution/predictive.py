"""The distribution of the future after one history: its quantiles, and paths that have those quantiles.

A quantile is a weighted mean of those of the usual errors and of the ensembles. A path takes its ranks from a member of
an ensemble or from a Gaussian copula (ensemble copula coupling: Schefzik, Thorarinsdottir and Gneiting 2013).
"""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices
from phasecast.forecast.distribution.analogues import analogue_futures
from phasecast.forecast.distribution.archive import ROUNDING, Archive
from phasecast.forecast.distribution.bands import SIGMAS, at_leads
from phasecast.forecast.distribution.calibration import Calibration, tabled_leads
from phasecast.forecast.distribution.ensembles import (
    SCORES,
    EnsembleWeights,
    ensemble_quantiles,
    signed,
    without_escapes,
)
from phasecast.forecast.distribution.multiscale import MultiscaleCalibration
from phasecast.forecast.distribution.resampling import Resampling
from phasecast.forecast.distribution.volatility import MEMORY
from phasecast.models.protocol import Predictor, forecast_signals

RUNS = 240
_WALKS, _WALKED_LEADS = 400, 5000  # further ahead, the quantiles are those of the record, or of its season
# Paths follow an ensemble with more weight and gain than this. Where a record is as good as linear, the copula has
# more different futures to offer.
_LEADING_WEIGHT, _LEADING_GAIN = 0.15, 0.05
_FAMILIAR_EXCESS = 3.0  # of volatility
_FADING_SHARE = 0.25  # of the tested leads, over which ensembles give way where no simulation follows them
_FAR = 1e6  # standard deviations
_VALUES_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Predictive:
    """Everything is scaled, and counts from the first lead after `history`."""

    calibration: Calibration
    history: Array
    ahead: Array
    leads: Indices
    table: Array  # (leads, scores, channels): the quantiles' departures from `ahead`
    template: Array | None  # (members, leads, channels): the ensemble whose ranks the paths take
    resampling: Resampling | None  # which takes over after the table's leads

    @classmethod
    def of(
        cls,
        calibration: Calibration | MultiscaleCalibration,
        predictor: Predictor,
        history: Array,
        ahead: Array,
        exog: Array,
        runs: int,
        rng: np.random.Generator,
    ) -> Predictive:
        """Around the forecast `ahead` of a predictor, with as many rows of `exog` and about so many of its `runs`."""
        finest = calibration.finest
        excess = finest.scales(getattr(predictor, "fine", predictor), history).excess
        resampling = finest.resampling if _is_familiar(finest, history, excess) else None
        near = ahead[: resampling.start] if resampling else ahead
        usual = signed(calibration.half_widths(predictor, history, near))
        usual += finest.reference.skew(usual, near[tabled_leads(len(near)) - 1]) if finest.reference else 0.0
        table, template, leading = usual.copy(), None, _LEADING_WEIGHT
        for weights, departures in _ensembles(finest, predictor, history, near, exog, runs, rng):
            (quantiles, weight, unseen), reach = weights.part(departures), departures.shape[1]
            room = (weights.leads[-1] + 1 - np.arange(reach)) / (_FADING_SHARE * weights.leads[-1])
            kept = 1.0 if resampling else np.minimum(room, 1)[:, None, None]
            table[:reach] += kept * (quantiles * excess - weight * usual[:reach]) + SCORES[:, None] * unseen[:, None]
            table[:reach] = _at_bounds(table[:reach], departures, near[:reach], finest.archive)
            if weights.gain > _LEADING_GAIN and weight.mean() > leading:
                template, leading = departures, weight.mean()
        return cls(finest, history[:, : ahead.shape[1]], ahead, tabled_leads(len(near)), table, template, resampling)

    def quantiles(self, scores: Array) -> Array:
        """The departures (scores, leads, channels) from the forecast of the quantiles with these normal scores."""
        start, horizon = int(self.leads[-1]), len(self.ahead)
        wanted = np.broadcast_to(scores[:, None, None], (len(scores), *self.ahead.shape))
        values = self._near(wanted[:, :start])
        if self.resampling and horizon > start:
            values = np.hstack([values, self._far(self.resampling, wanted[:, start:])])
        return self._limited(values) - self.ahead

    def paths(self, count: int, rng: np.random.Generator) -> Array:
        """The departures (count, leads, channels) of possible futures from the forecast."""
        return self._paths(count, len(self.ahead), rng) - self.ahead

    def _paths(self, count: int, horizon: int, rng: np.random.Generator) -> Array:
        values = self._near(self._scores(count, rng))
        if self.resampling and self.calibration.archive and horizon > values.shape[1]:
            window = self.resampling.window
            past = np.pad(self.history[-window:], ((window, 0), (0, 0)), "edge")
            pasts = np.hstack([np.broadcast_to(past, (count, *past.shape)), values[:, -window:]])[:, -window:]
            later = self.resampling.continued(self.calibration.archive, pasts, horizon - values.shape[1], rng)
            values = np.hstack([values, later])
        return self._limited(values)

    def _scores(self, count: int, rng: np.random.Generator) -> Array:
        """Each path's normal scores, over the table's leads."""
        horizon, correlation = int(self.leads[-1]), self.calibration.correlation
        widths = at_leads(np.arange(horizon) + 1, self.leads, self.table[:, -1] - self.table[:, 0]) + 1e-300
        tested = min(max(self.calibration.bands.tested_leads, 1), horizon)
        growth = np.vstack([np.ones_like(widths[:tested]), widths[tested:] / widths[tested - 1]])
        free = correlation.scores(count, growth, rng)
        if self.template is None:
            return free
        members, reach, _ = self.template.shape
        ranks = self.template.argsort(axis=0, kind="stable").argsort(axis=0)
        chosen = ranks[np.resize(rng.permutation(members), count)]
        scores = scipy.special.ndtri((chosen + rng.uniform(1e-9, 1, (count, 1, 1))) / members)
        # Further on the copula takes over, and its difference from the member fades.
        fading = np.exp(-np.arange(1, horizon - reach + 1) / (_FADING_SHARE * reach))[:, None]
        return np.hstack([scores, free[:, reach:] + fading * (scores[:, -1:] - free[:, reach - 1 : reach])])

    def _near(self, scores: Array) -> Array:
        values, step = np.empty(scores.shape), max(_VALUES_AT_ONCE // (scores[:, 0].size + self.table[0].size), 1)
        for first in range(0, scores.shape[1], step):
            part = slice(first, min(first + step, scores.shape[1]))
            rows = at_leads(np.arange(part.start, part.stop) + 1, self.leads, self.table)
            values[:, part] = self.ahead[part] + _at_scores(rows, scores[:, part])
        return values

    def _far(self, resampling: Resampling, scores: Array) -> Array:
        """The quantiles past the table, from walks along the record."""
        assert self.calibration.archive
        start, walked = int(self.leads[-1]), min(scores.shape[1], _WALKED_LEADS)
        table = ensemble_quantiles(self._paths(_WALKS, start + walked, np.random.default_rng(0))[:, start:])
        values, period = _at_scores(table, scores[:, :walked]), resampling.period
        last = values[:, -period:]
        if period == 1:
            last = _at_scores(ensemble_quantiles(self.calibration.archive.values[:, None]), scores[:, :1])
        return np.hstack([values, last[:, np.arange(scores.shape[1] - walked) % period]])

    def _limited(self, values: Array) -> Array:
        if self.resampling and self.calibration.archive:
            return np.clip(values, *self.calibration.archive.limits, out=values)
        return values


def _at_bounds(table: Array, departures: Array, ahead: Array, archive: Archive | None) -> Array:
    """Where members rest on an extreme of the record, as sunshine does at night, so do as many quantiles."""
    if not archive:
        return table
    for side in (-1, 1):
        extreme = side * (side * archive.values).max(axis=0) - ahead
        resting = (np.abs(departures - extreme) < ROUNDING).mean(axis=0)
        beyond = (extreme + side * ROUNDING)[:, None]
        is_inside = (scipy.special.ndtr(-side * SCORES)[:, None] < resting[:, None]) & (side * table < side * beyond)
        table = np.where(is_inside, beyond, table)
    return table


def _is_familiar(calibration: Calibration, history: Array, excess: Array) -> bool:
    """Whether a history keeps to the range of the record, and is about as lively."""
    if not calibration.archive or excess.max() > _FAMILIAR_EXCESS:
        return False
    low, high = calibration.archive.limits
    return bool(((history[-MEMORY:] >= low) & (history[-MEMORY:] <= high)).all())


def _ensembles(
    calibration: Calibration,
    predictor: Predictor,
    history: Array,
    ahead: Array,
    exog: Array,
    runs: int,
    rng: np.random.Generator,
) -> list[tuple[EnsembleWeights, Array]]:
    """Each ensemble that the backtest gave a say, and its members' departures from the forecast."""
    fine, reach, found = getattr(predictor, "fine", predictor), min(len(ahead), calibration.bands.tested_leads), []
    span, recent = max((each.span for each in calibration.matchings), default=0), history[None, -fine.context :]
    if calibration.archive and (len(ahead) < span or fine is not predictor):
        # Analogues are matched on the fine model's forecast, and on as many of its leads as in the backtest.
        longer = np.nan_to_num(forecast_signals(fine, recent, np.empty((1, max(span, reach), 0)))[0]).clip(-_FAR, _FAR)
        ahead = np.vstack([ahead, longer[len(ahead) :]]) if fine is predictor else longer
    if calibration.analogues and calibration.archive:
        tested = calibration.bands.tested_leads
        futures = analogue_futures(calibration.matchings, calibration.archive, history, ahead, tested)
        found.append((calibration.analogues, futures[:, :reach] - ahead[:reach]))
    if calibration.runs and (own := fine._runs(recent, exog[None, :reach], runs, rng)) is not None:
        found.append((calibration.runs, without_escapes(own, history[None], rng)[0] - ahead[:reach]))
    return found


def _at_scores(table: Array, scores: Array) -> Array:
    """A table (leads, `SCORES`, channels) at scores (count, leads, channels). Beyond it the tails are normal."""
    inside = scores.clip(SCORES[0], SCORES[-1])
    places = (inside - SCORES[0]) / (SCORES[1] - SCORES[0])
    below = np.minimum(places.astype(np.int64), len(SCORES) - 2)
    low, high = (np.take_along_axis(table.swapaxes(0, 1), each, 0) for each in (below, below + 1))
    return low + (places - below) * (high - low) + (scores - inside) * (table[:, -1] - table[:, 0]) / (2 * SIGMAS[-1])
