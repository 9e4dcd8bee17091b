"""Long simulations: walks along the record that cross over wherever it comes back to the same state.

Each crossing works both ways, so that in the long run every sample is visited equally often, and a walk has the
record's range, distribution and spectrum. Twin surrogates (Thiel and others 2006) are made in a like way.
"""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, spread_evenly
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.distribution.archive import Archive, nearest
from phasecast.numerics import kernel
from phasecast.phase_space.drift import drifts
from phasecast.phase_space.periods import mean_period

_SLOW_SHARE = 0.35  # of the variance: with more in its slowest changes, a record has not shown where it may go
_BLOCKS, _USUAL_LEVELS, _SLIGHT_SHIFT = 10, 4.0, 0.4  # the last block's level counts as new so far from the others'
_LEAST_WINDOW, _MAX_WINDOW, _WINDOWS_A_RECORD = 16, 400, 20
_WINDOWS_A_CROSSING, _MOST_CROSSINGS = 2, 120
_FEWEST_CYCLES = 6
_FADES_A_WINDOW = 4
_ENTRIES = 0.3  # times the square root of the record's length: the stretches among which a walk picks its start
_PATHS_AT_ONCE = 256


@storable("resampling", "start window period crossings is_forced")
@dataclass(frozen=True, eq=False)
class Resampling:
    """After `start` leads a path joins the record where that resembles its last `window` samples."""

    start: int
    window: int
    period: int  # crossings keep the phase of this season; 1 if there is none
    crossings: Indices  # for each sample, the one after which a walk may go on instead; by default itself
    is_forced: Mask  # and must, since the record breaks off soon

    def __post_init__(self) -> None:
        require_shapes("the resampling", crossings=(self.crossings, self.is_forced.shape))
        for name in ("start", "window", "period"):
            check_count(name, getattr(self, name))
        if self.crossings.dtype != np.int64 or self.crossings.min() < 0 or self.crossings.max() >= len(self.crossings):
            raise InputError("A crossing lies outside the record.")

    @classmethod
    def of(cls, archive: Archive, start: int, period: int | None) -> Resampling | None:
        """None unless the record keeps returning to the same states."""
        values, length = archive.values, len(archive.values)
        period = period if period and length >= _FEWEST_CYCLES * period else 1
        cycle = max(period, *(2 * mean_period(channel) for channel in values.T))
        window = int(min(max(cycle, _LEAST_WINDOW), _MAX_WINDOW, length // _WINDOWS_A_RECORD))
        after = max(window // _FADES_A_WINDOW, 1)
        inside, entered = archive.has_room(window, after), archive.has_room(window, after + 1)
        if entered.sum() < length / 4 or not _returns(values):
            return None
        ends, times = np.flatnonzero(inside & ~entered), np.arange(length)
        sites = spread_evenly(times[entered], min(length // (_WINDOWS_A_CROSSING * window), _MOST_CROSSINGS))
        crossings, sites = times.copy(), np.append(ends, sites)
        for part in np.array_split(sites, -(-len(sites) // _PATHS_AT_ONCE)):
            queries = values[part[:, None] + np.arange(1 - window, after + 1)]
            distances = archive.distances(queries, _rising(window, after), after)[0]
            for site, row in zip(part, distances, strict=True):
                is_end, apart = not entered[site], np.abs(times - site)
                # From an end a walk goes far back, or it would linger there.
                allowed = entered & (apart % period == 0) & (apart > (length // 3 if is_end else window))
                allowed &= is_end or crossings == times
                if is_end or (allowed.any() and crossings[site] == site):
                    other = crossings[site] = np.where(allowed if allowed.any() else entered, row, np.inf).argmin()
                    crossings[other] = crossings[other] if is_end else site
        return cls(start, window, period, crossings, inside & ~entered)

    def continued(self, archive: Archive, pasts: Array, steps: int, rng: np.random.Generator) -> Array:
        """The next `steps` samples after each of `pasts` (paths, `window`, channels)."""
        fade, paths = max(self.window // _FADES_A_WINDOW, 1), np.empty((len(pasts), steps, pasts.shape[2]))
        allowed, count = archive.has_room(self.window, fade + 1), int(_ENTRIES * np.sqrt(len(archive.values))) + 1
        for first in range(0, len(pasts), _PATHS_AT_ONCE):
            past, part = pasts[first : first + _PATHS_AT_ONCE], paths[first : first + _PATHS_AT_ONCE]
            found = nearest(archive.distances(past, _rising(self.window, 0), 0)[0], allowed, count)
            entries = found[np.arange(len(past)), rng.integers(count, size=len(past))]
            chances = rng.integers(2, size=part.shape[:2], dtype=np.bool_)
            walk(archive.values, self.crossings, self.is_forced, entries, chances, fade, part)
            # The record's own sample differs from the path's last, and the difference fades.
            fading = np.linspace(1, 0, fade + 1)[1:][:steps, None] * _smoothness(archive.values)
            part[:, :fade] += (past[:, -1] - archive.values[entries])[:, None] * fading
        return paths


@kernel
def walk(
    values: Array, crossings: Indices, is_forced: Mask, entries: Indices, chances: Mask, fade: int, paths: Array
) -> None:
    """Fill `paths` from after their `entries`. A crossing is taken by `chances`, and blended over `fade` samples."""
    last = len(values) - 1
    for path in range(len(paths)):
        now, old, fading = entries[path], 0, 0
        for step in range(paths.shape[1]):
            if crossings[now] != now and (is_forced[now] or chances[path, step]):
                old, now, fading = now, crossings[now], fade
            now, old, fading = min(now + 1, last), min(old + 1, last), max(fading - 1, 0)
            for channel in range(values.shape[1]):
                value = values[now, channel]
                paths[path, step, channel] = value + fading / fade * (values[old, channel] - value)


def _rising(window: int, after: int) -> Array:
    """Weights that rise along a window, and fall over the samples `after` it."""
    weights = np.append(np.linspace(0, 1, window + 1)[1:], np.linspace(1, 0, after + 1)[:-1]) ** 2
    return weights / weights.sum()


def _smoothness(values: Array) -> Array:
    """For each channel, 1 if its samples run on from each other, and 0 if they are noise."""
    return np.clip(1 - np.diff(values, axis=0).var(axis=0) / (values.var(axis=0) + 1e-30), 0, 1) ** 4


def _returns(values: Array) -> bool:
    """Whether no channel drifts, or has lately moved to a new level."""
    *earlier, last = (block.mean(axis=0) for block in np.array_split(values, _BLOCKS))
    usual = np.maximum(_USUAL_LEVELS * np.std(earlier, axis=0), _SLIGHT_SHIFT)
    is_shifted = np.abs(last - np.mean(earlier, axis=0)) > usual
    return not (is_shifted.any() or any(drifts(channel, slow_share=_SLOW_SHARE) for channel in values.T))
