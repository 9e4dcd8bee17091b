"""The forecasters that are one network: a reservoir, a reservoir with conceptors, or a coevolved network."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from sklearn.utils.validation import check_is_fitted

from phasecast.base.checks import check_choice, check_count, check_real, is_auto
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.parallel import check_jobs
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Series
from phasecast.evolution.groupings import Grouping
from phasecast.evolution.recipes import MIN_ROWS
from phasecast.evolution.search import DEFAULT_ISLANDS, IslandSearch
from phasecast.forecast.forecaster import STORED, Forecaster, Learned
from phasecast.forecast.inputs import Data, unwrap
from phasecast.models import conceptor
from phasecast.models.coevolved import Coevolution
from phasecast.models.protocol import MAX_CONTEXT, Model
from phasecast.models.recordings import Recordings
from phasecast.models.reservoir import INPUT_WEIGHTS, PENALTIES, EchoStateNetwork
from phasecast.numerics import SOLVERS
from phasecast.phase_space.network import Threshold
from phasecast.reservoir import MAX_UNITS, TOPOLOGIES


@storable("ReservoirForecaster", STORED)
@dataclass(repr=False, eq=False)
class ReservoirForecaster(Forecaster):
    """An echo state network whose readout learns the next increment, run in closed loop.

    `AutoForecaster` tunes the settings that are fixed here, and lists those that it tried in `reservoir_options_`.

    Parameters
    ----------
    units, links : int
        The reservoir's size, and the number of links into a unit.
    topology : {"random", "ring", "cortex", "phase-space"}
        Which units are linked. A ring is the fastest.
    ridge : float or "auto"
        The strength of the penalty, against the sum of squared scaled errors. "auto" takes the one whose forecasts of
        the last quarter stay valid for longest, and then learns from that quarter too.
    penalty : {"weights", "noise"}
        The readout's squared weights, or its response to faint noise on the input, which steadies it on clean data.
    solver : {"qr", "cholesky"}
        Cholesky takes half the time and loses half the digits.
    spectral_radius, leak : float or "auto"
        Raise the first or lower the second for a longer memory. "auto" is 0.9 and 0.5 for one channel, and 0.4 and 1
        for several.
    input_scale, bias_scale : float
        The size of the weights on the standardised inputs, and of the biases. "auto" is 1 for one channel, and 0.3
        for several.
    input_weights : {"uniform", "mixed"}
        With "mixed", the units differ in steepness and bend at values that are spread like the signal's.
    source, threshold
        For "phase-space", a series or the name of a system, and the distance within which two of its points are linked.
        "auto" is the quantile of the distances that gives `links` links a unit.
    bounds, random_state
        As in `AutoForecaster`.

    References
    ----------
    Jaeger and Haas (2004), Harnessing nonlinearity, Science 304.
    Wikner and others (2024), Stabilizing machine learning prediction of dynamics, Neural Networks 170.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.ReservoirForecaster(50).fit(wave).predict(6)[3:].round(2)
    array([0.81, 0.95, 1.  ])
    """

    takes_exog = True

    units: int = 500
    _: KW_ONLY
    topology: str = "random"
    ridge: float | Literal["auto"] = "auto"
    penalty: str = "weights"
    solver: str = "qr"
    spectral_radius: float | Literal["auto"] = "auto"
    leak: float | Literal["auto"] = "auto"
    input_scale: float | Literal["auto"] = "auto"
    bias_scale: float = 1.0
    input_weights: str = "uniform"
    links: int = 10
    source: str | Series = "lorenz"
    threshold: Threshold = "auto"
    random_state: Seed = 0

    def _models(self) -> list[Model]:
        check_count("units", self.units, minimum=2, maximum=MAX_UNITS)
        check_real("bias_scale", self.bias_scale, at_least=0)
        choices = {"topology": TOPOLOGIES, "solver": SOLVERS, "penalty": PENALTIES, "input_weights": INPUT_WEIGHTS}
        for name, allowed in choices.items():
            check_choice(name, getattr(self, name), allowed)
        for name in ("spectral_radius", "input_scale", "ridge"):
            if not is_auto(getattr(self, name)):
                check_real(f'{name}, if not "auto",', getattr(self, name), at_least=0)
        if not is_auto(self.leak):
            check_real("leak", self.leak, above=0, at_most=1)
        if self.penalty == "noise" and (self.solver != "qr" or not self.ridge):
            raise InputError('penalty="noise" needs solver="qr" and a ridge above 0.')
        settings = self.get_params() | {"random_state": as_seed(self.random_state)}
        ridge, _ = settings.pop("ridge"), settings.pop("bounds")
        return [EchoStateNetwork(**settings, ridges=() if is_auto(ridge) else (ridge,))]


@storable("ConceptorForecaster", STORED)
@dataclass(repr=False, eq=False)
class ConceptorForecaster(Forecaster):
    """Learns the regimes of one or several series, recognises the current one from the recent past, and continues it.

    It does not foretell a switch. Of a long series it reads the last 100,000 samples.

    Parameters
    ----------
    units, topology
        The reservoir, as in `ReservoirForecaster`.
    regimes : int or "auto"
        The most that it may tell apart. "auto" allows up to 12. It takes them from `segment`, and joins two only where
        that clearly improves forecasts of validation blocks.
    bounds, random_state, n_jobs
        As in `AutoForecaster`.

    References
    ----------
    Jaeger (2014), Controlling recurrent neural networks by conceptors, arXiv:1403.3369.

    Examples
    --------
    >>> slow, fast = np.sin(np.arange(600) / 5), np.sin(np.arange(600) / 1.5)
    >>> model = pc.ConceptorForecaster(40, regimes=2).fit(np.concatenate([slow, fast]))
    >>> model.recognize(slow) == model.recognize(fast)
    False
    """

    min_samples = conceptor.MIN_SAMPLES

    units: int = 300
    _: KW_ONLY
    regimes: int | Literal["auto"] = "auto"
    topology: str = "random"
    random_state: Seed = 0
    n_jobs: int | None = 1

    def recognize(self, history: Data | None = None) -> Any:
        """Tell which regime is current.

        Parameters
        ----------
        history : series or dict of series, optional
            The stretch whose end is in question, by default the origin.

        Returns
        -------
        int or dict of int
            The regime's number.
        """
        check_is_fitted(self)
        predictor = self.predictor_
        if not isinstance(predictor, conceptor.SwitchingEchoState):
            raise InputError("The series is constant, so it has no regimes.")
        ends = {name: made.history[-predictor.context :] for name, made in self._continuations(1, history, None)}
        return unwrap({name: predictor.regimes.current(recent) for name, recent in ends.items()})

    def _models(self) -> list[Model]:
        check_count("units", self.units, minimum=2, maximum=MAX_UNITS)
        check_choice("topology", self.topology, TOPOLOGIES)
        check_jobs(self.n_jobs)
        if not is_auto(self.regimes):
            check_count('regimes, if not "auto",', self.regimes, maximum=conceptor.MAX_REGIMES)
        seed = as_seed(self.random_state)
        return [conceptor.ConceptorNetwork(self.units, self.regimes, self.topology, seed, self.n_jobs)]


@storable("CoevolvedForecaster", STORED)
@dataclass(repr=False, eq=False)
class CoevolvedForecaster(Forecaster):
    """A `CoevolvedRegressor` for each channel's next increment, iterated.

    Embeddings are tried with a tenth of the budget on the first three quarters, and validated on the last. The best is
    refitted to everything. If none beats a linear autoregression there, that is the model.

    Parameters
    ----------
    hidden, islands
        As in `CoevolvedRegressor`.
    dimension, delay : int or "auto"
        The number of past samples that a network reads, and the steps between them. If both are given, nothing is
        tried, and the networks are always the model.
    horizon : int, optional
        The number of steps whose error chooses the embedding. None weighs the first step most.
    evaluations : int
        The budget of each channel's final network. Where embeddings are tried, more than three channels share three
        such budgets.
    bounds, random_state, n_jobs
        As in `AutoForecaster`.

    References
    ----------
    Nand and Chandra, Competitive island cooperative neuro-evolution of feedforward networks for time series prediction.

    Examples
    --------
    >>> model = pc.CoevolvedForecaster(dimension=1, delay=1, evaluations=10_000).fit(pc.systems.logistic(300))
    >>> model.predict(1, history=np.array([0.2])).round(2)
    array([0.64])
    """

    hidden: int = 5
    _: KW_ONLY
    dimension: int | Literal["auto"] = "auto"
    delay: int | Literal["auto"] = "auto"
    horizon: int | None = None
    islands: Sequence[Grouping] = DEFAULT_ISLANDS
    evaluations: int = 300_000
    random_state: Seed = 0
    n_jobs: int | None = 1

    def _models(self) -> list[Model]:
        search = IslandSearch(self.hidden, self.islands, evaluations=self.evaluations, seed=as_seed(self.random_state))
        check_jobs(self.n_jobs)
        if self.horizon is not None:
            check_count("horizon", self.horizon)
        for name in ("dimension", "delay"):
            if not is_auto(getattr(self, name)):
                check_count(f'{name}, if not "auto",', getattr(self, name))
        model = Coevolution(search, self.dimension, self.delay, self.horizon, self.n_jobs)
        check_count("The span, (dimension − 1) × delay + 1,", model.least_span, maximum=MAX_CONTEXT)
        if not all(isinstance(island, str) for island in self.islands) and is_auto(self.dimension):
            raise InputError("An island's own grouping fits one number of weights, so give the dimension too.")
        return [model]

    def _learn(self, models: Sequence[Any], data: Recordings) -> Learned:
        if (rows := len(data.rows(models[0].least_span))) < MIN_ROWS:
            raise InputError(
                f"This dimension and delay leave {rows} rows to learn from, and the minimum is {MIN_ROWS}. "
                "Lower them, or give a longer series."
            )
        return super()._learn(models, data)
