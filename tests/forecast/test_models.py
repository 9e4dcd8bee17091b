"""Each model on a problem whose answer is known."""

import tracemalloc

import numpy as np
import pytest
from forecasters import cycle
from scipy.signal import lfilter

import phasecast as pc
from phasecast import systems
from phasecast.forecast.distribution.trust import Trust
from phasecast.models.log_scale import natural_zero
from phasecast.reservoir import TOPOLOGIES

LORENZ = systems.lorenz(9000, dt=0.02)
LYAPUNOV_TIME = 1 / (0.906 * 0.02)


def valid_lyapunov_times(model, series, train=3000, history=300):
    model.fit(series[:train])
    steps = []
    for origin in range(4000, 7001, 600):
        error = (model.predict(2000, history=series[origin - history : origin]) - series[origin:][:2000]) / series.std(
            0
        )
        steps.append(np.argmax(np.append(np.sqrt((error**2).mean(axis=1)), 1) > 0.4))
    return np.mean(steps) / LYAPUNOV_TIME


def test_linear_finds_a_known_process():
    series = lfilter([1], [1, -1.2, 0.5], systems.white_noise(20_000))
    forecast = pc.LinearForecaster(order=2).fit(series).predict(2, history=[0, 10])
    np.testing.assert_allclose(forecast, [12, 9.4], rtol=0.02)
    assert pc.LinearForecaster().fit(series).predictor_.context < 8


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_reservoirs_forecast_lorenz(topology):
    assert valid_lyapunov_times(pc.ReservoirForecaster(300, topology=topology), LORENZ) > 12


def test_qr_stays_valid_longer_than_the_normal_equations():
    qr, cholesky = (valid_lyapunov_times(pc.ReservoirForecaster(300, solver=s), LORENZ) for s in ("qr", "cholesky"))
    assert qr > 1.1 * cholesky  # from 1.2 to 1.5 at this size, with the seed and the processor


def test_a_reservoir_on_the_users_own_network_survives_saving(tmp_path):
    model = pc.ReservoirForecaster(80, topology="phase-space", source=LORENZ[:2000, 0], ridge=1e-9).fit(LORENZ[:2000])
    model.save(tmp_path / "model")
    np.testing.assert_allclose(pc.load(tmp_path / "model").predict(50), LORENZ[2000:2050], atol=0.1)


def test_a_reservoir_never_holds_all_its_states():
    series = systems.lorenz(60_000)
    tracemalloc.start()
    pc.ReservoirForecaster(100, ridge=1e-6).fit(series)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * series.nbytes < 60_000 * 100 * 8


def test_a_flow_finds_the_equations_from_all_coordinates():
    model = pc.FlowForecaster()
    assert valid_lyapunov_times(model, LORENZ, train=600, history=1) > 20
    assert model.describe() == "differential equation of degree 2 in 3 variables"


def test_a_flow_finds_the_hidden_coordinates():
    model = pc.FlowForecaster()
    assert valid_lyapunov_times(model, LORENZ[:, :1], train=800) > 15
    assert "hidden" in model.describe()


def test_a_polynomial_finds_the_henon_map():
    x = systems.henon(540)[:, 0]
    np.testing.assert_allclose(pc.PolynomialForecaster().fit(x[:500]).predict(40), x[500:], atol=1e-3)


@pytest.mark.parametrize("model", [pc.KernelForecaster(), pc.AnalogueForecaster(2)])
def test_local_models_learn_the_logistic_map(model):
    x = systems.logistic(2003)
    np.testing.assert_allclose(model.fit(x[:2000]).predict(2), x[2000:2002], atol=0.02)


def test_direct_continues_two_sines():
    series = systems.mixed_sines(630) + 0.01 * systems.white_noise(630)
    np.testing.assert_allclose(pc.DirectForecaster(30).fit(series[:600]).predict(30), series[600:], atol=0.05)


@pytest.mark.parametrize("period", ["auto", 12])
def test_seasonal_continues_a_trend_with_a_jagged_season(period):
    months = np.arange(168)
    truth = 0.1 * months + np.array([3, 0, 1, -2, 0, 0, 4, -1, -3, 0, -2, 0])[months % 12]
    noisy = truth[:144] + 0.2 * systems.white_noise(144)
    error = pc.SeasonalForecaster(period).fit(noisy).predict(24) - truth[144:]
    assert np.sqrt(np.mean(error**2)) < 0.3


def test_seasonal_finds_the_week_around_a_day():
    hours, week = np.arange(168 * 9), systems.white_noise(168, random_state=5)
    truth = 5 * np.sin(hours * np.pi / 12) + week[hours % 168]
    noisy = (truth + 0.3 * systems.white_noise(len(hours)))[:-168]
    assert np.std(pc.SeasonalForecaster(24).fit(noisy).predict(168) - truth[-168:]) < 0.25


