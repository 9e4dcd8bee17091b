"""One equation as a regression on a smoothed path, which takes no derivative of the data.

The terms are integrated along the path, and a filter forgets the integral's old errors. This is the weak form of
Messenger and Bortz (2021), with the test functions that the noise calls for.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import factorial

import numpy as np
import scipy

from phasecast.base.arrays import Array, whole_blocks
from phasecast.dynamics.expression import derivative, parameter
from phasecast.dynamics.law import Term, distinct_atoms, with_atoms, with_values
from phasecast.dynamics.linearisation import Linearisation
from phasecast.dynamics.spline import Chain
from phasecast.laws.points import Points
from phasecast.numerics.normal_equations import least_change, residuals, without_overflow

_ROWS = 1400  # longer records are summed in blocks, which loses only what is fastest
_BANDWIDTHS = (0.003, 0.02, 0.06, 0.15, 0.4, 1.0)
_NOISE = 1e-3  # of the channel's variance; it only weighs the filter's first state
_BATCH = 64  # terms that are filtered at once, so that they stay in the cache
_REFINEMENTS = 8


class WeakForm(ABC):
    """`rule` (states, fractions, nodes) says what a term at each point adds to the state at the end of its step."""

    def __init__(self, points: Points, rule: Array) -> None:
        self.points, self.rule = points, rule

    @abstractmethod
    def _whitened(self, forcing: Array) -> Array:
        """The rows of the regression, where column 0 of `forcing` (nodes, states, columns) is left for the target."""

    def _forcing(self, terms: Sequence[Term]) -> Array:
        forcing = np.zeros((1 + len(terms), *self.rule.shape[::2]))
        for row, term in zip(forcing[1:], terms, strict=True):
            np.einsum("spn,pn->sn", self.rule, self.points.values(term), out=row)
        return forcing.T

    def columns(self, terms: Sequence[Term]) -> Array:
        """The target and minus each term, with white errors. A term that has no value somewhere is all zeros."""
        batches = (terms[at : at + _BATCH] for at in range(0, max(len(terms), 1), _BATCH))
        first, *others = (self._whitened(self._forcing(batch)) for batch in batches)
        return without_overflow(np.hstack([first, *(each[:, 1:] for each in others)]))

    def refined(self, terms: Sequence[Term]) -> tuple[list[Term], float]:
        """The terms with the inner parameters that fit best, by Gauss-Newton steps, and the sum of squares."""
        movable, fixed = [t for t in terms if _has_values(t)], [t for t in terms if not _has_values(t)]
        atoms, base = distinct_atoms(movable), self.columns(fixed)
        values = best = np.array([value for atom in atoms for value in atom.values])
        slots = [(atom, k) for atom in atoms for k in range(len(atom.values))]
        # Each term's derivative by each inner parameter, which is a term too.
        links = [
            (at, slot, place)
            for at, term in enumerate(movable)
            for place, own in enumerate(term.atoms)
            for slot, (atom, _) in enumerate(slots)
            if own == atom
        ]
        least = np.inf
        for _ in range(_REFINEMENTS):
            changes = with_values(atoms, values)
            moved = [with_atoms(term, changes) for term in movable]
            slopes = [_slope(moved[at], place, slots[slot][1]) for at, slot, place in links]
            columns = np.hstack([base, self.columns(moved + slopes)[:, 1:]])
            normal, own = columns.T @ columns, 1 + len(terms)
            coefficients, squares = least_change(normal[:own, :own])
            if not squares < least:
                values = best + 0.3 * (values - best)
                continue
            best, least, gain = values, squares, least / max(squares, 1e-300)
            if gain < 1.003:
                break
            mixing = np.zeros((len(links), len(slots)))
            for row, (at, slot, _) in enumerate(links):
                mixing[row, slot] = coefficients[len(fixed) + at]
            mixing = scipy.linalg.block_diag(np.eye(own), mixing)
            values = values + least_change(mixing.T @ normal @ mixing, 1e-9)[0][len(terms) :]
        changes = with_values(atoms, best)
        return [with_atoms(term, changes) for term in terms], least


class Separate(WeakForm):
    """The derivative of some `order` of one channel, whatever the other equations are.

    The filter's memory is the one under which the `likely` terms fit best.
    """

    def __init__(self, points: Points, channel: int, order: int, likely: Sequence[Term]) -> None:
        self.chain = chain = Chain(points.record, channel, order)
        remaining = np.multiply.outer(1 - points.fractions, chain.steps)
        weights = points.weights * points.record.usual_step ** (order - 1)
        super().__init__(points, np.array([weights * remaining**k / factorial(k) for k in reversed(range(order))]))
        forcing, noise, losses = self._forcing(likely), _NOISE * float(chain.record.spread[0]) ** 2, {}
        for smoother in (chain.smoother(bandwidth, noise) for bandwidth in _BANDWIDTHS):
            squares = np.square(residuals(without_overflow(smoother.whiten(forcing, chain.record.values)))).sum()
            losses[smoother] = chain.record.count * np.log(squares + 1e-300) + smoother.log_determinant
        self.smoother = min(losses, key=losses.__getitem__)

    def _whitened(self, forcing: Array) -> Array:
        return _in_blocks(self.smoother.whiten(forcing, self.chain.record.values), 1)


class NextValue(WeakForm):
    """A map's equation for one channel, which is a plain regression."""

    def __init__(self, points: Points, channel: int) -> None:
        super().__init__(points, points.weights[None])
        record = points.record
        self.following = np.where(record.lasts, np.nan, np.roll(record.values[:, channel], -1))
        self.deviations = np.sqrt(np.roll(record.weights[:, [channel]], -1, axis=0))

    def _whitened(self, forcing: Array) -> Array:
        rows = np.column_stack([self.following, -forcing[:, 0, 1:]]) / self.deviations
        return rows[~np.isnan(self.following)]


