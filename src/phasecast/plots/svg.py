"""Figures as SVG whose text the browser sets, so that any script shows.

Matplotlib offers that, and ids that repeat, only through its settings, which all threads of a process share.
"""

import codecs
import io
import re
from typing import Any

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

_POINTS_AN_INCH = 72
_IMAGE_DPI = 160  # of the parts that are drawn as pixels: sharp on a dense screen
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


def to_svg(figure: Figure) -> bytes:
    """The same bytes for the same figure, which is of no further use."""
    file, numbers = io.BytesIO(), dict[str, int]()
    _Canvas(figure).print_figure(file, format="svg", dpi=_POINTS_AN_INCH)

    def numbered(match: re.Match[str]) -> str:
        return f"{match[1]}n{numbers.setdefault(match[2], len(numbers))}"

    # Matplotlib ends each id that it makes up in ten random hexadecimal digits.
    return re.sub(r'( id="|href="#|"url\(#|: url\(#)(\w+[0-9a-f]{10})\b', numbered, file.getvalue().decode()).encode()


class _Canvas(FigureCanvasSVG):
    def print_svg(self, filename: Any, **_: Any) -> None:
        width, height = self.figure.get_size_inches()
        size, metadata = (width * _POINTS_AN_INCH, height * _POINTS_AN_INCH), {"Date": None, "Creator": None}
        vectors = _Renderer(*size, codecs.getwriter("utf-8")(filename), image_dpi=_IMAGE_DPI, metadata=metadata)
        self.figure.draw(MixedModeRenderer(self.figure, width, height, _IMAGE_DPI, vectors))
        vectors.finalize()


class _Renderer(RendererSVG):
    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        """A letter that Matplotlib's font lacks, and would warn of, is given the room of a wide one."""
        font = get_font(findfont(prop))
        known = "".join(letter if font.get_char_index(ord(letter)) else "W" for letter in s)
        return super().get_text_width_height_descent(known, prop, ismath)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        if ismath:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        # The browser's font may be wider, so the text is held by the point on which it is aligned.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        font = f"{prop.get_style()} {prop.get_weight()} {prop.get_size_in_points():g}px '{prop.get_name()}', sans-serif"
        self.writer.element(
            "text",
            s,
            x=f"{share * self.get_text_width_height_descent(s, prop, ismath)[0]:.2f}",
            transform=f"translate({x:.2f} {y:.2f}) rotate({-angle:g})",
            style=f"font: {font}; text-anchor: {anchor}; fill: {to_hex(gc.get_rgb(), keep_alpha=True)}",
        )
