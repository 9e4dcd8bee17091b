"""What a backtest says of the ensembles and the simulation that make a distribution depend on the state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.forecast.distribution.analogues import MAX_WINDOW, Matching, choose_matchings
from phasecast.forecast.distribution.archive import Archive
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.ensembles import EnsembleWeights, weigh, without_escapes
from phasecast.forecast.distribution.resampling import Resampling
from phasecast.forecast.distribution.volatility import MEMORY
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings, select
from phasecast.models.validation import Validation, mean_known

_ARCHIVED_SAMPLES, _MOST_CHANNELS = 16_000, 12
_FEWEST_FOR_RESAMPLING, _FEWEST_FOR_ANALOGUES = 100, 300
_ORIGINS, _FEWEST_ORIGINS, _WEIGHED_LEADS = 200, 16, 14  # so many leads evenly spread, and as many geometrically
_RUNS, _RUN_STEPS = 24, 900_000  # for each origin, and in all
_MATCHED_LEADS = 360
_NOISE = 1e-3  # a first error, below which a filter has no doubt to pass on
_PRECISE = 0.05  # a mean error. If no lead has more, no analogue comes as near as the forecast does
_LEAST_WEIGHT = 0.03  # an ensemble that never has more is not worth making
_LUCKY_GAIN = 0.8  # over the root of the tested samples: the share of the loss that choosing among many may save
_WANDERING_LUCK = 30.0  # a record that wanders seems to return to its past for long stretches, and then does not
_STILL_SHARE = 0.8  # of the samples, at one value


class Tested(NamedTuple):
    """A predictor's forecasts from the origins of a validation, their errors, and each origin's volatility."""

    predictor: Predictor
    validation: Validation
    forecasts: Array
    errors: Array
    scales: Array

    def thinned(self, count: int) -> Tested:
        kept = spread_evenly(np.arange(len(self.errors)), count)
        return Tested(self.predictor, self.validation.thinned(count), *(each[kept] for each in self[2:]))


def with_resampling(calibration: Calibration, data: Recordings) -> Calibration:
    """With a long simulation, if the record allows one."""
    if not (archive := _archive(data, _FEWEST_FOR_RESAMPLING)):
        return calibration
    # Only the calendar keeps a phase for good. Any other period may be just off a whole number of samples.
    period, usual = calibration.trust.period, data.calendar_period
    is_fixed = usual and len(data.edges) == 2 and period in (usual, 365 if usual == 7 else 7 * usual)
    period = period if is_fixed else None
    resampling = Resampling.of(archive, calibration.bands.tested_leads, period)
    return replace(calibration, archive=archive, resampling=resampling) if resampling else calibration


def with_ensembles(calibration: Calibration, data: Recordings, tests: Sequence[Tested]) -> Calibration:
    """With the analogues and the predictor's own runs, as far as they lower the pinball loss."""
    reach, rng = calibration.bands.tested_leads, np.random.default_rng(0)
    evenly, geometrically = np.linspace(1, reach, _WEIGHED_LEADS), np.geomspace(1, reach, _WEIGHED_LEADS)
    leads = np.unique(np.append(evenly, geometrically).round()).astype(np.int64)
    affordable = np.clip(_RUN_STEPS / (_RUNS * reach * tests[0].predictor._run_cost), 2 * _FEWEST_ORIGINS, _ORIGINS)
    few = [each.thinned(int(affordable) // len(tests)) for each in tests]
    is_noisy = data.exog or calibration.bands.widths[0].max() > _NOISE
    runs = _own_runs(few, leads, rng) if is_noisy else None
    tests = [each.thinned(_ORIGINS // len(tests)) for each in tests] if runs is None else few
    forecasts, errors, scales = (np.concatenate([each[place] for each in tests]) for place in (2, 3, 4))
    ahead, errors, archive = forecasts[:, leads - 1], errors[:, leads - 1], _archive(data, _FEWEST_FOR_ANALOGUES)
    members, matchings = {} if runs is None else {"runs": runs}, list[Matching]()
    if (
        archive
        and not _is_mostly_still(archive.values)
        and np.nanmax(mean_known(np.abs(errors), axis=0), initial=0.0) > _PRECISE
    ):
        origins = np.concatenate([each.validation.origins for each in tests])
        allowed = _allowed(origins - (len(data.values) - len(archive.values)), len(archive.values), reach)
        pasts, matched = data.windows(origins, MAX_WINDOW), forecasts[:, : min(-(-reach // 2), _MATCHED_LEADS)]
        if archive.has_room(MAX_WINDOW // 8, reach).sum() > _FEWEST_FOR_ANALOGUES / 2:
            matchings, members["analogues"] = choose_matchings(archive, pasts, matched, ahead - errors, leads, allowed)
    if not members or len(errors) < _FEWEST_ORIGINS:
        return calibration
    usual = calibration.bands.half_widths(leads) * scales[:, None, None]
    departures = [each - ahead[:, None] for each in members.values()]
    samples = calibration.trust.tested_samples / (1 if calibration.resampling or data.exog else _WANDERING_LUCK)
    weights = dict(zip(members, weigh(departures, -errors, usual, leads, samples), strict=True))
    luck = _LUCKY_GAIN / np.sqrt(calibration.trust.tested_samples)
    # Under covariates, how far the members disagree matters even where they weigh nothing.
    kept: dict[str, EnsembleWeights] = {
        name: each
        for name, each in weights.items()
        if data.exog or (each.weights.max() > _LEAST_WEIGHT and each.gain > luck)
    }
    if "analogues" in kept:
        calibration = replace(calibration, archive=archive, matchings=matchings, analogues=kept["analogues"])
    return replace(calibration, runs=kept.get("runs"))


def _archive(data: Recordings, fewest: int) -> Archive | None:
    """None with covariates, whose future no stretch of the past shares, or with too many channels for any to match."""
    if data.exog or data.channels > _MOST_CHANNELS or len(data.values) < fewest:
        return None
    return Archive.of(select(data, np.arange(len(data.values))[::-1] < _ARCHIVED_SAMPLES))


def _is_mostly_still(values: Array) -> bool:
    """Between rare events, all analogues would agree that there will be no more."""
    return bool(((values == np.median(values, axis=0)).mean(axis=0) > _STILL_SHARE).any())


def _own_runs(tests: Sequence[Tested], leads: Indices, rng: np.random.Generator) -> Array | None:
    found: list[Array] = []
    for predictor, validation, *_ in tests:
        runs = predictor._runs(validation.histories(predictor), validation.covariates()[:, : leads[-1]], _RUNS, rng)
        if runs is None or (found and runs.shape[1] != found[0].shape[1]):
            return None
        found.append(without_escapes(runs, validation.data.windows(validation.origins, MEMORY), rng)[:, :, leads - 1])
    return np.concatenate(found)


def _allowed(origins: Indices, length: int, reach: int) -> np.ndarray:
    """Where each origin's analogues may be: before it or, if it has little past, well after its own future."""
    ages = origins[:, None] - np.arange(length)
    return (ages >= reach) | ((ages < -reach - min(MAX_WINDOW, length // 12)) & (origins[:, None] < length // 2))
