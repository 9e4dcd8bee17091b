"""One self-contained HTML page for a forecast, a backtest, an analysis or a law."""

from phasecast.report.pages import analysis_page, backtest_page, discovery_page, forecast_page

__all__ = ["analysis_page", "backtest_page", "discovery_page", "forecast_page"]
