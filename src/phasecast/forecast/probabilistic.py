"""The questions that can be put to the distribution of any forecast, written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.seeds import Seed, stream
from phasecast.base.series import Layout
from phasecast.forecast.inputs import Data, unwrap

MAX_VALUES = 100_000_000  # in one array of paths or quantiles
_CHANCE_PATHS, _FEWEST_CHANCE_PATHS, _CHANCE_VALUES = 2000, 50, 20_000_000


class Outlook(Protocol):
    """The distribution of what follows one history. Both results are (rows, horizon, channels), in the user's units."""

    @property
    def layout(self) -> Layout: ...

    @property
    def channels(self) -> int: ...

    def quantiles(self, shares: Array) -> Array: ...

    def paths(self, count: int, rng: np.random.Generator) -> Array: ...


class Probabilistic(ABC):
    """Paths, quantiles, intervals and the chance of crossing a level, all from one distribution."""

    @abstractmethod
    def predict(self, horizon: int, history: Data | None = None, exog: Any = None) -> Any:
        """The one best forecast."""

    @abstractmethod
    def _outlooks(self, horizon: int, history: Data | None, exog: Any) -> Iterator[tuple[Hashable, Outlook]]:
        """That of each recording, by name; a single series has the name None."""

    def sample(
        self, horizon: int, paths: int = 200, history: Data | None = None, exog: Any = None, random_state: Seed = 0
    ) -> Any:
        """Draw possible futures, each coherent in time and across channels, as sums and maxima over them need.

        Parameters
        ----------
        horizon, history, exog
            As for `predict`.
        paths : int
            How many to draw.
        random_state : int, Generator or None
            The same seed gives the same paths.

        Returns
        -------
        ndarray of shape (paths, horizon) or (paths, horizon, channels), or a dict of them
        """
        count, rng = check_count("paths", paths), stream(random_state, "paths")

        def answer(outlook: Outlook) -> Array:
            _check_size("paths", count, horizon, outlook)
            return _shaped(outlook.paths(count, rng), outlook)

        return self._answers(answer, horizon, history, exog)

    def predict_quantiles(
        self,
        horizon: int,
        quantiles: Sequence[float] | Array = (0.1, 0.5, 0.9),
        history: Data | None = None,
        exog: Any = None,
    ) -> Any:
        """The values below which each future sample lies with given probabilities.

        Parameters
        ----------
        horizon, history, exog
            As for `predict`.
        quantiles : sequence of float
            The probabilities, each between 0 and 1.

        Returns
        -------
        ndarray of shape (horizon, quantiles) or (horizon, quantiles, channels), or a dict of them
        """
        shares = check_quantiles(quantiles)

        def answer(outlook: Outlook) -> Array:
            _check_size("quantiles", len(shares), horizon, outlook)
            return _shaped(np.ascontiguousarray(outlook.quantiles(shares).swapaxes(0, 1)), outlook)

        return self._answers(answer, horizon, history, exog)

    def predict_interval(
        self, horizon: int, level: float = 0.9, history: Data | None = None, exog: Any = None
    ) -> tuple[Any, Any]:
        """The prediction interval at each lead: the two quantiles that leave equal chances below and above it.

        Parameters
        ----------
        horizon, history, exog
            As for `predict`.
        level : float
            The probability that a future sample lies inside.

        Returns
        -------
        lower, upper : series or dict of series
        """
        shares, lower, upper = interval_ends(level), {}, {}
        for name, outlook in self._outlooks(horizon, history, exog):
            lower[name], upper[name] = map(outlook.layout.continuation, outlook.quantiles(shares))
        return unwrap(lower), unwrap(upper)

    def predict_crossing(
        self,
        horizon: int,
        *,
        above: float | None = None,
        below: float | None = None,
        history: Data | None = None,
        exog: Any = None,
        random_state: Seed = 0,
    ) -> Any:
        """The chance that the series has passed a level by each step: the share of 2,000 paths that have.

        Parameters
        ----------
        horizon, history, exog
            As for `predict`.
        above, below : float
            The level, for every channel. With both, the chance is that of leaving the range between them.
        random_state : int, Generator or None
            The seed of the paths, of which there are fewer past 10,000 steps.

        Returns
        -------
        series or dict of series
        """
        if above is None and below is None:
            raise InputError("Give the level to cross, as above or as below.")
        high = np.inf if above is None else check_real("above", above)
        low, rng = -np.inf if below is None else check_real("below", below), stream(random_state, "paths")

        def answer(outlook: Outlook) -> Any:
            count = int(np.clip(_CHANCE_VALUES // (horizon * outlook.channels), _FEWEST_CHANCE_PATHS, _CHANCE_PATHS))
            _check_size("paths", count, horizon, outlook)
            paths = outlook.paths(count, rng)
            return outlook.layout.continuation(np.logical_or.accumulate((paths > high) | (paths < low), 1).mean(axis=0))

        return self._answers(answer, horizon, history, exog)

    def _answers(self, answer: Callable[[Outlook], Any], horizon: int, history: Data | None, exog: Any) -> Any:
        return unwrap({name: answer(outlook) for name, outlook in self._outlooks(horizon, history, exog)})


def interval_ends(level: float) -> Array:
    """The probabilities of the quantiles that bound a central interval, without the rounding error of 1 − level."""
    level = check_real("level", level, above=0, below=1)
    return np.array([(1 - level) / 2, (1 + level) / 2]).round(15).clip(1e-15, 1 - 1e-15)


def check_quantiles(quantiles: Any) -> Array:
    if np.ndim(quantiles) > 1 or not np.size(quantiles):
        raise InputError(f"quantiles must be a list of probabilities, such as [0.1, 0.5, 0.9], not {quantiles!r}.")
    return np.array([check_real("Each quantile", each, above=0, below=1) for each in np.ravel(quantiles).tolist()])


def _check_size(name: str, count: int, horizon: int, outlook: Outlook) -> None:
    if (size := count * horizon * outlook.channels) > MAX_VALUES:
        raise InputError(f"{count:,} {name} of {horizon:,} steps are {size:,} values. Ask for at most {MAX_VALUES:,}.")


def _shaped(values: Array, outlook: Outlook) -> Array:
    return values[..., 0] if outlook.layout.flat else values
