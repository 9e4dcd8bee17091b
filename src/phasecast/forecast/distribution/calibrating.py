"""The backtest inside the training data that calibrates a predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.forecast.distribution.bands import ErrorBands
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.correlation import ErrorCorrelation
from phasecast.forecast.distribution.reference_errors import ReferenceErrors
from phasecast.forecast.distribution.state_dependence import Tested, with_ensembles, with_resampling
from phasecast.forecast.distribution.trust import Trust
from phasecast.forecast.distribution.volatility import Volatility
from phasecast.forecast.screening.limits import RECENT, contain, envelope_of
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings
from phasecast.models.trend.model import Trend
from phasecast.models.trend.seasons import seasonal_mean
from phasecast.models.validation import Validation, affordable_origins, rmse_by_lead, validation_mask

MAX_TESTED_LEADS = 4000
_ORIGINS, _SLOW_ORIGINS, _FIRST_LEADS = 240, 60, 64
_REFERENCE_SERIES = 96  # origins × channels
_VALUES = 120_000  # origins × leads × channels
_GROWTH_LEADS = 50  # over which the reference's errors suggest how errors hang together


def calibrate(
    data: Recordings,
    folds: Mapping[int, Predictor],
    reference: Trend,
    leads: int = MAX_TESTED_LEADS,
    optimism: float = 1.0,
    is_slow: bool = False,
    *,
    has_ensembles: bool = True,
    resamples: bool = True,
) -> Calibration:
    """Each predictor forecasts the quarter of the data that is its key.

    `optimism` scales errors that chose the model. A predictor that `is_slow` gets few origins.
    """
    plain = reference.fit(data)[0]
    leads = max(min(leads, data.validation_length * 2 // 3), 1)
    # Many origins test the first leads, and as many as the work allows test them all.
    count = int(np.clip(_VALUES / (leads * np.sqrt(data.signals)), 24, _ORIGINS))
    tiers = [(count, leads)] if 2 * count > _ORIGINS else [(count, leads), (2 * _ORIGINS, min(leads, _FIRST_LEADS))]
    tiers = [(_SLOW_ORIGINS, leads)] if is_slow else tiers
    # Origins run to the end, so that the first leads are tested on all of the validation data.
    splits = [
        (predictor, Validation.of(data, affordable_origins(count // len(folds), data.signals), reach, quarter, reach=1))
        for quarter, predictor in folds.items()
        for count, reach in tiers
    ]
    envelope = envelope_of(data.values[:, : data.signals], driven=data.exog > 0)
    tests = [_backtest(*split, envelope, optimism) for split in splits if len(split[1].origins)]
    growth = plain._standard_errors(data.values[data.longest][-plain.context :], _GROWTH_LEADS)[:, : data.signals]
    correlation = ErrorCorrelation.from_growth(growth[0], growth[-1])
    if not tests:
        bands = ErrorBands.from_errors([np.empty((0, 0, data.signals))], data, 0)
        return Calibration(bands, Trust(np.empty((0, 3)), 0), Volatility.untested(data), correlation)
    samples = sum(int(validation_mask(data, quarter).sum()) for quarter in folds)
    volatility, tests = _with_volatility(tests, tiers[-1][1], samples)
    longest = [each for each in tests if each.errors.shape[1] == leads]
    calibration = Calibration(
        _bands(tests, samples),
        _trust(tests, longest, samples, reference.period, plain),
        volatility,
        correlation.updated(np.concatenate([each.errors / each.scales[:, None] for each in longest]), samples),
        _compared(plain, longest),
    )
    calibration = with_resampling(calibration, data) if resamples else calibration
    return with_ensembles(calibration, data, longest) if has_ensembles else calibration


def _backtest(predictor: Predictor, validation: Validation, envelope: Array, optimism: float) -> Tested:
    recent = validation.data.windows(validation.origins, RECENT)[:, :, : validation.data.signals]
    forecasts = contain(validation.forecasts(predictor), envelope, recent)
    return Tested(predictor, validation, forecasts, (forecasts - validation.futures) * optimism, np.ones(len(recent)))


def _with_volatility(tests: Sequence[Tested], leads: int, samples: int) -> tuple[Volatility, list[Tested]]:
    origins = [each.validation.origins for each in tests]
    errors = np.concatenate([each.errors[:, :leads] for each in tests])
    volatility, scales = Volatility.of(tests[0].validation.data, np.concatenate(origins), errors, samples / leads)
    parts = np.split(scales, np.cumsum([len(each) for each in origins])[:-1])
    return volatility, [each._replace(scales=part) for each, part in zip(tests, parts, strict=True)]


def _bands(tests: Sequence[Tested], samples: int) -> ErrorBands:
    data = tests[0].validation.data
    bands = ErrorBands.from_errors([each.errors / each.scales[:, None] for each in tests], data, samples)
    # A validation part in which nothing happens says nothing about the errors when something does.
    every = np.concatenate([each.validation.futures.reshape(-1, data.signals) for each in tests])
    quiet = np.nanmax(every, axis=0) == np.nanmin(every, axis=0)
    return replace(bands, widths=np.where(quiet, np.maximum(bands.widths, bands.spread), bands.widths))


def _trust(
    tests: Sequence[Tested], longest: Sequence[Tested], samples: int, period: int | None, plain: Predictor
) -> Trust:
    """The first leads are scored on all of the tests, and the others on the `longest`."""
    data, leads = tests[0].validation.data, longest[0].errors.shape[1]

    def scored(tests: Sequence[Tested], leads: slice) -> Array:
        errors = np.concatenate([each.errors[:, leads] for each in tests])
        futures = np.concatenate([each.validation.futures[:, leads] for each in tests])
        latest = np.concatenate([data.values[each.validation.origins, None, : data.signals] for each in tests])
        return Trust.from_errors(errors, futures, latest, samples).rmse

    shared = min(each.errors.shape[1] for each in tests)
    rmse = scored(tests, slice(shared))
    if len(rmse) == shared < leads:
        rmse = np.concatenate([rmse, scored(longest, slice(shared, None))])
    if not period:
        return Trust(rmse, samples)
    seasonal = [
        seasonal_mean(validation.histories(plain)[:, :, : data.signals], period, leads) - validation.futures
        for _, validation, *_ in longest
    ]
    return Trust(rmse, samples).with_season(period, rmse_by_lead(np.concatenate(seasonal)))


def _compared(reference: Predictor, tests: Sequence[Tested]) -> ReferenceErrors:
    data = tests[0].validation.data
    few = [each.thinned(max(_REFERENCE_SERIES // (len(tests) * data.signals), 4)) for each in tests]
    own = np.concatenate([each.validation.forecasts(reference) - each.validation.futures for each in few])
    errors = np.concatenate([each.errors for each in few])
    return ReferenceErrors.of(reference, own, errors, data.is_drifting and not data.exog)
