"""The order in which a search spends its budget."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from phasecast.base.seeds import stream
from phasecast.forecast.models.last_value import LastValue
from phasecast.forecast.models.linear import Autoregression
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.search.contest import Contest
from phasecast.forecast.search.space import DRIVEN_FAMILIES, Space
from phasecast.forecast.trials import capped

_WAVE = 4  # recipes tried side by side: fixed, so that the result does not depend on the number of cores
_FIXED_FAMILIES = ("last value", "trend", "linear", "seasonal", "flow", "conceptor", "coevolved")
_NETWORKS_BUDGET = 2  # below it, those two gain less than the trials that they displace
_LINEAR_FAMILIES = ("last value", "trend", "linear", "seasonal", "direct")
_EXACT = 1e-9
_DETERMINISTIC = 1e-3


def default_allowance(samples: int, folds: int) -> float:
    """The work that a budget of 1 buys."""
    return 1100 + 500 * (folds - 1) + 0.7 * min(samples, 8500)


class Strategy:
    """Baselines first, then each family's first guesses, then variations of the winners until the work is spent."""

    def __init__(self, contest: Contest, space: Space, allowance: float, n_jobs: int | None) -> None:
        self.contest, self.space, self.n_jobs = contest, space, n_jobs
        self.report: Callable[[float], None] = lambda work: None
        self.allowance, self.spent = allowance, 0.0

    def search_all(self, may_switch: bool) -> None:
        """If `may_switch`, the objective follows from whether the series proves deterministic."""
        space, traits, contest = self.space, self.space.traits, self.contest
        self.attempt([LastValue(), Autoregression()], share=np.inf, until_solved=False)
        self.attempt(space.trends(), share=np.inf)
        if not traits.clean:
            self.attempt(space.seasonals()[:1], share=np.inf)
        if not traits.flowing:  # a map is rough, however clean it is
            self.attempt(space.probes())
        if traits.clean or self.is_deterministic():
            contest.by_error &= not may_switch
            self._identify(share=0.53)
            if self.is_solved() and space.channels > 1:
                # A simulation may be a flow only to its integrator's error, and yet a map to the last digit.
                self.attempt(space.polynomials()[:2], share=0.8, until_solved=False)
            self.attempt(_interleave(space.reservoirs(), space.polynomials(), space.smooth_kernels()), share=0.94)
            self.attempt([*space.analogues()[:4:2], *space.seasonals()[:1]], share=0.97)
        if not self.is_deterministic():
            contest.by_error |= may_switch
            if traits.clean and contest.by_error:
                # It was only smooth, as a filtered signal is, and the models that suit it have not been tried yet.
                self.spent = min(self.spent, 0.4 * self.allowance)
            families = space.analogues(), space.directs(), space.kernels(), space.recent_analogues(), space.seasonals()
            self.attempt(_interleave(*families), share=0.95 if traits.clean else 0.5 if contest.by_error else 0.2)
            contest.narrow_focus()
            if self._nonlinear_gain() > (1.4 if contest.by_error else 1.1):
                self._identify(share=0.8)
                self.attempt(space.reservoirs(), share=0.9)
        if self.allowance >= _NETWORKS_BUDGET * default_allowance(len(contest.data.values), len(contest.trials)):
            self.attempt(space.first_guesses("conceptor") + space.first_guesses("coevolved"))
        self.evolve()

    def is_chaos_past_its_horizon(self, horizon: int) -> bool:
        """Whether a lightly noisy series is deterministic, and is to be forecast far beyond where any model can.

        The least error would then be that of the mean, and what the user can have is the longest valid time.
        """
        traits = self.space.traits
        if traits.clean or not traits.flowing or horizon < 8 * traits.period:
            return False
        self.attempt([LastValue(), Autoregression(), *self.space.analogues()[:4]], share=0.3)
        if not self.contest.entries or self._nonlinear_gain() < 2:
            return False
        skilful = self.contest.skilful_leads()
        # Some chaos keeps its rhythm, and so a trace of skill, at every lead.
        return horizon > 25 * traits.period or skilful < min(horizon / 4, 0.9 * self.contest.horizon)

    def search_families(self, families: Sequence[str]) -> None:
        guesses = _interleave(*map(self.space.first_guesses, families))
        self.attempt(guesses[: len(families)], share=np.inf)
        self.attempt(guesses, share=1.0 if families == ["flow"] else 0.7, wave=2)
        self.evolve()

    def is_deterministic(self) -> bool:
        """Whether the next sample is all but certain, and by more than the smoothness that a linear model exploits."""
        precise = self.space.traits.clean or self.one_step_error() < _DETERMINISTIC
        return self.is_solved() or (precise and self._nonlinear_gain() > 1.5)

    def one_step_error(self) -> float:
        """The least typical error of any entry one step ahead."""
        errors = (capped(entry.forecasts[:, 0], self.contest.futures[:, 0]) for entry in self.contest.entries)
        return min((float(np.nan_to_num(np.abs(error)).mean()) for error in errors), default=np.inf)

    def is_solved(self) -> bool:
        """Whether the best entry is as exact as the data, so that more search cannot help."""
        if not self.contest.entries:
            return False
        best = self.contest.ranked()[0]
        errors = np.nan_to_num(np.abs(capped(best.forecasts, self.contest.futures)))
        return bool(errors[:, 0].mean() < _EXACT and best.valid_steps > min(self.contest.horizon / 2, 20))

    def attempt(
        self, recipes: Iterable[Recipe], share: float = 1.0, wave: int = _WAVE, until_solved: bool = True
    ) -> None:
        """Try those of the recipes that fit in this share of the allowance."""
        waiting = [
            recipe for recipe in dict.fromkeys(map(self.space.pinned, recipes)) if recipe not in self.contest.tried
        ]
        if self.space.driven:
            waiting = [recipe for recipe in waiting if recipe.family in DRIVEN_FAMILIES]
        while waiting and not (until_solved and self.is_solved()):
            batch: list[Recipe] = []
            while waiting and len(batch) < wave:
                recipe = waiting.pop(0)
                if self.spent + self.contest.work(recipe) <= share * self.allowance:
                    self.spent += self.contest.work(recipe)
                    batch.append(recipe)
            self.contest.enter(batch, self.n_jobs, self.report)

    def evolve(self) -> None:
        """Vary parents drawn from the best entries, and from the best of each family that is not far behind."""
        rng, idle = stream(self.space.seed, "variations"), 0
        while idle < 3 and not self.is_solved():
            ranked = [entry for entry in self.contest.ranked() if entry.recipe.family not in _FIXED_FAMILIES]
            if not ranked:
                return
            families = [entry.recipe.family for entry in ranked]
            within = np.array([families[:place].count(family) for place, family in enumerate(families)])
            losses = np.abs([self.contest.loss(entry) for entry in ranked]) + 1e-300
            behind = np.abs(np.log(losses / losses[0])) / (0.06 if self.contest.by_error else 0.25)
            # Linear models differ little from each other.
            worth = np.where(np.array(families) == "direct", 0.25, 1.0)
            chances = worth * np.exp(-behind - within / (6 if self.contest.by_error else 4))
            parents = rng.choice(len(ranked), _WAVE, p=chances / chances.sum())
            before = self.spent
            self.attempt([self.space.vary(ranked[parent].recipe, rng) for parent in parents])
            idle = idle + 1 if self.spent == before else 0

    def _nonlinear_gain(self) -> float:
        """How many times longer the best nonlinear entry stays valid than the best linear one."""
        best = {True: 1e-9, False: 0.0}
        for entry in self.contest.entries:
            linear = entry.recipe.family in _LINEAR_FAMILIES
            best[linear] = max(best[linear], entry.valid_steps)
        return best[False] / best[True]

    def _identify(self, share: float) -> None:
        if self.space.traits.flowing:
            self.attempt(self.space.whole_flows(), share, wave=1)
            self.attempt(self.space.hidden_flows(), share, wave=2)


def _interleave(*families: list[Recipe]) -> list[Recipe]:
    return [recipe for recipe in chain(*zip_longest(*families)) if recipe]
