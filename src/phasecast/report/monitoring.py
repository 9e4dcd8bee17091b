"""The pages for a signal's anomalies and for its segments."""

from phasecast.base.series import Series
from phasecast.monitoring import Findings, Segmentation
from phasecast.plots.monitoring import anomaly_charts, close_ups, regime_charts
from phasecast.report.parts import LISTED_ROWS, as_frame, data_section, page_table, page_title
from phasecast.report.rendering import Section, render

_CLOSE_UPS = 6


def anomaly_page(findings: Findings, series: Series, source: str = "") -> str:
    """The report of a signal's anomalies.

    Parameters
    ----------
    findings, series
        The result of `AnomalyDetector.findings`, and the series that it was given.
    source : str
        The file that the series came from, for the title.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> y = pc.systems.white_noise(600)
    >>> "No anomaly" in pc.report.anomaly_page(pc.AnomalyDetector().findings(y), y)
    True
    """
    frame, stretches = as_frame(series), findings.stretches
    charts = anomaly_charts(findings.signal, findings.scores, findings.threshold, stretches)
    sections = [Section("The signal and its score", charts=charts, wide=True)]
    if len(stretches):
        listed = stretches.head(LISTED_ROWS).fillna({"channel": "several"})
        listed = listed.astype(dict.fromkeys(("start", "end", "peak", "channel"), str))
        listed = (
            listed.drop(columns=["channel"] * (frame.shape[1] == 1))
            .set_axis(listed.index + 1)
            .reset_index(names="rank")
        )
        words = [f"The first {LISTED_ROWS} are listed."] * (len(stretches) > LISTED_ROWS)
        table, charts = page_table(listed, "{:.2f}".format), close_ups(findings.signal, stretches.head(_CLOSE_UPS))
        sections.append(Section("The oddest stretches", words, [table], charts))
    return render(
        page_title("Anomalies", frame, source), findings.finding, [findings.basis], [*sections, data_section(frame)]
    )


def segmentation_page(segmentation: Segmentation, series: Series, source: str = "") -> str:
    """The report of a signal's segments and regimes.

    Parameters
    ----------
    segmentation, series
        The result of `segment`, and the series that it was given.
    source : str
        The file that the series came from, for the title.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> y = pc.systems.white_noise(600)
    >>> "No change" in pc.report.segmentation_page(pc.segment(y), y)
    True
    """
    frame, listed = as_frame(series), segmentation.segments.astype({"end": str})
    table = page_table(listed, lambda value: f"{value:,.0f}".replace("nan", ""))
    words = (
        "The separation is the evidence for the border before a segment, in standard errors. A border needs about 5."
    )
    sections = [
        Section("The signal", charts=regime_charts(segmentation.signal, segmentation.labels), wide=True),
        Section("The segments", [words] * (len(listed) > 1), [table]),
        data_section(frame),
    ]
    details = [
        "Segments share a regime if their states recur in each other. A level that wanders may be cut into steps."
    ]
    return render(page_title("Segments", frame, source), segmentation.finding, details * (len(listed) > 1), sections)
