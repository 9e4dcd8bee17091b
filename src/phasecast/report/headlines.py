"""A page's first sentences, in the user's own units and time."""

import numpy as np
import pandas as pd

from phasecast.base.series import unpack
from phasecast.forecast.backtesting import Backtest
from phasecast.plots.names import signal_name


def forecast_headline(
    frame: pd.DataFrame, forecast: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame, level: float
) -> list[str]:
    """Where the first signal is going and then, if that is not all, how high and low it goes on the way."""
    values, low, high = (each.iloc[:, 0].to_numpy() for each in (forecast, lower, upper))
    times, width = forecast.index.astype(str), high[-1] - low[-1]
    at = "on" if isinstance(forecast.index, pd.DatetimeIndex) and len(times[-1]) == 10 else "at"
    at += "" if forecast.index.dtype.kind not in "iuf" else f" {forecast.index.name or 'row'}"
    sentences = [
        f"The forecast of {_name(frame)} is {_number(values[-1], width)} {at} {times[-1]}, {_span(frame, len(values))} "
        f"ahead, with a {100 * level:g}% interval of {_number(low[-1], width)} to {_number(high[-1], width)}."
    ]
    turns = [
        f"a {word} of {_number(values[lead], width)} {at} {times[lead]}"
        for lead, word in sorted([(values.argmax(), "high"), (values.argmin(), "low")])
        if np.abs(values[lead] - values[[0, -1]]).min() > width / 4
    ]
    return sentences + ([f"On the way it reaches {' and '.join(turns)}."] if turns else [])


def backtest_headline(frame: pd.DataFrame, result: Backtest) -> str:
    """The typical error, which for several signals has no one unit."""
    one = frame.shape[1] == 1
    errors = result.summary["NRMSE"] * (result.model.preprocessing_.scaling.spread[0] if one else 1.0)
    model, naive = (_number(errors[name], errors[name]) for name in ("model", "last value"))
    return (
        f"Forecasts of {_name(frame) if one else f'the {frame.shape[1]} signals'} up to "
        f"{_span(frame, len(result.errors))} ahead were typically off by {model}{'' if one else ' standard deviations'}"
        f", and the last value by {naive}."
    )


def _name(frame: pd.DataFrame) -> str:
    name = signal_name(frame.columns[0])
    return "the signal" if name == "column 0" and frame.shape[1] == 1 else name


def _span(frame: pd.DataFrame, steps: int) -> str:
    timeline = unpack(frame)[1].timeline
    size, unit = timeline.step_size() if timeline else (1.0, "")
    count, unit = (steps * size, unit) if unit else (steps, "step")
    return f"{count:,.10g} {unit}{'' if count == 1 else 's'}"


def _number(value: float, uncertainty: float) -> str:
    """To the second digit of its uncertainty, and to six digits at most."""
    if not value or not 1e-4 < max(abs(value), uncertainty) < 1e12:
        return f"{value + 0.0:.3g}"
    decimals = 1 - int(np.floor(np.log10(max(uncertainty, abs(value) * 1e-4))))
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
