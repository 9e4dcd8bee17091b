"""Forecast, explain and store nonlinear time series by reconstructing their phase space."""

import lazy_loader

__version__ = "0.2.0"

# The stub beside this file lists the names. They load on first use, so that `phasecast --help` starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
