"""The plain forecasters, which need no search."""

from dataclasses import dataclass
from typing import Literal

from phasecast.base.checks import check_count, check_real, is_auto
from phasecast.base.model_file import storable
from phasecast.forecast.forecaster import STORED, Forecaster
from phasecast.models.last_value import LastValue
from phasecast.models.linear import Autoregression
from phasecast.models.protocol import Model
from phasecast.models.seasonal.model import Seasonal
from phasecast.models.trend.model import Trend


@storable("LastValueForecaster", STORED)
class LastValueForecaster(Forecaster):
    """Forecasts the last value at every lead. Nothing beats it on a random walk.

    Parameters
    ----------
    bounds
        As in `Forecaster`.

    Examples
    --------
    >>> pc.LastValueForecaster().fit([3, 1, 4]).predict(2)
    [4.0, 4.0]
    """

    min_samples, drops_outliers, takes_exog = 1, False, True
    has_ensembles = resamples = False

    def _models(self) -> list[Model]:
        return [LastValue()]


class TrendForecaster(Forecaster):
    """Level, trend and season, by their likelihood. It needs no validation to choose, and so no least length."""

    min_samples = 1

    def _models(self) -> list[Model]:
        return [Trend()]


@storable("LinearForecaster", STORED)
@dataclass(repr=False, eq=False)
class LinearForecaster(Forecaster):
    """A linear vector autoregression with an intercept, iterated.

    Parameters
    ----------
    order : int or "auto"
        The number of past samples. "auto" is chosen by the corrected AIC.
    bounds
        As in `Forecaster`.

    References
    ----------
    Hurvich and Tsai (1989), Regression and time series model selection in small samples, Biometrika 76.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.LinearForecaster(2).fit(wave).predict(6)[3:].round(2)
    array([0.81, 0.95, 1.  ])
    """

    takes_exog, has_ensembles = True, False

    order: int | Literal["auto"] = "auto"

    def _models(self) -> list[Model]:
        return [Autoregression(None if is_auto(self.order) else check_count("order", self.order, maximum=2000))]


@storable("SeasonalForecaster", STORED)
@dataclass(repr=False, eq=False)
class SeasonalForecaster(Forecaster):
    """A Gaussian process of trend, wandering level, cycles, slowly changing seasons and noise, for each channel.

    Parameters
    ----------
    period : float or "auto"
        The season's length in samples, which need not be whole. Seasons and cycles are found without it.
    bounds
        As in `Forecaster`.

    References
    ----------
    Whittle (1953), Estimation and information in stationary time series, Arkiv för Matematik 2.

    Examples
    --------
    >>> wave = np.sin(np.arange(300) * np.pi / 10)
    >>> pc.SeasonalForecaster().fit(wave).predict(6)[3:].round(1)
    array([0.8, 1. , 1. ])
    """

    period: float | Literal["auto"] = "auto"

    def _models(self) -> list[Model]:
        return [Seasonal(None if is_auto(self.period) else check_real("period", self.period, at_least=2))]
