"""Scores models on validation data, and says what the scores so far show about the series."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.base.series import FIELD_CHANNELS
from phasecast.models.protocol import MAX_JOINT_CHANNELS, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.validation import (
    LAST_QUARTER,
    Validation,
    clipped_errors,
    graded_valid_steps,
    mean_known,
    rmse_by_lead,
    training_part,
    validation_mask,
)
from phasecast.selection import tuning


@dataclass(frozen=True, eq=False)
class Candidate:
    """One variant of a model, as fitted to each fold, and its forecasts from the origins of all folds."""

    model: Model
    variant: int
    predictors: list[Predictor]
    forecasts: Array
    error: float  # the root mean square over the origins and the ranked leads
    valid_steps: float


class CrossValidation:
    """Each fold validates on one quarter of every recording, the last one first, and trains on the rest."""

    def __init__(self, data: Recordings, profile: Profile, folds: int, origins: int, horizon: int) -> None:
        self.data, self.profile, self.horizon = data, profile, horizon
        self.by_error = profile.by_error
        # The last quarter is the most like the future, so it has twice the origins of another.
        counts = [origins * (1 if fold else 2) // (folds + 1) for fold in range(folds)]
        splits = [Validation.of(data, count, horizon, LAST_QUARTER - fold) for fold, count in enumerate(counts)]
        self.folds = [fold for fold in splits if len(fold.origins)]
        if not self.folds:
            raise InputError("The recordings are too short, or have too many gaps, to set validation data aside.")
        self._training = [training_part(data, fold.quarter) for fold in self.folds]
        self.futures = np.concatenate([fold.futures for fold in self.folds])
        self.tested_samples = sum(int(validation_mask(data, fold.quarter).sum()) for fold in self.folds)
        self.candidates: list[Candidate] = []
        self.left_out: list[str] = []  # a note for each of the user's models that has no candidate

    def loss(self, candidate: Candidate) -> float:
        return candidate.error if self.by_error else -candidate.valid_steps

    def ranked(self) -> list[Candidate]:
        return sorted(self.candidates, key=self.loss)

    def lead(self, candidate: Candidate, rival: Candidate) -> float:
        """The factor by which a candidate is ahead of a rival, which is below 1 if it is behind."""
        own, other = (abs(self.loss(each)) + 1e-100 for each in (candidate, rival))
        return other / own if self.by_error else own / other

    def is_losing(self, family: str) -> bool:
        """Whether a family has had its first tries, and they are all too far behind for more to be worth their time."""
        own = [each for each in self.ranked() if each.model.family == family]
        if len({each.model for each in own}) < tuning.FIRST_TRIES:
            return False
        return self.is_plain() if self.by_error else self.lead(self.ranked()[0], own[0]) > tuning.LOSING_LAG

    def is_plain(self) -> bool:
        """Whether trend and seasons forecast a short record about as well as anything. A later winner is then luck."""
        profile, ranked = self.profile, self.ranked()
        is_short = self.by_error and profile.samples <= tuning.SHORT_RECORD and profile.budget <= 1
        leads = [self.lead(ranked[0], each) for each in ranked if each.model.role in ("baseline", "hedge")]
        is_near = is_short and not profile.has_exog and min(leads, default=np.inf) < tuning.PLAIN_LAG
        return is_near and self.first_step_gain() < tuning.PLAIN_LAG

    def cost(self, model: Model) -> float:
        return len(self.folds) * model.cost(len(self.data.values), self.data.channels)

    def evaluate(self, model: Model) -> list[Candidate]:
        """The best variant and, for the error, a second: the first leads often want a sharper one than the rest."""
        variants = list(zip(*(model.fit(training) for training in self._training), strict=False))

        def scored(numbers: Iterable[int], folds: list[Validation]) -> list[Candidate]:
            return sorted((self._candidate(model, n, list(variants[n]), folds) for n in numbers), key=self.loss)

        contenders = list(range(len(variants)))
        if len(variants) > 2:
            few = [fold.thinned(max(len(fold.origins) // 4, tuning.SCREENING_ORIGINS)) for fold in self.folds]
            screened = scored(contenders, few)
            early = np.concatenate([fold.futures for fold in few])[:, : max(self.profile.horizon // 4, 1)]
            sharpest = min(screened, key=lambda each: self.scores(each.forecasts[:, : early.shape[1]], early)[0])
            order = [screened[0], sharpest if self.by_error else screened[1], screened[1]]
            contenders = list(dict.fromkeys(each.variant for each in order))[:2]
        return scored(contenders, self.folds)[: 2 if self.by_error else 1]

    def scores(self, forecasts: Array, futures: Array | None = None) -> tuple[float, float]:
        """The error and the valid steps of forecasts from the origins."""
        errors = clipped_errors(forecasts, self.futures if futures is None else futures)
        error = np.sqrt(mean_known(errors[:, : self.profile.horizon] ** 2, axis=(0, 1, 2)))
        # Square roots keep a few lucky origins from deciding.
        return float(error), float(np.sqrt(graded_valid_steps(errors)).mean() ** 2)

    def refit(self, winners: list[Candidate], whole: Recordings, n_jobs: int | None) -> list[Predictor]:
        """The winners fitted to all the data: that of the search or, for those that gain from it, the `whole`."""

        def on_all_data(model: Model) -> dict[int, Predictor]:
            return model._refit(
                whole if model.reads_whole else self.data,
                {each.variant: each.predictors[0] for each in winners if each.model == model},
            )

        models = list(dict.fromkeys(winner.model for winner in winners))
        refitted = dict(zip(models, map_threads(on_all_data, models, n_jobs), strict=True))
        return [refitted[winner.model][winner.variant] for winner in winners]

    def skilful_leads(self) -> int:
        """Up to which lead some candidate explains a fair share of the variance."""
        best = np.min([rmse_by_lead(clipped_errors(each.forecasts, self.futures)) for each in self.candidates], axis=0)
        explained = np.nan_to_num(1 - (best / (rmse_by_lead(self.futures) + 1e-30)) ** 2)
        return 2 + int(np.cumsum(explained - tuning.SKILFUL_SHARE).argmax())

    def nonlinear_gain(self) -> float:
        """How many times longer the best nonlinear candidate stays valid than the best linear one."""
        nonlinear = [each.valid_steps for each in self.candidates if each.model.role == "nonlinear"]
        linear = [each.valid_steps for each in self.candidates if each.model.role != "nonlinear"]
        return max(nonlinear, default=0.0) / max([*linear, 1e-9])

    def first_step_gain(self) -> float:
        """The best linear candidate's error one step ahead, over that of the best nonlinear one."""
        nonlinear = [self._first_error(each) for each in self.candidates if each.model.role == "nonlinear"]
        linear = [self._first_error(each) for each in self.candidates if each.model.role != "nonlinear"]
        return min(linear) / (min(nonlinear, default=np.inf) + 1e-300)

    def is_solved(self) -> bool:
        """Whether the best candidate is as exact as the data, so that more search cannot help."""
        best = min(self.candidates, key=self.loss, default=None)
        is_exact = best is not None and self._first_error(best) < tuning.EXACT_ERROR
        return best is not None and is_exact and best.valid_steps > min(self.horizon / 2, tuning.LEAST_LEADS)

    def has_law(self) -> bool:
        """Whether the best candidate is the system's own law, so that only cheap rivals are worth a try."""
        return bool(self.candidates) and min(self.candidates, key=self.loss).predictors[0]._leaves_only_noise

    def is_local_field(self) -> bool:
        """Whether the channels are the sites of a field, which local models forecast far better than linear ones."""
        coupling, is_large = self.profile._coupling, self.profile.channels >= FIELD_CHANNELS
        return bool(coupling and coupling.lattice and is_large and self.nonlinear_gain() > tuning.FIELD_GAIN)

    def is_local(self) -> bool:
        """Whether the channels are such a field, or too many to be modelled together."""
        return self.profile.channels > MAX_JOINT_CHANNELS or self.is_local_field()

    def is_deterministic(self) -> bool:
        """Whether the next sample is all but certain, and by more than the smoothness that a linear model exploits."""
        errors = map(self._first_error, self.candidates)
        is_precise = self.profile.is_clean or any(error < tuning.DETERMINISTIC_ERROR for error in errors)
        return self.is_solved() or (is_precise and self.nonlinear_gain() > tuning.DETERMINISTIC_GAIN)

    def _first_error(self, candidate: Candidate) -> float:
        return float(np.nan_to_num(np.abs(clipped_errors(candidate.forecasts[:, 0], self.futures[:, 0]))).mean())

    def _candidate(self, model: Model, variant: int, predictors: list[Predictor], folds: list[Validation]) -> Candidate:
        forecasts = np.concatenate([fold.forecasts(each) for each, fold in zip(predictors, folds, strict=True)])
        futures = np.concatenate([fold.futures for fold in folds])
        return Candidate(model, variant, predictors, forecasts, *self.scores(forecasts, futures))
