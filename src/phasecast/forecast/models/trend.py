"""The reference model as a forecaster of its own, for series too short to test any other on."""

from phasecast.forecast.contract import Forecaster
from phasecast.forecast.limits import Bounds
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.reference import Reference


class TrendForecaster(Forecaster):
    """Level, trend and season, by their likelihood. It needs no backtest to choose, and so no least length."""

    min_samples = 1

    def __init__(self, *, bounds: Bounds = "auto") -> None:
        self.bounds = bounds

    def _train(self, data: Recordings) -> Predictor:
        return Reference.of(data).predictor
