"""What the chart of a forecast shows. It needs no matplotlib."""

from typing import NamedTuple

import pandas as pd

from phasecast.base.arrays import Array


class Fan(NamedTuple):
    forecast: pd.DataFrame
    levels: list[float]  # of the intervals, the widest first
    ends: Array  # (levels, 2, horizon, channels): lower and upper
    paths: Array  # (paths, horizon, channels)

    @property
    def outer(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The ends of the widest interval."""
        lower, upper = (pd.DataFrame(end, self.forecast.index, self.forecast.columns) for end in self.ends[0])
        return lower, upper
