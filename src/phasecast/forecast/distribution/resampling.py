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
# A record shows its rhythm only so precisely. Walks that all came back from its end in step would in time agree on a
# wrong phase, so they slip by these many samples, or more in a long window.
_SLIPS, _WINDOW_A_SLIP = np.array([0, 0, -1, 1, -1, 1, -2, 2]), 32
_RETURNS = len(_SLIPS)
_AT_ONCE = 256  # stretches that are looked up


@storable("resampling", "start window period crossings returns")
@dataclass(frozen=True, eq=False)
class Resampling:
    """After `start` leads a path joins the record where that resembles its last `window` samples."""

    start: int
    window: int
    period: int  # crossings keep the phase of this season; 1 if there is none
    # For each sample, the one after which a walk may go on instead, by default itself. Where the record is about to
    # break off, it is −1 less a row of `returns`, and the walk must go on after any sample in that row.
    crossings: Indices
    returns: Indices

    def __post_init__(self) -> None:
        for name in ("start", "window", "period"):
            check_count(name, getattr(self, name))
        crossings, returns = self.crossings, self.returns
        require_shapes(
            "the resampling", crossings=(crossings, (len(crossings),)), ends=(returns, (len(returns), _RETURNS))
        )
        is_inside = crossings.min() >= -len(returns) and returns.min() >= 0
        if not is_inside or max(crossings.max(), returns.max()) >= len(crossings) or crossings.dtype != returns.dtype:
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
        times, ends = np.arange(length), np.flatnonzero(inside & ~entered)

        def likeness(sites: Indices, least_apart: int) -> tuple[Array, Mask]:
            queries, apart = values[sites[:, None] + np.arange(1 - window, after + 1)], np.abs(times - sites[:, None])
            allowed = entered & (apart % period == 0) & (apart > least_apart)
            return archive.distances(queries, _rising(window, after), after)[0], allowed

        # From an end a walk goes far back, or it would linger there.
        returns = [
            nearest(distances, np.where(allowed.any(axis=1, keepdims=True), allowed, entered), _RETURNS)
            for distances, allowed in (
                likeness(ends[at : at + _AT_ONCE], length // 3) for at in range(0, len(ends), _AT_ONCE)
            )
        ]
        sites = spread_evenly(times[entered], min(length // (_WINDOWS_A_CROSSING * window), _MOST_CROSSINGS))
        crossings = times.copy()
        crossings[ends] = -1 - np.arange(len(ends))
        for site, distances, allowed in zip(sites, *likeness(sites, window), strict=True):
            if crossings[site] == site and (free := allowed & (crossings == times)).any():
                other = np.where(free, distances, np.inf).argmin()
                crossings[site], crossings[other] = other, site
        exact = np.concatenate(returns)
        slipped = (exact + _SLIPS * max(window // _WINDOW_A_SLIP, 1) * (period == 1)).clip(0, length - 1)
        return cls(start, window, period, crossings, np.where(entered[slipped], slipped, exact))

    def continued(self, archive: Archive, pasts: Array, steps: int, rng: np.random.Generator) -> Array:
        """The next `steps` samples after each of `pasts` (paths, `window`, channels)."""
        fade, paths = max(self.window // _FADES_A_WINDOW, 1), np.empty((len(pasts), steps, pasts.shape[2]))
        allowed, count = archive.has_room(self.window, fade + 1), int(_ENTRIES * np.sqrt(len(archive.values))) + 1
        for first in range(0, len(pasts), _AT_ONCE):
            past, part = pasts[first : first + _AT_ONCE], paths[first : first + _AT_ONCE]
            found = nearest(archive.distances(past, _rising(self.window, 0), 0)[0], allowed, count)
            entries = found[np.arange(len(past)), rng.integers(count, size=len(past))]
            chances = rng.integers(_RETURNS, size=part.shape[:2], dtype=np.uint8)
            walk(archive.values, self.crossings, self.returns, entries, chances, fade, part)
            # The record's own sample differs from the path's last, and the difference fades.
            fading = np.linspace(1, 0, fade + 1)[1:][:steps, None] * _smoothness(archive.values)
            part[:, :fade] += (past[:, -1] - archive.values[entries])[:, None] * fading
        return paths


@kernel
def walk(
    values: Array, crossings: Indices, returns: Indices, entries: Indices, chances: np.ndarray, fade: int, paths: Array
) -> None:
    """Fill `paths` from after their `entries`. `chances` pick the crossings, which blend over `fade` samples."""
    last = len(values) - 1
    for path in range(len(paths)):
        now, old, fading = entries[path], 0, 0
        for step in range(paths.shape[1]):
            if crossings[now] < 0:
                old, now, fading = now, returns[-1 - crossings[now], chances[path, step]], fade
            elif crossings[now] != now and chances[path, step] % 2:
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
