"""The families that need a search for their settings, each as a forecaster of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from phasecast.base.checks import check_choice, check_count, is_auto
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.dynamics.networks.islands import ISLANDS
from phasecast.forecast.auto import SearchingForecaster
from phasecast.forecast.forecaster import STORED
from phasecast.models.protocol import Model
from phasecast.models.registry import FAMILIES
from phasecast.models.state_space import StateSpace
from phasecast.models.wrappers import Pinned

Setting = int | Literal["auto"]
_LARGEST = {"window": 2000, "states": 12, "degree": 15}
_MAX_FLOW_DEGREE = 7


@dataclass(repr=False, eq=False, kw_only=True)
class _FamilyForecaster(SearchingForecaster):
    """Searches one family, for those of its settings that are "auto"."""

    family: ClassVar[str]
    largest: ClassVar[dict[str, int]] = _LARGEST

    budget: float = 0.3

    def _models(self) -> list[Model]:
        self._check_search()
        given = {name: value for name, value in vars(self).items() if name in self.largest and not is_auto(value)}
        settings = tuple((name, check_count(name, value, maximum=self.largest[name])) for name, value in given.items())
        return [Pinned(FAMILIES[self.family], settings)]


@storable("DirectForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class DirectForecaster(_FamilyForecaster):
    """A ridge regression for each lead on a window of samples, so that errors are not fed back.

    Parameters
    ----------
    window : int or "auto"
        How many recent samples it reads.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.DirectForecaster(6, window=10).fit(wave).predict(6)[3:].round(2)
    array([0.81, 0.95, 1.  ])
    """

    family = "direct"
    takes_exog = True

    window: Setting = "auto"


@storable("KernelForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class KernelForecaster(_FamilyForecaster):
    """Kernel ridge regression on a window: in closed loop for clean data, and for all leads at once otherwise.

    Parameters
    ----------
    window : int or "auto"
        How many recent samples it reads.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    References
    ----------
    Williams and Seeger (2001), Using the Nyström method to speed up kernel machines, NIPS 13.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.KernelForecaster(6, window=10).fit(wave).predict(6)[3:].round(2)
    array([0.81, 0.95, 1.  ])
    """

    family = "kernel"
    takes_exog = True

    window: Setting = "auto"


@storable("AnalogueForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class AnalogueForecaster(_FamilyForecaster):
    """Averages what followed the past stretches that are most like the latest window.

    Parameters
    ----------
    window : int or "auto"
        How many recent samples it reads.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    References
    ----------
    Lorenz (1969), Atmospheric predictability as revealed by naturally occurring analogues, J. Atmos. Sci. 26.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.AnalogueForecaster(6, window=10).fit(wave).predict(6)[3:].round(2)
    array([0.81, 0.95, 1.  ])
    """

    family = "analogue"

    window: Setting = "auto"


@storable("PolynomialForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class PolynomialForecaster(_FamilyForecaster):
    """A polynomial map of a window of samples, in closed loop. It suits clean data of few dimensions.

    Parameters
    ----------
    degree, window : int or "auto"
        The polynomial's degree, and how many recent samples it reads.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    Examples
    --------
    >>> model = pc.PolynomialForecaster(degree=2, window=1).fit(pc.systems.logistic(300))
    >>> model.predict(2, history=np.array([0.2])).round(4)
    array([0.64  , 0.9216])
    """

    family = "polynomial"
    takes_exog = True

    degree: Setting = "auto"
    window: Setting = "auto"


@storable("FlowForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class FlowForecaster(_FamilyForecaster):
    """A polynomial differential equation, with hidden variables where the channels are not the whole state.

    It is fitted, and its state is found from a history, through an extended Kalman filter. It needs about ten samples
    a period. Where the system is such an equation, it often finds that equation from one coordinate.

    Parameters
    ----------
    states, degree : int or "auto"
        The number of variables, the channels included, and the degree of their rates of change.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    Examples
    --------
    >>> pc.FlowForecaster().fit(pc.systems.lorenz(1000)).describe()
    'differential equation of degree 2 in 3 variables'
    """

    family = "flow"
    min_samples = 134  # a quarter is for validation
    largest: ClassVar[dict[str, int]] = _LARGEST | {"degree": _MAX_FLOW_DEGREE}

    states: Setting = "auto"
    degree: Setting = "auto"
    budget: float = 1.0


@storable("StateSpaceForecaster", STORED)
@dataclass(repr=False, eq=False, kw_only=True)
class StateSpaceForecaster(SearchingForecaster):
    """A state-space model with a linear part and a small network, for machines and other driven systems.

    With covariates it is a committee of networks, trained on the error of their own free run, which finds its states,
    units, dead times and saturation by itself. Without them it is one network, trained through its Kalman filter.

    Parameters
    ----------
    states : int or "auto"
        The number of state variables, the signals included.
    islands : sequence of {"gradient", "neuron", "synapse"}
        What trains the networks. Several compete for the same effort. The last two are cooperative coevolution, of the
        weights into each unit or of single weights.
    horizon, objective, budget, bounds, random_state, n_jobs
        As in `AutoForecaster`.

    References
    ----------
    Schoukens and Ljung (2019), Nonlinear system identification: a user-oriented road map, IEEE Control Systems 39(6).

    Examples
    --------
    >>> force, level = np.random.default_rng(0).standard_normal(400), np.zeros(400)
    >>> for t in range(1, 400):
    ...     level[t] = 0.8 * level[t - 1] + np.tanh(2 * force[t])
    >>> model = pc.StateSpaceForecaster(budget=0.1).fit(level[:300], exog=force[:300])
    >>> bool(np.abs(model.predict(100, exog=force[300:]) - level[300:]).max() < 0.05)
    True
    """

    takes_exog = True
    min_samples = 134  # a quarter is for validation

    states: Setting = "auto"
    islands: Sequence[str] = ("gradient",)

    def _models(self) -> list[Model]:
        self._check_search()
        states = None if is_auto(self.states) else check_count("states", self.states, maximum=_LARGEST["states"])
        if not isinstance(self.islands, list | tuple) or not self.islands:
            raise InputError(f'islands must be a tuple, such as ("gradient", "neuron"), not {self.islands!r}.')
        return [StateSpace(states, tuple(check_choice("An island", each, ISLANDS) for each in self.islands))]
