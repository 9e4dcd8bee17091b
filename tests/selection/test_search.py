import numpy as np
import pytest
from forecasters import cycle
from threadpoolctl import threadpool_limits

import phasecast as pc
from phasecast import systems
from phasecast.models.last_value import LastValue
from phasecast.models.recordings import join
from phasecast.models.reservoir import EchoStateNetwork
from phasecast.selection import schedule, search
from phasecast.selection.profiling import profile_of


def auto(horizon=None, **options):
    return pc.AutoForecaster(horizon, **{"budget": 0.3, **options})


@pytest.mark.parametrize("horizon", [None, 20, 1000])
def test_clean_chaos_is_tuned_for_valid_time_whatever_the_horizon(horizon):
    series = systems.lorenz(3000, dt=0.02)
    model = auto(horizon).fit(series[:2000])
    assert model.objective_ == "valid-time"
    np.testing.assert_allclose(model.predict(700), series[2000:2700], atol=0.5)


@pytest.mark.parametrize(("horizon", "objective"), [(30, "error"), (2000, "valid-time")])
def test_noisy_chaos_is_tuned_for_valid_time_only_far_past_its_horizon(horizon, objective):
    noisy = systems.lorenz(2500, dt=0.03)[:, 0] + 0.3 * systems.white_noise(2500)
    assert auto(horizon).fit(noisy).objective_ == objective


def test_equations_that_leave_only_noise_end_the_search():
    x = systems.rossler(2400, dt=0.15)[:, 0]
    model = pc.AutoForecaster().fit(x[:2300] + 0.2 * systems.white_noise(2300))
    tried = model.search_.table()["family"].value_counts()
    assert tried["flow"] <= 2
    assert "reservoir" not in tried
    assert np.abs(model.predict(100) - x[2300:]).mean() < 0.15 * x.std()


def test_a_short_record_of_seasons_and_noise_gets_only_first_tries():
    y = np.sin(np.arange(500) * np.pi / 6) + systems.white_noise(500)
    usual, thorough = (pc.AutoForecaster(12, budget=budget).fit(y).search_.table() for budget in (1, 1.01))
    assert len(usual) < 0.7 * len(thorough)
    assert usual["NRMSE"].min() < 1.02 * thorough["NRMSE"].min()


def test_a_map_is_recognised_as_deterministic():
    x = systems.henon(1030)[:, 0]
    model = auto(30).fit(x[:1000])
    assert model.objective_ == "valid-time"
    np.testing.assert_allclose(model.predict(30), x[1000:], atol=0.01)


def test_the_noise_penalty_keeps_a_reservoir_from_amplifying_errors():
    x = systems.rossler(1500, dt=0.15)[:, :1]
    data = join([(x - x.mean()) / x.std()])
    network = EchoStateNetwork(250, 1.0, 0.4, 0.5, 0.8, "mixed", links=3, penalty="noise", ridges=(1e-3, 1e-18))
    variants = network.fit(data)
    histories = data.windows(np.arange(400, 1400, 20), 300)
    nudged = histories + 1e-7 * np.random.default_rng(0).standard_normal(histories.shape)
    gains = [np.std(each.forecast(nudged, 1) - each.forecast(histories, 1)) / 1e-7 for each in variants]
    assert gains[0] < 0.5 < 1 < gains[-1]
    assert np.abs(variants[0].forecast(histories, 1)[:, 0] - data.values[401:1401:20]).max() < 0.02


def test_the_error_objective_fades_to_the_mean():
    x = systems.logistic(2000) + 0.05 * systems.white_noise(2000)
    model = auto(40).fit(x)
    assert model.objective_ == "error"
    assert np.abs(model.predict(40)[20:] - 0.5).max() < 0.12
    assert 2 <= model.trust().steps <= 5
    assert "and not beyond" in model.summary()


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_gets_the_last_value_and_plain_words(seed):
    walk = systems.brownian(1500, random_state=seed)
    model = auto(10).fit(walk)
    np.testing.assert_allclose(model.predict(10), walk[-1])
    assert "does not beat" in model.summary()


def test_a_quiet_stretch_does_not_hand_a_smooth_signal_to_the_last_value():
    steps = np.arange(810)
    wave = np.sin(steps / 15) * ((steps < 300) | (steps > 420)) + 0.02 * systems.white_noise(810)
    error = auto(10).fit(wave[:800]).predict(10) - wave[800:]
    assert np.abs(error).mean() < 0.5 * np.abs(wave[799] - wave[800:]).mean()


def test_noise_gets_its_mean_and_plain_words():
    model = auto(10).fit(systems.white_noise(1500))
    assert np.abs(model.predict(10)).max() < 0.3
    assert model.trust().steps == 0


def test_cores_do_not_change_the_model():
    one, two = (auto(15, n_jobs=n_jobs).fit(cycle(500, 0.2)) for n_jobs in (1, 2))
    assert one.leaderboard_.equals(two.leaderboard_)
    assert np.array_equal(one.predict_interval(40), two.predict_interval(40))


