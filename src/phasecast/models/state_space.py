"""A state-space network: for a driven system, a committee that is trained on the error of its own free run."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.dynamics.networks.committee import committee, refitted
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.filter_training import autonomous_network, tracker
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.dynamics.networks.settings import Settings
from phasecast.models.blend import Blend
from phasecast.models.last_value import Persistence
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.phase_space.signal import rests_on

MIN_SAMPLES, _SHORTEST_RECORDING = 100, 30
_CONTEXT, _LEAST_HISTORY = 200, 10
_MOST_SIGNALS, _MOST_CHANNELS = 6, 16
# In about microseconds. A longer record can tell more shapes apart.
_BASE_EFFORT, _EFFORT_A_SAMPLE, _MOST_EFFORT = 0.5e6, 3000, 28e6
_NO_STOP = 1e30


@storable("network predictor", "network")
@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    """Runs a network on from the state that its filter finds in each history."""

    network: StateSpaceNetwork

    @property
    def context(self) -> int:
        return _CONTEXT + self.min_history

    @property
    def min_history(self) -> int:
        return max(_LEAST_HISTORY, int(self.network.delays.max(initial=0)) + _LEAST_HISTORY // 2)

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.forecast_with_exog(histories, np.empty((len(histories), horizon, 0)))

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        network, known = self.network, histories.shape[1]
        inputs = np.concatenate([histories[:, :, network.channels :], exog], axis=1)
        times = np.maximum(np.arange(inputs.shape[1])[:, None] - network.delays, 0)
        inputs = inputs[:, times, np.arange(exog.shape[2])]
        pairs = zip(histories[:, :, : network.channels], inputs[:, :known], strict=True)
        starts = np.array([network.filter(*each).path[-1] for each in pairs]).reshape(-1, network.states)
        return np.concatenate([network.run(starts, inputs[:, known - 1 : -1]), exog], axis=2)

    def __str__(self) -> str:
        network = self.network
        words = f"state-space model of {network.states} states"
        words += f" and {network.units} units" if network.units else ", linear"
        return words + (f", dead time {network.delays.max()}" if network.delays.any() else "")


@dataclass(frozen=True)
class StateSpace(Model):
    """With inputs, its variants are a committee, and its best member trained for the next few steps."""

    family, takes_exog, variation_weight, reads_whole = "state space", True, 0.0, True
    states: int | None = None
    islands: tuple[str, ...] = ("gradient",)
    period: float = 40.0
    budget: float = 1.0
    seed: int = 0
    jobs: int | None = field(default=1, compare=False)

    def cost(self, samples: int, channels: int) -> float:
        return 1500.0

    def fit(self, data: Recordings) -> list[Predictor]:
        if len(data.values) < MIN_SAMPLES or data.length < _SHORTEST_RECORDING:
            raise InputError(
                f"A state-space model needs {MIN_SAMPLES * 4 // 3 + 1} samples, in recordings of at least "
                f"{_SHORTEST_RECORDING * 4 // 3}."
            )
        if data.signals > _MOST_SIGNALS or data.channels > _MOST_CHANNELS or (self.states or np.inf) < data.signals:
            raise InputError(
                f"A state-space model takes at most {_MOST_SIGNALS} signals, or {_MOST_CHANNELS} channels with the "
                "covariates, and needs a state for each signal."
            )
        experiment, settings = _experiment(data), self._settings(data)
        if not data.exog:
            return [NetworkPredictor(autonomous_network(experiment, self.period, settings, self.budget))]
        members = committee(experiment, settings)
        return [_median(members), NetworkPredictor(tracker(members[0], experiment))]

    def candidates(self, profile: Profile) -> list[Model]:
        return [replace(self, period=profile.period, budget=profile.budget, seed=profile.seed, jobs=profile.n_jobs)]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"driven": self.candidates(profile)}

    def _refit(self, data: Recordings, validated: dict[int, Any]) -> dict[int, Predictor]:
        experiment, settings = _experiment(data), self._settings(data)
        return {
            variant: _median(refitted([member.network for member in each.members], experiment, settings))
            if data.exog and variant == 0
            else NetworkPredictor(tracker(each.network, experiment))
            for variant, each in validated.items()
        }

    def _settings(self, data: Recordings) -> Settings:
        effort = self.budget * min(_BASE_EFFORT + _EFFORT_A_SAMPLE * len(data.values), _MOST_EFFORT)
        signals = data.values[data.observed, : data.signals].T
        stops = [[_stop(each) for each in signals], [-_stop(-each) for each in signals]]
        return Settings(np.array(stops), effort, self.states, self.islands, self.seed, self.jobs)


def _stop(values: Array) -> float:
    return float(values.min()) if rests_on(values, values.min(), is_natural=False) else -_NO_STOP


def _experiment(data: Recordings) -> Experiment:
    values = np.where(data.observed[:, None], data.values[:, : data.signals], np.nan)
    return Experiment(values, data.values[:, data.signals :], data.edges)


def _median(networks: list[StateSpaceNetwork]) -> Predictor:
    members: list[Predictor] = [NetworkPredictor(each) for each in networks]
    return Blend(members, np.ones(1), np.full((1, len(members)), 1 / len(members)), True, Persistence())
