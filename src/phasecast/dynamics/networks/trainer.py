"""Take one network from a first guess to its optimum, by either criterion."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.networks.criteria import Criterion, FreeRun, Innovations, Position
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.phase_space.signal import autocorrelation

_SHORT_RUNS = 60, 250, 1000  # steps
_FAR_OFF, _LOST = 2.0, 1.0  # an error over that of shorter runs, and one in standard deviations
# The filter's disturbance at first, and then once it may trust the network, beside a noise of 0.01.
_LOOSE, _TIGHT, _NOISE = 1e-3, 1e-5, 1e-2
_USUAL_DISTURBANCE = 0.01  # of the noise
_LAGS = 100

Descend = Callable[[Criterion, Position, int], Position]


@dataclass(frozen=True, eq=False)
class Trained:
    """A network, its states and its root mean square error on the experiment, and the effort that it took.

    `persistence` is how many errors in a row count as one, and `optimism` the logarithm of the factor by which the
    error should be larger on new data.
    """

    network: StateSpaceNetwork
    path: Array
    error: float
    persistence: float
    optimism: float
    effort: float

    @classmethod
    def of(cls, criterion: Criterion, end: Position, path: Array, effort: float) -> Trained:
        network = replace(end.network, noise=end.mean_square, disturbance=_USUAL_DISTURBANCE * end.mean_square)
        errors = np.nan_to_num(end.errors * end.weights).reshape(-1, network.channels)
        lags = min(_LAGS, len(errors) // 10)
        persistence = max(np.mean([2 * np.square(autocorrelation(each, lags)).sum() - 1 for each in errors.T]), 1.0)
        # Akaike's final prediction error. A change of the hidden states' coordinates is no freedom.
        free = len(network.weights) - (network.states - network.channels) * (network.states + 1)
        optimism = np.log1p(2 * free * persistence / criterion.count) / 2
        measures = map(float, (np.sqrt(end.mean_square), persistence, optimism, effort + criterion.effort))
        return cls(*network.whitened(path), *measures)


def by_filter(
    network: StateSpaceNetwork, experiment: Experiment, steps: int, descend: Descend = Criterion.descend
) -> Trained:
    """With so many steps for each setting of the filter."""
    criterion = Innovations(experiment.delayed(network.delays))
    for disturbance in (_LOOSE, _TIGHT):
        end = descend(criterion, criterion.start(replace(network, disturbance=disturbance, noise=_NOISE)), steps)
        network = end.network
    return Trained.of(criterion, end, criterion.path(network), 0.0)


def by_free_run(start: Trained, experiment: Experiment, steps: int, descend: Descend = Criterion.descend) -> Trained:
    """Go on from a network whose path covers the experiment, to one free run through each whole recording.

    Short runs lead there where the whole one is still far off. They cannot be the end: with a free start for each, a
    slow and unstable state can follow a sensor's drift.
    """
    network, path, effort = start.network, start.path, start.effort
    experiment = experiment.delayed(network.delays)
    whole = FreeRun(experiment, len(experiment))
    for length in _SHORT_RUNS:
        short = FreeRun(experiment, length)
        here = short.start(network, path)
        if whole.start(network, path).mean_square > _FAR_OFF**2 * here.mean_square or here.mean_square > _LOST**2:
            here = descend(short, here, steps // 2 + 1)
            network, path = here.network, short.path(here, path)
        effort += short.effort
    end = descend(whole, whole.start(network, path), steps)
    return Trained.of(whole, end, whole.path(end, path), effort)


def traced(network: StateSpaceNetwork, experiment: Experiment) -> Trained:
    """A network as it is, with its filter's path through another experiment."""
    criterion = Innovations(experiment.delayed(network.delays))
    return Trained.of(criterion, criterion.start(network), criterion.path(network), 0.0)
