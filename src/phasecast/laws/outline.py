"""What a record is like before any law is known: its smooth course, its noise and its time scale."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.record import Record
from phasecast.dynamics.spline import Chain, Spline, noise_weights
from phasecast.phase_space.signal import NOISE_ORDER, QUIET_ORDER, QUIET_SHARE, noise_levels

_FEW_VALUES = 1500
_FEW_NODES = 60
_NOISE_FLOOR, _NOISE_CEILING = 0.75, 2.0  # times the noise that differences show
_MOSTLY_NOISE = 0.5
ROUGH = 0.7
_CLEAN = 3e-4  # noise, as a share of the spread
_SHARE, _CLEAN_SHARE = 0.002, 0.025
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
        is_same = np.array_equal(weights, record.weights)
        return outline if is_same else cls._with_weights(replace(record, weights=weights))

    @classmethod
    def _with_weights(cls, record: Record) -> Outline:
        # A spline may take narrow spikes for noise and, in a few dozen samples, a whole oscillation.
        limits = np.maximum(2 * _NOISE_CEILING * _differenced_noise(record), _MOSTLY_NOISE * record.spread) ** 2
        if len(record) < _FEW_NODES:
            limits = (_NOISE_CEILING * _differenced_noise(record)) ** 2
        elif record.count >= _FEW_VALUES:
            limits = (2 * _NOISE_CEILING * quiet_noise(record)) ** 2
        chains = [[Chain(record, channel, order) for order in (1, 2, 3)] for channel in range(record.channels)]
        pairs = zip(chains, limits, strict=True)
        return cls(
            record,
            [[walk.spline(), *(each.spline(limit or np.inf) for each in rest)] for (walk, *rest), limit in pairs],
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
        floors = _NOISE_FLOOR * _differenced_noise(self.record) * (len(self.record) >= _FEW_NODES)
        return np.maximum([each.noise for each in self.smoothest], floors**2)

    @property
    def loss(self) -> float:
        """Minus the log likelihood of the record without a law."""
        return sum(min(each.loss for each in orders) for orders in self.splines)

    @cached_property
    def is_clean(self) -> bool:
        return len(self.record) >= _FEW_NODES and bool((quiet_noise(self.record) < _CLEAN * self.record.spread).all())

    @property
    def price_share(self) -> float:
        """Without noise to hide them, even an integrator's errors would buy many terms."""
        return _CLEAN_SHARE if self.is_clean else _SHARE

    @cached_property
    def roughness(self) -> Array:
        """One less each channel's correlation from sample to sample."""
        steps = (np.diff(each[~np.isnan(each)]) for each in self.record.values.T)
        return np.array([np.mean(each**2) for each in steps]) / (2 * self.record.spread**2)

    @cached_property
    def period(self) -> float:
        return float(np.median(self.periods).clip(4, len(self.record)))

    @cached_property
    def periods(self) -> Array:
        """Each channel's, in usual steps: that of a sine with the same spread and the same speed."""
        sizes = np.array(
            [[each.derivatives[:, 0].std(), np.sqrt(np.mean(each.derivatives[:, 1] ** 2))] for each in self.smoothest]
        )
        periods = 2 * np.pi * sizes[:, 0] / (sizes[:, 1] * self.record.usual_step + 1e-300)
        return np.where(self.roughness > ROUGH, 4.0, periods)

    def without_long_gaps(self) -> Outline:
        """Split at each long gap of any channel or, if that leaves too little, at those of all channels at once."""
        record, longest = self.record, _BRIDGED * self.period
        every = np.all([record.gap_lengths(channel) <= longest for channel in range(record.channels)], axis=0)
        some = record.gap_lengths() <= longest
        kept = every if every.sum() > some.sum() / 2 else some
        if kept.all() or np.count_nonzero(kept[1:] & kept[:-1]) < kept.sum() / 2:
            return self
        return self._with_weights(record.taken(np.flatnonzero(kept)))


def _differenced_noise(record: Record, order: int = NOISE_ORDER, share: float = 0.5) -> Array:
    """Each channel's standard deviation, or 0 where it has too few samples."""
    channels = (each[~np.isnan(each)] for each in record.values.T)
    return np.array([noise_levels(each, order, share) if len(each) > order else 0.0 for each in channels])


def quiet_noise(record: Record) -> Array:
    """The noise of a long record, as it shows between any spikes."""
    return _differenced_noise(record, QUIET_ORDER, QUIET_SHARE)
