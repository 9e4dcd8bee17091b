"""Propose the terms of one equation by regression on a smoothed path, which takes no derivative of the data.

The terms are integrated along the path, and a filter forgets the integral's old errors. This is the weak form of
Messenger and Bortz (2021), with the test functions that the noise calls for.
"""

from collections.abc import Iterable, Sequence
from math import factorial

import numpy as np
import scipy

from phasecast.base.arrays import Array, whole_blocks
from phasecast.discovery.library import Prices, relatives, times_monomials
from phasecast.discovery.subsets import Solution, Subsets
from phasecast.dynamics.expression import evaluate
from phasecast.dynamics.fitting import RESOLUTION, Fit, inverse_of
from phasecast.dynamics.law import Atom, Term, distinct_atoms, with_atoms, with_values
from phasecast.dynamics.spline import Chain

_ROWS = 1400  # longer records are summed in blocks, which loses only what is fastest
_BANDWIDTHS = (0.003, 0.02, 0.06, 0.15, 0.4, 1.0)
STRICTNESS = (1.0, 4.0, 16.0)  # the path's own errors make terms look better than they are, by an unknown factor
_BEAM, _DEPTH = 24, 9
_REFINED = 5

Equation = dict[Term, float]


class Points:
    """The variables at the start, the middle and the end of each step of a fit's path."""

    def __init__(self, fit: Fit) -> None:
        record, path, drives = fit.record, fit.path, fit.drives
        self.nodes = np.flatnonzero(~np.isnan(drives[:, -1, 0]))
        self.record = record.taken(self.nodes)
        fractions = np.array([0.0] if fit.law.is_map else [0.0, 0.5, 1.0])
        times = (record.clock + np.multiply.outer(fractions, record.steps))[:, self.nodes]
        states = scipy.interpolate.CubicSpline(record.clock, path)(times).clip(path.min(axis=0), path.max(axis=0))
        inputs = (drives[self.nodes] @ np.vander(fractions, 4, increasing=True).T).transpose(1, 2, 0)
        self.variables = np.concatenate([states.transpose(2, 0, 1), inputs]).copy()
        self._atoms: dict[Atom, Array] = {}

    def values(self, term: Term) -> Array:
        values = np.ones(self.variables.shape[1:]) if not term.atoms else self._of_atom(term.atoms[0])
        for factor in (*(self.variables[at] for at in term.factors), *map(self._of_atom, term.atoms[1:])):
            values = values * factor
        return values

    def _of_atom(self, atom: Atom) -> Array:
        if atom not in self._atoms:
            if len(self._atoms) > 400:
                self._atoms.clear()
            self._atoms[atom] = evaluate(atom.form, self.variables, atom.values) + np.zeros(self.variables.shape[1:])
        return self._atoms[atom]


