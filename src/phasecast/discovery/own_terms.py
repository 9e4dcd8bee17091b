"""The user's own terms, which are read as formulas and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from phasecast.base.errors import InputError
from phasecast.dynamics.expression import ONE, Expression, apply, number, parameter
from phasecast.dynamics.law import Atom, Term

_STARTS = (1.0, -1.0, 0.1, 10.0)  # of every inner parameter
_MAX_LENGTH = 300
_OPERATORS: dict[type, Callable[..., Expression]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: lambda x: x,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Expression]] = {
    **{(name, 1): partial(apply, name) for name in ("sin", "cos", "exp", "log", "tanh", "atan", "abs", "sign")},
    **{(name, 2): partial(apply, name) for name in ("max", "min")},
    ("sqrt", 1): lambda x: x**0.5,
    ("tan", 1): lambda x: apply("sin", x) / apply("cos", x),
    ("cot", 1): lambda x: apply("cos", x) / apply("sin", x),
    ("sinh", 1): lambda x: (apply("exp", x) - apply("exp", -x)) * 0.5,
    ("cosh", 1): lambda x: (apply("exp", x) + apply("exp", -x)) * 0.5,
    ("heaviside", 1): lambda x: (apply("sign", x) + ONE) * 0.5,
}


def as_texts(terms: Any) -> tuple[str, ...]:
    """One formula or several, each as text or as a SymPy expression."""
    listed = (
        [] if terms is None else list(terms) if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]
    )
    for term in listed:
        if not isinstance(term, str) and not hasattr(term, "free_symbols"):
            raise InputError(f'A term must be a formula, such as "sin(x*y)", or a SymPy expression, not {term!r}.')
    return tuple(map(str, listed))


def parse_terms(texts: Iterable[str], variables: Mapping[str, Expression]) -> list[Term]:
    """A letter that names no variable is an inner parameter, and its term is offered from several starts."""
    terms = []
    for text in texts:
        form, count = _parse(text, variables)
        terms += [Term((), (Atom(form, (start,) * count),)) for start in (_STARTS if count else _STARTS[:1])]
    return terms


def _parse(text: str, variables: Mapping[str, Expression]) -> tuple[Expression, int]:
    # A column's name need not be one that Python could read.
    names = sorted(variables, key=len, reverse=True)
    pattern = rf"(?<![\w.])({'|'.join(map(re.escape, names))})(?![\w(])"
    source = re.sub(pattern, lambda match: f"_{names.index(match[0])}", text).replace("^", "**")
    leaves = {f"_{place}": variables[name] for place, name in enumerate(names)} | {"pi": number(math.pi)}
    inner: dict[str, Expression] = {}

    def read(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int() | float() as value):
                return number(value)
            case ast.Name(id=name) if name in leaves:
                return leaves[name]
            case ast.Name(id=name) if re.fullmatch(r"[^\W\d_]\d?", name):
                return inner.setdefault(name, parameter(len(inner)))
            case ast.BinOp(op=sign) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](read(node.left), read(node.right))
            case ast.UnaryOp(op=sign) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](read(node.operand))
            case ast.Call(func=ast.Name(id=name), keywords=[]) if (name.lower(), len(node.args)) in _FUNCTIONS:
                return _FUNCTIONS[name.lower(), len(node.args)](*map(read, node.args))
        unknown = re.sub(r"\b_(\d+)\b", lambda match: names[int(match[1])], ast.unparse(node))
        raise InputError(
            f"The term {text!r} has {unknown!r}, which is not known. A term may use {', '.join(variables)}, numbers, "
            f"letters for parameters to fit, + - * / **, and {', '.join(name for name, _ in _FUNCTIONS)}."
        )

    if len(text) > _MAX_LENGTH:
        raise InputError(f"A term is limited to {_MAX_LENGTH} characters, and one has {len(text):,}.")
    try:
        return read(ast.parse(source.strip(), mode="eval").body), len(inner)
    except SyntaxError:
        raise InputError(f'The term {text!r} is not a formula. Write it as in Python, such as "x*sin(2*y)".') from None
