"""The classical methods, and the short records that they are for."""

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast.base.series import unpack
from phasecast.models.trend.classical import Classical
from phasecast.models.trend.seasons import best_memory, mean_cycle

STEPS = np.arange(200.0)


def noise(count, seed=0):
    return pc.systems.white_noise(count, random_state=seed)


def forecast(history, horizon, *methods):
    return Classical(methods).forecast(history[None, :, None], horizon)[0, :, 0]


def dated(values, frequency):
    return pd.Series(values, pd.date_range("2001", periods=len(values), freq=frequency))


def test_theta_continues_half_of_the_lines_slope_and_drift_all_of_it():
    history = (1 + 0.3 * noise(18)).cumsum()
    slope = np.polyfit(STEPS[:18], history, 1)[0]
    np.testing.assert_allclose(forecast(history, 9, "theta"), history[-1] + slope / 2 * STEPS[1:10], atol=0.05)
    np.testing.assert_allclose(np.diff(forecast(history, 9, "drift")), np.diff(history).mean(), rtol=0.05)


def test_a_damped_trend_slows():
    steps = np.diff(forecast((1 + 0.3 * noise(18)).cumsum(), 30, "damped"))
    assert (np.diff(steps) < 0).all()
    assert 0 < steps[-1] < 0.9 * steps[0]


def test_strong_evidence_overrules_the_priors():
    line = Classical().forecast((2 * STEPS[:12] + 0.01 * noise(12))[None, :, None], 6)[0, :, 0]
    np.testing.assert_allclose(line, 2 * STEPS[12:18], atol=0.3)


@pytest.mark.parametrize(
    ("frequency", "period"),
    [("MS", 12), ("QE", 4), ("3MS", 4), ("W", 52), ("D", 7), ("B", 5), ("h", 24), ("15min", 96), ("YS", None)],
)
def test_dates_suggest_a_season(frequency, period):
    assert unpack(dated(noise(30), frequency))[1].timeline.calendar_period() == period


def test_a_season_too_faint_to_prove_is_taken_from_the_dates():
    truth, errors = np.resize(1.5 * np.sin(STEPS[:12] * np.pi / 6), 42), []
    for seed in range(8):
        values = truth[:30] + noise(30, seed)
        forecasts = [pc.AutoForecaster(12).fit(each).predict(12) for each in (dated(values, "MS"), values)]
        errors.append([np.mean((each - truth[30:]) ** 2) for each in forecasts])
    assert np.divide(*np.mean(errors, axis=0)) < 0.7


def test_a_mean_cycle_of_noise_shrinks_away_and_a_changing_one_forgets():
    assert mean_cycle(noise(4800).reshape(100, 48, 1), 12, 1.0)[1].mean() < 0.25
    assert mean_cycle((np.resize(5 * noise(12, 1), 48) + noise(48))[None, :, None], 12, 1.0)[1] > 0.95
    assert best_memory(noise(360).reshape(30, 12).cumsum(axis=0).reshape(-1, 1), 12) < 0.7
    assert best_memory((np.resize(noise(12, 1), 360) + noise(360))[:, None], 12) == 1


def test_intervals_after_six_points_hold():
    walks = [noise(9, seed).cumsum() for seed in range(40)]
    ends = np.array([pc.AutoForecaster(3).fit(each[:6]).predict_interval(3, 0.8) for each in walks])
    futures = np.array(walks)[:, 6:]
    assert 0.65 < np.mean((ends[:, 0] < futures) & (futures < ends[:, 1])) < 0.95


def test_a_short_record_gets_the_whole_search_only_if_it_is_nonlinear():
    plain, chaotic = (pc.AutoForecaster(3).fit(each) for each in (noise(100).cumsum(), pc.systems.logistic(100)))
    assert len(plain.leaderboard_) < 15
    assert len(pc.AutoForecaster(3, budget=1.01).fit(noise(100).cumsum()).leaderboard_) > 50
    np.testing.assert_allclose(chaotic.predict(3), pc.systems.logistic(103)[100:], atol=1e-6)
