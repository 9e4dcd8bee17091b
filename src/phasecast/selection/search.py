"""The search: first candidates by the schedule, then variations of the best, until the budget is spent."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from math import inf
from typing import Literal

import numpy as np

from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.base.progress import track
from phasecast.base.seeds import stream
from phasecast.models.local.coupling import Coupling
from phasecast.models.log_scale import vary_model_or_scale
from phasecast.models.protocol import Model
from phasecast.models.recordings import Recordings
from phasecast.models.registry import FAMILIES, REGISTRY
from phasecast.models.validation import affordable_origins, training_part
from phasecast.selection import schedule, tuning
from phasecast.selection.cross_validation import Candidate, CrossValidation
from phasecast.selection.profiling import profile_of
from phasecast.selection.schedule import Stage

Objective = Literal["auto", "error", "valid-time"]


@dataclass(frozen=True)
class Request:
    """What the user asks of a search. Without `models`, the schedule draws on all registered families."""

    models: Sequence[Model]
    horizon: int | None
    objective: Objective
    budget: float
    seed: int
    n_jobs: int | None

    @property
    def is_slow(self) -> bool:
        return any(model.is_slow for model in self.models)


def search(data: Recordings, request: Request) -> CrossValidation:
    """Score candidates on scaled data. There is at least one in the result."""
    if data.exog and (unable := [model.family for model in request.models if not model.takes_exog]):
        able = ", ".join(name for name, model in FAMILIES.items() if model.takes_exog and model.role != "baseline")
        raise InputError(f"The model {unable[0]!r} cannot use covariates. The families that can are {able}.")
    run = _Search(data, request)
    if run.is_chaos_past_its_horizon():
        return search(data, replace(request, horizon=None))
    with track("Searching", run.allowance - run.spent) as run.report:
        if request.models:
            run.try_named()
            run.vary_the_best()
        elif run.is_local():
            run.vary_the_best()
        elif not run.is_short_and_plain():
            run.follow(schedule.SCHEDULE)
            run.vary_the_best()
    unsuited = f"It does not suit {len(data.values):,} samples of {data.channels} channel{'s' * (data.channels > 1)}."
    scored = {each.model.family for each in run.scores.candidates}
    run.scores.left_out = [
        f"The model {family!r} was left out. {run.refusals.get(family, unsuited)}"
        for family in dict.fromkeys(model.family for model in request.models)
        if family not in scored
    ]
    if not scored:
        raise InputError(" ".join([*run.scores.left_out, "No model is left. Use AutoForecaster with its own choice."]))
    return run.scores


def _cross_validation(data: Recordings, request: Request) -> tuple[CrossValidation, int]:
    """The validation that suits the series and the request, and the number of folds that it was meant to have."""
    profile, samples, objective = profile_of(data, request.seed), len(data.values), request.objective
    if data.signals >= tuning.MANY_CHANNELS and (
        not request.models or any(m.family == "local" for m in request.models)
    ):
        with suppress(InputError):  # too short a record has no structure to show
            profile = replace(profile, _coupling=Coupling.of(training_part(data), request.n_jobs))
    is_clean = profile.is_clean
    # Covariates keep a forecast on the truth for good, so what counts is the error of its free run.
    is_timed = request.horizon is not None and not is_clean
    by_error = objective == "error" or (objective == "auto" and (is_timed or profile.has_exog))
    longest = max(min(tuning.MAX_LEADS, data.validation_length * 2 // 3), 1)
    usual = (
        longest
        if is_clean or profile.has_exog
        else max(round(tuning.RANKED_PERIODS * profile.period), tuning.LEAST_LEADS)
    )
    ranked = min(request.horizon or usual, longest)
    # Only long forecasts tell precise models apart by their valid time.
    leads = longest if is_clean and not by_error else ranked
    values = (tuning.CLEAN_VALUES if is_clean else tuning.NOISY_VALUES) / np.sqrt(
        data.channels / (3 if is_clean else 1)
    )
    most = tuning.MOST_ORIGINS_FOR_ERROR if by_error else tuning.MOST_ORIGINS_FOR_VALID_TIME
    origins, folds = int(np.clip(values / leads, tuning.FEWEST_ORIGINS, most)), 1
    is_doubtful = by_error or (objective == "auto" and (data.is_drifting or samples <= tuning.SHORT_RECORD))
    if request.is_slow:
        origins = tuning.FEWEST_ORIGINS
    elif is_doubtful and not is_clean:
        folds += (samples <= tuning.TWO_FOLDS_UP_TO) + (samples <= tuning.THREE_FOLDS_UP_TO)
    profile = replace(profile, horizon=ranked, by_error=by_error, budget=request.budget, n_jobs=request.n_jobs)
    return CrossValidation(data, profile, folds, affordable_origins(origins, data.signals), leads), folds


class _Search:
    """The account of one search: what has been tried, and what that has cost."""

    def __init__(self, data: Recordings, request: Request) -> None:
        self.request = request
        self.scores, folds = _cross_validation(data, request)
        self.profile = self.scores.profile
        self.offers = [] if request.models else [family._by_stage(self.profile) for family in REGISTRY]
        self.is_objective_open = request.objective == "auto" and request.horizon is not None and not data.exog
        paid = tuning.COST_OF_A_SAMPLE * min(len(data.values), tuning.MOST_PAID_SAMPLES)
        self.allowance = request.budget * (tuning.BASE_COST + tuning.COST_OF_A_FOLD * (folds - 1) + paid)
        laws = int(self.profile._coupling.laws.max()) + 1 if self.profile._coupling else data.channels
        self.allowance *= max(laws / tuning.PAID_LAWS, 1)
        self.spent = 0.0
        self.tried: set[Model] = set()
        self.refusals: dict[str, str] = {}  # the first of each family
        self.report: Callable[[float], None] = lambda cost: None

    def follow(self, stages: Iterable[Stage]) -> None:
        scores, done = self.scores, set[str | None]([None])
        for stage in stages:
            if stage.after not in done or self.request.budget < stage.least_budget or not stage.when(scores):
                continue
            if stage.objective and self.is_objective_open:
                scores.by_error = stage.objective == "error"
            if scores.by_error and stage.refund < 1:
                self.spent = min(self.spent, stage.refund * self.allowance)
            share = stage.share if scores.by_error else stage.share_for_valid_time or stage.share
            models, spent = _in_turns(each.get(stage.name, []) for each in self.offers), self.spent
            self._try(models, share, stage.batch, stage.even_if_solved, stage.drops_losers)
            self.spent = spent if stage.is_extra else self.spent
            done.add(stage.name)

    def try_named(self) -> None:
        """The first candidate of each of the user's models, whatever it costs, and then the others in turns."""
        offers = [model.candidates(self.profile) for model in self.request.models]
        self._try([first for offer in offers for first in offer[:1]], inf, even_if_solved=True)
        varies = any(model.variation_weight for model in self.request.models)
        self._try(_in_turns(offers), tuning.NAMED_SHARE if varies else 1.0, batch=2)

    def vary_the_best(self) -> None:
        """Draw parents from the best candidates, and from the best of each family that is not far behind."""
        scores, rng, idle = self.scores, stream(self.request.seed, "variations"), 0
        lag, rank = tuning.PARENT_SCALES_FOR_ERROR if scores.by_error else tuning.PARENT_SCALES_FOR_VALID_TIME
        while scores.candidates and not (scores.is_solved() or scores.has_law()):
            ranked = [each for each in scores.ranked() if each.model.variation_weight]
            if not ranked or idle >= self._patience(ranked[0]):
                return
            families = [each.model.family for each in ranked]
            within = np.array([families[:place].count(family) for place, family in enumerate(families)])
            losses = np.abs([scores.loss(each) for each in ranked]) + 1e-300
            weights = np.array([each.model.variation_weight for each in ranked])
            chances = weights * np.exp(-np.abs(np.log(losses / losses[0])) / lag - within / rank)
            parents, before = rng.choice(len(ranked), tuning.BATCH, p=chances / chances.sum()), len(scores.candidates)
            children = [vary_model_or_scale(ranked[parent].model, self.profile, rng) for parent in parents]
            # A variation may cross into another family, which a user who has named some does not want.
            self._try([child for child in children if child.family in families or not self.request.models], 1.0)
            gains = [scores.lead(each, ranked[0]) for each in scores.candidates[before:]]
            idle = 0 if max(gains, default=0.0) > (0.0 if self.request.models else tuning.ROUND_GAIN) else idle + 1

    def _patience(self, parent: Candidate) -> float:
        """The idle rounds that are worth waiting for variations of the best model that has any."""
        scores, budget = self.scores, max(self.request.budget, 1.0)
        lag = scores.lead(scores.ranked()[0], parent)
        if not lag < tuning.HOPELESS_LAG:
            return 0
        if self.request.models:
            return tuning.IDLE_ROUNDS
        if lag >= tuning.NEAR_LAG**budget or scores.is_plain():
            return 0
        linear = [each for each in scores.candidates if each.model.role != "nonlinear"]
        is_clear = all(scores.lead(parent, each) > tuning.CLEAR_LEAD for each in linear)
        return budget * (tuning.IDLE_ROUNDS if is_clear else 1)

    def is_local(self) -> bool:
        """Whether many channels are a field that local models forecast, or too many for any others."""
        if not self.profile._coupling:
            return False
        self.follow(schedule.MANY_CHANNELS)
        return self.scores.is_local()

    def is_short_and_plain(self) -> bool:
        """Whether a short record shows nothing nonlinear at a first look. A wider search would then find only luck."""
        profile, scores = self.profile, self.scores
        longest = tuning.BRIEF_FLOW if profile.is_flow else tuning.BRIEF_RECORD
        if profile.samples > longest or self.request.budget > 1 or profile.has_exog:
            return False
        self.follow(schedule.FIRST_LOOK)
        return not (profile.is_clean or scores.first_step_gain() > tuning.FIRST_STEP_GAIN)

    def is_chaos_past_its_horizon(self) -> bool:
        """Whether a lightly noisy series is deterministic, and is to be forecast far beyond where any model can.

        The least error would then be that of the mean, and what the user can have is the longest valid time.
        """
        horizon, profile, scores = self.request.horizon or 0, self.profile, self.scores
        is_far = self.is_objective_open and horizon >= tuning.FAR_PERIODS * profile.period
        if self.request.models or profile.is_clean or not profile.is_flow or not is_far:
            return False
        self.follow([schedule.SCOUT, *schedule.MANY_CHANNELS[:1]])
        if scores.nonlinear_gain() < tuning.CHAOTIC_GAIN:
            return False
        # Some chaos keeps its rhythm, and so a trace of skill, at every lead.
        is_lost = scores.skilful_leads() < min(horizon / tuning.FAR_SKILFUL_SPANS, 0.9 * scores.horizon)
        return is_lost or horizon > tuning.VERY_FAR_PERIODS * profile.period

    def _try(
        self,
        models: list[Model],
        share: float,
        batch: int = tuning.BATCH,
        even_if_solved: bool = False,
        drops_losers: bool = False,
    ) -> None:
        """Evaluate those of the models that fit in this share of the allowance, a batch side by side."""
        scores = self.scores
        waiting = [model for model in dict.fromkeys(models) if model not in self.tried]
        waiting = [model for model in waiting if model.takes_exog or not self.profile.has_exog]
        waiting = [model for model in waiting if model.max_channels >= self.profile.channels]
        had_law = scores.has_law()
        while waiting and (even_if_solved or not (scores.is_solved() or (scores.has_law() and not had_law))):
            chosen: list[Model] = []
            while waiting and len(chosen) < batch:
                model = waiting.pop(0)
                if self.spent + scores.cost(model) <= share * self.allowance:
                    self.spent += scores.cost(model)  # also for a loser, so that its time is saved and not reassigned
                    if not (drops_losers and scores.is_losing(model.family)):
                        chosen.append(model)
            self.tried.update(chosen)
            for model, outcome in zip(chosen, map_threads(self._evaluate, chosen, self.request.n_jobs), strict=True):
                if isinstance(outcome, str):
                    self.refusals.setdefault(model.family, outcome)
                else:
                    scores.candidates += outcome

    def _evaluate(self, model: Model) -> list[Candidate] | str:
        """A model that the data is too short for is passed over, with the reason."""
        try:
            return self.scores.evaluate(model)
        except (InputError, np.linalg.LinAlgError) as error:
            return str(error)
        finally:
            self.report(self.scores.cost(model))


def _in_turns(offers: Iterable[Sequence[Model]]) -> list[Model]:
    return [model for model in chain(*zip_longest(*offers)) if model is not None]
