"""A series as the conceptors and the firing rates of small layers of units, which read it at several time scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.seeds import stream
from phasecast.numerics import kernel

Floats = NDArray[np.float32]

UNITS, TAPS, LEVELS = 16, 9, 4
CONCEPTOR_SIZE = (UNITS + 1) * (UNITS + 2) // 2 - 1  # a triangle for the units and a constant, whose own entry is fixed
RATES_SIZE = 2 * LEVELS * UNITS
_APERTURE = 10.0
_CHANNELS_A_UNIT = 3
_LEVEL_SEEING = 6  # one unit in so many answers to the level; the others' weights add up to 0
_LONGEST_DELAY = 512
_SAMPLED_SERIES, _SAMPLED_STEPS = 24, 100


@storable("scale layers", "plans sources weights levels")
@dataclass(frozen=True, eq=False)
class ScaleLayers:
    """For each time scale, units that read a delay vector of the series, and as many that read one of its steps.

    A layer's plan is the stride between its windows, its delay in strides, and 1 if it reads steps.
    """

    plans: Indices  # (layers, 3)
    sources: Indices  # (layers, units, reads): the channels
    weights: Floats  # (layers, units, reads, taps)
    levels: Floats  # (layers, units, levels): quantiles of each unit's input, of which the first is its bias

    def __post_init__(self) -> None:
        count, reads = len(self.plans), self.sources.shape[-1]
        require_shapes(
            "the layers",
            plans=(self.plans, (count, 3)),
            sources=(self.sources, (count, UNITS, reads)),
            weights=(self.weights, (count, UNITS, reads, TAPS)),
            levels=(self.levels, (count, UNITS, LEVELS)),
        )
        if not ((self.plans[:, :2] >= 1) & (self.plans[:, :2] <= _LONGEST_DELAY)).all() or self.sources.min() < 0:
            raise InputError("A layer refers to a time scale or a channel that does not exist.")

    @classmethod
    def suited_to(cls, series: Sequence[Array], seed: int) -> ScaleLayers:
        """Scales up to the length of these standardised series, and units that their values spread evenly."""
        rng, channels = stream(seed, "scale layers"), series[0].shape[1]
        longest = np.clip(np.median([len(each) for each in series]) / (TAPS - 1), 2, _LONGEST_DELAY)
        paces = [(1, 1), (1, 2), *((1 << octave, delay) for octave in range(10) for delay in (3, 4))]
        plans = np.array([(*pace, steps) for pace in paces for steps in (0, 1) if pace[0] * pace[1] <= longest])
        plans = np.tile(plans, (1 + (channels > 4) + (channels > 12), 1))  # more channels need more units
        shape, reads = (len(plans), UNITS), min(channels, _CHANNELS_A_UNIT)
        sources = rng.random((*shape, channels)).argsort(axis=2)[..., :reads].copy()
        weights = rng.standard_normal((*shape, reads, TAPS))
        weights -= weights.mean(axis=3, keepdims=True) * (np.arange(UNITS) % _LEVEL_SEEING > 0)[:, None, None]
        weights *= (np.arange(reads) <= np.arange(UNITS)[:, None] % reads)[..., None]
        layers = cls(plans, sources, weights.astype(np.float32), np.zeros((*shape, LEVELS), np.float32))

        sampled = [_running_sums(series[index]) for index in rng.permutation(len(series))[:_SAMPLED_SERIES]]
        shares = (
            rng.permuted(np.broadcast_to(np.arange(LEVELS), layers.levels.shape), axis=2) + rng.random((*shape, 1))
        ) / LEVELS
        levels = np.empty(shares.shape)
        for layer in range(len(plans)):
            inputs = np.sort(
                np.hstack(
                    [layers._inputs(layer, sums, _SAMPLED_STEPS * _SAMPLED_SERIES // len(sampled)) for sums in sampled]
                )
            )
            spreads = inputs.std(axis=1, keepdims=True, dtype=np.float64) + 1e-6
            levels[layer] = np.take_along_axis(inputs, (shares[layer] * inputs.shape[1]).astype(int), axis=1) / spreads
            weights[layer] /= spreads[..., None]
        return replace(layers, weights=weights.astype(np.float32), levels=levels.astype(np.float32))

    def _inputs(self, layer: int, sums: Array, count: int) -> Floats:
        """Some of what the units of one layer receive from a series."""
        inputs = _unit_inputs(sums, self.plans[layer], self.sources[layer], self.weights[layer])
        return inputs[:, spread_evenly(np.arange(inputs.shape[1]), count)]

    def encode(self, series: Sequence[Array]) -> tuple[Floats, Floats, Floats]:
        """For each series and layer, its conceptor, its units' rates of firing and of switching, and their extremes."""
        shape = len(series), len(self.plans)
        conceptors, rates, extremes = (
            np.empty((*shape, size), np.float32) for size in (CONCEPTOR_SIZE, RATES_SIZE, 2 * UNITS)
        )
        for row, samples in enumerate(series):
            if samples.shape[1] <= self.sources.max():
                raise InputError("A layer refers to a time scale or a channel that does not exist.")
            _describe(
                _running_sums(samples),
                self.plans,
                self.sources,
                self.weights,
                self.levels,
                conceptors[row],
                rates[row],
                extremes[row],
            )
        return conceptors.reshape(len(series), -1), rates.reshape(len(series), -1), extremes.reshape(len(series), -1)


