"""The average of trend models, and the seasons around it."""

import numpy as np
import pytest

from phasecast import systems
from phasecast.models.trend.filters import bank, extrapolate, kinds
from phasecast.models.trend.seasons import SeasonallyAdjusted
from phasecast.models.trend.structural import Posterior, Structural
from phasecast.phase_space.seasons import find_season
from reference.forecast import kalman_forecast

STEPS = np.arange(1200.0)


def noise(count, seed=0):
    return systems.white_noise(count, random_state=seed)


def forecast(predictor, history, horizon):
    return predictor.forecast(history[None, :, None], horizon)[0, :, 0]


def test_the_filters_match_their_plain_twin():
    history = np.append(0, 0.3 * noise(38).cumsum() + noise(38, 1) + 0.1 * STEPS[:38])
    twins = [kalman_forecast(model, history, 8) for _, kind in kinds() for model in kind]
    resting, forecasts, variances, squares = map(np.array, zip(*twins, strict=True))
    posterior, paths = Posterior.of(history[None]), np.zeros((1, 8))
    weights = posterior.weights[0]
    extrapolate(bank().memories, posterior.states, posterior.weights, paths)
    assert np.count_nonzero(weights) > 5
    np.testing.assert_allclose(posterior.states[0, 4], squares, rtol=1e-5)
    np.testing.assert_allclose(paths[0], weights @ resting, rtol=1e-5)
    misses = forecasts - forecast(Structural(), history, 8)
    caution = (1 + np.outer(bank().has_slope / np.where(bank().is_renewed, 0.3, 1.5), np.arange(1, 9) / 39)) ** 2
    expected = np.sqrt(weights @ (caution * variances * squares[:, None] / 36 + misses**2))
    exact_leads = [0, 1, 3, 7]  # the others are interpolated
    errors = Structural()._standard_errors(history[:, None], 8)[:, 0]
    np.testing.assert_allclose(errors[exact_leads], expected[exact_leads], rtol=1e-5)


def test_noise_gets_its_mean_a_walk_its_last_value_and_a_line_its_slope():
    white, walk = noise(1000), noise(1000, 2).cumsum()
    np.testing.assert_allclose(forecast(Structural(), white, 20), white.mean(), atol=0.05)
    np.testing.assert_allclose(forecast(Structural(), walk, 20), walk[-1], atol=0.5)
    np.testing.assert_allclose(forecast(Structural(), 3 * STEPS[:1000] + white, 200), 3 * STEPS[1000:], atol=0.3)
    np.testing.assert_allclose(Structural()._standard_errors(walk[:, None], 64)[[0, 63], 0], [1, 8], rtol=0.1)


@pytest.mark.parametrize(
    ("signal", "period"),
    [
        (np.resize(noise(7, 5), 70) + 0.3 * noise(70), 7),
        (np.resize(noise(31, 5), 300) + 0.2 * noise(300).cumsum(), 31),
        (100.0 * (np.arange(1100) % 365 == 40) + noise(1100), 365),
        (np.sin(STEPS * np.pi / 12) + noise(1200), 24),
        (100.0 * np.isin(STEPS, [150, 410]) + noise(1200), None),
        (10.0 * (STEPS[:200] > 150) + noise(200), None),
        (STEPS, None),
    ],
)
def test_the_period_is_found_only_where_there_is_one(signal, period):
    assert find_season(signal) == period


def test_few_random_walks_have_a_season():
    found = [find_season(noise(40 + 5 * seed, seed).cumsum()) for seed in range(200)]
    assert found.count(None) >= 196


def test_a_season_on_a_line_is_continued_exactly():
    series = 0.5 * STEPS[:60] + np.resize(noise(12), 60)
    np.testing.assert_allclose(forecast(SeasonallyAdjusted(Structural(), 12), series[:41], 19), series[41:], atol=1e-3)


def test_a_trend_that_slows_does_not_turn_round():
    total = np.exp(-(((STEPS[:85] - 60) / 22) ** 2)).cumsum()
    assert np.diff(forecast(Structural(), total, 45)).min() >= 0


def test_a_new_trend_is_followed_and_a_finished_one_is_not():
    rising = noise(330) + 0.7 * np.maximum(STEPS[:330] - 270, 0)
    assert 28 < forecast(Structural(), rising[:300], 30)[-1] < 45  # from 20, toward 41
    curve = 100 / (1 + np.exp(-(STEPS[:150] - 70) / 12))
    ends = [forecast(Structural(), curve + noise(150, seed), 40)[-1] for seed in range(20)]
    assert np.abs(np.subtract(ends, 100)).mean() < 2