def test_the_leaderboard_follows_the_budget():
    small, large = (auto(10, budget=budget).fit(cycle(400, 0.2)).leaderboard_ for budget in (0.01, 0.4))
    assert {"last value", "linear"} <= set(small["family"])
    assert len(large) > 3 * len(small)
    assert large["NRMSE"].is_monotonic_increasing
    assert large["weight"].sum() == pytest.approx(1)


def test_the_search_is_bounded_on_a_long_series():
    lengths = [len(auto(5, budget=0.03).fit(cycle(count, 0.2)).leaderboard_) for count in (20_000, 300_000)]
    assert lengths[1] <= lengths[0] + 2


def test_a_short_history_is_forecast_by_a_stand_in_that_is_named():
    model = auto(10).fit(cycle(600))
    with pytest.warns(pc.ShortHistoryWarning, match="has 6 samples.*stand-in.*linear"):
        np.testing.assert_allclose(model.predict(3, history=cycle(6)), cycle(9, 0)[6:], atol=0.2)
    assert "stand-in" in model.summary(history=cycle(6))
    assert "stand-in" not in model.summary()


@pytest.mark.parametrize("horizon", [None, 10])
@pytest.mark.parametrize(
    ("make", "tolerance"),
    [
        (lambda n: np.sin(np.arange(n - 250) / 2), 0.01),
        (lambda n: 5.0 - 3 * np.arange(n) - 10, 1e-6),
        (lambda n: 1.01 ** np.arange(n), 0.01),
        (lambda n: 1e-12 * cycle(n), 1.5e-13),
        (lambda n: 1e12 * cycle(n), 1.5e11),
        (lambda n: 1e12 + 100 * cycle(n), 15),
        (lambda n: np.where(np.arange(n) == 150, 1e9, cycle(n)), 0.15),
        (lambda n: (np.arange(n) % 7 == 0) * 3.0, 0.01),
    ],
    ids=["50 points", "trend", "growth", "tiny", "huge", "offset", "outlier", "mostly zeros"],
)
def test_awkward_series_get_sensible_forecasts(make, tolerance, horizon):
    series = make(310)
    model = auto(horizon).fit(series[:-10])
    np.testing.assert_allclose(model.predict(10), series[-10:], atol=tolerance, rtol=0)
    assert np.isfinite(model.predict_interval(10)).all()


def test_rare_counts_get_their_rate():
    counts = np.random.default_rng(0).poisson(0.08, 600)
    assert 0.02 < auto(10).fit(counts).predict(10).mean() < 0.16


@pytest.mark.parametrize(("samples", "step_at"), [(90, 20), (90, 85), (90, 88), (400, 30), (400, 397)])
def test_a_step_in_a_nearly_constant_series_keeps_the_bands_in_scale(samples, step_at):
    y = (np.arange(samples) > step_at) + 1e-9 * systems.white_noise(samples)
    assert np.abs(auto(objective="error").fit(y).predict_interval(20)).max() < 10


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_reservoir_forecaster_reproduces_the_one_that_the_search_finds(noise):
    x = systems.rossler(900, dt=0.15)[:, 0] + noise * systems.white_noise(900)
    found = auto(20, models=["reservoir"], objective="valid-time", budget=0.01).fit(x)
    with threadpool_limits(1):
        again = pc.ReservoirForecaster(**found.reservoir_options_[0]).fit(x)
    assert again.penalty == ("weights" if noise else "noise")
    np.testing.assert_array_equal(again.predictor_.readout, found.predictor_.members[0].readout)


def test_one_line_puts_a_family_in_the_default_search(monkeypatch):
    class Still(LastValue):
        family = "still"

    monkeypatch.setattr(search, "REGISTRY", (*search.REGISTRY, Still()))
    assert "still" in set(auto(5).fit(cycle(100)).leaderboard_["family"])


def test_every_offer_has_a_stage_and_every_stage_an_offer():
    waves = np.column_stack([cycle(1200), cycle(1205)[5:]])
    profiles = [profile_of(join([waves[:, :count].copy()], exog), 0) for count, exog in ((1, 0), (2, 0), (2, 1))]
    offered = {stage for family in search.REGISTRY for each in profiles for stage in family._by_stage(each)}
    assert offered == {stage.name for stage in (schedule.SCOUT, *schedule.SCHEDULE)}


def test_a_named_family_is_the_only_one_searched():
    assert set(pc.AnalogueForecaster(10, budget=0.6).fit(cycle(300, 0.3)).leaderboard_["family"]) == {"analogue"}


def test_spikes_do_not_pass_for_noise_nor_nights_for_its_absence():
    phases = np.arange(3000) * 2 * np.pi
    spiky = np.exp(3 * np.sin(phases / 20.3))
    sunshine = (np.sin(phases / 288) + 0.3).clip(0) * (1 + 0.1 * pc.systems.white_noise(3000))
    assert not profile_of(join([sunshine[:, None]]), 0).is_clean
    assert profile_of(join([spiky[:, None]]), 0).is_clean
