"""A model of statsforecast, which is told the period."""

import numpy as np
from statsforecast import models

LEVELS = [20, 40, 60, 80]
DECILES = [*(f"lo-{level}" for level in LEVELS[::-1]), "mean", *(f"hi-{level}" for level in LEVELS)]


def run(model, histories, horizon, period):
    forecasts = [getattr(models, model)(period).forecast(history, horizon, level=LEVELS) for history in histories]
    return {"deciles": np.array([np.column_stack([each[name] for name in DECILES]) for each in forecasts])}
