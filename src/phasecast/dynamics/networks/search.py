"""Find the shape of a network for a driven system: its dead times, its states and its units."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.parallel import map_threads
from phasecast.base.seeds import stream
from phasecast.dynamics.networks import growth
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.holdout import Holdout
from phasecast.dynamics.networks.islands import descend_with
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.dynamics.networks.settings import Settings
from phasecast.dynamics.networks.subspace import dead_times, predictive_states, regress_rates
from phasecast.dynamics.networks.trainer import Trained, by_filter, by_free_run, traced

_HIDDEN = (1, 2, 3, 5, 7, 9)
_WINDOW = 25  # of the subspace method
_SAMPLES = 4000  # on which shapes are compared
_ORDERS_SHARE, _LAYERS_SHARE = 0.45, 0.65  # of the effort, up to the end of those stages
_LINEAR_STEPS, _FILTER_STEPS, _FREE_STEPS = 8, 15, 25
_GAIN, _SMALL_GAIN = 0.05, 0.01  # in the logarithm of the error
_WHITE, _AS_TRAINED = 1.3, 1.3  # the persistence of errors that are noise, and their most growth on held-out data
_IDLE_WAVES, _WAVES_OF_LAYERS = 3, 3
_PARSIMONY = 2.0  # of two networks that are about as good, the smaller extrapolates better
_STATE_CHANCE, _MOST_WEIGHTS = 0.3, 450
_CLOSE, _DOUBT, _MOST_MEMBERS = 0.2, 2.5, 15  # the less data there is for each weight, the less a lead in score means

Job = Callable[[], Trained]


class NetworkSearch:
    """A network's score is the mean logarithm of its held-out and its training error, plus its optimism.

    The held-out error alone would hang on one or two events of a short record.

    Effort is counted and not timed, and jobs run in fixed waves, so the result does not depend on the number of cores.
    """

    def __init__(self, experiment: Experiment, settings: Settings, turn: float = 0.0) -> None:
        self.settings, self.holdout = settings, Holdout.of(experiment, turn)
        self.training = self.holdout.training
        self.part = self.training.tail(_SAMPLES)
        self.scores: dict[Trained, float] = {}
        self.spent, self._draws = 0.0, count()
        self._linear: dict[int, Trained] = {}

    @property
    def best(self) -> Trained:
        return min(self.scores, key=self.scores.__getitem__)

    @property
    def best_linear(self) -> Trained:
        return min((each for each in self.scores if not each.network.units), key=self.scores.__getitem__)

    @property
    def committee(self) -> list[Trained]:
        """The networks that are nearly as good as the best, which comes first."""
        ranked = sorted(self.scores, key=self.scores.__getitem__)[:_MOST_MEMBERS]
        limit = self.scores[ranked[0]] + _CLOSE + _DOUBT * ranked[0].optimism
        return [each for each in ranked if self.scores[each] <= limit]

    def run(self) -> NetworkSearch:
        self._choose_order()
        if self.scores[self.best] < self.scores[self.best_linear] - _GAIN:
            self._choose_layer()
            self._grow()
        return self

    @property
    def _is_done(self) -> bool:
        """Whether only noise is left."""
        best = self.best
        return best.persistence < _WHITE and self.holdout.error(best.network) < _AS_TRAINED * best.error

    def _rng(self) -> np.random.Generator:
        return stream(self.settings.seed, f"network {next(self._draws)}")

    def _run(self, jobs: Sequence[Job]) -> list[Trained]:
        results = map_threads(lambda job: job(), jobs, self.settings.jobs)
        self.spent += sum(each.effort for each in results)
        self.scores |= {
            each: np.log(self.holdout.error(each.network) * each.error) / 2 + _PARSIMONY * each.optimism
            for each in results
        }
        return results

    def _choose_order(self) -> None:
        """More and more hidden states, until twice they have gained nothing."""
        delays, record, misses = self._choose_delays(), np.inf, 0
        for hidden in [self.settings.states - self.part.channels] if self.settings.states else _HIDDEN:
            start = self._linear[hidden] = self._linear_start(hidden, delays)
            jobs = [partial(self._fresh, start, layer, self._rng()) for layer in growth.LAYERS[:2]]
            self._run([*jobs, partial(by_free_run, start, self.part, _LINEAR_STEPS)])
            misses, record = (misses + 1 if self.scores[self.best] > record - _GAIN else 0), self.scores[self.best]
            if misses > 1 or self._is_done or self.spent > _ORDERS_SHARE * self.settings.effort:
                return

    def _choose_delays(self) -> Indices:
        """Dead times must prove themselves in a free run."""
        delays = dead_times(self.part)
        if not delays.any():
            return delays
        records = []
        for start in (self._linear_start(_HIDDEN[1], each) for each in (0 * delays, delays)):
            tries = self._run([partial(self._fresh, start, layer, self._rng()) for layer in growth.LAYERS[:2]])
            records.append(min(map(self.scores.pop, tries)))
        return delays * (records[1] < records[0] - _GAIN)

    def _choose_layer(self) -> None:
        """Each other kind of unit at the best order, and then the usual kinds again, from other first weights."""
        layers = growth.LAYERS[2:]
        # A short record gains more from a large committee than from growth.
        for wave in range(_WAVES_OF_LAYERS if len(self.part) < len(self.training) else _MOST_MEMBERS):
            start = self._linear[self.best.network.states - self.part.channels]
            self._run([partial(self._fresh, start, layer, self._rng()) for layer in layers])
            if self.spent > _LAYERS_SHARE * self.settings.effort or (wave and self._is_done):
                return
            layers = growth.LAYERS[wave % 2 :][:2]

    def _grow(self) -> None:
        """Go on with all samples, and add a few units or a state for as long as that gains."""
        leaders, idle = self.committee[:2], 0
        self._run([partial(self._lengthened, each.network) for each in leaders])
        while idle < _IDLE_WAVES and self.spent < self.settings.effort and not self._is_done:
            parent = self.best
            start = traced(parent.network, self.training)
            children = self._run([partial(self._grown, start, self._rng()) for _ in range(2)])
            idle = idle + 1 if self.scores[self.best] > self.scores[parent] - _SMALL_GAIN else 0
            for child in children:  # one that gained nothing would only repeat its parent's vote
                if self.scores[child] >= self.scores[parent]:
                    del self.scores[child]

    def _linear_start(self, hidden: int, delays: Indices) -> Trained:
        part = self.part.delayed(delays)
        path = predictive_states(part, max(min(_WINDOW, len(part) // 20), hidden))[:, : part.channels + hidden]
        linear = regress_rates(part, path, growth.sources_of(path, part.inputs), is_flow=False)
        start = by_filter(
            StateSpaceNetwork.without_units(linear, self.settings.stops, delays, False), self.part, _LINEAR_STEPS // 2
        )
        self.spent += start.effort
        return replace(start, effort=0.0)

    def _fresh(self, start: Trained, layer: growth.Layer, rng: np.random.Generator) -> Trained:
        network = growth.with_layer(start.network, layer, _sources(start, self.part), rng)
        descend = partial(descend_with, self.settings.islands, rng=rng)
        return by_free_run(
            by_filter(network, self.part, _FILTER_STEPS, descend), self.part, _FREE_STEPS, descend=descend
        )

    def _lengthened(self, network: StateSpaceNetwork) -> Trained:
        return by_free_run(traced(network, self.training), self.training, _FILTER_STEPS)

    def _grown(self, start: Trained, rng: np.random.Generator) -> Trained:
        network, path, sources = start.network, start.path, _sources(start, self.training)
        if len(network.weights) < _MOST_WEIGHTS and rng.random() < _STATE_CHANCE and not self.settings.states:
            network, path = growth.with_state(network, sources, rng), np.pad(path, ((0, 0), (0, 1)))
        elif len(network.weights) < _MOST_WEIGHTS:
            network = growth.with_layer(network, growth.LAYERS[rng.integers(3)]._replace(size=2), sources, rng)
        descend = partial(descend_with, self.settings.islands, rng=rng)
        return by_free_run(replace(start, network=network, path=path), self.training, _FREE_STEPS, descend)


def _sources(trained: Trained, experiment: Experiment) -> Array:
    return growth.sources_of(trained.path, experiment.delayed(trained.network.delays).inputs)
