"""The Lyapunov exponent, the correlation dimension, the verdict on a signal, and which channel drives which."""

from phasecast.analysis.analyzing import analyze, estimate_correlation_dimension, estimate_lyapunov
from phasecast.analysis.drivers.finding import find_drivers
from phasecast.analysis.drivers.result import Drivers
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.result import Analysis

__all__ = [
    "Analysis",
    "Drivers",
    "SlopeEstimate",
    "analyze",
    "estimate_correlation_dimension",
    "estimate_lyapunov",
    "find_drivers",
]
