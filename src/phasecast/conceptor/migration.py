"""Default memories of format 1, as one network with a symmetric conceptor for each pattern.

Such a memory had a leak, limits and weights D for each subspace, and gates that were not symmetric: in the coordinates
u of a pattern, u ← reads ((1 − leak) axesᵀ u + leak r). Here each pattern gets a block of units that work in the linear
part of tanh, and a projection whose state is a tiny multiple of u. The network then runs as the old one did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.drives import WindowDrive
from phasecast.conceptor.families import load_family
from phasecast.conceptor.managed import ManagedStore
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import Frame, Pattern
from phasecast.conceptor.signals import Signal
from phasecast.reservoir import Reservoir

_TINY = 1e-7  # at which tanh is linear, and the projection's rows are orthonormal, to about 1e-12
_SAMPLES = 1000


@storable("compartment", "centre spread leak axes feedback limits")
@dataclass(frozen=True, eq=False)
class Compartment:
    """Orthonormal `axes`, D on them, and how signals entered: as (x − centre) / spread, at the pace `leak`."""

    centre: Array
    spread: Array
    leak: float
    axes: Array
    feedback: Array
    limits: Array

    def __post_init__(self) -> None:
        require_shapes("a compartment", feedback=(self.feedback, (len(self.centre), len(self.axes))))


@storable("stored pattern", "compartment axes reads start noise kind cost")
@dataclass(frozen=True, eq=False)
class GatedPattern:
    """The gate axesᵀ reads. `noise` turned standard normal values into a kick on each prediction."""

    compartment: int
    axes: Array
    reads: Array
    start: Array
    noise: Array
    kind: str
    cost: float = 0.0


@storable("managed store", "reservoir seed compartments patterns")
class CompartmentStore:
    """A record that is only read."""

    @staticmethod
    def from_record(
        reservoir: Reservoir, seed: int, compartments: Sequence[Compartment], patterns: Sequence[GatedPattern]
    ) -> ManagedStore:
        channels, sizes = (
            reservoir.channels,
            [len(old.axes) + len(old.noise) * bool(old.noise.any()) for old in patterns],
        )
        fresh = LoadedNetwork.empty(reservoir.links, channels, seed).reservoir.inputs[:, : reservoir.units]
        store = ManagedStore(
            LoadedNetwork.around(Reservoir(reservoir.links, fresh, reservoir.bias), channels, sum(sizes)), seed
        )
        for old, first in zip(patterns, reservoir.units + np.cumsum([0, *sizes]), strict=False):
            store = _with_block(store, reservoir, compartments[old.compartment], old, first)
        # A compartment of several patterns also recalled the waveforms between them, as a family does.
        for index in range(len(compartments)):
            members = [new for old, new in zip(patterns, store.patterns, strict=True) if old.compartment == index]
            signals = [Signal.of(store.run(pattern, _SAMPLES), "a pattern", 1) for pattern in members]
            if loaded := load_family(store.network, signals, seed):
                store = replace(store, network=loaded[0], families=(*store.families, loaded[1]))
        return store


def _with_block(
    store: ManagedStore, reservoir: Reservoir, home: Compartment, old: GatedPattern, first: int
) -> ManagedStore:
    """The store with an old pattern, whose block begins at the unit `first`. A noisy one also carries its kicks."""
    network, rank, channels, shared = store.network, len(old.axes), reservoir.channels, reservoir.units
    kicks = old.noise.T[: channels * old.noise.any()]
    size, units = rank + len(kicks), network.units
    block = np.eye(size, units, first)
    axes = block.copy()
    axes[:rank, :shared] = _TINY * home.leak * old.reads
    axes[rank:, -channels:] = _TINY * kicks

    # New inputs: the old prediction with its limits, and u, which acts through the old links and on its own block.
    recurrent = np.pad((reservoir.links.matrix @ old.axes.T).T, ((0, 0), (0, units - shared)))
    recurrent += _TINY * (
        (1 - home.leak) * old.axes @ old.reads.T @ block[:rank] - (network.reservoir.links.matrix @ axes[:rank].T).T
    )
    signal_inputs = len(network.feedback) + np.arange(channels)
    network = network.with_inputs(np.pad(reservoir.inputs, ((0, 0), (0, units - shared))), home.limits).with_inputs(
        recurrent
    )
    prediction = np.hstack([home.feedback @ home.axes @ old.axes.T, np.eye(channels, len(kicks))]) @ block / _TINY
    feedback = network.feedback.copy()
    feedback[signal_inputs[0] :] = np.vstack([prediction, block[:rank] / _TINY])

    def scaled_by(scale: Array) -> ManagedStore:
        readout, claimed = network.readout + prediction / scale[:, None], np.vstack([network.claimed, block])
        frame = Frame(home.centre, home.spread * scale, home.limits / scale)
        drive = WindowDrive(signal_inputs, np.diag(scale)[None], 1, np.zeros(channels))
        start = _TINY * np.pad(old.start, (0, len(kicks)))
        pattern = Pattern(axes, np.ones(size), start, frame, drive, old.kind, (np.nan, np.nan, old.cost))
        loaded = replace(network, feedback=feedback, readout=readout, claimed=claimed)
        return replace(store, network=loaded, patterns=(*store.patterns, pattern))

    unscaled = scaled_by(np.ones(channels))
    spread = unscaled.patterns[-1].run(unscaled.network, _SAMPLES, store.seed).std(axis=0)
    return scaled_by(np.where(spread > 1e-12, spread, 1.0))
