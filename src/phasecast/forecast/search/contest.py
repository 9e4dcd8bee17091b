"""Tries recipes on validation data, within a budget of work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scores import mean_known, rmse_by_lead
from phasecast.forecast.trials import Trials, capped, graded_valid_steps

_SCREENING_ORIGINS = 8


@dataclass(frozen=True, eq=False)
class Entry:
    """One variant of a recipe, as trained for each fold, and its forecasts from the origins of all folds."""

    recipe: Recipe
    variant: int
    predictors: list[Predictor]
    forecasts: Array
    error: float  # the root mean square over the origins and the leads in focus
    valid_steps: float

    @property
    def standing(self) -> tuple[str, str, float, float]:
        return str(self.predictors[0]), self.recipe.family, self.error, self.valid_steps


class Contest:
    """Each fold holds back one quarter of every recording, the last one first, and trains on the rest."""

    def __init__(self, data: Recordings, folds: int, origins: int, horizon: int, focus: int, by_error: bool) -> None:
        self.data, self.by_error, self.horizon = data, by_error, horizon
        splits = [data.holding_back(3 - fold) for fold in range(folds)]
        # The last quarter is the most like the future, so it has twice the origins of another.
        counts = [origins * (1 if fold else 2) // (folds + 1) for fold in range(folds)]
        self.trials = [Trials.of(split, count, horizon) for split, count in zip(splits, counts, strict=True)]
        self.trials = [trials for trials in self.trials if len(trials.origins)]
        self._training = [trials.data.head() for trials in self.trials]
        self.futures = np.concatenate([trials.futures for trials in self.trials] or [np.empty((0, horizon, 1))])
        self.tested_samples = sum(int(trials.data.held_back.sum()) for trials in self.trials)
        self.focus = focus  # the leads that rank the entries by error
        self.entries: list[Entry] = []
        self.refusals: list[str] = []
        self.tried: set[Recipe] = set()

    def loss(self, entry: Entry) -> float:
        return entry.error if self.by_error else -entry.valid_steps

    def ranked(self, family: str | None = None) -> list[Entry]:
        return sorted((entry for entry in self.entries if family in (None, entry.recipe.family)), key=self.loss)

    def work(self, recipe: Recipe) -> float:
        return len(self.trials) * recipe.work(len(self.data.values), self.data.channels)

    def enter(self, recipes: Iterable[Recipe], n_jobs: int | None, report: Callable[[float], None]) -> None:
        """Try the recipes side by side. One that the data is too short for is passed over."""

        def attempt(recipe: Recipe) -> list[Entry] | str:
            try:
                return self._attempt(recipe)
            except (InputError, np.linalg.LinAlgError) as error:
                return str(error)
            finally:
                report(self.work(recipe))

        recipes = list(recipes)
        self.tried.update(recipes)
        outcomes = map_threads(attempt, recipes, n_jobs)
        self.entries += [entry for outcome in outcomes if isinstance(outcome, list) for entry in outcome]
        self.refusals += [outcome for outcome in outcomes if isinstance(outcome, str)]

    def scores(self, forecasts: Array, futures: Array | None = None) -> tuple[float, float]:
        """The error and the valid steps of forecasts from the contest's origins."""
        errors = capped(forecasts, self.futures if futures is None else futures)
        error = np.sqrt(mean_known(errors[:, : self.focus] ** 2, axis=(0, 1, 2)))
        # Square roots keep a few lucky origins from deciding.
        return float(error), float(np.sqrt(graded_valid_steps(errors)).mean() ** 2)

    def skilful_leads(self) -> int:
        """Up to which lead some entry explains a tenth of the variance."""
        best = np.min([rmse_by_lead(capped(entry.forecasts, self.futures)) for entry in self.entries], axis=0)
        return 2 + int(np.cumsum(np.nan_to_num(1 - (best / (rmse_by_lead(self.futures) + 1e-30)) ** 2) - 0.1).argmax())

    def narrow_focus(self) -> None:
        """Rank by the leads that something can forecast: beyond them errors are noise, and reward only damping."""
        if 3 * (skilful := self.skilful_leads()) < self.focus:
            self.focus = 2 * skilful
            self.entries = [replace(entry, error=self.scores(entry.forecasts)[0]) for entry in self.entries]

    def finals(self, entries: list[Entry], n_jobs: int | None) -> list[Predictor]:
        """The entries trained on all the data, but for any whose closed loop that makes unstable."""

        def refit(recipe: Recipe) -> dict[int, Predictor]:
            return recipe.finals(self.data, {e.variant: e.predictors[0] for e in entries if e.recipe == recipe})

        def is_sound(entry: Entry, predictor: Predictor) -> bool:
            trials = self.trials[0]
            return (
                self.by_error or self.scores(trials.forecasts(predictor), trials.futures)[1] > 0.85 * entry.valid_steps
            )

        recipes = list(dict.fromkeys(entry.recipe for entry in entries))
        refitted = dict(zip(recipes, map_threads(refit, recipes, n_jobs), strict=True))
        pairs = ((entry, refitted[entry.recipe][entry.variant]) for entry in entries)
        return [predictor if is_sound(entry, predictor) else entry.predictors[0] for entry, predictor in pairs]

    def _attempt(self, recipe: Recipe) -> list[Entry]:
        """The best variant and, for the error, a second: the first leads often want a sharper one than the rest."""
        variants = list(zip(*(recipe.variants(training) for training in self._training), strict=False))
        contenders = list(range(len(variants)))
        if len(variants) > 2:
            # A few origins are enough to drop most variants.
            few = [trials.thinned(max(len(trials.origins) // 4, _SCREENING_ORIGINS)) for trials in self.trials]
            screened = sorted((self._entry(recipe, number, variants, few) for number in contenders), key=self.loss)
            early = np.concatenate([trials.futures for trials in few])[:, : max(self.focus // 4, 1)]
            sharpest = min(screened, key=lambda entry: self.scores(entry.forecasts[:, : early.shape[1]], early)[0])
            order = [screened[0], sharpest if self.by_error else screened[1], screened[1]]
            contenders = list(dict.fromkeys(entry.variant for entry in order))[:2]
        entries = sorted((self._entry(recipe, number, variants, self.trials) for number in contenders), key=self.loss)
        return entries if self.by_error else entries[:1]

    def _entry(self, recipe: Recipe, number: int, variants: list[tuple[Predictor, ...]], folds: list[Trials]) -> Entry:
        predictors = list(variants[number])
        forecasts = np.concatenate([trials.forecasts(each) for each, trials in zip(predictors, folds, strict=True)])
        futures = np.concatenate([trials.futures for trials in folds])
        return Entry(recipe, number, predictors, forecasts, *self.scores(forecasts, futures))
