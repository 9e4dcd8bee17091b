"""What every simulation checks."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError

MAX_SAMPLES = 100_000_000


def check_samples(samples: int) -> int:
    return check_count("samples", samples, maximum=MAX_SAMPLES)


def check_bounded(trajectory: Array) -> Array:
    if not np.isfinite(trajectory).all():
        raise InputError("The system diverges with these parameters. Choose ones nearer the defaults.")
    return trajectory
