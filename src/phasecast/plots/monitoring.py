"""Charts of a signal's anomalies and of its regimes."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from phasecast.base.arrays import Indices
from phasecast.plots.charts import Chart
from phasecast.plots.forecast import MAX_SIGNALS, label_axes, time_axis
from phasecast.plots.names import signal_name
from phasecast.plots.style import COLOURS, GREY

_COLUMNS = 1500  # about the pixels across a chart
_NUMBERED = 10
_CLOSE = 120  # samples on each side of an anomaly, at least


def _line(axes: Axes, series: pd.Series, columns: int = _COLUMNS, **style: Any) -> None:
    """Of a long series, only the lowest and the highest sample in each of so many `columns` can be seen."""
    if (width := len(series) // max(columns, 1)) > 2:
        parts = np.pad(series.to_numpy(), (0, -len(series) % width), "edge").reshape(-1, width)
        extremes = [np.nan_to_num(sign * parts, nan=-np.inf).argmax(axis=1) for sign in (1, -1)]
        series = series.iloc[np.unique(width * np.arange(len(parts)) + extremes)]
    axes.plot(time_axis(series.index), series, **{"linewidth": 0.7, **style})


def _shade(axes: Axes, stretches: pd.DataFrame) -> None:
    for start, end in zip(*(time_axis(pd.Index(stretches[side])) for side in ("start", "end")), strict=True):
        axes.axvspan(start, end, color=COLOURS[1], alpha=0.25, linewidth=1.5)


def anomaly_charts(signal: pd.DataFrame, scores: pd.Series, threshold: float, stretches: pd.DataFrame) -> list[Chart]:
    """The first signals, or those with the anomalies, and then the scores."""

    def draw_signal(series: pd.Series, axes: Axes) -> None:
        _line(axes, series)
        _shade(axes, stretches)
        label_axes(axes, series)

    def draw_scores(axes: Axes) -> None:
        _line(axes, scores, color="#333333")
        axes.axhline(threshold, color=COLOURS[1], linewidth=1, linestyle="--")
        first = stretches.head(_NUMBERED)
        for rank, peak in enumerate(zip(time_axis(pd.Index(first["peak"])), first["score"], strict=True), 1):
            axes.annotate(str(rank), peak, (0, 2), textcoords="offset points", ha="center", color=COLOURS[1])
        label_axes(axes, scores)
        axes.set_ylim(0, 1.15 * max(threshold, float(np.nanmax(scores.to_numpy(), initial=0))))

    order = np.argsort(~signal.columns.isin(stretches["channel"]), kind="stable")[: MAX_SIGNALS // 2]
    shading = "The listed stretches are shaded." if len(stretches) else "Nothing in it is an anomaly."
    charts = [
        Chart(
            f"The signal {signal_name(signal.columns[i])}" if signal.shape[1] > 1 else "The signal",
            shading,
            partial(draw_signal, signal.iloc[:, i]),
        )
        for i in order
    ]
    return [
        *charts,
        Chart("The score", "The dashed line is the threshold, and the numbers rank the stretches.", draw_scores),
    ]


def close_ups(signal: pd.DataFrame, stretches: pd.DataFrame) -> list[Chart]:
    """Each stretch with what lies around it, in the channel that is the oddest there."""

    def draw(row: int, axes: Axes) -> None:
        first, last = signal.index.get_indexer([stretches["start"].iloc[row], stretches["end"].iloc[row]])
        reach, channel = max(2 * (last - first), _CLOSE), stretches["channel"].iloc[row]
        near = signal.iloc[max(first - reach, 0) : last + reach]
        if channel is None:  # the relation between channels, which have units of their own
            near = ((near - near.mean()) / near.std()).iloc[:, :MAX_SIGNALS]
        shown = near if channel is None else near.loc[:, near.columns == channel]
        for _, series in shown.items():
            _line(axes, series, linewidth=1)
        _shade(axes, stretches.iloc[[row]])
        label_axes(axes, series.rename("standardised") if channel is None else series)

    return [
        Chart(f"Stretch {row + 1}", f"It is odd in its {aspect}.", partial(draw, row))
        for row, aspect in enumerate(stretches["aspect"])
    ]


def regime_charts(signal: pd.DataFrame, labels: Indices) -> list[Chart]:
    """The first signals, with a colour and a number for each regime."""
    edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]

    def draw(series: pd.Series, axes: Axes) -> None:
        for first, stop in pairwise(edges):
            colour, middle = COLOURS[labels[first] % len(COLOURS)], time_axis(series.index[[(first + stop) // 2]])[0]
            _line(axes, series.iloc[first:stop], _COLUMNS * (stop - first) // len(series), color=colour)
            if first:
                axes.axvline(time_axis(series.index[[first]])[0], color=GREY, linewidth=0.6)
            if 1 / 50 < (stop - first) / len(series) < 1:
                axes.text(
                    middle,
                    0.99,
                    str(labels[first]),
                    transform=axes.get_xaxis_transform(),
                    ha="center",
                    va="top",
                    color=colour,
                )
        label_axes(axes, series)
        axes.margins(y=0.12)

    caption = "Each regime has its colour and its number." if len(edges) > 2 else "It is one segment."
    return [
        Chart(
            f"The regimes of {signal_name(name)}" if signal.shape[1] > 1 else "The regimes",
            caption,
            partial(draw, series),
        )
        for name, series in signal.iloc[:, : MAX_SIGNALS // 2].items()
    ]
