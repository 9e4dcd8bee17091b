"""From rows to a trained network: the paper's way, and the default way."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.seeds import as_seed, stream
from phasecast.evolution.competition import History, Outcome
from phasecast.evolution.crew import Crew
from phasecast.evolution.fitness import Problem
from phasecast.evolution.linear_part import LinearPart
from phasecast.evolution.network import Architecture, Network
from phasecast.evolution.search import Search

MIN_ROWS = 10
_FOLDS = 5
_ROWS_FOR_ONE_FOLD = 5000  # from here on, one held-back fifth is evidence enough, and is not missed in training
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


def train_as_published(inputs: Array, targets: Array, search: Search, output: str, crew: Crew) -> Training:
    """The bare network, on the data as given."""
    architecture = Architecture(inputs.shape[1], int(search.hidden), output)
    outcome = search.run(Problem(architecture, inputs, targets), crew)
    return _summary(Network.plain(architecture, outcome.weights), 1.0, [outcome])


def train_on_residual(inputs: Array, targets: Array, search: Search, crew: Crew) -> Training:
    """The linear part, plus a network on its residual that is shrunk by as much as held-back rows demand.

    Half of the budget evolves the network on all rows, and the other half five networks that each miss a fifth of them.
    With many rows, or a budget too small to split, one of those five has the whole budget and is the result.
    """
    rows, architecture = len(targets), Architecture(inputs.shape[1], int(search.hidden), shortcuts=True)
    # Short runs of rows: neighbours in time are held back together, and sorted rows still cover every fold.
    folds = np.arange(rows) // max(rows // 200, 1) % _FOLDS
    share = search.evaluations // (2 * _FOLDS)
    if share >= _CYCLES_A_FOLD * search.least_budget(architecture) and rows < _ROWS_FOR_ONE_FOLD:
        seeds = stream(search.seed, "folds")
        plan = [(folds < 0, replace(search, evaluations=search.evaluations - _FOLDS * share))]
        for fold in range(_FOLDS):
            plan.append((folds == fold, replace(search, evaluations=share, seed=as_seed(seeds))))
    else:
        plan = [(folds == _FOLDS // 2, search)]

    linear = LinearPart.fit(inputs, targets)

    def evolve(part: tuple[Mask, Search], hands: Crew) -> Outcome:
        kept = ~part[0]
        return part[1].run(Problem(architecture, linear.inputs[kept], linear.residual[kept], _PENALTY), hands)

    outcomes = crew.map(evolve, plan)
    low, high = linear.residual.min(), linear.residual.max()
    bounds = np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
    networks = [replace(Network.plain(architecture, outcome.weights), bounds=bounds) for outcome in outcomes]
    corrections = np.zeros(rows)
    for (held, _), network in zip(plan, networks, strict=True):
        corrections[held] = network.predict(linear.inputs[held])
    trust = shrinkage(corrections, linear.residual)
    return _summary(linear.plus(networks[0], trust), trust, outcomes)


def shrinkage(corrections: Array, residual: Array) -> float:
    """The factor in [0, 1] for corrections of unseen rows: their least-squares factor, less a share for its doubt."""
    power, agreement = corrections @ corrections, corrections @ residual
    if agreement <= 0 or power == 0:
        return 0.0
    factor = agreement / power
    # Its squared relative error, by leaving each row out, so that one lucky row is no evidence.
    left_out = (residual - factor * corrections) / np.maximum(1 - corrections**2 / power, 1e-12)
    doubt = np.sum((corrections * left_out / agreement) ** 2)
    return float(np.clip(factor * (1 - _EVIDENCE * doubt), 0, 1))


def _summary(network: Network, trust: float, outcomes: list[Outcome]) -> Training:
    spent = sum(int(outcome.history.evaluations[-1]) for outcome in outcomes)
    return Training(network, outcomes[0].history, trust, spent, sum(outcome.computed for outcome in outcomes))
