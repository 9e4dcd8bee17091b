"""An analogue ensemble (Delle Monache and others 2013): what followed the stretches like a history and its forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.distribution.archive import Archive, nearest
from phasecast.forecast.distribution.ensembles import ensemble_loss
from phasecast.models.validation import mean_known
from phasecast.phase_space.embedding import delay_windows

MAX_WINDOW = 200
# The samples of the past that are matched, and their weight beside the forecast's.
_PASTS = ((4, 0.95), (12, 0.2), (12, 0.85), (48, 0.4), (48, 0.9), (MAX_WINDOW, 0.7))
_WINDOWS_A_RECORD = 12
_FADING = 3.0  # e-folds by which a sample's weight falls along the window
_NEIGHBOURS = (0.25, 0.7, 1.6)  # times the square root of the record's length
_FEWEST_NEIGHBOURS = 8
_RESTING = 0.1  # of the samples
_MISMATCH = 0.02  # the mean squared difference that even a good analogue has
_POOLED = 3  # of the best matchings, since validation is too noisy to name one


@storable("matching", "weights window span is_relative neighbours")
@dataclass(frozen=True, eq=False)
class Matching:
    """One measure of likeness: `weights` over the last `window` samples and then the forecast's first `span`."""

    weights: Array
    window: int
    span: int
    is_relative: bool  # shapes are matched, and each future is moved to the present level
    neighbours: int

    def __post_init__(self) -> None:
        require_shapes("the analogues", weights=(self.weights, (self.window + self.span,)))
        check_count("window", self.window, maximum=MAX_WINDOW)
        check_count("neighbours", self.neighbours)

    def queries(self, pasts: Array, forecasts: Array) -> Array:
        return np.concatenate([pasts[:, -self.window :], forecasts[:, : self.span]], axis=1)

    def futures(self, archive: Archive, queries: Array, times: Indices, leads: Indices) -> Array:
        """What came so many `leads` after the `times` (queries, neighbours): (queries, neighbours, leads, channels)."""
        times = times[:, : self.neighbours]
        futures = archive.values[times[:, :, None] + leads]
        if self.is_relative:
            found, places = np.unique(times, return_inverse=True)
            levels = self.weights @ delay_windows(archive.values, found + self.span, len(self.weights))
            futures += ((self.weights @ queries)[:, None] - levels[places])[:, :, None]
        return futures


def analogue_futures(matchings: list[Matching], archive: Archive, history: Array, ahead: Array, reach: int) -> Array:
    """The futures (neighbours, leads, channels) of up to `reach` leads after one history, whose forecast is `ahead`."""
    archive, leads, futures = archive.extended(history), np.arange(1, min(reach, len(ahead)) + 1), []
    past = np.pad(history[-MAX_WINDOW:], ((max(MAX_WINDOW - len(history), 0), 0), (0, 0)), "edge")
    for each in matchings:
        query = each.queries(past[None], ahead[None])
        distances = archive.distances(query, each.weights, each.span)[each.is_relative]
        times = nearest(distances, archive.has_room(each.window, reach), each.neighbours)
        futures.append(each.futures(archive, query, times, leads)[0])
    return np.concatenate(futures)


def choose_matchings(
    archive: Archive, pasts: Array, forecasts: Array, futures: Array, leads: Indices, allowed: Mask
) -> tuple[list[Matching], Array]:
    """The matchings whose analogues best foresaw the `futures` (origins, leads, channels), and those analogues.

    `forecasts` hold the leads to match, and `allowed` (origins, samples) where each origin's analogues may lie.
    """
    tried = list(_trials(archive, pasts, forecasts, futures, leads, allowed))
    best = sorted(tried, key=lambda each: ensemble_loss(each[1], futures))[:_POOLED]
    return [matching for matching, _ in best], np.concatenate([members for _, members in best], axis=1)


def _trials(
    archive: Archive, pasts: Array, forecasts: Array, futures: Array, leads: Indices, allowed: Mask
) -> Iterator[tuple[Matching, Array]]:
    length, span = len(archive.values), forecasts.shape[1]
    skill = _skill(forecasts, futures, leads)
    # A level at which the series rests, as sunshine does at night, is no level to move.
    is_resting = any((archive.values == end(archive.values, 0)).mean(0).max() > _RESTING for end in (np.min, np.max))
    counts = [max(int(share * np.sqrt(length)), _FEWEST_NEIGHBOURS) for share in _NEIGHBOURS]
    for window, share in dict.fromkeys((min(size, length // _WINDOWS_A_RECORD), share) for size, share in _PASTS):
        fading = np.exp(-_FADING * np.arange(window)[::-1] / window)
        weights = np.append(share * fading / fading.sum(), (1 - share) * skill / (skill.sum() + 1e-30))
        matching = Matching(weights / weights.sum(), window, span, False, max(counts))
        queries, usable = matching.queries(pasts, forecasts), allowed & archive.has_room(window, int(leads[-1]))
        for is_relative, distances in enumerate(archive.distances(queries, matching.weights, span)[: 2 - is_resting]):
            matching = replace(matching, is_relative=bool(is_relative))
            members = matching.futures(archive, queries, nearest(distances, usable, max(counts)), leads)
            yield from ((replace(matching, neighbours=count), members[:, :count]) for count in counts)


def _skill(forecasts: Array, futures: Array, leads: Indices) -> Array:
    """How much more precisely the forecast knows each of its leads than the mean does."""
    early = leads <= forecasts.shape[1]
    errors = np.nan_to_num(mean_known((futures[:, early] - forecasts[:, leads[early] - 1]) ** 2, axis=(0, 2)))
    precision = 1 / (np.interp(np.arange(forecasts.shape[1]) + 1, leads[early], errors) + _MISMATCH)
    return np.maximum(precision - 1 / (np.nanvar(futures, axis=(0, 1)).mean() + _MISMATCH), 0)
