"""What each page says, and in which order: the finding first."""

from dataclasses import replace

import pandas as pd

from phasecast.analysis import Analysis, analyze
from phasecast.base.errors import InputError
from phasecast.base.series import Series, in_time_order
from phasecast.discovery.system import DynamicalModel
from phasecast.forecast.backtesting import Backtest
from phasecast.forecast.display import charts_of, fan_of
from phasecast.forecast.forecaster import Forecaster
from phasecast.forecast.long_form import Fields, forecast_table
from phasecast.plots.charts import Chart
from phasecast.plots.forecast import calibration_chart, error_chart, series_chart
from phasecast.plots.system import COURSE
from phasecast.report.headlines import backtest_headline, forecast_headline
from phasecast.report.laws import behaviour_section, law_headline
from phasecast.report.parts import LISTED_ROWS, as_frame, data_section, page_table, page_title
from phasecast.report.rendering import PageTable, Section, render


def analysis_page(analysis: Analysis, series: Series, source: str = "") -> str:
    """The report of an analysis.

    Parameters
    ----------
    analysis, series
        The result of `analyze`, and the series that it was given.
    source : str
        The file that the series came from, for the title.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> x = pc.systems.logistic(500)
    >>> "chaotic" in pc.report.analysis_page(pc.analyze(x), x)
    True
    """
    frame = as_frame(series)
    estimates, evidence = _analysis_sections(analysis, "Estimates", [analysis.footnote])
    even = analysis.dt is not None
    frame = frame if even else in_time_order(frame, "the series")
    chart = series_chart(frame.iloc[:, 0], joined=even)
    sections = [estimates, evidence, replace(data_section(frame), charts=[chart], wide=True)]
    return render(page_title("Analysis", frame, source), analysis.finding, [analysis.reason], sections)


def forecast_page(
    model: Forecaster | DynamicalModel,
    series: Series,
    horizon: int,
    level: float = 0.9,
    source: str = "",
    n_jobs: int | None = 1,
    exog: Series | None = None,
) -> str:
    """The report of a forecast, with an analysis of the first signal.

    Parameters
    ----------
    model, series
        A fitted forecaster or a discovered system, and the history that it is to continue.
    horizon, level, exog
        As for `Forecaster.predict_interval`.
    source, n_jobs
        The file that the series came from, and the threads of the analysis.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> y = np.arange(50.0)
    >>> "Model: linear" in pc.report.forecast_page(pc.LinearForecaster().fit(y), y, horizon=5)
    True
    """
    frame = as_frame(series)
    fan = fan_of(model, horizon, level, frame, exog)
    forecast = fan.forecast, *fan.outer
    values = forecast_table(dict(zip(Fields().names, forecast, strict=True)))
    listed = "The forecast's values" if len(values) <= LISTED_ROWS else f"The first {LISTED_ROWS} values"
    table = page_table(values.head(LISTED_ROWS), lambda value: f"{value:.6g}", listed)
    images, charts = charts_of(model, frame, fan)
    sections = [*_field(images), Section("Forecast", _cut_note(frame, len(charts)), [table], charts, wide=True)]
    finding, *details = forecast_headline(frame, *forecast, level)
    if isinstance(model, DynamicalModel):
        sections += [Section("The equations", model.notes(), equations=model.equations("mathml")), data_section(frame)]
        return render(page_title("Forecast", frame, source), finding, details, sections)
    details += model.notes(horizon, frame, exog)
    if not model.preprocessing_.is_constant:
        details.append(str(model.trust()))
        if len(errors := model.trust().errors):
            sections.append(Section("How far it holds", charts=[error_chart(errors)], wide=True))
    details.append(f"Model: {model.describe()}.")
    sections += [*_models_tried(model), *_diagnosis(frame, n_jobs), data_section(frame)]
    return render(page_title("Forecast", frame, source), finding, details, sections)


