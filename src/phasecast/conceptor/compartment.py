"""How the default memory divides its state space, and what it keeps of a pattern.

The input simulation D is free to differ between independent subspaces. A compartment is one such subspace with D's
coordinates on it. Later loading claims other dimensions and never rewrites these, so it cannot disturb a pattern.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.seeds import stream
from phasecast.conceptor.algebra import principal_axes
from phasecast.conceptor.loop import Loop
from phasecast.conceptor.signals import Signal
from phasecast.numerics import Ridge
from phasecast.reservoir import Reservoir

KINDS = {
    "waveform": "its waveform repeats",
    "dynamics": "it runs by itself and never quite repeats",
    "cycle": "a typical stretch of it repeats",
    "noise-driven": "noise drives it, as a fresh stretch with its spectrum",
}
_WASHOUT = 50
_STEADYING_ROWS = 320
_MAX_STEADYING_STEPS = 1500
_STEADYING_RIDGE = 1e-9


@storable("compartment", "centre spread leak axes feedback limits")
@dataclass(frozen=True, eq=False)
class Compartment:
    """Orthonormal `axes`, D on them, and how signals enter: as (x − centre) / spread, at the pace `leak`."""

    centre: Array
    spread: Array
    leak: float
    axes: Array  # (size, units)
    feedback: Array  # (channels, size)
    limits: Array  # of scaled signals: a row of lows and one of highs

    def __post_init__(self) -> None:
        channels = len(self.centre)
        require_shapes(
            "a compartment",
            spread=(self.spread, (channels,)),
            feedback=(self.feedback, (channels, len(self.axes))),
            limits=(self.limits, (2, channels)),
        )

    def loop(self, reservoir: Reservoir, axes: Array | None = None, reads: Array | None = None) -> Loop:
        """The network with the conceptor axesᵀ reads in its loop or, without one, the whole compartment open."""
        feedback = self.feedback if axes is None else self.feedback_on(axes)
        paced = replace(reservoir, leak=self.leak)
        return Loop(paced, self.axes if axes is None else axes, feedback, reads=reads, limits=self.limits)

    def feedback_on(self, axes: Array) -> Array:
        return self.feedback @ self.axes @ axes.T

    def scale(self, signal: Signal) -> Signal:
        return signal.scaled(self.centre, self.spread)

    def restore(self, scaled: Array) -> Array:
        return scaled * self.spread + self.centre


@storable("stored pattern", "compartment axes reads start noise kind cost")
@dataclass(frozen=True, eq=False)
class Pattern:
    """A conceptor, axesᵀ reads, whose range lies in a compartment, and a state on the pattern to start from.

    `noise` turns standard normal values into the part of each step that the past does not predict. It is 0 for a
    pattern that sustains itself. `kind`, a key of `KINDS`, says what comes back, and `cost` how far that is
    from the original in spectrum, levels and shape.
    """

    compartment: int
    axes: Array  # (rank, units)
    reads: Array
    start: Array
    noise: Array  # (channels, channels)
    kind: str
    cost: float = 0.0

    def __post_init__(self) -> None:
        require_shapes(
            "a pattern",
            reads=(self.reads, self.axes.shape),
            start=(self.start, (len(self.axes),)),
            noise=(self.noise, (len(self.noise),) * 2),
        )

    def run(self, reservoir: Reservoir, compartment: Compartment, steps: int, seed: int) -> Array:
        """`steps` scaled samples from `start` on. A longer run begins with a shorter one."""
        loop = compartment.loop(reservoir, self.axes, self.reads).start(self.start)
        if not self.noise.any():
            return loop.run(steps)
        return loop.run(steps, stream(seed, "kicks").standard_normal((steps, len(self.noise))) @ self.noise)


@dataclass(frozen=True, eq=False)
class Response:
    """The states of a network that followed a scaled signal, and the times from which a step may be learned."""

    signal: Signal
    states: Array
    times: Indices

    @classmethod
    def of(cls, signal: Signal, states: Array, leak: float) -> Response:
        return cls(signal, states, signal.settled(min(round(_WASHOUT / leak), 2 * len(signal) // 5)))

    def rows(self, count: int) -> Array:
        """Up to `count` states, each with the sample that follows it."""
        times = self.times
        if len(times) > count:  # an even stride could fall in step with the period
            times = np.random.default_rng(0).choice(times, count, replace=False)
        return np.column_stack([self.states[times], self.signal.values[times + 1]])

    def residuals(self, feedback: Array) -> Array:
        return self.signal.values[self.times + 1] - self.states[self.times] @ feedback.T

    def error(self, feedback: Array) -> float:
        """The NRMSE of the one-step predictions."""
        return float(np.sqrt(np.mean(self.residuals(feedback) ** 2))) / self.signal.spread


def silence(reservoir: Reservoir) -> Array:
    """Input that brings a reservoir to rest. A weak signal would drown in the transient from any other start."""
    return np.zeros((round(2 * _WASHOUT / max(reservoir.leak, 0.005)), reservoir.channels))


def follow(reservoir: Reservoir, compartment: Compartment, signals: Sequence[Signal]) -> list[Response]:
    """How the open compartment responds to each scaled signal."""
    loop = compartment.loop(reservoir)
    rest = loop.follow(silence(replace(reservoir, leak=compartment.leak)))[-1]
    return [Response.of(signal, loop.start(rest).follow(signal.values), compartment.leak) for signal in signals]


def steadied(
    reservoir: Reservoir, compartment: Compartment, index: int, response: Response, floor: float, perturbation: float
) -> Pattern:
    """`steadied_on` the axes whose energy, against the largest, is above `floor`. It starts where the response ends."""
    times = response.times[-_MAX_STEADYING_STEPS:]
    energies, directions = principal_axes(response.states[times])
    directions = directions[energies > floor * energies[0]]
    axes, states = directions @ compartment.axes, response.states @ directions.T
    times = np.resize(times, max(len(times), _STEADYING_ROWS))
    pattern = steadied_on(reservoir, compartment, index, axes, states[times], states[times + 1], perturbation)
    return replace(pattern, start=states[-1].copy())


def steadied_on(
    reservoir: Reservoir,
    compartment: Compartment,
    index: int,
    axes: Array,
    states: Array,
    following: Array,
    perturbation: float,
) -> Pattern:
    """The conceptor with the range `axes` that holds the loop on the path from each of `states` to its `following`.

    A conceptor is the regression of states on noisy copies of themselves. With equal noise in all directions it is
    R (R + α⁻² I)⁻¹, which lets the loop drift to neighbouring patterns. Here the noise is what a small error in the
    loop's own state has become one step later, so the regression undoes just such errors.
    """
    errors = np.random.default_rng(0).standard_normal(states.shape) * np.sqrt(np.mean(states**2, axis=0))
    received = compartment.loop(reservoir, axes).ungated(states + perturbation * errors)
    regression = Ridge(reservoir.units, len(axes), "cholesky").add(np.column_stack([received, following]))
    reads = regression.solve(_STEADYING_RIDGE * compartment.leak**2 * len(states)).T
    return Pattern(index, axes, reads, following[-1].copy(), np.zeros((reservoir.channels,) * 2), "waveform")
