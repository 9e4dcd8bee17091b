"""The page for the links between channels."""

from phasecast.analysis import Drivers
from phasecast.base.series import Series
from phasecast.report.parts import LISTED_ROWS, as_frame, data_section, page_title
from phasecast.report.rendering import PageTable, Section, render

_FOLLOWED_LINKS = 6
_HEADER = ("cause", "effect", "sign", "strength", "lag", "p-value", "q-value")


def drivers_page(drivers: Drivers, series: Series | None = None, source: str = "") -> str:
    """The report of which channel drives which.

    Parameters
    ----------
    drivers, series
        The result of `find_drivers` and, to describe it, the series that it was given.
    source : str
        The file that the series came from, for the title.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> y = np.random.default_rng(0).standard_normal((100, 3))
    >>> "No channel" in pc.report.drivers_page(pc.find_drivers(y), y)
    True
    """
    network, *maps = drivers.charts(_FOLLOWED_LINKS)
    count = min(len(drivers.pairs), LISTED_ROWS)

    def table(rows: int, folded: str = "") -> PageTable:
        return PageTable(_HEADER, drivers._rows(drivers.pairs.head(rows)).to_numpy().tolist(), (3, 4, 5, 6), folded)

    tables = [table(min(len(drivers.links), count))] * bool(len(drivers.links))
    tables.append(table(count, "All pairs" if count == len(drivers.pairs) else f"The surest {count} pairs"))
    words = (
        "The square of the strength is the share of the effect's remaining variance that the cause explains. "
        f"A link needs a q-value below {drivers.level:g}: that is its p-value, adjusted for the number of pairs."
    )
    sections = [Section("The links", [words], tables, [network], wide=True)]
    sections += [Section("How the surest links vary with the state", charts=maps)] * bool(maps)
    sections += [] if series is None or isinstance(series, dict) else [data_section(as_frame(series))]
    return render(page_title("Drivers", drivers.signal, source), drivers.finding, drivers.notes, sections)