def backtest_page(
    result: Backtest, series: Series, source: str = "", n_jobs: int | None = 1, exog: Series | None = None
) -> str:
    """The report of a backtest, with an analysis of the first signal.

    Parameters
    ----------
    result, series, exog
        The result of `backtest`, and the data that it was given.
    source, n_jobs
        As for `forecast_page`.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> y = np.arange(60.0)
    >>> "of 5 steps were scored" in pc.report.backtest_page(pc.backtest(pc.LinearForecaster(), y, 5), y)
    True
    """
    frame, horizon, model = as_frame(series), len(result.errors), result.model
    details = [
        str(result.trust),
        f"{result.origins:,} forecasts of {horizon:,} steps were scored. Their {100 * result.level:g}% intervals "
        f"covered {result.coverage:.1%} of the values. Model: {model.describe()}.",
    ]
    history, future = frame.iloc[:-horizon], frame.index[-horizon:]
    fan = fan_of(model, horizon, result.level, history, exog)
    images, charts = charts_of(model, frame, fan._replace(forecast=fan.forecast.set_axis(future)))
    scores = page_table(result.summary.rename_axis("").reset_index(), "{:.3g}".format)
    units = (
        "NRMSE, and the pinball loss of the nine deciles, are in standard deviations. Valid steps are those before the "
        "error first passes 0.4 of one."
    )
    checks = [error_chart(result.errors), calibration_chart(result.calibration)]
    sections = [
        *_field(images),
        Section("The last stretch, forecast and observed", _cut_note(frame, len(charts)), charts=charts, wide=True),
        Section("How far it holds", [units], [scores], checks),
        *_models_tried(model),
        *_diagnosis(frame, n_jobs),
        data_section(frame),
    ]
    return render(page_title("Backtest", frame, source), backtest_headline(frame, result), details, sections)


def discovery_page(system: DynamicalModel, series: Series | None = None, source: str = "") -> str:
    """The report of a law: its equations, what follows from them, and how they compare with the record.

    Parameters
    ----------
    system, series
        The result of `discover` and, to describe it, the series that it was given.
    source : str
        The file that the series came from, for the title.

    Returns
    -------
    str
        One self-contained HTML page.

    Examples
    --------
    >>> "A map in 1 variable" in pc.report.discovery_page(pc.discover(pc.systems.logistic(300)))
    True
    """
    frame = None if series is None or isinstance(series, dict) else as_frame(series)
    title = "Equations of a system" if frame is None else page_title("Equations", frame, source)
    data = [] if frame is None else [data_section(frame)]
    verdict, *notes = system.notes()
    if not system.has_law:
        finding, _, reason = verdict.partition(". ")
        if frame is not None:
            data = [replace(data[0], charts=[series_chart(in_time_order(frame, "the series").iloc[:, 0])], wide=True)]
        return render(title, f"{finding}.", [reason, *notes], data)
    charts = system.charts()
    courses = [chart for chart in charts if chart.title.startswith(COURSE)]
    parameters = system.parameters.rename(columns={"standard_error": "standard error"}).rename_axis("parameter")
    listed = page_table(parameters.reset_index(), "{:.6g}".format, "The parameters")
    sections = [
        Section("The equations", notes, [listed], equations=system.equations("mathml")),
        Section("The record and a simulation", charts=courses, wide=True),
        behaviour_section(system),
        Section("The evidence", charts=[chart for chart in charts if chart not in courses]),
    ]
    return render(title, law_headline(system), [verdict], [*sections, *data])


def _field(images: list[Chart]) -> list[Section]:
    return [Section("The field", charts=images)] * bool(images)


def _cut_note(frame: pd.DataFrame, drawn: int) -> list[str]:
    count = f"{drawn} of {frame.shape[1]} signals are" if drawn > 1 else f"of {frame.shape[1]:,} signals is"
    return [f"The first {count} drawn."] * (frame.shape[1] > drawn)


def _models_tried(model: Forecaster) -> list[Section]:
    if not model.search_:
        return []
    board, best = model.search_.table(), model.search_.by_family()
    words = (
        f"{len(board)} models were tried. This is the best of each family, on the data that chose among them, with "
        "the whole family's weight in the forecast. NRMSE is in standard deviations."
    )

    def table(models: pd.DataFrame, folded: str = "") -> PageTable:
        shown = page_table(models, lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}", folded)
        weights = models["weight"].map("{:.0%}".format)
        return replace(shown, rows=[(*row[:-1], weight) for row, weight in zip(shown.rows, weights, strict=True)])

    return [Section("Models tried", [words], [table(best), table(board, "All the models")])]


def _diagnosis(frame: pd.DataFrame, n_jobs: int | None) -> list[Section]:
    heading = "What kind of signal it is" if frame.shape[1] == 1 else f"What kind of signal {frame.columns[0]} is"
    try:
        analysis = analyze(frame.iloc[:, 0], n_jobs=n_jobs)
    except InputError as error:  # too short or constant: the forecast still stands
        return [Section(heading, [f"It was not analyzed. {error}"])]
    return _analysis_sections(analysis, heading, [f"{analysis.finding} {analysis.reason}", analysis.footnote])


def _analysis_sections(analysis: Analysis, heading: str, paragraphs: list[str]) -> list[Section]:
    return [
        Section(heading, paragraphs, [PageTable(["Estimate", "Value", "Note"], analysis.rows())]),
        Section("The evidence", charts=analysis.charts()),
    ]
