"""Channels that wander like a random walk, whose level differs between any two stretches without a change."""

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.phase_space.drift import drifts

_LAG_SHARE, _LAG_RATIO = 4, 8  # the longer lag is a quarter of a segment, and the shorter an eighth of that
_WANDERING = 0.35  # the power of the lag with which squared changes grow: 1 in a random walk, and 0 about a level
_SLOW_SHARE = 0.3  # of the variance; nearly every random walk has more in its slowest changes
_JUMP_STEPS, _JUMP_SPREAD = 10, 0.5  # a jump is above so many mean steps, and this share of the record's spread


def wandering(values: Array, edges: Indices) -> Mask:
    """The channels that drift, and that keep straying further with time even within each segment."""
    powers = []
    for part in np.split(values, edges[1:-1]):
        longer = max(len(part) // _LAG_SHARE, 2)
        shorter = max(longer // _LAG_RATIO, 1)
        near, far = (np.var(part[lag:] - part[:-lag], axis=0) + 1e-12 for lag in (shorter, longer))
        powers.append(np.log(far / near) / np.log(longer / shorter))
    is_slow = [drifts(channel[:, None], slow_share=_SLOW_SHARE) for channel in values.T]
    return (np.mean(powers, axis=0) > _WANDERING) & is_slow


def steps_and_jumps(values: Array) -> Array:
    """What can change in standardised channels that wander: their steps, on a level that only a jump moves."""
    steps = np.diff(values, axis=0, prepend=values[:1])
    is_jump = np.abs(steps) > np.maximum(_JUMP_STEPS * np.abs(steps).mean(axis=0), _JUMP_SPREAD)
    return steps * ~is_jump + (steps * is_jump).cumsum(axis=0)
