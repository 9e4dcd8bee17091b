"""Equations with their standard errors as text, LaTeX and MathML. The users' names stay as they are written."""

import math
import re
from abc import ABC, abstractmethod
from html import escape
from typing import Any

from phasecast.discovery.formulas import Formulas, Summand

_PLAIN_POWERS = range(-4, 6)
_MOST_DIGITS = 1e-9  # of a value, however small its error
_LATEX_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ "} | {c: f"\\{c}" for c in "#$%&_{}"}


def rounded(value: float, error: float) -> tuple[str, str, int]:
    """A value and its error to two digits of the error, and the power of ten that both are to be multiplied by."""
    size = max(abs(value), error, 1e-300)
    power = math.floor(math.log10(size))
    power = 0 if power in _PLAIN_POWERS else power
    digits = max(1 - math.floor(math.log10(max(error, _MOST_DIGITS * size))) + power, 0)
    return f"{value / 10.0**power:.{digits}f}", f"{error / 10.0**power:.{digits}f}", power


class Style(ABC):
    """One way to write equations. Its templates are filled with parts that are already written in it."""

    rate: str
    following: str
    estimate: str
    power_of_ten: str
    plus, minus, equals, space, bracketed = "+", "-", "=", " ", "({})"

    def __init__(self, formulas: Formulas) -> None:
        self.formulas = formulas
        self.sides, self.estimates = formulas.summands()

    @abstractmethod
    def name(self, name: str) -> str: ...

    @abstractmethod
    def formula(self, formula: Any) -> str: ...

    def symbol(self, symbol: Any) -> str:
        if symbol not in self.estimates:
            return self.name(symbol.name)
        value, error, power = rounded(*self.estimates[symbol])
        return self.estimate.format(value, error) + (self.power_of_ten.format(power) if power else "")

    def summand(self, summand: Summand) -> str:
        _, number, formula = summand
        factor = self.bracketed.format(self.formula(formula)) if formula.is_Add and number else self.formula(formula)
        return factor if number is None else self.symbol(number) + ("" if formula == 1 else self.space + factor)

    def line(self, parts: list[str]) -> str:
        return " ".join(parts)

    def lines(self) -> list[str]:
        schema, lines = self.formulas.schema, []
        for name, summands in self.sides.items():
            left = self.following if self.formulas.law.is_map else self.rate
            parts = [left.format(name=self.name(name), time=self.name(schema.time), step=f"{schema.axis.step:g}")]
            for place, summand in enumerate(summands):
                sign = self.minus if summand.is_negative else self.plus * bool(place)
                parts.append(self.space.join([sign, self.summand(summand)]) if place else sign + self.summand(summand))
            lines.append(self.line([parts[0], self.equals, *(parts[1:] or [self.formula(0)])]))
        if self.formulas.law.is_delayed:
            lines.append(self.line([self.name(schema.delay), self.equals, self.symbol(list(self.estimates)[-1])]))
        return lines


def _printed(printer: type, style: Style, formula: Any, **settings: str) -> str:
    """By a SymPy printer that leaves the symbols to the style."""

    def call(own: Any, function: Any, exp: str | None = None) -> str:
        text = f"{style.name(function.name)}({own._print(function.args[0])})"
        return f"{text}^{{{exp}}}" if exp else text

    symbols = dict.fromkeys(("_print_Symbol", "_print_Dummy"), lambda _, symbol, **__: style.symbol(symbol))
    return type("Printer", (printer,), symbols | {"_print_AppliedUndef": call})(settings).doprint(formula)


class PlainText(Style):
    rate, following, estimate, power_of_ten = "d{name}/d{time}", "{name}({time} + {step})", "({} ± {})", "e{}"

    def name(self, name: str) -> str:
        return name

    def formula(self, formula: Any) -> str:
        from sympy.printing.str import StrPrinter

        return _printed(StrPrinter, self, formula)

    def summand(self, summand: Summand) -> str:
        return re.sub(r"^(\([^()]*\)\S*) 1/", r"\1 / ", super().summand(summand))