class WeakForm:
    """The derivative of some `order` of one channel, or in a map its next value, as a sum of terms."""

    def __init__(self, points: Points, channel: int, order: int, is_map: bool, likely: Sequence[Term]) -> None:
        """The filter's memory is the one under which the `likely` terms fit best."""
        self.points, self.is_map = points, is_map
        self.chain = chain = Chain(points.record, channel, order)
        self.block = 1 if is_map else -(-len(points.record) // _ROWS)
        # Simpson's rule for what a forcing of the highest derivative adds to each lower one.
        remaining = np.multiply.outer([1.0, 0.5, 0.0], chain.steps)
        rule = np.array([[1], [4], [1]]) * chain.steps / 6 * points.record.usual_step**order
        self.rule = np.array([rule * remaining**power / factorial(power) for power in reversed(range(order))])
        if not is_map:
            forcing = self._forcing(likely)
            self.smoother = chain.smoother(min(_BANDWIDTHS, key=lambda each: self._loss(each, forcing)), self._noise)

    @property
    def _noise(self) -> float:
        return float(self.chain.record.spread[0] ** 2 / 1000)

    def _loss(self, bandwidth: float, forcing: Array) -> float:
        smoother = self.chain.smoother(bandwidth, self._noise)
        squares = np.square(residuals(np.nan_to_num(smoother.whiten(forcing, self.chain.record.values)))).sum()
        return self.chain.record.count * np.log(squares + 1e-300) + smoother.log_determinant

    def _forcing(self, terms: Sequence[Term]) -> Array:
        forcing = np.zeros((1 + len(terms), *self.rule.shape[::2]))
        for row, term in zip(forcing[1:], terms, strict=True):
            np.einsum("opn,pn->on", self.rule, self.points.values(term), out=row)
        return forcing.T

    def columns(self, terms: Sequence[Term]) -> Array:
        """The target and minus each term, with white errors. A term that has no value somewhere is all zeros."""
        record = self.chain.record
        if self.is_map:
            rows = np.array(
                [np.roll(record.values[:, 0], -1) + self.chain.centre, *(-self.points.values(t)[0] for t in terms)]
            ).T
            rows = (rows / np.sqrt(np.roll(record.weights, -1, axis=0)))[
                ~record.lasts & np.roll(record.observed[:, 0], -1)
            ]
        else:
            rows = self.smoother.whiten(self._forcing(terms), record.values)
            rows = whole_blocks(rows, self.block).sum(axis=1) if self.block > 1 else rows
        rows[:, ~(np.einsum("ij,ij->j", rows, rows) < 1e250)] = 0.0
        return rows

    def refined(self, terms: Sequence[Term]) -> list[Term]:
        """The terms with the inner parameters that fit best, by variable projection."""
        atoms = distinct_atoms(terms)
        start = np.array([value for atom in atoms for value in atom.values])

        def at(values: Array) -> list[Term]:
            changes = with_values(atoms, values)
            return [with_atoms(term, changes) for term in terms]

        tolerances = {"ftol": 1e-3, "xtol": 1e-12, "x_scale": "jac", "max_nfev": 12}
        return at(scipy.optimize.least_squares(lambda v: residuals(self.columns(at(v))), start, **tolerances).x)

    def equations(
        self, library: Iterable[Term], prices: Prices, known: Sequence[Term], rounds: int
    ) -> list[list[Equation]]:
        """For each strictness, the best equations in order. After each round, the best inner parameters are refined.

        `known` are terms of other equations, whose atoms have been paid for.
        """
        terms = list(dict.fromkeys(library))
        rows = self.columns(terms)
        gram, count = rows.T @ rows, np.count_nonzero(rows[:, 0])
        floor, costs = RESOLUTION**2 * gram[0, 0] + 1e-300, [prices.of_term(term, known) for term in terms]
        variables = sorted({factor for term in terms for factor in term.factors})
        starts = [
            [at for at, term in enumerate(terms) if not term.atoms and len(term.factors) <= top] for top in (1, 2)
        ]
        starts = [start for start in starts if len(start) < min(count / 3, 30)]
        for done in range(rounds + 1):
            subsets = Subsets(gram, np.array(costs), lambda squares: count / 2 * np.log(squares + floor))
            for subset in [(), *subsets.beam(_BEAM, min(_DEPTH, count // 4))]:
                subsets.solve(subset)
            for strictness in STRICTNESS:
                leaders = sorted(subsets.solutions.values(), key=lambda each: each.score(strictness))[:2]
                for start in [*starts, *(each.subset for each in leaders)]:
                    subsets.descend(start, strictness)
            best = min(subsets.solutions.values(), key=Solution.score)
            for subset in subsets.neighbours(best.subset, 10):
                subsets.solve(subset)
            ranked = [_distinct(subsets, terms, strictness) for strictness in STRICTNESS]
            chosen = dict.fromkeys(each.subset for rank in zip(*ranked, strict=False) for each in rank)
            movable = [each for each in chosen if any(atom.values for at in each for atom in terms[at].atoms)]
            if done == rounds or not movable:
                break
            better = [self.refined([terms[at] for at in subset]) for subset in movable[:_REFINED]]
            atoms = distinct_atoms(term for each in better for term in each)
            family = (
                term
                for atom in atoms
                for kin in (atom, *relatives(atom))
                for term in times_monomials(kin, variables, 1)
            )
            new = [
                term for term in dict.fromkeys([*(t for each in better for t in each), *family]) if term not in terms
            ]
            added = self.columns(new)[:, 1:]
            across = rows.T @ added
            gram, rows = np.block([[gram, across], [across.T, added.T @ added]]), np.hstack([rows, added])
            terms, costs = terms + new, costs + [prices.of_term(term, known) for term in new]
            starts = [[terms.index(term) for term in dict.fromkeys(each)] for each in better]
        return [[{terms[at]: value for at, value in zip(*each[:2], strict=True)} for each in rank] for rank in ranked]


def residuals(columns: Array) -> Array:
    """What is left of column 0 by the best combination of the others."""
    normal = columns.T @ columns
    return columns @ np.append(1.0, -inverse_of(normal[1:, 1:]) @ normal[1:, 0])


def _distinct(subsets: Subsets, terms: Sequence[Term], strictness: float, count: int = 8) -> list[Solution]:
    """The best solutions that differ in more than their inner parameters."""
    found: dict[object, Solution] = {}
    for solution in sorted(subsets.solutions.values(), key=lambda each: each.score(strictness)):
        forms = [(terms[at].factors, *(atom.form for atom in terms[at].atoms)) for at in solution.subset]
        found.setdefault((frozenset(forms), len(forms)), solution)
        if len(found) == count:
            break
    return list(found.values())
