"""stumpy's matrix profile of the whole record, with the period as its window."""

import numpy as np
from stumpy import stump


def run(x, period, train_end):
    """The middle of the most isolated window after the normal part, counted from that part's end."""
    return {"peak": int(np.argmax(stump(x, period)[train_end:, 0].astype(float))) + period // 2}


def warm_up():
    run(np.random.default_rng(0).standard_normal(200), 10, 100)
