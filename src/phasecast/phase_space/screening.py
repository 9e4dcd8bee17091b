"""For each of many channels, the few others that help most to forecast its next value."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.parallel import map_threads
from phasecast.numerics.monomials import monomials
from phasecast.numerics.normal_equations import subset_gains

MOST_DRIVERS = 6
_ROWS = 1500
_SHORTLIST, _ROUNDS = 9, 3  # a driver that acts only in a product shows once its partner has been chosen
_BATCH = 64  # channels whose residuals are correlated with all others in one product
_CHANCE = 0.05  # that a channel without drivers is given one
_RIDGE = 1e-11  # of each term's own square
_ROWS_A_TERM = 3
_MOST_KINSHIP = 0.65  # of neighbouring rows: a smooth record would show no driver, and a needless one costs little


class Screening:
    """Forward selection for a quadratic regression of each channel's step, among a shortlist of correlated channels.

    `values` (samples, channels) are standardised. Each of the `times` has a sample after it, and `memory` before it.
    A channel's own earlier samples are taken into account as far back as that.
    """

    def __init__(self, values: Array, times: Indices, memory: int = 0) -> None:
        self.values, self.times, self.memory = values, spread_evenly(times, _ROWS), memory
        self.present = values[self.times]
        self.directions = _unit(self.present)
        self.squares = _unit(self.directions**2)

    def drivers(self, channels: Indices, n_jobs: int | None = 1) -> tuple[Indices, Array]:
        """Each one's drivers, the strongest first and then -1, and the share of its steps' variance that is left."""
        batches = np.split(channels, np.arange(_BATCH, len(channels), _BATCH))
        drivers, left = zip(*map_threads(self._batch, batches, n_jobs), strict=True)
        return np.concatenate(drivers), np.concatenate(left)

    def _batch(self, channels: Indices) -> tuple[Indices, Array]:
        drivers = np.full((len(channels), MOST_DRIVERS), -1)
        steps = self.values[self.times[:, None] + 1, channels] - self.present[:, channels]
        residuals = steps.copy()
        for place, channel in enumerate(channels):
            residuals[:, place] = self._select(channel, channels[:0], steps[:, place])[1]
        active = np.arange(len(channels))
        for _ in range(_ROUNDS):
            before = (drivers >= 0).sum(axis=1)
            shortlists = self._shortlists(channels[active], drivers[active], residuals[:, active])
            for place, shortlist in zip(active.tolist(), shortlists, strict=True):
                found, residuals[:, place] = self._select(channels[place], shortlist, residuals[:, place])
                drivers[place] = found + [-1] * (MOST_DRIVERS - len(found))
            if not len(active := np.flatnonzero((drivers >= 0).sum(axis=1) > before)):
                break
        return drivers, residuals.var(axis=0) / (steps.var(axis=0) + 1e-300)

    def _shortlists(self, channels: Indices, drivers: Indices, residuals: Array) -> Indices:
        """The drivers so far, and the channels that go best with the residuals: as they are, squared or in products."""
        errors, own = _unit(residuals), self.directions[:, channels]
        # Of a close neighbour in a smooth field, only the difference can tell anything new.
        scores = (errors.T @ self.directions) ** 2 / np.maximum(1 - (own.T @ self.directions) ** 2, 1e-4)
        scores += (errors.T @ self.squares) ** 2
        for partners in (channels, *drivers.T):
            if len(places := np.flatnonzero(partners >= 0)):
                products = _unit(errors[:, places] * self.directions[:, partners[places]])
                scores[places] += (products.T @ self.directions) ** 2
        places, ranks = np.nonzero(drivers >= 0)
        scores[places, drivers[places, ranks]] = np.inf
        scores[np.arange(len(channels)), channels] = -np.inf
        count = min(_SHORTLIST, scores.shape[1] - 1)
        return np.argpartition(-scores, count, axis=1)[:, :count]

    def _select(self, channel: int, shortlist: Indices, errors: Array) -> tuple[list[int], Array]:
        """The drivers among the shortlist, and what they leave. The `errors` so far show how rows hang together."""
        own, rows = self.present[:, channel], len(self.times)
        earlier = self.values[self.times[:, None] - np.arange(1, self.memory + 1), channel]
        terms = monomials(self.present[:, [channel, *shortlist]], 2)
        design = np.column_stack([terms, own**3, earlier, self.values[self.times + 1, channel] - own])
        whole = design.T @ design
        whole[np.diag_indices_from(whole)] *= 1 + _RIDGE
        whole += 1e-30 * np.eye(len(whole))
        positions = _positions(len(shortlist) + 1)
        used = [0, 1, positions[0, 0], *range(terms.shape[1], len(whole) - 1)]
        gram, chosen, open_ = _without(whole, used), [0], list(range(1, len(shortlist) + 1))
        kinship = np.clip(_persistence(errors) * _persistence(own), 0, _MOST_KINSHIP)
        while open_ and len(chosen) <= MOST_DRIVERS and _ROWS_A_TERM * len(used) < rows:
            groups = np.array([[1 + each, *positions[each, [*chosen, each]]] for each in open_])
            chances = _log_chances(gram, groups, (rows - len(used)) * (1 - kinship) / (1 + kinship))
            if chances[best := int(chances.argmin())] > np.log(_CHANCE / (2 * self.values.shape[1])):
                break
            gram, used = _without(gram, groups[best]), [*used, *groups[best]]
            chosen.append(open_.pop(best))
        weights = np.linalg.solve(whole[np.ix_(used, used)], whole[used, -1])
        return [int(shortlist[each - 1]) for each in chosen[1:]], design[:, -1] - design[:, used] @ weights


def _log_chances(gram: Array, groups: Indices, freedom: float) -> Array:
    """Roughly the log p-value of each group of terms or, if that is less, of its first, which is the linear one."""
    pulls, total, first = gram[:, -1], max(gram[-1, -1], 1e-300), groups[:, 0]
    gains = np.array([pulls[first] ** 2 / gram[first, first], subset_gains(gram, pulls, groups)])
    statistics = -freedom * np.log1p(-np.clip(gains / total, 0, 1 - 1e-15))
    chances = scipy.special.chdtrc(np.array([[1], [groups.shape[1]]]), statistics)
    return np.where(chances > 1e-300, np.log(chances + 1e-300), -statistics / 2).min(axis=0)


def _without(gram: Array, terms: Indices | list[int]) -> Array:
    """The Gram matrix of what is left of all columns after their regression on some."""
    return gram - gram[:, terms] @ np.linalg.solve(gram[np.ix_(terms, terms)], gram[terms])


@cache
def _positions(variables: int) -> Indices:
    """Where the product of two variables is among the monomials."""
    positions = np.zeros((variables, variables), np.int64)
    for place, (a, b) in enumerate(combinations_with_replacement(range(variables), 2), start=1 + variables):
        positions[a, b] = positions[b, a] = place
    return positions


def _persistence(values: Array) -> float:
    return float(values[1:] @ values[:-1] / (values @ values + 1e-300))


def _unit(columns: Array) -> Array:
    """Centred and of length 1, in single precision, which doubles the speed of their products."""
    centred = columns - columns.mean(axis=0)
    return (centred / (np.linalg.norm(centred, axis=0) + 1e-30)).astype(np.float32)
