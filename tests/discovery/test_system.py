"""The questions that a discovered system answers."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from laws import LORENZ, lorenz, noisy, solved

import phasecast as pc
from phasecast.discovery.typesetting import rounded


@pytest.fixture
def system():
    return lorenz()[2]


def test_a_simulation_solves_the_printed_equations_from_any_start(system):
    run = system.simulate(60, start={"z": -40, "x": 50, "y": 1})
    np.testing.assert_allclose(run, solved(system.to_sympy(), [50, 1, -40], run.index.to_numpy()), atol=1e-5)
    np.testing.assert_allclose(system.simulate(50), lorenz()[0].iloc[:50], atol=0.1)


def test_a_solution_that_escapes_is_nan_from_there_on():
    times = np.linspace(0, 0.8, 100)
    growth = pc.discover(1 / (1 - times), dt=times[1], hidden=0)
    run = growth.simulate(200)
    assert np.isfinite(run[:120]).all()
    assert np.isnan(run[130:]).all()
    with pytest.raises(pc.InputError, match="run off to infinity"):
        growth.lyapunov_spectrum()


def test_the_exponents_and_the_dimension_are_those_of_lorenz(system):
    np.testing.assert_allclose(system.lyapunov_spectrum(), [0.906, 0, -14.57], atol=0.06)
    assert system.kaplan_yorke_dimension() == pytest.approx(2.062, abs=0.005)


def test_the_fixed_points_are_those_of_lorenz_and_turn_stable_at_a_lower_rayleigh_number(system):
    points = system.fixed_points()
    np.testing.assert_allclose(points[["x", "z"]], [[-(72**0.5), 27], [0, 0], [72**0.5, 27]], atol=0.1)
    assert points["stability"].tolist() == ["saddle focus", "saddle", "saddle focus"]
    calmer = system.with_parameters({"y: x": 10})
    assert calmer.fixed_points()["stability"].tolist() == ["stable focus", "saddle", "stable focus"]
    assert calmer.kaplan_yorke_dimension() == 0
    assert "changed" in calmer.notes()[0]
    assert system.parameters.loc["y: x", "value"] > 27


def test_the_return_map_is_lorenzs_cusp(system):
    pairs = system.return_map("z")
    assert pairs.loc[pairs["next"].idxmax(), "this"] == pytest.approx(38.55, abs=0.2)
    assert pairs[pairs["this"] < 38].corr("spearman").iloc[0, 1] > 0.999


def test_the_logistic_map_doubles_its_period():
    system = pc.discover(pc.systems.logistic(300))
    diagram = system.bifurcation_diagram("x: x", [2.8, 3.2, 3.5, 5.0])
    assert diagram.round(6).groupby("x: x")["x"].nunique().to_dict() == {2.8: 1, 3.2: 2, 3.5: 4}


def test_another_record_is_smoothed_and_its_gaps_are_filled(system):
    clean = solved(LORENZ, [1, 5, 20], 0.02 * np.arange(1000))
    record = noisy(clean, 0.2)[["z", "x", "y"]]
    record.iloc[300:305], record.iloc[600:640], record.iloc[800:860, 0] = np.nan, np.nan, np.nan
    smoothed = system.smooth(record)
    assert smoothed.index.equals(record.index)
    assert list(smoothed) == ["z", "x", "y"]
    assert ((smoothed - clean).abs().max() < 0.2 * clean.std()).all()


def test_forecasts_continue_the_index_and_their_intervals_cover(system):
    clean, record, _ = lorenz()
    inside = []
    for origin in range(300, 1400, 100):
        future, (lower, upper) = (
            record.iloc[origin : origin + 30],
            system.predict_interval(30, 0.9, record.iloc[:origin]),
        )
        inside.append((lower.to_numpy() < future) & (future < upper.to_numpy()))
    assert 0.84 < np.mean(inside) < 0.98
    forecast = system.predict(30, record.iloc[:1000])
    np.testing.assert_allclose(forecast.index, clean.index[1000:1030])
    np.testing.assert_allclose(forecast, clean.iloc[1000:1030], atol=2)
    np.testing.assert_allclose(system.predict(10), system.predict(10, record), atol=0.2)


def test_paths_and_quantiles_are_of_one_distribution_in_the_historys_order(system):
    history = lorenz()[1].iloc[:1000, ::-1]
    paths, quantiles = system.sample(30, 500, history), system.predict_quantiles(30, [0.1, 0.9], history)
    assert (paths.shape, quantiles.shape) == ((500, 30, 3), (30, 2, 3))
    np.testing.assert_allclose((paths[:, :, None] < quantiles).mean(axis=(0, 1, 3)), [0.1, 0.9], atol=0.03)
    np.testing.assert_allclose(paths.mean(axis=0), system.predict(30, history), atol=0.5)


def test_it_survives_a_file_and_a_pickle(system, tmp_path):
    system.save(tmp_path / "law")
    for copy in (pc.load(tmp_path / "law"), pickle.loads(pickle.dumps(system))):
        assert json.dumps(copy.to_dict()) == json.dumps(system.to_dict())
        pd.testing.assert_frame_equal(copy.predict(5), system.predict(5))


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (28.0614, 0.0376, ("28.061", "0.038", 0)),
        (4.02e12, 3.1e9, ("4.0200", "0.0031", 12)),
        (1234.5, 210, ("1234", "210", 0)),
    ],
)
def test_a_number_is_shown_to_two_digits_of_its_error(value, error, shown):
    assert rounded(value, error) == shown


def test_awkward_names_stay_text_in_every_style():
    record = lorenz()[1].iloc[:400].set_axis(["<script>", "100% $_{", "t"], axis=1)
    system = pc.discover(record, hidden=0)
    assert system.equations()[0].startswith("d<script>/dtime = -(")
    assert r"\frac{d\mathrm{100\%\ \$\_\{}}{d\mathrm{time}} &= " in system.to_latex()
    assert {str(symbol) for symbol in system.to_sympy()["t"].free_symbols} == set(record)
    assert "<script>" in ElementTree.fromstring(f"<p>{system.equations('mathml')[0]}</p>").itertext()
    page = pc.report.discovery_page(system, record)
    assert "<script>" not in page
    assert all(words in page for words in ("<mfrac>", "Attractor", "Return map", "Residuals", "saddle focus"))


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (lambda system: system.simulate(5, start=[1, 2]), "a number for each"),
        (lambda system: system.simulate(5, start={"x": 1}), "start must give"),
        (lambda system: system.simulate(5, exog=1.0), "has no inputs"),
        (lambda system: system.simulate(10**9), "limited to"),
        (lambda system: system.return_map("w"), "no variable 'w'"),
        (lambda system: system.bifurcation_diagram("rho", [1]), "no parameter 'rho'"),
        (lambda system: system.smooth(np.zeros((30, 2))), "number of channels"),
        (lambda system: system.equations("word"), "style must be"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(system, question, words):
    with pytest.raises(pc.InputError, match=words):
        question(system)
