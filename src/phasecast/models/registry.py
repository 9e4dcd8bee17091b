"""The families that the default search draws on, and that `models=` knows by name."""

from phasecast.models.analogue import Analogue, RecentAnalogue
from phasecast.models.coevolved import Coevolution
from phasecast.models.conceptor import ConceptorNetwork
from phasecast.models.direct import Direct
from phasecast.models.flow import FlowModel
from phasecast.models.kernel import Kernel
from phasecast.models.last_value import LastValue
from phasecast.models.law import SparseLaw
from phasecast.models.linear import Autoregression
from phasecast.models.local.model import Local
from phasecast.models.polynomial import Polynomial
from phasecast.models.protocol import Model
from phasecast.models.reservoir import EchoStateNetwork
from phasecast.models.seasonal.model import Seasonal
from phasecast.models.state_space import StateSpace
from phasecast.models.trend.model import Trend

# Within a stage of the search, the families take turns in this order.
REGISTRY: tuple[Model, ...] = (
    LastValue(),
    Autoregression(),
    Trend(),
    Local(),
    EchoStateNetwork(),
    Polynomial(),
    Analogue(),
    Direct(),
    Kernel(),
    RecentAnalogue(),
    Seasonal(),
    FlowModel(),
    SparseLaw(),
    StateSpace(),
    ConceptorNetwork(),
    Coevolution(),
)
FAMILIES = {model.family: model for model in reversed(REGISTRY)}
