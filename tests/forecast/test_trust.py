"""Skill is claimed only where there is some."""

import numpy as np
import pytest
from scipy.signal import lfilter

import phasecast as pc


def walks(count):
    for seed in range(count):
        walk = pc.systems.white_noise(30 + [30, 60, 200, 200, 700][seed % 5], random_state=seed).cumsum()
        yield walk[:-30], walk[-30:]


@pytest.mark.parametrize("horizon", [None, 30])
def test_the_search_finds_no_skill_in_random_walks(horizon):
    claims, errors = 0, []
    for past, future in walks(20):
        model = pc.AutoForecaster(horizon, budget=0.25).fit(past)
        claims += model.trust().steps > 0
        errors.append([np.sqrt(np.mean((each - future) ** 2)) for each in (model.predict(30), past[-1])])
    assert claims <= 1
    assert np.divide(*np.mean(errors, axis=0)) < 1.1


def test_nor_does_a_named_model():
    assert sum(pc.LinearForecaster().fit(past).trust().steps > 0 for past, _ in walks(200)) <= 10


def test_the_calendar_alone_is_not_counted_as_skill():
    season, noise = np.resize(3 * pc.systems.white_noise(12, random_state=1), 900), pc.systems.white_noise(900)
    plain, lingering = season + noise, season + lfilter([1], [1, -0.8], noise)
    trust = pc.AutoForecaster(24, budget=0.2).fit(plain).trust()
    assert (trust.steps, trust.period, trust.seasonal_steps) == (50, 12, 0)
    assert "It does not beat the seasonal mean (period 12) at any lead." in str(trust)
    assert trust.errors["seasonal mean"].mean() == pytest.approx(1 / plain.std(), rel=0.1)
    for trust in (
        pc.LinearForecaster().fit(lingering).trust(),
        pc.backtest(pc.LinearForecaster(), lingering, 24).trust,
    ):
        assert 1 <= trust.seasonal_steps <= 6
        assert trust.steps >= 24
    assert pc.LinearForecaster().fit(noise).trust().seasonal_steps is None
