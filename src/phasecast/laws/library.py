"""The terms that a law may have, and how much evidence each of them needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, product
from math import comb, log, pi

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.expression import ONE, Expression, apply, parameter, positions, variable
from phasecast.dynamics.law import Atom, Law, Term, distinct_atoms

# Surprises are in nats: a form needs this much more log likelihood than its parameters alone would.
_PLAIN, _COMMON, _RARE = 1.5, 2.5, 4.0
_BY_DEGREE = (0.0, 0.0, 0.3, 1.2, 2.7, 4.0)
_REPEATED = 0.4  # the share of its surprise that a term pays again in another equation, as a reaction's rate does
DELAY_SURPRISE = 4.0
_FEW_VALUES = 40
_FEW_VARIABLES = 4
_MAX_MONOMIALS = 250
_MAX_TERMS = 2000  # the Gram matrix of the library then takes a tenth of a second
_A, _B = parameter(0), parameter(1)

Samples = Mapping[int, Array]  # of each variable, by its position


def monomials(variables: Sequence[int], degree: int) -> list[Term]:
    """Up to `degree`, or to the highest degree at which there are not too many."""
    while degree > 1 and comb(len(variables) + degree, degree) > _MAX_MONOMIALS:
        degree -= 1
    return [Term(each) for order in range(degree + 1) for each in combinations_with_replacement(variables, order)]


class Prices:
    """What a term costs, in log likelihood: Schwarz's penalty for each parameter, and the surprise of its form.

    Beside a wrong law, any term gains in proportion to the number of `values`. So a parameter costs no less than a
    `share` of that number.
    """

    def __init__(self, values: int, variables: int, share: float) -> None:
        self.values, self.variables, self.parameter = values, variables, max(log(values) / 2, share * values)
        # In a few dozen values, one of the thousands of forms fits by chance.
        self._weight = self.parameter / (log(values) / 2) + _FEW_VALUES / values

    def of_monomial(self, term: Term) -> float:
        degree = len(term.factors) if term.atoms else max(len(term.factors), 1)
        return log(comb(self.variables + degree, degree)) + _BY_DEGREE[min(degree, 5)]

    def of_atom(self, atom: Atom) -> float:
        choices = len(set(positions(atom.form, "variable"))) * log(self.variables) if atom.surprise else 0.0
        return (atom.surprise + choices) * self._weight + self.parameter * len(atom.values)

    def of_terms(self, terms: Iterable[Term], others: Iterable[Term]) -> Array:
        """Each beside `others`, which have paid for their atoms."""
        others = set(others)
        paid = dict.fromkeys(distinct_atoms(others), _PLAIN / 2)
        prices = []
        for term in terms:
            atoms = sum(paid.get(atom) or self.of_atom(atom) for atom in term.atoms)
            is_repeated = term in others and (len(term.factors) > 1 or term.atoms)
            prices.append(self.parameter + (self.of_monomial(term) + atoms) * (_REPEATED if is_repeated else 1.0))
        return np.array(prices)

    def of_law(self, law: Law) -> float:
        terms = [entry.term for entry in law.entries]
        delay = law.is_delayed * (self.parameter + DELAY_SURPRISE)
        # In a short record, fitted variances come out too small. The correction is that of Hurvich and Tsai (1989).
        count = len(law.parameters) + 2 * law.states
        few = count * (count + 1) / max(self.values - count - 1, 0.5)
        return float(sum(self.of_terms([term], terms[:at])[0] for at, term in enumerate(terms))) + delay + few


def beyond_polynomials(samples: Samples, prices: Prices) -> list[Term]:
    """Each form at a grid of its inner parameters, times the monomials that it is usually seen with."""
    terms = []
    for atom, degree in [*product(angle_atoms(samples), [1]), *_of_one_variable(samples), *_of_two_variables(samples)]:
        terms += times_monomials(atom, list(samples), degree)
    plain = angle_atoms(samples)
    inverses = [Atom(ONE / variable(at), (), _PLAIN) for at, values in samples.items() if values.min() > 0]
    pairs = [*combinations_with_replacement(plain, 2), *product(plain, inverses)]
    terms += [Term((), pair) for pair in pairs]
    # With many variables, the monomials give way before the forms do.
    return sorted(terms, key=prices.of_monomial)[:_MAX_TERMS]


def angle_atoms(samples: Samples) -> list[Atom]:
    """The sine and the cosine of each variable that may be an angle."""
    angles = [variable(at) for at, values in samples.items() if np.abs(values).max() < 300 and _may_be_angle(values)]
    return [Atom(apply(name, angle), (), _PLAIN) for angle in angles for name in ("sin", "cos")]


def times_monomials(atom: Atom, variables: Sequence[int], degree: int) -> list[Term]:
    return [Term(term.factors, (atom,)) for term in monomials(variables, degree)]


def forcing_atoms(time: int, frequencies: Iterable[float], middle: float, surprise: float) -> list[Atom]:
    """Periodic forcing at angular `frequencies`, with phases that are spread around the time `middle`.

    The further `surprise` pays for the choice among all frequencies.
    """
    form = apply("cos", _A * variable(time) + _B)
    return [
        Atom(form, (rate, k * pi / 6 - rate * middle), _COMMON + surprise) for rate in frequencies for k in range(6)
    ]


def relatives(atom: Atom) -> Iterator[Atom]:
    """Other forms that an atom may turn out to have: without its phase or its offset, or from its other side."""
    for x in map(variable, set(positions(atom.form, "variable"))):
        ramps = [(apply(name, x - _A, 0), _COMMON) for name in ("max", "min")]
        saturations = [(x / (x + _A), _PLAIN), (ONE / (x + _A), _COMMON)]
        waves = [(apply(name, _A * x), _COMMON) for name in ("sin", "cos")]
        kin = {form: family for family in (ramps, saturations) for form, _ in family}
        kin |= {apply(name, _A * x + _B): waves for name in ("sin", "cos")}
        kin[apply("tanh", _A * (x - _B))] = [(apply("tanh", _A * x), _COMMON)]
        yield from (Atom(form, atom.values[:1], surprise) for form, surprise in kin.get(atom.form, ()))


def _may_be_angle(values: Array) -> bool:
    """In radians: it must swing far enough for a sine to bend, and slowly enough, or little enough, to be followed."""
    span = np.ptp(values)
    return bool(0.8 < span < 300 and (span < 15 or np.abs(np.diff(values)).mean() < 1))


def _grid(form: Expression, surprise: float, degree: int, *axes: Iterable[float]) -> Iterator[tuple[Atom, int]]:
    return ((Atom(form, tuple(map(float, values)), surprise), degree) for values in product(*axes))


def _of_one_variable(samples: Samples) -> Iterator[tuple[Atom, int]]:
    """Each atom, and the highest degree of the monomials that multiply it."""
    for position, values in samples.items():
        x, low, high = variable(position), values.min(), values.max()
        span, size = high - low, np.abs(values).max()
        if not span > 0:
            continue
        inner = np.unique([*np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95]), *(low + span * np.arange(1, 6) / 6)])
        centres = low + span * np.array([0.25, 0.5, 0.75])
        rates = np.array([4.0, 10.0]) / span
        yield from _grid(ONE / (x * x + _A), _COMMON, 2, (size * np.geomspace(0.04, 0.8, 4)) ** 2)
        yield from _grid(apply("exp", _A * x), _COMMON, 1, np.array([-20, -7, -2.5, 2.5, 7, 20]) / span)
        yield from _grid(apply("tanh", _A * (x - _B)), _COMMON, 1, rates, centres)
        yield from _grid(ONE / (apply("exp", _A * (x - _B)) + 1), _COMMON, 0, [*rates * 2, *rates * -2], centres)
        yield from _grid(apply("max", x - _A, 0), _COMMON, 1, inner)
        yield from _grid(apply("min", x - _A, 0), _COMMON, 0, inner)
        waves = np.array([4, 7, 10, 13, 16, 20, 24, 28]) / span
        for wave in waves:
            yield from _grid(apply("sin", _A * x + _B), _RARE, 0, [wave], np.arange(4) * pi / 4 - wave * centres[1])
        if size < 3 * span:
            for name in ("sin", "cos"):
                yield from _grid(apply(name, _A * x), _COMMON, 0, waves)
        if low > -0.1 * high:  # an amount, whose noise may take it below zero
            halves = max(-low, 0) + high * np.geomspace(0.02, 1.5, 5)
            yield from _grid(x / (x + _A), _PLAIN, 1, halves)
            yield from _grid(ONE / (x + _A), _COMMON, 1, halves)
        if low > 0:
            yield from _grid(ONE / x, _PLAIN, 2)
            yield from _grid(apply("log", x), _COMMON, 1)
            yield from _grid(x**0.5, _COMMON, 1)
            yield from _grid(x**_A, _COMMON, 1, [0.7, 1.5])
            yield from _grid(ONE / ((x / _A) ** _B + 1), _COMMON, 1, centres, [-4, 3, 8])
        if low < 0 < high:
            yield from _grid(apply("abs", x), _PLAIN, 1)
            yield from _grid(apply("sign", x), _COMMON, 1)
            yield from _grid(apply("max", x, 0), _COMMON, 2)
            yield from _grid(apply("tanh", _A * x), _COMMON, 1, np.array([1.5, 4, 12]) / size)
            yield from _grid(apply("exp", _A * (x * x)), _RARE, 1, -np.array([2, 8, 30]) / size**2)
            yield from _grid(apply("min", apply("max", x, -_A), _A), _COMMON, 0, size * np.geomspace(0.08, 0.85, 12))


def _of_two_variables(samples: Samples) -> Iterator[tuple[Atom, int]]:
    for (first, one), (second, other) in combinations(samples.items(), 2):
        x, y = variable(first), variable(second)
        if not (np.ptp(one) > 0 and np.ptp(other) > 0 and np.ptp(one * other) > 0):
            continue
        yield from _grid(apply("exp", _A * (x * y)), _RARE, 0, np.array([-7, -3, 3, 7]) / np.ptp(one * other))
        if _may_be_angle(one - other):
            for name in ("sin", "cos"):
                yield from _grid(apply(name, x - y), _PLAIN, 0)
        if len(samples) <= _FEW_VARIABLES:  # a neuron's response to two inputs
            form = apply("tanh", _A * x + _B * y + parameter(2))
            for angle, shift in product(np.arange(0.5, 6) * pi / 6, (-0.7, 0.7)):
                weights = 1.2 * np.array([np.cos(angle) / one.std(), np.sin(angle) / other.std()])
                yield from _grid(form, _RARE, 0, *weights[:, None], [shift - weights @ [one.mean(), other.mean()]])
        if min(one.min(), other.min()) > 0:
            yield from _grid(ONE / (x + _A * y), _RARE, 2, one.mean() / other.mean() * np.array([0.4, 2.5]))
        elif 0.1 < np.ptp(one) / np.ptp(other) < 10:  # a distance in a plane
            yield from _grid((x * x + y * y) ** _A, _RARE, 1, [-1.5, 0.5])
