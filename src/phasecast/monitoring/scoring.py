"""One score from all lenses, each weighed by how much it varies in the normal record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, bridged, spread_evenly
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.parallel import map_threads
from phasecast.base.seeds import stream
from phasecast.monitoring.lenses import DIMENSION, Lens, Traces
from phasecast.phase_space.periods import cycle_length

MILD_NOISE = 0.12  # of the spread: a tenth, with a margin
_NOISE_EVIDENCE, _NOISE_PEAKS = 0.4, 0.13  # the most that mild noise usually adds in one lens, and what its peaks add
_NOISY_WINDOWS, _NOISY, _NOISE_MARGIN = 200, 0.9, 1.5  # a quantile of few windows, and from there to the usual one
_LASTING = 360  # samples, over half of which make noise lasting; a shorter burst is an event
_RARER_SPIKES = 10  # times: many normal signals have a few sharp events
_USUAL = 0.99  # the share of normal windows in which a lens has no evidence
_LONGEST_SCALE = 64  # unless the signal's cycle is longer than its span
_LINEAR_LENSES = ("rough", 4), ("rough", 16), ("rough", 64), ("smooth", 16), ("smooth", 64), ("spike", 16)
_SOFTNESS = 0.05  # of the evidence's floor at 0, so that ordinary samples are ranked too
_NEAR = 24  # samples within which lenses agree
_RECENT, _HABITUATION = 2000, 0.7  # evidence that has been there for so many samples counts less by this share
_BACKGROUND = -0.3, 0.6  # its range: a gross change never fades
_SEARCHED = 100_000  # samples, for a cycle


class Scores(NamedTuple):
    """For each sample, the score and the lens that gave the most to it."""

    total: Array
    leading: Indices
    distances: Sequence[NDArray[np.float32]]  # in each lens, of its last windows


@storable("normal behaviour", "record lenses usual tolerated rate")
@dataclass(frozen=True, eq=False)
class Normal:
    """A standardised record and its lenses. `usual` is a high distance in each, and `tolerated` that in mild noise."""

    record: Array
    lenses: tuple[Lens, ...]
    usual: Array
    tolerated: Array
    rate: float = 1e-5  # of false alarms, that its threshold was set for

    def __post_init__(self) -> None:
        shape = (len(self.lenses),)
        require_shapes("a detector", usual=(self.usual, shape), tolerated=(self.tolerated, shape))

    @cached_property
    def _traces(self) -> Traces:
        return Traces(self.record)

    @property
    def context(self) -> int:
        """The samples before a piece of a stream on which its scores depend. Every stride divides it."""
        longest = max(lens.scale for lens in self.lenses)
        return longest * (_RECENT // longest + 8 * DIMENSION)

    @property
    def noise_score(self) -> float:
        """The score that mild noise stays below: as if every lens that feels it had a peak at once."""
        explained = np.log(self.tolerated / self.usual)
        return float(np.linalg.norm(np.minimum(explained[explained > _SOFTNESS], _NOISE_EVIDENCE) + _NOISE_PEAKS))

    @classmethod
    def learned(
        cls, record: Array, apart: int, seed: int, n_jobs: int | None, usual: float = _USUAL
    ) -> tuple[Normal, Scores] | None:
        """The normal behaviour and the record's own scores, or None if gaps leave too little of it.

        A window is compared only with those that are `apart` from it, so that it scores as a new one would.
        """
        traces, noise = Traces(record), stream(seed, "noise").standard_normal(record.shape)
        noisy = Traces(record + MILD_NOISE * np.nanstd(record, axis=0) * noise)

        def measured(plan: tuple[str, int, int]) -> tuple[Lens, Array, float, float] | None:
            if not (learned := Lens.learned(*plan, traces, apart, stream(seed, f"library {plan}"))):
                return None
            lens, own = learned
            if not len(ends := lens.ends(len(record))[known := ~np.isnan(own)]):
                return None
            # The same few windows with noise and without show how much it adds.
            some = spread_evenly(np.arange(len(ends)), _NOISY_WINDOWS)
            level = np.quantile(own[known], 1 - (1 - usual) / (_RARER_SPIKES if lens.kind == "spike" else 1))
            in_noise = lens.distances(traces, noisy, apart, ends[some])
            traces.libraries.pop(plan, None)  # those of many channels would add up
            added = np.quantile(in_noise, _NOISY) ** 2 - np.quantile(own[known][some], _NOISY) ** 2
            return lens, own.astype(np.float32), level, np.sqrt(level**2 + _NOISE_MARGIN * max(added, 0))

        if not (results := [result for result in map_threads(measured, _plans(record), n_jobs) if result]):
            return None
        lenses, own, levels, tolerated = zip(*results, strict=True)
        normal = cls(record, lenses, np.array(levels), np.array(tolerated))
        return normal, normal._combined(own, len(record))

    def scores(self, values: Array, n_jobs: int | None, first: int = 0) -> Scores:
        """Of the samples from `first` on. Those before it are history, whose windows have been scored already."""
        traces = Traces(values)

        def distances(lens: Lens) -> NDArray[np.float32]:
            ends = lens.ends(len(values))
            needed = ends[ends >= first - _RECENT - _LASTING - 6 * lens.span]
            return lens.distances(self._traces, traces, 0, needed).astype(np.float32)

        measured = map_threads(distances, self.lenses, n_jobs)
        if all(np.isnan(each).all() for each in measured):
            raise InputError(
                f"The signal has no {DIMENSION + 2} samples in a row of which none is missing. "
                "Give more, or pass what came before as the history."
            )
        return self._combined(measured, len(values), first)

    def completed(self, own: Scores, values: Array, apart: int, n_jobs: int | None) -> Scores:
        """The record's `own` scores once its gaps are filled, which gives `values`."""
        traces = Traces(values)

        def distances(index: int) -> NDArray[np.float32]:
            lens, found = self.lenses[index], own.distances[index].copy()
            unknown = np.isnan(found) | lens.is_linear  # a linear lens makes do with part of a window
            found[unknown] = lens.distances(self._traces, traces, apart, lens.ends(len(values))[unknown])
            return found

        return self._combined(map_threads(distances, range(len(self.lenses)), n_jobs), len(values))

    def _combined(self, distances: Sequence[NDArray[np.float32]], length: int, first: int = 0) -> Scores:
        """The root of the sum of the lenses' squared evidence."""
        total, most, leading = np.zeros(length - first), np.zeros(length - first), np.zeros(length - first, np.int64)
        times = np.arange(length - first, dtype=np.float64)
        for index, (lens, found) in enumerate(zip(self.lenses, distances, strict=True)):
            ends = lens.ends(length)
            if not (fresh := np.count_nonzero(ends >= first)):
                continue
            evidence = _habituated(_evidence(found, self.usual[index], self.tolerated[index], lens), lens)[-fresh:]
            evidence = (_SOFTNESS * np.logaddexp(0, evidence / _SOFTNESS)) ** 2
            # A window speaks for its middle. One whose middle is in the history speaks for the first sample.
            middles = ends[-fresh:] - (lens.span - 1) / 2 - first
            if (late := np.count_nonzero(middles <= 0)) > 1:
                evidence[late - 1] = evidence[:late].max()
                middles, evidence = middles[late - 1 :], evidence[late - 1 :]
            spread = ndimage.maximum_filter1d(evidence, max(lens.span // 2, _NEAR) // lens.stride | 1)
            share = np.interp(times, middles, 0.9 * spread + 0.1 * evidence)
            leading[share > most] = index
            np.maximum(most, share, out=most)
            total += share
        return Scores(np.sqrt(total), leading, distances)


def _plans(record: Array) -> Iterator[tuple[str, int, int]]:
    """The kind, the scale and the channel of each lens."""
    longest = max(_LONGEST_SCALE, (cycle_length(bridged(record[:_SEARCHED])) or 0) / 3)
    scales = [
        scale for scale in (2 ** np.arange(int(np.log2(longest)) + 1)).tolist() if 4 * DIMENSION * scale <= len(record)
    ]
    for channel in range(record.shape[1]):
        yield from ((kind, scale, channel) for kind in ("values", "shape", "slopes") for scale in scales)
        yield from (("activity", scale, channel) for scale in scales[2:])
        yield from ((kind, scale, channel) for kind, scale in _LINEAR_LENSES if 8 * scale <= len(record))
    if record.shape[1] > 1:
        yield from (("joint", scale, 0) for scale in scales)


def _evidence(distances: NDArray[np.floating], usual: float, tolerated: float, lens: Lens) -> Array:
    """The log of each distance against the usual one. Where noise lasts, the range that it explains is squeezed."""
    excess, explained = np.log(np.nan_to_num(distances / usual, nan=0.1)), np.log(tolerated / usual)
    if explained <= _NOISE_EVIDENCE:
        return excess
    lasting = ndimage.median_filter(excess, max(_LASTING, 3 * lens.span) // lens.stride | 1, mode="nearest")
    lasting = ndimage.maximum_filter1d(lasting, 2 * (lens.span + _NEAR) // lens.stride | 1)
    is_noisy = np.clip(1 + lasting / _NOISE_EVIDENCE, 0, 1)
    return excess - is_noisy * np.clip(excess, 0, explained) * (1 - _NOISE_EVIDENCE / explained)


def _habituated(evidence: Array, lens: Lens) -> Array:
    """Less some of the recent peaks. A drifting baseline is then less odd than one event of the same size."""
    gap = max(lens.span, 4 * _NEAR) // lens.stride + _NEAR // lens.stride + 1
    recent = max(_RECENT // lens.stride, gap)
    peaks = np.maximum(ndimage.maximum_filter1d(evidence, gap), -1)
    totals = np.cumsum(np.r_[np.full(recent + gap, -1.0), peaks])
    background = (totals[recent : recent + len(evidence)] - totals[: len(evidence)]) / recent
    return evidence - _HABITUATION * (np.clip(background, *_BACKGROUND) - _BACKGROUND[0])
