"""The forecaster that chooses and tunes itself."""

from collections.abc import Sequence

from phasecast.base.checks import check_choice
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.seeds import Seed
from phasecast.forecast.fitted import STORED
from phasecast.forecast.limits import Bounds
from phasecast.forecast.search.forecaster import Objective, SearchingForecaster
from phasecast.forecast.search.space import FAMILIES


@storable("AutoForecaster", STORED)
class AutoForecaster(SearchingForecaster):
    """Reads the series, tries the models that suit it on validation data, and blends the winners.

    Parameters
    ----------
    horizon : the number of steps that matter. Any number can be forecast afterwards.
    objective : "error" is the least RMSE over the horizon, which fades to the mean as the future grows uncertain.
        "valid-time" stays on the truth for longest. "auto" is valid time where the series is deterministic or no
        horizon is given.
    budget : the search's work, as a multiple of the default. It is counted in fixed estimates of each trial's cost
        rather than in seconds, so the same seed gives the same model on any machine and for any `n_jobs`.
    bounds : what neither the forecast nor its intervals may pass: a pair (low, high), None for no bounds, or "auto"
        for those that the data shows.
    models : the families to search, from `FAMILIES`, in place of those that the series suggests.

    After `fit`, `leaderboard_` lists the models tried, and `objective_` is the objective that was used.
    """

    takes_exog = True

    def __init__(
        self,
        horizon: int | None = None,
        *,
        objective: Objective = "auto",
        budget: float = 1.0,
        models: Sequence[str] | None = None,
        bounds: Bounds = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = 1,
    ) -> None:
        super().__init__(
            horizon, objective=objective, budget=budget, bounds=bounds, random_state=random_state, n_jobs=n_jobs
        )
        self.models = models

    def _families(self) -> Sequence[str] | None:
        if self.models is None:
            return None
        if isinstance(self.models, str) or not len(self.models):
            raise InputError(f"models must be a list of names from {', '.join(FAMILIES)}, not {self.models!r}.")
        return [check_choice("Each of models", name, FAMILIES) for name in self.models]
