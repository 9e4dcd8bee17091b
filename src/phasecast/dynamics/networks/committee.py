"""The final networks for a driven system, which have seen all of its record."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from phasecast.base.parallel import map_threads
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.holdout import Holdout
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.dynamics.networks.search import NetworkSearch
from phasecast.dynamics.networks.settings import Settings
from phasecast.dynamics.networks.trainer import by_free_run, traced

SHORT = 1500  # samples
_MOST_BAGS, _BAGGED_SAMPLES = 6, 6500
_MEMBERS_ON_LONG = 5
_STEPS, _STEPS_ON_LONG = 15, 5
_DERIVATIVES = 10_000_000  # values × weights. More would gain about a percent
_SURPRISE = 1.25  # times the error in training
_ASTRAY = 2.0  # times the lower quartile of the errors


def committee(experiment: Experiment, settings: Settings, turn: float = 0.0) -> list[StateSpaceNetwork]:
    """The best networks of a search. A short record cannot spare the blocks that this held out."""
    networks = [each.network for each in NetworkSearch(experiment, settings, turn).run().committee]
    return carried_over(networks, experiment, settings) if len(experiment) <= SHORT else networks


def refitted(networks: list[StateSpaceNetwork], experiment: Experiment, settings: Settings) -> list[StateSpaceNetwork]:
    """A committee for more of its record.

    If a short record's new part surprises it, several new searches replace it, each with other blocks held out.
    """
    whole = Holdout.whole(experiment)
    if len(experiment) > SHORT or np.median([whole.error(each) / np.sqrt(each.noise) for each in networks]) < _SURPRISE:
        return carried_over(networks, experiment, settings)
    count = min(_MOST_BAGS, _BAGGED_SAMPLES // len(experiment))
    bags = (committee(experiment, replace(settings, seed=settings.seed + bag), bag / count) for bag in range(count))
    return _sound({network: whole.error(network) for bag in bags for network in bag})


def carried_over(
    networks: list[StateSpaceNetwork], experiment: Experiment, settings: Settings
) -> list[StateSpaceNetwork]:
    """Networks trained further on an experiment, the best first, without those that go astray in one run through it.

    A long record holds larger swings than the search saw, so it shows which few networks extrapolate best.
    """
    whole, is_long = Holdout.whole(experiment), len(experiment) > SHORT
    errors = dict(zip(networks, map_threads(whole.error, networks, settings.jobs), strict=True))

    def finished(network: StateSpaceNetwork) -> tuple[float, StateSpaceNetwork]:
        part = experiment.tail(_DERIVATIVES // (len(network.weights) * experiment.channels))
        trained = by_free_run(traced(network, part), part, _STEPS_ON_LONG if is_long else _STEPS).network
        return min((whole.error(trained), trained), (errors[network], network), key=itemgetter(0))

    chosen = sorted(networks, key=errors.__getitem__)
    derivatives = np.cumsum([len(each.weights) * experiment.values.size for each in chosen])
    chosen = chosen[: _MEMBERS_ON_LONG if is_long else max(int(np.searchsorted(derivatives, _DERIVATIVES / 4)), 3)]
    return _sound({network: error for error, network in map_threads(finished, chosen, settings.jobs)})


def _sound(errors: dict[StateSpaceNetwork, float]) -> list[StateSpaceNetwork]:
    limit = _ASTRAY * np.quantile(list(errors.values()), 0.25, method="lower")
    return [network for network in sorted(errors, key=errors.__getitem__) if errors[network] <= limit]
