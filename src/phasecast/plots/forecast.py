"""Charts of a forecast and of its errors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from phasecast.plots.charts import Chart, plain
from phasecast.plots.fan import Fan
from phasecast.plots.names import signal_name
from phasecast.plots.style import COLOURS, GREY

MAX_SIGNALS = 6
_SHOWN = 5000
_DENSE = 3000  # points, beyond which a picture is smaller than a path


def forecast_charts(observed: pd.DataFrame, fan: Fan) -> list[Chart]:
    """For each of the first signals, its latest samples and the forecast with its fan. They may overlap in time."""
    observed = observed.iloc[-max(2 * len(fan.forecast), 100) :]
    return [_forecast_chart(observed.iloc[:, each], fan, each) for each in range(min(observed.shape[1], MAX_SIGNALS))]


def _forecast_chart(observed: pd.Series, fan: Fan, channel: int) -> Chart:
    forecast, percentages = fan.forecast.iloc[:, channel], [f"{100 * level:g}%" for level in fan.levels[::-1]]

    def draw(axes: Axes) -> None:
        ahead, dense, few = time_axis(forecast.index), len(observed) + len(forecast) > _DENSE, len(forecast) < 15
        axes.plot(
            time_axis(observed.index), observed, color="#333333", linewidth=0.9, label="observed", rasterized=dense
        )
        axes.plot(ahead, forecast, marker="." if few else "", linewidth=1.4, label="forecast", rasterized=dense)
        for lower, upper in fan.ends[..., channel]:
            band = axes.fill_between(ahead, lower, upper, color=COLOURS[0], alpha=0.16)
            band.set(linewidth=6 if len(ahead) == 1 else 0, rasterized=dense)
        band.set_label(", ".join(percentages))
        paths = axes.plot(ahead, fan.paths[..., channel].T, color=COLOURS[1], linewidth=0.7, alpha=0.7, zorder=1.5)
        paths[0].set_label("paths")
        for path in paths:
            path.set_rasterized(len(paths) * len(ahead) > _DENSE)
        label_axes(axes, forecast)
        axes.margins(y=0.15)
        axes.legend(frameon=False, ncols=4, fontsize="small", loc="upper left", borderaxespad=0.1, columnspacing=1)

    caption = (
        f"The bands hold each value with a probability of {', '.join(percentages)}. Thin lines are possible futures."
    )
    return Chart(f"Forecast of {signal_name(forecast.name)}", caption, draw)


def series_chart(series: pd.Series, joined: bool = True) -> Chart:
    """The latest samples of a signal. Lines between samples at uneven times would show a course that was not seen."""
    shown = series.iloc[-_SHOWN:]

    def draw(axes: Axes) -> None:
        style = "-" if joined else "."
        axes.plot(time_axis(shown.index), shown, style, linewidth=0.7, markersize=4, rasterized=len(shown) > _DENSE)
        label_axes(axes, shown)

    return Chart("The signal", "All of it." if len(shown) == len(series) else f"Its last {_SHOWN:,} samples.", draw)


def label_axes(axes: Axes, series: pd.Series) -> None:
    axes.set_ylabel(plain(signal_name(series.name)), parse_math=False)
    if isinstance(series.index, pd.DatetimeIndex | pd.PeriodIndex):
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        name = "seconds" if series.index.dtype.kind == "m" else series.index.name or "time"
        axes.set_xlabel(plain(name), parse_math=False)
        axes.locator_params("x", nbins=5)


def time_axis(index: pd.Index) -> np.ndarray:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return index.tz_localize(None).to_numpy()
    return (index.total_seconds() if isinstance(index, pd.TimedeltaIndex) else index).to_numpy()


def error_chart(errors: pd.DataFrame) -> Chart:
    """The error at each lead. The first column is the model, and the others are baselines."""

    def draw(axes: Axes) -> None:
        styles = zip(errors, (COLOURS[0], GREY, COLOURS[1], COLOURS[2]), ("-", "--", ":", "-."), strict=False)
        for name, colour, line in styles:
            axes.plot(errors[name], line, color=colour, marker="." if len(errors) < 15 else "", label=name)
        # One baseline that runs away must not flatten the other curves.
        top = min(errors.max().max(), 3 * errors.max().median())
        axes.set(xlabel="steps ahead", ylabel="RMSE, in standard deviations", ylim=(0, 1.05 * top if top > 0 else 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(edgecolor="none", fontsize="small")

    caption = "Errors on validation data. The forecast is worth having where it lies below the baselines."
    return Chart("Error against lead", caption, draw)


def calibration_chart(calibration: pd.DataFrame) -> Chart:
    """The share of the values inside each interval, against its level."""

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, label="as promised")
        axes.plot(calibration["inside"], marker="o", markersize=4, color=COLOURS[0], label="observed")
        axes.set(xlabel="level of the interval", ylabel="values inside it", xlim=(0, 1), ylim=(0, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend(edgecolor="none", fontsize="small", loc="upper left")

    return Chart("Calibration", "Below the dashed line the intervals are too narrow, and above it too wide.", draw)
