"""A reservoirpy echo state network of 500 units, tuned by optuna in closed loop on the last quarter of its data."""

import time

import numpy as np
import optuna
from chaos_cases import HISTORY, valid_steps
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import Reservoir, Ridge

UNITS, TRIALS = 500, 40
FAILED = 1e9
RUNAWAY = 10  # standard deviations from the last value; past that a forecast falls back to the mean


class Network:
    """Its ridge readout learns the next increment."""

    def __init__(self, z, ridge, **settings):
        self.node = Reservoir(
            UNITS, Win=uniform, bias=uniform, input_connectivity=1.0, rc_connectivity=0.02, seed=0, **settings
        )
        warmup = min(100, len(z) // 6)
        states = self.node.run(z[:-1])[warmup:]
        self.readout = Ridge(ridge, solver="qr").fit(states, np.diff(z, axis=0)[warmup:])

    def forecast(self, history, horizon):
        self.node.reset()
        state, value = self.node.run(history)[-1], history[-1]
        forecast = np.full((horizon, history.shape[1]), np.nan)
        for step in range(horizon):
            forecast[step] = value = value + self.readout.step(state)
            if not np.abs(value).max() < 1e3:
                break
            state = self.node.step(value)
        return forecast


def tuned(z, horizon, for_valid_time):
    split = len(z) * 3 // 4
    horizon = min(horizon, (len(z) - split) * 2 // 3)
    origins = np.linspace(split, len(z) - horizon, 4 if for_valid_time else 12).astype(int)

    def judge(forecast, truth):
        return -valid_steps(forecast, truth, np.ones(1)) if for_valid_time else np.mean((forecast - truth) ** 2)

    def loss(trial):
        settings = {
            "sr": trial.suggest_float("sr", 0.05, 1.3),
            "lr": trial.suggest_float("lr", 0.2, 1.0),
            "input_scaling": trial.suggest_float("input_scaling", 0.03, 2.0, log=True),
            "ridge": trial.suggest_float("ridge", 1e-24, 10.0, log=True),
        }
        try:
            network = Network(z[:split], **settings)
            losses = [judge(network.forecast(z[:t][-HISTORY:], horizon), z[t : t + horizon]) for t in origins]
        except ValueError:  # which LinAlgError is too
            return FAILED
        return float(np.nan_to_num(np.mean(losses), nan=FAILED))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(loss, n_trials=TRIALS)
    return Network(z, **study.best_params)


def run(train, histories, horizon, for_valid_time):
    """The forecast after each history, and the seconds of the fit alone."""
    mean, scale, start = train.mean(axis=0), train.std(axis=0), time.process_time()
    network = tuned((train - mean) / scale, horizon, for_valid_time)
    seconds, forecasts = time.process_time() - start, []
    for history in histories:
        z = (history - mean) / scale
        forecast = network.forecast(z, horizon)
        forecasts.append(np.where(np.abs(forecast - z[-1]) < RUNAWAY, forecast, 0.0) * scale + mean)
    return {"forecasts": np.array(forecasts), "seconds": seconds}
