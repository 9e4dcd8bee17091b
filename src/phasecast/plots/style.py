"""The look that all figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any kind of colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"
_MARGINS = (0.75, 0.5, 0.15, 0.3)  # inches: left, bottom, right and top, where a legend may stand
_TICK_INTERVALS = 6  # at most. Ticks take most of the time of drawing a chart


def panels(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (6.4, 3.6),
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure, made without pyplot, and its axes in reading order. `size` is that of one panel, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=120, layout="constrained")
    grid = figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False)
    return figure, [_styled(axes) for axes in grid.flat]


def lone_panel(size: tuple[float, float]) -> tuple[Figure, Axes]:
    """A figure of one panel with fixed margins, for `to_svg`."""
    figure, (width, height), (left, bottom, right, top) = Figure(figsize=size), size, _MARGINS
    figure.set_layout_engine("none")  # whatever the user's settings say
    place = {"left": left / width, "bottom": bottom / height, "right": 1 - right / width, "top": 1 - top / height}
    return figure, _styled(figure.subplots(gridspec_kw=place))


def _styled(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#EEEEEE")
    axes.set_axisbelow(True)
    axes.locator_params(nbins=_TICK_INTERVALS)
    return axes
