"""Observations at any times, laid end to end in stretches within which the state carries on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices, Mask, gap_lengths, run_lengths

_FRACTIONS = np.linspace(0, 1, 4)
_TO_CUBIC = np.linalg.inv(np.vander(_FRACTIONS, increasing=True))


@dataclass(frozen=True, eq=False)
class Record:
    """A node for each time at which the state is wanted. The variance of the noise is in proportion to `weights`."""

    times: Array
    values: Array  # (nodes, channels), NaN where not observed
    inputs: Array  # (nodes, inputs, 4): a cubic in the fraction of the step to the next node
    firsts: Mask  # the nodes that start a stretch
    weights: Array  # like `values`
    spread: Array  # of each channel, the unit in which its tolerances are stated

    @classmethod
    def of(cls, times: Array, values: Array, inputs: Array) -> Record:
        return cls(times, values, inputs, np.arange(len(times)) == 0, np.ones(values.shape), np.ones(values.shape[1]))

    @classmethod
    def joined(cls, records: Sequence[Record]) -> Record:
        names = "times", "values", "inputs", "firsts", "weights"
        return replace(
            records[0], **{name: np.concatenate([getattr(each, name) for each in records]) for name in names}
        )

    def measured(self) -> Record:
        """With the spread of its own values."""
        return replace(self, spread=np.nanstd(self.values, axis=0))

    def __len__(self) -> int:
        return len(self.times)

    def taken(self, nodes: Indices) -> Record:
        """Some of the nodes. A stretch ends wherever one is skipped."""
        firsts = self.firsts[nodes] | (np.diff(nodes, prepend=-2) != 1)
        return Record(
            self.times[nodes], self.values[nodes], self.inputs[nodes], firsts, self.weights[nodes], self.spread
        )

    def gap_lengths(self, channel: int | None = None) -> Indices:
        """For each node, the length of the gap that it is in: of one channel, or of all at once."""
        gaps = ~(self.observed.any(axis=1) if channel is None else self.observed[:, channel])
        return gap_lengths(gaps)

    def without(self, hidden: Mask) -> Record:
        """With gaps at the nodes, or the values, in `hidden`."""
        return replace(self, values=np.where(hidden.reshape(len(self), -1), np.nan, self.values))

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    @cached_property
    def observed(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def count(self) -> int:
        return int(self.observed.sum())

    @cached_property
    def lasts(self) -> Mask:
        return np.append(self.firsts[1:], True)

    @cached_property
    def stretches(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([*np.flatnonzero(self.firsts).tolist(), len(self)])]

    @property
    def longest(self) -> slice:
        return max(self.stretches, key=lambda each: each.stop - each.start)

    @cached_property
    def ages(self) -> Indices:
        """How many nodes of its stretch come before each."""
        return run_lengths(~self.firsts)

    @cached_property
    def steps(self) -> Array:
        """The time to the next node, which is 0 at the end of a stretch."""
        return np.where(self.lasts, 0.0, np.diff(self.times, append=0.0))

    @cached_property
    def usual_step(self) -> float:
        return float(np.median(self.steps[~self.lasts])) if not self.lasts.all() else 1.0

    @cached_property
    def is_even(self) -> bool:
        return np.allclose(self.steps[~self.lasts], self.usual_step, rtol=1e-6, atol=0)

    @cached_property
    def clock(self) -> Array:
        """A time that rises through all stretches."""
        return np.append(0.0, np.cumsum(np.where(self.lasts, self.usual_step, self.steps))[:-1])

    @cached_property
    def drives(self) -> Array:
        """What the integrator reads in each step."""
        return drives_of(self.times, self.steps, self.inputs)

    def delayed(self, path: Array, delay: float) -> Array:
        """The drives that give `path` a `delay` earlier, and its slope. They are NaN before a stretch has begun."""
        spline = scipy.interpolate.CubicSpline(self.clock, path)
        drives = np.hstack([cubics_of(each, self.clock - delay, self.steps) for each in (spline, spline.derivative())])
        begun = self.clock[np.arange(len(self)) - self.ages]
        drives[(self.clock - delay < begun) | (delay <= 0)] = np.nan
        return drives


def drives_of(times: Array, steps: Array, inputs: Array) -> Array:
    """The step, the time and the `inputs` (..., inputs, 4), each as a cubic."""
    drives = np.zeros((*inputs.shape[:-2], 2 + inputs.shape[-2], 4))
    drives[..., 0, 0], drives[..., 1, 0], drives[..., 1, 1], drives[..., 2:, :] = steps, times, steps, inputs
    return drives


def cubics_of(function: Callable[[Array], Array], times: Array, steps: Array) -> Array:
    """Cubics (times, ..., 4) that follow a function of time through each step."""
    values = function(times + np.multiply.outer(_FRACTIONS, steps))
    return np.moveaxis(np.tensordot(_TO_CUBIC, values, 1), 0, -1)


def input_cubics(times: Array, inputs: Array, is_held: Mask, nodes: Array) -> Array:
    """Inputs (times, inputs) from each of `nodes` to the next: held from their last sample, or else smooth."""
    cubics = np.zeros((len(nodes), inputs.shape[1], 4))
    for column, values in enumerate(inputs.T):
        known, values = times[~np.isnan(values)], values[~np.isnan(values)]
        if is_held[column] or len(values) < 2:
            cubics[:, column, 0] = values[np.maximum(np.searchsorted(known, nodes, "right") - 1, 0)]
        else:
            spline, inside = scipy.interpolate.CubicSpline(known, values[:, None]), nodes.clip(known[0], known[-1])
            cubics[:, column] = cubics_of(spline, inside, np.diff(inside, append=inside[-1]))[:, 0]
    return cubics
