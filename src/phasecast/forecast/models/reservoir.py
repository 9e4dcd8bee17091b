"""An echo state network (Jaeger and Haas 2004) whose readout learns the next increment."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_choice, check_count, check_real, is_auto
from phasecast.base.model_file import storable
from phasecast.base.progress import track
from phasecast.base.seeds import Seed, as_seed, stream
from phasecast.base.series import Series
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.fitted import STORED
from phasecast.forecast.limits import Bounds
from phasecast.forecast.predictors.echo_state import EchoState
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.trials import Trials, capped, graded_valid_steps
from phasecast.numerics import SOLVERS, Ridge
from phasecast.numerics.ridge import BLOCK_ROWS
from phasecast.phase_space.network import Threshold
from phasecast.reservoir import MAX_UNITS, TOPOLOGIES, Links, Reservoir, recurrent_weights

RIDGES = 10.0 ** np.arange(-24, 3, 2.0)
_MAX_WARM_UP = 300
_FORGOTTEN, _HARMLESS = 1e-13, 1e-3
# What "auto" stands for, with one channel and with several. One channel is not the whole state, so it needs a memory.
_USUAL = {"spectral_radius": (0.9, 0.4), "leak": (0.5, 1.0), "input_scale": (1.0, 0.3)}


class ReadoutTraining:
    """Drives a reservoir through recordings a block at a time, and regresses the increments on its states."""

    def __init__(self, reservoir: Reservoir, data: Recordings, solver: str = "qr") -> None:
        self.reservoir, self.data = reservoir, data
        # Two states that start far apart show how long the reservoir takes to forget its start.
        inputs = data.values[: max(min(_MAX_WARM_UP, data.length // 4), 1)]
        self._apart = reservoir.drive(inputs) - reservoir.drive(inputs, np.ones(reservoir.units))
        self.warm_up = _steps_to_fall(self._apart, _FORGOTTEN)
        self.usable = data.usable(self.warm_up)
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

    def predictor(self, ridge: float, solution: Array | None = None) -> EchoState:
        solution = self.regression.solve(ridge) if solution is None else solution
        least = min(_steps_to_fall(self._apart @ solution[: self.reservoir.units], _HARMLESS), self.warm_up)
        readout = np.array(solution.T, order="C")
        return EchoState(self.reservoir, readout, self.data.limits, self.warm_up, least, float(ridge))

    def path(self, ridges: Array) -> list[EchoState]:
        return list(map(self.predictor, ridges, self.regression.path(ridges), strict=True))


def _steps_to_fall(differences: Array, limit: float) -> int:
    above = np.flatnonzero(np.abs(differences).max(axis=1) > limit)
    return min(int(above.max(initial=0)) + 2, len(differences))


def wire(
    links: Links, channels: int, spectral_radius: float, input_scale: float, bias_scale: float, leak: float, seed: int
) -> Reservoir:
    """A reservoir on `links`, with uniform input weights and biases."""
    inputs = stream(seed, "inputs").uniform(-input_scale, input_scale, (channels, links.units))
    bias = stream(seed, "bias").uniform(-bias_scale, bias_scale, links.units)
    return Reservoir(links.scaled(spectral_radius), inputs, bias, leak)


@storable("ReservoirForecaster", STORED)
class ReservoirForecaster(Forecaster):
    """An echo state network, run in closed loop. `AutoForecaster` tunes the settings that are fixed here.

    Parameters
    ----------
    units, links : the reservoir's size, and the number of links into a unit.
    topology : "random", "ring" (the fastest), "cortex" or "phase-space".
    ridge : the penalty on the readout's squared weights, against the sum of squared scaled errors. "auto" takes the one
        whose forecasts of the last quarter stay valid for longest, and then learns from that quarter too.
    solver : "qr", or "cholesky", which takes half the time and loses half the digits.
    spectral_radius, leak : how long the reservoir remembers. Raise the first or lower the second for a longer memory.
        "auto" is 0.9 and 0.5 for one channel, and 0.4 and 1 for several.
    input_scale, bias_scale : the bounds of the uniform input weights and biases. Inputs are standardised.
        "auto" is 1 for one channel, and 0.3 for several.
    source, threshold : for "phase-space", a series or the name of a system, and the distance within which two of its
        points are linked. "auto" is the quantile of the distances that gives `links` links a unit.
    """

    takes_exog = True

    def __init__(
        self,
        units: int = 500,
        *,
        topology: str = "random",
        ridge: float | Literal["auto"] = "auto",
        solver: str = "qr",
        spectral_radius: float | Literal["auto"] = "auto",
        leak: float | Literal["auto"] = "auto",
        input_scale: float | Literal["auto"] = "auto",
        bias_scale: float = 1.0,
        links: int = 10,
        source: str | Series = "lorenz",
        threshold: Threshold = "auto",
        bounds: Bounds = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.units = units
        self.topology = topology
        self.ridge = ridge
        self.solver = solver
        self.spectral_radius = spectral_radius
        self.leak = leak
        self.input_scale = input_scale
        self.bias_scale = bias_scale
        self.links = links
        self.source = source
        self.threshold = threshold
        self.bounds = bounds
        self.random_state = random_state

    def _check_options(self) -> None:
        check_count("units", self.units, minimum=2, maximum=MAX_UNITS)
        check_choice("topology", self.topology, TOPOLOGIES)
        check_choice("solver", self.solver, SOLVERS)
        check_real("bias_scale", self.bias_scale, at_least=0)
        check_real("leak", self._settings(1)["leak"], above=0, at_most=1)
        if not is_auto(self.ridge):
            check_real('ridge, if not "auto",', self.ridge, at_least=0)

    def _settings(self, signals: int) -> dict[str, float]:
        given = {name: getattr(self, name) for name in _USUAL if not is_auto(getattr(self, name))}
        usual = {name: values[signals > 1] for name, values in _USUAL.items()}
        return usual | {name: check_real(name, value, at_least=0) for name, value in given.items()}

    def _train(self, data: Recordings) -> EchoState:
        seed = as_seed(self.random_state)
        links = recurrent_weights(
            self.topology, self.units, links=self.links, source=self.source, threshold=self.threshold, random_state=seed
        )
        reservoir = wire(links, data.channels, bias_scale=self.bias_scale, seed=seed, **self._settings(data.signals))
        training = ReadoutTraining(reservoir, data, self.solver)
        with track("Training the reservoir", int(training.usable.sum())) as report:
            if not isinstance(self.ridge, str):
                training.learn(report=report)
                return training.predictor(self.ridge)
            training.learn(~data.held_back, report)
            trials = Trials.of(data, 10, min(max(data.held_back_length // 2, 1), 400))

            def merit(candidate: EchoState) -> float:
                errors = capped(trials.forecasts(candidate), trials.futures) if len(trials.origins) else None
                return 0.0 if errors is None else float(np.log(graded_valid_steps(errors)).sum())

            best = max(training.path(RIDGES[::-1]), key=merit)  # the largest ridge wins a tie
            training.learn(data.held_back, report)
            return training.predictor(best.ridge)
