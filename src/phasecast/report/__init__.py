"""One self-contained HTML page for a forecast, a backtest or an analysis."""

from phasecast.report.pages import analysis_page, backtest_page, forecast_page

__all__ = ["analysis_page", "backtest_page", "forecast_page"]
