"""The backtest inside the training data that calibrates a predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from phasecast.base.arrays import Array, spread_evenly
from phasecast.forecast.intervals.bands import ErrorBands
from phasecast.forecast.intervals.calibration import CHECKED_LEADS, Calibration, typical_size
from phasecast.forecast.intervals.reference_errors import ReferenceErrors
from phasecast.forecast.intervals.trust import Trust
from phasecast.forecast.screening.limits import RECENT, contain, envelope_of
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings
from phasecast.models.trend.model import Trend
from phasecast.models.trend.seasons import seasonal_mean
from phasecast.models.validation import Validation, rmse_by_lead, validation_mask

MAX_TESTED_LEADS = 4000
_ORIGINS, _SLOW_ORIGINS, _FIRST_LEADS = 240, 60, 64
_REFERENCE_SERIES = 96  # origins × channels
_VALUES = 120_000  # origins × leads × channels

# Errors and futures (origins, leads, channels), and the samples that they follow.
_Part = tuple[Array, Array, Array]


def calibrate(
    data: Recordings,
    folds: Mapping[int, Predictor],
    reference: Trend,
    leads: int = MAX_TESTED_LEADS,
    optimism: float = 1.0,
    is_slow: bool = False,
) -> Calibration:
    """Each predictor forecasts the quarter of the data that is its key.

    `optimism` scales errors that chose the model. A predictor that `is_slow` gets few origins, and is not tested again
    on each history that it continues.
    """
    plain = reference.fit(data)[0]
    leads = max(min(leads, data.validation_length * 2 // 3), 1)
    # Many origins test the first leads, and as many as the work allows test them all.
    count = int(np.clip(_VALUES / (leads * np.sqrt(data.signals)), 24, _ORIGINS))
    tiers = [(count, leads)] if 2 * count > _ORIGINS else [(count, leads), (2 * _ORIGINS, min(leads, _FIRST_LEADS))]
    tiers = [(_SLOW_ORIGINS, leads)] if is_slow else tiers
    # Origins run to the end, so that the first leads are tested on all of the validation data.
    tests = [
        (predictor, Validation.of(data, count // len(folds), reach, quarter, reach=1))
        for quarter, predictor in folds.items()
        for count, reach in tiers
    ]
    parts = [_backtest(predictor, validation, optimism) for predictor, validation in tests]
    tested = sum(int(validation_mask(data, quarter).sum()) for quarter in folds)
    if not any(len(part[0]) for part in parts):
        bands = ErrorBands.from_errors([np.empty((0, 0, data.signals))], data, 0)
        return Calibration(bands, Trust(np.empty((0, 3)), 0), 0, *np.zeros((2, data.signals)))
    shared, checked = tiers[-1][1], min(max(leads // 4, 1), CHECKED_LEADS)
    early = _joined(parts, slice(shared))
    rmse = Trust.from_errors(*early, tested).rmse
    if len(rmse) == shared < leads:
        late = _joined(parts[:: len(tiers)], slice(shared, None))
        rmse = np.concatenate([rmse, Trust.from_errors(*late, tested).rmse])
    bands = ErrorBands.from_errors([errors for errors, _, _ in parts], data, tested)
    # A validation part in which nothing happens says nothing about the errors when something does.
    every = np.concatenate([futures.reshape(-1, data.signals) for _, futures, _ in parts])
    quiet = np.nanmax(every, axis=0) == np.nanmin(every, axis=0)
    bands = replace(bands, widths=np.where(quiet, np.maximum(bands.widths, bands.spread), bands.widths))
    steps = np.concatenate([np.diff(recent, axis=1) for _, _, recent in parts])
    # The bands allow for the backtest's worst stretches, so a history that is no worse must not multiply them.
    usual = [np.maximum(typical_size(each), typical_size(each, 0.95) / 2) for each in (early[0][:, :checked], steps)]
    error, step = np.where(quiet, np.maximum(usual, 1.0), usual)
    longest = [
        (validation, errors) for (_, validation), (errors, _, _) in zip(tests, parts, strict=True) if len(errors)
    ]
    longest = [(validation, errors) for validation, errors in longest if errors.shape[1] == leads]
    trust = Trust(rmse, tested)
    if reference.period:
        seasonal = [
            seasonal_mean(validation.histories(plain)[:, :, : data.signals], reference.period, leads)
            - validation.futures
            for validation, _ in longest
        ]
        trust = trust.with_season(reference.period, rmse_by_lead(np.concatenate(seasonal)))
    return Calibration(bands, trust, 0 if is_slow else checked, error, step, _compared(plain, longest))


def _backtest(predictor: Predictor, validation: Validation, optimism: float) -> _Part:
    data = validation.data
    recent = data.windows(validation.origins, RECENT)[:, :, : data.signals]
    forecasts = validation.futures
    if len(recent):
        envelope = envelope_of(data.values[:, : data.signals], driven=data.exog > 0)
        forecasts = contain(validation.forecasts(predictor), envelope, recent)
    return (forecasts - validation.futures) * optimism, validation.futures, recent


def _compared(reference: Predictor, tests: Sequence[tuple[Validation, Array]]) -> ReferenceErrors:
    own, model = [], []
    for validation, errors in tests:
        count = max(_REFERENCE_SERIES // (len(tests) * errors.shape[2]), 4)
        few = validation.thinned(count)
        own.append(few.forecasts(reference) - few.futures)
        model.append(errors[spread_evenly(np.arange(len(errors)), count)])
    data = tests[0][0].data
    return ReferenceErrors.of(reference, np.concatenate(own), np.concatenate(model), data.is_drifting and not data.exog)


def _joined(parts: Sequence[_Part], leads: slice) -> _Part:
    errors, futures, recent = zip(*parts, strict=True)
    errors_ahead, futures_ahead = (np.concatenate([each[:, leads] for each in arrays]) for arrays in (errors, futures))
    return errors_ahead, futures_ahead, np.concatenate([each[:, -1:] for each in recent])
