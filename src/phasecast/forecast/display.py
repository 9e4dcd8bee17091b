"""A forecast as a figure. matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.base.series import FIELD_CHANNELS
from phasecast.forecast.probabilistic import Probabilistic, interval_ends
from phasecast.models.protocol import Predictor
from phasecast.plots.fan import Fan

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phasecast.forecast.origin import Origin
    from phasecast.plots.charts import Chart

_INNER_LEVELS = (0.5, 0.8)
_PATHS = 4
_SIGNALS_OF_A_FIELD = 1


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


def charts_of(model: Any, observed: pd.DataFrame, fan: Fan) -> tuple[list[Chart], list[Chart]]:
    """The images of a forecast, if it has many channels, and the charts of its first signals."""
    from phasecast.plots.forecast import forecast_charts

    images = field_images(model, observed, fan.forecast, (np.diff(fan.ends[0], axis=0)[0] / 2, fan.levels[0]))
    return images, forecast_charts(observed, fan)[: _SIGNALS_OF_A_FIELD if images else None]


def field_images(
    model: Any, observed: pd.DataFrame, forecast: pd.DataFrame, interval: tuple[Array, float] | None = None
) -> list[Chart]:
    """None for few channels. An `interval`, as half-widths and level, stands in for errors that are not yet known."""
    from phasecast.plots.fields import field_charts

    if forecast.shape[1] < FIELD_CHANNELS:
        return []
    layout, names = _layout(model.predictor_), list(forecast.columns)
    if layout is not None and len(set(names)) == len(names) and set(names) == set(model.columns_):
        layout = np.array([names.index(name) for name in model.columns_])[layout]
    return field_charts(observed, forecast, interval, layout, model.trust().steps)


def _layout(predictor: Predictor) -> Indices | None:
    """The channels in their places on a ring or grid, if a local model among its parts knows them."""
    parts = [*getattr(predictor, "members", []), *(getattr(predictor, name, None) for name in ("fine", "inner"))]
    layouts = [getattr(predictor, "layout", None), *(_layout(each) for each in parts if each)]
    return next((each for each in layouts if each is not None), None)


def forecast_figure(model: Any, origin: Origin, fan: Fan) -> Figure:
    from phasecast.plots.charts import as_figure
    from phasecast.plots.forecast import error_chart

    past, (horizon, channels), timeline = len(origin.recent), fan.forecast.shape, origin.layout.timeline
    times = timeline.labels(1 - past, past + horizon) if timeline else pd.RangeIndex(1 - past, 1 + horizon, name="step")
    names = [name for name in origin.layout.columns if name is not None] or [f"signal {i + 1}" for i in range(channels)]
    fan = fan._replace(forecast=pd.DataFrame(fan.forecast.to_numpy(), times[past:], names))
    images, signals = charts_of(model, pd.DataFrame(origin.recent[:, :channels], times[:past], names), fan)
    errors = model.trust().errors
    return as_figure([*images, *signals, *([error_chart(errors)] if len(errors) else [])])
