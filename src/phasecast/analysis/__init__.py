"""The Lyapunov exponent, the correlation dimension, a test of nonlinearity, and the verdict."""

from phasecast.analysis.analyzing import analyze, estimate_correlation_dimension, estimate_lyapunov
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.result import Analysis

__all__ = ["Analysis", "SlopeEstimate", "analyze", "estimate_correlation_dimension", "estimate_lyapunov"]
