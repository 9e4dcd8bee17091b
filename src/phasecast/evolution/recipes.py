"""From rows to a trained network: the paper's way, and the default way."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.base.seeds import as_seed, stream
from phasecast.evolution.competition import History, Outcome
from phasecast.evolution.fitness import Problem
from phasecast.evolution.gradient import GradientIsland
from phasecast.evolution.linear_part import LinearPart
from phasecast.evolution.network import Architecture, Network
from phasecast.evolution.pool import ThreadPool
from phasecast.evolution.search import IslandSearch

MIN_ROWS = 10
_FOLDS = 5
_ROWS_FOR_ONE_FOLD = 5000  # from here on, one validation fifth is evidence enough, and is not missed in training
_ROWS_A_WEIGHT, _LEAST_SAMPLE = 35, 1000  # more rows than these change a search little
_MONITORED_ROWS = 2000
_SEARCH_SHARE = 0.8  # of the budget; the rest is kept for the descents
_CLEAR_GAIN, _WIDENING = 5, 10
_CYCLES_A_FOLD = 8
_PENALTY = 1.0
_EVIDENCE = 4.0  # the squared t statistic below which a network counts for nothing
_MARGIN = 0.5  # how far, in ranges of the training residual, the network may go beyond that range


@dataclass(frozen=True, eq=False)
class Training:
    network: Network
    history: History  # of the search that gave the network
    trust: float
    spent: int  # these two include the searches that validate it
    computed: int


def train_as_published(inputs: Array, targets: Array, search: IslandSearch, output: str, pool: ThreadPool) -> Training:
    """The bare network, on the data as given."""
    architecture = Architecture(inputs.shape[1], int(search.hidden), output)
    outcome = search.run(Problem(architecture, inputs, targets), pool)
    return _summary(Network.plain(architecture, outcome.weights), 1.0, [outcome])


def train_on_residual(inputs: Array, targets: Array, search: IslandSearch, pool: ThreadPool) -> Training:
    """The linear part, plus a network on its residual that is shrunk by as much as validation rows demand."""
    rows, architecture = len(targets), Architecture(inputs.shape[1], int(search.hidden), shortcuts=True)
    # Short runs of rows: neighbours in time fall in the same fold, and sorted rows still cover every fold.
    folds = np.arange(rows) // max(rows // 200, 1) % _FOLDS
    cycles, sample = search.evaluations // search.least_budget(architecture), _sample_size(architecture)
    linear = LinearPart.fit(inputs, targets)
    problem, validation = Problem(architecture, linear.inputs, linear.residual, _PENALTY), folds == _FOLDS // 2
    # Islands without a gradient cross long plateaus, so a stall is no reason to stop them.
    if "gradient" in search.names and rows >= min(sample, _ROWS_FOR_ONE_FOLD) and cycles >= _CYCLES_A_FOLD:
        training = _sampled(problem, validation, search, pool)
    elif cycles >= 2 * _FOLDS * _CYCLES_A_FOLD and rows < _ROWS_FOR_ONE_FOLD:
        training = _cross_validated(problem, folds, search, pool)
    else:
        outcome = search.run(problem.on(~validation), pool)
        trust = _trust(problem, outcome.weights, validation)
        training = _summary(_bounded(problem, outcome.weights), trust, [outcome])
    return replace(training, network=linear.plus(training.network, training.trust))


def _cross_validated(problem: Problem, folds: Indices, search: IslandSearch, pool: ThreadPool) -> Training:
    """Half of the budget evolves the network on all rows, and the other half five networks that each miss a fold."""
    share, seeds = search.evaluations // (2 * _FOLDS), stream(search.seed, "folds")
    plan = [(folds < 0, replace(search, evaluations=search.evaluations - _FOLDS * share))]
    plan += [(folds == fold, replace(search, evaluations=share, seed=as_seed(seeds))) for fold in range(_FOLDS)]
    outcomes = pool.map(lambda part, threads: part[1].run(problem.on(~part[0]), threads), plan)
    networks = [_bounded(problem, outcome.weights) for outcome in outcomes]
    corrections = np.zeros(len(folds))
    for (validation, _), network in zip(plan, networks, strict=True):
        corrections[validation] = network.predict(problem.inputs[validation])
    return _summary(networks[0], shrinkage(corrections, problem.targets), outcomes)


def _sampled(problem: Problem, validation: Mask, search: IslandSearch, pool: ThreadPool) -> Training:
    """A search on a sample of the rows finds the basin, and ends when its validation error stalls.

    A descent on the training rows then gives the network that is validated, and one on all rows the result.
    """
    net, random = problem.architecture, stream(search.seed, "rows")
    kept, sample = random.permutation(np.flatnonzero(~validation)), _sample_size(net)
    monitored = problem.on(random.permutation(np.flatnonzero(validation))[:_MONITORED_ROWS])
    blank = _bounded(problem, np.zeros(net.size))

    def error(weights: Array) -> float:
        network = replace(Network.plain(net, weights), bounds=blank.bounds)
        return float(np.sqrt(np.mean((network.predict(monitored.inputs) - monitored.targets) ** 2)))

    budget = int(_SEARCH_SHARE * search.evaluations)
    outcomes = [replace(search, evaluations=budget).run(problem.on(kept[:sample]), pool, error)]
    left = budget - int(outcomes[0].history.evaluations[-1])
    # Fitting the noise costs about weights / rows of the variance. A gain near that needs more rows to be seen.
    faint = error(outcomes[0].weights) ** 2 * (1 + _CLEAR_GAIN * net.size / sample) > np.mean(monitored.targets**2)
    if faint and len(kept) >= 2 * sample and left >= search.least_budget(net):
        wider, quiet = problem.on(kept[: _WIDENING * sample]), replace(pool, pace=lambda _: pool.pace(0))
        outcomes.insert(0, replace(search, evaluations=left).run(wider, quiet, error))

    def descend(rows: Problem, start: Array, allowance: float) -> tuple[Array, int, int]:
        island = GradientIsland(rows, random)
        island.descend(start, allowance, pool.pace)
        return island.weights, island.spent, island.computed

    found = _summary(blank, 0.0, outcomes)
    allowance = (search.evaluations - found.spent) / 2
    validated, *first = descend(problem.on(~validation), outcomes[0].weights, allowance)
    final, *second = descend(problem, validated, allowance)
    pool.pace(search.evaluations - budget)
    spent, computed = map(sum, zip((found.spent, found.computed), first, second, strict=True))
    return Training(_bounded(problem, final), found.history, _trust(problem, validated, validation), spent, computed)


def _sample_size(architecture: Architecture) -> int:
    return max(_ROWS_A_WEIGHT * architecture.size, _LEAST_SAMPLE)


def _trust(problem: Problem, weights: Array, validation: Mask) -> float:
    return shrinkage(_bounded(problem, weights).predict(problem.inputs[validation]), problem.targets[validation])


def _bounded(problem: Problem, weights: Array) -> Network:
    low, high = problem.targets.min(), problem.targets.max()
    bounds = np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
    return replace(Network.plain(problem.architecture, weights), bounds=bounds)


def shrinkage(corrections: Array, residual: Array) -> float:
    """The factor in [0, 1] for corrections of unseen rows: their least-squares factor, less a share for its error."""
    power, agreement = corrections @ corrections, corrections @ residual
    if agreement <= 0 or power == 0:
        return 0.0
    factor = agreement / power
    # The factor's relative error comes from leaving each row out, so that one lucky row is no evidence.
    left_out = (residual - factor * corrections) / np.maximum(1 - corrections**2 / power, 1e-12)
    squared_error = np.sum((corrections * left_out / agreement) ** 2)
    return float(np.clip(factor * (1 - _EVIDENCE * squared_error), 0, 1))


def _summary(network: Network, trust: float, outcomes: list[Outcome]) -> Training:
    spent = sum(int(outcome.history.evaluations[-1]) for outcome in outcomes)
    return Training(network, outcomes[0].history, trust, spent, sum(outcome.computed for outcome in outcomes))
