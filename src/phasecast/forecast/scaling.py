"""Between the user's units and the models', and the guard on what comes back."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Mask, centre_and_spread, complete_rows
from phasecast.base.model_file import require_shapes, storable

RECENT = 100  # the samples before an origin whose mean and range guard its forecast
_LARGEST = np.finfo(np.float64).max


@storable("scaling")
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
    def of(cls, samples: Array) -> "Scaling":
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

    def restore(self, scaled: Array, history: Array) -> Array:
        """Scaled values of the first channels in the user's units: finite, and not negative where none has been."""
        first = slice(scaled.shape[1])
        history = history[:, first]
        with np.errstate(over="ignore"):
            values = scaled * self.spread[first] + self.centre[first]
        values = np.where(self.constant[first], history[complete_rows(history)][-1], values)
        return np.clip(values, np.where(self._never_negative(history), 0.0, -_LARGEST), _LARGEST)

    def floor(self, history: Array) -> Array:
        """Each channel's least scaled value: that of zero, or none."""
        return np.where(self._never_negative(history), self.standardise(np.zeros(self.channels)), -np.inf)

    def _never_negative(self, history: Array) -> Mask:
        return np.minimum(self.low[: history.shape[1]], np.nanmin(history, axis=0)) >= 0

    def guard(self, forecasts: Array, histories: Array) -> Array:
        """`tamed`, for the first channels of this data."""
        spread = np.where(self.constant, np.inf, self.spread)
        return tamed(forecasts, histories, (self.high / spread - self.low / spread)[: forecasts.shape[2]], self.length)


def tamed(forecasts: Array, histories: Array, span: Array, length: int) -> Array:
    """Scaled forecasts (origins, leads, channels) made finite and plausible for `length` samples of range `span`.

    One that has run away falls back to its history's mean. None may leave the last value by more than a few ranges,
    a limit that widens with the lead so that a trend can go on.
    """
    forecasts = np.where(np.isfinite(forecasts), forecasts, histories.mean(axis=1, keepdims=True))
    span = np.maximum(span, np.ptp(histories, axis=1, keepdims=True))
    reach = span * (2 + 8 * np.arange(forecasts.shape[1])[:, None] / length)
    return np.clip(forecasts, histories[:, -1:] - reach, histories[:, -1:] + reach)
