"""A trained echo state network."""

from dataclasses import dataclass

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.predictors.base import Predictor
from phasecast.reservoir import Reservoir


@storable("echo state", "reservoir readout limits warm_up least_warm_up ridge")
@dataclass(frozen=True, eq=False)
class EchoState(Predictor):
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

    def _steered(self, histories: Array, known: Array) -> Array:
        return self.reservoir.generate(histories[:, -self.warm_up :], self.readout, known.shape[1], self.limits, known)

    def __str__(self) -> str:
        return f"reservoir of {self.reservoir.units} units, ridge {self.ridge:.0e}"
