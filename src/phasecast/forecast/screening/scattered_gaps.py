"""Short gaps in single channels, which among many channels would leave hardly a sample complete."""

import numpy as np

from phasecast.base.arrays import Array, bridged, complete_rows, gap_lengths
from phasecast.base.series import FIELD_CHANNELS

_FEW_COMPLETE = 0.75  # of the samples: above that, enough whole windows remain to learn from
_SHORT_GAP = 5  # samples: a straight line through a longer gap is far off the attractor


def interpolate_scattered_gaps(samples: Array) -> Array:
    """A copy with its short gaps interpolated or, where enough samples are complete, the samples themselves."""
    if samples.shape[1] < FIELD_CHANNELS or complete_rows(samples).mean() >= _FEW_COMPLETE:
        return samples
    filled = samples.copy()
    for values in filled.T:
        gaps = np.isnan(values)
        is_short = gap_lengths(gaps) <= _SHORT_GAP
        is_short[len(gaps) - int((~gaps)[::-1].argmax()) :] = False  # at the end, the model knows better
        values[is_short] = bridged(values)[is_short]
    return filled
