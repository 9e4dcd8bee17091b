"""The JIT decorator, vectorised activations and ridge regression."""

from phasecast.numerics.activations import logistic, tanh
from phasecast.numerics.jit import kernel
from phasecast.numerics.ridge import SOLVERS, Ridge

__all__ = ["SOLVERS", "Ridge", "kernel", "logistic", "tanh"]
