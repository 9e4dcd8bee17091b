"""What `discover` found, in words."""

import numpy as np

from phasecast.discovery.assessment import Assessment
from phasecast.discovery.observations import Schema
from phasecast.dynamics.fit import RESOLUTION, Fit
from phasecast.laws.stored import StoredFit

_FEW_RETURNS = 3.0  # a path that crosses its own mean no more often than this is a transient


_COMPARED, _REPEATS = 3000, 0.01  # a cycle comes this near to itself, in mean square, after some shift


def without_law(objection: str, tested: Assessment) -> list[str]:
    return [f"No law was found. {objection}", *[_held_out("The best equations", tested)] * bool(tested.samples)]


def with_law(fit: Fit, schema: Schema, tested: Assessment, stored: StoredFit, outliers: int) -> list[str]:
    law, record, channels = fit.law, fit.record, fit.record.channels
    notes = ["Some numbers were changed after the fit. What follows is about the fitted ones."] * stored.is_changed
    notes += [_held_out("The equations", tested), _left_over(fit, stored)]
    if law.states > channels and not law.is_map:
        hidden = schema.state_names(law)[channels:]
        notes.append(
            f"{', '.join(hidden)} {'are' if len(hidden) > 1 else 'is'} hidden. The data fixes hidden variables only up "
            "to a change of coordinates, and this is the sparsest form that was found."
        )
    if len(record.stretches) < _FEW_RETURNS and not schema.inputs and (course := _single_course(fit)):
        notes.append(
            f"The record is one {course}, which other equations may fit too. Other starts would tell them apart."
        )
    unused = [name for name, at in zip(schema.inputs, law.variables.exog, strict=True) if at not in law.reads]
    if unused:
        notes.append(f"No effect of {', '.join(unused)} was found. An input must vary for its effect to show.")
    if schema.axis.unit:
        notes.append(f"The unit of time is one {schema.axis.unit}.")
    if schema.axis.origin and law.variables.time in law.reads:
        notes.append(f"{schema.time} counts from the first sample.")
    if outliers:
        notes.append(f"{outliers:,} {'outliers were' if outliers > 1 else 'outlier was'} left out.")
    return notes


def _single_course(fit: Fit) -> str:
    path = fit.path[fit.record.longest]
    crossings = np.count_nonzero(np.diff(path > path.mean(axis=0), axis=0), axis=0)
    if crossings.max() <= _FEW_RETURNS:
        return "transient"
    points = (path / fit.spread)[:_COMPARED]
    shifts = range(len(path) // crossings.max() + 1, len(points) // 2)
    changes = (np.mean(np.square(points[shift:] - points[:-shift])) for shift in shifts)
    return "cycle" if min(changes, default=1.0) < _REPEATS else ""


def _held_out(subject: str, tested: Assessment) -> str:
    return (
        f"{subject} explain {_percent(tested.explained)} of the variance of held-out data {tested.lead:,} "
        f"step{'s' * (tested.lead > 1)} ahead. The last value explains {_percent(tested.naive)}, and a linear model "
        f"{_percent(tested.linear)}."
    )


def _left_over(fit: Fit, stored: StoredFit) -> str:
    record = fit.record
    levels = np.sqrt(fit.noise * record.weights.mean(axis=0)) / record.spread
    if not stored.residuals.is_noise:
        return "What is left is not white noise. The noise may be coloured, or the true law have other terms."
    if not stored.is_deterministic:
        return "What is left is white noise, part of which disturbs the system itself."
    if levels.max() < 2 * RESOLUTION:
        return f"What is left is below {100 * RESOLUTION:g}% of the signal's standard deviation."
    growing = ", and it grows with the signal" if np.ptp(record.weights) else ""
    return f"What is left is white noise of {100 * levels.mean():.2g}% of the signal's standard deviation{growing}."


def _percent(share: float) -> str:
    if share <= 0:
        return "none"
    return f"{100 * share:.{0 if share < 0.95 else 1 if share < 0.999 else 2}f}%"
