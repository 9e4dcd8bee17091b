"""Forecasts as rows of a table, and the future that a table's last rows describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.forecast.probabilistic import Probabilistic, check_quantiles, interval_ends

MAX_PATHS = 10_000  # each is a column


@dataclass(frozen=True)
class Fields:
    """What a table of forecasts holds beside the forecast itself: an interval, and whatever else is asked for."""

    level: float = 0.9
    quantiles: Sequence[float] = ()
    paths: int = 0
    above: float | None = None
    below: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        interval_ends(self.level)
        shares = check_quantiles(self.quantiles).tolist() if np.size(self.quantiles) else []
        vars(self)["quantiles"] = tuple(dict.fromkeys(shares))
        check_count("paths", self.paths, minimum=0, maximum=MAX_PATHS)
        for side, level in self._crossings.items():
            check_real(side, level)

    @property
    def names(self) -> list[str]:
        return [
            *("forecast", "lower", "upper"),
            *(f"quantile_{share!r}" for share in self.quantiles),
            *(f"chance_{side}_{level:.15g}" for side, level in self._crossings.items()),
            *(f"path_{number + 1}" for number in range(self.paths)),
        ]

    @property
    def _crossings(self) -> dict[str, Any]:
        return {side: level for side, level in (("above", self.above), ("below", self.below)) if level is not None}

    def of(self, model: Probabilistic, horizon: int, history: Any, exog: Any) -> dict[str, pd.DataFrame]:
        """Each field by name, for a model of a DataFrame or a history that is one."""
        forecast = model.predict(horizon, history, exog)
        shares = [*interval_ends(self.level), *self.quantiles]
        values = [forecast, *model.predict_quantiles(horizon, shares, history, exog).swapaxes(0, 1)]
        for side, level in self._crossings.items():
            options = {side: level, "history": history, "exog": exog, "random_state": self.seed}
            values.append(model.predict_crossing(horizon, **options))
        values += list(model.sample(horizon, self.paths, history, exog, self.seed)) if self.paths else []
        frames = (pd.DataFrame(np.asarray(each), forecast.index, forecast.columns) for each in values)
        return dict(zip(self.names, frames, strict=True))


def forecast_table(fields: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each time and signal: the time, `column` if there are several signals, and then the fields."""
    forecast, columns = fields["forecast"], {name: frame.to_numpy().ravel() for name, frame in fields.items()}
    if forecast.shape[1] > 1:
        columns = {"column": np.tile(forecast.columns, len(forecast)), **columns}
    name = forecast.index.name
    return pd.DataFrame(
        {"time" if name is None or name in columns else name: forecast.index.repeat(forecast.shape[1]), **columns}
    )


def split_covariates(frame: pd.DataFrame, exog: Sequence[object]) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The signals up to their last value, and the columns `exog`, which go on into the future."""
    if not exog:
        return frame, None
    signals = frame.drop(columns=list(exog))
    present = np.flatnonzero(signals.notna().any(axis=1))
    if not len(present):
        raise InputError("There is no signal to forecast beside the covariates.")
    return signals.iloc[: present[-1] + 1], frame[list(exog)]
