"""Figures as SVG whose text the browser sets, so that any script shows.

Matplotlib offers that, and ids that repeat, only through its settings, which all threads of a process share.
"""

import codecs
import io
import math
import re
from functools import lru_cache
from typing import Any

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import TextToPath

_POINTS_AN_INCH = 72
_IMAGE_DPI = 160  # of the parts that are drawn as pixels: sharp on a dense screen
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_PADDING = 3  # points around a text, for a browser's font that is a little larger


def to_svg(figure: Figure) -> bytes:
    """The same bytes for the same figure, which is of no further use.

    It is drawn once, and the picture grows to hold any text that sticks out. A layout engine takes three times as long.
    """
    file, numbers, (width, height) = io.BytesIO(), dict[str, int](), figure.get_size_inches()
    FigureCanvasSVG(figure)
    figure.dpi = _POINTS_AN_INCH
    vectors = _Renderer(width * _POINTS_AN_INCH, height * _POINTS_AN_INCH, codecs.getwriter("utf-8")(file))
    figure.draw(MixedModeRenderer(figure, width, height, _IMAGE_DPI, vectors))
    vectors.finalize()
    (left, *_, right), (top, *_, bottom) = map(sorted, zip(*vectors.corners, strict=True))
    across, down = f"{right - left:.1f}", f"{bottom - top:.1f}"
    frame = f'width="{across}pt" height="{down}pt" viewBox="{left:.1f} {top:.1f} {across} {down}"'
    svg = re.sub(r'width="[^>]* viewBox="[^"]*"', frame, file.getvalue().decode(), count=1)

    def numbered(match: re.Match[str]) -> str:
        return f"{match[1]}n{numbers.setdefault(match[2], len(numbers))}"

    # Matplotlib ends each id that it makes up in ten random hexadecimal digits.
    return re.sub(r'( id="|href="#|"url\(#|: url\(#)(\w+[0-9a-f]{10})\b', numbered, svg).encode()


@lru_cache(maxsize=4096)
def _measured(text: str, font: FontProperties, ismath: Any) -> tuple[float, float, float]:
    """A letter that Matplotlib's font lacks, and would warn of, is given the room of a wide one."""
    glyphs = get_font(findfont(font))
    known = "".join(letter if glyphs.get_char_index(ord(letter)) else "W" for letter in text)
    return TextToPath().get_text_width_height_descent(known, font, ismath)


class _Renderer(RendererSVG):
    def __init__(self, width: float, height: float, writer: Any) -> None:
        super().__init__(width, height, writer, image_dpi=_IMAGE_DPI, metadata={"Date": None, "Creator": None})
        self.corners = [(0.0, 0.0), (width, height)]  # of the figure and of each text

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return _measured(s, prop.copy(), ismath)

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
        width, height, descent = self.get_text_width_height_descent(s, prop, ismath)
        cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        self.corners += [
            (x + along * cosine - up * sine, y - along * sine - up * cosine)
            for along in (-_PADDING, width + _PADDING)
            for up in (-descent - _PADDING, height - descent + _PADDING)
        ]
        if ismath:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        # The browser's font may be wider, so the text is held by the point on which it is aligned.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        font = f"{prop.get_style()} {prop.get_weight()} {prop.get_size_in_points():g}px '{prop.get_name()}', sans-serif"
        self.writer.element(
            "text",
            s,
            x=f"{share * width:.2f}",
            transform=f"translate({x:.2f} {y:.2f}) rotate({-angle:g})",
            style=f"font: {font}; text-anchor: {anchor}; fill: {to_hex(gc.get_rgb(), keep_alpha=True)}",
        )
