"""A part of a long record that is small enough to search, and still holds many periods."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from phasecast.base.arrays import Mask
from phasecast.dynamics.record import Record, input_cubics
from phasecast.laws.outline import Outline

SEARCH_VALUES, FINAL_VALUES = 16_000, 100_000
_MOST_SEARCH_NODES = 6000
_SAMPLES_A_PERIOD = 50  # finer sampling is thinned before any of the record is left out
_SHORTEST_SHARE = 150  # nodes from each stretch


def for_search(record: Record, is_held: Mask, screened: Callable[[Record], Record]) -> tuple[Record, int]:
    """The part, and the stride by which it is thinned. `is_held` tells which inputs are switched at their samples."""
    size, stride = min(SEARCH_VALUES // record.channels, _MOST_SEARCH_NODES), 1
    while len(record) > size * stride:
        part = excerpt(record, is_held, stride, size)
        part = screened(
            part.taken(np.arange(len(part) // 3))
        ).measured()  # what comes before any block that is held out
        factor = (
            int(min(Outline.of(part).periods.min(), len(part)) / _SAMPLES_A_PERIOD)
            if part.observed.any(axis=0).all()
            else 2
        )
        if factor < 2:
            break
        stride = min(stride * factor, -(-len(record) // size))
    return excerpt(record, is_held, stride, size), stride


def excerpt(record: Record, is_held: Mask, stride: int, size: int) -> Record:
    """About `size` of every `stride`-th node: from the start of each stretch, or of as many as there is room for."""
    if stride == 1 and len(record) <= size:
        return record
    stretches = record.stretches[:: -(-len(record.stretches) * _SHORTEST_SHARE // size)]
    share = min(size * stride / sum(each.stop - each.start for each in stretches), 1.0)
    parts = []
    for stretch in stretches:
        whole = record.taken(np.arange(stretch.start, stretch.stop))
        nodes = np.arange(0, len(whole), stride)
        # A long gap would waste the room.
        nodes = nodes[whole.gap_lengths()[nodes] <= _SAMPLES_A_PERIOD * stride][: int(np.ceil(share * len(nodes)))]
        if len(nodes):
            part = replace(whole.taken(nodes), firsts=np.diff(nodes, prepend=-2 * stride) != stride)
            inputs = (
                input_cubics(whole.times, whole.inputs[:, :, 0], is_held, part.times) if stride > 1 else part.inputs
            )
            parts.append(replace(part, inputs=inputs))
    return Record.joined(parts).measured()
