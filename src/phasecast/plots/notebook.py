"""How a result shows in a notebook. It needs no matplotlib."""

from collections.abc import Iterable
from html import escape


def html_summary(title: str, paragraphs: Iterable[str], header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """A title, a table and some words, all of them plain text."""

    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    table = f"<table><thead>{row(header, 'th')}</thead><tbody>{''.join(row(r, 'td') for r in rows)}</tbody></table>"
    words = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return f"<div><p><strong>{escape(title)}</strong></p>{table}{words}</div>"
