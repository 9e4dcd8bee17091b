"""Continuing a cue with the pattern that it belongs to."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.conceptor.cueing import aligned, followed
from phasecast.conceptor.families import HELD, adapted
from phasecast.conceptor.managed import ManagedStore
from phasecast.conceptor.signals import Signal

_MAX_CUE = 2000
_WORST_RECALL = 0.5  # the NRMSE beyond which a cue fits nothing
_WORST_ADAPTED = 0.2  # stricter, since such a conceptor has been fitted to the cue
_MAX_NOVELTY = 3.0
_NOISE_REACH = 0.3  # of a cue's spread: how far noise may take it beyond a pattern's limits


def recall(store: ManagedStore, cue: Signal, steps: int, novelties: Callable[[], Mapping[int, float]]) -> Array:
    """Continues the cue. `novelties` gives its novelty against each pattern, the nearest first."""
    cue, network = cue.last(_MAX_CUE), store.network
    found: list[tuple[float, Callable[[int], Array]]] = []  # a distance from the cue, and what goes on from there
    for family in store.families:
        if family.frame.reaches(scaled := family.frame.scale(cue)) and (
            fitted := adapted(network, family, scaled, steps)
        ):
            if fitted.distance < HELD:
                return fitted.samples(steps)
            found.append((fitted.distance if fitted.distance < _WORST_ADAPTED else np.inf, fitted.samples))
    for rank, (index, novelty) in enumerate(list(novelties().items())[:3]):
        pattern = store.patterns[index]
        scaled = pattern.frame.scale(cue)
        if not pattern.frame.reaches(scaled, _NOISE_REACH * min(scaled.spread, 1)):
            continue
        if pattern.kind in ("waveform", "cycle"):
            placed, distance = aligned(network, pattern, cue)
            start = placed.start
        else:
            start, distance = followed(network, pattern, cue), np.inf
        # An irregular pattern is known by its signature, not by its waveform.
        if novelty < (1 if pattern.kind == "waveform" else _MAX_NOVELTY):
            distance = min(distance, _WORST_RECALL * (0.6 + 0.1 * rank))
        found.append((distance, partial(store.run, pattern, start=start)))
    if not any(distance < _WORST_RECALL for distance, _ in found):
        raise InputError(
            "The cue resembles nothing in the memory, in shape or in size and level. "
            "Give a longer cue in the units of the stored pattern, or store its pattern first."
        )
    return min(found, key=lambda entry: entry[0])[1](steps)
