import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

import phasecast as pc
from phasecast import CoevolvedRegressor, InputError
from phasecast.evolution import cooperation, gradient
from phasecast.evolution.recipes import shrinkage
from phasecast.experiments.coevolution_series import generate_benchmarks
from reference import evolution as twin

published = CoevolvedRegressor.as_published
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, (120, 3))
Y = 0.5 + 0.3 * X[:, 0] * X[:, 1] + 0.1 * X[:, 2]


def rmse(model, inputs, targets):
    return np.sqrt(np.mean((model.predict(inputs) - targets) ** 2))


def error_over_linear(model, train, test):
    return rmse(model.fit(*train), *test) / rmse(LinearRegression().fit(*train), *test)


def halves(index):
    series = generate_benchmarks()[index]
    return series.rows(series.train_times), series.rows(series.test_times)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_is_a_scikit_learn_estimator():
    results = check_estimator(CoevolvedRegressor(evaluations=3000))
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_published_recipe_reaches_the_papers_error_on_mackey_glass():
    train, test = halves(0)
    models = [published(random_state=seed).fit(*train) for seed in range(10)]
    assert np.mean([rmse(model, *test) for model in models]) < 1.4 * 0.0068
    history = models[0].history_
    assert history.fitness.shape == (10, 2)
    assert (history.spent[-1] <= 50_000).all()
    assert (history.spent[-1] > 49_800).all()
    assert history.winners.tolist() == history.fitness.argmin(axis=1).tolist()
    assert rmse(models[0], *train) == pytest.approx(history.fitness[-1].min())


def test_the_default_is_far_better_than_linear_on_chaos():
    assert error_over_linear(CoevolvedRegressor(), *halves(0)) < 0.8
    assert error_over_linear(CoevolvedRegressor(), *halves(1)) < 0.05


def test_without_the_gradient_island_no_gradient_is_taken(monkeypatch):
    monkeypatch.delattr(gradient, "linearise")
    assert error_over_linear(CoevolvedRegressor(islands=("synapse", "neuron")), *halves(1)) < 0.3
    with pytest.raises(NameError):
        CoevolvedRegressor().fit(X, Y)


@pytest.mark.parametrize("seed", range(4))
def test_is_no_worse_than_linear_on_a_random_walk(seed):
    walk = np.random.default_rng(seed).standard_t(4, 1205).cumsum()
    rows = np.lib.stride_tricks.sliding_window_view(walk, 6)
    train, test = (rows[:200, :5], rows[:200, 5]), (rows[200:, :5], rows[200:, 5])
    assert error_over_linear(CoevolvedRegressor(random_state=seed), train, test) < 1.05


@pytest.mark.parametrize("rows", [200, 6000])
def test_learns_a_curve_from_sorted_rows(rows):
    x = np.linspace(-3, 3, rows)[:, None]
    model = CoevolvedRegressor(evaluations=20_000).fit(x, np.sin(2 * x[:, 0]) + 0.1 * np.sin(np.arange(rows) ** 2))
    assert rmse(model, x, np.sin(2 * x[:, 0])) < 0.04
    assert model.evaluations_ <= 20_000


def test_shrinkage():
    wanted, noise = np.random.default_rng(0).normal(size=(2, 4000))
    assert shrinkage(wanted, wanted) == 1
    assert shrinkage(2 * wanted, wanted + noise) == pytest.approx(0.5, abs=0.03)
    assert shrinkage(-wanted, wanted) == shrinkage(0 * wanted, wanted) == 0
    assert shrinkage(np.eye(4000)[0] + 1e-3 * noise, 5 * np.eye(4000)[0] + wanted) == 0


