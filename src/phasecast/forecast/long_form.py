"""Forecasts as rows of a table, and the future that a table's last rows describe."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError


def forecast_table(forecast: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame) -> pd.DataFrame:
    """A row for each time and signal: the time, `column` if there are several signals, `forecast`, `lower`, `upper`."""
    fields = {"forecast": forecast, "lower": lower, "upper": upper}
    columns = {name: frame.to_numpy().ravel() for name, frame in fields.items()}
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
