"""What a record is like before any law is known: its smooth course, its noise and its time scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.record import Record
from phasecast.dynamics.spline import Chain, Spline, noise_weights
from phasecast.phase_space.signal import noise_levels

_FEW_VALUES = 1500
_NOISE_FLOOR = 0.75
_BRIDGED = 0.2  # of a period: a spline still follows the signal through a gap this long


@dataclass(frozen=True, eq=False)
class Outline:
    """A record, with the weights of its noise, and each channel's most likely splines of order 1, 2 and 3."""

    record: Record
    splines: list[list[Spline]]

    @classmethod
    def of(cls, record: Record) -> Outline:
        outline = cls._with_weights(record)
        # A spline misses spikes, which only in a short record could not pass for noise that grows with the signal.
        weights = noise_weights(record, outline.path) if record.count < _FEW_VALUES else record.weights
        return (
            outline if np.array_equal(weights, record.weights) else cls._with_weights(replace(record, weights=weights))
        )

    @classmethod
    def _with_weights(cls, record: Record) -> Outline:
        return cls(
            record, [[Chain(record, at, order).spline() for order in (1, 2, 3)] for at in range(record.channels)]
        )

    @cached_property
    def smoothest(self) -> list[Spline]:
        return [min(orders[1:], key=lambda each: each.loss) for orders in self.splines]

    @property
    def path(self) -> Array:
        return np.column_stack([each.derivatives[:, 0] for each in self.smoothest])

    @property
    def noise(self) -> Array:
        """Each channel's variance. A spline that must follow spikes takes the noise for signal, so it has a floor."""
        floors = [
            noise_levels(each[~np.isnan(each)]) if np.isfinite(each).sum() > _FEW_VALUES / 10 else 0.0
            for each in self.record.values.T
        ]
        return np.maximum([each.noise for each in self.smoothest], (_NOISE_FLOOR * np.array(floors)) ** 2)

    @property
    def loss(self) -> float:
        """Minus the log likelihood of the record without a law."""
        return sum(min(each.loss for each in orders) for orders in self.splines)

    @property
    def unpredicted(self) -> Array:
        """The share of each channel's variance that its spline cannot foretell one sample ahead."""
        losses = np.array([each.loss for each in self.smoothest])
        return np.exp(2 * losses / self.record.observed.sum(axis=0) - 1) / self.record.spread**2

    @property
    def is_rough(self) -> bool:
        """Whether every channel is more like a random walk than like a curve."""
        return all(
            orders[0].loss < each.loss - log(self.record.count)
            for orders, each in zip(self.splines, self.smoothest, strict=True)
        )

    @cached_property
    def period(self) -> float:
        """In usual steps: that of a sine with the same spread and the same speed."""
        sizes = np.array(
            [[each.derivatives[:, 0].std(), np.sqrt(np.mean(each.derivatives[:, 1] ** 2))] for each in self.smoothest]
        )
        periods = 2 * np.pi * sizes[:, 0] / (sizes[:, 1] * self.record.usual_step + 1e-300)
        # A spline that explains little takes the signal itself for noise.
        return float(np.median(np.where(self.unpredicted > 0.8, 4.0, periods)).clip(4, len(self.record)))

    def without_long_gaps(self) -> Outline:
        """Split at each long gap of any channel or, if that leaves too little, at those of all channels at once."""
        record, longest = self.record, _BRIDGED * self.period
        every = np.all([record.gap_lengths(channel) <= longest for channel in range(record.channels)], axis=0)
        some = record.gap_lengths() <= longest
        kept = every if every.sum() > some.sum() / 2 else some
        if kept.all() or np.count_nonzero(kept[1:] & kept[:-1]) < kept.sum() / 2:
            return self
        return self._with_weights(record.taken(np.flatnonzero(kept)))
