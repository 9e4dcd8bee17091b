"""What the forecasters that search for their settings share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from phasecast.base.checks import check_choice, check_count, check_real, is_auto
from phasecast.base.errors import InputError
from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.progress import track
from phasecast.base.seeds import Seed, as_seed
from phasecast.forecast.calibrating import MAX_TESTED_LEADS, calibrate
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.fitted import MAX_HORIZON
from phasecast.forecast.leaderboard import leaderboard
from phasecast.forecast.limits import Bounds
from phasecast.forecast.models.linear import Autoregression
from phasecast.forecast.multiscale import FIRST_HANDOVER, Multiscale, MultiscaleCalibration, coarse_view, handover_block
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.predictors.blend import Blend
from phasecast.forecast.predictors.persistence import Persistence
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.search.baseline import Baseline
from phasecast.forecast.search.contest import Contest
from phasecast.forecast.search.space import DRIVEN_FAMILIES, Space
from phasecast.forecast.search.strategy import Strategy, default_allowance
from phasecast.forecast.search.traits import Traits
from phasecast.forecast.search.weighting import choose

Objective = Literal["auto", "error", "valid-time"]
_MAX_SAMPLES = 16_000  # a search reads the end of a longer series, and another reads all of it in averages
_MAX_AVERAGED = 2_000_000
_SHORT_RECORD = 1000
_MANY_SWINGS = 30  # a deterministic model that has seen so many has seen the system
_LONG_RECORD = 4000  # from here on, a swing may be too slow for any window
_MAX_TUNED_LEADS = 600


class SearchingForecaster(Forecaster):
    """Tries recipes on validation data, and refits the winners on all of it. See `AutoForecaster` for the options."""

    family: ClassVar[str | None] = None
    # The options that fix a setting of every recipe unless they are "auto", and the largest value of each.
    settings: ClassVar[dict[str, int]] = {}
    longest_context = _MAX_AVERAGED // 2

    def __init__(
        self,
        horizon: int | None,
        *,
        objective: Objective,
        budget: float,
        bounds: Bounds,
        random_state: Seed,
        n_jobs: int | None,
    ) -> None:
        self.horizon = horizon
        self.objective = objective
        self.budget = budget
        self.bounds = bounds
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The models tried, the best first, with their scores on validation data and their weights in the forecast."""
        self._require_fit()
        return leaderboard(self.standings_)

    def _families(self) -> Sequence[str] | None:
        return [self.family] if self.family else None

    def _fixed(self) -> dict[str, int]:
        given = {name: getattr(self, name) for name in self.settings if not is_auto(getattr(self, name))}
        return {name: check_count(name, value, maximum=self.settings[name]) for name, value in given.items()}

    def _check_options(self) -> None:
        if self.horizon is not None:
            check_count("horizon", self.horizon, maximum=MAX_HORIZON)
        check_choice("objective", self.objective, ("auto", "error", "valid-time"))
        check_real("budget", self.budget, above=0, at_most=1000)
        check_jobs(self.n_jobs)
        self._families()
        self._fixed()

    def _train(self, data: Recordings) -> Predictor:
        return self._learn(data)["predictor_"]

    def _learn(self, data: Recordings) -> dict[str, Any]:
        with one_blas_thread():
            return self._learn_at_all_scales(data, self.horizon, self.objective)

    def _learn_at_all_scales(self, data: Recordings, horizon: int | None, objective: Objective) -> dict[str, Any]:
        """A search on the latest samples and, if they may hide something slower, another on averages of them all."""
        latest = data.latest(_MAX_SAMPLES)
        strategy = self._search(latest, horizon, objective)
        learned = self._blend_winners(strategy, horizon)
        learned["unread_"] = int(data.observed.sum() - latest.observed.sum())
        is_far = (horizon is None or horizon > _MAX_TUNED_LEADS) and data.length > _LONG_RECORD
        is_known = strategy.is_deterministic() and latest.length > _MANY_SWINGS * strategy.space.traits.period
        # Averages serve the least error, and would break up a trajectory or hide what the covariates do.
        if not (learned["unread_"] or is_far) or is_known or objective == "valid-time" or data.exog:
            return learned
        whole = data.latest(_MAX_AVERAGED)
        if not (view := coarse_view(whole)):
            return learned
        factor, averaged = view
        if horizon and horizon <= FIRST_HANDOVER * factor:
            return learned
        slow = self._learn_at_all_scales(averaged, -(-(horizon or whole.length // 8) // factor), "error")
        if handover := handover_block(learned["calibration_"].trust, slow["calibration_"].trust, factor):
            predictor = learned["predictor_"] = Multiscale(learned["predictor_"], slow["predictor_"], factor, handover)
            learned["calibration_"] = MultiscaleCalibration.of(
                predictor, learned["calibration_"], slow["calibration_"], whole
            )
            learned["unread_"] = int(data.observed.sum() - whole.observed.sum()) + factor * slow["unread_"]
        return learned

    def _blend_winners(self, strategy: Strategy, horizon: int | None) -> dict[str, Any]:
        contest, reference, data = strategy.contest, strategy.space.reference, strategy.contest.data
        baseline = Baseline.of(contest, reference)
        weighting = choose(contest, strategy.is_deterministic(), baseline)
        entries = weighting.entries
        members = contest.finals(entries, self.n_jobs)
        fallback = _fallback(data)

        def blend(members: list[Predictor]) -> Blend:
            return Blend(members, weighting.leads, weighting.weights, weighting.median, fallback)

        folds = [
            (blend([entry.predictors[fold] for entry in entries]), trials.data)
            for fold, trials in enumerate(contest.trials)
        ]
        leads = min(max(2 * (horizon or 2 * contest.horizon), 50), MAX_TESTED_LEADS)
        predictor = blend(members)
        shares = dict(zip(entries, predictor.shares.tolist(), strict=True))
        return {
            "predictor_": predictor,
            "calibration_": calibrate(folds, reference, leads, weighting.optimism),
            "fallback_calibration_": calibrate([(_fallback(data.head()), data)], reference, leads),
            "objective_": "error" if contest.by_error else "valid-time",
            "standings_": [[*entry.standing, shares.get(entry, 0.0)] for entry in contest.ranked()],
        }

    def _search(self, data: Recordings, wanted: int | None, objective: Objective) -> Strategy:
        traits, samples, families = Traits.of(data), len(data.values), self._families()
        if data.exog and families and not set(families) <= set(DRIVEN_FAMILIES):
            raise InputError(f"With covariates, models must be among {', '.join(DRIVEN_FAMILIES[2:])}.")
        undecided = objective == "auto" and wanted is not None
        by_error = objective == "error" or (undecided and not traits.clean)
        longest = max(min(_MAX_TUNED_LEADS, data.held_back_length * 2 // 3), 1)
        focus = min(wanted or (longest if traits.clean else max(round(6 * traits.period), 20)), longest)
        # Only long trials tell precise models apart by their valid time.
        horizon = longest if traits.clean and not by_error else focus
        values = (15_000 if traits.clean else 30_000) / np.sqrt(data.channels / (3 if traits.clean else 1))
        origins = int(np.clip(values / horizon, 32, 240 if by_error else 80))
        # One quarter of a short or wandering record cannot tell skill from luck.
        is_doubtful = by_error or (objective == "auto" and (data.is_drifting or samples <= _SHORT_RECORD))
        folds = 1 if not is_doubtful or traits.clean or samples > 3500 else 2 if samples > 2500 else 3
        contest = Contest(data, folds, origins, horizon, focus, by_error)
        if not contest.trials:
            raise InputError("The recordings are too short, or have too many gaps, to hold any back for a test.")

        # A model for the longest valid time is often asked to continue a short history.
        space = Space.of(data, traits, focus, by_error, as_seed(self.random_state), self._fixed())
        allowance = self.budget * default_allowance(samples, folds)
        strategy = Strategy(contest, space, allowance, self.n_jobs)
        if wanted and undecided and not families and strategy.is_chaos_past_its_horizon(wanted):
            return self._search(data, None, objective)
        with track("Searching", allowance - strategy.spent) as strategy.report:
            if families:
                strategy.search_families(families)
            else:
                strategy.search_all(may_switch=undecided)
        if not contest.entries:
            raise InputError(
                next(
                    iter(contest.refusals),
                    f"This model does not suit {samples:,} samples of {data.channels} channels. Use AutoForecaster.",
                )
            )
        return strategy


def _fallback(data: Recordings) -> Predictor:
    """What forecasts a history that is too short for the winners."""
    try:
        return Autoregression(max(min(4, data.length // 10), 1)).variants(data)[0]
    except InputError:
        return Persistence()
