"""Formulas as trees, which can be differentiated, evaluated by NumPy or SymPy, and compiled for the kernels."""

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

LEAVES = ("number", "variable", "parameter")
NUMPY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": np.divide,
    "power": np.power,
    "max": np.maximum,
    "min": np.minimum,
    **{name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "tanh", "atan", "abs", "sign")},
}


class Expression(NamedTuple):
    """An operation on one or two expressions, or a leaf, whose `left` is its value or its position."""

    operation: str
    left: Any
    right: Any = None

    def __add__(self, other: Expression | float) -> Expression:  # type: ignore[override]
        other = as_expression(other)
        return self if other == ZERO else other if self == ZERO else Expression("add", self, other)

    def __mul__(self, other: Expression | float) -> Expression:  # type: ignore[override]
        other = as_expression(other)
        if ZERO in (self, other):
            return ZERO
        return self if other == ONE else other if self == ONE else Expression("multiply", self, other)

    def __truediv__(self, other: Expression | float) -> Expression:
        return self if self == ZERO or as_expression(other) == ONE else apply("divide", self, other)

    def __pow__(self, other: Expression | float) -> Expression:
        other = as_expression(other)
        if other.operation == "number" and other.left in range(9):
            return self ** (other.left - 1) * self if other.left else ONE
        return Expression("power", self, other)

    def __neg__(self) -> Expression:
        return number(-self.left) if self.operation == "number" else self * -1.0

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -as_expression(other)

    @property
    def operands(self) -> tuple[Expression, ...]:
        return () if self.operation in LEAVES else (self.left,) if self.right is None else (self.left, self.right)


def number(value: float) -> Expression:
    return Expression("number", float(value))


def variable(position: int) -> Expression:
    return Expression("variable", position)


def parameter(position: int) -> Expression:
    return Expression("parameter", position)


ZERO, ONE = number(0), number(1)


def as_expression(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else number(value)


def apply(function: str, *operands: Expression | float) -> Expression:
    return Expression(function, *map(as_expression, operands))


def evaluate(
    expression: Expression,
    variables: Any,
    parameters: Any = (),
    functions: Mapping[str, Callable[..., Any]] = NUMPY_FUNCTIONS,
) -> Any:
    """The value, where `variables` and `parameters` are indexed by position. `functions` may also convert numbers."""
    match expression.operation:
        case "number":
            return functions.get("number", float)(expression.left)
        case "variable":
            return variables[expression.left]
        case "parameter":
            return parameters[expression.left]
    operands = (evaluate(each, variables, parameters, functions) for each in expression.operands)
    return functions[expression.operation](*operands)


_REBUILDING: dict[str, Callable[..., Any]] = {
    **{name: partial(apply, name) for name in NUMPY_FUNCTIONS},
    "number": number,
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
}


def substitute(expression: Expression, variables: Any, parameters: Any) -> Expression:
    """The expression with other expressions in place of its leaves."""
    return evaluate(expression, variables, parameters, _REBUILDING)


def positions(expression: Expression, kind: str) -> Iterator[int]:
    """Those of its variables or of its parameters, with repeats."""
    if expression.operation == kind:
        yield expression.left
    for operand in expression.operands:
        yield from positions(operand, kind)


@lru_cache(maxsize=50_000)
def derivative(expression: Expression, leaf: Expression) -> Expression:
    if expression.operation in LEAVES:
        return ONE if expression == leaf else ZERO
    total = ZERO
    for side, operand in enumerate(expression.operands):
        if (inner := derivative(operand, leaf)) != ZERO:
            total += _partial(expression, side) * inner
    return total


def _partial(whole: Expression, side: int) -> Expression:
    """The derivative of an operation by its left (0) or right (1) operand."""
    operation, left, right = whole
    match operation:
        case "add":
            return ONE
        case "multiply":
            return left if side else right
        case "divide":
            return -(whole / right) if side else ONE / right
        case "power":  # the floor keeps 0 log 0 at its limit
            return whole * apply("log", apply("max", left, 1e-300)) if side else right * left ** (right - 1)
        case "max" | "min":
            is_rising = (operation == "max") != bool(side)
            return apply("sign", left - right) * (0.5 if is_rising else -0.5) + 0.5
        case "sin":
            return apply("cos", left)
        case "cos":
            return -apply("sin", left)
        case "exp":
            return whole
        case "log":
            return ONE / left
        case "tanh":
            return ONE - whole * whole
        case "atan":
            return ONE / (left * left + 1)
        case "abs":
            return apply("sign", left)
    return ZERO  # of sign
