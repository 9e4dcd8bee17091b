"""A forecast as a figure. matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.forecast.probabilistic import Probabilistic, interval_ends
from phasecast.plots.fan import Fan

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.forecast.origin import Origin

_INNER_LEVELS = (0.5, 0.8)
_PATHS = 4


def fan_of(model: Probabilistic, horizon: int, level: float, history: Any, exog: Any) -> Fan:
    """The forecast of one recording, with the interval of this level, those inside it, and a few paths."""
    if isinstance(forecast := model.predict(horizon, history, exog), dict):
        raise InputError("plot draws one recording. Pass it as history.")
    shares = [interval_ends(level)]
    levels = [level, *(inner for inner in _INNER_LEVELS[::-1] if inner < level)]
    shares += [interval_ends(inner) for inner in levels[1:]]
    ends = model.predict_quantiles(horizon, np.ravel(shares), history, exog).reshape(horizon, len(levels), 2, -1)
    paths = model.sample(horizon, _PATHS, history, exog).reshape(_PATHS, horizon, -1)
    return Fan(pd.DataFrame(forecast), levels, ends.transpose(1, 2, 0, 3), paths)


def forecast_figure(origin: Origin, fan: Fan, errors: pd.DataFrame) -> Figure:
    from phasecast.plots.charts import as_figure
    from phasecast.plots.forecast import error_chart, forecast_charts

    past, (horizon, channels), timeline = len(origin.recent), fan.forecast.shape, origin.layout.timeline
    times = timeline.labels(1 - past, past + horizon) if timeline else pd.RangeIndex(1 - past, 1 + horizon, name="step")
    names = [name for name in origin.layout.columns if name is not None] or [f"signal {i + 1}" for i in range(channels)]
    fan = fan._replace(forecast=pd.DataFrame(fan.forecast.to_numpy(), times[past:], names))
    charts = forecast_charts(pd.DataFrame(origin.recent[:, :channels], times[:past], names), fan)
    return as_figure([*charts, error_chart(errors)] if len(errors) else charts)
