"""Laws with hidden variables, from the dense polynomial flows that forecasting identifies.

The data fixes hidden variables only up to a change of coordinates. The linear change that gives the fewest terms is
looked for, and each hidden variable is then scaled so that one coefficient is 1.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from phasecast.base.arrays import Array, spread_evenly
from phasecast.base.parallel import map_threads
from phasecast.base.seeds import stream
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.flow import Flow
from phasecast.dynamics.identification import NEAR_NOISE, NOISY_STRETCH, Identification
from phasecast.dynamics.law import Entry, Law, Variables
from phasecast.laws import library
from phasecast.laws.outline import Outline, quiet_noise
from phasecast.numerics.monomials import monomials

_POINTS, _MIXINGS = 80, 12
_SOFTNESS = (0.1, 0.01)  # a term below this share of its equation counts as absent, first loosely and then strictly
_THRESHOLDS = (0.03, 0.004, 0.0)
_LEAST_NOISE = 1e-3
_RARE = 50.0  # times the median square: 4.8 standard deviations
_COEFFICIENT = 1e-3  # in log likelihood a value: what each coefficient costs before pruning


class DenseFlows:
    """Tries at a dense flow of the standardised channels, each of which may start from the best so far."""

    def __init__(self, outline: Outline, seed: int) -> None:
        record = outline.record
        levels = quiet_noise(record) / record.spread
        self.noise = max(float(np.sqrt(np.mean(levels**2))), _LEAST_NOISE)
        self.finder = Identification(period=outline.period, noise=self.noise, seed=seed)
        longest = record.longest
        self.stride = self.finder.stride(longest.stop - longest.start)
        self.observed, self._unit = (
            _even(outline, longest, self.stride)[1][-NOISY_STRETCH:],
            float(np.log(record.spread).mean()),
        )
        self._losses: dict[Flow, float] = {}

    @property
    def best(self) -> Flow:
        return min(self._losses, key=lambda flow: self._losses[flow] + _COEFFICIENT * flow.coefficients.size)

    @property
    def loss(self) -> float:
        """The best flow's, for each value in its own unit."""
        return self._losses[self.best] + self._unit + 0.5

    @property
    def leaves_only_noise(self) -> bool:
        """A flow that does far better than the noise shows only that coarse sampling has passed for noise."""
        excess = self._losses[self.best] - np.log(self.noise)
        return bool(
            excess < NEAR_NOISE and (excess > -2 * NEAR_NOISE or self._losses[self.best] < np.log(2 * _LEAST_NOISE))
        )

    def attempt(self, tries: Sequence[tuple[int, int, bool]], jobs: int | None) -> list[Flow]:
        """Side by side. Each try has its variables, its degree, and whether it starts from the best flow."""

        def flow_of(number: int) -> Flow:
            states, degree, is_hop = tries[number]
            finder = replace(
                self.finder, states=states, degree=degree, seed=self.finder.seed + len(self._losses) + number
            )
            return finder.improve_on(self.best if is_hop else None, self.observed, self.stride)

        flows = map_threads(flow_of, range(len(tries)), jobs)
        self._losses |= {flow: self._loss(flow) for flow in flows}
        return flows

    def _loss(self, flow: Flow) -> float:
        """A place where the filter loses the state counts as no more than a rare error, since it can be mended."""
        filtered, settled = flow.filter(self.observed), slice(len(self.observed) // 10, None)
        variances = filtered.variances[settled]
        squares = filtered.innovations[settled] ** 2 / variances
        mean = np.nanmean(np.minimum(squares, _RARE * np.nanmedian(squares)))
        return float(np.nan_to_num((np.log(mean + 1e-300) + np.log(variances).mean()) / 2, nan=np.inf))


def _even(outline: Outline, stretch: slice, stride: int) -> tuple[Array, Array]:
    """Even times, and the standardised values at them."""
    record = outline.record
    times, values = record.times[stretch], (record.values[stretch] - outline.path.mean(axis=0)) / record.spread
    if record.is_even:
        return times[::stride], values[::stride]
    values = np.where(np.isnan(values), (outline.path[stretch] - outline.path.mean(axis=0)) / record.spread, values)
    even = np.arange(times[0], times[-1] + record.usual_step / 2, stride * record.usual_step)
    return even, np.column_stack([np.interp(even, times, channel) for channel in values.T])


def sparse_starts(outline: Outline, flow: Flow, seed: int) -> list[Fit]:
    """The flow in its sparsest coordinates, without its smallest terms: the boldest pruning first."""
    record, channels, parts = outline.record, flow.channels, []
    for stretch in record.stretches:
        times, observed = _even(outline, stretch, flow.stride)
        filtered = np.nan_to_num(flow.filter(observed).path)
        parts.append(np.column_stack([np.interp(record.times[stretch], times, each) for each in filtered.T]))
    white = np.vstack(parts)
    points = white[spread_evenly(np.arange(len(white) // 10, len(white)), _POINTS * flow.degree)]
    rates = monomials(points, flow.degree) @ flow.coefficients.T
    # In units of their spread, but with the channels' own zeros, on which sparsity depends.
    shift = np.append(outline.path.mean(axis=0) / record.spread, np.zeros(flow.states - channels))
    mixing = _sparsest_mixing(points + shift, rates, channels, flow.degree, seed)
    units = np.append(record.spread, np.ones(flow.states - channels))
    coefficients, shares = _in_coordinates(mixing, points + shift, rates, flow.degree)
    path = (monomials(white + shift, 1) @ mixing) * units
    terms = library.monomials(range(flow.states), flow.degree)
    factors = np.array([units[list(term.factors)].prod() for term in terms])
    coefficients = coefficients * units / factors[:, None] / (flow.stride * record.usual_step)
    law, fits = Law(Variables(flow.states, record.inputs.shape[1])), []
    disturbance = path.var(axis=0) * np.maximum(flow.disturbance, flow.noise * 1e-2)
    for threshold in _THRESHOLDS:
        kept = sorted(zip(*np.nonzero(np.abs(shares) > threshold), strict=True), key=lambda at: -abs(shares[at]))
        entries = {Entry(int(equation), terms[term]): float(coefficients[term, equation]) for term, equation in kept}
        if scaled := _with_unit_coefficients(law, entries, channels):
            fits.append(Fit(scaled[0], record, path * scaled[1], outline.noise, disturbance * scaled[1] ** 2))
    return fits


def _in_coordinates(mixing: Array, points: Array, rates: Array, degree: int) -> tuple[Array, Array]:
    """The coefficients (terms, equations) in the variables (1, points) @ mixing, and each term's share of its rate."""
    terms, mixed = monomials(monomials(points, 1) @ mixing, degree), rates @ mixing[1:]
    normal = terms.T @ terms
    coefficients = np.linalg.solve(normal + np.diag(1e-13 * np.diag(normal) + 1e-300), terms.T @ mixed)
    return coefficients, coefficients * np.sqrt(np.diag(normal))[:, None] / np.sqrt((mixed**2).sum(axis=0) + 1e-300)


def _sparsest_mixing(points: Array, rates: Array, channels: int, degree: int, seed: int) -> Array:
    states, rng = points.shape[1], stream(seed, "coordinates")

    def mixing(values: Array) -> Array:
        hidden = values.reshape(1 + states, -1)
        return np.hstack([np.eye(1 + states)[:, 1 : 1 + channels], hidden / np.linalg.norm(hidden[1:], axis=0)])

    def errors(values: Array, softness: float) -> Array:
        """Their squares add up to a smooth count of the terms."""
        shares = _in_coordinates(mixing(values), points, rates, degree)[1].ravel() / softness
        return np.nan_to_num(np.sign(shares) * np.sqrt(np.log1p(shares**2)), nan=10.0, posinf=10.0, neginf=10.0)

    def descend(values: Array, softness: float) -> Array:
        return scipy.optimize.least_squares(errors, values, args=(softness,), method="lm", ftol=1e-3, max_nfev=200).x

    loose = [descend(rng.standard_normal((1 + states) * (states - channels)), _SOFTNESS[0]) for _ in range(_MIXINGS)]
    strict = [
        descend(each, _SOFTNESS[1])
        for each in sorted(loose, key=lambda v: np.square(errors(v, _SOFTNESS[0])).sum())[:3]
    ]
    return mixing(min(strict, key=lambda values: np.square(errors(values, _SOFTNESS[1])).sum()))


def _with_unit_coefficients(law: Law, entries: dict[Entry, float], channels: int) -> tuple[Law, Array] | None:
    """The law after each hidden variable has been scaled to make one of `entries` a given one, and the scales.

    None if a hidden variable has no bearing on the channels.
    """
    scales, pending, given = np.ones(law.states), set(range(channels, law.states)), []

    def scaled(entry: Entry) -> float:
        return float(entries[entry] * scales[entry.equation] / scales[list(entry.term.factors)].prod())

    while pending:
        links = [
            (entry, hidden[0])
            for entry in entries
            if entry.equation not in pending and len(hidden := [at for at in entry.term.factors if at in pending]) == 1
        ]
        if not links:
            return None
        entry, hidden_variable = links[0]
        scales[hidden_variable] = scaled(entry)
        pending.remove(hidden_variable)
        given.append(entry)
    return replace(law, given=tuple(given)).with_entries((e, scaled(e)) for e in entries if e not in given), scales
