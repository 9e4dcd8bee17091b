"""Which channels listen to which, and which of them obey one law."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.models.local.sharing import Probes
from phasecast.models.recordings import Recordings
from phasecast.models.windows.view import training_times
from phasecast.phase_space.lattice import Lattice, chained, find_lattice
from phasecast.phase_space.screening import MOST_DRIVERS, Screening

_SAMPLED_CHANNELS = 48  # enough to show a lattice, whose other channels then need no screening
_MEMORY, _EXPLAINED = 2, 0.8  # a channel's earlier samples count, unless the present explains this share of its steps
_MOST_STENCIL = 8
_COMMON_INPUT = 0.25  # of a lattice's channels must listen to a covariate for all to read it
_FEW_MEMBERS = 0.1  # of the signals: those of a smaller law may be at a wall or a defect, where the stencil is wrong
_BETTER_DRIVERS = 0.1  # the gain in log error for which such a signal gets its own
_SMOOTH, _SMOOTH_SHARE = 0.8, 0.9  # the correlation of neighbouring sites, and the share of them that have it
_WIDEST_UNITS = 1e6  # a greater ratio of scales would lose digits in common units
_COHERENCE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Coupling:
    """The structure of many channels, as their training data shows it.

    `drivers` (signals, some) holds the strongest first, and the signal itself for each that it lacks. Signals with one
    number in `laws` obey one law once they are in `units`: a row of factors, and one of offsets. `coherence` is the
    distance in sites over which a smooth field changes by its standard deviation, and 0 for any other.
    Where the sites of a lattice seem to differ, as they may in a short record, `uniform` has one law for each variable.
    """

    drivers: Indices
    laws: Indices
    units: Array
    lattice: Lattice | None = None
    coherence: float = 0.0
    uniform: Coupling | None = None

    @classmethod
    def of(cls, data: Recordings, n_jobs: int | None = 1) -> Coupling:
        times, signals = training_times(data, 1 + _MEMORY, 1, len(data.values)), np.arange(data.signals)
        survey = _Survey(data, times, n_jobs)
        lattice = survey.lattice()
        drivers = survey.stencil(lattice) if lattice else survey.drivers(signals)
        drivers = drivers[:, (drivers != signals[:, None]).any(axis=0)]
        # Standardising each channel hides a law that they share in the user's units, and shows one behind their gains.
        options = [(Probes(data.values, times, each, signals, drivers).laws(), each) for each in _unit_choices(data)]
        laws, units = min(options[::-1], key=lambda each: each[0].max())
        if not lattice:
            return cls(drivers, laws, units)
        coherence = _coherence(data.values[spread_evenly(times, _COHERENCE_ROWS)], lattice)
        uniform = cls(drivers.copy(), lattice.variables, options[-1][1], lattice, coherence)
        if len(odd := signals[np.bincount(laws)[laws] < _FEW_MEMBERS * len(signals)]):
            own = np.hstack([survey.drivers(odd), odd[:, None].repeat(drivers.shape[1], axis=1)])[:, : drivers.shape[1]]
            errors = [Probes(data.values, times, units, odd, each).log_errors for each in (drivers[odd], own)]
            is_better = (errors[0] - errors[1]).mean(axis=1) > _BETTER_DRIVERS
            drivers[odd[is_better]], laws[odd[is_better]] = own[is_better], len(laws) + odd[is_better]
        laws = np.unique(laws, return_inverse=True)[1]
        is_uniform = laws.max() == uniform.laws.max() and units is uniform.units
        return cls(drivers, laws, units, lattice, coherence, None if is_uniform else uniform)

    @classmethod
    def apart(cls, data: Recordings) -> Coupling:
        """Each signal has a law of its own, and listens to the covariates alone."""
        inputs = np.arange(data.signals, data.channels)[:MOST_DRIVERS]
        return cls(np.tile(inputs, (data.signals, 1)), np.arange(data.signals), _unit_choices(data)[0])


class _Survey:
    """The drivers of a sample of the signals, and of any others once they are asked for."""

    def __init__(self, data: Recordings, times: Indices, n_jobs: int | None) -> None:
        self.signals, self.n_jobs = np.arange(data.signals), n_jobs
        self.sample = np.random.default_rng(0).permutation(self.signals)[:_SAMPLED_CHANNELS]
        self.found = np.full((data.signals, MOST_DRIVERS), -1)
        for memory in (0, _MEMORY):
            self.screening = Screening(data.values, times, memory)
            self.found[self.sample], left = self.screening.drivers(self.sample, n_jobs)
            if np.median(left) < 1 - _EXPLAINED:
                break
        self.is_screened = np.isin(self.signals, self.sample)

    def drivers(self, signals: Indices) -> Indices:
        if len(new := signals[~self.is_screened[signals]]):
            self.found[new], self.is_screened[new] = self.screening.drivers(new, self.n_jobs)[0], True
        return np.where(self.found[signals] < 0, signals[:, None], self.found[signals])

    def lattice(self) -> Lattice | None:
        """It is looked for in the order of the columns, and then along a chain of the closest channels."""
        if lattice := find_lattice(self.signals, self.sample, self._sites[self.sample]) or self._smooth_lattice():
            return lattice
        self.drivers(self.signals)
        strengths = np.zeros((len(self.signals), len(self.signals) + 1), np.int8)
        np.put_along_axis(strengths, self._sites, np.arange(MOST_DRIVERS, 0, -1), axis=1)
        mutual = np.minimum(strengths[:, :-1], strengths[:, :-1].T)
        return find_lattice(chained(mutual), self.sample, self._sites[self.sample])

    def stencil(self, lattice: Lattice) -> Indices:
        """For each signal, the covariates and the neighbours that many in the sample listen to."""
        found = self.found[self.sample]
        inputs, listeners = np.unique(found[found >= len(self.signals)], return_counts=True)
        inputs = np.tile(inputs[listeners >= _COMMON_INPUT * len(found)], (len(self.signals), 1))
        offsets = lattice.stencil(self.sample, self._sites[self.sample])[:_MOST_STENCIL]
        return np.hstack([inputs, lattice.neighbours(offsets)])

    @property
    def _sites(self) -> Indices:
        """The drivers that are no covariates."""
        return np.where(self.found < len(self.signals), self.found, -1)

    def _smooth_lattice(self) -> Lattice | None:
        """In a smooth field many sites serve equally well as drivers, so the most alike show its shape better."""
        directions = self.screening.directions[:, : len(self.signals)]
        likeness = directions[:, self.sample].T @ directions
        closest = np.argsort(-likeness, axis=1, kind="stable")[:, 1:3]
        if not closest.size or (np.take_along_axis(likeness, closest, 1) > _SMOOTH).mean() < _SMOOTH_SHARE:
            return None
        lattice = find_lattice(self.signals, self.sample, closest)
        return lattice or find_lattice(chained(directions.T @ directions), self.sample, closest)


def _unit_choices(data: Recordings) -> list[Array]:
    """Each channel's own standard units, and the user's, standardised over all signals together."""
    own = np.outer([1.0, 0.0], np.ones(data.channels))
    if data.spread is None or data.zero is None or not len(moving := np.flatnonzero(data.spread[: data.signals])):
        return [own]
    common = own.copy()
    common[0, moving] = data.spread[moving] / data.spread[moving].max()
    centres = -data.zero[moving] * common[0, moving]
    common[1, moving] = centres - centres.mean()
    return [own, common] if (1 + np.abs(common[1]).max()) / _WIDEST_UNITS < common[0].min() else [own]


def _coherence(values: Array, lattice: Lattice) -> float:
    offsets, lengths = lattice.around(1, len(lattice.order))
    adjacent = lattice.neighbours(offsets[(lengths == 1) & (np.abs(offsets).sum(axis=1) == 1)])
    step = max((np.median((values[:, each] - values[:, : len(each)]).var(axis=0)) for each in adjacent.T), default=2)
    return float(1 / np.sqrt(step + 1e-6)) if step < 2 * (1 - _SMOOTH) else 0.0
