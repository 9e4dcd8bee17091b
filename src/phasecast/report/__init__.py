"""One self-contained HTML page for a forecast, a backtest, an analysis, a law, drivers, anomalies or segments."""

from phasecast.report.drivers import drivers_page
from phasecast.report.monitoring import anomaly_page, segmentation_page
from phasecast.report.pages import analysis_page, backtest_page, discovery_page, forecast_page

__all__ = [
    "analysis_page",
    "anomaly_page",
    "backtest_page",
    "discovery_page",
    "drivers_page",
    "forecast_page",
    "segmentation_page",
]
