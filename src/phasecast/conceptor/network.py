"""The default memory's one network, and how it learns a pattern without touching those that it holds."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.seeds import stream
from phasecast.conceptor.loop import LoadedWeights, Loop, unbounded
from phasecast.reservoir import Links, Reservoir

PHASE_INPUTS = 6  # for coordinates of a reconstructed phase space. They follow an input for each channel
NOISE_GAIN = 1e-4  # from the noise units to the channels' inputs: so low that the network answers almost linearly
_BIAS_SCALE = 0.5
_LEAST_ANGLE = 1e-7  # between new axes and the claimed ones; below it, rounding errors would reach the output


@storable("conceptor network", "reservoir feedback readout limits claimed")
@dataclass(frozen=True, eq=False)
class LoadedNetwork:
    """A reservoir, the loaded weights D that predict its inputs, and a readout. All patterns share them.

    The last unit for each channel is a source of white noise, which only some conceptors let through. `claimed` has
    orthonormal rows that span these units and the ranges of all conceptors: it is their OR at an infinite aperture.
    """

    reservoir: Reservoir
    feedback: Array  # (inputs, units)
    readout: Array  # (channels, units)
    limits: Array  # of the predicted inputs: a row of lows and one of highs
    claimed: Array

    def __post_init__(self) -> None:
        inputs, units = self.reservoir.inputs.shape
        require_shapes(
            "the network",
            feedback=(self.feedback, (inputs, units)),
            readout=(self.readout, (self.channels, units)),
            limits=(np.nan_to_num(self.limits), (2, inputs)),
            claimed=(self.claimed, (len(self.claimed), units)),
        )

    @classmethod
    def empty(cls, links: Links, channels: int, seed: int) -> LoadedNetwork:
        """A network with no pattern, whose units are those of `links` and the noise units."""
        inputs = stream(seed, "inputs").standard_normal((channels + PHASE_INPUTS, links.units))
        bias = _BIAS_SCALE * stream(seed, "bias").standard_normal(links.units)
        return cls.around(Reservoir(links, inputs, bias), channels)

    @classmethod
    def around(cls, reservoir: Reservoir, channels: int, spare: int = 0) -> LoadedNetwork:
        """An unloaded network of this reservoir's units, `spare` ones without links, and the noise units."""
        links, added = reservoir.links, (0, spare + channels)
        links = replace(links, starts=np.pad(links.starts, added, mode="edge"))
        reservoir = Reservoir(links, np.pad(reservoir.inputs, ((0, 0), added)), np.pad(reservoir.bias, added))
        noise = np.eye(channels, links.units, links.units - channels)
        feedback = NOISE_GAIN * np.eye(reservoir.channels, channels) @ noise
        return cls(reservoir, feedback, noise, unbounded(reservoir.channels), noise)

    @property
    def units(self) -> int:
        return self.reservoir.units

    @property
    def channels(self) -> int:
        return len(self.readout)

    @property
    def free(self) -> int:
        return self.units - len(self.claimed)

    @property
    def quota(self) -> float:
        return 1 - self.free / (self.units - self.channels)

    @property
    def weights(self) -> LoadedWeights:
        return LoadedWeights(self.feedback, self.readout, self.limits)

    @property
    def unloaded(self) -> LoadedNetwork:
        """The network with no weights D, as new axes will find it but for their own."""
        return replace(self, feedback=np.zeros_like(self.feedback))

    def loop(self, axes: Array, reads: Array, given: Indices | None = None) -> Loop:
        """The network with the conceptor axesᵀ reads in its loop."""
        return Loop(self.reservoir, axes, self.weights.on(axes), reads=reads, given=given)

    def with_inputs(self, weights: Array, limits: Array | None = None) -> LoadedNetwork:
        """The network with more inputs, which nothing predicts yet."""
        limits = unbounded(len(weights)) if limits is None else limits
        return replace(
            self,
            reservoir=replace(self.reservoir, inputs=np.vstack([self.reservoir.inputs, weights])),
            feedback=np.vstack([self.feedback, np.zeros_like(weights)]),
            limits=np.hstack([self.limits, limits]),
        )

    def with_offset(self, seed: int) -> LoadedNetwork:
        """The network with one more random input. A new pattern holds it constant, which sets its states apart."""
        weights = stream(seed, f"offset {self.reservoir.channels}").standard_normal((1, self.units))
        return self.with_inputs(weights * (self.reservoir.bias != 0))

    def loaded(self, axes: Array, inputs: Indices, wanted: Array) -> LoadedNetwork | None:
        """The network whose weights on `axes` are `wanted`: a row for each of `inputs`, and then for each channel.

        This is Jaeger's incremental loading. The increment reads only what NOT of the claimed space lets through, so
        it is zero on every state that an earlier conceptor passes. None means that too little is let through.
        """
        unclaimed = axes
        for _ in range(2):  # the second pass removes what rounding has left
            unclaimed = unclaimed - unclaimed @ self.claimed.T @ self.claimed
        left, angles, basis = np.linalg.svd(unclaimed, full_matrices=False)
        if len(axes) > self.free or angles[-1] < _LEAST_ANGLE:
            return None
        basis = basis - basis @ self.claimed.T @ self.claimed
        weights, count = np.vstack([self.feedback, self.readout]), len(self.feedback)
        misses = -weights @ axes.T
        misses[np.r_[inputs, count : len(weights)]] += wanted
        weights = weights + misses @ (left / angles) @ basis
        return replace(
            self, feedback=weights[:count], readout=weights[count:], claimed=np.vstack([self.claimed, basis])
        )
