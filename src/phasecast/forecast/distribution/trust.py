"""How far ahead a forecast is worth more than a naive one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.validation import TOLERANCE, lead_bands, mean_known, rmse_by_lead

_COLUMNS = ("model", "last value", "mean")
_PATIENCE = 4  # bands in a row: the last value of a cycle is right again a period later
_UNTESTED_SPANS = 10  # an error that is still small at the last tested lead may stay so for this many times as long
_EXACT = 0.01  # standard deviations: such a model has found the system, and its records are the system's own
_EVIDENCE = 6.0  # chi-squared with one degree of freedom passes it 1.4% of the time


@storable("trust", "rmse tested_samples period seasonal_rmse")
@dataclass(frozen=True, eq=False, repr=False)
class Trust:
    """A forecaster's errors on validation data, beside those of repeating the last value and of the series' mean."""

    rmse: Array  # (leads, 3), in standard deviations
    tested_samples: int
    period: int | None = None  # of the series' season, if it has one
    seasonal_rmse: Array | None = None  # by lead, of the mean of the samples at the same point of earlier cycles

    def __post_init__(self) -> None:
        require_shapes("the backtest's errors", table=(self.rmse, (len(self.rmse), len(_COLUMNS))))
        if self.seasonal_rmse is not None:  # it is NaN at leads that were not tested
            require_shapes("the backtest's errors", season=(np.nan_to_num(self.seasonal_rmse), (len(self.rmse),)))

    @classmethod
    def from_errors(cls, errors: Array, futures: Array, latest: Array, tested_samples: int) -> Trust:
        """From scaled errors and futures (origins, leads, channels), and the samples (origins, 1, channels) before."""
        rmse = np.column_stack([rmse_by_lead(each) for each in (errors, latest - futures, futures)])
        known = ~np.isnan(rmse[:, 0])
        return cls(rmse[: len(known) if known.all() else known.argmin()], tested_samples)

    def with_season(self, period: int | None, rmse: Array | None) -> Trust:
        """These errors beside the seasonal mean's, if there is a season."""
        if period is None or rmse is None:
            return self
        padded = np.append(rmse, np.full(len(self.rmse), np.nan))[: len(self.rmse)]
        return replace(self, period=period, seasonal_rmse=padded)

    @property
    def errors(self) -> pd.DataFrame:
        """The RMSE at each lead, in standard deviations."""
        table = pd.DataFrame(self.rmse, pd.RangeIndex(1, len(self.rmse) + 1, name="lead"), list(_COLUMNS))
        if self.seasonal_rmse is not None:
            table["seasonal mean"] = self.seasonal_rmse
        return table

    @property
    def steps(self) -> int:
        """Up to which step the forecast beats both baselines by more than luck would; 0 if it never does."""
        return self._winning_leads(self.rmse).stop

    @property
    def seasonal_steps(self) -> int | None:
        """Up to which step it beats the seasonal mean, which the calendar alone gives; None without a season."""
        return None if self.seasonal_rmse is None else self._winning_leads(self._beside_seasonal_mean).stop

    @property
    def precise_steps(self) -> float:
        """Up to which step the error is small beside the series' spread, as far as the backtest can suggest."""
        errors = self.rmse[:, 0]
        if (errors > TOLERANCE).any():
            return int((errors > TOLERANCE).argmax())
        return np.inf if len(errors) and errors.max() < _EXACT else _UNTESTED_SPANS * len(errors)

    @property
    def _beside_seasonal_mean(self) -> Array:
        return self.errors[["model", "seasonal mean"]].dropna().to_numpy()

    def _winning_leads(self, rmse: Array) -> slice:
        """The first run of leads that the first column wins. On a smooth signal the last value ties at first."""
        wins: list[tuple[slice, float]] = []
        misses = 0
        for band in lead_bands(len(rmse)):
            model, *naive = np.sqrt(mean_known(rmse[band] ** 2, axis=0))
            stretches = self.tested_samples / band.stop
            if model < (1 - min(0.03 + 0.3 / np.sqrt(stretches), 0.25)) * min(naive):
                # Twice the log of the likelihood ratio, over the stretches that do not overlap.
                wins, misses = [*wins, (band, 2 * stretches * np.log(min(naive) / max(model, 1e-300)))], 0
            elif (misses := misses + 1) == _PATIENCE:
                if _is_convincing(wins):
                    break
                wins, misses = [], 0
        return slice(wins[0][0].start, wins[-1][0].stop) if _is_convincing(wins) else slice(0, 0)

    def __repr__(self) -> str:
        if not len(self.rmse):
            return "There is too little data to test the forecast."
        words = "On validation data the forecast " + self._outcome(
            self.rmse, "the naive baselines (the last value and the mean)"
        )
        if self.seasonal_rmse is not None:
            words += " It " + self._outcome(self._beside_seasonal_mean, f"the seasonal mean (period {self.period:,})")
        return words

    def _outcome(self, rmse: Array, rival: str) -> str:
        won = self._winning_leads(rmse)
        if not won.stop:
            return f"does not beat {rival} at any lead."
        end = "as far as it was tested." if won.stop == len(rmse) else "and not beyond."
        if won.start:
            return f"beats {rival} from {won.start + 1:,} to {won.stop:,} steps ahead, {end}"
        return f"beats {rival} for {won.stop:,} step{'s' if won.stop > 1 else ''} ahead, {end}"


def _is_convincing(wins: list[tuple[slice, float]]) -> bool:
    """Among many late bands a few are won by luck, and so is a whole run of them on a walk that kept its direction."""
    is_early_or_long = bool(wins) and (wins[0][0].start < _PATIENCE or len(wins) >= _PATIENCE)
    return is_early_or_long and max(evidence for _, evidence in wins) > _EVIDENCE
