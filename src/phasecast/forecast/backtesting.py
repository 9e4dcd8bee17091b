"""Score a forecaster on data that it has not seen, from rolling origins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices, bridged, complete_rows, spread_evenly
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.progress import track
from phasecast.base.series import Series
from phasecast.forecast.auto import as_forecaster
from phasecast.forecast.baselines import LastValueForecaster, LinearForecaster
from phasecast.forecast.display import field_images
from phasecast.forecast.distribution.ensembles import pinball_loss
from phasecast.forecast.distribution.trust import Trust
from phasecast.forecast.forecaster import Forecaster
from phasecast.forecast.inputs import Data, unpack_recordings
from phasecast.forecast.probabilistic import interval_ends
from phasecast.forecast.screening.calendar_peaks import daily_dates
from phasecast.forecast.screening.scattered_gaps import interpolate_scattered_gaps
from phasecast.models.protocol import MAX_CONTEXT
from phasecast.models.trend.seasons import seasonal_mean
from phasecast.models.validation import mean_known, rmse_by_lead, valid_steps
from phasecast.plots.notebook import html_summary

_DECILES = np.arange(1, 10) / 10
_LEVELS, _SHOWN_LEVELS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95), (0.5, 0.8, 0.95)


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """How a model and the two baselines did. Errors are in standard deviations of the training data.

    Attributes
    ----------
    errors : DataFrame
        The RMSE at each lead, in the columns "model", "last value" and "linear".
    valid_steps_by_model : dict
        For the same three, the mean number of steps before the error first passes 0.4.
    coverage, level : float
        The share of samples inside the model's intervals, and the share that they were meant to hold.
    pinball : dict
        For the same three, twice the mean pinball loss of the nine deciles, which for a bare point is its mean error.
    calibration : DataFrame
        By the level of an interval, the shares of the samples that were "below", "inside" and "above" it.
    trust : Trust
        How far ahead the model beats the naive baselines.
    origins : int
        The number of forecasts.
    model : Forecaster
        As fitted to the training data.

    Examples
    --------
    >>> pc.backtest(pc.LinearForecaster(), np.sin(np.arange(200) / 3), horizon=10).valid_steps
    10.0
    """

    errors: pd.DataFrame
    valid_steps_by_model: dict[str, float]
    coverage: float
    trust: Trust
    level: float
    origins: int
    model: Forecaster
    pinball: dict[str, float]
    calibration: pd.DataFrame
    _last: tuple[Array, Array]  # what was observed after the last origin, and its forecast

    @property
    def valid_steps(self) -> float:
        """The mean number of steps before the model's error first passes 0.4 standard deviations."""
        return self.valid_steps_by_model["model"]

    @property
    def summary(self) -> pd.DataFrame:
        """The RMSE over all leads, the valid steps and the pinball loss of the model and the baselines."""
        nrmse = np.sqrt((self.errors**2).mean())
        return pd.DataFrame({"NRMSE": nrmse, "valid steps": self.valid_steps_by_model, "pinball": self.pinball})

    def __repr__(self) -> str:
        others = self.calibration["inside"].loc[[level for level in _SHOWN_LEVELS if level != self.level]]
        return (
            f"Backtest over {len(self.errors)} steps from {self.origins} origins: {self.model.describe()}\n"
            f"{self.summary.to_string(float_format='{:.4g}'.format)}\n"
            f"{self.level:.0%} intervals covered {self.coverage:.1%} of the values. "
            f"{'; '.join(f'{level:.0%}: {share:.1%}' for level, share in others.items())}.\n{self.trust}"
        )

    def _repr_html_(self) -> str:
        title, *_, coverage, trust = repr(self).splitlines()
        rows = [(name, *map("{:.4g}".format, scores)) for name, scores in self.summary.iterrows()]
        return html_summary(title, [coverage, trust], ["", *self.summary.columns], rows)

    def plot(self) -> Any:
        """The error against lead beside the baselines, and the calibration, as a matplotlib figure.

        More than 12 channels are also drawn as images: the last stretch, its forecast and the error.
        """
        from phasecast.plots.charts import as_figure
        from phasecast.plots.forecast import calibration_chart, error_chart

        observed, forecast = (pd.DataFrame(each, self.errors.index) for each in self._last)
        images = field_images(self.model, observed, forecast)
        return as_figure([*images, error_chart(self.errors), calibration_chart(self.calibration)])

    def to_dict(self) -> dict[str, Any]:
        """The results as plain values, ready for JSON. A lead that gaps left untested is None."""
        return {
            "model": self.model.describe(),
            "horizon": len(self.errors),
            "origins": self.origins,
            "level": self.level,
            "coverage": self.coverage,
            "valid_steps": self.valid_steps,
            "steps_better_than_naive": self.trust.steps,
            "steps_better_than_seasonal_mean": self.trust.seasonal_steps,
            "nrmse": self.summary["NRMSE"].to_dict(),
            "pinball": self.pinball,
            "calibration": self.calibration.reset_index().to_dict("list"),
            "valid_steps_by_model": self.valid_steps_by_model,
            "errors": self.errors.reset_index().astype(object).replace(np.nan, None).to_dict("list"),
        }


