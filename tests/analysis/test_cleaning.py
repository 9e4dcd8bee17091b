import numpy as np
import pytest

import phasecast as pc
from phasecast.analysis.cleaning import with_short_gaps_filled, without_outliers

LORENZ = pc.systems.lorenz(10_000)[:, 0]
NOISE = pc.systems.white_noise(10_000)
LOST = np.random.default_rng(0).random(10_000) < 0.05


@pytest.mark.parametrize("wild", [100.0, -1e30])
def test_chaos_with_a_wild_sample_and_scattered_gaps(wild):
    x = np.where(LOST, np.nan, LORENZ)
    x[4321] = wild
    result = pc.analyze(x, 0.01)
    assert (result.verdict, result.wild, result.gaps) == ("chaotic", 1, np.isnan(x).sum())
    assert result.lyapunov == pytest.approx(0.906, rel=0.05)
    assert "leaving out 1 outlier." in result.footnote
    assert x[4321] == wild


def test_regular_pulses_are_not_wild():
    pulses = (NOISE + 100 * (np.arange(10_000) % 700 == 5))[:, None]
    np.testing.assert_array_equal(without_outliers(pulses), pulses)


def test_only_gaps_that_a_spline_restores_are_filled():
    x = np.where(LOST, np.nan, LORENZ / LORENZ.std())
    x[500:600] = np.nan
    filled = with_short_gaps_filled(x)
    assert np.isnan(filled[500:600]).all()
    assert np.isnan(filled).sum() < 110
    assert np.nanmax(np.abs(filled - LORENZ / LORENZ.std())) < 0.01
    np.testing.assert_array_equal(np.isnan(with_short_gaps_filled(np.where(LOST, np.nan, NOISE))), LOST)


@pytest.mark.parametrize("growth", [2.9, 3.3, 3.7, 4.0])
def test_the_highest_peak_of_a_map_is_kept(growth):
    for start in np.linspace(0.1, 2, 40):
        ricker = [start]
        for _ in range(99):
            ricker.append(ricker[-1] * np.exp(growth * (1 - ricker[-1])))
        assert not np.isnan(without_outliers(np.array(ricker)[:, None])).any()
