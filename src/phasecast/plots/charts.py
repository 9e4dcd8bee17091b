"""A chart is drawn once for a page, which shows each alone, and for `.plot()`, which sets them in one figure."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phasecast.plots.style import lone_panel, panels
from phasecast.plots.svg import to_svg


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    draw: Callable[[Axes], None]


def as_figure(charts: Sequence[Chart], wide: bool = False) -> Figure:
    """The charts side by side, two to a row, or `wide` ones under each other."""
    columns = 1 if wide else min(len(charts), 2)
    figure, grid = panels(-(-len(charts) // columns), columns, size=(11.2, 2.6) if wide else (5.6, 3.6))
    for chart, axes in zip(charts, grid, strict=False):
        chart.draw(axes)
        axes.set_title(plain(chart.title), loc="left", parse_math=False)
    for axes in grid[len(charts) :]:
        axes.remove()
    # A notebook shows a figure that pyplot does not know only if it can picture itself.
    figure._repr_png_ = lambda: _as_png(figure)  # type: ignore[attr-defined]
    return figure


def as_svg(chart: Chart, size: tuple[float, float]) -> bytes:
    """One chart without its title. The browser sets the text, so any script shows."""
    figure, axes = lone_panel(size)
    chart.draw(axes)
    return to_svg(figure)


def _as_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi="figure")
    return file.getvalue()


def plain(text: object) -> str:
    """A user's text, fit for a label. Set it with parse_math=False, or dollar signs start a formula."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return printable if len(printable) <= 40 else f"{printable[:39]}…"
