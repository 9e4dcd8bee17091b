"""What a report says of a discovered system."""

from contextlib import suppress

import numpy as np

from phasecast.base.errors import InputError
from phasecast.discovery.system import DynamicalModel
from phasecast.report.rendering import PageTable, Section

_MOST_POINTS = 20
_RESOLVED = 30  # periods: a finite run cannot tell a slower rate from zero


def law_headline(system: DynamicalModel) -> str:
    count, hidden = len(system.variables), len(system.variables) - len(system.noise)
    kind = "A map" if system.is_map else "A differential equation"
    variables = f"{count} variable{'s' * (count > 1)}" + (f", {hidden} of them hidden," if hidden else "")
    verdict = "explains the record but for noise" if system.leaves_noise else "approximates the record"
    return f"{kind} in {variables} {verdict}."


def behaviour_section(system: DynamicalModel) -> Section:
    """What a law lacks, such as fixed points under forcing, is left out."""
    paragraphs, tables = [], []
    with suppress(InputError):
        exponents = system.lyapunov_spectrum()
        digits = max(int(np.log10(system.period * _RESOLVED)) + 1, 0)
        paragraphs.append(
            f"The Lyapunov exponents are {', '.join(f'{each:z.{digits}f}' for each in exponents)} per unit of time. "
            f"The Kaplan-Yorke dimension is {system.kaplan_yorke_dimension():.2f}."
        )
    with suppress(InputError):
        points = system.fixed_points()
        count = len(points) if len(points) <= _MOST_POINTS else f"more than {_MOST_POINTS}"
        paragraphs.append(f"Fixed points found{' at the first inputs' * bool(system.inputs)}: {count or 'none'}.")
        rows = [
            [*(f"{each:.4g}" for each in state), stability, ", ".join(map(_complex, eigenvalues))]
            for *state, stability, eigenvalues in points.head(_MOST_POINTS).itertuples(index=False)
        ]
        tables += [PageTable(list(points.columns), rows, range(len(system.variables)))] * bool(rows)
    return Section("What follows from the equations", paragraphs, tables)


def _complex(value: complex) -> str:
    return f"{value.real:.3g}" + (f" {'+' if value.imag > 0 else '−'} {abs(value.imag):.3g}i" if value.imag else "")
