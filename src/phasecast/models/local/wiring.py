"""Which channels listen to which, and which of them obey one law."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.models.recordings import Recordings
from phasecast.models.windows.view import training_times
from phasecast.numerics.monomials import monomials
from phasecast.phase_space.lattice import Lattice, chained, find_lattice
from phasecast.phase_space.screening import MOST_DRIVERS, Screening

_SAMPLED_CHANNELS = 48  # enough to show a lattice, whose other channels then need no screening
_MEMORY, _EXPLAINED = 2, 0.8  # a channel's earlier samples count, unless the present explains this share of its steps
_MOST_STENCIL, _COMMON_INPUT = 8, 0.25  # the second of the channels, that must listen to a covariate
_PROBE_ROWS, _PROBE_DRIVERS, _BLOCKS = 1200, 5, 4
_PROBE_RIDGE = 1e-9
_APART = 4.0  # standard errors by which a channel's own model must forecast it better than a shared one
_LEAST_DOUBT, _MOST_DOUBT = 0.005, 0.15  # that standard error, in the log of the squared error
_PASSES = 3  # in which a law's members and its fit are found from each other
_FAILED_SEEDS, _LEAST_SHARE = 4, 0.05  # the search for laws ends after so many that have less than this of the signals
_SMOOTH = 0.8  # the correlation of neighbouring sites


@dataclass(frozen=True, eq=False)
class Wiring:
    """The structure of many channels, as their training data shows it.

    `drivers` (signals, some) holds the strongest first, and the signal itself for each that it lacks. Signals with one
    number in `laws` obey one law once they are in `units`: a row of factors, and one of offsets. `coherence` is the
    distance in sites over which a smooth field changes by its standard deviation, and 0 for any other.
    """

    drivers: Indices
    laws: Indices
    units: Array
    lattice: Lattice | None = None
    coherence: float = 0.0

    @classmethod
    def of(cls, data: Recordings, n_jobs: int | None = 1) -> Wiring:
        times = training_times(data, 1 + _MEMORY, 1, len(data.values))
        drivers, lattice = _drivers(data, times, n_jobs)
        drivers = np.where(drivers < 0, np.arange(data.signals)[:, None], drivers)
        times = spread_evenly(times, _PROBE_ROWS)
        # Standardising each channel hides a law that they share in the user's units, and shows one behind their gains.
        options = [(_laws(data, times, drivers, units), units) for units in _unit_choices(data)]
        laws, units = min(options, key=lambda each: each[0].max())
        return cls(drivers, laws, units, lattice, _coherence(data.values[times], lattice) if lattice else 0.0)

    @classmethod
    def apart(cls, data: Recordings) -> Wiring:
        """Each signal has a law of its own, and listens to the covariates alone."""
        inputs = np.arange(data.signals, data.channels)[:MOST_DRIVERS]
        return cls(np.tile(inputs, (data.signals, 1)), np.arange(data.signals), _unit_choices(data)[-1])


def _drivers(data: Recordings, times: Indices, n_jobs: int | None) -> tuple[Indices, Lattice | None]:
    """A lattice is looked for in the order of the columns, and then along a chain of the closest channels."""
    signals = np.arange(data.signals)
    sample = np.random.default_rng(0).permutation(signals)[:_SAMPLED_CHANNELS]
    drivers, left = (screening := Screening(data.values, times)).drivers(sample, n_jobs)
    if np.median(left) > 1 - _EXPLAINED:
        drivers, _ = (screening := Screening(data.values, times, _MEMORY)).drivers(sample, n_jobs)

    def among_signals() -> Indices:
        return np.where(drivers < data.signals, drivers, -1)

    lattice = find_lattice(signals, sample, among_signals())
    if not (lattice := lattice or _smooth_lattice(screening.directions[:, : data.signals], sample)):
        every = np.empty((data.signals, MOST_DRIVERS), np.int64)
        every[sample] = drivers
        if len(others := np.setdiff1d(signals, sample)):
            every[others] = screening.drivers(others, n_jobs)[0]
        sample, drivers, strengths = signals, every, np.zeros((data.signals, data.signals + 1), np.int8)
        np.put_along_axis(strengths, among_signals(), np.arange(MOST_DRIVERS, 0, -1), axis=1)
        mutual = np.minimum(strengths[:, :-1], strengths[:, :-1].T)
        if not (lattice := find_lattice(chained(mutual), sample, among_signals())):
            return drivers[:, (drivers >= 0).any(axis=0)], None
    inputs, listeners = np.unique(drivers[drivers >= data.signals], return_counts=True)
    inputs = np.tile(inputs[listeners >= _COMMON_INPUT * len(sample)], (data.signals, 1))
    return np.hstack([inputs, lattice.neighbours(lattice.stencil(sample, among_signals())[:_MOST_STENCIL])]), lattice


def _smooth_lattice(directions: Array, sample: Indices) -> Lattice | None:
    """In a smooth field many sites serve as well as each other as drivers, so the most alike show its shape better."""
    likeness = directions[:, sample].T @ directions
    closest = np.argsort(-likeness, axis=1, kind="stable")[:, 1:3]
    closest[np.take_along_axis(likeness, closest, 1) < _SMOOTH] = -1
    if (closest < 0).mean() > 0.5:
        return None
    lattice = find_lattice(np.arange(directions.shape[1]), sample, closest)
    return lattice or find_lattice(chained(directions.T @ directions), sample, closest)


def _unit_choices(data: Recordings) -> list[Array]:
    """The user's units, standardised over all signals together, and then each channel's own."""
    own, signals = np.outer([1.0, 0.0], np.ones(data.channels)), slice(data.signals)
    if data.spread is None or data.zero is None or not data.spread[signals].all():
        return [own]
    common = own.copy()
    common[0, signals] = data.spread[signals] / data.spread[signals].max()
    centres = -data.zero[signals] * common[0, signals]
    common[1, signals] = centres - centres.mean()
    return [common, own]


def _coherence(values: Array, lattice: Lattice) -> float:
    offsets, lengths = lattice.around(1, len(lattice.order))
    steps = [
        np.median((values[:, each] - values[:, : len(each)]).var(axis=0)) for each in lattice.neighbours(offsets).T
    ]
    step = max(np.array(steps)[lengths == 1], default=np.inf)
    return float(1 / np.sqrt(step + 1e-6)) if step < 2 * (1 - _SMOOTH) else 0.0


def _laws(data: Recordings, times: Indices, drivers: Indices, units: Array) -> Indices:
    """Signals share a law if one quadratic forecasts them as well as their own, on blocks that neither was fitted to."""
    present, following = ((data.values[each] * units[0] + units[1]).T.copy() for each in (times, times + 1))

    def by_block(signal: int) -> list[Array]:
        terms = monomials(present[[signal, *drivers[signal, :_PROBE_DRIVERS]]].T, 2)
        blocks = np.array_split(np.column_stack([terms, following[signal] - present[signal]]), _BLOCKS)
        return [block.T @ block for block in blocks]

    grams = np.array([by_block(signal) for signal in range(data.signals)])
    own = _log_errors(grams, _left_out_fits(grams))

    def excess(signals: Indices, members: Indices) -> Array:
        return _log_errors(grams[signals], _left_out_fits(grams[members].sum(axis=0))) - own[signals]

    laws, rng, failures = np.arange(data.signals), np.random.default_rng(0), 0
    left = members = np.arange(data.signals)
    while len(left) > 1 and failures < _FAILED_SEEDS:
        for _ in range(_PASSES):
            behind = excess(left, members)
            # Blocks differ in how well a wrong law does too, so the doubt is that of the signals that fit best.
            closest = behind[np.argsort(behind.mean(axis=1), kind="stable")[: max(len(left) // 4, 2)]]
            doubt = min(np.median(closest.std(axis=1, ddof=1)) / np.sqrt(_BLOCKS), _MOST_DOUBT) + _LEAST_DOUBT
            if not len(members := left[behind.mean(axis=1) < _APART * doubt]):
                break
        if len(members) > 1:
            laws[members], left = members[0], np.setdiff1d(left, members)
        failures += len(members) < max(_LEAST_SHARE * len(laws), 2)
        members = rng.permutation(left)[:1]
    return np.unique(laws, return_inverse=True)[1]


def _left_out_fits(grams: Array) -> Array:
    """For Gram matrices (..., blocks, terms + 1, terms + 1), the fit to the other blocks, and -1 for the target."""
    others = grams.sum(axis=-3, keepdims=True) - grams
    square = others[..., :-1, :-1]
    square = square + np.eye(square.shape[-1]) * (_PROBE_RIDGE * square + 1e-30)
    weights = np.linalg.solve(square, others[..., :-1, -1:])[..., 0]
    return np.concatenate([weights, -np.ones_like(weights[..., :1])], axis=-1)


def _log_errors(grams: Array, fits: Array) -> Array:
    """The log of the squared errors (signals, blocks), down to what a Gram matrix can resolve."""
    errors = ((grams @ fits[..., None])[..., 0] * fits).sum(axis=-1)
    return np.log(np.maximum(errors, 0) + _PROBE_RIDGE * grams[..., -1, -1] + 1e-300)
