"""The pretrained Chronos-2, as a plug-in like any user's."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import install_hint
from phasecast.base.files import PathLike
from phasecast.models.protocol import Model, Predictor
from phasecast.models.recordings import Recordings


@dataclass(frozen=True)
class Chronos2(Model, Predictor):
    """Amazon's pretrained Chronos-2, whose median joins a search. `"chronos-2"` in `models=` stands for it.

    It needs the extra `chronos`, learns nothing from the series, and is never a default.

    Parameters
    ----------
    source : str or Path
        The name of the weights on the Hugging Face hub, or a folder that holds them.

    References
    ----------
    Ansari and others (2025), Chronos-2: from univariate to universal forecasting, arXiv 2510.15821.

    Examples
    --------
    >>> model = pc.AutoForecaster(24, models=["seasonal", pc.Chronos2("weights/chronos-2")])
    """

    family, is_slow, context, min_history = "chronos-2", True, 2048, 3
    source: PathLike = "amazon/chronos-2"

    def fit(self, data: Recordings) -> list[Predictor]:
        _pipeline(str(self.source))
        return [self]

    def forecast(self, histories: Array, horizon: int) -> Array:
        contexts = list(histories[:, -self.context :].mT.astype(np.float32))
        medians, _ = _pipeline(str(self.source)).predict_quantiles(contexts, horizon, quantile_levels=[0.5])
        return np.array([np.asarray(each)[..., 0].T for each in medians], np.float64)

    def __str__(self) -> str:
        return "Chronos-2"


@cache
def _pipeline(source: str) -> Any:
    try:
        from chronos import Chronos2Pipeline
    except ImportError as error:
        raise ImportError(f"Chronos-2 needs chronos-forecasting. {install_hint('chronos')}") from error
    return Chronos2Pipeline.from_pretrained(source, device_map="cpu")
