"""The forecaster that tunes itself."""

from typing import Any, Literal

import numpy as np

from phasecast.base.checks import check_choice, check_count
from phasecast.base.model_file import storable
from phasecast.base.parallel import check_jobs, map_threads, one_blas_thread
from phasecast.base.progress import track
from phasecast.base.seeds import Seed, as_seed
from phasecast.forecast.contract import MAX_HORIZON, Forecaster
from phasecast.forecast.models.linear import train_autoregression
from phasecast.forecast.models.persistence import Persistence
from phasecast.forecast.models.reservoir import RIDGES, ReadoutTraining, wire
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.trials import Trials
from phasecast.reservoir import recurrent_weights

OBJECTIVES = ("auto", "error", "valid-time")
# Spectral radius, input scale and leak.
_SETTINGS = [
    (0.1, 0.3, 1.0),
    (0.1, 0.7, 1.0),
    (0.4, 0.15, 1.0),
    (0.4, 0.5, 1.0),
    (0.8, 0.3, 1.0),
    (0.8, 1.0, 0.7),
    (0.9, 0.5, 0.3),
    (1.1, 1.0, 0.3),
    (1.0, 0.2, 0.7),
    (1.0, 0.1, 0.15),
]


@storable("AutoForecaster")
class AutoForecaster(Forecaster):
    """Tunes a reservoir in closed loop on the last quarter of the data, and takes a baseline where that is better."""

    def __init__(
        self,
        horizon: int | None = None,
        *,
        objective: Literal["auto", "error", "valid-time"] = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.horizon = horizon
        self.objective = objective
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_options(self) -> None:
        if self.horizon is not None:
            check_count("horizon", self.horizon, maximum=MAX_HORIZON)
        check_choice("objective", self.objective, OBJECTIVES)
        check_jobs(self.n_jobs)

    def _train(self, data: Recordings) -> Predictor:
        seed = as_seed(self.random_state)
        by_error = self.objective == "error" or (self.objective == "auto" and self.horizon is not None)
        horizon = min(self.horizon or 600, max(data.held_back_length // 2, 1))
        trials = Trials.of(data, 40 if by_error else 12, horizon, 100)
        links = recurrent_weights("random", 500, random_state=seed)

        def loss(predictor: Predictor) -> float:
            if by_error:
                return float(np.nanmean(trials.errors(predictor) ** 2))
            return -float(np.log(trials.valid_times(predictor)).mean())

        def attempt(setting: tuple[float, float, float]) -> tuple[float, Any, float]:
            radius, scale, leak = setting
            training = ReadoutTraining(wire(links, data.channels, radius, scale, 1.0, leak, seed), data)
            training.learn(~data.held_back)
            best, ridge = min((loss(candidate), candidate.ridge) for candidate in training.path(RIDGES))
            report(1)
            return best, training, ridge

        with track("Tuning", len(_SETTINGS)) as report, one_blas_thread():
            best, training, ridge = min(map_threads(attempt, _SETTINGS, self.n_jobs), key=lambda each: each[0])
            naive, linear = loss(Persistence()), loss(train_autoregression(data.head()))
            if min(naive, linear) <= best:
                return Persistence() if naive <= linear else train_autoregression(data)
            training.learn(data.held_back)
            return training.predictor(ridge)
