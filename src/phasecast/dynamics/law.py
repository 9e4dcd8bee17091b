"""Sparse equations: sums of terms, each a coefficient times a monomial times functions with inner parameters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.expression import ONE, ZERO, Expression, derivative, number, parameter, positions, substitute
from phasecast.dynamics.expression import variable as variable_at
from phasecast.dynamics.tape import Tape, compile_tape


class Variables(NamedTuple):
    """The order of all that a term can read: states, step, time, inputs, delayed states, and the slopes of those."""

    states: int
    inputs: int

    @property
    def time(self) -> int:
        return self.states + 1

    @property
    def exog(self) -> range:
        return range(self.states + 2, self.states + 2 + self.inputs)

    @property
    def delayed(self) -> range:
        return range(self.exog.stop, self.exog.stop + self.states)

    @property
    def expressions(self) -> list[Expression]:
        return [variable_at(position) for position in range(self.delayed.stop + self.states)]


class Atom(NamedTuple):
    """A function of the variables, with the values of its inner parameters. Equal atoms in a law share these."""

    form: Expression
    values: tuple[float, ...] = ()
    surprise: float = 0.0  # minus the logarithm of the form's prior probability


class Term(NamedTuple):
    factors: tuple[int, ...] = ()  # the monomial's variables, in order and with repeats
    atoms: tuple[Atom, ...] = ()

    def expression(self, variables: Variables, slots: Mapping[Atom, Sequence[Expression]] | None = None) -> Expression:
        """With the atoms' parameters from `slots`, or else as numbers."""
        leaves = variables.expressions
        inner = (substitute(a.form, leaves, slots[a] if slots else [*map(number, a.values)]) for a in self.atoms)
        return prod(inner, start=prod((leaves[factor] for factor in self.factors), start=ONE))

    def reads(self) -> set[int]:
        return {*self.factors, *(position for atom in self.atoms for position in positions(atom.form, "variable"))}


class Entry(NamedTuple):
    equation: int
    term: Term


def distinct_atoms(terms: Iterable[Term]) -> tuple[Atom, ...]:
    return tuple(dict.fromkeys(atom for term in terms for atom in term.atoms))


def with_values(atoms: Sequence[Atom], values: Iterable[float]) -> dict[Atom, Atom]:
    """Each atom, and the same with the next of `values` as its parameters."""
    rest = iter(values)
    return {atom: atom._replace(values=tuple(float(next(rest)) for _ in atom.values)) for atom in atoms}


def with_atoms(term: Term, changes: Mapping[Atom, Atom]) -> Term:
    return Term(term.factors, tuple(changes.get(atom, atom) for atom in term.atoms))


@dataclass(frozen=True, eq=False)
class Law:
    """The rate of each state variable or, in a map, its next value.

    The `given` entries have the coefficient 1, which is not fitted. They tie a hidden variable to the observed ones.
    """

    variables: Variables
    is_map: bool = False
    entries: tuple[Entry, ...] = ()
    coefficients: tuple[float, ...] = ()
    given: tuple[Entry, ...] = ()
    delay: float = 0.0

    @property
    def states(self) -> int:
        return self.variables.states

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        return distinct_atoms(entry.term for entry in self.entries)

    @cached_property
    def reads(self) -> set[int]:
        return {position for entry in self.entries for position in entry.term.reads()}

    @cached_property
    def is_delayed(self) -> bool:
        return not self.reads.isdisjoint(self.variables.delayed)

    @cached_property
    def definitions(self) -> list[int]:
        """The equations that only define a variable, and so hold exactly."""
        return sorted({entry.equation for entry in self.given} - {entry.equation for entry in self.entries})

    @cached_property
    def weight(self) -> int:
        """About how many multiplications its rates cost."""
        return 3 * len(self.entries) + 40 * len(self.atoms)

    @property
    def parameters(self) -> Array:
        """The coefficients, the atoms' values, and the delay if a term reads it."""
        inner = (value for atom in self.atoms for value in atom.values)
        return np.array([*self.coefficients, *inner, *[self.delay] * self.is_delayed], np.float64)

    def with_parameters(self, values: Array) -> Law:
        changes = with_values(self.atoms, values[len(self.entries) :])
        entries = tuple(Entry(equation, with_atoms(term, changes)) for equation, term in self.entries)
        delay = float(values[-1]) if self.is_delayed else self.delay
        return replace(self, entries=entries, coefficients=tuple(values[: len(entries)].tolist()), delay=delay)

    def with_entries(self, entries: Iterable[tuple[Entry, float]]) -> Law:
        ordered = sorted(entries, key=lambda pair: _rank(pair[0]))
        return replace(self, entries=tuple(e for e, _ in ordered), coefficients=tuple(float(c) for _, c in ordered))

    def items(self) -> Iterator[tuple[Entry, float]]:
        return zip(self.entries, self.coefficients, strict=True)

    @cached_property
    def slots(self) -> dict[Atom, list[Expression]]:
        """Where in `parameters` each atom's values are."""
        places = count(len(self.entries))
        return {atom: [parameter(next(places)) for _ in atom.values] for atom in self.atoms}

    @cached_property
    def formulas(self) -> tuple[Expression, ...]:
        """The right-hand sides in terms of the `parameters`' positions, so the same for any values of them."""
        sides = [ZERO] * self.states
        for equation, term in self.given:
            sides[equation] += term.expression(self.variables)
        for position, (equation, term) in enumerate(self.entries):
            sides[equation] += parameter(position) * term.expression(self.variables, self.slots)
        return tuple(sides)

    def tape(self, trials: Sequence[Entry] = ()) -> Tape:
        """With a column for each parameter, and then one for each entry of `trials`, which the law might gain."""
        extra = tuple((equation, term.expression(self.variables)) for equation, term in trials)
        return _compiled(self.formulas, self.variables, len(self.parameters), self.is_map, self.is_delayed, extra)


def _rank(entry: Entry) -> tuple[int, int, str, int, tuple[int, ...]]:
    equation, (factors, atoms) = entry
    return equation, len(atoms), repr([atom.form for atom in atoms]), len(factors), factors


@lru_cache(maxsize=256)
def _compiled(
    formulas: tuple[Expression, ...],
    variables: Variables,
    parameters: int,
    is_map: bool,
    is_delayed: bool,
    trials: tuple[tuple[int, Expression], ...],
) -> Tape:
    leaves = variables.expressions
    # One step of Euler's scheme turns these rates back into the map.
    rates = [side - leaves[i] for i, side in enumerate(formulas)] if is_map else formulas
    columns = [[(i, derivative(rate, parameter(k))) for i, rate in enumerate(rates)] for k in range(parameters)]
    if is_delayed:
        pairs = [(leaves[at], leaves[at + variables.states]) for at in variables.delayed]
        columns[-1] = [(i, derivative(rate, value) * -slope) for i, rate in enumerate(rates) for value, slope in pairs]
    return compile_tape(rates, len(leaves), parameters, [*columns, *([trial] for trial in trials)])
