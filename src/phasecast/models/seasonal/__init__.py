"""A Gaussian process of trend, cycles, seasons and noise."""
