"""What a model is to the search: `Model.fit` turns scaled data into a `Predictor`, which forecasts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from phasecast.base.arrays import Array
from phasecast.models.recordings import Recordings

MAX_CONTEXT = 20_000
MAX_CHANNELS, MAX_JOINT_CHANNELS = 2000, 200  # the second for a model in which each channel reads all others
_MAX_WINDOW_VALUES, _MAX_BLOCK_VALUES = 800, 600  # samples × channels, which bound the size of a regression
_SHORT_HISTORY = 300  # a model for the longest valid time is often asked to continue no more than this


class Predictor(ABC):
    """A fitted rule that continues histories, which are standardised and have no gaps.

    It never changes, so threads may share it. Its `str` names it in summaries.

    Attributes
    ----------
    context : int
        How many recent samples it reads.
    min_history : int
        The fewest samples that it can do with, by default `context`.

    Examples
    --------
    >>> class Mean(pc.Predictor):
    ...     context = 4
    ...     def forecast(self, histories, horizon):
    ...         return histories[:, -4:].mean(axis=1, keepdims=True).repeat(horizon, axis=1)
    >>> Mean().forecast(np.arange(6.0).reshape(1, 6, 1), 2).ravel().tolist()
    [3.5, 3.5]
    """

    if TYPE_CHECKING:  # at run time a subclass is free to make it an attribute, a field or a property

        @property
        def context(self) -> int: ...

    @property
    def min_history(self) -> int:
        return self.context

    @property
    def _leaves_only_noise(self) -> bool:
        """Whether its fit has proved it to be the system's own law."""
        return False

    @property
    def _run_cost(self) -> float:
        """The work of a step of its `_runs`, as a multiple of a polynomial flow's."""
        return 1.0

    @abstractmethod
    def forecast(self, histories: Array, horizon: int) -> Array:
        """Continue each history.

        Parameters
        ----------
        histories : ndarray of shape (origins, length, channels)
            The length is at least `min_history`.
        horizon : int
            The number of steps.

        Returns
        -------
        ndarray of shape (origins, horizon, channels)
            A trajectory that has run away is NaN from there on.
        """

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        """Continue histories whose last channels are exogenous. By default it calls `forecast` for each step.

        Parameters
        ----------
        histories : ndarray of shape (origins, length, channels)
            Each row holds the exogenous values of the step after it.
        exog : ndarray of shape (origins, horizon, exogenous channels)
            Their future, likewise one step early.

        Returns
        -------
        ndarray of shape (origins, horizon, channels)
            Its exogenous channels are not used.
        """
        length, signals = histories.shape[1], histories.shape[2] - exog.shape[2]
        paths = np.concatenate([histories, np.pad(exog, ((0, 0), (0, 0), (signals, 0)))], axis=1)
        for now in range(length, paths.shape[1]):
            paths[:, now, :signals] = self.forecast(paths[:, max(now - self.context, 0) : now], 1)[:, 0, :signals]
        return paths[:, length:]

    def _standard_errors(self, history: Array, horizon: int) -> Array:
        """The error (horizon, channels) that the model itself expects after one history; zero if it cannot say."""
        return np.zeros((horizon, history.shape[1]))

    def _runs(self, histories: Array, exog: Array, count: int, rng: np.random.Generator) -> Array | None:
        """About `count` futures (origins, runs, horizon, signals) that the model finds possible; None if it cannot say.

        `exog` is as for `forecast_signals`. A run that escapes is NaN from there on.
        """
        return None

    def _for_history(self, length: int) -> Predictor:
        """The predictor to use on a history of this length: itself, unless it has a stand-in for short ones."""
        return self


def forecast_signals(predictor: Predictor, histories: Array, exog: Array) -> Array:
    """Forecast the channels that are not exogenous, a step for each of `exog` (origins, horizon, none or some)."""
    _, horizon, count = exog.shape
    if not count:
        return predictor.forecast(histories, horizon)
    return predictor.forecast_with_exog(histories, exog)[:, :, :-count]


