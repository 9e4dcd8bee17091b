"""One small model of each kind, and a series that all of them can learn."""

import numpy as np

import phasecast as pc

MODELS = {
    "last-value": pc.LastValueForecaster,
    "linear": pc.LinearForecaster,
    "seasonal": pc.SeasonalForecaster,
    "reservoir": lambda: pc.ReservoirForecaster(40),
    "conceptor": lambda: pc.ConceptorForecaster(40),
    "direct": lambda: pc.DirectForecaster(10, budget=0.02),
    "analogue": lambda: pc.AnalogueForecaster(10, budget=0.02),
    "kernel": lambda: pc.KernelForecaster(10, window=12, budget=0.02),
    "polynomial": lambda: pc.PolynomialForecaster(10, degree=2, budget=0.02),
    "flow": lambda: pc.FlowForecaster(states=3, degree=1, budget=0.02),
    "state-space": lambda: pc.StateSpaceForecaster(states=3, budget=0.05),
    "coevolved": lambda: pc.CoevolvedForecaster(dimension=6, delay=2, evaluations=3000),
    "auto": lambda: pc.AutoForecaster(10, budget=0.2),
}


def cycle(samples, noise=0.02):
    """A sine of period 23.3 with a little noise. A longer one extends a shorter one."""
    return np.sin(2 * np.pi * np.arange(samples) / 23.3) + noise * pc.systems.white_noise(samples)
