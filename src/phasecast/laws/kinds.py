"""The kinds of law, each as a search with its variables and a first path."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices, bridged
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.law import Entry, Law, Term, Variables
from phasecast.laws.outline import Outline
from phasecast.numerics.monomials import monomials
from phasecast.numerics.normal_equations import inverse_of
from phasecast.phase_space.signal import autocorrelation

_SHORTEST_DELAY = 3  # samples. A shorter one mimics a derivative, which fits any smooth signal
_ALIKE = 0.9  # a past that is correlated more than this with the present only echoes it
_LONGEST_DELAY = 3.0  # periods
_DELAYS, _SCANNED = 120, 2000
_CLEAR_DIP = 0.2  # in the logarithm of what is left unexplained, below that at a typical delay
_DELAYED_DEGREE = 18  # enough for a sine of several turns

Targets = dict[int, tuple[int, int]]


class Start(NamedTuple):
    """`targets` gives, for each equation that regression can propose, the channel and the order of its derivative."""

    fit: Fit
    targets: Targets
    readable: int | None = None  # how many of the state variables a term may read, if not all


def _chained(outline: Outline, columns: list[Array], is_map: bool) -> Fit:
    """A fit without terms. `columns` are the channels, and then hidden variables, as many for each channel."""
    record, path = outline.record, np.hstack(columns)
    channels, states = record.channels, path.shape[1]
    links = [(at + channels, at) if is_map else (at, at + channels) for at in range(states - channels)]
    given = tuple(Entry(equation, Term((factor,))) for equation, factor in links)
    noise = record.spread**2 * 1e-3 if is_map else outline.noise
    disturbance = path.var(axis=0) * np.mean(noise / record.spread**2) * (1.0 if is_map else 0.01)
    return Fit(Law(Variables(states, record.inputs.shape[1]), is_map, given=given), record, path, noise, disturbance)


def flow(outline: Outline, order: int = 1) -> Start:
    """Differential equations of some `order` in each channel. The lower derivatives are the hidden variables."""
    channels = outline.record.channels
    splines = outline.smoothest if order < 3 else [orders[2] for orders in outline.splines]
    fit = _chained(
        outline, [np.column_stack([each.derivatives[:, k] for each in splines]) for k in range(order)], False
    )
    return Start(fit, {(order - 1) * channels + channel: (channel, order) for channel in range(channels)})


def feedback_loop(outline: Outline) -> Start:
    """Lur'e's system: one channel, fed back through functions of itself alone into a linear system of third order.

    Many circuits and neurons are of this kind. In the observer's canonical form it is linear in the hidden variables,
    so they need no good guess.
    """
    fit, powers = flow(outline, 3).fit, range(4)
    entries = [
        Entry(equation, Term((0,) * power)) for equation in range(3) for power in powers if power or equation == 2
    ]
    law = fit.law.with_entries((entry, 0.0) for entry in entries)
    return Start(replace(fit, law=law).loosened(1.0), {}, readable=1)


def iterated_map(outline: Outline, lags: int) -> Start:
    """The next value of each channel, from the present and from `lags` earlier ones."""
    values = bridged(outline.record.values)
    earlier = [values[np.maximum(np.arange(len(values)) - lag, 0)] for lag in range(lags + 1)]
    return Start(_chained(outline, earlier, True), {channel: (channel, 1) for channel in range(values.shape[1])})


def delay_flows(outline: Outline) -> list[Start]:
    """Differential equations with the few delays at which the past explains the rates clearly best.

    On a cycle, a rich function of any earlier value explains them, so two poorer ones are tried too.
    """
    start, record = flow(outline), outline.record
    longest = int(min(_LONGEST_DELAY * outline.period, max(each.stop - each.start for each in record.stretches) / 4))
    if longest <= _SHORTEST_DELAY or len(record) < _LONGEST_DELAY * outline.period:
        return []
    lags, found = np.unique(np.linspace(1, longest, _DELAYS).round().astype(int)), list[int]()
    alike = np.min([autocorrelation(each, longest)[lags] for each in outline.path.T], axis=0)
    is_new = (lags >= _SHORTEST_DELAY) & (alike < _ALIKE)
    for misfits in _misfits(outline, lags).T:
        dips = [at for at in scipy.signal.argrelmin(misfits)[0] if is_new[at]]
        # On a cycle the dips recur, and the first is the plainest.
        bar = min(np.median(misfits) - _CLEAR_DIP, min(misfits[dips], default=0.0) + _CLEAR_DIP)
        if (lag := next((lags[at] for at in dips if misfits[at] < bar), 0)) and all(
            abs(lag - each) > 2 + lag / 8 for each in found
        ):
            found.append(lag)
    laws = (replace(start.fit.law, delay=float(lag * record.usual_step)) for lag in found)
    return [start._replace(fit=replace(start.fit, law=law)) for law in laws]


def _misfits(outline: Outline, lags: Indices) -> Array:
    """The logarithms (lags, 3) of what a rich regression, an additive one and a quadratic one leave of the rates."""
    record, path, channels = outline.record, outline.path, outline.record.channels
    nodes = np.flatnonzero(record.ages >= lags[-1])
    nodes = nodes[:: len(nodes) * channels // _SCANNED + 1]
    rates = np.column_stack([each.derivatives[nodes, 1] for each in outline.smoothest])
    scaled = 2 * (path - path.min(axis=0)) / (np.ptp(path, axis=0) + 1e-300) - 1
    degree = int(np.clip(len(nodes) // (10 * channels), 1, _DELAYED_DEGREE))
    powers = np.polynomial.legendre.legvander(scaled, degree)[:, :, 1:].reshape(len(path), -1)
    present = np.hstack([record.inputs[nodes, :, 0], monomials(scaled[nodes], 2)])
    linear, misfits = present[:, : record.inputs.shape[1] + 1 + channels], []
    for lag in lags:
        past = scaled[nodes - lag]
        products = (scaled[nodes, :, None] * past[:, None]).reshape(len(nodes), -1)
        for parts in (
            [present, powers[nodes - lag], products],
            [linear, powers[nodes - lag]],
            [linear, past, products],
        ):
            columns = np.hstack(parts)
            left = rates - columns @ (inverse_of(columns.T @ columns) @ (columns.T @ rates))
            misfits.append(np.log(np.square(left).sum(axis=0) + 1e-300).sum())
    return np.reshape(misfits, (len(lags), 3))
