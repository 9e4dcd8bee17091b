"""The laws that are found, and the records in which none is."""

import numpy as np
import pandas as pd
import pytest
import sympy
from laws import LORENZ, assert_law, lorenz, noisy, solved
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import phasecast as pc
from phasecast.discovery import discovering

PREY = {"x": "x - x*y/2", "y": "x*y/4 - 3*y/4"}


def test_lorenz_is_found_and_the_held_out_figures_are_as_the_noise_allows():
    system = lorenz()[2]
    assert_law(system, LORENZ, 0.02)
    assert system.leaves_noise
    assert system.assessment.explained > 0.98 > 0.6 > max(system.assessment.linear, system.assessment.naive)
    np.testing.assert_allclose(system.noise, 0.05 * lorenz()[0].std(), rtol=0.1)


@pytest.mark.parametrize(
    ("equations", "start", "duration"),
    [
        pytest.param({"x": "y", "y": "-y/10 - 4*sin(x)"}, [2.8, 0], 30, id="sine"),
        pytest.param({"x": "y", "y": "-0.3*y + x - x**3 + 0.5*cos(1.2*t)"}, [1, 0], 150, id="forcing"),
        pytest.param({"x": "y", "y": "-x - y/20 - 6*Max(0, x - 0.5)"}, [-3, 0], 60, id="threshold"),
        pytest.param(
            {"x": "x - x**2/3 - x*y/(x + 1.0)", "y": "0.6*x*y/(x + 1.0) - y/4"}, [2, 0.3], 150, id="saturation"
        ),
    ],
)
def test_laws_beyond_polynomials_are_found_with_their_inner_parameters(equations, start, duration):
    record = noisy(solved(equations, start, np.linspace(0, duration, 800)), 0.01)
    assert_law(pc.discover(record, hidden=0), equations, 0.03)


def test_a_delay_is_found():
    values = [0.5] * 201
    for _ in range(8000):
        values.append(values[-1] + 0.01 * 0.9 * values[-1] * (1 - (values[-201] + values[-200]) / 2))
    system = pc.discover(noisy(np.array(values[200::10]), 0.02), dt=0.1, hidden=0)
    assert list(system.parameters.index) == ["x: x", "x: x*x(-delay + t)", "delay"]
    np.testing.assert_allclose(system.parameters["value"], [0.9, -0.9, 2], rtol=0.02)
    assert system.to_sympy()["x"].has(sympy.Function("x"))
    # Hutchinson's equation loses its rest at a delay of π / 2r.
    for delay, stability in ((1.7, "stable focus"), (1.8, "unstable focus")):
        assert system.with_parameters({"delay": delay}).fixed_points()["stability"].iloc[-1] == stability


def test_a_map_is_found_from_one_coordinate_with_its_exponents():
    system = pc.discover(noisy(pc.systems.henon(800)[:, 0], 0.02))
    assert system.is_map
    assert_law(system, {"x": "1 - 1.4*x**2 + 0.3*x(t - 1)"}, 0.02)
    np.testing.assert_allclose(system.lyapunov_spectrum(), [0.419, -1.623], atol=0.02)
    np.testing.assert_allclose(system.fixed_points()["x"], [-1.131, 0.631], atol=0.01)
    assert system.predict(1, history=[0.1, 0.2]) == pytest.approx([1 - 1.4 * 0.04 + 0.03], abs=0.02)
    with pytest.raises(pc.InputError, match="its own step"):
        system.smooth(pd.Series(np.zeros(30), 0.5 * np.arange(30)))


def test_hidden_variables_give_the_exponents_and_the_clean_signal():
    clean, record, _ = lorenz()
    system = pc.discover(record["x"])
    assert system.variables == ["x", "h1", "h2"]
    assert "change of coordinates" in str(system)
    np.testing.assert_allclose(system.lyapunov_spectrum(), [0.906, 0, -14.57], rtol=0.15, atol=0.03)
    states = system.smooth(record["x"], hidden=True)
    assert (states["x"] - clean["x"]).std() < (record["x"] - clean["x"]).std() / 4
    assert list(states) == system.variables


def test_an_input_drives_an_oscillator_whose_speed_is_hidden():
    times, force = 0.1 * np.arange(800), np.random.default_rng(1).uniform(-1, 1, 80).repeat(10)
    states = [[0.0, 0.0]]
    for push in force[:-1]:
        rates = lambda _, s, push=push: [s[1], push - 0.3 * s[1] - s[0] - s[0] ** 3]  # noqa: E731
        states.append(solve_ivp(rates, (0, 0.1), states[-1], rtol=1e-9).y[:, -1])
    position = pd.Series(np.array(states)[:, 0], times, name="x")
    system = pc.discover(noisy(position, 0.02), exog=pd.Series(force, times, name="force"))
    assert_law(system, {"x": "h1", "h1": "force - 0.3*h1 - x - x**3"}, 0.03)
    np.testing.assert_allclose(system.simulate(800, [0, 0], force), position, atol=0.03)
    np.testing.assert_allclose(system.predict(50, position.iloc[:700], force[:750]), position.iloc[700:750], atol=0.03)
    with pytest.raises(pc.InputError, match="needs the values of force"):
        system.smooth(position)


