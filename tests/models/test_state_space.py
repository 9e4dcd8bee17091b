import numpy as np
import pytest
from scipy.signal import lfilter

import phasecast as pc

RNG = np.random.default_rng(0)
FORCE = np.repeat(RNG.uniform(-1, 1, 300), 4)
# A resonance, a saturation and a lag in a row.
TRUTH = lfilter([0.3], [1, -0.7], np.tanh(2 * lfilter([0.2], [1, -1.5, 0.7], FORCE)))
MEASURED = TRUTH + 0.005 * RNG.standard_normal(1200)


def error(model, history=50, truth=TRUTH, measured=MEASURED, force=FORCE):
    first = 900 - history
    run = model.predict(300, history=measured[first:900], exog=force[first:])
    return np.sqrt(np.mean((run - truth[900:]) ** 2)) / truth.std()


@pytest.fixture(scope="module")
def model():
    return pc.StateSpaceForecaster(states=4, budget=0.05).fit(MEASURED[:800], exog=FORCE[:800])


def test_it_simulates_a_machine_from_twenty_samples_far_better_than_a_linear_model(model):
    linear = pc.LinearForecaster(10).fit(MEASURED[:800], exog=FORCE[:800])
    assert error(model, history=20) < 0.03 < 0.15 < error(linear)


def test_its_intervals_cover_the_measurements(model):
    lower, upper = model.predict_interval(300, history=MEASURED[850:900], exog=FORCE[850:])
    assert ((lower < MEASURED[900:]) & (MEASURED[900:] < upper)).mean() > 0.8
    assert np.mean(upper - lower) < 0.25 * TRUTH.std()


def test_it_takes_a_constant_covariate_and_threads_do_not_change_it():
    models = [pc.StateSpaceForecaster(states=2, budget=0.01, n_jobs=jobs) for jobs in (1, 2)]
    inputs = np.column_stack([FORCE, np.ones(1200)])
    runs = [each.fit(MEASURED[:200], exog=inputs[:200]).predict(20, exog=inputs[200:220]) for each in models]
    np.testing.assert_array_equal(*runs)
    assert "2 states" in models[0].describe()


def test_it_learns_an_overflow_from_several_recordings_with_gaps():
    level = np.zeros(1200)
    for now in range(1, 1200):
        level[now] = min(0.9 * level[now - 1] + 0.3 * FORCE[now], 0.5)
    gappy = np.where(np.arange(1200) % 50 == 7, np.nan, level)
    parts = {"a": slice(300), "b": slice(400, 700)}
    model = pc.StateSpaceForecaster(budget=0.02, bounds=None)
    model.fit({k: gappy[at] for k, at in parts.items()}, exog={k: FORCE[at] for k, at in parts.items()})
    assert error(model, truth=level, measured=level) < 0.01


def test_without_covariates_it_follows_chaos():
    path = pc.systems.rossler(1500, dt=0.15)
    forecast = pc.StateSpaceForecaster(budget=0.5).fit(path[:1400]).predict(100)
    assert np.abs(forecast - path[1400:])[:, 0].max() < 0.1 * path[:, 0].std()


@pytest.mark.parametrize(
    ("options", "channels", "words"),
    [
        ({"islands": "neuron"}, 1, "must be a tuple"),
        ({"islands": ("layer",)}, 1, "An island"),
        ({"states": 1}, 2, "a state for each signal"),
        ({}, 7, "at most 6 signals"),
    ],
)
def test_it_refuses_what_it_cannot_fit(options, channels, words):
    with pytest.raises(pc.InputError, match=words):
        pc.StateSpaceForecaster(**options).fit(MEASURED[: 150 * channels].reshape(150, channels))


@pytest.mark.parametrize("horizon", [None, 100])
def test_the_search_ranks_by_free_run_and_keeps_up_with_a_linear_model(horizon):
    level = lfilter([0.05], [1, -0.99], FORCE)
    measured = level + lfilter([0.01], [1, -0.9], np.random.default_rng(1).standard_normal(1200))
    models = pc.AutoForecaster(horizon, budget=0.1), pc.LinearForecaster()
    auto, linear = (error(each.fit(measured[:500], exog=FORCE[:500]), 200, level, measured) for each in models)
    assert models[0].objective_ == "error"
    assert auto < 1.2 * linear


def test_a_linear_model_takes_over_where_inputs_drive_the_networks_out_of_range():
    level = lfilter([0.3], [1, -0.7], FORCE)
    model = pc.AutoForecaster(models=["state-space"], budget=0.01).fit(level[:300], exog=FORCE[:300])
    assert model.predict(60, exog=np.full(60, 100.0))[-1] == pytest.approx(100, rel=0.01)