def backtest(
    model: Any,
    y: Data,
    horizon: int,
    *,
    exog: Data | None = None,
    origins: int = 50,
    train_share: float = 0.7,
    level: float = 0.9,
) -> Backtest:
    """Fit a copy of a model to the start of each recording, and forecast the rest from rolling origins.

    Whatever the model scales, tunes or selects, it does on the training part alone.

    Parameters
    ----------
    model : Forecaster, or anything that `models=` of `AutoForecaster` takes
        All but a forecaster are tuned by `AutoForecaster(horizon, models=[model])`. A list is searched together.
    y, exog : series or dict of series
        As for `Forecaster.fit`.
    horizon, origins : int
        The steps in each forecast, and the number of forecasts.
    train_share, level : float
        The share of each recording to fit to, and the level of the intervals whose coverage is measured.

    Returns
    -------
    Backtest

    References
    ----------
    Tashman (2000), Out-of-sample tests of forecasting accuracy, International Journal of Forecasting 16.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> pc.backtest(LinearRegression(), np.sin(np.arange(200) / 3), 10, origins=5).summary["NRMSE"].round(1).to_dict()
    {'model': 0.0, 'last value': 1.5, 'linear': 0.0}
    """
    horizon, count = check_count("horizon", horizon), check_count("origins", origins)
    level = check_real("level", level, above=0, below=1)
    share = check_real("train_share", train_share, above=0, below=1)
    unpacked, exog_columns = unpack_recordings(y, exog)
    recordings = [samples for samples, _ in unpacked.values()]
    signals = recordings[0].shape[1] - len(exog_columns)
    cuts = [max(round(share * len(samples)), 1) for samples in recordings]
    room = max(len(samples) - cut for samples, cut in zip(recordings, cuts, strict=True))
    if room < horizon:
        raise InputError(
            f"A backtest over {horizon} steps needs that many samples after the training part, and there are {room}. "
            "Shorten the horizon or use a longer series."
        )

    heads = [samples[:cut] for samples, cut in zip(recordings, cuts, strict=True)]
    layouts = [layout for _, layout in unpacked.values()]

    def dated(owner: int, samples: Array, end: int, is_training: bool = False) -> Series:
        """Samples that come before `end`, with their dates where a model can use them."""
        first, timeline = 1 + end - len(samples) - len(recordings[owner]), layouts[owner].timeline
        dates = daily_dates(layouts[owner], first, len(samples))
        if is_training and dates is None and timeline and timeline.calendar_period() and not timeline.calendar:
            dates = timeline.labels(first, len(samples))
        return samples if dates is None else pd.DataFrame(samples, dates, list(layouts[0].columns))

    training = {number: dated(number, head[:, :signals], len(head), True) for number, head in enumerate(heads)}
    drivers = {number: head[:, signals:] for number, head in enumerate(heads)} if exog_columns else None
    models = {"model": as_forecaster(model, horizon), "last value": LastValueForecaster(), "linear": LinearForecaster()}
    fitted, *_ = (each.fit(training, drivers) for each in models.values())
    needed = max(each.predictor_.min_history for each in models.values())
    starts = [_starts(samples, max(cut, needed), horizon) for samples, cut in zip(recordings, cuts, strict=True)]
    owners, times = np.repeat(np.arange(len(starts)), [len(each) for each in starts]), np.concatenate(starts)
    if not len(times):
        raise InputError("Gaps leave no origin to forecast from after the training part.")

    chosen = spread_evenly(np.arange(len(times)), count)
    spread = np.where(fitted.preprocessing_.scaling.constant, 1.0, fitted.preprocessing_.scaling.spread)[:signals]
    errors = {name: np.empty((len(chosen), horizon, len(spread))) for name in models}
    (futures, seasonal), levels = np.empty((2, *errors["model"].shape)), sorted({*_LEVELS, level})
    shares = np.concatenate([_DECILES, *map(interval_ends, levels)])
    losses, outside = dict.fromkeys(models, 0.0), np.zeros((len(levels), 2))
    with track("Backtesting", len(chosen)) as report:
        for row, (owner, time) in enumerate(zip(owners[chosen], times[chosen], strict=True)):
            stretch = recordings[owner][max(time - 2 * max(MAX_CONTEXT, fitted.predictor_.context), 0) : time + horizon]
            history, future = stretch[:-horizon, :signals], stretch[-horizon:, :signals]
            known = bridged(stretch[:, signals:]) if exog_columns else None
            start = dated(owner, history, time)
            for name, each in models.items():
                forecast = np.asarray(each.predict(horizon, start, known))
                errors[name][row] = (forecast - future) / spread
                quantiles = each.predict_quantiles(horizon, shares, start, known).swapaxes(0, 1)
                deciles, ends = np.split(quantiles, [len(_DECILES)])
                losses[name] += np.nansum(pinball_loss(deciles, future, _DECILES[:, None, None]) / spread)
                if each is fitted:
                    last = future, forecast
                    outside += np.column_stack([(future < ends[::2]).sum((1, 2)), (future > ends[1::2]).sum((1, 2))])
            futures[row] = (future - fitted.preprocessing_.scaling.centre[:signals]) / spread
            if fitted.preprocessing_.period:
                seasonal[row] = (
                    seasonal_mean(bridged(history)[None], fitted.preprocessing_.period, horizon)[0] - future
                ) / spread
            report(1)
    table = pd.DataFrame({name: rmse_by_lead(each) for name, each in errors.items()})
    table.index = pd.RangeIndex(1, horizon + 1, name="lead")
    valid = {
        name: float(valid_steps(np.sqrt(mean_known(each**2, 2))[..., None]).mean()) for name, each in errors.items()
    }
    latest = (errors["last value"] + futures)[:, :1]
    trust = Trust.from_errors(errors["model"], futures, latest, len(times) + horizon - 1)
    if fitted.preprocessing_.period:
        trust = trust.with_season(fitted.preprocessing_.period, rmse_by_lead(seasonal))
    scored = np.count_nonzero(~np.isnan(futures))
    pinball = {name: float(loss / scored / len(_DECILES)) for name, loss in losses.items()}
    below, above = outside.T / scored
    calibration = pd.DataFrame({"below": below, "inside": 1 - below - above, "above": above}, levels).rename_axis(
        "level"
    )
    coverage = float(calibration["inside"][level])
    return Backtest(table, valid, coverage, trust, level, len(chosen), fitted, pinball, calibration, last)


def _starts(samples: Array, first: int, horizon: int) -> Indices:
    """The times from `first` on that are observed, follow an observed sample and have `horizon` samples from them."""
    complete, times = complete_rows(interpolate_scattered_gaps(samples)), np.arange(first, len(samples) - horizon + 1)
    return times[complete[times - 1] & complete[times]]
