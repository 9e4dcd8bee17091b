"""The closed loop of local models. Sites and origins run side by side, so that every inner loop vectorises."""

from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.dynamics.integrator import Scheme
from phasecast.numerics import kernel
from phasecast.numerics.activations import decay

_LANES = 120  # few enough that a patch and its features stay in the cache
_STRAY_SHARE = 0.02  # of the sites may be held at their limits before a path counts as run away


class Rules(NamedTuple):
    """A site's rate is intercept + linear @ patch + weights @ features(axes @ patch + shift), by its law's arrays."""

    slots: Indices  # (sites, patch): where its values are in a flattened path, from the start of the present row
    sites: Indices  # in the order of their laws
    edges: Indices  # law i is that of sites[edges[i]:edges[i + 1]]
    intercept: Array
    linear: Array
    axes: Array
    shift: Array
    counts: Indices  # how many of its features each law uses
    weights: Array
    factors: Indices  # (laws, features, 2) for monomials, and otherwise empty
    centres: Array  # (laws, features, coordinates) for Gaussian bumps


class _Work(NamedTuple):
    """Each has a column for each lane."""

    patch: Array
    point: Array
    terms: Array
    spare: Array
    total: Array


@kernel(inline=True, borrow=True)
def _lanes(rules: Rules, law: int, count: int, work: _Work) -> None:
    """The rates of the first `count` columns of the patch."""
    patch, point, terms, spare, total = work
    _, _, _, intercept, linear, axes, shift, counts, weights, factors, centres = rules
    for lane in range(count):
        total[lane] = intercept[law]
    for slot in range(len(patch)):
        weight = linear[law, slot]
        for lane in range(count):
            total[lane] += weight * patch[slot, lane]
    for axis in range(len(point)):
        for lane in range(count):
            point[axis, lane] = shift[law, axis]
        for slot in range(len(patch)):
            weight = axes[law, axis, slot]
            for lane in range(count):
                point[axis, lane] += weight * patch[slot, lane]
    if len(factors):
        parents = 0  # the monomials up to this one are factors of later ones
        for term in range(counts[law]):
            parents = max(parents, factors[law, term, 0])
        for lane in range(count):
            terms[0, lane] = 1.0
        for term in range(1, counts[law]):
            source, coordinate, weight = terms[factors[law, term, 0]], point[factors[law, term, 1]], weights[law, term]
            if term > parents:
                for lane in range(count):
                    total[lane] += weight * source[lane] * coordinate[lane]
                continue
            # A loop that both read and wrote `terms` would not vectorise.
            for lane in range(count):
                spare[lane] = source[lane] * coordinate[lane]
            for lane in range(count):
                terms[term, lane] = spare[lane]
                total[lane] += weight * spare[lane]
        return
    for term in range(counts[law]):
        for lane in range(count):
            spare[lane] = 0.0
        for axis in range(len(point)):
            centre = centres[law, term, axis]
            for lane in range(count):
                spare[lane] += (point[axis, lane] - centre) ** 2
        weight = weights[law, term]
        for lane in range(count):
            total[lane] += weight * decay(spare[lane])


@kernel(borrow=True)
def _rates(rules: Rules, paths: Array, row: int, rates: Array, work: _Work) -> None:
    """Fill `rates` (origins, sites) from the flattened `paths`, whose present starts at `row`."""
    slots, sites, edges, patch, total = rules.slots, rules.sites, rules.edges, work.patch, work.total
    for law in range(len(edges) - 1):
        start, stop = edges[law], edges[law + 1]
        origin, place, pairs = 0, start, (stop - start) * len(paths)
        for first in range(0, pairs, _LANES):
            count, at, among = min(_LANES, pairs - first), origin, place
            for lane in range(count):
                site = sites[place]
                for slot in range(len(patch)):
                    patch[slot, lane] = paths[origin, np.uint64(row + slots[site, slot])]
                origin, place = (origin, place + 1) if place + 1 < stop else (origin + 1, start)
            _lanes(rules, law, count, work)
            for lane in range(count):
                rates[at, sites[among]] = total[lane]
                at, among = (at, among + 1) if among + 1 < stop else (at + 1, start)


@kernel
def advance(rules: Rules, scheme: Scheme, limits: Array, gains: Array, paths: Array, misses: Array) -> None:
    """Fill the sites in the last len(`gains`) rows of `paths` (origins, rows, channels), each from the rows before.

    A row becomes its forecast, moved by its gain towards what it held, and `misses` (origins, gains) gets the squared
    distance of the two. Without a gain, a path ends in NaN once too many sites are outside their `limits`.
    """
    stage_weights, step_weights, substeps = scheme
    origins, rows, channels = paths.shape
    sites, flat = len(rules.sites), paths.reshape(origins, rows * channels)
    rates, state, kept = (
        np.empty((len(step_weights), origins, sites)),
        np.empty((origins, sites)),
        np.empty((origins, sites)),
    )
    patch, point = np.empty((rules.slots.shape[1], _LANES)), np.empty((rules.shift.shape[1], _LANES))
    terms, running = np.empty((rules.weights.shape[1] + 1, _LANES)), origins
    work = _Work(patch, point, terms, np.empty(_LANES), np.empty(_LANES))
    for step in range(len(gains)):
        now, gain = rows - len(gains) + step - 1, gains[step]
        for origin in range(origins):
            for site in range(sites):
                state[origin, site] = kept[origin, site] = paths[origin, now, site]
        for _ in range(substeps if running else 0):
            for stage in range(len(step_weights)):
                for origin in range(origins):
                    trial = paths[origin, now]
                    for site in range(sites):
                        trial[site] = state[origin, site]
                    for earlier in range(stage):
                        weight = stage_weights[stage, earlier]
                        for site in range(sites):
                            trial[site] += weight * rates[earlier, origin, site]
                _rates(rules, flat, now * channels, rates[stage], work)
            for stage in range(len(step_weights)):
                for origin in range(origins):
                    for site in range(sites):
                        state[origin, site] += step_weights[stage] * rates[stage, origin, site]
        running = 0
        for origin in range(origins):
            strays, miss = 0, 0.0
            for site in range(sites):
                value, low, high = state[origin, site], limits[0, site], limits[1, site]
                if not low <= value <= high:
                    value, strays = high if value > high else low, strays + 1
                if gain:
                    miss += (paths[origin, now + 1, site] - value) ** 2
                    value += gain * (paths[origin, now + 1, site] - value)
                paths[origin, now, site], paths[origin, now + 1, site] = kept[origin, site], value
            misses[origin, step] = miss
            if gain or strays <= _STRAY_SHARE * sites:
                running += 1
            else:
                for site in range(sites):
                    paths[origin, now + 1, site] = np.nan
