"""A reservoir as the search tries it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phasecast.base.seeds import stream
from phasecast.forecast.models.reservoir import ReadoutTraining
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.windows.fitting import regression_work
from phasecast.numerics import Ridge
from phasecast.numerics.ridge import BLOCK_ROWS
from phasecast.reservoir import Reservoir, recurrent_weights

_NOISY_RIDGES = 10.0 ** np.array([0.0, -2, -4, -5.5, -7, -8.5])
_NOISE_VARIANCES = 10.0 ** np.array([-3.0, -5, -7, -9, -11, -14, -18])
_NUDGE, _NUDGED_ROWS = 1e-6, 600


@dataclass(frozen=True)
class Echo(Recipe):
    """A sparse random reservoir. Its variants are a path of penalties on the readout.

    On `clean` data a closed loop fails by amplifying its own errors, which the data never shows it. So the penalty is
    the response to faint noise on the input (Wikner and others 2024), and not the size of the weights.
    """

    family = "reservoir"
    units: int
    spectral_radius: float
    input_scale: float
    leak: float
    clean: bool
    seed: int

    def work(self, samples: int, channels: int) -> float:
        return regression_work(samples, self.units, channels, self.clean) + 0.35 * self.units

    def variants(self, data: Recordings) -> list[Predictor]:
        return list(self._trained(data, range(len(_NOISE_VARIANCES if self.clean else _NOISY_RIDGES))).values())

    def finals(self, data: Recordings, tried: dict[int, Predictor]) -> dict[int, Predictor]:
        return self._trained(data, tried)

    def _trained(self, data: Recordings, variants: Iterable[int]) -> dict[int, Predictor]:
        training = ReadoutTraining(self._reservoir(data), data, "qr" if self.clean else "cholesky")
        training.learn()
        if not self.clean:
            return {variant: training.predictor(_NOISY_RIDGES[variant]) for variant in variants}
        penalty = self._noise_response(training)
        predictors: dict[int, Predictor] = {}
        for variant in variants:
            variance = _NOISE_VARIANCES[variant]
            predictors[variant] = training.predictor(variance, training.regression.solve_with(penalty, variance))
        return predictors

    def _reservoir(self, data: Recordings) -> Reservoir:
        """Its units are of mixed steepness, and bend at values spread like the signal's."""
        rng = stream(self.seed, "inputs")
        inputs = self.input_scale * rng.uniform(-1, 1, (data.channels, self.units)) * rng.lognormal(0, 0.5, self.units)
        centres = stream(self.seed, "centres").normal(size=inputs.shape)
        bias = rng.uniform(-0.8, 0.8, self.units) - (inputs * centres).sum(axis=0)
        links = recurrent_weights("random", self.units, links=3, random_state=self.seed)
        return Reservoir(links.scaled(self.spectral_radius), inputs, bias, self.leak)

    def _noise_response(self, training: ReadoutTraining) -> Ridge:
        """The regression whose error is how much noise of variance 1 would move the forecasts, to first order."""
        data, reservoir, count = training.data, training.reservoir, training.regression.rows
        size, stride = training.regression.features, max(count // _NUDGED_ROWS, 1)
        noise = stream(self.seed, "nudges").standard_normal(data.values.shape)
        noise[:, data.signals :] = 0
        kept = training.usable & (np.arange(len(noise)) % stride == 0)
        penalty, plain, nudged = Ridge(size, data.channels), None, None
        # A few samples for each unit need a real ridge beside it.
        penalty.add(np.sqrt(1e-3 if count < 3 * size else 1e-6) * np.eye(size, size + data.channels))
        rows = []
        for start in range(0, len(noise), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            states = reservoir.drive(data.values[block], plain)
            moved = reservoir.drive(data.values[block] + _NUDGE * noise[block], nudged)
            plain, nudged = states[-1], moved[-1]
            response, nudges = (moved - states)[kept[block]] / _NUDGE, noise[block][kept[block]]
            # The readout gives an increment, so it must cancel the noise on the last sample.
            rows.append(np.column_stack([response, nudges, np.zeros(len(nudges)), -nudges]))
        return penalty.add(np.sqrt(stride) * np.concatenate(rows))
