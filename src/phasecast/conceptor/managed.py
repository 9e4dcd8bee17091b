"""The default memory's content: compartments, the patterns in them, and the rules for loading and recalling."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.parallel import map_threads
from phasecast.base.progress import track
from phasecast.conceptor.attractor import Attractor
from phasecast.conceptor.compartment import Compartment, Pattern, follow
from phasecast.conceptor.loop import Loop
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.conceptor.storing import ROOMY, StorageSearch, within_reach
from phasecast.phase_space.drift import drifts
from phasecast.reservoir import Reservoir

_ALREADY_HELD = 0.03  # the NRMSE within which a waveform counts as reproduced
_FAMILY_AXES_A_PATTERN, _MAX_FAMILY_AXES = 12, 160
_SMALLEST_FAMILY = 5  # fewer patterns do better in compartments of their own
_MAX_SAMPLES, _MAX_FAMILY_SAMPLES, _CYCLES_READ = 12_000, 3000, 30
_MAX_CUE = 2000
_WORST_RECALL = 0.5  # the NRMSE beyond which a cue fits nothing
_WORST_STEADIED = 0.2  # stricter, since such a conceptor has been fitted to the cue
_MAX_NOVELTY = 3.0
_SEARCHED = 4000


@storable("managed store", "reservoir seed compartments patterns")
@dataclass(frozen=True, eq=False)
class ManagedStore:
    """Never changes: loading gives a new store, so a refusal leaves the memory as it was."""

    reservoir: Reservoir
    seed: int
    compartments: tuple[Compartment, ...] = ()
    patterns: tuple[Pattern, ...] = ()

    @property
    def free(self) -> int:
        return self.reservoir.units - sum(len(compartment.axes) for compartment in self.compartments)

    @property
    def quota(self) -> float:
        return (self.reservoir.units - self.free) / self.reservoir.units

    def describe(self, index: int) -> tuple[str, float]:
        """A pattern's kind, and the share of the state space that its conceptor spans."""
        return self.patterns[index].kind, len(self.patterns[index].axes) / self.reservoir.units

    def loaded(self, signals: Mapping[str, Signal], n_jobs: int | None) -> ManagedStore:
        """A store that also holds these signals, keyed by their names in messages. Similar ones share a regression."""
        readable = {name: _readable(signal, name) for name, signal in signals.items()}
        store, held = self, dict[str, Pattern]()
        with track("Storing the patterns", len(signals)) as report:
            for family in _families(readable):
                store, members = store._with_family(family, n_jobs)
                held |= members
                report(len(members))
            for name in [name for name in readable if name not in held]:
                store = replace(store, patterns=(*self.patterns, *held.values()))
                store, held[name] = store._with(readable[name], name, n_jobs)
                report(1)
        return replace(store, patterns=(*self.patterns, *(held[name] for name in signals)))

    def _with_family(self, family: Mapping[str, Signal], n_jobs: int | None) -> tuple[ManagedStore, dict[str, Pattern]]:
        """A shared compartment and the members that it holds, unless those are fewer than half."""
        size = min(_FAMILY_AXES_A_PATTERN * len(family), _MAX_FAMILY_AXES, self.reservoir.units // 2, self.free)
        if len(family) < _SMALLEST_FAMILY or size < 2:
            return self, {}
        search, index = StorageSearch(self.reservoir, self.seed), len(self.compartments)
        signals = [signal.fullest(_MAX_FAMILY_SAMPLES) for signal in family.values()]
        compartment, error = search.together(signals, size)
        tolerance = float(np.clip(4 * error, 0.06, 0.25))  # noise in the patterns is no fault of the memory
        patterns = map_threads(lambda signal: search.reuse(compartment, index, signal, tolerance), signals, n_jobs)
        members = {name: pattern for name, pattern in zip(family, patterns, strict=True) if pattern}
        if 2 * len(members) <= len(family):
            return self, {}
        return replace(self, compartments=(*self.compartments, compartment)), members

    def _with(self, signal: Signal, name: str, n_jobs: int | None) -> tuple[ManagedStore, Pattern]:
        search = StorageSearch(self.reservoir, self.seed)
        for index in self._periodic_compartments():
            if pattern := search.reuse(self.compartments[index], index, signal, _ALREADY_HELD):
                return self, pattern
        founders = {pattern.compartment: pattern for pattern in reversed(self.patterns)}
        for pattern in founders.values():
            if search.serves(self.compartments[pattern.compartment], pattern, signal):
                return self, pattern
        if self.free > 1 and (attempt := search.alone(signal, len(self.compartments), self.free, n_jobs)):
            return replace(self, compartments=(*self.compartments, attempt.compartment)), attempt.pattern
        if self.free < ROOMY:
            raise InputError(
                f"There is no room for {name}: {self.free} of {self.reservoir.units} dimensions are free. The memory "
                "is unchanged. Store the patterns in a new memory with more units (--units)."
            )
        raise InputError(
            f"The network cannot regenerate {name}: its past predicts too little of it, or it changes its character. "
            "The memory is unchanged. Smooth away noise, store a longer and steadier stretch, or use more units."
        )

    def _periodic_compartments(self) -> list[int]:
        return sorted({pattern.compartment for pattern in self.patterns if pattern.kind == "waveform"})

    def _run(self, pattern: Pattern, steps: int, start: Array | None = None) -> Array:
        """The pattern's output from the state `start`, or from its own."""
        compartment, start = self.compartments[pattern.compartment], pattern.start if start is None else start
        if pattern.kind != "dynamics":
            return compartment.restore(replace(pattern, start=start).run(self.reservoir, compartment, steps, self.seed))
        loop = compartment.loop(self.reservoir, pattern.axes, pattern.reads)
        attractor = Attractor.traced_by(loop.start(pattern.start), compartment.limits)
        return compartment.restore(attractor.run(loop.start(start), steps))

    def generate(self, weights: Mapping[int, float], steps: int) -> Array:
        """The output under the conceptors' weighted sum. The weights add up to 1."""
        patterns, shares = [self.patterns[index] for index in weights], np.array(list(weights.values()))
        if len(patterns) == 1:
            return self._run(patterns[0], steps)
        if all(pattern.kind in ("waveform", "dynamics") for pattern in patterns):
            morphed = self._morph(patterns, shares, max(steps, _SEARCHED))
            if morphed is not None:
                return morphed[:steps]
        logging.getLogger("phasecast").warning(
            "These patterns are too unlike for the network to run between them, so their outputs are added instead."
        )
        return np.tensordot(shares, [self._run(pattern, steps) for pattern in patterns], 1)

    def _morph(self, patterns: Sequence[Pattern], shares: Array, steps: int) -> Array | None:
        """The output of the loop with the mixed conceptor, or None if it dies down or runs against its limits."""
        homes = [self.compartments[pattern.compartment] for pattern in patterns]
        inside = np.maximum(shares, 0) / np.maximum(shares, 0).sum()
        centre, spread = (inside @ [getattr(home, field) for home in homes] for field in ("centre", "spread"))
        reach = 1.5 * np.abs(shares).sum() * np.abs([home.limits for home in homes]).max(axis=(0, 1))
        loop = Loop(
            replace(self.reservoir, leak=min(float(inside @ [home.leak for home in homes]), 1.0)),
            np.concatenate([pattern.axes for pattern in patterns]),
            np.hstack([home.feedback_on(pattern.axes) for home, pattern in zip(homes, patterns, strict=True)]),
            reads=np.concatenate([share * pattern.reads for share, pattern in zip(shares, patterns, strict=True)]),
            limits=np.array([-reach, reach]),
        )
        leading = np.arange(len(shares)) == shares.argmax()
        loop.start(np.concatenate([lead * pattern.start for lead, pattern in zip(leading, patterns, strict=True)]))
        loop.run(_SEARCHED // 8)
        output = loop.run(steps)
        tail = output[-_SEARCHED // 4 :]
        alive = (tail.std(axis=0) > 0.02 * reach).any() and (abs(tail) <= 0.999 * reach).all()
        return output * spread + centre if alive else None

    def recall(self, cue: Signal, steps: int, novelties: Callable[[], Mapping[int, float]]) -> Array:
        """Continues the cue. `novelties` gives its novelty against each pattern, the nearest first."""
        cue, search = cue.last(_MAX_CUE), StorageSearch(self.reservoir, self.seed)
        found: list[tuple[float, Pattern, Array, int]] = []  # a distance, a pattern, its start and the steps to skip
        for index in self._periodic_compartments():
            compartment = self.compartments[index]
            if within_reach(compartment, scaled := compartment.scale(cue)):
                (response,) = follow(self.reservoir, compartment, [scaled])
                if len(response.times):
                    pattern, distance = search.steadiest(compartment, index, response)
                    found.append((distance if distance < _WORST_STEADIED else np.inf, pattern, pattern.start, 0))
                    if distance < _ALREADY_HELD:
                        return self._run(pattern, steps)
        for rank, (index, novelty) in enumerate(list(novelties().items())[:3]):
            pattern = self.patterns[index]
            compartment = self.compartments[pattern.compartment]
            if not within_reach(compartment, scaled := compartment.scale(cue)):
                continue
            if pattern.kind in ("waveform", "cycle"):
                start, (distance, skipped) = pattern.start, self._align(pattern, cue)
            else:
                (response,) = follow(self.reservoir, compartment, [scaled])
                start = pattern.axes @ (response.states[-1] @ compartment.axes)
                distance, skipped = np.inf, 0
            # An irregular pattern is known by its signature, not by its waveform.
            if novelty < (1 if pattern.kind == "waveform" else _MAX_NOVELTY):
                distance = min(distance, _WORST_RECALL * (0.6 + 0.1 * rank))
            found.append((distance, pattern, start, skipped))
        if not any(distance < _WORST_RECALL for distance, *_ in found):
            raise InputError(
                "The cue resembles nothing in the memory, in shape or in size and level. "
                "Give a longer cue in the units of the stored pattern, or store its pattern first."
            )
        _, pattern, start, skipped = min(found, key=lambda entry: entry[0])
        return self._run(pattern, skipped + steps, start)[skipped:]

    def _align(self, pattern: Pattern, cue: Signal) -> tuple[float, int]:
        """The NRMSE of the cue's end from the most similar stretch of the pattern, and the step to go on from."""
        output, end = self._run(pattern, _SEARCHED), cue.values[-max(int(3 * cue.period), 130) :][-_SEARCHED // 8 :]
        level = end.mean(axis=0)
        window, output = (end - level).T[None] / cue.spread, (output - level) / cue.spread
        # The last cycle decides the phase, and the earlier ones which of several like cycles it is.
        emphasis = np.exp(-np.arange(len(end))[::-1] / max(cue.period, 5)) + 0.1
        best = int(window_errors(window, output, emphasis).argmin())
        return float(np.sqrt(window_errors(window, output).min())), best + len(end)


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


def _families(signals: Mapping[str, Signal]) -> list[dict[str, Signal]]:
    """Groups of signals of like size and level."""
    families: list[dict[str, Signal]] = []
    for name, signal in signals.items():
        for family in families:
            first = next(iter(family.values()))
            apart = np.abs(signal.values.mean(axis=0) - first.values.mean(axis=0)).max()
            if 1 / 3 < signal.spread / first.spread < 3 and apart < 2 * first.spread:
                family[name] = signal
                break
        else:
            families.append({name: signal})
    return families
