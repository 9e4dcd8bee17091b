"""Random streams."""

import zlib

import numpy as np

from phasecast.base.checks import check_count

Seed = int | np.random.Generator | np.random.RandomState | None


def as_seed(random_state: Seed) -> int:
    """An integer seed: the one given, one drawn from a generator, or a fresh one for None."""
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4), "little")
    return check_count("random_state", random_state, minimum=0)


def stream(random_state: Seed, purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that drawing more for one matrix never changes another."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), as_seed(random_state)])
