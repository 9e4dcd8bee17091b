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
        """Up to which step the forecast beats both baselines by more than luck would; 0 if it never does."""
        return self._winning_leads().stop

    def _winning_leads(self) -> slice:
        """The first run of leads that it wins. On a finely sampled signal the last value ties with it at first."""
        wins: list[slice] = []
        misses = 0
        for band in lead_bands(len(self.rmse)):
            model, *naive = np.sqrt(mean_known(self.rmse[band] ** 2, axis=0))
            margin = min(0.03 + 0.3 * np.sqrt(band.stop / self.tested_samples), 0.25)
            wins, misses = ([*wins, band], 0) if model < (1 - margin) * min(naive) else (wins, misses + 1)
            if misses == _PATIENCE:
                if _is_convincing(wins):
                    break
                wins, misses = [], 0
        return slice(wins[0].start, wins[-1].stop) if _is_convincing(wins) else slice(0, 0)

    def __repr__(self) -> str:
        won, tested, baselines = self._winning_leads(), len(self.rmse), "the last value and the mean"
        if not tested:
            return "There is too little data to test the forecast."
        if not won.stop:
            return f"On held-back data the forecast does not beat the naive baselines ({baselines}) at any lead."
        words = f"On held-back data the forecast beats the naive baselines ({baselines})"
        end = "as far as it was tested." if won.stop == tested else "and not beyond."
        if won.start:
            return f"{words} from {won.start + 1:,} to {won.stop:,} steps ahead, {end}"
        return f"{words} for {won.stop:,} step{'s' if won.stop > 1 else ''} ahead, {end}"


def _is_convincing(wins: list[slice]) -> bool:
    """Among many late bands, a few are won by luck."""
    return bool(wins) and (wins[0].start < _PATIENCE or len(wins) >= _PATIENCE)
