"""Each family of AutoForecaster's search as a forecaster of its own.

An option left at "auto" is searched for. `horizon`, `objective`, `budget`, `bounds`, `random_state` and `n_jobs` are
as in `AutoForecaster`.
"""

from typing import ClassVar, Literal

from phasecast.base.model_file import storable
from phasecast.base.seeds import Seed
from phasecast.forecast.fitted import STORED
from phasecast.forecast.limits import Bounds
from phasecast.forecast.search.forecaster import Objective, SearchingForecaster

Setting = int | Literal["auto"]
_BUDGET = 0.3
_MAX_WINDOW = 2000


class _WindowForecaster(SearchingForecaster):
    settings: ClassVar[dict[str, int]] = {"window": _MAX_WINDOW}

    takes_exog = True

    def __init__(
        self,
        horizon: int | None = None,
        *,
        window: Setting = "auto",
        objective: Objective = "auto",
        budget: float = _BUDGET,
        bounds: Bounds = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = 1,
    ) -> None:
        super().__init__(
            horizon, objective=objective, budget=budget, bounds=bounds, random_state=random_state, n_jobs=n_jobs
        )
        self.window = window


@storable("DirectForecaster", STORED)
class DirectForecaster(_WindowForecaster):
    """A ridge regression for each lead on the last `window` samples, so that errors are not fed back."""

    family = "direct"


@storable("KernelForecaster", STORED)
class KernelForecaster(_WindowForecaster):
    """Kernel ridge regression on the last `window` samples: in closed loop for clean data, for all leads otherwise."""

    family = "kernel"


@storable("AnalogueForecaster", STORED)
class AnalogueForecaster(_WindowForecaster):
    """Averages what followed the past stretches that are most like the last `window` samples."""

    family = "analogue"
    takes_exog = False


@storable("PolynomialForecaster", STORED)
class PolynomialForecaster(SearchingForecaster):
    """A polynomial map of the last `window` samples, in closed loop. It suits clean data of few dimensions."""

    family = "polynomial"
    takes_exog = True
    settings: ClassVar[dict[str, int]] = {"window": _MAX_WINDOW, "degree": 15}

    def __init__(
        self,
        horizon: int | None = None,
        *,
        degree: Setting = "auto",
        window: Setting = "auto",
        objective: Objective = "auto",
        budget: float = _BUDGET,
        bounds: Bounds = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = 1,
    ) -> None:
        super().__init__(
            horizon, objective=objective, budget=budget, bounds=bounds, random_state=random_state, n_jobs=n_jobs
        )
        self.degree = degree
        self.window = window


@storable("FlowForecaster", STORED)
class FlowForecaster(SearchingForecaster):
    """A polynomial differential equation in `states` variables, of which those beyond the channels are hidden.

    It is fitted, and its state is found from a history, through an extended Kalman filter. It needs about ten samples
    a swing. Where the system is such an equation, it often finds that equation from one coordinate.
    """

    family = "flow"
    min_samples = 134  # a quarter is held back
    settings: ClassVar[dict[str, int]] = {"states": 12, "degree": 7}

    def __init__(
        self,
        horizon: int | None = None,
        *,
        states: Setting = "auto",
        degree: Setting = "auto",
        objective: Objective = "auto",
        budget: float = 1.0,
        bounds: Bounds = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = 1,
    ) -> None:
        super().__init__(
            horizon, objective=objective, budget=budget, bounds=bounds, random_state=random_state, n_jobs=n_jobs
        )
        self.states = states
        self.degree = degree
