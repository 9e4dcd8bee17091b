"""The forecaster that chooses and tunes itself, and how anything in `models=` becomes a `Model`."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from phasecast.base.checks import check_choice, check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import storable
from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.forecast.forecaster import MAX_HORIZON, STORED, Forecaster, Learned
from phasecast.forecast.leaderboard import COLUMNS
from phasecast.forecast.searching import MAX_AVERAGED, search_all_scales
from phasecast.models.chronos import Chronos2
from phasecast.models.foreign import Foreign, wrap_foreign
from phasecast.models.protocol import Model
from phasecast.models.recordings import Recordings
from phasecast.models.registry import FAMILIES
from phasecast.models.wrappers import AsGiven
from phasecast.selection.search import Objective, Request


@dataclass(repr=False, eq=False)
class SearchingForecaster(Forecaster):
    """Cross-validates candidates, and refits the winners to all of the data. See `AutoForecaster` for the options."""

    longest_context = MAX_AVERAGED // 2

    horizon: int | None = None
    _: KW_ONLY
    objective: Objective = "auto"
    budget: float = 1.0
    random_state: Seed = 0
    n_jobs: int | None = 1

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The candidates, the best first, with their scores on validation data and their weights in the forecast."""
        check_is_fitted(self)
        return self.search_.table() if self.search_ else pd.DataFrame(columns=COLUMNS)

    @property
    def objective_(self) -> str | None:
        """The objective that the search used, or None if the series is constant."""
        check_is_fitted(self)
        return self.search_.objective if self.search_ else None

    @property
    def reservoir_options_(self) -> dict[int, dict[str, Any]]:
        """By row of `leaderboard_`, the options with which `ReservoirForecaster` fits the same reservoir."""
        check_is_fitted(self)
        return {row: dict(each) for row, each in enumerate(self.search_.options if self.search_ else []) if each}

    def _check_search(self) -> None:
        if self.horizon is not None:
            check_count("horizon", self.horizon, maximum=MAX_HORIZON)
        check_choice("objective", self.objective, ("auto", "error", "valid-time"))
        check_real("budget", self.budget, above=0, at_most=1000)
        check_jobs(self.n_jobs)

    def _learn(self, models: Sequence[Model], data: Recordings) -> Learned:
        request = Request(models, self.horizon, self.objective, self.budget, as_seed(self.random_state), self.n_jobs)
        with one_blas_thread():
            return search_all_scales(data, request)


@storable("AutoForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class AutoForecaster(SearchingForecaster):
    """Reads the series, cross-validates the models that suit it, and blends the winners.

    Parameters
    ----------
    horizon : int, optional
        The number of steps that matter. Any number can be forecast afterwards.
    objective : {"auto", "error", "valid-time"}
        "error" is the least RMSE over the horizon, which fades to the mean as the future grows uncertain. "valid-time"
        stays on the truth for longest. "auto" is valid time where the series is deterministic or no horizon is given.
    budget : float
        The search's work, as a multiple of the default. It is counted in fixed estimates of each candidate's cost and
        not in seconds, so the same seed gives the same model on any machine and for any `n_jobs`.
    models : list, optional
        What to search, in place of the families that the series suggests. Each is the name of a family, a phasecast
        forecaster, a scikit-learn regressor, an sktime forecaster or a `Model`, such as "chronos-2". With any of the
        last three, the fitted forecaster cannot be saved.
    bounds : "auto", (low, high) or None
        What neither the forecast nor its paths and quantiles may pass. "auto" takes the bounds that the data shows.
    random_state : int, Generator or None
        The seed of the search.
    n_jobs : int
        The number of threads, or -1 for all cores.

    Attributes
    ----------
    leaderboard_ : DataFrame
        The candidates, the best first.
    objective_ : str
        The objective that was used.
    reservoir_options_ : dict
        For each row of the leaderboard that is a reservoir, the options with which `ReservoirForecaster` fits it.

    References
    ----------
    Caruana, Niculescu-Mizil, Crew and Ksikes (2004), Ensemble selection from libraries of models, ICML.

    Examples
    --------
    >>> x = pc.systems.logistic(510)
    >>> bool(np.abs(pc.AutoForecaster().fit(x[:500]).predict(10) - x[500:]).max() < 1e-6)
    True
    """

    takes_exog = True

    models: Sequence[Any] | None = None

    def save(self, path: PathLike) -> None:
        if foreign := [model.family for model in self._models() if isinstance(model, Foreign)]:
            raise InputError(
                f"This forecaster cannot be saved: {foreign[0]} is not one of phasecast's own models, and a model file "
                "holds numbers and runs no code. Use pickle, or leave that model out."
            )
        super().save(path)

    def _models(self) -> list[Model]:
        self._check_search()
        if self.models is None:
            return []
        if isinstance(self.models, str) or not isinstance(self.models, Collection) or not len(self.models):
            raise InputError(f"models must be a list, such as ['kernel', 'linear'], not {self.models!r}.")
        return [model for member in self.models for model in _as_models(member)]


def as_forecaster(model: Any, horizon: int) -> Forecaster:
    """A copy of a forecaster, or a search among whatever else `models=` takes: one of them, or a list."""
    if isinstance(model, Forecaster):
        return clone(model)
    forecaster = AutoForecaster(horizon, models=model if isinstance(model, list) else [model])
    forecaster._models()
    return forecaster


def _as_models(member: Any) -> Sequence[Model]:
    if isinstance(member, str) and member == Chronos2.family:
        return [wrap_foreign(Chronos2())]
    if isinstance(member, str):
        return [FAMILIES[check_choice("Each name in models", member.replace("-", " "), FAMILIES)]]
    if isinstance(member, SearchingForecaster):
        return member._models() or list(FAMILIES.values())
    if isinstance(member, Forecaster):
        return [AsGiven(model) for model in member._models()]
    return [wrap_foreign(member)]
