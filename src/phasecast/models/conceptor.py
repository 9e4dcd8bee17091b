"""A reservoir with a readout for each regime, and conceptors that tell which regime is current."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, Mask, spread_evenly
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.parallel import map_threads, one_blas_thread
from phasecast.conceptor.regimes import WASHOUT, Regimes, learn_regimes
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings, latest, usable_steps
from phasecast.models.reservoir import EchoStateNetwork, ReadoutTraining, ReservoirPredictor
from phasecast.phase_space.partition import partitions
from phasecast.reservoir import Reservoir

MAX_REGIMES = 12
MIN_SAMPLES = 100
_RIDGES = tuple(10.0 ** np.arange(2, -17, -2.0))  # the largest wins a tie
_RECENT = 200  # samples that recognition reads
_BLOCKS = 24  # every fourth is for validation, so that each regime is likely to be tested
_ORIGINS, _ORIGINS_A_REGIME, _LEADS = 60, 16, 60
_WORTH_JOINING = 0.1  # two regimes: the fall in the mean log error
_BEFORE_SWITCH, _AFTER_SWITCH = 10, 30  # steps that are not learned
_MAX_SAMPLES = 100_000


@storable("switching echo state", "regimes network readouts recent")
@dataclass(frozen=True, eq=False)
class SwitchingEchoState(Predictor):
    """Continues each history with the readout of the regime in which it ends."""

    regimes: Regimes
    network: ReservoirPredictor
    readouts: Array  # one like the network's for each regime
    recent: int

    def __post_init__(self) -> None:
        check_count("recent", self.recent, minimum=self.network.context)
        shape = len(self.regimes.moments), *self.network.readout.shape
        require_shapes("the regimes", readouts=(self.readouts, shape))

    @property
    def context(self) -> int:
        return self.recent

    @property
    def min_history(self) -> int:
        return self.network.context

    def forecast(self, histories: Array, horizon: int) -> Array:
        current = np.array([self.regimes.current(history) for history in histories])
        forecasts = np.empty((len(histories), horizon, histories.shape[2]))
        for regime in np.unique(current):
            network = replace(self.network, readout=self.readouts[regime])
            forecasts[current == regime] = network.forecast(histories[current == regime], horizon)
        return forecasts

    def __str__(self) -> str:
        count = len(self.readouts)
        return f"conceptors, {count} regime{'s' * (count > 1)} in a reservoir of {self.network.reservoir.units} units"


class _Division:
    """The readouts for one division into regimes, trained without the validation blocks and scored on them."""

    def __init__(self, reservoir: Reservoir, data: Recordings, regimes: Regimes, labels: Indices, n_jobs: int | None):
        self.data, self.regimes, self.n_jobs = data, regimes, n_jobs
        self.is_validation = np.arange(len(data.values)) * _BLOCKS // len(data.values) % 4 == 3
        self.leads = int(np.clip(len(data.values) // (2 * _BLOCKS), 1, _LEADS))
        size, origin = _BEFORE_SWITCH + _AFTER_SWITCH, (_AFTER_SWITCH - _BEFORE_SWITCH) // 2 - 1
        near_switch = ndimage.maximum_filter1d(np.diff(labels, prepend=labels[0]) != 0, size, origin=origin)
        self.members = [(labels == regime) & ~near_switch for regime in range(len(regimes.moments))]
        self.trainings = [ReadoutTraining(reservoir, data) for _ in self.members]
        self.networks = map_threads(self._tuned, range(len(self.members)), n_jobs)
        self.error = self._error(self._predictor(), self._origins(self.is_validation, _ORIGINS))

    def completed(self) -> SwitchingEchoState:
        """The predictor, once it has learned from the validation blocks too."""

        def complete(regime: int) -> ReservoirPredictor:
            self.trainings[regime].learn(self.members[regime] & self.is_validation)
            return self.trainings[regime].predictor(self.networks[regime].ridge)

        self.networks = map_threads(complete, range(len(self.members)), self.n_jobs)
        return self._predictor()

    def _predictor(self) -> SwitchingEchoState:
        first, readouts = self.networks[0], np.array([network.readout for network in self.networks])
        return SwitchingEchoState(
            self.regimes, first, readouts, max(min(_RECENT, self.data.length // 3), first.context)
        )

    def _tuned(self, regime: int) -> ReservoirPredictor:
        training, members = self.trainings[regime], self.members[regime]
        training.learn(members & ~self.is_validation)
        origins = self._origins(members & self.is_validation, _ORIGINS_A_REGIME)
        if not len(origins) or not training.regression.rows:
            return training.predictor(1e-4)
        return min(training.path(_RIDGES), key=lambda network: self._error(network, origins))

    def _origins(self, inside: Mask, count: int) -> Indices:
        """Times from which the next `leads` samples are all observed and inside."""
        inside = inside & usable_steps(self.data, 1)
        ahead = ndimage.minimum_filter1d(inside, self.leads + 1, mode="constant", origin=-((self.leads + 1) // 2))
        return spread_evenly(np.flatnonzero(ahead & self.trainings[0].usable), count)

    def _error(self, predictor: Predictor, origins: Indices) -> float:
        """The mean log RMSE, so that a switch that nothing foretold does not drown the rest."""
        if not len(origins):
            return 0.0
        forecasts = predictor.forecast(self.data.windows(origins, predictor.context), self.leads)
        errors = np.nan_to_num(forecasts, nan=10.0) - self.data.windows(origins + self.leads, self.leads)
        return float(np.log(np.mean(errors**2, axis=(1, 2)) + 1e-8).mean() / 2)


@dataclass(frozen=True)
class ConceptorNetwork(Model):
    """See `ConceptorForecaster` for the settings. It tunes itself, at the cost of dozens of other candidates."""

    family, variation_weight = "conceptor", 0.0
    units: int = 200
    regimes: int | Literal["auto"] = "auto"
    topology: str = "random"
    seed: int = 0
    n_jobs: int | None = 1

    def cost(self, samples: int, channels: int) -> float:
        return 600 + 0.2 * samples

    def candidates(self, profile: Profile) -> list[Model]:
        return [replace(self, seed=profile.seed)] if profile.length - profile.length // 4 >= MIN_SAMPLES else []

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"self-tuning": self.candidates(profile)}

    def fit(self, data: Recordings) -> list[Predictor]:
        data = latest(data, _MAX_SAMPLES)
        usable = usable_steps(data, min(WASHOUT, max(data.length // 4, 1)))
        reservoir = EchoStateNetwork(
            self.units, 0.9, 1.0, 0.7, topology=self.topology, random_state=self.seed
        ).reservoir(data)

        def divided(most: int) -> _Division:
            labels = limited(most).labels(len(data.values))
            return _Division(reservoir, data, *learn_regimes(data.values, usable, labels, self.seed), self.n_jobs)

        with one_blas_thread():
            limited = partitions(data.values, self.seed)
            best = divided(MAX_REGIMES if isinstance(self.regimes, str) else int(self.regimes))
            # A long stay in one part of an attractor can pass for a regime, and its readout then knows too little.
            while (
                len(best.members) > 2 and (fewer := divided(len(best.members) - 1)).error < best.error - _WORTH_JOINING
            ):
                best = fewer
            return [best.completed()]