def _running_sums(samples: Array) -> Array:
    sums = np.zeros((samples.shape[1], len(samples) + 1))
    np.cumsum(samples.T, axis=1, out=sums[:, 1:])
    return sums


@kernel(reorder=True)
def _unit_inputs(sums: Array, plan: Indices, sources: Indices, weights: Floats) -> Floats:
    """(units, windows), from means over half of the delay. Beyond its ends, a series stays at its last mean."""
    stride, delay, of_steps = plan[0], plan[1], plan[2]
    length, margin, width = sums.shape[1] - 1, delay * (TAPS - 1) // 2, max(stride * delay // 2, 1)
    count = (length + stride - 1) // stride
    means = np.empty((len(sums), count + 2 * margin), np.float32)
    for channel in range(len(sums)):
        own, out = sums[channel], means[channel]
        for place in range(count):
            first = max(place * stride - width // 2, 0)
            stop = min(first + width, length)
            if of_steps:
                last = min(stop, length - 1)
                out[margin + place] = (own[last + 1] - own[last] - own[first + 1] + own[first]) / width
            else:
                out[margin + place] = (own[stop] - own[first]) / (stop - first)
        for place in range(margin):
            out[place] = 0.0 if of_steps else out[margin]
            out[margin + count + place] = 0.0 if of_steps else out[margin + count - 1]
    inputs = np.zeros((UNITS, count), np.float32)
    for unit in range(UNITS):
        total = inputs[unit]
        for read in range(sources.shape[1]):
            source, own_weights = means[sources[unit, read]], weights[unit, read]
            for tap in range(0, TAPS if own_weights[0] != 0 else 0, 3):
                a, b, c = own_weights[tap], own_weights[tap + 1], own_weights[tap + 2]
                x, y, z = source[tap * delay :], source[(tap + 1) * delay :], source[(tap + 2) * delay :]
                for place in range(count):
                    total[place] += a * x[place] + b * y[place] + c * z[place]
    return inputs


@kernel(reorder=True, borrow=True)
def _fire(inputs: Floats, levels: Floats, rates: Floats, extremes: Floats) -> None:
    """How often each unit is above each level and how often it crosses it. `inputs` then becomes the activity."""
    count, one = inputs.shape[1], np.float32(1)
    for unit in range(UNITS):
        own = inputs[unit]
        later = own[1:]
        for index in range(LEVELS):
            level, above, crossings = levels[unit, index], np.float32(0), np.float32(0)
            for place in range(count - 1):
                now, then = np.float32(own[place] > level), np.float32(later[place] > level)
                above += then
                crossings += abs(then - now)
            rates[2 * (unit * LEVELS + index)] = (above + (own[0] > level)) / count
            rates[2 * (unit * LEVELS + index) + 1] = np.sqrt(crossings / count)
        low = high = own[0]
        for place in range(count):
            low, high = min(low, own[place]), max(high, own[place])
        extremes[2 * unit], extremes[2 * unit + 1] = low, high
        bias = levels[unit, 0]
        for place in range(count):  # a sigmoid that, unlike tanh, is cheap in single precision
            drive = own[place] - bias
            own[place] = drive / np.sqrt(one + drive * drive)


@kernel(reorder=True, borrow=True)
def _factor_conceptor(activity: Floats, matrix: Array, out: Floats) -> None:
    """The Cholesky factor of ¬C⁻¹ = I + aperture² R, for a constant and the units, with the log of its diagonal."""
    gain = _APERTURE**2 / activity.shape[1]
    matrix[0, 0] = 1 + _APERTURE**2
    for row in range(UNITS):
        own, total = activity[row], np.float32(0)
        for place in range(len(own)):
            total += own[place]
        matrix[row + 1, 0] = gain * total
        for column in range(0, row + 1, 4):  # four sums at a time, which overlap
            a = b = c = d = np.float32(0)
            for place in range(len(own)):
                a += own[place] * activity[column, place]
                b += own[place] * activity[column + 1, place]
                c += own[place] * activity[column + 2, place]
                d += own[place] * activity[column + 3, place]
            entries = matrix[row + 1, column + 1 :]
            entries[0], entries[1], entries[2], entries[3] = gain * a, gain * b, gain * c, gain * d
        matrix[row + 1, row + 1] += 1
    filled = 0
    for column in range(UNITS + 1):
        pivot = max(matrix[column, column], 1.0)  # no pivot is smaller, but for rounding
        if column:
            out[filled] = np.log(pivot) / 2
            filled += 1
        for row in range(column + 1, UNITS + 1):
            out[filled] = share = matrix[row, column] / pivot
            filled += 1
            for other in range(column + 1, row + 1):
                matrix[row, other] -= share * matrix[other, column]


@kernel
def _describe(
    sums: Array,
    plans: Indices,
    sources: Indices,
    weights: Floats,
    levels: Floats,
    conceptors: Floats,
    rates: Floats,
    extremes: Floats,
) -> None:
    matrix = np.empty((UNITS + 1, UNITS + 1))
    for layer in range(len(plans)):
        activity = _unit_inputs(sums, plans[layer], sources[layer], weights[layer])
        _fire(activity, levels[layer], rates[layer], extremes[layer])
        _factor_conceptor(activity, matrix, conceptors[layer])
