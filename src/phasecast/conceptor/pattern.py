"""What the default memory keeps of a pattern: its conceptor, its units, and a state to start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.seeds import stream
from phasecast.conceptor.drives import CircleDrive, WindowDrive
from phasecast.conceptor.loop import Loop
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.signals import Signal

KINDS = {
    "waveform": "its waveform repeats",
    "dynamics": "it runs by itself and never quite repeats",
    "cycle": "a typical stretch of it repeats",
    "noise-driven": "noise drives it, as a fresh stretch with its spectrum",
}
WASHOUT = 50


@storable("signal frame", "centre spread limits")
@dataclass(frozen=True, eq=False)
class Frame:
    """How a signal is standardised, and the range that it keeps to: a row of lows and one of highs, standardised."""

    centre: Array
    spread: Array
    limits: Array

    def __post_init__(self) -> None:
        shape = (len(self.centre),)
        require_shapes("a pattern", spread=(self.spread, shape), limits=(self.limits, (2, *shape)))

    @classmethod
    def of(cls, values: Array, margin: float = 0.1) -> Frame:
        """The limits lie a `margin` beyond the range, but not below zero if the values never do."""
        centre, spread = centre_and_spread(values)
        spread = np.where(spread > 0, spread, 1.0)
        low, high, zero = (np.array([values.min(axis=0), values.max(axis=0), 0 * centre]) - centre) / spread
        floor = np.where(low >= zero, zero + 1e-12 * (high - low), -np.inf)
        return cls(
            centre, spread, np.array([np.maximum(low - margin * (high - low), floor), high + margin * (high - low)])
        )

    def scale(self, signal: Signal) -> Signal:
        return signal.scaled(self.centre, self.spread)

    def clip(self, scaled: Array) -> Array:
        return np.clip(scaled, *self.limits)

    def restore(self, scaled: Array) -> Array:
        return self.clip(scaled) * self.spread + self.centre

    def reaches(self, scaled: Signal, slack: float = 0.0) -> bool:
        """Whether a scaled signal is of this size and level, with `slack` for noise."""
        low, high = self.limits
        inside = np.mean(np.abs(scaled.values - (low + high) / 2) <= 0.51 * (high - low) + slack + 1e-12)
        return bool(inside > 0.9 and scaled.spread > 0.01 * np.mean(high - low))


@storable("held pattern", "axes strengths start frame drive kind errors")
@dataclass(frozen=True, eq=False)
class Pattern:
    """A conceptor by its eigenvectors `axes` and eigenvalues `strengths`, with `start` in their coordinates.

    `drive` puts the network in the state of a cue. `kind`, a key of `KINDS`, says what comes back. `errors` says how
    far that is from the original: the share of the power that is misplaced, the error of the peaks, and a cost that
    also counts levels and shape.
    """

    axes: Array  # (rank, units)
    strengths: Array
    start: Array
    frame: Frame
    drive: WindowDrive | CircleDrive
    kind: str
    errors: tuple[float, float, float] = (np.nan,) * 3

    def __post_init__(self) -> None:
        shape = (len(self.axes),)
        require_shapes("a pattern", strengths=(self.strengths, shape), start=(self.start, shape))

    @property
    def cost(self) -> float:
        return self.errors[2]

    @cached_property
    def reads(self) -> Array:
        return self.strengths[:, None] * self.axes

    def loop(self, network: LoadedNetwork) -> Loop:
        return network.loop(self.axes, self.reads).start(self.start)

    def driven(self, network: LoadedNetwork) -> Loop:
        """The loop that takes the inputs of `drive`."""
        return network.loop(self.axes, self.reads, self.drive.inputs).start(self.start)

    def run(self, network: LoadedNetwork, steps: int, seed: int) -> Array:
        """`steps` standardised samples from `start` on. A longer run begins with a shorter one."""
        return self.frame.clip(self.loop(network).run(steps, stream(seed, "kicks")))


@storable("pattern family", "axes frame drive")
@dataclass(frozen=True, eq=False)
class Family:
    """The subspace on which one regression has loaded several similar patterns, and so those between them."""

    axes: Array
    frame: Frame
    drive: WindowDrive

    def follow(self, network: LoadedNetwork, scaled: Signal) -> Array:
        """The states, on `axes`, that a scaled signal drives."""
        return network.loop(self.axes, self.axes, self.drive.inputs).follow(self.drive(scaled.values))