def test_a_parameter_in_several_recordings_gives_the_period_doubling_at_another_value():
    def rossler(c):
        return solved({"x": "-y - z", "y": "x + y/5", "z": f"1/5 + z*(x - {c})"}, [5, 1, 0], 0.2 * np.arange(500))

    system = pc.discover(
        {c: noisy(rossler(c), 0.01, seed) for seed, c in enumerate((4.6, 5.7))}, exog={4.6: {"c": 4.6}, 5.7: {"c": 5.7}}
    )
    assert_law(system, {"x": "-y - z", "y": "x + y/5", "z": "1/5 + x*z - c*z"}, 0.02)
    diagram = system.bifurcation_diagram("c", [2.5, 3.5, 4.0])
    assert diagram.groupby("c")["x"].agg(lambda tops: 1 + (np.diff(np.sort(tops)) > 0.05).sum()).tolist() == [1, 2, 4]


def test_uneven_times_and_gaps_are_no_obstacle():
    rng = np.random.default_rng(0)
    record = noisy(solved(PREY, [6, 2], np.append(0, np.sort(rng.uniform(0, 60, 600)))), 0.05)
    record = record.mask(rng.random(record.shape) < 0.2).drop(record.index[250:330])
    assert_law(pc.discover(record.sample(frac=1, random_state=0)), PREY, 0.03)


def test_twenty_points_are_enough():
    assert_law(pc.discover(noisy(solved(PREY, [6, 2], 0.8 * np.arange(20)), 0.03)), PREY, 0.1)


def test_dates_give_the_unit_of_time_and_a_large_offset_does_no_harm():
    hours = np.arange(400)
    pressure = 101_300 + 40 * np.exp(-hours / 100) + 0.2 * pc.systems.white_noise(400)
    system = pc.discover(pd.Series(pressure, pd.date_range("2024-01-01", periods=400, freq="h"), name="p"), hidden=0)
    assert_law(system, {"p": "1013 - p/100"}, 0.02)
    assert "The unit of time is one hour." in system.notes()
    assert system.fixed_points()["p"].item() == pytest.approx(101_300, abs=0.2)


def test_glitches_are_left_out_and_counted():
    clean, record, _ = lorenz()
    record = record.copy()
    record.iloc[[200, 700, 1100], 0] += 12
    system = pc.discover(record)
    assert "3 outliers were left out." in system.notes()
    assert (system.smooth(record) - clean).abs().max().max() < 0.5


def test_the_errors_of_a_careless_integrator_buy_no_terms():
    times, rates = 0.02 * np.arange(600), sympy.lambdify(list(LORENZ), sympy.sympify(list(LORENZ.values())))
    path = solve_ivp(lambda _, s: rates(*s), times[[0, -1]], [1, 1, 1], t_eval=times).y.T
    assert_law(pc.discover(pd.DataFrame(path, times, list(LORENZ))), LORENZ, 0.1)


def test_the_users_own_term_is_fitted_where_no_other_would_do():
    equations = {"x": "y", "y": "-atan(3.0*x*(1 + y**2))"}
    record = noisy(solved(equations, [1.5, 0], np.linspace(0, 30, 600)), 0.01)
    assert_law(pc.discover(record, terms=["atan(a*x*(1 + y^2))"]), equations, 0.02)


def test_intervals_of_coefficients_cover_about_95_percent():
    clean, deviations = solved(PREY, [6, 2], 0.1 * np.arange(450)), []
    for seed in range(15):
        table = pc.discover(noisy(clean, 0.1, seed), hidden=0).parameters
        deviations += list((table["value"] - [1, -0.5, -0.75, 0.25]) / table["standard_error"])
    assert np.mean(np.abs(deviations) < 1.96) >= 0.85
    assert 0.7 < np.std(deviations) < 1.35


LAWLESS = {
    "white noise": lambda noise: noise,
    "random walk": np.cumsum,
    "a brain wave: a broad resonance on a red background": lambda noise: lfilter(
        [1], np.convolve([1, -1.6, 0.85], [1, -0.7]), noise
    ),
}


@pytest.mark.parametrize("kind", LAWLESS)
def test_noise_has_no_law(kind):
    assert not any(pc.discover(LAWLESS[kind](pc.systems.white_noise(n, random_state=n))).has_law for n in (60, 250))


