"""A search at each scale that a record needs, and the calibrated blend of its winners."""

from dataclasses import replace
from functools import partial

from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.forecast.distribution.calibrating import MAX_TESTED_LEADS, calibrate
from phasecast.forecast.distribution.calibration import Calibration
from phasecast.forecast.distribution.multiscale import MultiscaleCalibration, handover_block
from phasecast.forecast.forecaster import Learned
from phasecast.forecast.leaderboard import Leaderboard
from phasecast.models.blend import Blend
from phasecast.models.last_value import Persistence
from phasecast.models.linear import Autoregression
from phasecast.models.multiscale import FIRST_HANDOVER, Multiscale, coarse_view
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings, latest
from phasecast.models.trend.model import Trend
from phasecast.models.validation import LAST_QUARTER, training_part
from phasecast.selection import tuning
from phasecast.selection.cross_validation import CrossValidation
from phasecast.selection.search import Request, search
from phasecast.selection.stacking import stack

MAX_AVERAGED = 2_000_000
_MAX_SAMPLES = 16_000  # a search reads the end of a longer series, and another reads all of it in averages
_MAX_REFITTED = 200_000
_MANY_PERIODS = 30  # a deterministic model that has seen so many has seen the system
# Of the budget, for a search on averages. By default that leaves out sparse laws, which averaging has blurred.
_COARSE_BUDGET = 0.45
_LONG_RECORD = 4000  # from here on, a period may be too long for any window


def search_all_scales(data: Recordings, request: Request) -> Learned:
    """A search on the latest samples and, if they may hide something slower, another on averages of them all."""
    recent, horizon = latest(data, _MAX_SAMPLES), request.horizon
    scores = search(recent, request)
    unread = int(data.observed.sum() - recent.observed.sum())
    fine = _blend_winners(scores, request, data)
    is_far = (horizon is None or horizon > tuning.MAX_LEADS) and data.length > _LONG_RECORD
    is_known = scores.is_deterministic() and recent.length > _MANY_PERIODS * scores.profile.period
    is_known = is_known or scores.is_local_field()
    # Averages serve the least error, and would break up a trajectory or hide what the covariates do.
    if not (unread or is_far) or is_known or request.objective == "valid-time" or data.exog:
        return fine
    whole = latest(data, MAX_AVERAGED)
    if not (view := coarse_view(whole)):
        return fine
    factor, means = view
    if horizon and horizon <= FIRST_HANDOVER * factor:
        return fine
    blocks = -(-(horizon or whole.length // 8) // factor)
    budget = request.budget * (_COARSE_BUDGET if request.budget >= 1 else 1)
    coarse = search_all_scales(means, replace(request, horizon=blocks, objective="error", budget=budget))
    assert isinstance(fine.calibration, Calibration)
    assert coarse.calibration and fine.search and coarse.search  # noqa: PT018
    if not (handover := handover_block(fine.calibration.trust, coarse.calibration.trust, factor)):
        return fine
    predictor = Multiscale(fine.predictor, coarse.predictor, factor, handover)
    calibration = MultiscaleCalibration.of(predictor, fine.calibration, coarse.calibration, whole)
    unread = int(data.observed.sum() - whole.observed.sum()) + factor * coarse.search.unread
    return Learned(predictor, calibration, fine.fallback_calibration, replace(fine.search, unread=unread))


def _blend_winners(scores: CrossValidation, request: Request, whole: Recordings) -> Learned:
    data, reference, winners = scores.data, scores.profile.reference, stack(scores)
    assert isinstance(reference, Trend)
    fallback = _fallback(data)

    def blend(members: list[Predictor]) -> Blend:
        return Blend(members, winners.leads, winners.weights, winners.median, fallback)

    most = latest(whole, _MAX_REFITTED)
    predictor = blend(scores.refit(winners.candidates, most, request.n_jobs))
    read = most if any(each.model.reads_whole for each in winners.candidates) else data
    unread = int(whole.observed.sum() - read.observed.sum())
    folds = {
        fold.quarter: blend([each.predictors[n] for each in winners.candidates]) for n, fold in enumerate(scores.folds)
    }
    leads = min(max(2 * (request.horizon or 2 * scores.horizon), 50), MAX_TESTED_LEADS)
    weights, ranked = dict(zip(winners.candidates, predictor.shares.tolist(), strict=True)), scores.ranked()
    rows: list[list[str | float]] = [
        [str(each.predictors[0]), each.model.family, each.error, each.valid_steps, weights.get(each, 0.0)]
        for each in ranked
    ]
    options = [each.model._options(each.variant) for each in ranked]
    is_slow, stand_in = any(each.model.is_slow for each in winners.candidates), _fallback(training_part(data))
    calibrations = [
        partial(calibrate, data, folds, reference, leads, winners.optimism, is_slow),
        partial(calibrate, data, {LAST_QUARTER: stand_in}, reference, leads, has_ensembles=False, resamples=False),
    ]
    own, stand_ins = map_threads(lambda run: run(), calibrations, request.n_jobs)
    board = Leaderboard("error" if scores.by_error else "valid-time", rows, options, unread, scores.left_out)
    return Learned(predictor, own, stand_ins, board)


def _fallback(data: Recordings) -> Predictor:
    """What forecasts a history that is too short for the winners."""
    try:
        return Autoregression(max(min(4, data.length // 10), 1)).fit(data)[0]
    except InputError:
        return Persistence()
