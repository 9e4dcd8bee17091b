"""Networks that are trained through their filter alone: for the next few steps, and for chaos, where runs diverge."""

from dataclasses import replace

import numpy as np

from phasecast.base.seeds import stream
from phasecast.dynamics.networks import growth
from phasecast.dynamics.networks.criteria import Innovations
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.islands import descend_with
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.dynamics.networks.settings import Settings
from phasecast.dynamics.networks.subspace import predictive_states, regress_rates

_STATES, _WEIGHTS = 5, 200
_GAIN, _RIDGE, _WINDOW = 0.7, 1e-3, 0.75  # of the first units, their first regression, and the states, in periods
# The values, the steps, the disturbance and the noise of each round. The filter trusts the network more and more.
_ROUNDS = ((1200, 30, 1e-3, 1e-3), (2400, 20, 1e-5, 1e-4))
_VALUES, _STEPS = 5000, 8
_DISTURBANCES = 10.0 ** np.arange(-4, 3)  # over the noise


def autonomous_network(experiment: Experiment, period: float, settings: Settings, budget: float) -> StateSpaceNetwork:
    """A flow with more states than a system of few dimensions has, which opens a way out of many local minima."""
    channels, rng = experiment.channels, stream(settings.seed, "network")
    states, part = settings.states or max(_STATES - channels // 3, channels + 1), experiment.tail(_VALUES)
    path = predictive_states(part, max(int(min(_WINDOW * period, len(part) / 10)), 2 * states))[:, :states]
    sources = growth.sources_of(path, part.inputs)
    layer = growth.STEPS._replace(size=max(_WEIGHTS // (2 * states + 4), growth.STEPS.size), gain=_GAIN)
    network = StateSpaceNetwork.without_units(
        np.zeros((states, states + 1)), settings.stops, np.zeros(0, np.int64), True
    )
    network = growth.with_layer(network, layer, sources, rng)
    weights = regress_rates(part, path, np.hstack([sources, growth.unit_outputs(network, sources)]), True, _RIDGE)
    network = replace(network, linear=weights[:, : states + 1], outer=weights[:, states + 1 :])
    for values, steps, disturbance, noise in _ROUNDS:
        criterion = Innovations(part.tail(int(values / np.sqrt(channels))))
        start = criterion.start(replace(network, disturbance=disturbance, noise=noise))
        network = descend_with(settings.islands, criterion, start, int(np.ceil(steps * budget)), rng).network
    return tracker(network, experiment)


def tracker(network: StateSpaceNetwork, experiment: Experiment) -> StateSpaceNetwork:
    """The network with its most likely filter, and trained a little further through that."""
    criterion = Innovations(experiment.delayed(network.delays).tail(int(_VALUES / np.sqrt(experiment.channels))))

    def tuned(network: StateSpaceNetwork) -> StateSpaceNetwork:
        noise = min(criterion.start(network).mean_square, 1.0)
        others = (
            replace(network, noise=noise / (1 + ratio), disturbance=noise * ratio / (1 + ratio))
            for ratio in _DISTURBANCES
        )
        return min(network, *others, key=lambda each: criterion.start(each).loss)

    return tuned(criterion.descend(criterion.start(tuned(network)), _STEPS).network)
