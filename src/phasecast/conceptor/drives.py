"""What drives the reservoir while a pattern is learned or cued: a point in the pattern's phase space, and an offset."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.checks import check_count, check_real
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.algebra import principal_axes
from phasecast.conceptor.network import LoadedNetwork
from phasecast.phase_space.embedding import delay_windows

_TAPS = 24
_WINDOWS = 1500
_OFFSET = 0.3  # for a circle, of its radius: with a larger one, the network has a resting state besides the cycle


@storable("phase-space drive", "inputs projection delay constant")
@dataclass(frozen=True, eq=False)
class WindowDrive:
    """Feeds some `inputs` of a network with a projection of the signal's delay vector, plus a constant."""

    inputs: Indices
    projection: Array  # (dimension, channels, inputs)
    delay: int
    constant: Array

    def __post_init__(self) -> None:
        check_count("delay", self.delay)
        shape = *self.projection.shape[:2], len(self.inputs)
        require_shapes("a drive", projection=(self.projection, shape), constant=(self.constant, shape[2:]))

    @classmethod
    def of_samples(cls, network: LoadedNetwork, gain: float) -> WindowDrive:
        """Each channel on its own input. The reservoir's memory has to complete the state."""
        channels = network.channels
        projection = gain * np.eye(channels, channels + 1)[None]
        return cls(np.r_[:channels, len(network.feedback) - 1], projection, 1, np.r_[np.zeros(channels), _OFFSET])

    @classmethod
    def of_windows(cls, network: LoadedNetwork, values: Array, span: float, count: int, gain: float) -> WindowDrive:
        """The `count` leading principal components of the last `span` samples, the weaker ones raised half way."""
        delay = int(np.ceil(span / _TAPS))
        dimension = max(round(span / delay), 2)
        ends = spread_evenly(np.arange(dimension * delay, len(values)), _WINDOWS)
        energies, axes = principal_axes(delay_windows(values, ends, dimension, delay).reshape(len(ends), -1))
        energies, axes = energies[:count], axes[:count]
        projection = np.pad(gain * axes.T / (energies * energies[0]) ** 0.25, ((0, 0), (0, 1)))
        inputs = np.r_[network.channels + np.arange(len(axes)), len(network.feedback) - 1]
        constant = np.r_[np.zeros(len(axes)), _OFFSET]
        return cls(inputs, projection.reshape(dimension, network.channels, -1), delay, constant)

    @property
    def span(self) -> int:
        return (len(self.projection) - 1) * self.delay

    def __call__(self, values: Array) -> Array:
        """The inputs at each sample. Before the first sample, the signal counts as constant."""
        padded = np.pad(values, ((self.span, 0), (0, 0)), mode="edge")
        taps = (padded[tap * self.delay :][: len(values)] @ weights for tap, weights in enumerate(self.projection))
        return sum(taps, self.constant[None])


@storable("cycle drive", "inputs period radius is_locked")
@dataclass(frozen=True, eq=False)
class CircleDrive:
    """The phase space of a cycle: the circle that the first harmonic of a window of one period goes round."""

    inputs: Indices
    period: float
    radius: float
    is_locked: bool  # whether the network knows the whole samples alone, and keeps to them

    def __post_init__(self) -> None:
        check_real("period", self.period, above=0)
        require_shapes("a drive", inputs=(self.inputs, (3,)))

    @classmethod
    def on(cls, network: LoadedNetwork, period: float, radius: float, is_locked: bool) -> CircleDrive:
        return cls(
            np.array([network.channels, network.channels + 1, len(network.feedback) - 1]),
            float(period),
            radius,
            bool(is_locked),
        )

    def __call__(self, times: Array) -> Array:
        angles = 2 * np.pi * times / self.period
        return self.radius * np.column_stack([np.cos(angles), np.sin(angles), np.full(len(angles), _OFFSET)])