class Coupled(WeakForm):
    """One equation within a fitted law, whose other equations pass its errors on to all channels.

    Near the truth this tells forms apart far better, since the filter remembers as long as the law allows.
    """

    def __init__(self, points: Points, linear: Linearisation, equation: int) -> None:
        fit, law = linear.fit, linear.fit.law
        is_used = ~(linear.is_free | fit.record.lasts)[points.nodes]
        super().__init__(points, np.nan_to_num(points.responses(equation)) * points.weights * is_used)
        self.smoother, self.misfit = linear.smoother(fit), linear.misfit
        own = {entry.term: value for entry, value in law.items() if entry.equation == equation}
        self.target = linear.forcing[:, :, 0].copy()
        self.target[points.nodes] -= np.nan_to_num(self._forcing(list(own))[:, :, 1:]) @ np.array(list(own.values()))
        # The parameters of the other equations stay free to follow.
        atoms = distinct_atoms(own)
        is_free = [entry.equation != equation for entry in law.entries]
        is_free += [atom not in atoms for atom in law.atoms for _ in atom.values] + [True] * law.is_delayed
        others = _in_blocks(linear.innovations(), fit.record.channels)[:, [False, *is_free]]
        self.others = scipy.linalg.orth(others / (np.linalg.norm(others, axis=0) + 1e-300), 1e-7)

    def _whitened(self, forcing: Array) -> Array:
        everywhere = np.zeros((*self.target.shape, forcing.shape[2]))
        everywhere[self.points.nodes], everywhere[:, :, 0] = forcing, self.target
        rows = _in_blocks(self.smoother.whiten(everywhere, self.misfit), self.misfit.shape[1])
        return rows - self.others @ (self.others.T @ rows)


def _in_blocks(rows: Array, channels: int) -> Array:
    """Each channel's rows summed over a few nodes at a time."""
    by_node = rows.reshape(len(rows) // channels, -1)
    summed = whole_blocks(by_node, -(-len(by_node) // _ROWS)).sum(axis=1)
    return summed.reshape(len(summed) * channels, -1)


def _has_values(term: Term) -> bool:
    return any(atom.values for atom in term.atoms)


def _slope(term: Term, place: int, inner: int) -> Term:
    atom = term.atoms[place]
    slope = atom._replace(form=derivative(atom.form, parameter(inner)))
    return Term(term.factors, (*term.atoms[:place], slope, *term.atoms[place + 1 :]))
