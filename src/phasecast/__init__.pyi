from . import (
    evolution as evolution,
    numerics as numerics,
    phase_space as phase_space,
    report as report,
    reservoir as reservoir,
    systems as systems,
)
from .analysis import (
    analyze as analyze,
    estimate_correlation_dimension as estimate_correlation_dimension,
    estimate_lyapunov as estimate_lyapunov,
)
from .base.errors import (
    InputError as InputError,
    ModelFileError as ModelFileError,
    ShortHistoryWarning as ShortHistoryWarning,
)
from .base.progress import show_progress as show_progress
from .conceptor import (
    Conceptor as Conceptor,
    ConceptorClassifier as ConceptorClassifier,
    ConceptorMemory as ConceptorMemory,
)
from .evolution import CoevolvedRegressor as CoevolvedRegressor
from .forecast.auto import AutoForecaster as AutoForecaster
from .forecast.backtesting import Backtest as Backtest, backtest as backtest
from .forecast.baselines import (
    LastValueForecaster as LastValueForecaster,
    LinearForecaster as LinearForecaster,
    SeasonalForecaster as SeasonalForecaster,
)
from .forecast.families import (
    AnalogueForecaster as AnalogueForecaster,
    DirectForecaster as DirectForecaster,
    FlowForecaster as FlowForecaster,
    KernelForecaster as KernelForecaster,
    PolynomialForecaster as PolynomialForecaster,
)
from .forecast.forecaster import Forecaster as Forecaster
from .forecast.many import ManyForecasts as ManyForecasts, forecast_many as forecast_many
from .forecast.networks import (
    CoevolvedForecaster as CoevolvedForecaster,
    ConceptorForecaster as ConceptorForecaster,
    ReservoirForecaster as ReservoirForecaster,
)
from .loading import load as load
from .models.protocol import Model as Model, Predictor as Predictor, Profile as Profile
from .models.recordings import Recordings as Recordings
from .phase_space import (
    embed as embed,
    estimate_delay as estimate_delay,
    estimate_dimension as estimate_dimension,
    phase_space_network as phase_space_network,
)
from .tables import read_long_table as read_long_table, read_series as read_series

__version__: str
