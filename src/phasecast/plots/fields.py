"""Many channels as images: a field in time, and a grid at one moment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from phasecast.base.arrays import Array, Indices, centre_and_spread, spread_evenly
from phasecast.base.series import SITE_VARIABLES
from phasecast.plots.charts import Chart
from phasecast.plots.forecast import label_axes, time_axis

_UNLIKE_SCALES = 5.0  # channels whose levels or spreads differ by more are each drawn on a scale of their own
_SHOWN_TIMES = 1500


def field_charts(
    observed: pd.DataFrame,
    forecast: pd.DataFrame,
    interval: tuple[Array, float] | None,
    layout: Indices | None,
    lead: int,
) -> list[Chart]:
    """A forecast beside its error or, where the truth is not among the `observed`, the half-widths of an `interval`.

    `layout` holds the channels in their places. If that is a grid, it is also drawn at one `lead`.
    """
    observed = observed.iloc[-max(2 * len(forecast), 100) :]
    centres, spreads = centre_and_spread(np.vstack([observed.to_numpy(float), forecast.to_numpy()]))
    narrow, wide = np.quantile(spreads[spreads > 0] if spreads.any() else spreads, [0.1, 0.9])
    is_mixed = max(wide, np.ptp(centres) / _UNLIKE_SCALES) > _UNLIKE_SCALES * narrow
    centres, spreads = (
        (centres, np.where(spreads > 0, spreads, 1.0)) if is_mixed else (0 * centres, np.ones_like(spreads))
    )
    unit = " Each channel is in standard deviations of its own." * bool(is_mixed)
    past, ahead = ((each.astype(float) - centres) / spreads for each in (observed, forecast))
    widths, level = interval or (None, 0.0)
    if is_tested := widths is None or forecast.index[-1] == observed.index[-1]:
        truth = past.iloc[-len(ahead) :]
        images = {"Observed": truth, "Forecast": ahead, "Error": ahead - truth.to_numpy()}
    else:
        whole = pd.DataFrame(
            np.vstack([past.iloc[-len(ahead) :], ahead]), past.index[-len(ahead) :].append(ahead.index)
        )
        images = {"Forecast": whole, "Expected error": pd.DataFrame(widths / spreads, ahead.index)}
    captions = {
        "Observed": "The field, with a row for each channel.",
        "Forecast": "On the same scale." if is_tested else "A row for each channel. The forecast starts at the line.",
        "Error": "The forecast less what was observed.",
        "Expected error": f"Half the width of the {100 * level:g}% interval.",
    }
    low, high = np.nanquantile(next(iter(images.values())), [0.005, 0.995])
    styles = {name: {"cmap": "viridis", "vmin": low, "vmax": high} for name in images} | {
        "Error": {"cmap": "RdBu_r", "vmin": (low - high) / 2, "vmax": (high - low) / 2},
        "Expected error": {"cmap": "magma_r", "vmin": 0.0},
    }
    places = _variables_first(np.arange(forecast.shape[1]) if layout is None else layout)
    start = {"Forecast": None if is_tested else ahead.index[:1]}
    charts = [
        _image_in_time(name, captions[name] + unit, image, places.ravel(), styles[name], start.get(name))
        for name, image in images.items()
    ]
    if sum(size > SITE_VARIABLES for size in places.shape) == 2:
        grid, row = places.reshape(-1, places.shape[-1]), min(max(lead, 1), len(ahead)) - 1 - len(ahead)
        words = f"The grid at step {len(ahead) + row + 1:,}."
        charts += [_snapshot(name, words, each.to_numpy()[row][grid], styles[name]) for name, each in images.items()]
    return charts


def _variables_first(layout: Indices) -> Indices:
    return layout.transpose(np.argsort(np.array(layout.shape) > SITE_VARIABLES, kind="stable"))


def _image_in_time(
    title: str, caption: str, image: pd.DataFrame, order: Indices, style: Mapping[str, Any], start: pd.Index | None
) -> Chart:
    shown = image.iloc[spread_evenly(np.arange(len(image)), _SHOWN_TIMES), order]

    def draw(axes: Axes) -> None:
        rows = np.arange(1, len(order) + 1)
        mesh = axes.pcolormesh(time_axis(shown.index), rows, shown.to_numpy().T, rasterized=True, **style)
        axes.figure.colorbar(mesh, ax=axes)
        if start is not None:
            axes.axvline(time_axis(start)[0], color="white", linewidth=1)
        is_reordered = (np.diff(order) != 1).any()
        label_axes(axes, shown.iloc[:, 0].rename("channel, by its place" if is_reordered else "channel"))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))

    return Chart(title, caption, draw)


def _snapshot(title: str, caption: str, grid: Array, style: Mapping[str, Any]) -> Chart:
    def draw(axes: Axes) -> None:
        axes.figure.colorbar(axes.pcolormesh(grid, rasterized=True, **style), ax=axes)
        axes.set(xticks=[], yticks=[])

    return Chart(f"{title} on the grid", caption, draw)
