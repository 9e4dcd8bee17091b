"""A forecast as a figure. matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.forecast.origin import Origin


def forecast_figure(origin: Origin, forecast: list[object], level: float, errors: pd.DataFrame) -> Figure:
    """`forecast` holds the forecast from `origin`, and its lower and upper bounds."""
    from phasecast.plots.charts import as_figure
    from phasecast.plots.forecast import error_chart, forecast_charts

    if isinstance(forecast[0], dict):
        raise InputError("plot draws one recording. Pass it as history.")
    ahead = np.atleast_3d(np.array(forecast, np.float64))
    past, channels = len(origin.recent), ahead.shape[2]
    timeline, length = origin.layout.timeline, past + ahead.shape[1]
    times = timeline.labels(1 - past, length) if timeline else pd.RangeIndex(1 - past, 1 - past + length, name="step")
    names = [name for name in origin.layout.columns if name is not None] or [f"signal {i + 1}" for i in range(channels)]
    middle, lower, upper = (pd.DataFrame(values, times[past:], names) for values in ahead)
    charts = forecast_charts(
        pd.DataFrame(origin.recent[:, :channels], times[:past], names), middle, lower, upper, level
    )
    return as_figure([*charts, error_chart(errors)] if len(errors) else charts)
