"""The reservoirs of conceptor networks, whose input weights and biases are normal."""

from phasecast.base.seeds import stream
from phasecast.reservoir import Links, Reservoir


def normal_reservoir(
    links: Links, channels: int, spectral_radius: float, input_scale: float, bias_scale: float, seed: int
) -> Reservoir:
    """A reservoir on `links`, which have spectral radius 1. The scales are standard deviations."""
    inputs = input_scale * stream(seed, "inputs").standard_normal((channels, links.units))
    bias = bias_scale * stream(seed, "bias").standard_normal(links.units)
    return Reservoir(links.scaled(spectral_radius), inputs, bias)
