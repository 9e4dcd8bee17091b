"""Every variable at a few points of each step of a path, where terms are evaluated."""

from functools import cached_property
from math import comb

import numpy as np
import scipy

from phasecast.base.arrays import Array
from phasecast.dynamics.expression import evaluate
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.integrator import runge_kutta
from phasecast.dynamics.law import Atom, Term
from phasecast.dynamics.simulation import advance

_KEPT_VALUES = 10_000_000  # of atoms that have been evaluated


class Points:
    """`variables` (variables, fractions, nodes), at even `fractions` of the steps whose inputs are known."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.nodes = fit, np.flatnonzero(~np.isnan(fit.drives[:, -1, 0]))
        self.record = fit.record.taken(self.nodes)
        self.fractions = np.linspace(0, 1, 1 if fit.law.is_map else 3 if fit.substeps < 4 else 5)
        inputs = (fit.drives @ np.vander(self.fractions, 4, increasing=True).T).transpose(1, 2, 0)
        self._path = self._states(fit)
        self.variables = np.concatenate([self._path.transpose(2, 0, 1), inputs])[:, :, self.nodes].copy()
        self._atoms: dict[Atom, Array] = {}

    @cached_property
    def weights(self) -> Array:
        """Simpson's (fractions, nodes), for the integral over each step."""
        if self.fit.law.is_map:
            return np.ones((1, len(self.nodes)))
        rule = scipy.integrate.simpson(np.eye(len(self.fractions)), x=self.fractions)
        return np.multiply.outer(rule, self.fit.record.steps[self.nodes])

    def responses(self, equation: int) -> Array:
        """How the states (states, fractions, nodes) at the end of a step change with one of them at each point."""
        return self._transitions[..., equation][:, self.nodes].transpose(2, 0, 1)

    @cached_property
    def _transitions(self) -> Array:
        starts = [1.0] if self.fit.law.is_map else self.fractions
        pairs = zip(self._path, starts, strict=True)
        return np.array([self._solved(path, start, 1.0, 1 + self.fit.law.states)[:, :, 1:] for path, start in pairs])

    def _solved(self, states: Array, start: float, end: float, width: int) -> Array:
        """The bundles after the part of each step between two fractions."""
        fit, bundles = self.fit, np.zeros((len(states), 1, states.shape[1], width))
        if start == end:
            return np.concatenate(
                [states[:, :, None], bundles[:, 0, :, 1:] + np.eye(states.shape[1])[:, : width - 1]], axis=2
            )
        shift = [[comb(k, j) * start ** max(k - j, 0) * (end - start) ** j for j in range(4)] for k in range(4)]
        drives = fit.drives @ np.array(shift)
        drives[:, 0] *= end - start
        return advance(fit.law, runge_kutta(4, fit.substeps), states, drives[:, None], bundles)[:, 0]

    def _states(self, fit: Fit) -> Array:
        """A fitted law knows better than a spline what happens between the samples."""
        record, path, law = fit.record, fit.path, fit.law
        times = record.clock + np.multiply.outer(self.fractions, record.steps)
        curve = scipy.interpolate.CubicSpline(record.clock, path)(times)
        if law.entries and not law.is_map:
            solved = [self._solved(path, 0.0, fraction, 1)[:, :, 0] for fraction in self.fractions]
            bent = np.array(solved) + self.fractions[:, None, None] * (curve[-1] - solved[-1])
            curve = np.where(np.abs(bent - curve) < fit.spread, bent, curve)
        # No point may leave a function's domain where the path does not.
        low, high = path.min(axis=0), path.max(axis=0)
        return np.where(low > 0, np.maximum(curve, low / 2), np.where(high < 0, np.minimum(curve, high / 2), curve))

    def values(self, term: Term) -> Array:
        first, *others = [*map(self._of_atom, term.atoms), *(self.variables[at] for at in term.factors)] or [
            self._of_atom(None)
        ]
        for factor in others:
            first = first * factor
        return first

    def _of_atom(self, atom: Atom | None) -> Array:
        if atom is None:
            return np.ones(self.variables.shape[1:])
        if atom not in self._atoms:
            if len(self._atoms) * self.variables[0].size > _KEPT_VALUES:
                self._atoms.clear()
            self._atoms[atom] = evaluate(atom.form, self.variables, atom.values) + np.zeros(self.variables.shape[1:])
        return self._atoms[atom]
