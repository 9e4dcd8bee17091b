"""Any phasecast forecaster as an sktime forecaster."""

import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from phasecast.base.errors import ShortHistoryWarning, install_hint
from phasecast.forecast.auto import AutoForecaster
from phasecast.forecast.baselines import LinearForecaster, TrendForecaster
from phasecast.forecast.forecaster import Forecaster

try:
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
except ImportError as error:
    raise ImportError(f"SktimeForecaster needs sktime. {install_hint('sktime')}") from error


class SktimeForecaster(BaseForecaster):
    """Forecasts with `model`, by default an `AutoForecaster` for the horizon given to `fit`, with quantiles.

    `X` is passed on as covariates; where it skips steps of the horizon, it is interpolated. `update` refits only if
    `update_params` is set.

    Parameters
    ----------
    model : Forecaster, optional
        The forecaster to fit. sktime expects any length to work, so a series that is too short for it is forecast by
        its level, trend and season, with a `ShortHistoryWarning`.

    Examples
    --------
    >>> import pandas as pd
    >>> from phasecast import LinearForecaster
    >>> from phasecast.adapters.sktime import SktimeForecaster
    >>> SktimeForecaster(LinearForecaster()).fit(pd.Series(range(50))).predict(fh=[3]).round(3).tolist()
    [52.0]
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "phasecast",
        "y_inner_mtype": "pd.DataFrame",
        "X_inner_mtype": "pd.DataFrame",
        "capability:multivariate": True,
        "capability:exogenous": True,
        "capability:missing_values": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "requires-fh-in-fit": False,
    }

    def __init__(self, model: Forecaster | None = None) -> None:
        self.model = model
        super().__init__()
        self.set_tags(**{"capability:exogenous": model is None or model.takes_exog})

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None = None, fh: Any = None) -> SktimeForecaster:
        horizon = None if fh is None else max(int(max(fh.to_relative(self.cutoff))), 1)
        self.chosen_ = AutoForecaster(horizon) if self.model is None else self.model
        self.seen_, self.seen_exog_ = y, X if self.chosen_.takes_exog else None
        return self._refit()

    def _refit(self) -> SktimeForecaster:
        model, count = self.chosen_, len(self.seen_.dropna())
        if count < model.min_samples:
            warnings.warn(
                f"The series has {count} samples, and {type(model).__name__} needs {model.min_samples}. "
                "It is forecast by its level, trend and season alone.",
                ShortHistoryWarning,
                stacklevel=2,
            )
            model = TrendForecaster(bounds=model.bounds)
        # A named index keeps a column that rises evenly from being taken for the time.
        self.model_ = clone(model).fit(self.seen_.rename_axis("time"), self.seen_exog_ if model.takes_exog else None)
        return self

    def _update(self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True) -> SktimeForecaster:
        # sktime may revise samples that it has passed before, so the model continues a history rather than its origin.
        self.seen_ = y.combine_first(self.seen_)[self.seen_.columns]
        if X is not None and self.seen_exog_ is not None:
            self.seen_exog_ = X.combine_first(self.seen_exog_)
        return self._refit() if update_params else self

    def _predict(self, fh: Any, X: pd.DataFrame | None = None) -> pd.DataFrame:
        steps, arguments = self._request(fh, X)
        return self.model_.predict(**arguments).iloc[steps].set_axis(fh.to_absolute_index(self.cutoff))

    def _predict_interval(self, fh: Any, X: pd.DataFrame | None, coverage: list[float]) -> pd.DataFrame:
        steps, arguments = self._request(fh, X)
        bounds = np.array([self.model_.predict_interval(level=level, **arguments) for level in coverage])
        values = bounds[:, :, steps].transpose(2, 3, 0, 1).reshape(len(steps), -1)
        columns = self._get_columns(method="predict_interval", coverage=coverage)
        return pd.DataFrame(values, fh.to_absolute_index(self.cutoff), columns)

    def _predict_quantiles(self, fh: Any, X: pd.DataFrame | None, alpha: list[float]) -> pd.DataFrame:
        steps, arguments = self._request(fh, X)
        values = self.model_.predict_quantiles(quantiles=alpha, **arguments)[steps].mT.reshape(len(steps), -1)
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return pd.DataFrame(values, fh.to_absolute_index(self.cutoff), columns)

    def _request(self, fh: Any, X: pd.DataFrame | None) -> tuple[Any, dict[str, Any]]:
        steps, exog = np.asarray(fh.to_relative(self.cutoff).to_numpy()) - 1, self.seen_exog_
        exog = exog if self.model_.takes_exog else None
        horizon, history = int(steps.max()) + 1, self.seen_.loc[: self.cutoff[0]]
        if exog is not None and X is not None:
            future = ForecastingHorizon(np.arange(1, horizon + 1)).to_absolute_index(self.cutoff)
            exog = X.combine_first(exog).reindex(history.index.append(future))
            exog = exog.interpolate(limit_area="inside")
        return steps, {"horizon": horizon, "history": history, "exog": exog}

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        return [{"model": LinearForecaster(order=2)}, {"model": AutoForecaster(budget=0.01)}]
