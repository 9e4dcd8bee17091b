"""G3-PCX, cooperative coevolution, competing islands, and the regressor that they train."""

from phasecast.evolution.competition import History
from phasecast.evolution.g3pcx import minimise
from phasecast.evolution.network import Architecture
from phasecast.evolution.regressor import CoevolvedRegressor

__all__ = ["Architecture", "CoevolvedRegressor", "History", "minimise"]
