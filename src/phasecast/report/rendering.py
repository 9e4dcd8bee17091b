"""The parts of a page, and its HTML. All text is escaped, and figures are images, in which nothing runs."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from phasecast import __version__
from phasecast.plots.charts import Chart, as_svg

_SIZES = {"wide": (9.6, 3.6), "narrow": (4.7, 3.3)}


@dataclass(frozen=True)
class PageTable:
    """The columns in `numeric` are set flush right. A folded table opens on a click."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    folded: str = ""


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[PageTable] = ()
    charts: Sequence[Chart] = ()
    wide: bool = False  # each chart takes the page's whole width
    equations: Sequence[str] = ()  # as MathML, in which all text has been escaped


def render(title: str, finding: str, details: Sequence[str], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["image"] = _image
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(title=title, finding=finding, details=details, sections=sections, version=__version__)


def _image(chart: Chart, size: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(as_svg(chart, _SIZES[size])).decode()}"
