"""The result of `discover`: a law, how far it can be trusted, and what follows from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.checks import check_choice, check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.model_file import storable, write_model
from phasecast.base.parallel import one_blas_thread
from phasecast.base.series import Layout, Series
from phasecast.discovery import behaviour, continuing, summary
from phasecast.discovery.assessment import Assessment
from phasecast.discovery.behaviour import Setup
from phasecast.discovery.formulas import Formulas
from phasecast.discovery.observations import Schema
from phasecast.discovery.typesetting import STYLES
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.lyapunov import kaplan_yorke
from phasecast.forecast.inputs import Data, by_name, unwrap
from phasecast.forecast.probabilistic import Probabilistic
from phasecast.laws.residuals import Residuals
from phasecast.laws.stored import StoredFit
from phasecast.laws.tracking import smoothed_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.plots.charts import Chart

MAX_STEPS = 10_000_000


@storable(
    "DynamicalModel",
    schema="_schema",
    fit="_stored",
    period="_period",
    assessment="assessment",
    objection="_objection",
    ending="_ending",
    outliers="_outliers",
)
@dataclass(frozen=True, eq=False, repr=False)
class DynamicalModel(Probabilistic):
    """The equations that `discover` found. Print it to see them, with their standard errors and their test.

    Where there is no law, it prints why, and all that needs equations raises `InputError`.

    Attributes
    ----------
    assessment
        The shares of held-out variance that are `explained` by the law's forecasts `lead` steps ahead, by `naive` and
        by `linear` ones, and the share that is `noise`.

    Examples
    --------
    >>> system = pc.discover(pc.systems.logistic(300))
    >>> system.is_map, system.lyapunov_spectrum().round(1)  # ln 2
    (True, array([0.7]))
    """

    _schema: Schema
    _stored: StoredFit
    _period: float
    assessment: Assessment
    _objection: str
    _ending: Layout | None
    _outliers: int

    @property
    def has_law(self) -> bool:
        """Whether any equations passed the tests."""
        return not self._objection

    @property
    def is_map(self) -> bool:
        """Whether the equations give the next value, and not the rate of change."""
        return self._fit.law.is_map

    @property
    def variables(self) -> list[str]:
        """The names of the measured variables, and then of the hidden ones."""
        return list(self._formulas.names)

    @property
    def columns(self) -> list[Any]:
        """The labels that the measured variables had in a pandas object."""
        return list(self._schema.layout.columns)

    @property
    def inputs(self) -> list[str]:
        """The names of the columns of `exog`."""
        return list(self._schema.inputs)

    @property
    def parameters(self) -> pd.DataFrame:
        """The `value` and the `standard_error` of each fitted number. A coefficient's label is "variable: term"."""
        table = {"value": self._fit.law.parameters, "standard_error": self._formulas.errors}
        return pd.DataFrame(table, self._formulas.labels)

    @property
    def noise(self) -> pd.Series:
        """The standard deviation of each channel's measurement noise, in its own unit."""
        fit = self._fit
        return pd.Series(np.sqrt(fit.noise * fit.record.weights.mean(axis=0)), list(self._schema.names))

    @property
    def period(self) -> float:
        """The record's time scale: the period of a sine with the same spread and the same speed."""
        return self._period * self._fit.record.usual_step

    @property
    def leaves_noise(self) -> bool:
        """Whether what the equations leave unexplained passes for white noise."""
        return self._residuals.is_noise

    def __str__(self) -> str:
        return "\n".join([*([*self.equations(), ""] if self.has_law else []), *self.notes()])

    __repr__ = __str__

    def equations(self, style: str = "text") -> list[str]:
        """The equations, with each fitted number followed by its standard error.

        Parameters
        ----------
        style : "text", "latex" or "mathml"

        Returns
        -------
        list of str
        """
        return STYLES[check_choice("style", style, STYLES)](self._formulas).lines()

    def to_latex(self) -> str:
        """The equations as a LaTeX `aligned` environment."""
        return "\\begin{aligned}\n" + " \\\\\n".join(self.equations("latex")) + "\n\\end{aligned}"

    def to_sympy(self) -> dict[str, Any]:
        """By each variable's name, its rate of change or a map's next value. Time is `t`, and a delay `x(t - a)`."""
        return self._formulas.to_sympy()

    def notes(self) -> list[str]:
        """The test on held-out data, what is left over, and whatever was assumed, in a sentence or two each."""
        if not self.has_law:
            return summary.without_law(self._objection, self.assessment)
        return summary.with_law(self._fit, self._schema, self.assessment, self._stored, self._outliers)

    def to_dict(self) -> dict[str, Any]:
        """The results as plain values, for JSON. Without a law, there are only `has_law`, `held_out` and `notes`."""
        tested = {name: getattr(self.assessment, name) for name in ("lead", "samples", "explained", "naive", "linear")}
        results = {"has_law": self.has_law, "held_out": tested, "notes": self.notes()}
        if not self.has_law:
            return results
        return results | {
            "kind": "map" if self.is_map else "flow",
            "equations": {name: str(side) for name, side in self.to_sympy().items()},
            "hidden": self.variables[len(self._schema.names) :],
            "time_unit": self._schema.axis.unit or None,
            "parameters": self.parameters.to_dict("index"),
            "noise": self.noise.to_dict(),
            "leaves_noise": self.leaves_noise,
        }

    @one_blas_thread()
    def smooth(self, y: Data, exog: Any = None, hidden: bool = False) -> Any:
        """A record of this system without its noise, and with its gaps filled.

        A gap of more than a fifth of a period gets the mean forecast from before it, which fades to the system's mean
        where the gap outlasts its predictability.

        Parameters
        ----------
        y, exog
            As for `discover`. The record may be another one, with another noise.
        hidden : bool
            Add a column for each hidden variable.

        Returns
        -------
        series or dict of series
            Of the same kind as `y`, in time order.
        """
        named, smoothed, fit = by_name(y), {}, self._fit
        for name, series in named.items():
            observed = self._schema.observe(series, exog if name is None or exog is None else by_name(exog).get(name))
            path = smoothed_path(fit, self._residuals.covariance, continuing.screened(observed.record), self._period)
            smoothed[name] = self._schema.like(observed.series, *self._shown(path[observed.nodes], hidden))
        return unwrap(smoothed)

    def simulate(self, steps: int, start: Any = None, exog: Any = None, hidden: bool = False) -> Series:
        """Solve the equations, without noise. A solution that runs off to infinity is NaN from there on.

        Parameters
        ----------
        steps : int
            The number of samples, at the record's step. The first is the start.
        start : sequence or dict of numbers, optional
            The first state; by default that of the record. Hidden variables that are left out are taken from the most
            similar state in the record. For a delay it may be a table of the latest samples, which ends with the start.
        exog : number, dict, or series, optional
            The inputs, constant or with a row for each step; by default those of the first recording.
        hidden : bool
            Add a column for each hidden variable.

        Returns
        -------
        series
            Of the same kind as the record, with the time as the index of a pandas object.
        """
        times, path = self._setup.simulate(
            check_count("steps", steps, maximum=MAX_STEPS), start, exog, self._schema.axis.step
        )
        return self._schema.like(self._schema.blank(times), *self._shown(path, hidden))

    def with_parameters(self, values: Mapping[str, float]) -> DynamicalModel:
        """The same equations with other numbers, to simulate or analyse.

        Parameters
        ----------
        values : dict
            New values by their labels in `parameters`.

        Returns
        -------
        DynamicalModel
        """
        numbers = self._fit.law.parameters
        for label, value in values.items():
            numbers[self._position(label)] = check_real(label, value, above=0 if label == "delay" else -np.inf)
        return replace(self, _stored=self._stored.with_parameters(numbers))

    @one_blas_thread()
    def lyapunov_spectrum(self, exog: Any = None) -> Array:
        """The Lyapunov exponents, largest first, per unit of time. A law with a delay gives its leading ones.

        They come from long free runs, so they are those of the equations, however well these fit.

        Parameters
        ----------
        exog : number or dict, optional
            Constant inputs; by default those of the first recording.

        Returns
        -------
        ndarray
        """
        return self._spectrum.copy() if exog is None else self._setup.spectrum(exog)

    def kaplan_yorke_dimension(self, exog: Any = None) -> float:
        """The attractor's dimension, by the formula of Kaplan and Yorke. Forcing adds one, for its phase.

        Parameters
        ----------
        exog
            As for `lyapunov_spectrum`.

        Returns
        -------
        float
        """
        return kaplan_yorke(self._setup.with_exact_zero(self.lyapunov_spectrum(exog)))

    def fixed_points(self, exog: Any = None) -> pd.DataFrame:
        """The states that stay as they are, within a hundred times the record's range.

        Parameters
        ----------
        exog : number or dict, optional
            Constant inputs; by default the first of the record.

        Returns
        -------
        DataFrame
            A row for each: the variables, its `stability` in words, and the `eigenvalues` of the Jacobian there.
        """
        points, stabilities, eigenvalues = self._setup.fixed_points(exog)
        values, names = self._shown(points, hidden=True)
        return pd.concat(
            [pd.DataFrame(values, columns=names), pd.DataFrame({"stability": stabilities, "eigenvalues": eigenvalues})],
            axis=1,
        )

    def return_map(self, variable: str | None = None, exog: Any = None) -> pd.DataFrame:
        """Each maximum of a variable beside the next, in long runs. For a map, each value beside the next.

        Parameters
        ----------
        variable : str, optional
            By default the first.
        exog
            As for `lyapunov_spectrum`.

        Returns
        -------
        DataFrame
            With the columns `this` and `next`.
        """
        at = self._variable(variable)
        return pd.DataFrame(self._setup.returns(at, exog) + self._offsets[at], columns=["this", "next"])

    def bifurcation_diagram(
        self, parameter: str, values: Any, variable: str | None = None, exog: Any = None
    ) -> pd.DataFrame:
        """The maxima that a variable settles to at each value of a parameter. For a map, or at rest, its values.

        Parameters
        ----------
        parameter : str
            The name of an input, or a label in `parameters`.
        values : sequence of float
            The parameter's values. One at which the solution escapes gets no row.
        variable, exog
            As for `return_map`.

        Returns
        -------
        DataFrame
            With a column for the parameter and one for the variable, ready for `.plot.scatter`.
        """
        at, values = self._variable(variable), behaviour.checked_values(values)
        place = (
            self.inputs.index(parameter) if parameter in self.inputs else len(self.inputs) + self._position(parameter)
        )
        runs = self._setup.bifurcation_runs(place, values, at, exog)
        table = {
            parameter: values.repeat([len(run) for run in runs]),
            self.variables[at]: np.concatenate(runs) + self._offsets[at],
        }
        return pd.DataFrame(table)

    def predict(self, horizon: int, history: Series | None = None, exog: Any = None) -> Series:
        """Forecast the samples after the record, or after another history, as the mean of many runs.

        Parameters
        ----------
        horizon : int
            The number of steps.
        history : series, optional
            The stretch to continue.
        exog : series, number or dict, optional
            The inputs of the horizon or, with a history, of that history and then the horizon.

        Returns
        -------
        series
        """
        return self._outset(horizon, history, exog).forecast()

    def charts(self) -> "list[Chart]":  # noqa: UP037  (unquoted, it would break inspect.signature)
        """The record beside a simulation, the attractor, a return map and the residuals."""
        from phasecast.discovery.display import charts_of

        return charts_of(self._setup, self._residuals)

    def plot(self) -> "Figure":  # noqa: UP037
        """The charts as one matplotlib figure."""
        from phasecast.plots.charts import as_figure

        return as_figure(self.charts())

    def save(self, path: PathLike) -> None:
        """Write the law, with the record that it was fitted to, for `phasecast.load`.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all.
        """
        self._require_law()
        write_model(self, path)

    @one_blas_thread()
    def _outlooks(self, horizon: int, history: Series | None, exog: Any) -> Iterator[tuple[None, continuing.Outset]]:
        yield None, self._outset(horizon, history, exog)

    def _outset(self, horizon: int, history: Series | None, exog: Any) -> continuing.Outset:
        doubts = self._residuals.covariance, self.assessment.inflation
        return continuing.Outset.of(self._setup, self._ending, history, exog, horizon, *doubts)

    def _require_law(self) -> None:
        if not self.has_law:
            raise InputError(f"No law was found. {self._objection}")

    @property
    def _fit(self) -> Fit:
        self._require_law()
        return self._stored.fit

    @property
    def _residuals(self) -> Residuals:
        self._require_law()
        return self._stored.residuals

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self._fit.law, self._schema, np.sqrt(np.abs(np.diag(self._residuals.covariance))))

    @cached_property
    def _setup(self) -> Setup:
        return Setup(self._fit, self._schema, self._period)

    @cached_property
    def _spectrum(self) -> Array:
        return self._setup.spectrum(None)

    @property
    def _offsets(self) -> Array:
        return self._schema.state_offsets(self._fit.law)

    def _shown(self, path: Array, hidden: bool) -> tuple[Array, list[str]]:
        names = self.variables if hidden else list(self._schema.names)
        return (path + self._offsets)[:, : len(names)], names

    def _variable(self, name: str | None) -> int:
        if name is not None and name not in self.variables:
            raise InputError(f"There is no variable {name!r}. The variables are {self.variables}.")
        return 0 if name is None else self.variables.index(name)

    def _position(self, label: str) -> int:
        if label not in self._formulas.labels:
            raise InputError(f"There is no parameter {label!r}. The parameters are {self._formulas.labels}.")
        return self._formulas.labels.index(label)
