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
    edges_of_selection,
    run_lengths,
    spread_evenly,
)
from phasecast.phase_space.drift import drifts
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.seasons import MAX_SEARCHED, find_season

_DRIFT_SAMPLES = 8000  # the latest


@dataclass(frozen=True, eq=False)
class Recordings:
    """The data that a `Model` is fitted to: one or several recordings of a system, standardised and end to end.

    Attributes
    ----------
    values : ndarray of shape (samples, channels)
        Gaps are interpolated.
    observed : ndarray of bool
        False for each row with a gap.
    edges : ndarray of int
        Recording i is `values[edges[i]:edges[i + 1]]`.
    exog : int
        How many of the last channels are exogenous. Each row holds their values of the step after it.
    zero, spread : ndarray or None
        `(values - zero) * spread` is in the user's units.
    calendar_period : int or None
        The season that the dates suggest, such as 12 for months.

    Examples
    --------
    >>> data = pc.Recordings(np.arange(5.0)[:, None], np.ones(5, bool), np.array([0, 5]))
    >>> times = data.rows(3)
    >>> data.windows(times, 3)[:, :, 0].tolist(), data.values[times + 1, 0].tolist()
    ([[0.0, 1.0, 2.0], [1.0, 2.0, 3.0]], [3.0, 4.0])
    """

    values: Array
    observed: Mask
    edges: Indices
    exog: int = 0
    zero: Array | None = None
    spread: Array | None = None
    calendar_period: int | None = None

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

    def rows(self, context: int) -> Indices:
        """The times t from which a model may learn the step to t + 1.

        Parameters
        ----------
        context : int
            How many samples up to t it reads. They must be observed and in one recording. Where gaps are so frequent
            that this would waste over half of the data, the older ones may be interpolated.

        Returns
        -------
        ndarray of int
        """
        usable = np.zeros(len(self.values), bool)
        usable[:-1] = self.observed[1:] & self.observed[:-1]
        for start, end in zip(self.edges[:-1], self.edges[1:], strict=True):
            usable[start : start + context - 1] = usable[end - 1] = False
        if usable.any() and not self.observed.all():
            since_gap = run_lengths(self.observed)
            usable &= since_gap >= min(context, np.median(since_gap[usable]))
        return np.flatnonzero(usable)

    def windows(self, times: Indices, length: int) -> Array:
        """The latest samples at some times.

        Parameters
        ----------
        times : ndarray of int
            Where the windows end.
        length : int
            The samples in each. A recording's first stands in for any before it.

        Returns
        -------
        ndarray of shape (times, length, channels)
        """
        past = samples_up_to(self, times)
        if len(times) and past.min() >= length:
            return delay_windows(self.values, times, length)
        return self.values[times[:, None] - np.minimum(np.arange(length)[::-1], past[:, None] - 1)]

    @property
    def longest(self) -> slice:
        """Where the longest recording is."""
        number = int(np.diff(self.edges).argmax())
        return slice(self.edges[number], self.edges[number + 1])

    @property
    def validation_length(self) -> int:
        """How many samples are for validation of a typical recording."""
        return max(self.length // 4, 1)


def end_to_end(recordings: Sequence[Array]) -> Array:
    """A single recording is not copied."""
    return recordings[0] if len(recordings) == 1 else np.concatenate(recordings)


def join(
    recordings: Sequence[Array], exog: int = 0, zero: Array | None = None, spread: Array | None = None
) -> Recordings:
    """From arrays with NaN for gaps. The arrays are taken over, and changed."""
    observed = np.concatenate([complete_rows(samples) for samples in recordings])
    for samples in recordings:
        bridge_gaps(samples)
    return Recordings(end_to_end(recordings), observed, np.cumsum([0, *map(len, recordings)]), exog, zero, spread)


def usable_steps(data: Recordings, context: int) -> Mask:
    """Whether each time is among `data.rows(context)`."""
    return np.bincount(data.rows(context), minlength=len(data.values)) > 0


def samples_after(data: Recordings, times: Indices) -> Indices:
    """How many samples follow each time in its recording."""
    return data.edges[np.searchsorted(data.edges, times, side="right")] - 1 - times


def samples_up_to(data: Recordings, times: Indices) -> Indices:
    """How many samples of its recording lead up to each time, itself included."""
    return times + 1 - data.edges[np.searchsorted(data.edges, times, side="right") - 1]


def select(data: Recordings, keep: Mask) -> Recordings:
    """The samples in `keep`. Each unbroken stretch of them becomes a recording."""
    edges = edges_of_selection(data.edges, keep)
    return replace(data, values=data.values[keep], observed=data.observed[keep], edges=edges)


def latest(data: Recordings, samples: int) -> Recordings:
    """About `samples` samples: the end of each recording or, of very many, of some spread evenly."""
    if len(data.values) <= samples:
        return data
    chosen = spread_evenly(np.arange(len(data.edges) - 1), max(samples // min(data.length, 3000), 1))
    keep, lengths = np.zeros(len(data.values), bool), np.diff(data.edges)[chosen]
    for number, count in zip(chosen, np.ceil(lengths * samples / lengths.sum()).astype(int), strict=True):
        start = data.edges[number]
        present = start + np.flatnonzero(data.observed[start : data.edges[number + 1]])[-count:]
        keep[present[0] : present[-1] + 1] = True
    return select(data, keep)
