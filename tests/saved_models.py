"""A small model of each kind, and what it should give. Run this file to save those that tests/saved lacks."""

import json
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd
from fields import lorenz96, noisy
from forecasters import MODELS, cycle

import phasecast as pc
from phasecast.base.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
STEPS = np.arange(500)
WAVES = {"fast": np.sin(STEPS / 1.4), "slow": np.sin(STEPS / 1.9)}
ROWS = pc.embed(pc.systems.mackey_glass(120, 3.0), 4)


def fitted_models():
    dated = pd.Series(cycle(200), pd.date_range("2020-01-01", periods=200, tz="Europe/Paris"), name="level")
    for name, make in MODELS.items():
        yield name, make().fit(dated)
    yield "coevolved-network", pc.CoevolvedForecaster(dimension=3, delay=2, evaluations=3000).fit(dated)
    yield "warped", pc.AutoForecaster(5, models=["seasonal"]).fit(np.exp(2 * cycle(200, 0.1)))
    yield "driven", pc.LinearForecaster(2).fit(cycle(200), exog=STEPS[:200] % 3)
    force = pc.systems.white_noise(160)
    level = np.tanh(np.convolve(force, 0.7 ** STEPS[:20])[:160])
    yield "machine", pc.StateSpaceForecaster(states=2, budget=0.01).fit(level, exog=force)
    yield "sparse-flow", pc.AutoForecaster(models=["law"], budget=0.01).fit(pc.systems.rossler(220, dt=0.15))
    days = pd.date_range("2020-01-01", periods=200)
    weekly = np.exp(0.01 * STEPS[:200] + 0.1 * (STEPS[:200] % 7 == 0) + 0.01 * pc.systems.white_noise(200))
    yield "trend", pc.AutoForecaster(5, models=["trend"]).fit(pd.Series(weekly + 9 * (days.day == 20), days))
    yield "timetable", pc.LinearForecaster(2).fit(pd.Series(cycle(172), days[days.day_of_week < 6]))
    months = pd.date_range("2020-01-01", periods=40, freq="MS")
    sales = (20 + STEPS[:40]) * np.exp(0.1 * np.sin(STEPS[:40] * np.pi / 6) + 0.03 * pc.systems.white_noise(40))
    yield "classical", pc.AutoForecaster(5).fit(pd.Series(sales, months))
    henon = pc.systems.henon(400)[:, 0] + 0.01 * pc.systems.white_noise(400)
    yield "distribution", pc.AutoForecaster(5, models=["linear"]).fit(henon)
    slow = np.sin(np.arange(6000) / 150) + 0.3 * pc.systems.white_noise(6000)
    yield "multiscale", pc.AutoForecaster(700, models=["linear"]).fit(slow)
    yield "local", pc.AutoForecaster(5, models=["local"], budget=0.5).fit(noisy(lorenz96(8, 120), 0.02))
    prey = np.exp(-STEPS[:60] / 20) * (1 + 0.01 * pc.systems.white_noise(60))
    yield "law", pc.discover(pd.Series(prey, days[:60], name="n"), hidden=0)
    yield "map", pc.discover(np.array(list(accumulate(range(150), lambda x, _: x * np.exp(3 * (1 - x)), initial=0.3))))
    yield "memory", pc.ConceptorMemory(160).fit(WAVES | {scale: np.sin(10 * STEPS / scale) for scale in (15, 16, 17)})
    yield "published-memory", pc.ConceptorMemory.as_published(40).fit(WAVES)
    takes = [wave[k : k + 40] for wave in WAVES.values() for k in range(4)]
    yield "classifier", pc.ConceptorClassifier().fit(takes, list("aaaabbbb"))
    yield "class-conceptors", pc.ConceptorClassifier(sharing=0.5).fit(takes, list("aaaabbbb"))
    yield "detector", pc.AnomalyDetector().fit(dated)
    yield "regressor", pc.CoevolvedRegressor(evaluations=3000).fit(ROWS[:, :3], ROWS[:, 3])


def output(model):
    """Some numbers that depend on all of a model's state."""
    if isinstance(model, pc.Forecaster):
        exog = np.ones(5) if model.exog_columns_ else None
        parts = [model.predict(5, exog=exog), *model.predict_interval(5, exog=exog), [model.trust().steps]]
    elif isinstance(model, pc.DynamicalModel):
        parts = [model.parameters, model.simulate(5), model.noise, [model.assessment.explained, model.period]]
    elif isinstance(model, pc.ConceptorMemory):
        parts = [model.generate("fast", 5), model.recall(WAVES["slow"][:130], 5), [model.quota]]
    elif isinstance(model, pc.ConceptorClassifier):
        samples = [wave[100:140] for wave in WAVES.values()]
        parts = [model.decision_function(samples), model.novelty(samples)]
    elif isinstance(model, pc.AnomalyDetector):
        parts = [model.scores(cycle(100) ** 2)[::10], [model.threshold_]]
    else:
        parts = [model.predict(ROWS[:5, :3])]
    return np.concatenate([np.ravel(part) for part in parts]).tolist()


if __name__ == "__main__":
    folder = FOLDER / f"version{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in fitted_models():
        if not (folder / f"{name}.npz").exists():
            model.save(folder / f"{name}.npz")
            (folder / f"{name}.json").write_text(json.dumps(output(model)) + "\n")
