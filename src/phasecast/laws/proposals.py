"""The sums of terms that fit one equation's weak form best."""

from collections.abc import Iterable, Sequence

import numpy as np

from phasecast.dynamics.fit import RESOLUTION
from phasecast.dynamics.law import Term, distinct_atoms
from phasecast.laws.library import Prices, relatives, times_monomials
from phasecast.laws.subsets import Solution, Subset, Subsets
from phasecast.laws.weak_form import WeakForm

# The path's own errors make terms look better than they are, by an unknown factor. So the prices are tried at several.
_STRICTNESS = (1.0, 3.0, 10.0, 30.0)
_BEAM, _DEPTH = 24, 9
_REFINED, _BESIDE_DENSE, _SCREENED = 4, 5, 200
_MOST_DENSE = 30
_ALTERNATIVES = 8

Equation = dict[Term, float]


class Proposals:
    """A search among `library`, which grows by refined atoms. `known` are terms whose atoms have been paid for."""

    def __init__(self, form: WeakForm, library: Iterable[Term], prices: Prices, known: Sequence[Term]) -> None:
        self.form, self.prices, self.known = form, prices, known
        self.terms = list(dict.fromkeys(library))
        self.rows, self.costs = form.columns(self.terms), prices.of_terms(self.terms, known)
        self.gram, self.count = self.rows.T @ self.rows, int(np.count_nonzero(self.rows[:, 0]))
        self._refined: set[object] = set()
        self.variables = sorted({factor for term in self.terms for factor in term.factors})
        plain = [(at, len(term.factors)) for at, term in enumerate(self.terms) if not term.atoms]
        dense = (tuple(at for at, degree in plain if degree <= top) for top in (1, 2))
        self.dense = [each for each in dense if len(each) < min(self.count / 3, _MOST_DENSE)]

    def ranked(self, rounds: int) -> list[list[Equation]]:
        """The best equations in order, for each strictness from the least. Each of `rounds` refines some atoms."""
        subsets = self._searched(self.dense)
        for _ in range(rounds):
            if not (
                better := [self.form.refined([self.terms[at] for at in each])[0] for each in self._promising(subsets)]
            ):
                break
            self._add([term for terms in better for term in terms])
            places = {term: at for at, term in enumerate(self.terms)}
            starts = [tuple({places[term] for term in terms}) for terms in better]
            subsets = self._searched(starts, subsets.solutions)
        ranks = [self._distinct(subsets, strictness) for strictness in _STRICTNESS]
        return [
            [{self.terms[at]: value for at, value in zip(*each[:2], strict=True)} for each in rank] for rank in ranks
        ]

    def _searched(self, starts: Sequence[Subset], solved: dict[Subset, Solution] | None = None) -> Subsets:
        floor = RESOLUTION**2 * self.gram[0, 0] + 1e-300
        subsets = Subsets(self.gram, self.costs, lambda squares: self.count / 2 * np.log(squares + floor))
        subsets.solutions |= solved or {}
        for subset in [(), *subsets.beam(_BEAM, min(_DEPTH, self.count // 4))]:
            subsets.solve(subset)
        for start in starts:
            for strictness in _STRICTNESS:
                start = subsets.descend(start, strictness).subset
        for strictness in reversed(_STRICTNESS):
            best = subsets.descend(
                min(subsets.solutions.values(), key=lambda each: each.score(strictness)).subset, strictness
            )
        for subset in subsets.neighbours(best.subset, _ALTERNATIVES):
            subsets.solve(subset)
        return subsets

    def _promising(self, subsets: Subsets) -> list[Subset]:
        """The best subsets with inner parameters, and the atoms that best complete a dense polynomial.

        On its grid, the right atom may be a little off, and then look worse than a crowd of wrong ones.
        """

        def is_movable(subset: Subset) -> bool:
            return any(atom.values for at in subset for atom in self.terms[at].atoms)

        ranks = [self._distinct(subsets, strictness) for strictness in reversed(_STRICTNESS)]
        chosen = dict.fromkeys(each.subset for rank in zip(*ranks, strict=False) for each in rank)
        promising = [each for each in chosen if is_movable(each) and self._forms(each) not in self._refined][:_REFINED]
        self._refined |= {*map(self._forms, promising)}
        for dense in self.dense:
            wanted = len(promising) + _BESIDE_DENSE
            for each in filter(is_movable, subsets.additions(dense, _SCREENED)):
                forms = dense, *(atom.form for at in each for atom in self.terms[at].atoms)
                if forms not in self._refined and len(promising) < wanted:
                    self._refined.add(forms)
                    promising.append(each)
        return promising

    def _add(self, refined: Sequence[Term]) -> None:
        atoms = (kin for atom in distinct_atoms(refined) for kin in (atom, *relatives(atom)))
        family, present = (term for atom in atoms for term in times_monomials(atom, self.variables, 1)), set(self.terms)
        new = [term for term in dict.fromkeys([*refined, *family]) if term not in present]
        added = self.form.columns(new)[:, 1:]
        across = self.rows.T @ added
        self.gram, self.rows = (
            np.block([[self.gram, across], [across.T, added.T @ added]]),
            np.hstack([self.rows, added]),
        )
        self.terms, self.costs = self.terms + new, np.append(self.costs, self.prices.of_terms(new, self.known))

    def _forms(self, subset: Subset) -> object:
        terms = (self.terms[at] for at in subset)
        return len(subset), frozenset((term.factors, *(atom.form for atom in term.atoms)) for term in terms)

    def _distinct(self, subsets: Subsets, strictness: float) -> list[Solution]:
        """The best solutions that differ in more than their inner parameters."""
        found: dict[object, Solution] = {}
        for solution in sorted(subsets.solutions.values(), key=lambda each: each.score(strictness)):
            found.setdefault(self._forms(solution.subset), solution)
            if len(found) == _ALTERNATIVES:
                break
        return list(found.values())