@pytest.mark.parametrize("model", [CoevolvedRegressor(), published(), published(output="tanh")])
def test_predictions_match_the_twin(model):
    model = clone(model).fit(X, Y)
    far = np.vstack([X, 30 * X])
    np.testing.assert_allclose(model.predict(far), twin.predict(model.network_, far), atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        CoevolvedRegressor(evaluations=30_000),
        CoevolvedRegressor(evaluations=5000, phase_length=300),
        published(islands=("neuron", "neuron", "network", "gradient", [range(20), range(20, 26)]), evaluations=30_000),
    ],
)
def test_only_the_seed_changes_the_result(model):
    one, two, other = (
        clone(model).set_params(**options).fit(X, Y) for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    np.testing.assert_array_equal(one.predict(X), two.predict(X))
    np.testing.assert_array_equal(one.history_.fitness, two.history_.fitness)
    assert (one.predict(X) != other.predict(X)).any()


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_default_works_in_any_units(unit):
    model = CoevolvedRegressor(evaluations=20_000).fit(X * unit, Y * unit)
    assert np.abs(model.predict(X * unit) / unit - Y).max() < 0.01


def test_degenerate_data():
    model = CoevolvedRegressor(evaluations=3000)
    np.testing.assert_array_equal(model.fit(X, np.full(120, 3.0)).predict(X), 3.0)
    np.testing.assert_allclose(model.fit(np.ones((120, 2)), Y).predict([[1, 5]]), Y.mean())
    np.testing.assert_allclose(model.fit(X, X @ [1, 2, 3]).predict(9 * X), 9 * X @ [1, 2, 3], atol=1e-9)
    assert np.isfinite(model.fit(np.random.default_rng(0).normal(size=(12, 30)), Y[:12]).predict(np.ones((1, 30))))
    # A copy of a column that stops being one must not blow the prediction up.
    doubled = 1000 + np.column_stack([X, X[:, 0] / 3])
    assert np.abs(model.fit(doubled, Y).predict(doubled + np.array([0, 0, 0, 0.1])) - Y).max() < 0.5


@pytest.mark.parametrize(
    ("model", "inputs", "targets", "words"),
    [
        (CoevolvedRegressor(), np.where(X > 0.99, np.nan, X), Y, r"X contains NaN\.$"),
        (CoevolvedRegressor(), X, np.where(Y > 0.7, np.inf, Y), "y contains infinity"),
        (CoevolvedRegressor(), X[:9], Y[:9], "too few rows"),
        (CoevolvedRegressor(evaluations=173), X, Y, "below one cycle.*at least 174"),
        (published(evaluations=311), X, Y, "below one cycle.*at least 312"),
        (published(depth=3, evaluations=900), X, Y, "at least 936"),
        (CoevolvedRegressor(islands="neuron"), X, Y, "must be a tuple"),
        (CoevolvedRegressor(islands=()), X, Y, "must be a tuple"),
        (CoevolvedRegressor(islands=("layer",)), X, Y, "'synapse', 'neuron', 'network', 'gradient'"),
        (CoevolvedRegressor(hidden=0), X, Y, "hidden"),
        (CoevolvedRegressor(hidden=1000), X, Y, "limited to 3,000"),
        (CoevolvedRegressor(output="tanh"), X, Y, "residual recipe"),
        (CoevolvedRegressor(n_jobs=0), X, Y, "n_jobs"),
        (published(), X, 100 * Y, "Scale y"),
        (published(), 1e200 * X, Y, "scales nothing"),
    ],
)
def test_refuses(model, inputs, targets, words):
    with pytest.raises(InputError, match=words):
        model.fit(inputs, targets)
    assert not hasattr(model, "n_features_in_")


def test_one_cycle_is_enough():
    assert (published(evaluations=312).fit(X, Y).history_.spent > 0).all()
    assert (CoevolvedRegressor(evaluations=174).fit(X, Y).history_.spent > 0).all()


def test_saves_loads_and_pickles_with_its_columns(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    islands = ("gradient", [list(range(10)), np.arange(10, 29)])
    model = CoevolvedRegressor(islands=islands, evaluations=5000).fit(frame, Y)
    model.save(tmp_path / "model")
    for copy in (pc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(frame), model.predict(frame))
        np.testing.assert_array_equal(clone(copy).fit(frame, Y).predict(frame), model.predict(frame))
        assert copy.history_.islands == ("gradient", "custom")
        with pytest.raises(InputError, match="same order"):
            copy.predict(frame[["b", "a", "c"]])


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_an_endless_fit_and_its_threads(monkeypatch, n_jobs):
    model, threads, evolve = published(evaluations=2000).fit(X, Y), threading.active_count(), cooperation._evolve
    before, once = model.predict(X), threading.Lock()

    def interrupt_and_evolve(*arguments):
        if len(calls) > 4 and once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        calls.append(None)
        return evolve(*arguments)

    calls = []
    monkeypatch.setattr(cooperation, "_evolve", interrupt_and_evolve)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(evaluations=10**12, phase_length=10**11, n_jobs=n_jobs).fit(X[:, :2], Y)
    assert threading.active_count() <= threads
    np.testing.assert_array_equal(model.predict(X), before)


def test_plots_each_island_and_each_winner():
    model = CoevolvedRegressor(evaluations=30_000).fit(X, Y)
    axes, history = model.plot_history().axes[0], model.history_
    np.testing.assert_array_equal(np.transpose([line.get_ydata() for line in axes.lines]), history.fitness)
    np.testing.assert_array_equal(axes.collections[0].get_offsets()[:, 1], history.fitness.min(axis=1))


def test_many_rows_end_the_search_once_held_back_error_stalls():
    random = np.random.default_rng(1)
    inputs = random.uniform(-1, 1, (4000, 2))
    clean = np.tanh(3 * inputs[:, 0])
    targets = clean + 0.2 * random.normal(size=4000)
    one, two = (CoevolvedRegressor(n_jobs=jobs).fit(inputs, targets) for jobs in (1, 2))
    assert one.evaluations_ < 25_000
    assert rmse(one, inputs, clean) < 0.03
    np.testing.assert_array_equal(one.predict(inputs), two.predict(inputs))


def test_a_gain_too_weak_for_a_sample_of_the_rows_is_found():
    random = np.random.default_rng(2)
    inputs = random.normal(size=(12_000, 3))
    clean = 0.15 * inputs[:, 0] * inputs[:, 1]
    model = CoevolvedRegressor().fit(inputs, clean + random.normal(size=12_000))
    assert rmse(model, inputs, clean) < 0.6 * clean.std()
