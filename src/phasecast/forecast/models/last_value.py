"""The naive baseline."""

from phasecast.base.model_file import storable
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.models.persistence import Persistence
from phasecast.forecast.recordings import Recordings


@storable("LastValueForecaster")
class LastValueForecaster(Forecaster):
    """Forecasts the last value at every lead. Nothing beats it on a random walk."""

    min_samples = 1

    def _train(self, data: Recordings) -> Persistence:
        return Persistence()
