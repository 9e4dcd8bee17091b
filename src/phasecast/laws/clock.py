"""A forced law as an autonomous one, so that the phase of its forcing can be read from any history."""

from dataclasses import replace

import numpy as np

from phasecast.dynamics.expression import parameter, substitute
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.law import Atom, Entry, Law, Term, Variables


def forcing_period(law: Law) -> float:
    """The longest, or 0 if nothing forces the law. A forcing's first parameter is its angular frequency."""
    rates = [abs(atom.values[0]) for atom in law.atoms if law.variables.time in Term((), (atom,)).reads()]
    return 2 * np.pi / max(min(rates), 1e-9) if rates else 0.0


def with_clock(fit: Fit) -> Fit:
    """With the time as a last state, whose rate is 1."""
    law, states = fit.law, fit.law.states
    new = Variables(states + 1, law.variables.inputs)
    places = [*range(states), new.time - 1, states, *new.exog, *new.delayed[:states]]
    leaves = [new.expressions[at] for at in places]

    def moved(atom: Atom) -> Atom:
        return atom._replace(form=substitute(atom.form, leaves, [*map(parameter, range(len(atom.values)))]))

    entries = tuple(
        Entry(equation, Term(tuple(places[at] for at in factors), tuple(map(moved, atoms))))
        for equation, (factors, atoms) in law.entries
    )
    return replace(
        fit,
        law=replace(law, variables=new, entries=entries, given=(*law.given, Entry(states, Term()))),
        path=np.column_stack([fit.path, fit.record.times]),
        disturbance=np.append(fit.disturbance, 1e-30),
        known_spread=np.append(fit.spread, forcing_period(law)),
    )
