"""What averaging uneven samples to an even step does to them."""

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.timeline import CLOCK_UNITS

HARMLESS_LOSS = 0.1  # of the variance: about what noise alone accounts for in a clean record


def lost_share(frame: pd.DataFrame, bins: Indices) -> float:
    """The share of the variance that lies within the bins, in the signal that has most there."""
    groups = frame.groupby(bins)
    freedom = (groups.count() - 1).clip(lower=0)
    shares = (groups.var() * freedom).sum() / freedom.sum() / frame.var()
    return float(shares.fillna(0).clip(upper=1).max())


def advice_on_uneven(frame: pd.DataFrame) -> str:
    """What can be done with samples at uneven times. A step is suggested only if averaging to it keeps the signal."""
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    unit, code = 1, ""
    # A round step that leaves few steps empty.
    wide = pd.Series(index[1:] - index[:-1]).loc[lambda intervals: intervals > intervals * 0].quantile(0.9)
    if isinstance(wide, pd.Timedelta):
        code = next(code for code in CLOCK_UNITS if wide >= pd.Timedelta(1, code))
        unit = pd.Timedelta(1, code)
    count = float(f"{wide / unit:.1g}")
    lost = lost_share(frame, np.floor((index - index[0]) / (count * unit)).to_numpy(np.int64))
    averaging = (
        f"Averaging to one keeps this signal: --resample {count:g}{code}, or pandas' resample."
        if lost < HARMLESS_LOSS
        else f"Averaging to one would erase {lost:.0%} of this signal's variance."
    )
    return (
        "analyze looks for a period in such times, and read_series(uneven=True) returns them as they are. "
        f"Other work needs an even step. {averaging} If only the stamps are uneven, leave them out (--time none)."
    )