class Model(ABC):
    """A way to forecast, with its settings. Derive from it to add a family to `AutoForecaster` or `backtest`.

    Only `fit` is required. The search tries the `candidates`, and then uses `vary` on those that do well, for as long
    as their `cost` fits its budget.

    Attributes
    ----------
    family : str
        Its name in the leaderboard, by default that of the class.
    takes_exog : bool
        Whether it can be fitted to data with exogenous channels. False by default.
    max_channels : int
        The most channels that it is given: 200 by default, and at most 2,000.

    Examples
    --------
    >>> class Repeat(pc.Model, pc.Predictor):
    ...     context = 7
    ...     def fit(self, data):
    ...         return [self]
    ...     def forecast(self, histories, horizon):
    ...         return histories[:, np.arange(horizon) % 7 - 7]
    >>> pc.AutoForecaster(models=[Repeat()]).fit(np.arange(70.0) % 7).predict(3).round().tolist()
    [0.0, 1.0, 2.0]
    """

    family: str = ""
    takes_exog: bool = False
    max_channels: int = MAX_JOINT_CHANNELS
    # A blend must beat a "baseline" to be used. A "hedge" has nothing to overfit, so it shares the baseline's weight.
    # Both count as "linear" when the search asks whether nonlinear models pay.
    role: Literal["baseline", "hedge", "linear", "nonlinear"] = "nonlinear"
    variation_weight: float = 1.0  # how much of the search's attention its variations deserve
    is_slow: bool = False  # each forecast costs a fit, so few are made
    reads_whole: bool = False  # its refit gains from more of a long record than the search reads

    @abstractmethod
    def fit(self, data: Recordings) -> Sequence[Predictor]:
        """Learn from data, without changing the model. Raise `InputError` if the data is too short for it.

        Parameters
        ----------
        data : Recordings
            The training part of a fold or, for the winners, all of the data.

        Returns
        -------
        sequence of Predictor
            One, or the variants that one training yields, such as a path of ridges. The search picks among them.
        """

    def cost(self, samples: int, channels: int) -> float:
        """A fixed estimate of the work of fitting and testing it once. A budget of 1 buys a few thousand units.

        Parameters
        ----------
        samples, channels : int
            The size of the data.

        Returns
        -------
        float
            In units of about a millisecond on one core, by default 100.
        """
        return 100.0

    def candidates(self, profile: Profile) -> Sequence[Model]:
        """The first settings to try on a series.

        Parameters
        ----------
        profile : Profile
            What the series is like.

        Returns
        -------
        sequence of Model
            The most promising first. By default, this model alone.
        """
        return [self]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        """A model with settings near this one's.

        Parameters
        ----------
        profile : Profile
            What the series is like.
        rng : Generator
            The only source of randomness to use, so that a seed fixes the search.

        Returns
        -------
        Model
            By default this model, which says that there is nothing to vary.
        """
        return self

    def _by_stage(self, profile: Profile) -> Mapping[str, Sequence[Model]]:
        """The candidates that a registered family offers to the stages of the default schedule."""
        return {}

    def _refit(self, data: Recordings, validated: dict[int, Predictor]) -> dict[int, Predictor]:
        """Some variants, by number, fitted to all the data. `validated` holds them as they were fitted to a fold."""
        return dict(enumerate(self.fit(data)))

    def _options(self, variant: int) -> dict[str, Any] | None:
        """The options with which the family's own forecaster fits this variant without a search, if there are any."""
        return None


@dataclass(frozen=True)
class Profile:
    """What a series is like and what is asked of it, as far as that decides which settings are worth trying.

    Attributes
    ----------
    samples, channels : int
        The size of the data, exogenous channels included.
    length : int
        The number of samples in a typical recording.
    noise : float
        The standard deviation of white noise, as a share of the series'.
    period : float
        The mean period of its oscillations, in samples.
    season : int or None
        The whole number of samples after which it repeats, if there is one.
    is_clean, is_flow : bool
        Whether it is smooth with next to no noise, and whether it is sampled finely enough to show a flow.
    is_skewed, is_drifting, has_exog : bool
        Whether a log scale may suit it, whether its level moves by more than its amplitude, and whether it is driven.
    horizon : int
        The number of leads by which candidates are ranked.
    by_error : bool
        Whether the search sets out to rank them by their error, and not by their valid time.
    seed : int
        The seed of the search.
    budget : float
        The search's budget, as a multiple of the default.
    n_jobs : int or None
        The number of threads that a fit may use.
    reference : Model
        Level, trend and season, on the scale that suits the series.

    Examples
    --------
    >>> class Curious(pc.Model):
    ...     def candidates(self, profile):
    ...         print(profile.season, profile.is_drifting)
    ...         return []
    ...     def fit(self, data):
    ...         return []
    >>> model = pc.AutoForecaster(models=["linear", Curious()]).fit(np.arange(240.0) % 12)
    12 False
    """

    samples: int
    channels: int
    length: int
    season: int | None
    has_exog: bool
    seed: int
    reference: Model
    noise: float = 1.0
    period: float = 4.0
    is_clean: bool = False
    is_flow: bool = False
    is_skewed: bool = False
    is_drifting: bool = False
    horizon: int = 1
    by_error: bool = True
    budget: float = 1.0
    n_jobs: int | None = 1
    _coupling: Any = None  # of many channels: the local family's `Coupling`

    @property
    def max_window(self) -> int:
        """The longest window that the data and the work allow."""
        longest = min(self.length // 4, _MAX_WINDOW_VALUES // self.channels)
        return max(longest if self.by_error else min(longest, _SHORT_HISTORY), 1)

    @property
    def max_leads(self) -> int:
        """The most leads to forecast at once. Only a model that takes one step at a time can follow exogenous input."""
        return 1 if self.has_exog else max(min(self.horizon, _MAX_BLOCK_VALUES // self.channels, self.length // 6), 1)


def jitter(value: float, rng: np.random.Generator, spread: float = 0.5) -> float:
    """A value near this one on a log scale, with two digits, so that variations which hardly differ are the same."""
    return float(f"{value * np.exp(spread * rng.standard_normal()):.2g}")
