"""Forecast a series that switches between three chaotic systems, beside a plain reservoir and the baselines."""

import numpy as np

import phasecast as pc

SAMPLES, TRAINING, HORIZON, SETTLED = 14_000, 9000, 50, 80

systems = np.array(
    [
        pc.systems.lorenz(SAMPLES, dt=0.03)[:, 0],
        pc.systems.mackey_glass(SAMPLES, dt=3.0),
        pc.systems.rossler(SAMPLES, dt=0.3)[:, 0],
    ]
)
systems = (systems - systems.mean(axis=1, keepdims=True)) / systems.std(axis=1, keepdims=True)
rng = np.random.default_rng(7)
regime = np.repeat(rng.integers(1, 3, 50).cumsum() % 3, rng.integers(300, 800, 50))[:SAMPLES]
series = systems[regime, np.arange(SAMPLES)] + 0.01 * rng.standard_normal(SAMPLES)

origins = np.arange(TRAINING, SAMPLES - HORIZON, 37)
steady = np.array([np.ptp(regime[origin - SETTLED : origin + HORIZON]) == 0 for origin in origins])
models = {
    "conceptors": pc.ConceptorForecaster(),
    "the same reservoir, one regime": pc.ConceptorForecaster(regimes=1),
    "ReservoirForecaster": pc.ReservoirForecaster(),
    "linear": pc.LinearForecaster(),
    "last value": pc.LastValueForecaster(),
}
print(f"Mean RMSE over {HORIZON} steps: away from switches, and from all origins")
for name, model in models.items():
    model.fit(series[:TRAINING])
    misses = np.array([model.predict(HORIZON, series[:t]) - series[t : t + HORIZON] for t in origins])
    errors = np.sqrt((misses**2).mean(axis=1))
    print(f"{name:32}{errors[steady].mean():7.3f}{errors.mean():7.3f}")
print(models["conceptors"].describe())