def test_the_log_scale_starts_where_the_swings_would_vanish():
    months = np.arange(300)
    growing = np.exp(0.01 * months + 0.1 * np.sin(months * np.pi / 6))
    assert natural_zero(growing - 7) == pytest.approx(-7, abs=0.2)
    assert natural_zero(0.1 * months + np.sin(months * np.pi / 6)) is None


def test_intervals_widen_with_the_latest_steps():
    walk = systems.brownian(4000)
    model, wilder = pc.LastValueForecaster().fit(walk), 5 * walk[-60:]
    assert np.ptp(model.predict_interval(1, history=wilder)) > 3 * np.ptp(model.predict_interval(1))


@pytest.mark.parametrize("bursts", [[], [1500, 1700, 1800]])
def test_intervals_stay_in_scale_when_a_quiet_series_wakes(bursts):
    noise, active = systems.white_noise(2300), np.ones(2300, bool)
    active[1000:1900] = False
    for start in bursts:
        active[start : start + 20] = True
    lower, upper = pc.LastValueForecaster().fit((noise * active)[:1900]).predict_interval(5, history=noise * active)
    assert 1 < (upper - lower).min() <= (upper - lower).max() < 10  # the true width is 4.7


def test_intervals_on_a_random_walk_have_the_known_width():
    lower, upper = pc.LastValueForecaster().fit(systems.brownian(40_000)).predict_interval(9)
    np.testing.assert_allclose((upper - lower)[[0, 8]], 2 * 1.645 * np.array([1, 3]), rtol=0.2)


def test_intervals_follow_a_livelier_history():
    model = pc.LastValueForecaster().fit(walk := systems.brownian(2000))
    assert np.ptp(model.predict_interval(1, history=10 * walk)) > 6 * np.ptp(model.predict_interval(1))


def test_backtest_reports_known_errors_and_never_trains_on_them():
    series = cycle(2000, noise=0.2)
    result = pc.backtest(pc.LinearForecaster(), series, horizon=12, origins=300)
    assert list(result.errors) == ["model", "last value", "linear"]
    np.testing.assert_allclose(result.errors["model"], 0.2 / series.std(), rtol=0.2)
    assert result.errors["last value"][12] > 1.8
    assert 0.85 < result.coverage < 0.95
    assert result.trust.steps == 12

    series[1400:] = 1e3 * series[1400:] + 50
    spoiled = pc.backtest(pc.LinearForecaster(), series, horizon=12)
    assert np.array_equal(spoiled.model.predict(5)[0], result.model.predict(5)[0])


def test_backtest_counts_valid_steps():
    ramp = np.arange(1000.0)
    result = pc.backtest(pc.LastValueForecaster(), ramp, horizon=100)
    assert result.valid_steps == int(0.4 * ramp[:700].std())
    with pytest.raises(ValueError, match="there are 300"):
        pc.backtest(pc.LastValueForecaster(), ramp, horizon=301)


def test_a_forecast_raised_to_a_bound_keeps_its_uncertainty():
    falling = np.linspace(200, 0, 200) + np.abs(systems.white_noise(200))
    model = pc.LinearForecaster(bounds=(0, None)).fit(falling)
    assert model.predict(10)[-1] == 0
    assert model.predict_interval(10)[1][-1] > 0.5


@pytest.mark.parametrize(
    ("winning", "words"),
    [
        (slice(0, 3), "for 3 steps ahead, and not beyond"),
        (slice(16, 100), "from 17 to 100 steps ahead, as far as it was tested"),
        (slice(37, 44), "does not beat"),
    ],
)
def test_trust_names_the_leads_that_are_won(winning, words):
    rmse = np.ones((100, 3))
    rmse[winning, 0] = 0.5
    assert words in str(Trust(rmse, tested_samples=5000))


def test_a_quiet_held_back_part_gives_no_certainty():
    rare = np.zeros(300)
    rare[[40, 200]] = 3
    assert pc.LastValueForecaster().fit(rare).predict_interval(1, level=0.99)[1][0] > 0.2


def test_a_model_that_needs_all_its_data_still_has_intervals():
    assert np.isfinite(pc.LinearForecaster(40).fit(cycle(50)).predict_interval(3)).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_flat_start_does_not_make_the_linear_model_explode(seed):
    sales = np.append(np.zeros(165), np.random.default_rng(seed).poisson(30, 35))
    assert np.abs(pc.LinearForecaster().fit(sales).predict(30) - 30).max() < 30
