"""Between the user's units and the models'."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Mask, centre_and_spread, complete_rows
from phasecast.base.model_file import require_shapes, storable

_LARGEST = np.finfo(np.float64).max


@storable("scaling", "centre spread low high length")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Each channel's centre, spread and range in the training data. A constant channel has spread 0."""

    centre: Array
    spread: Array
    low: Array
    high: Array
    length: int

    def __post_init__(self) -> None:
        arrays = {name: (getattr(self, name), (self.channels,)) for name in ("centre", "spread", "low", "high")}
        require_shapes("the scaling", **arrays)

    @classmethod
    def of(cls, samples: Array) -> Scaling:
        low, high = np.array([(np.nanmin(channel), np.nanmax(channel)) for channel in samples.T]).T
        return cls(*centre_and_spread(samples), low, high, len(samples))

    @property
    def channels(self) -> int:
        return len(self.centre)

    @property
    def constant(self) -> Mask:
        return self.spread == 0

    def standardise(self, samples: Array) -> Array:
        """Scale in place, and return the same array. A constant channel becomes 0."""
        samples -= self.centre
        samples /= np.where(self.constant, np.inf, self.spread)
        return samples

    def scaled(self, values: Array) -> Array:
        """A scaled copy of values of the first channels, which may be infinite. A constant channel is only shifted."""
        first = slice(values.shape[-1])
        with np.errstate(over="ignore"):
            return (values - self.centre[first]) / np.where(self.constant, 1.0, self.spread)[first]

    def restore(self, scaled: Array, history: Array) -> Array:
        """Scaled values of the first channels in the user's units, and finite."""
        first = slice(scaled.shape[1])
        history = history[:, first]
        with np.errstate(over="ignore"):
            values = scaled * self.spread[first] + self.centre[first]
        values = np.where(self.constant[first], history[complete_rows(history)][-1], values)
        return np.clip(values, -_LARGEST, _LARGEST)

    def restore_errors(self, scaled: Array, history: Array, deviations: float) -> Array:
        """Scaled errors (leads, first channels) in the user's units.

        A constant channel has none of its own, so it gets that many `deviations` of a walk with the history's steps.
        """
        errors = scaled * self.spread[: scaled.shape[1]]
        for channel in np.flatnonzero(self.constant[: scaled.shape[1]]):
            steps = np.diff(history[:, channel][~np.isnan(history[:, channel])], prepend=history[0, channel])
            errors[:, channel] = (
                deviations * np.hypot.reduce(steps) * np.sqrt(np.arange(1, len(errors) + 1) / len(steps))
            )
        return errors
