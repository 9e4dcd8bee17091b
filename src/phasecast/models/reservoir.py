"""An echo state network (Jaeger and Haas 2004) whose readout learns the next increment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.progress import track
from phasecast.base.seeds import stream
from phasecast.base.series import Series
from phasecast.models.protocol import Model, Predictor, Profile, jitter
from phasecast.models.recordings import Recordings, usable_steps
from phasecast.models.validation import Validation, clipped_errors, graded_valid_steps, validation_mask
from phasecast.models.windows.fitting import regression_cost
from phasecast.numerics import Ridge
from phasecast.numerics.ridge import BLOCK_ROWS
from phasecast.phase_space.network import Threshold
from phasecast.reservoir import Reservoir, recurrent_weights

PENALTIES, INPUT_WEIGHTS = ("weights", "noise"), ("uniform", "mixed")
# The strengths of the penalty, the largest first: those that "auto" compares, and those that the search does.
_RIDGES = tuple(10.0 ** np.arange(-24, 3, 2.0))[::-1]
_NOISY_RIDGES = tuple(10.0 ** np.array([0.0, -2, -4, -5.5, -7, -8.5]))
_NOISE_VARIANCES = tuple(10.0 ** np.array([-3.0, -5, -7, -9, -11, -14, -18]))
_NUDGE, _NUDGED_ROWS = 1e-6, 600
_MAX_WARM_UP = 300
_FORGOTTEN, _HARMLESS = 1e-13, 1e-3
# The spectral radius, input scale and leak. One channel is not the whole state, so it needs a memory.
_USUAL_FOR_ONE, _USUAL_FOR_SEVERAL = (0.9, 1.0, 0.5), (0.4, 0.3, 1.0)
_FIRST_FOR_ONE = (1.0, 0.4, 0.5), (0.9, 0.8, 0.35), (0.7, 0.3, 0.25), (0.2, 0.4, 1.0)
_FIRST_FOR_WHOLE_STATE = (0.2, 0.4, 1.0), (0.5, 0.5, 0.7), (1.0, 0.4, 0.5), (0.5, 0.15, 1.0)
_FIRST_FOR_NOISY = (1.0, 0.6, 0.35), (1.0, 0.4, 0.5), (0.7, 1.0, 0.8)
_FEWEST_UNITS = 250
# On clean data twice the units last a quarter longer, with the same settings. Only the winner is worth their cost.
_FINAL_GROWTH, _SAMPLES_A_FINAL_UNIT = 2, 2.4


@storable("echo state", "reservoir readout limits warm_up least_warm_up ridge")
@dataclass(frozen=True, eq=False)
class ReservoirPredictor(Predictor):
    """A reservoir and its readout, run in closed loop after `warm_up` driven steps."""

    reservoir: Reservoir
    readout: Array
    limits: Array
    warm_up: int
    least_warm_up: int  # after which the start shows by less than a thousandth in the first forecast
    ridge: float

    def __post_init__(self) -> None:
        units, channels = self.reservoir.units, self.reservoir.channels
        check_count("warm_up", self.least_warm_up, maximum=self.warm_up)
        require_shapes(
            "the network", readout=(self.readout, (channels, units + channels + 1)), limits=(self.limits, (2, channels))
        )

    @property
    def context(self) -> int:
        return self.warm_up

    @property
    def min_history(self) -> int:
        return self.least_warm_up

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.reservoir.generate(histories[:, -self.warm_up :], self.readout, horizon, self.limits)

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        return self.reservoir.generate(histories[:, -self.warm_up :], self.readout, exog.shape[1], self.limits, exog)

    def __str__(self) -> str:
        return f"reservoir of {self.reservoir.units} units, ridge {self.ridge:.0e}"


class ReadoutTraining:
    """Drives a reservoir through recordings a block at a time, and regresses the increments on its states."""

    def __init__(self, reservoir: Reservoir, data: Recordings, solver: str = "qr") -> None:
        self.reservoir, self.data = reservoir, data
        # Two states that start far apart show how long the reservoir takes to forget its start.
        inputs = data.values[: max(min(_MAX_WARM_UP, data.length // 4), 1)]
        self._apart = reservoir.drive(inputs) - reservoir.drive(inputs, np.ones(reservoir.units))
        self.warm_up = _steps_to_fall(self._apart, _FORGOTTEN)
        self.usable = usable_steps(data, self.warm_up)
        self.regression = Ridge(reservoir.units + data.channels + 1, data.channels, solver)

    def learn(self, targets: Mask | None = None, report: Callable[[float], None] = lambda done: None) -> None:
        """Add the steps that lead to the samples in `targets`, or to all."""
        values, units, channels = self.data.values, self.reservoir.units, self.data.channels
        wanted = self.usable[:-1] if targets is None else self.usable[:-1] & targets[1:]
        buffer, state = np.ones((BLOCK_ROWS, units + 2 * channels + 1)), None
        # Recordings follow each other without a reset: the warm-up forgets the one before.
        for start in range(0, len(wanted), BLOCK_ROWS):
            keep = wanted[start : start + BLOCK_ROWS]
            if keep.any():
                if state is None and start:
                    state = self.reservoir.drive(values[max(start - self.warm_up, 0) : start])[-1]
                rows, inputs = buffer[: len(keep)], values[start : start + len(keep)]
                state = self.reservoir.drive(inputs, state, out=rows)[-1, :units].copy()
                rows[:, units : units + channels] = inputs
                rows[:, -channels:] = values[start + 1 : start + len(keep) + 1] - inputs
                self.regression.add(rows if keep.all() else rows[keep])
                report(int(keep.sum()))
            else:
                state = None

    def predictor(self, ridge: float, solution: Array | None = None) -> ReservoirPredictor:
        solution = self.regression.solve(ridge) if solution is None else solution
        least = min(_steps_to_fall(self._apart @ solution[: self.reservoir.units], _HARMLESS), self.warm_up)
        readout = np.array(solution.T, order="C")
        return ReservoirPredictor(self.reservoir, readout, self.data.limits, self.warm_up, least, float(ridge))

    def path(self, ridges: Sequence[float]) -> list[ReservoirPredictor]:
        return list(map(self.predictor, ridges, self.regression.path(ridges), strict=True))


def _steps_to_fall(differences: Array, limit: float) -> int:
    above = np.flatnonzero(np.abs(differences).max(axis=1) > limit)
    return min(int(above.max(initial=0)) + 2, len(differences))


@dataclass(frozen=True)
class EchoStateNetwork(Model):
    """See `ReservoirForecaster` for the settings. Each of `ridges` is a variant; without any, validation picks one."""

    family, takes_exog = "reservoir", True
    units: int = 500
    spectral_radius: float | Literal["auto"] = "auto"
    input_scale: float | Literal["auto"] = "auto"
    leak: float | Literal["auto"] = "auto"
    bias_scale: float = 1.0
    input_weights: str = "uniform"
    topology: str = "random"
    links: int = 10
    source: str | Series = "lorenz"
    threshold: Threshold = "auto"
    penalty: str = "weights"
    ridges: tuple[float, ...] = ()
    solver: str = "qr"
    random_state: int = 0
    final_units: int | None = None  # if the refit is to have more

    def cost(self, samples: int, channels: int) -> float:
        return regression_cost(samples, self.units, channels, self.solver == "qr") + 0.35 * self.units

    def fit(self, data: Recordings) -> list[ReservoirPredictor]:
        training = ReadoutTraining(self.reservoir(data), data, self.solver)
        with track("Training the reservoir", int(training.usable.sum())) as report:
            if self.ridges:
                training.learn(report=report)
                return self._readouts(training, self.ridges)
            training.learn(~validation_mask(data), report)
            path = self._readouts(training, _NOISE_VARIANCES) if self.penalty == "noise" else training.path(_RIDGES)
            validation = Validation.of(data, 10, min(max(data.validation_length // 2, 1), 400))

            def merit(network: ReservoirPredictor) -> float:
                if not len(validation.origins):
                    return 0.0
                errors = clipped_errors(validation.forecasts(network), validation.futures)
                return float(np.log(graded_valid_steps(errors)).sum())

            best = max(path, key=merit)  # the largest ridge wins a tie
            training.learn(validation_mask(data), report)
            return self._readouts(training, [best.ridge])

    def candidates(self, profile: Profile) -> list[Model]:
        model = EchoStateNetwork(input_weights="mixed", bias_scale=0.8, links=3, random_state=profile.seed)
        if profile.is_clean:
            model = replace(model, penalty="noise", ridges=_NOISE_VARIANCES)
            settings: Sequence[Any] = (
                _FIRST_FOR_ONE if profile.channels == 1 and profile.is_flow else _FIRST_FOR_WHOLE_STATE
            )
        else:
            model, settings = replace(model, solver="cholesky", ridges=_NOISY_RIDGES), _FIRST_FOR_NOISY
        units = int(np.clip(profile.samples // 5, _FEWEST_UNITS, 700 if profile.is_clean else 600))
        sizes = [units] * (len(settings) - 1) + [_FEWEST_UNITS]  # so that a small budget has room for one
        most = int(profile.samples / _SAMPLES_A_FINAL_UNIT) if profile.is_clean and not profile.has_exog else 0
        return [
            replace(
                model,
                units=size,
                spectral_radius=radius,
                input_scale=scale,
                leak=leak,
                final_units=_FINAL_GROWTH * size if _FINAL_GROWTH * size <= most else None,
            )
            for size, (radius, scale, leak) in zip(sizes, settings, strict=True)
        ]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        radius, scale, leak = self._dynamics(profile.channels)
        radius, leak, scale = min(jitter(radius, rng, 0.4), 1.4), min(jitter(leak, rng, 0.3), 1.0), jitter(scale, rng)
        return replace(
            self, spectral_radius=radius, input_scale=scale, leak=leak, random_state=int(rng.integers(2**31))
        )

    def reservoir(self, data: Recordings) -> Reservoir:
        seed, shape, (radius, scale, leak) = (
            self.random_state,
            (data.channels, self.units),
            self._dynamics(data.signals),
        )
        links = recurrent_weights(
            self.topology, self.units, links=self.links, source=self.source, threshold=self.threshold, random_state=seed
        )
        rng = stream(seed, "inputs")
        if self.input_weights == "uniform":
            inputs = rng.uniform(-scale, scale, shape)
            bias = stream(seed, "bias").uniform(-self.bias_scale, self.bias_scale, self.units)
        else:
            inputs = scale * rng.uniform(-1, 1, shape) * rng.lognormal(0, 0.5, self.units)
            centres = stream(seed, "centres").normal(size=shape)
            bias = rng.uniform(-self.bias_scale, self.bias_scale, self.units) - (inputs * centres).sum(axis=0)
        return Reservoir(links.scaled(radius), inputs, bias, leak)

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return dict.fromkeys(("deterministic", "nonlinear"), self.candidates(profile))

    def _refit(self, data: Recordings, validated: dict[int, Predictor]) -> dict[int, Predictor]:
        ridges = tuple(self.ridges[variant] for variant in validated)
        model = replace(self, ridges=ridges, units=self.final_units or self.units)
        return dict(zip(validated, model.fit(data), strict=True))

    def _options(self, variant: int) -> dict[str, Any]:
        options = dict(vars(self))
        options["units"] = options.pop("final_units") or self.units
        return {"ridge": float(options.pop("ridges")[variant]), **options}

    def _dynamics(self, signals: int) -> list[float]:
        given, usual = (
            (self.spectral_radius, self.input_scale, self.leak),
            _USUAL_FOR_SEVERAL if signals > 1 else _USUAL_FOR_ONE,
        )
        return [
            default if isinstance(value, str) else float(value) for value, default in zip(given, usual, strict=True)
        ]

    def _readouts(self, training: ReadoutTraining, ridges: Sequence[float]) -> list[ReservoirPredictor]:
        if self.penalty == "weights":
            return [training.predictor(ridge) for ridge in ridges]
        response = self._noise_response(training)
        return [training.predictor(ridge, training.regression.solve_with(response, ridge)) for ridge in ridges]

    def _noise_response(self, training: ReadoutTraining) -> Ridge:
        """The regression whose error is how much noise of variance 1 would move the forecasts, to first order.

        On clean data a closed loop fails by amplifying its own errors, which the data never shows it (Wikner and
        others 2024).
        """
        data, reservoir, count = training.data, training.reservoir, training.regression.rows
        size, stride = training.regression.features, max(count // _NUDGED_ROWS, 1)
        noise = stream(self.random_state, "nudges").standard_normal(data.values.shape)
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
