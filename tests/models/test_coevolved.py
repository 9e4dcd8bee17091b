import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import phasecast as pc
from phasecast import CoevolvedForecaster, InputError
from reference import evolution as twin


def quick(**options):
    return CoevolvedForecaster(**{"evaluations": 30_000} | options)


def error(model, x, start, lead=1):
    origins = np.arange(start, len(x) - lead, 5)
    forecasts = np.array([model.predict(lead, x[:origin])[-1] for origin in origins])
    return np.sqrt(np.mean((forecasts - x[origins + lead - 1]) ** 2))


def test_finds_an_embedding_that_beats_the_linear_model_on_mackey_glass():
    x = pc.systems.mackey_glass(1000, random_state=3)
    model, linear = CoevolvedForecaster().fit(x[:500]), pc.LinearForecaster().fit(x[:500])
    assert error(model, x, 500) < min(2e-4, 0.6 * error(linear, x, 500))
    assert error(model, x, 500, lead=30) < 0.5 * error(linear, x, 500, lead=30)
    assert model.describe().startswith("coevolved network of 5 units, dimension")


def test_learns_the_logistic_map_through_gaps():
    x = pc.systems.logistic(500)
    model = quick(horizon=3).fit(np.where(np.arange(400) % 50 == 20, np.nan, x[:400]))
    assert error(model, x, 400, lead=3) < 1e-3


def test_matches_the_last_value_on_a_random_walk():
    x = np.random.default_rng(0).normal(size=900).cumsum()
    assert error(quick().fit(x[:400]), x, 400) < 1.05 * error(pc.LastValueForecaster().fit(x[:400]), x, 400)


@pytest.fixture(scope="module")
def lorenz():
    return pd.DataFrame(pc.systems.lorenz(600, dt=0.05), columns=list("xyz"))


@pytest.fixture(scope="module")
def fitted(lorenz):
    return quick(dimension=2, delay=3, evaluations=10_000).fit(lorenz)


@pytest.mark.parametrize("scale", [1, 5], ids=["on the attractor", "far from it"])
def test_the_closed_loop_matches_the_twin(fitted, lorenz, scale):
    histories = scale * fitted.preprocessing_.scaling.standardise(lorenz.to_numpy(copy=True)).reshape(-1, 100, 3)
    expected = [twin.iterate(fitted.predictor_, history, 8) for history in histories]
    np.testing.assert_allclose(fitted.predictor_.forecast(histories, 8), expected, rtol=1e-7, atol=1e-7)


def test_saves_loads_and_pickles(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in (pc.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        pd.testing.assert_frame_equal(copy.predict(20), fitted.predict(20))
        pd.testing.assert_frame_equal(copy.predict_interval(20)[0], fitted.predict_interval(20)[0])


def test_a_long_forecast_stays_near_the_data():
    x = pc.systems.lorenz(1000, dt=0.02)[:, 0]
    assert np.abs(quick(dimension=12, delay=1).fit(x).predict(50_000)).max() < 2.1 * np.abs(x).max()


def test_networks_that_do_not_fit_the_embedding_are_refused(fitted):
    with pytest.raises(InputError, match="shape"):
        replace(fitted.predictor_, dimension=3)


def test_the_result_does_not_depend_on_the_jobs():
    model, x = quick(evaluations=10_000), pc.systems.henon(200)
    one, two = (clone(model).set_params(n_jobs=jobs).fit(x) for jobs in (1, 2))
    assert "coevolved" in one.describe()
    np.testing.assert_array_equal(one.predict(30), two.predict(30))


@pytest.mark.parametrize("options", [{}, {"dimension": 3}, {"delay": 2}, {"dimension": 8, "delay": 3}])
def test_the_shortest_series_has_a_forecast_and_intervals(options):
    x = np.sin(0.7 * np.arange(40))
    model = quick(evaluations=3000, **options).fit(x[:34])
    np.testing.assert_allclose(model.predict(6), x[34:], atol=0.01)
    lower, upper = model.predict_interval(6)
    assert (lower <= upper).all()


@pytest.mark.parametrize(
    ("options", "channels", "words"),
    [
        ({"dimension": 0}, 1, "dimension"),
        ({"delay": "far"}, 1, "delay"),
        ({"dimension": 50, "delay": 2}, 1, "longer series"),
        ({"dimension": 200}, 1, "longer series"),
        ({"evaluations": 10}, 1, "below one cycle"),
        ({"islands": ([[0], [1]],)}, 1, "give the dimension"),
        ({}, 21, "limited to 20"),
    ],
)
def test_refuses(options, channels, words):
    with pytest.raises(InputError, match=words):
        quick(**options).fit(np.random.default_rng(0).normal(size=(100, channels)))


def test_the_command_line(cli, tmp_path):
    x = pc.systems.logistic(203)
    np.savetxt(tmp_path / "x.txt", x[:200])
    run = cli("forecast", tmp_path / "x.txt", "--horizon", 3, "--model", "coevolved", "--jobs", 1)
    assert "coevolved network" in run.err
    np.testing.assert_allclose([float(line.split(",")[1]) for line in run.out.split()[1:]], x[200:], atol=1e-3)
