"""Charts of a fitted law beside its record."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from phasecast.base.arrays import Array
from phasecast.plots.charts import Chart, plain
from phasecast.plots.style import COLOURS, GREY

COURSE = "The course of"
_DENSE = 400  # more points than this are drawn small, and as pixels


def _dots(count: int) -> dict[str, Any]:
    size = 1.5 if count > _DENSE else 3.0 if count > _DENSE / 5 else 6.0
    return {"linestyle": "", "marker": ".", "markersize": size, "rasterized": count > _DENSE}


def _finish(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(plain(across), parse_math=False)
    axes.set_ylabel(plain(up), parse_math=False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small", markerscale=2, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))


def _keep_in_view(axes: Axes, measured: Array) -> None:
    """A simulation that runs away must not shrink the record to a line."""
    low, high = np.nanmin(measured), np.nanmax(measured)
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(bottom, 1.5 * low - 0.5 * high), min(top, 1.5 * high - 0.5 * low))


def course(name: str, time: str, measured: tuple[Array, Array], simulated: tuple[Array, Array]) -> Chart:
    """Each pair holds times and values."""

    def draw(axes: Axes) -> None:
        axes.plot(*measured, color=GREY, label="measured", **_dots(len(measured[0]) // 2))
        axes.plot(*simulated, color=COLOURS[0], linewidth=1, label="simulated")
        _keep_in_view(axes, measured[1])
        _finish(axes, time, name)

    caption = "The equations run free from the first state. In chaos the two must part, and should then look alike."
    return Chart(f"{COURSE} {name}", caption, draw)


def portrait(names: tuple[str, str], measured: Array, simulated: Array, is_map: bool) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(*measured.T, color=GREY, label="measured", **_dots(len(measured)))
        limits = axes.get_xlim()
        style = _dots(len(simulated)) if is_map else {"linewidth": 0.4 if len(simulated) > _DENSE else 1.2}
        axes.plot(*simulated.T, color=COLOURS[0], label="simulated", alpha=0.8, **style | {"rasterized": True})
        axes.set_xlim(
            max(axes.get_xlim()[0], 1.5 * limits[0] - 0.5 * limits[1]),
            min(axes.get_xlim()[1], 1.5 * limits[1] - 0.5 * limits[0]),
        )
        _keep_in_view(axes, measured[:, 1])
        _finish(axes, *names)

    return Chart("Attractor", "The record and a free run of the equations, which should cover the same ground.", draw)


def returns(name: str, pairs: Array) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(*pairs.T, color=COLOURS[0], **_dots(len(pairs) // 4))
        axes.axline((pairs.min(),) * 2, slope=1, color=GREY, linewidth=0.6)
        _finish(axes, f"a maximum of {name}", "the next maximum")

    return Chart("Return map", "From long runs of the equations. A cycle gives a few points, and chaos a curve.", draw)


def errors(time: str, innovations: Array) -> Chart:
    def draw(axes: Axes) -> None:
        for values in innovations.T:
            axes.plot(values, alpha=0.7, **_dots(innovations.size))
        for level in (-2, 2):
            axes.axhline(level, color=GREY, linewidth=0.6)
        _finish(axes, time, "standard deviations")

    caption = "The errors one sample ahead, in a colour for each channel. Of noise, 95% lies between the lines."
    return Chart("Residuals", caption, draw)


def error_correlations(correlations: Array, count: float) -> Chart:
    """`correlations` (lags, channels) are from about `count` samples each."""

    def draw(axes: Axes) -> None:
        axes.axhspan(-2 / np.sqrt(count), 2 / np.sqrt(count), color=GREY, alpha=0.15, linewidth=0)
        axes.plot(np.arange(1, len(correlations) + 1), correlations, ".-", linewidth=0.7)
        axes.locator_params("x", integer=True)
        _finish(axes, "lag, in samples", "autocorrelation")

    return Chart("Memory of the residuals", "Of white noise, 95% of the points lie within the band.", draw)