class Latex(Style):
    rate, following = r"\frac{{d{name}}}{{d{time}}}", "{name}({time} + {step})"
    estimate, power_of_ten, equals = r"({} \pm {})", r" \times 10^{{{}}}", "&="

    def name(self, name: str) -> str:
        """A letter, which may be Greek and have a number, is set as a symbol. Any other name is upright text."""
        from sympy import Symbol
        from sympy.printing.latex import greek_letters_set, latex

        stem = re.fullmatch(r"([A-Za-z]+)(_?[0-9]+)?", name)
        if stem and (len(stem[1]) == 1 or stem[1] in greek_letters_set):
            return latex(Symbol(name)) + " " * (len(stem[1]) > 1)
        letters = (_LATEX_ESCAPES.get(letter, letter if letter.isprintable() else r"\ ") for letter in name)
        return rf"\mathrm{{{''.join(letters)}}}"

    def formula(self, formula: Any) -> str:
        from sympy.printing.latex import LatexPrinter

        return _printed(LatexPrinter, self, formula, mul_symbol=r"\,")


class MathML(Style):
    """Each summand is a `math` element of its own, so that a long equation wraps. SymPy's printer escapes nothing."""

    rate = "<mfrac><mrow><mi>d</mi>{name}</mrow><mrow><mi>d</mi>{time}</mrow></mfrac>"
    following = "{name}<mo>(</mo>{time}<mo>+</mo><mn>{step}</mn><mo>)</mo>"
    bracketed = "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"
    estimate = bracketed.format("<mn>{}</mn><mo>±</mo><mn>{}</mn>")
    power_of_ten = "<mo>×</mo><msup><mn>10</mn><mn>{}</mn></msup>"
    plus, minus, equals, space = "<mo>+</mo>", "<mo>−</mo>", "<mo>=</mo>", '<mspace width="0.2em"/>'

    def name(self, name: str) -> str:
        if stem := re.fullmatch(r"([A-Za-z])_?([0-9]+)", name):
            return f"<msub><mi>{stem[1]}</mi><mn>{stem[2]}</mn></msub>"
        return f"<mi>{'τ' if name == 'tau' else escape(name)}</mi>"

    def line(self, parts: list[str]) -> str:
        return "".join(f'<math displaystyle="true">{part}</math>' for part in parts)

    def formula(self, formula: Any) -> str:
        import sympy

        formula = sympy.sympify(formula, strict=True)
        if formula.is_Symbol:
            return f"<mrow>{self.symbol(formula)}</mrow>"
        if formula.is_Number:
            return f"<mn>{float(formula):.15g}</mn>"
        if formula.is_Add:
            signs = [(term.could_extract_minus_sign(), term) for term in formula.as_ordered_terms()]
            terms = (
                self.minus + self.formula(-term) if minus else self.plus + self.formula(term) for minus, term in signs
            )
            return f"<mrow>{''.join(terms).removeprefix(self.plus)}</mrow>"
        if formula.is_Function or not (formula.is_Mul or formula.is_Pow):
            name = getattr(formula, "name", None) or type(formula).__name__.lower()
            arguments = "<mo>,</mo>".join(map(self.formula, formula.args))
            return f"<mrow>{self.name(name)}{self.bracketed.format(arguments)}</mrow>"
        return self._product(formula)

    def _product(self, formula: Any) -> str:
        def enclosed(part: Any, is_base: bool = False) -> str:
            is_loose = part.is_Add or (is_base and (part.is_Mul or part.is_Pow))
            return self.bracketed.format(self.formula(part)) if is_loose else self.formula(part)

        if formula.is_Mul and formula.could_extract_minus_sign():
            return f"<mrow>{self.minus}{enclosed(-formula)}</mrow>"
        factors = formula.as_ordered_factors()
        below = [each for each in factors if each.is_Pow and each.exp.is_Number and each.exp < 0]
        if below:
            above = math.prod(each for each in factors if each not in below)
            return f"<mfrac>{self.formula(above)}{self.formula(math.prod(1 / each for each in below))}</mfrac>"
        if formula.is_Pow:
            return f"<msup>{enclosed(formula.base, is_base=True)}{self.formula(formula.exp)}</msup>"
        return f"<mrow>{self.space.join(map(enclosed, factors))}</mrow>"


STYLES: dict[str, type[PlainText | Latex | MathML]] = {"text": PlainText, "latex": Latex, "mathml": MathML}
