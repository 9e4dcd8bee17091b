"""Charts of the links between channels."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from phasecast.plots.charts import Chart, plain
from phasecast.plots.names import signal_name
from phasecast.plots.style import COLOURS, GREY

_SIGNS = {"+": ("raises", COLOURS[0]), "-": ("lowers", COLOURS[1]), "varies": ("varies", COLOURS[2])}
_LABELLED_LINKS, _LEVEL_NAMES = 12, 12  # with more links no lags are written, and with more channels the names turn


def network_chart(
    names: Sequence[Hashable], links: pd.DataFrame, synchronised: Sequence[tuple[Hashable, Hashable]]
) -> Chart:
    """The channels on a circle, with an arrow for each link."""
    angles = np.pi - 2 * np.pi * np.arange(len(names)) / len(names)
    places = dict(zip(names, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    is_crowded = len(names) > _LEVEL_NAMES

    def draw(axes: Axes) -> None:
        axes.scatter(np.cos(angles), np.sin(angles), s=14 if is_crowded else 90, color="#333333", zorder=3)
        for name, angle in zip(names, angles, strict=True):
            side = round(float(np.cos(angle)), 2)
            turn = np.degrees(angle) + 180 * (side < 0) if is_crowded else 0
            x, y = places[name] * (1.05 if is_crowded else 1.13)
            axes.text(
                x,
                y,
                plain(signal_name(name)),
                ha="right" if side < 0 else "left" if side > 0 or is_crowded else "center",
                va="center",
                rotation=turn,
                rotation_mode="anchor",
                fontsize=max(min(200 / len(names), 8), 3) if is_crowded else 10,
                parse_math=False,
            )
        for first, second in synchronised:
            axes.plot(*np.array([places[first], places[second]]).T, ":", color=GREY)
        for cause, effect, sign, strength, lag in links[["cause", "effect", "sign", "strength", "lag"]].to_numpy():
            start, end, gap = places[cause], places[effect], 3 if is_crowded else 8
            width, colour = (0.5 + 3.5 * abs(strength)) / (1 + is_crowded), _SIGNS[sign][1]
            style: dict[str, Any] = {
                "arrowstyle": "-|>",
                "connectionstyle": "arc3,rad=0.2",
                "shrinkA": gap,
                "shrinkB": gap,
            }
            axes.add_patch(FancyArrowPatch(start, end, mutation_scale=6 + 4 * width, lw=width, color=colour, **style))
            if len(links) <= _LABELLED_LINKS:
                x, y = (start + end) / 2 + 0.1 * (end - start)[::-1] * [1, -1]
                axes.text(x, y, lag, ha="center", va="center", color=colour, bbox={"fc": "white", "lw": 0, "pad": 1})
        keys = [
            Line2D([], [], color=c, label=words) for sign, (words, c) in _SIGNS.items() if sign in set(links["sign"])
        ]
        keys += [Line2D([], [], color=GREY, ls=":", label="synchronised")] * bool(synchronised)
        if keys:
            axes.legend(handles=keys, frameon=False, fontsize="small", loc="lower right", borderaxespad=0)
        reach = 1.7 if is_crowded else 1.3
        axes.set(xlim=(-1.7 * reach, 1.7 * reach), ylim=(-reach, reach), aspect="equal")
        axes.set_axis_off()

    lags = " Its number is the lag in samples." * (len(links) <= _LABELLED_LINKS)
    return Chart(
        "The network", f"An arrow points from a cause to its effect, and is wider for a stronger link.{lags}", draw
    )


def coefficient_chart(cause: Hashable, effect: Hashable, coefficients: pd.Series, states: pd.DataFrame) -> Chart:
    """A link's S-map coefficients, against the part of the state that goes best with them."""
    slopes, values = coefficients.to_numpy(), states.to_numpy()
    is_steady = not coefficients.attrs["theta"]
    ranks = values.argsort(axis=0).argsort(axis=0) / len(values)
    part = 0 if is_steady else int(np.argmin([np.polyfit(each, slopes, 3, full=True)[1].sum() for each in ranks.T]))

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(values[:, part], slopes, ".", markersize=4, alpha=0.7)
        axes.set_xlabel(f"earlier {plain(signal_name(states.columns[part]))}", parse_math=False)
        axes.set_ylabel("effect of one more unit")

    steady = " It was not found to depend on the state." * is_steady
    caption = f"The change in the effect for one more unit of the cause, in each state that was recorded.{steady}"
    return Chart(f"{signal_name(cause)} on {signal_name(effect)}", caption, draw)
