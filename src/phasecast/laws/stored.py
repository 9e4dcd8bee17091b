"""A fit as plain values and arrays, for the model file."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from phasecast.base.arrays import Array, Mask
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.dynamics.expression import LEAVES, Expression, positions
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.law import Atom, Entry, Law, Term, Variables
from phasecast.dynamics.linearisation import MAX_SUBSTEPS
from phasecast.dynamics.record import Record
from phasecast.laws.residuals import Residuals, is_deterministic

_RECORD = "times values inputs firsts weights spread"
_FIT = "path noise disturbance substeps"
_LAW = "is_map entries coefficients given delay"


@storable("fitted law", f"{_LAW} {_RECORD} {_FIT} innovations p_value covariance is_deterministic is_changed")
@dataclass(frozen=True, eq=False)
class StoredFit:
    """A fit, and what it leaves over.

    An entry is (equation, (factors, atoms)), an atom (form, values, surprise), and a form (operation, left, right).
    """

    is_map: bool
    entries: tuple[Any, ...]
    coefficients: tuple[float, ...]
    given: tuple[Any, ...]
    delay: float
    times: Array
    values: Array
    inputs: Array
    firsts: Mask
    weights: Array
    spread: Array
    path: Array
    noise: Array
    disturbance: Array
    substeps: int
    innovations: Array
    p_value: float
    covariance: Array
    is_deterministic: bool
    is_changed: bool = False  # the user has set parameters

    @classmethod
    def of(cls, fit: Fit) -> StoredFit:
        owners = (
            (fit.law, _LAW),
            (fit.record, _RECORD),
            (fit, _FIT),
            (Residuals.of(fit), "innovations p_value covariance"),
        )
        fields = {name: getattr(owner, name) for owner, names in owners for name in names.split()}
        return cls(**fields, is_deterministic=is_deterministic(fit))

    @classmethod
    def from_record(cls, **fields: Any) -> StoredFit:
        stored = cls(**fields)
        fit, (nodes, channels) = stored.fit, stored.values.shape
        law, count = fit.law, len(fit.law.parameters)
        check_count("substeps", fit.substeps, maximum=MAX_SUBSTEPS)
        shapes = {"times": (nodes,), "firsts": (nodes,), "weights": (nodes, channels), "path": (nodes, law.states)}
        shapes |= {"inputs": (nodes, law.variables.inputs, 4), "noise": (channels,), "spread": (channels,)}
        shapes |= {"disturbance": (law.states,), "covariance": (count, count)}
        require_shapes("the law", **{name: (fields[name], shape) for name, shape in shapes.items()})
        read = {position for formula in law.formulas for position in positions(formula, "variable")}
        if channels > law.states or not stored.firsts[0] or not read <= set(range(law.variables.delayed.stop)):
            raise InputError("Its equations and its record disagree.")
        return stored

    def with_parameters(self, values: Array) -> StoredFit:
        law = self.fit.law.with_parameters(values)
        return replace(self, entries=law.entries, coefficients=law.coefficients, delay=law.delay, is_changed=True)

    @cached_property
    def fit(self) -> Fit:
        variables, entries, given = (
            Variables(self.path.shape[1], self.inputs.shape[1]),
            *map(_entries, (self.entries, self.given)),
        )
        law = Law(variables, self.is_map, entries, self.coefficients, given, self.delay)
        record = Record(self.times, self.values, self.inputs, self.firsts, self.weights, self.spread)
        return Fit(law, record, self.path, self.noise, self.disturbance, self.substeps)

    @property
    def residuals(self) -> Residuals:
        return Residuals(self.innovations, self.p_value, self.covariance)


def _entries(stored: tuple[Any, ...]) -> tuple[Entry, ...]:
    return tuple(
        Entry(equation, Term(factors, tuple(Atom(_expression(form), *rest) for form, *rest in atoms)))
        for equation, (factors, atoms) in stored
    )


def _expression(stored: Any) -> Expression:
    operation, left, right = stored
    if operation in LEAVES:
        return Expression(operation, left)
    return Expression(operation, _expression(left), None if right is None else _expression(right))
