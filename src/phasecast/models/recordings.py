"""Training data as models see it: scaled, joined end to end, and with the rows that gaps spoil marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import (
    Array,
    Indices,
    Mask,
    bridge_gaps,
    complete_rows,
    run_lengths,
    spread_evenly,
    whole_blocks,
)
from phasecast.phase_space.drift import drifts
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.seasons import MAX_SEARCHED, find_season

_DRIFT_SAMPLES = 8000  # the latest


@dataclass(frozen=True, eq=False)
class Recordings:
    """One or several recordings of a system. Gaps in `values` are bridged, and false in `observed`."""

    values: Array  # (samples, channels)
    observed: Mask
    edges: Indices  # recording i is values[edges[i]:edges[i + 1]]
    exog: int = 0  # how many of the last channels are covariates, one step early
    validation_quarter: int = 3  # which quarter of each recording, from 0, is for validation
    zero: Array | None = None  # where each channel's zero lies on this scale, if that is known
    spread: Array | None = None  # and its standard deviation in the user's units

    @classmethod
    def join(
        cls, recordings: Sequence[Array], exog: int = 0, zero: Array | None = None, spread: Array | None = None
    ) -> Recordings:
        """From arrays with NaN for gaps. The arrays are taken over, and changed."""
        observed = np.concatenate([complete_rows(samples) for samples in recordings])
        for samples in recordings:
            bridge_gaps(samples)
        return cls(joined(recordings), observed, np.cumsum([0, *map(len, recordings)]), exog, zero=zero, spread=spread)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    @property
    def signals(self) -> int:
        """How many channels are to be forecast."""
        return self.channels - self.exog

    @cached_property
    def length(self) -> int:
        """The length of the recording that a typical sample is in. A model's context must be well below it."""
        lengths = np.diff(self.edges)
        return int(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf"))

    @cached_property
    def limits(self) -> Array:
        """A row of lows and one of highs, half a range outside the data. A closed loop beyond them has run away."""
        low, high = np.array([(channel.min(), channel.max()) for channel in self.values.T]).T
        margin = (high - low) / 2 + 1e-9
        return np.array([low - margin, high + margin])

    @cached_property
    def period(self) -> int | None:
        """The season of the liveliest signal in the longest recording, if it has one."""
        values = self.values[self.longest][-MAX_SEARCHED:, : self.signals]
        return find_season(values[:, values.std(axis=0).round(1).argmax()])

    @cached_property
    def is_drifting(self) -> bool:
        """Whether the level of some signal in the longest recording drifts."""
        return any(map(drifts, self.values[self.longest][-_DRIFT_SAMPLES:, : self.signals].T))

    def usable(self, context: int) -> Mask:
        """Whether a model may learn the step from each time t to t + 1, having read `context` samples up to t.

        All of them must be observed and in one recording. Where gaps are so frequent that this would waste over half of
        the data, the older part of the context may be bridged values.
        """
        usable = np.zeros(len(self.values), bool)
        usable[:-1] = self.observed[1:] & self.observed[:-1]
        for start, end in zip(self.edges[:-1], self.edges[1:], strict=True):
            usable[start : start + context - 1] = usable[end - 1] = False
        if usable.any() and not self.observed.all():
            since_gap = run_lengths(self.observed)
            usable &= since_gap >= min(context, np.median(since_gap[usable]))
        return usable

    def rows(self, context: int) -> Indices:
        """The times at which `usable` is true."""
        return np.flatnonzero(self.usable(context))

    def room(self, times: Indices) -> Indices:
        """How many samples follow each time in its recording."""
        return self.edges[np.searchsorted(self.edges, times, side="right")] - 1 - times

    def past(self, times: Indices) -> Indices:
        """How many samples of its recording lead up to each time, itself included."""
        return times + 1 - self.edges[np.searchsorted(self.edges, times, side="right") - 1]

    def windows(self, times: Indices, length: int) -> Array:
        """The `length` samples up to each time: (times, length, channels). A recording's first fills any before."""
        first = times + 1 - (past := self.past(times))
        if len(times) and past.min() >= length:
            return delay_windows(self.values, times, length)
        return self.values[np.maximum(times[:, None] + np.arange(1 - length, 1), first[:, None])]

    @property
    def longest(self) -> slice:
        """Where the longest recording is."""
        number = int(np.diff(self.edges).argmax())
        return slice(self.edges[number], self.edges[number + 1])

    def select(self, keep: Mask) -> Recordings:
        """The samples in `keep`. Each unbroken stretch of them becomes a recording."""
        starts = keep.copy()
        starts[1:] &= ~keep[:-1]
        starts[self.edges[:-1]] = True
        edges = np.flatnonzero(np.append(starts[keep], True))
        return replace(self, values=self.values[keep], observed=self.observed[keep], edges=edges, validation_quarter=3)

    def averaged(self, factor: int) -> Recordings:
        """The means of blocks of `factor` samples. A block is a gap if most of its samples are."""
        parts = []
        for start, end in zip(self.edges[:-1], self.edges[1:], strict=True):
            if end - start >= factor:
                means = block_means(self.values[start:end], factor)
                means[block_means(self.observed[start:end, None], factor)[:, 0] < 0.5] = np.nan
                parts.append(means)
        return Recordings.join(parts, self.exog, self.zero, self.spread)

    def latest(self, samples: int) -> Recordings:
        """About `samples` samples: the end of each recording or, of very many, of some spread evenly."""
        if len(self.values) <= samples:
            return self
        chosen = spread_evenly(np.arange(len(self.edges) - 1), max(samples // min(self.length, 3000), 1))
        keep, lengths = np.zeros(len(self.values), bool), np.diff(self.edges)[chosen]
        for number, count in zip(chosen, np.ceil(lengths * samples / lengths.sum()).astype(int), strict=True):
            start = self.edges[number]
            present = start + np.flatnonzero(self.observed[start : self.edges[number + 1]])[-count:]
            keep[present[0] : present[-1] + 1] = True
        return self.select(keep)

    def validating_on(self, quarter: int) -> Recordings:
        return replace(self, validation_quarter=quarter)

    @cached_property
    def is_validation(self) -> Mask:
        """One quarter of each recording, counted in observed samples: by default the last."""
        held = np.zeros(len(self.values), bool)
        for start, end in zip(self.edges[:-1], self.edges[1:], strict=True):
            present = np.flatnonzero(self.observed[start:end])
            if count := len(present) // 4:
                last = len(present) - 1 - (3 - self.validation_quarter) * count
                held[start + present[last - count + 1] : start + present[last] + 1] = True
        return held

    @property
    def validation_length(self) -> int:
        """How many samples are for validation of a typical recording."""
        return max(self.length // 4, 1)

    def training(self) -> Recordings:
        """All that is not for validation."""
        return self.select(~self.is_validation)

    def origins(self, count: int, horizon: int, context: int) -> Indices:
        """Up to `count` times, evenly spread, whose futures are for validation and, if possible, `horizon` long."""
        times = np.flatnonzero(self.usable(min(context, self.length // 4 + 1))[:-1] & self.is_validation[1:])
        if not len(times):
            return self.origins(count, horizon, 1) if context > 1 else times
        room = run_lengths(self.is_validation[::-1])[::-1][times + 1]
        return spread_evenly(times[room >= min(horizon, np.median(room))], count)

    def futures(self, times: Indices, horizon: int) -> Array:
        """The `horizon` samples after each time: (times, horizon, signals), NaN unless observed and for validation."""
        end = (times + self.room(times) + 1)[:, None]
        ahead = times[:, None] + np.arange(1, horizon + 1)
        inside = np.minimum(ahead, end - 1)
        known = (ahead < end) & self.observed[inside] & self.is_validation[inside]
        return np.where(known[:, :, None], self.values[inside, : self.signals], np.nan)

    def known(self, times: Indices, horizon: int) -> Array:
        """The covariates of the `horizon` samples after each time: (times, horizon, exog)."""
        ahead = np.minimum(np.arange(1, horizon + 1), self.room(times)[:, None])
        return self.values[times[:, None] + ahead, self.signals :]


def block_means(samples: Array | Mask, factor: int) -> Array:
    """Means of `factor` rows each, of samples (..., length, channels). The last block ends with the last row."""
    return whole_blocks(samples, factor).mean(axis=-2)


def joined(recordings: Sequence[Array]) -> Array:
    """End to end. A single recording is not copied."""
    return recordings[0] if len(recordings) == 1 else np.concatenate(recordings)
