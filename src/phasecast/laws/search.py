"""Search for the law with the best score: minus its log likelihood, plus the price of its terms.

Regression proposes whole equations. Each law that fits well then proposes its neighbours, whose scores its
linearisation foretells. Only a full fit decides.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import improve
from phasecast.dynamics.law import Entry, Law, Term
from phasecast.dynamics.linearisation import Linearisation
from phasecast.laws import library
from phasecast.laws.kinds import Start
from phasecast.laws.points import Points
from phasecast.laws.proposals import Equation, Proposals
from phasecast.laws.residuals import is_deterministic
from phasecast.laws.subsets import Subsets
from phasecast.laws.weak_form import Coupled, NextValue, Separate, WeakForm
from phasecast.numerics.normal_equations import inverse_of, without_overflow

_MARGIN = 4.0  # a law that scores within this of the best may lead to a better one
_MAX_TRIALS = 150
_ROOM = 1e-3  # of the noise's variance, as the disturbance of a newly proposed equation
_LEAST_NOISE = 0.1
_TIE = 2.0  # scores this near are no evidence either way
_MOST_SHARED = 6
_WIDE_ROUNDS = 15
_TRUSTED = 0.03  # the share of its rate by which a term of a dense flow may change at little cost
_SUBSETS_EFFORT, _TERM_EFFORT, _POINT_EFFORT = 30_000, 170, 0.01
FEW_VALUES = 700  # below this, the forms are hard to tell apart and cheap to try


class Search:
    """The laws of one kind for one record. `share` is as for `Prices`."""

    def __init__(self, start: Start, own_terms: Sequence[Term], share: float) -> None:
        self.start, self.targets, self.readable = start
        self.own_terms, law, record = list(own_terms), start.fit.law, start.fit.record
        varying = [
            at for at, values in zip(law.variables.exog, record.inputs[:, :, 0].T, strict=True) if np.ptp(values)
        ]
        self.variables = [*range(self.readable or law.states), *varying, *(law.variables.delayed if law.delay else ())]
        self.equations = list(self.targets) or [each for each in range(law.states) if each not in law.definitions]
        self.prices = library.Prices(record.count, len(self.variables), share)
        self.fits: dict[object, Fit] = {}
        self.scores: dict[Fit, float] = {}
        self._shortlist: list[Entry] = []
        self._alternatives: list[tuple[int, Equation]] = []
        self._queue: list[tuple[float, int, Law, Fit]] = []
        self._order, self._tried, self._expanded = count(), set[object](), set[Fit]()
        self.work, self.rounds = 0.0, 0

    @property
    def best(self) -> Fit:
        return min(self.fits.values(), key=self.scores.__getitem__, default=self.start)

    @property
    def score(self) -> float:
        return self.scores.get(self.best, np.inf)

    @property
    def plainest(self) -> Fit:
        """The cheapest of the laws that tie with the best."""
        tied = [fit for fit in self.fits.values() if self.scores[fit] < self.score + _TIE]
        return min(tied, key=lambda fit: self.prices.of_law(fit.law), default=self.start)

    def fit(self, law: Law, parent: Fit) -> Fit:
        """Fit a law from its parent's path, and keep it."""
        self._tried.add(law.formulas)
        price = self.prices.of_law(law)
        # A wrong law may have put all that it missed down to disturbances, and a variance of zero cannot grow.
        least = _LEAST_NOISE * parent.disturbance[: len(parent.noise)]
        noise = np.maximum(parent.noise, least if law.is_map else np.minimum(least, self.start.noise))
        fit = improve(replace(parent, law=law, noise=noise), bar=self.score + 2 * _MARGIN - price)
        return self.keep(fit)

    def keep(self, fit: Fit) -> Fit:
        self.work += fit.effort
        self.scores[fit] = fit.loss + self.prices.of_law(fit.law)
        if self.scores[fit] < self.scores.get(self.fits.get(fit.law.formulas, self.start), np.inf) - 0.1:
            self.fits[fit.law.formulas] = fit
        return fit

    def propose(
        self, points: Points, terms: Sequence[Term], equations: Sequence[int], rounds: int, is_coupled: bool = False
    ) -> None:
        """Fit the laws that regression proposes for some equations, the sparsest first, for as long as they gain."""
        self.rounds += 1
        base, ranks = self.best, dict[int, list[list[Equation]]]()
        likely = library.monomials(self.variables, 2)[: base.record.count // base.record.channels // 4]
        linear = Linearisation(base) if is_coupled else None
        for equation in equations:
            own = [entry.term for entry in base.law.entries if entry.equation == equation]
            if linear:
                form: WeakForm = Coupled(points, linear, equation)
            elif base.law.is_map:
                form = NextValue(points, equation)
            else:
                form = Separate(points, *self.targets[equation], list(dict.fromkeys(own + likely)))
            known = [entry.term for entry in base.law.entries if entry.equation not in equations]
            known += [term for rank in ranks.values() for term in rank[-2][0]]
            offered = [*terms, *self.own_terms, *self._with_atoms([*own, *known])]
            ranks[equation] = Proposals(form, offered, self.prices, known).ranked(rounds)
            size = points.variables[0].size * (1 + is_coupled * base.law.states / 2)
            self.work += len(offered) * (size * _POINT_EFFORT + _TERM_EFFORT) * (1 + rounds / 2)
        listed = [
            (place, at, each) for at, rank in ranks.items() for row in rank[::-1] for place, each in enumerate(row)
        ]
        self._alternatives = [each[1:] for each in sorted(listed, key=lambda each: each[0])]
        self._shortlist = list(dict.fromkeys(Entry(at, term) for at, each in self._alternatives for term in each))[
            : _MAX_TRIALS // 2
        ]
        # From the better path of today, a law that failed before may do well.
        self._tried = {
            key for key, fit in self.fits.items() if self.scores[fit] < self.score + _MARGIN and not fit.law.atoms
        }
        last = np.inf
        if is_coupled:  # each was found with the others as they are
            self._replace_singly(ranks)
            return
        for level in zip(*(rank[::-1] for rank in ranks.values()), strict=True):
            law = _with_equations(base.law, {at: row[0] for at, row in zip(ranks, level, strict=True)})
            if law.formulas not in self._tried:
                score = self.scores[self.fit(law, base.loosened(_ROOM, list(equations)))]
                if self.is_long and (score > last or (score <= self.score and is_deterministic(self.best))):
                    break
                last = score

    def _replace_singly(self, ranks: dict[int, list[list[Equation]]]) -> None:
        for equation, rank in ranks.items():
            for row in rank[1::-1]:
                law = _with_equations(self.best.law, {equation: row[0]})
                if law.formulas not in self._tried and law.formulas != self.best.law.formulas:
                    self.fit(law, self.best.loosened(_ROOM, [equation]))

    def vary(self, work: float) -> None:
        """Try the other equations that regression proposed, one at a time, in the best law."""
        limit = self.work + work
        for equation, terms in self._alternatives:
            law = _with_equations(self.best.law, {equation: terms})
            if self.work < limit and law.formulas not in self._tried:
                self.fit(law, self.best.loosened(_ROOM, [equation]))

    def widen(self, equations: Sequence[int]) -> None:
        """Fit the best law with every quadratic term added to some equations, and queue its prunings.

        A variable that closely follows others hides its own decay from a linearisation, but not from this fit.
        """
        base = self.best
        added = {Entry(at, term): 0.0 for at in equations for term in library.monomials(self.variables, 2)}
        law = base.law.with_entries((added | dict(base.law.items())).items())
        if len(base.law.entries) < len(law.entries) <= min(_MAX_TRIALS / 2, base.record.count / 10):
            self._expand(self.keep(improve(replace(base.loosened(_ROOM, list(equations)), law=law), _WIDE_ROUNDS)))

    def _expand(self, fit: Fit) -> None:
        self._expanded.add(fit)
        for change, law in self._neighbours(fit) if np.isfinite(fit.loss) else ():
            heapq.heappush(self._queue, (self.scores[fit] + change, next(self._order), law, fit))

    def climb(self, work: float) -> None:
        """Fit neighbours, the most promising first, until none is or `work` has been done."""
        limit = self.work + work
        while self.work < limit:
            waiting = [fit for fit in self.fits.values() if fit not in self._expanded]
            fit = min(waiting, key=self.scores.__getitem__, default=None)
            next_score = self._queue[0][0] if self._queue else np.inf
            if fit is not None and (fit is self.best or self.scores[fit] < min(next_score, self.score + self._margin)):
                self._queue = [] if fit is self.best and self.scores[fit] < next_score - _MARGIN else self._queue
                self._expand(fit)
            elif next_score < self.score + self._margin:
                _, _, law, parent = heapq.heappop(self._queue)
                if law.formulas not in self._tried:
                    self.fit(law, parent)
            else:
                break

    @property
    def is_long(self) -> bool:
        return self.start.record.count >= FEW_VALUES

    @property
    def _margin(self) -> float:
        """In a long record the linearisation foretells a score well, and a fit is dear."""
        return 0.0 if self.is_long else _MARGIN

    def _with_atoms(self, terms: Sequence[Term]) -> list[Term]:
        """The terms that would share an atom with these."""
        atoms = dict.fromkeys(kin for term in terms for atom in term.atoms for kin in (atom, *library.relatives(atom)))
        return [*terms, *(term for atom in atoms for term in library.times_monomials(atom, self.variables, 2))]

    def _trials(self, law: Law) -> list[Entry]:
        terms = [entry.term for entry in law.entries]
        degree = max([2, *(len(term.factors) for term in terms)])
        raised = [
            Term(tuple(sorted((*t.factors, at))), t.atoms) for t in terms if len(t.factors) < 5 for at in self.variables
        ]
        groups = [
            library.monomials(self.variables, 2),
            self.own_terms,
            self._with_atoms(terms),
            library.monomials(self.variables, min(degree, 3)),
            raised,
        ]
        general = list(dict.fromkeys(term for group in groups for term in group))
        general = [general[at] for at in np.argsort(self.prices.of_terms(general, terms), kind="stable")]
        trials = dict.fromkeys([*self._shortlist, *(Entry(each, term) for term in general for each in self.equations)])
        return [entry for entry in trials if entry not in law.entries and entry not in law.given][:_MAX_TRIALS]

    def _neighbours(self, fit: Fit) -> Iterator[tuple[float, Law]]:
        """Laws with other terms, each with the change in the score that is expected of it."""
        law, trials = fit.law, self._trials(fit.law)
        linear = Linearisation(fit, trials)
        rows, self.work = without_overflow(linear.innovations()), self.work + 2 * linear.effort + _SUBSETS_EFFORT
        gram, own = rows.T @ rows, len(law.entries)
        # The inner parameters stay free to follow, so they are projected out.
        inner = np.arange(1 + own, 1 + len(law.parameters))
        gram -= gram[:, inner] @ inverse_of(gram[np.ix_(inner, inner)], 1e-9) @ gram[inner] * (1 - 1e-9)
        gram = np.delete(np.delete(gram, inner, axis=0), inner, axis=1)
        entries, terms = [*law.entries, *trials], [entry.term for entry in law.entries]
        prices = [self.prices.of_terms([term], terms[:at] + terms[at + 1 :]) for at, term in enumerate(terms)]
        prices.append(self.prices.of_terms([entry.term for entry in trials], terms))
        if not (self.targets or self.readable):
            gram[1:, 1:] += np.diag(_restraints(fit, entries))
        start = np.append(law.coefficients, np.zeros(len(trials)))
        subsets = Subsets(gram, np.concatenate(prices), lambda squares: squares / 2, start)
        present = subsets.solve(tuple(range(own)))
        dense = [at for at, entry in enumerate(entries) if not entry.term.atoms and len(entry.term.factors) <= 2]
        ends = [subsets.descend(present.subset, strictness) for strictness in (1, 4)]
        if len(dense) < min(fit.record.count / 3, 64):
            ends += [subsets.descend(dense), subsets.descend({*dense, *present.subset})]
        # One function that serves several equations may have been mimicked in each by others.
        linear_terms = [at for at in dense if len(entries[at].term.factors) < 2]
        for atom in law.atoms[:_MOST_SHARED] if len(law.atoms) > 1 else ():
            shared = [at for at, entry in enumerate(entries) if entry.term == Term((), (atom,))]
            ends.append(subsets.descend([*linear_terms, *shared]))
        for solution in [*ends, *map(subsets.solve, subsets.neighbours(present.subset, 6))]:
            other = law.with_entries((entries[at], value) for at, value in zip(*solution[:2], strict=True))
            yield solution.misfit - present.misfit + self.prices.of_law(other) - self.prices.of_law(law), other


def _restraints(fit: Fit, entries: Sequence[Entry]) -> Array:
    """What a change in each coefficient costs beside the likelihood.

    Changes in the hidden variables' coordinates leave that as it is, but along curves, which a long step would leave.
    """
    points = Points(fit)
    rates = np.mean(np.square(np.diff(fit.path, axis=0)[~fit.record.lasts[:-1]]), axis=0) / fit.record.usual_step**2
    sizes = [np.mean(np.square(points.values(term)[0])) / rates[equation] for equation, term in entries]
    return np.nan_to_num(sizes, posinf=0.0) / _TRUSTED**2


def _with_equations(law: Law, equations: dict[int, Equation]) -> Law:
    kept = [(entry, value) for entry, value in law.items() if entry.equation not in equations]
    new = [(Entry(equation, term), value) for equation, terms in equations.items() for term, value in terms.items()]
    return law.with_entries(kept + new)
