"""The default memory's content: a network, the patterns' conceptors, and the rules for loading and generating."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.progress import track
from phasecast.base.seeds import stream
from phasecast.conceptor.algebra import Conceptor
from phasecast.conceptor.attractor import Attractor
from phasecast.conceptor.cueing import aligned
from phasecast.conceptor.families import load_family, member, similar_groups
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import Family, Frame, Pattern
from phasecast.conceptor.signals import Signal
from phasecast.conceptor.storing import ROOMY, StorageSearch
from phasecast.phase_space.drift import drifts

_MAX_SAMPLES, _CYCLES_READ = 12_000, 30
_NEAREST = 2  # patterns that are tried in the place of a new one
_SETTLING, _WATCHED = 500, 1000  # steps of a morph


@storable("loaded store", "network seed patterns families")
@dataclass(frozen=True, eq=False)
class ManagedStore:
    """Never changes: loading gives a new store, so a refusal leaves the memory as it was."""

    network: LoadedNetwork
    seed: int
    patterns: tuple[Pattern, ...] = ()
    families: tuple[Family, ...] = ()

    def __post_init__(self) -> None:
        holdings: tuple[Pattern | Family, ...] = (*self.patterns, *self.families)
        for held in holdings:
            axes, centre = (held.axes, (len(held.axes), self.network.units)), (held.frame.centre, (self.channels,))
            require_shapes("a pattern", axes=axes, centre=centre)
            if not np.isin(held.drive.inputs, range(len(self.network.feedback))).all():
                raise InputError("A pattern refers to an input that does not exist.")

    @property
    def channels(self) -> int:
        return self.network.channels

    @property
    def quota(self) -> float:
        return self.network.quota

    @property
    def starts(self) -> Array:
        """A state on each pattern."""
        return np.array([pattern.start @ pattern.axes for pattern in self.patterns])

    def describe(self, index: int) -> tuple[str, float, float, float]:
        """A pattern's kind, the share of the state space that it spans, its fidelity and its peaks' error."""
        pattern = self.patterns[index]
        return pattern.kind, len(pattern.axes) / self.network.units, 1 - pattern.errors[0], pattern.errors[1]

    def conceptor(self, index: int) -> Conceptor:
        return Conceptor(self.patterns[index].axes.T @ self.patterns[index].reads)

    def loaded(self, signals: Mapping[str, Signal], n_jobs: int | None) -> ManagedStore:
        """A store that also holds these signals, keyed by their names in messages. Similar ones form a family."""
        readable = {name: _readable(signal, name) for name, signal in signals.items()}
        store = self
        with track("Storing the patterns", len(signals)) as report:
            for group in similar_groups(readable.values()):
                if loaded := load_family(store.network, group, self.seed):
                    store = replace(store, network=loaded[0], families=(*store.families, loaded[1]))
            for name, signal in readable.items():
                # A family's members keep their waveform better on axes of their own, while there is room.
                is_sparing = len(signals) == 1 or store.network.free < ROOMY
                store, pattern = store._with(signal, name, is_sparing, n_jobs)
                store = replace(store, patterns=(*store.patterns, pattern))
                report(1)
        return store

    def _with(self, signal: Signal, name: str, is_sparing: bool, n_jobs: int | None) -> tuple[ManagedStore, Pattern]:
        network, search = self.network, StorageSearch(self.network, self.seed)
        for family in self.families if is_sparing else ():
            if pattern := member(network, family, signal):
                return self, pattern
        for held in sorted(self.patterns, key=lambda held: _apart(held, signal))[:_NEAREST]:
            if pattern := search.serves(held, signal):
                return self, aligned(network, pattern, signal)[0] if pattern.kind == "waveform" else pattern
        if network.free > 1 and (attempt := search.alone(signal, n_jobs)):
            return replace(self, network=attempt.network), attempt.pattern
        if network.free < ROOMY:
            raise InputError(
                f"There is no room for {name}: {network.free} of {network.units} dimensions are free. The memory "
                "is unchanged. Store the patterns in a new memory with more units (--units)."
            )
        raise InputError(
            f"The network cannot regenerate {name}: its past predicts too little of it, or it changes its character. "
            "The memory is unchanged. Smooth away noise, store a longer and steadier stretch, or use more units."
        )

    def run(self, pattern: Pattern, steps: int, start: Array | None = None) -> Array:
        """The pattern's output in its own units, from the state `start` or from its own."""
        start = pattern.start if start is None else start
        if pattern.kind != "dynamics":
            return pattern.frame.restore(replace(pattern, start=start).run(self.network, steps, self.seed))
        loop = pattern.loop(self.network)
        if pattern not in self._attractors:
            self._attractors[pattern] = Attractor.traced_by(loop, pattern.frame.limits)
        return pattern.frame.restore(self._attractors[pattern].run(loop.start(start), steps))

    @cached_property
    def _attractors(self) -> dict[Pattern, Attractor]:
        return {}

    def gated(self, axes: Array, reads: Array, start: Array, steps: int) -> Array:
        """The standardised output under the conceptor axesᵀ reads."""
        return self.network.loop(axes, reads).start(start).run(steps, stream(self.seed, "kicks"))

    def generate(self, weights: Mapping[int, float], steps: int) -> Array:
        """The output under the conceptors' weighted sum. The weights add up to 1."""
        patterns, shares = [self.patterns[index] for index in weights], np.array(list(weights.values()))
        if len(patterns) == 1:
            return self.run(patterns[0], steps)
        is_alike = len({type(pattern.drive) for pattern in patterns}) == 1
        if is_alike and (morphed := self._morph(patterns, shares, steps)) is not None:
            return morphed
        logging.getLogger("phasecast").warning(
            "These patterns are too unlike for the network to run between them, so their outputs are added instead."
        )
        return np.tensordot(shares, [self.run(pattern, steps) for pattern in patterns], 1)

    def _morph(self, patterns: Sequence[Pattern], shares: Array, steps: int) -> Array | None:
        """The output of the loop with the mixed conceptor, or None if it dies down or leaves the patterns' range."""
        frames, inside = [pattern.frame for pattern in patterns], np.maximum(shares, 0) / np.maximum(shares, 0).sum()
        centre, spread = (inside @ [getattr(frame, field) for frame in frames] for field in ("centre", "spread"))
        reach = 1.5 * np.abs(shares).sum() * np.abs([frame.limits for frame in frames]).max(axis=(0, 1))
        axes = np.concatenate([pattern.axes for pattern in patterns])
        reads = np.concatenate([share * pattern.reads for share, pattern in zip(shares, patterns, strict=True)])
        leading = np.arange(len(shares)) == shares.argmax()
        start = np.concatenate([lead * pattern.start for lead, pattern in zip(leading, patterns, strict=True)])
        output = self.gated(axes, reads, start, _SETTLING + max(steps, 4 * _WATCHED))[_SETTLING:]
        is_alive = (output[-_WATCHED:].std(axis=0) > 0.02 * reach).any() and (abs(output) <= reach + 1e-9).all()
        return output[:steps] * spread + centre if is_alive else None


def _apart(pattern: Pattern, signal: Signal) -> float:
    """How far a signal's level and range are from those of a pattern."""
    frame = Frame.of(pattern.frame.scale(signal).values)
    return float(np.abs(frame.limits * frame.spread + frame.centre - pattern.frame.limits).max())


def _readable(signal: Signal, name: str) -> Signal:
    """The part of a signal that is learned."""
    recent = signal.fullest(_MAX_SAMPLES)
    if len(signal) > _MAX_SAMPLES and _CYCLES_READ * recent.period > _MAX_SAMPLES:
        recent = signal.fullest(int(_CYCLES_READ * recent.period))
    if drifts(recent.values):
        raise InputError(
            f"A trend or a slow drift dominates {name}, and a memory holds oscillations. The memory is unchanged. "
            "Remove the trend, or store a stretch with more than three cycles."
        )
    return recent