def test_a_single_jump_is_no_law():
    assert not pc.discover(np.repeat([0.0, 1.0], 40)).has_law


def test_a_channel_that_feeds_back_through_a_threshold_gives_its_hidden_variables():
    chua = {"x": "15.6*y - 4.457*x + 6.686*Min(1, Max(-1, x))", "y": "x - y + z", "z": "-28*y"}
    clean = solved(chua, [0.7, 0, 0], 0.05 * np.arange(1200))["x"]
    system = pc.discover(noisy(clean, 0.01))
    assert system.fixed_points()["x"].to_numpy() == pytest.approx([-1.5, 0, 1.5], abs=0.02)
    assert system.to_sympy()["x"].has(sympy.Min)


def test_without_a_law_none_is_printed_and_each_question_is_refused(tmp_path):
    noise = pc.systems.white_noise(100)
    system = pc.discover(noise)
    assert str(system).startswith("No law was found.")
    assert "=" not in str(system)
    assert system.to_dict().keys() == {"has_law", "held_out", "notes"}
    questions = (
        system.to_sympy,
        system.lyapunov_spectrum,
        system.fixed_points,
        system.plot,
        lambda: system.smooth(noise),
    )
    for question in (
        *questions,
        lambda: system.simulate(5),
        lambda: system.predict(5),
        lambda: system.save(tmp_path / "m"),
    ):
        with pytest.raises(pc.InputError, match="No law was found"):
            question()


def test_the_search_does_not_see_the_held_out_samples(monkeypatch):
    seen, explorer = [], discovering.Explorer
    monkeypatch.setattr(
        discovering, "Explorer", lambda outline, *rest: seen.append(outline.record) or explorer(outline, *rest)
    )
    record = lorenz()[1].copy()
    pc.discover(record)
    record.iloc[-50:] *= 0.99
    pc.discover(record)
    np.testing.assert_array_equal(seen[0].values, seen[1].values)
    np.testing.assert_array_equal(seen[0].spread, seen[1].spread)


RECORD = pd.DataFrame({"x": np.sin(np.arange(40.0)), "y": np.cos(np.arange(40.0))})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"y": RECORD[:14]}, "too short"),
        ({"y": RECORD.assign(y=3.0)}, "y is constant"),
        ({"y": RECORD.assign(y=np.nan)}, "no values"),
        ({"y": RECORD * 1e200}, "overflow"),
        ({"y": np.ones((40, 13))}, "limited to 12"),
        ({"y": RECORD.set_axis(np.arange(40) // 2 * 0.5)}, "occurs twice"),
        ({"y": RECORD.set_axis(np.arange(40.0) ** 1.5), "dt": 1}, "uneven"),
        ({"y": RECORD, "dt": 0}, "dt must be"),
        ({"y": RECORD, "hidden": 9}, "limited to 4"),
        ({"y": RECORD, "hidden": "all"}, "hidden"),
        ({"y": RECORD, "exog": np.ones(39)}, "a row for each"),
        ({"y": RECORD, "exog": {"x": 1.0}}, "a name of its own"),
        ({"y": {"a": RECORD}, "exog": {"b": 1.0}}, "with the keys"),
        ({"y": {"a": RECORD, "b": RECORD.rename(columns={"y": "z"})}}, "columns of recording 'b'"),
        ({"y": RECORD, "terms": ["gamma(x)"]}, "not known"),
        ({"y": RECORD, "terms": ["speed*x"]}, "'speed'"),
        ({"y": RECORD, "terms": ["x +"]}, "not a formula"),
        ({"y": RECORD, "terms": [np.sin]}, "must be a formula"),
        ({"y": RECORD, "terms": ["__import__('os').getcwd()"]}, "not known"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, words):
    with pytest.raises(pc.InputError, match=words):
        pc.discover(**arguments)


def test_held_out_samples_reach_neither_the_law_nor_the_noise_that_judges_it(monkeypatch):
    calls, assess = [], discovering.assess
    monkeypatch.setattr(discovering, "assess", lambda *arguments: calls.append(arguments) or assess(*arguments))
    times, rng = np.linspace(0, 10, 200), np.random.default_rng(0)
    growth = 1 / (1 + 50 * np.exp(-times)) + 0.01 * rng.standard_normal(200)
    plain = pc.discover(growth, dt=0.05, hidden=0).assessment
    changed = pc.discover(growth + 0.05 * rng.standard_normal(200) * calls[0][3], dt=0.05, hidden=0).assessment
    np.testing.assert_array_equal(calls[0][0].law.parameters, calls[1][0].law.parameters)
    assert changed.explained < plain.explained
    assert changed.noise == pytest.approx(plain.noise, rel=0.1)
