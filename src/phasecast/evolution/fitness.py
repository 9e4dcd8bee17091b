"""A network's fitness on its training rows, from cached activations: a trial recomputes only the units that it changes.

Rows are kept in blocks that fit the first-level cache, with the rows on the contiguous axis. Blocks are padded to whole
vectors, and the constant signal is 0 in the padding, which so adds nothing to any sum.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.evolution.network import LINEAR, LOGISTIC, OUTPUTS, Architecture, activate
from phasecast.numerics import kernel, logistic, tanh

_MAX_BLOCK = 512
_LANES = 32  # the rows that one turn of a vectorised loop takes, at most
_CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Problem:
    """Fitness is the RMSE times (1 + mean squared weight) ^ (penalty × weights / (2 rows)); lower is better.

    This is the posterior under a Student prior on the weights and an unknown noise level. The penalty restrains a
    network on noisy rows, and costs one on exact rows next to nothing.
    """

    architecture: Architecture
    inputs: Array
    targets: Array
    penalty: float = 0.0

    def on(self, rows: Mask | Indices) -> Problem:
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])


class Cache(NamedTuple):
    """The state of one network on all rows."""

    weights: Array
    signals: Array  # (blocks, inputs + 1 + hidden, rows)
    drives: Array  # (blocks, hidden + 1, rows): each unit's weighted sum, the output unit's last
    targets: Array  # (blocks, rows)
    scratch: Array  # (2, rows)
    rows: int
    output: int
    exponent: float


def _aligned_zeros(*shape: int) -> Array:
    """A vector load that straddles two cache lines costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE // 8)
    start = -buffer.ctypes.data % _CACHE_LINE // 8
    return buffer[start : start + size].reshape(shape)


def new_cache(problem: Problem) -> Cache:
    """A cache that awaits `load`."""
    net, rows = problem.architecture, len(problem.targets)
    blocks = math.ceil(rows / _MAX_BLOCK)
    width = _LANES * math.ceil(rows / (blocks * _LANES))
    signals, targets = _aligned_zeros(blocks, net.inputs + 1 + net.hidden, width), _aligned_zeros(blocks, width)
    block, place = np.divmod(np.arange(rows), width)
    signals[block, : net.inputs, place], signals[block, net.inputs, place] = problem.inputs, 1.0
    targets[block, place] = problem.targets
    drives, scratch = _aligned_zeros(blocks, net.hidden + 1, width), _aligned_zeros(2, width)
    exponent = problem.penalty * net.size / (2 * rows)
    return Cache(np.zeros(net.size), signals, drives, targets, scratch, rows, OUTPUTS.index(net.output), exponent)


def load(cache: Cache, weights: Array) -> float:
    """Compute the cache afresh, free of the rounding errors that changes have piled up, and return the fitness."""
    weights = weights.copy()
    cache.weights[:] = cache.drives[:] = 0.0
    cache.signals[:, 1 - cache.drives.shape[1] :] = 0.5
    score(cache, weights, 0, len(weights), True)
    return score(cache, weights, 0, 0, False)


@kernel(inline=True, reorder=True, borrow=True)
def score(cache: Cache, trial: Array, first: int, last: int, keep: bool) -> float:
    """The fitness of `trial`, which differs from the cached weights at most in `first:last`.

    With `keep`, the trial is cached instead, and the result is NaN: its fitness is known by then, and costs a third.
    """
    weights, signals, drives, targets, scratch, rows, output, exponent = cache
    blocks, count, width = signals.shape
    hidden = drives.shape[1] - 1
    fan = count - hidden
    to_signal = count - len(weights)  # the output unit's weight k belongs to signal k + to_signal
    total, fresh, squares = scratch[0], scratch[1], 0.0
    for block in range(blocks):
        signal, drive, target = signals[block], drives[block], targets[block]
        for i in range(width):
            total[i] = drive[hidden, i]
        # The output unit's new weights go on the old activations; a changed unit then adds its difference.
        for k in range(max(first, hidden * fan), last):
            change, source = trial[k] - weights[k], signal[k + to_signal]
            if change != 0:
                for i in range(width):
                    total[i] += change * source[i]
        for unit in range(first // fan, min((last + fan - 1) // fan, hidden)):
            changed, incoming, activation = False, drive[unit], signal[fan + unit]
            for k in range(max(first, unit * fan), min(last, (unit + 1) * fan)):
                change, source = trial[k] - weights[k], signal[k - unit * fan]
                if change != 0 and changed:
                    for i in range(width):
                        fresh[i] += change * source[i]
                elif change != 0:
                    changed = True
                    for i in range(width):
                        fresh[i] = incoming[i] + change * source[i]
            outgoing = trial[fan + unit - to_signal]
            if changed and keep:
                for i in range(width):
                    value = logistic(fresh[i])
                    total[i] += outgoing * (value - activation[i])
                    incoming[i], activation[i] = fresh[i], value
            elif changed:
                for i in range(width):
                    total[i] += outgoing * (logistic(fresh[i]) - activation[i])
        if keep:
            for i in range(width):
                drive[hidden, i] = total[i]
            continue
        present = signal[fan - 1]
        if output == LINEAR:
            for i in range(width):
                squares += (total[i] * present[i] - target[i]) ** 2
        elif output == LOGISTIC:
            for i in range(width):
                squares += (logistic(total[i]) * present[i] - target[i]) ** 2
        else:
            for i in range(width):
                squares += (tanh(total[i]) * present[i] - target[i]) ** 2
    if keep:
        for k in range(first, last):
            weights[k] = trial[k]
        return math.nan
    fitness = math.sqrt(squares / rows)
    if exponent:
        size = 0.0
        for k in range(len(trial)):
            size += trial[k] ** 2
        fitness *= (1 + size / len(trial)) ** exponent
    return fitness if fitness < math.inf else math.inf


@kernel(reorder=True, borrow=True)
def linearise(cache: Cache, block: int, rows: Array) -> float:
    """Fill `rows` with a block's [J, residuals, J weights], where J is the Jacobian. Return its squared error."""
    weights, signals, drives, targets, _, _, output, _ = cache
    count, size = signals.shape[1], len(weights)
    hidden = drives.shape[1] - 1
    fan, squares = count - hidden, 0.0
    for i in range(len(rows)):
        present, value = signals[block, fan - 1, i], activate(output, drives[block, hidden, i])
        slope = present * (1.0 if output == LINEAR else value * (1 - value) if output == LOGISTIC else 1 - value**2)
        for unit in range(hidden):
            activation = signals[block, fan + unit, i]
            back = slope * weights[size - hidden + unit] * activation * (1 - activation)
            for source in range(fan):
                rows[i, unit * fan + source] = back * signals[block, source, i]
        for k in range(hidden * fan, size):
            rows[i, k] = slope * signals[block, k + count - size, i]
        rows[i, size] = targets[block, i] - present * value
        squares += rows[i, size] ** 2
        along = 0.0
        for k in range(size):
            along += rows[i, k] * weights[k]
        rows[i, size + 1] = along
    return squares
