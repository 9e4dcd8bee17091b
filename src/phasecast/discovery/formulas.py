"""A law in the user's names and units: as SymPy expressions."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.discovery.observations import Schema
from phasecast.dynamics.expression import Expression, evaluate, number
from phasecast.dynamics.law import Law


class Summand(NamedTuple):
    """A term as it is shown. `number` and the inner parameters in `formula` are symbols that stand for estimates."""

    is_negative: bool
    number: Any
    formula: Any


@dataclass(frozen=True)
class Formulas:
    law: Law
    schema: Schema
    errors: Array

    @cached_property
    def names(self) -> list[str]:
        """Of the variables that have an equation to show. A map's earlier values have none."""
        return self.schema.state_names(self.law)[: len(self.schema.names) if self.law.is_map else None]

    def _symbolic(self, expression: Expression, parameters: Sequence[Any]) -> Any:
        import sympy

        def exact(value: float) -> Any:
            return sympy.Rational(value) if (2 * value).is_integer() and abs(value) < 1e9 else sympy.Float(value)

        law, schema, channels = self.law, self.schema, len(self.schema.names)
        time, offsets = sympy.Symbol(schema.time), [*map(exact, schema.offsets.tolist())]
        states = [sympy.Symbol(name) - (offsets[at] if at < channels else 0) for at, name in enumerate(self.names)]

        def earlier(delay: Any) -> list[Any]:
            return [sympy.Function(name)(time - delay) - offsets[at] for at, name in enumerate(schema.names)]

        for lag in range(1, law.states // channels if law.is_map else 0):
            states += earlier(exact(lag * schema.axis.step))
        inputs = [sympy.Symbol(name) - offset for name, offset in zip(schema.inputs, offsets[channels:], strict=True)]
        variables = [*states, None, time, *inputs, *(earlier(parameters[-1]) if law.is_delayed else ())]
        functions = {name: getattr(sympy, name) for name in ("sin", "cos", "exp", "log", "tanh", "atan", "sign")}
        functions |= {"max": sympy.Max, "min": sympy.Min, "abs": sympy.Abs, "number": exact}
        functions |= {"add": operator.add, "multiply": operator.mul, "divide": operator.truediv, "power": operator.pow}
        return evaluate(expression, variables, parameters, functions)

    def _sides(self) -> list[Expression]:
        """A map gives the next value itself, so its offset returns."""
        offsets = self.schema.offsets * self.law.is_map
        sides = self.law.formulas[: len(self.names)]
        return [side + number(offsets[at] if at < len(self.schema.names) else 0) for at, side in enumerate(sides)]

    def to_sympy(self) -> dict[str, Any]:
        import sympy

        values = [sympy.Float(value) for value in self.law.parameters.tolist()]
        return {name: self._symbolic(side, values) for name, side in zip(self.names, self._sides(), strict=True)}

    def _terms(self, parameters: Sequence[Any]) -> list[Any]:
        """Each entry's term, without its coefficient."""
        law = self.law
        return [self._symbolic(term.expression(law.variables, law.slots), parameters) for _, term in law.entries]

    @cached_property
    def labels(self) -> list[str]:
        """One for each parameter: "equation: term" for a coefficient, a1, a2, … for the inner ones, and "delay"."""
        import sympy

        law = self.law
        inner = [f"a{place + 1}" for place in range(len(law.parameters) - len(law.entries) - law.is_delayed)]
        inner += ["delay"] * law.is_delayed
        terms = self._terms([*law.coefficients, *map(sympy.Symbol, inner)])
        return [f"{self.names[entry.equation]}: {term}" for entry, term in zip(law.entries, terms, strict=True)] + inner

    def summands(self) -> tuple[dict[str, list[Summand]], dict[Any, tuple[float, float]]]:
        """Each variable's terms, and the size and the standard error that each symbol for an estimate stands for."""
        import sympy

        law, values = self.law, self.law.parameters.tolist()
        symbols = [sympy.Dummy() for _ in values]
        signed = [symbol if value >= 0 else -symbol for symbol, value in zip(symbols, values, strict=True)]
        if law.is_delayed:
            signed[-1] = sympy.Symbol(self.schema.delay)
        sides: list[list[Summand]] = [[] for _ in range(law.states)]
        for equation, term in law.given:
            sides[equation].append(Summand(False, None, self._symbolic(term.expression(law.variables), signed)))
        for entry, formula, value, symbol in zip(law.entries, self._terms(signed), values, symbols, strict=False):
            is_flipped = formula.is_Mul and formula.could_extract_minus_sign()
            sides[entry.equation].append(
                Summand((value < 0) != is_flipped, symbol, -formula if is_flipped else formula)
            )
        for side, offset in zip(sides, self.schema.offsets[: len(self.names)].tolist() * law.is_map, strict=False):
            side += [Summand(offset < 0, None, sympy.nsimplify(abs(offset)))] * bool(offset)
        estimates = zip(symbols, np.abs(values).tolist(), self.errors.tolist(), strict=True)
        return dict(zip(self.names, sides, strict=False)), {symbol: (size, error) for symbol, size, error in estimates}


def wrapped_phases(law: Law) -> Law:
    """The same law with the phase of each sine and cosine between −π and π."""
    values, at = law.parameters, len(law.entries)
    for atom in law.atoms:
        at += len(atom.values)
        if atom.form.operation in ("sin", "cos") and atom.surprise and len(atom.values) == 2:
            values[at - 1] = np.angle(np.exp(1j * values[at - 1]))
    return law.with_parameters(values)
