"""The options that choose a forecaster."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

import phasecast
from phasecast.cli.workers import Jobs

if TYPE_CHECKING:
    from phasecast.forecast.forecaster import Forecaster

ModelName = Literal[
    "auto",
    "flow",
    "state-space",
    "reservoir",
    "polynomial",
    "kernel",
    "analogue",
    "direct",
    "seasonal",
    "conceptor",
    "coevolved",
    "linear",
    "last-value",
]


@Parameter(name="*", group=Group("Choosing the model"))
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: ModelName = "auto"
    "The forecaster. auto tries the others on validation data."

    objective: Literal["auto", "error", "valid-time"] = "auto"
    "What auto tunes for: the least error over the horizon, or staying on the truth for longest."

    budget: float | None = None
    "The work of the search, as a multiple of its default for auto."

    bounds: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True, negative=())] = None
    "The lowest and the highest value that the series can take; -inf or inf for none. By default, what the data shows."

    seed: int = 0
    "The same seed gives the same forecast and paths."

    jobs: Jobs = -1

    def build(self, horizon: int) -> Forecaster:
        """The forecaster, with each of these options that it has."""
        forecaster = getattr(phasecast, f"{self.model.title().replace('-', '')}Forecaster")()
        options: dict[str, object] = {
            "horizon": horizon,
            "objective": self.objective,
            "bounds": self.bounds or "auto",
            "random_state": self.seed,
            "n_jobs": self.jobs,
        }
        options |= {} if self.budget is None else {"budget": self.budget}
        return forecaster.set_params(**{name: options[name] for name in options.keys() & forecaster.get_params()})


DEFAULT_MODEL_OPTIONS = ModelOptions()
