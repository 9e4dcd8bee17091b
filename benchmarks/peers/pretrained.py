"""Chronos-2, a pretrained model of 120 million parameters."""

from functools import cache

import numpy as np
from chronos import BaseChronosPipeline

CONTEXT = 2048
DECILES = [tenths / 10 for tenths in range(1, 10)]


@cache
def pipeline(model):
    return BaseChronosPipeline.from_pretrained(model, device_map="cpu")


def run(model, histories, horizon):
    """The deciles after each history of one channel. The median is the forecast."""
    contexts = [np.ravel(history)[-CONTEXT:].astype(np.float32) for history in histories]
    quantiles, _ = pipeline(model).predict_quantiles(contexts, prediction_length=horizon, quantile_levels=DECILES)
    deciles = np.array([each[0].numpy() for each in quantiles], float)
    return {"deciles": deciles, "forecasts": deciles[..., 4]}
