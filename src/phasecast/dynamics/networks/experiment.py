"""The outputs and inputs that a network learns from, cut into stretches that run side by side."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, edges_of_selection

_MOST_PADDED = 3  # times the samples


class Stretches(NamedTuple):
    """Each begins where the one before it ends. A short one is padded with gaps."""

    times: Indices  # (stretches, samples)
    values: Array
    inputs: Array


@dataclass(frozen=True, eq=False)
class Experiment:
    """Recordings end to end, between `edges`. `values` has NaN in gaps. Each row of `inputs` drives a step."""

    values: Array
    inputs: Array
    edges: Indices

    def __len__(self) -> int:
        return len(self.values)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    def shifted(self, steps: Indices | int) -> Indices:
        """The times (samples, shifts) that are `steps` from each, as far as its recording reaches."""
        firsts, stops = (np.repeat(each, np.diff(self.edges))[:, None] for each in (self.edges[:-1], self.edges[1:]))
        return np.clip(np.arange(len(self))[:, None] + steps, firsts, stops - 1)

    def delayed(self, delays: Indices) -> Experiment:
        """With each input as it was some steps earlier."""
        return replace(self, inputs=np.take_along_axis(self.inputs, self.shifted(-delays), axis=0))

    def tail(self, samples: int) -> Experiment:
        return self if samples >= len(self) else self.selected(np.arange(len(self)) >= len(self) - samples)

    def selected(self, keep: Mask) -> Experiment:
        """Each unbroken stretch of the samples in `keep` becomes a recording."""
        return Experiment(self.values[keep], self.inputs[keep], edges_of_selection(self.edges, keep))

    def stretches(self, steps: int) -> Stretches:
        """Of at most so many steps, and fewer where recordings differ so much in length that padding would prevail."""
        lengths = np.diff(self.edges) - 1
        while np.ceil(lengths / steps).sum() * min(steps, lengths.max()) > _MOST_PADDED * len(self):
            steps //= 2
        cuts = (
            np.linspace(first, stop - 1, 1 + -(-(stop - 1 - first) // steps)).round().astype(np.int64)
            for first, stop in pairwise(self.edges)
        )
        firsts, lasts = np.array([pair for each in cuts for pair in pairwise(each)]).T[:, :, None]
        wanted = firsts + np.arange((lasts - firsts).max() + 1)
        times = np.minimum(wanted, lasts)
        return Stretches(times, np.where((wanted > lasts)[:, :, None], np.nan, self.values[times]), self.inputs[times])
