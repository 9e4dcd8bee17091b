"""A scikit-learn regressor that is trained by competing islands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from phasecast.base.arrays import HUGE, Array
from phasecast.base.checks import check_choice
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import storable, write_model
from phasecast.base.seeds import Seed, as_seed
from phasecast.evolution.groupings import Grouping
from phasecast.evolution.network import OUTPUTS
from phasecast.evolution.pool import thread_pool
from phasecast.evolution.recipes import MIN_ROWS, train_as_published, train_on_residual
from phasecast.evolution.search import DEFAULT_ISLANDS, IslandSearch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RECIPES = ("residual", "published")


@storable("CoevolvedRegressor", "n_features_in columns network history trust evaluations computed")
@dataclass(repr=False, eq=False)
class CoevolvedRegressor(RegressorMixin, BaseEstimator):
    """A network with one hidden layer, trained by islands that compete in phases and pass the winner on.

    By default the network learns what linear regression leaves, and counts only as far as validation data supports it.

    Parameters
    ----------
    hidden : int
        The number of logistic units.
    islands : sequence
        For each island "synapse", "neuron", "network" or lists of weight positions (see `Architecture`), all of
        which use no gradient, or "gradient" for Levenberg-Marquardt.
    depth, population : int
        The G3-PCX steps that a group of weights takes in a cycle, and the members of its population.
    evaluations, phase_length : int
        The most evaluations of all islands together, validation included, and those of an average island in a phase.
    recipe : {"residual", "published"}
        The default method, or the paper's; see `as_published`.
    output : {"linear", "logistic", "tanh"}
        The output unit's activation. The residual recipe needs "linear".
    random_state : int, Generator or None
        The seed.
    n_jobs : int or None
        The number of threads. The result does not depend on it.

    Attributes
    ----------
    network_ : Network
        The trained model.
    history_ : History
        Each island's fitness and spending in each phase, and each phase's winner.
    trust_ : float
        The factor on the network, from 0 (the linear part alone) to 1.
    evaluations_, computed_ : int
        The evaluations that were charged to the budget, and the networks that were scored.

    References
    ----------
    Nand and Chandra, "Competitive island cooperative neuro-evolution of feedforward networks for time series
    prediction".

    Examples
    --------
    >>> X = np.linspace(-2, 2, 100)[:, None]
    >>> pc.CoevolvedRegressor(evaluations=10_000).fit(X, X[:, 0] ** 2).predict([[1.5]]).round(2)
    array([2.25])
    """

    hidden: int = 5
    _: KW_ONLY
    islands: Sequence[Grouping] = DEFAULT_ISLANDS
    depth: int = 1
    evaluations: int = 100_000
    phase_length: int = 2000
    population: int = 300
    recipe: str = "residual"
    output: str = "linear"
    random_state: Seed = 0
    n_jobs: int | None = 1

    @classmethod
    def as_published(
        cls,
        hidden: int = 5,
        *,
        islands: Sequence[Grouping] = ("synapse", "neuron"),
        output: str = "logistic",
        **options: Any,
    ) -> Self:
        """Make the paper's regressor, which scales no data: 50,000 evaluations an island, in phases of 5,000.

        Parameters
        ----------
        hidden, islands, output, **options
            As in the class. Scale the targets to [0, 1] for the "logistic" output, or to [−1, 1] for "tanh".

        Returns
        -------
        CoevolvedRegressor
        """
        paper = {"evaluations": 50_000 * len(IslandSearch(islands=islands).islands), "phase_length": 5000}
        return cls(hidden, islands=islands, output=output, recipe="published", **paper | options)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the network. A fit that fails or is interrupted leaves the model as it was.

        Parameters
        ----------
        X, y : array-like
            The inputs, of shape (rows, features), and a target for each of at least 10 rows. Neither may have gaps.

        Returns
        -------
        self
        """
        published = check_choice("recipe", self.recipe, RECIPES) == "published"
        check_choice(f"With the {self.recipe} recipe, output", self.output, OUTPUTS if published else ["linear"])
        sizes = self.depth, self.evaluations, self.phase_length, self.population
        search = IslandSearch(self.hidden, self.islands, *sizes, published, as_seed(self.random_state))
        fitted: Any = type(self)()  # validation writes the number and names of the features to an estimator
        with _as_input_error():
            X, y = validate_data(fitted, X, y, dtype=np.float64, order="C", y_numeric=True)
            y = y.astype(np.float64)
        if len(y) < MIN_ROWS:
            raise InputError(f"There are too few rows: n_samples = {len(y)}, and the minimum is {MIN_ROWS}.")
        if published:
            _check_scaled(X, y, self.output)

        with thread_pool(self.n_jobs, self.evaluations) as pool:
            if published:
                training = train_as_published(X, y, search, self.output, pool)
            else:
                training = train_on_residual(X, y, search, pool)
        self.n_features_in_ = fitted.n_features_in_
        self.feature_names_in_ = getattr(fitted, "feature_names_in_", ())
        self.network_, self.history_, self.trust_ = training.network, training.history, training.trust
        self.evaluations_, self.computed_ = training.spent, training.computed
        return self

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns that `fit` was given. There is no such attribute if they had none."""
        if not self.columns_:
            raise AttributeError("The model was fitted without feature names.")
        return np.array(self.columns_, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Sequence[str]) -> None:
        self.columns_ = tuple(names)  # a model file cannot hold an array of text

    def predict(self, X: Any) -> Array:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The inputs.

        Returns
        -------
        ndarray of shape (rows,)
        """
        check_is_fitted(self)
        with _as_input_error():
            X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.network_.predict(X)

    def save(self, path: PathLike) -> None:
        """Write the model for `phasecast.load`.

        Parameters
        ----------
        path : str or Path
            The file to write or replace.
        """
        check_is_fitted(self)
        write_model(self, path)

    def plot_history(self) -> "Figure":  # noqa: UP037  (unquoted, it would break inspect.signature)
        """Each island's fitness and share of the budget, phase by phase, with the winners marked."""
        from phasecast.plots.coevolution import plot_competition

        check_is_fitted(self)
        history = self.history_
        return plot_competition(history.islands, history.fitness, history.spent, history.winners)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        # scikit-learn goes on to recommend its own estimators for data with gaps.
        raise InputError(str(error).split("\nCoevolvedRegressor does not accept")[0]) from error


def _check_scaled(inputs: Array, targets: Array, output: str) -> None:
    """Refuse data that a bare network cannot fit. A little noise past the output unit's range does no harm."""
    if max(np.abs(inputs).max(), np.abs(targets).max()) > HUGE:
        raise InputError(f"The published recipe scales nothing, so X and y must be within ±{HUGE:g}. Scale them.")
    low, high = {"logistic": (0, 1), "tanh": (-1, 1)}.get(output, (-np.inf, np.inf))
    margin = (high - low) / 2
    if targets.min() < low - margin or targets.max() > high + margin:
        raise InputError(
            f"The {output} output lies in [{low}, {high}], but y runs from {targets.min():g} to {targets.max():g}. "
            'Scale y to that range, or pass output="linear".'
        )
