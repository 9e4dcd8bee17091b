"""How far ahead a forecast is worth more than a naive one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.scores import lead_bands, mean_known, rmse_by_lead

_COLUMNS = ("model", "last value", "mean")
_PATIENCE = 4  # bands in a row: the last value of a cycle is right again a period later


@storable("trust")
@dataclass(frozen=True, eq=False, repr=False)
class Trust:
    """A forecaster's errors on held-back data, beside those of repeating the last value and of the series' mean."""

    rmse: Array  # (leads, 3), in standard deviations
    tested_samples: int

    def __post_init__(self) -> None:
        require_shapes("the backtest's errors", table=(self.rmse, (len(self.rmse), len(_COLUMNS))))

    @classmethod
    def from_errors(cls, errors: Array, futures: Array, latest: Array, tested_samples: int) -> "Trust":
        """From scaled errors and futures (origins, leads, channels), and the samples (origins, 1, channels) before."""
        rmse = np.column_stack([rmse_by_lead(each) for each in (errors, latest - futures, futures)])
        known = ~np.isnan(rmse[:, 0])
        return cls(rmse[: len(known) if known.all() else known.argmin()], tested_samples)

    @property
    def errors(self) -> pd.DataFrame:
        """The RMSE at each lead, in standard deviations."""
        return pd.DataFrame(self.rmse, pd.RangeIndex(1, len(self.rmse) + 1, name="lead"), list(_COLUMNS))

    @property
    def steps(self) -> int:
        """The number of steps for which the forecast beats both baselines by more than luck would."""
        steps = misses = 0
        for band in lead_bands(len(self.rmse)):
            model, *naive = np.sqrt(mean_known(self.rmse[band] ** 2, axis=0))
            margin = min(0.03 + 0.3 * np.sqrt(band.stop / self.tested_samples), 0.25)
            steps, misses = (band.stop, 0) if model < (1 - margin) * min(naive) else (steps, misses + 1)
            if misses == _PATIENCE:
                break
        return steps

    def __repr__(self) -> str:
        steps, tested, baselines = self.steps, len(self.rmse), "the last value and the mean"
        if not tested:
            return "There is too little data to test the forecast."
        if not steps:
            return f"On held-back data the forecast does not beat the naive baselines ({baselines}) at any lead."
        words = f"On held-back data the forecast beats the naive baselines ({baselines}) for"
        if steps == tested:
            return f"{words} all {tested:,} steps ahead that were tested."
        return f"{words} {steps:,} step{'s' if steps > 1 else ''} ahead, and not beyond."
