"""A law in the user's names and units: as SymPy expressions, as text and as LaTeX."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.discovery.observations import Schema
from phasecast.dynamics.expression import Expression, evaluate, number, parameter
from phasecast.dynamics.law import Law

_LATEX_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ "} | {c: f"\\{c}" for c in "#$%&_{}"}


def with_error(value: float, error: float) -> tuple[str, str, int]:
    """A value and its error to two digits of the error, and the power of ten that both are to be multiplied by."""
    size = max(abs(value), error if math.isfinite(error) else 0.0, 1e-300)
    power = math.floor(math.log10(size))
    power = 0 if -4 <= power < 6 else power
    error_digits = 1 - math.floor(math.log10(max(error, 1e-9 * size))) if math.isfinite(error) else 3 - power
    digits = max(error_digits + power, 0)
    return f"{value / 10.0**power:.{digits}f}", f"{error / 10.0**power:.{digits}f}", power


def latex_name(name: str) -> str:
    """A letter, which may be Greek and have a number, is set as a symbol. Any other name is upright text."""
    from sympy import Symbol
    from sympy.printing.latex import greek_letters_set, latex

    if (match := re.fullmatch(r"([A-Za-z]+)_?[0-9]*", name)) and (len(match[1]) == 1 or match[1] in greek_letters_set):
        return latex(Symbol(name))
    return r"\mathrm{" + "".join(_LATEX_ESCAPES.get(each, each if each.isprintable() else r"\ ") for each in name) + "}"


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

    @cached_property
    def labels(self) -> list[str]:
        """One for each parameter: "equation: term" for a coefficient, a1, a2, … for the inner ones, and "delay"."""
        import sympy

        law = self.law
        inner = [f"a{place + 1}" for place in range(len(law.parameters) - len(law.entries) - law.is_delayed)]
        inner += ["delay"] * law.is_delayed
        symbols, places = (
            [None] * len(law.entries) + [*map(sympy.Symbol, inner)],
            iter(range(len(law.entries), len(law.parameters))),
        )
        slots = {atom: [parameter(next(places)) for _ in atom.values] for atom in law.atoms}
        terms = (self._symbolic(term.expression(law.variables, slots), symbols) for _, term in law.entries)
        return [f"{self.names[entry.equation]}: {term}" for entry, term in zip(law.entries, terms, strict=True)] + inner

    def lines(self, is_latex: bool = False) -> list[str]:
        """An equation each, with every fitted number followed by its standard error."""
        import sympy

        law, time = self.law, self.schema.time
        values = law.parameters.tolist()
        numbers = [
            _number(abs(value), error, is_latex) for value, error in zip(values, self.errors.tolist(), strict=True)
        ]
        symbols = [sympy.Dummy(text) for text in numbers]
        signed = [symbol if value >= 0 else -symbol for symbol, value in zip(symbols, values, strict=True)]
        places = iter(range(len(law.entries), len(values)))
        slots = {atom: [parameter(next(places)) for _ in atom.values] for atom in law.atoms}
        write = _writer(is_latex, [*self.names, *self.schema.inputs, time])
        sides: list[list[str]] = [[] for _ in range(law.states)]
        for equation, term in law.given:
            sides[equation].append(f"+ {write(self._symbolic(term.expression(law.variables), signed))}")
        for (equation, term), value, text in zip(law.entries, values, numbers, strict=False):
            formula = self._symbolic(term.expression(law.variables, slots), signed)
            sign, formula = (
                (-value, -formula) if formula.is_Mul and formula.could_extract_minus_sign() else (value, formula)
            )
            factor = "" if formula == 1 else f" ({write(formula)})" if formula.is_Add else f" {write(formula)}"
            sides[equation].append(
                f"{'-' if sign < 0 else '+'} {text}{factor.replace(' 1/', ' / ', factor.startswith(' 1/'))}"
            )
        lines = []
        for at, name in enumerate(self.names):
            offset = float(self.schema.offsets[at]) if law.is_map else 0.0
            side = " ".join([*sides[at], *[f"{'-' if offset < 0 else '+'} {abs(offset):.15g}"] * bool(offset)]) or "0"
            own, now, step = write(sympy.Symbol(name)), write(sympy.Symbol(time)), f"{self.schema.axis.step:g}"
            rate = rf"\frac{{d{own}}}{{d{now}}}" if is_latex else f"d{own}/d{now}"
            lines.append(f"{f'{own}({now} + {step})' if law.is_map else rate} = {side.removeprefix('+ ')}")
        return lines


def _number(value: float, error: float, is_latex: bool) -> str:
    digits, error_digits, power = with_error(value, error)
    if is_latex:
        return rf"({digits} \pm {error_digits})" + (rf" \times 10^{{{power}}}" if power else "")
    return f"({digits} ± {error_digits})" + (f"e{power}" if power else "")


def _writer(is_latex: bool, names: list[str]) -> Any:
    """A printer that takes the names of symbols as they are, where SymPy's own would read meaning into them."""
    from sympy.printing.latex import LatexPrinter
    from sympy.printing.str import StrPrinter

    def name_of(printer: Any, symbol: Any, **_: Any) -> str:
        return latex_name(symbol.name) if is_latex and symbol.name in names else str(symbol.name)

    def call(printer: Any, function: Any, exp: str | None = None) -> str:
        text = f"{name_of(printer, function)}({printer._print(function.args[0])})"
        return f"{text}^{{{exp}}}" if exp else text

    methods = {"_print_Symbol": name_of, "_print_Dummy": name_of, "_print_AppliedUndef": call}
    return type("Writer", (LatexPrinter if is_latex else StrPrinter,), methods)().doprint


def wrapped_phases(law: Law) -> Law:
    """The same law with the phase of each sine and cosine between −π and π."""
    values, at = law.parameters, len(law.entries)
    for atom in law.atoms:
        at += len(atom.values)
        if atom.form.operation in ("sin", "cos") and atom.surprise and len(atom.values) == 2:
            values[at - 1] = np.angle(np.exp(1j * values[at - 1]))
    return law.with_parameters(values)
