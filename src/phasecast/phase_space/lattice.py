"""The ring or grid on which the channels of a field lie, as far as their drivers show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.series import SITE_VARIABLES

FEWEST_SITES = 8
_STRONGEST = 3  # of each channel's drivers, which decide on the lattice
_COMMON, _REGULAR = 0.3, 0.7  # in a lattice, offsets that this share of the channels have hold that share of the links
_STENCIL = 0.2  # of the channels must have a driver at an offset for all to read it
_LENGTH_COST = 0.05  # nats for each e-fold of an offset's length: of two shapes that fit, the one with closer drivers


@dataclass(frozen=True, eq=False)
class Lattice:
    """The channels in `order` fill an array of some `shape`, whose axes wrap around."""

    order: Indices
    shape: tuple[int, ...]

    @property
    def variables(self) -> Indices:
        """For each channel, which of a site's variables it is."""
        sizes = [size if size <= SITE_VARIABLES else 1 for size in self.shape]
        return np.broadcast_to(np.arange(np.prod(sizes)).reshape(sizes), self.shape).ravel()[np.argsort(self.order)]

    def offsets(self, channels: Indices, others: Indices) -> Indices:
        """The shortest ways (pairs, axes) from some channels to others."""
        places, shape = np.argsort(self.order), np.array(self.shape)
        starts, ends = (np.column_stack(np.unravel_index(places[each], self.shape)) for each in (channels, others))
        return (ends - starts + shape // 2) % shape - shape // 2

    def neighbours(self, offsets: Indices) -> Indices:
        """For each channel, those at the offsets: (channels, offsets)."""
        places = np.column_stack(np.unravel_index(np.argsort(self.order), self.shape))
        moved = np.moveaxis(places[:, None] + offsets, 2, 0)
        return self.order[np.ravel_multi_index(tuple(moved), self.shape, mode="wrap")]

    def around(self, radius: float, most: int) -> tuple[Indices, Array]:
        """The offsets within a radius, from none to the `most` nearest, and their lengths."""
        offsets = np.array(list(product(*(range(-(size // 2), (size + 1) // 2) for size in self.shape))))
        lengths = np.linalg.norm(offsets * (np.array(self.shape) > SITE_VARIABLES), axis=1)
        nearest = np.lexsort((np.abs(offsets).sum(axis=1), lengths))[:most]
        nearest = nearest[lengths[nearest] <= radius]
        return offsets[nearest], lengths[nearest]

    def stencil(self, channels: Indices, drivers: Indices) -> Indices:
        """The offsets at which many of the channels have a driver, the strongest first."""
        rows, ranks = np.nonzero(drivers >= 0)
        offsets, kinds = np.unique(self.offsets(channels[rows], drivers[rows, ranks]), axis=0, return_inverse=True)
        ranked = np.argsort(-np.bincount(kinds, drivers.shape[1] - ranks), kind="stable")
        return offsets[ranked[np.bincount(kinds)[ranked] >= _STENCIL * len(channels)]]


def find_lattice(order: Indices, channels: Indices, drivers: Indices) -> Lattice | None:
    """The shape in which some channels' drivers (-1 for none) lie at the fewest and shortest offsets, if regular."""
    rows, ranks = np.nonzero(drivers[:, :_STRONGEST] >= 0)
    if len(order) < FEWEST_SITES or len(rows) < len(channels) / 2:
        return None

    def tally(lattice: Lattice) -> tuple[Indices, Indices]:
        return np.unique(lattice.offsets(channels[rows], drivers[rows, ranks]), axis=0, return_counts=True)

    def description(lattice: Lattice) -> float:
        offsets, counts = tally(lattice)
        return float(counts @ (_LENGTH_COST * np.log1p(np.abs(offsets)).sum(axis=1) - np.log(counts)))

    best = min((Lattice(order, shape) for shape in _shapes(len(order), 3)), key=description)
    counts = tally(best)[1]
    return best if counts[counts >= _COMMON * len(channels)].sum() >= _REGULAR * len(rows) else None


def _shapes(sites: int, axes: int) -> Iterator[tuple[int, ...]]:
    yield (sites,)
    for size in range(2, sites // 2 + 1) if axes > 1 else ():
        if not sites % size:
            yield from ((size, *rest) for rest in _shapes(sites // size, axes - 1))


def chained(closeness: Array) -> Indices:
    """An order in which each channel is followed by the closest that is left. It starts at an end, if there is one."""
    closeness = np.where(np.eye(len(closeness), dtype=bool), -np.inf, closeness)
    order = [int(np.sort(closeness, axis=1)[:, -2:][:, 0].argmin())]
    for _ in range(len(closeness) - 1):
        closeness[:, order[-1]] = -np.inf
        order.append(int(closeness[order[-1]].argmax()))
    return np.array(order)
