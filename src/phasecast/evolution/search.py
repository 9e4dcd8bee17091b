"""The options of a search, checked, and the islands that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass

from phasecast.base.checks import check_choice, check_count
from phasecast.base.errors import InputError
from phasecast.base.seeds import stream
from phasecast.evolution.competition import Island, Outcome, Validator, compete
from phasecast.evolution.cooperation import LEAN_STEP_COST, PUBLISHED_STEP_COST, CooperativeIsland
from phasecast.evolution.fitness import Problem
from phasecast.evolution.g3pcx import MAX_POPULATION, MIN_POPULATION
from phasecast.evolution.gradient import GradientIsland
from phasecast.evolution.groupings import LEVELS, Grouping, groups_of
from phasecast.evolution.network import Architecture
from phasecast.evolution.pool import ThreadPool

DEFAULT_ISLANDS = ("synapse", "neuron", "gradient")
MAX_WEIGHTS = 3000
MAX_ISLANDS = 64


@dataclass(frozen=True)
class IslandSearch:
    """See `CoevolvedRegressor` for the options."""

    hidden: int = 5
    islands: Sequence[Grouping] = DEFAULT_ISLANDS
    depth: int = 1
    evaluations: int = 100_000
    phase_length: int = 2000
    population: int = 300
    published: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("hidden", self.hidden, maximum=MAX_WEIGHTS)
        check_count("depth", self.depth, maximum=10_000)
        check_count("evaluations", self.evaluations)
        check_count("phase_length", self.phase_length)
        check_count("population", self.population, MIN_POPULATION, MAX_POPULATION)
        if not isinstance(self.islands, list | tuple) or not 1 <= len(self.islands) <= MAX_ISLANDS:
            raise InputError(
                f'islands must be a tuple of 1 to {MAX_ISLANDS} islands, such as ("neuron",), not {self.islands!r}.'
            )
        for island in self.islands:
            if isinstance(island, str):
                check_choice("An island", island, [*LEVELS, "gradient"])

    def least_budget(self, architecture: Architecture) -> int:
        """The budget whose even split pays for one cycle of each island."""
        check_count("The number of weights (about hidden × inputs)", architecture.size, maximum=MAX_WEIGHTS)
        step_cost = PUBLISHED_STEP_COST if self.published else LEAN_STEP_COST
        groupings = [island for island, name in zip(self.islands, self.names, strict=True) if name != "gradient"]
        costs = [len(groups_of(grouping, architecture)) * self.depth * step_cost for grouping in groupings]
        costs += [architecture.size + 1] * self.names.count("gradient")
        return len(costs) * max(costs)

    @property
    def names(self) -> list[str]:
        return [island if isinstance(island, str) else "custom" for island in self.islands]

    def run(self, problem: Problem, pool: ThreadPool, validator: Validator | None = None) -> Outcome:
        if self.evaluations < (least := self.least_budget(problem.architecture)):
            raise InputError(
                f"A budget of {self.evaluations:,} evaluations is below one cycle of each island. "
                f"Raise evaluations to at least {least:,}, or lower hidden or depth."
            )
        islands = pool.map(lambda place, _: self._build(problem, place), range(len(self.islands)))
        budget = int(self.evaluations), int(self.phase_length)
        return compete(islands, self.names, *budget, not self.published, pool, validator)

    def _build(self, problem: Problem, place: int) -> Island:
        random = stream(self.seed, f"island {place}")
        if self.names[place] == "gradient":
            return GradientIsland(problem, random)
        groups = groups_of(self.islands[place], problem.architecture)
        return CooperativeIsland(
            problem, groups, random, population=int(self.population), depth=int(self.depth), published=self.published
        )
