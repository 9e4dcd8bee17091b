import numpy as np
import pytest

from phasecast.analysis.uneven import noise
from phasecast.analysis.uneven.band import highest_frequency
from phasecast.analysis.uneven.periodogram import Periodogram, comb_sums
from reference import analysis as reference

TIMES = np.concatenate([[0], np.sort(np.random.default_rng(0).random(75)), [1]])
VALUES = np.sin(200 * TIMES) + np.random.default_rng(1).standard_normal(77)


@pytest.mark.parametrize("highest", [2, 300])
def test_the_periodogram_matches_least_squares(highest):
    periodogram = Periodogram(TIMES, highest)
    expected = reference.lomb_scargle(TIMES, VALUES, periodogram.frequencies)
    np.testing.assert_allclose(periodogram.power(1e6 + VALUES)[2:], expected[2:], atol=1e-4)


def test_frequencies_that_a_lattice_hides_have_no_power():
    times = np.linspace(0, 1, 41)
    periodogram = Periodogram(times, 40)
    assert periodogram.power(VALUES[:41])[-1] < 1e-3


@pytest.mark.parametrize("teeth", [3, 8])
def test_comb_sums_match_their_twin(teeth):
    np.testing.assert_allclose(comb_sums(VALUES, teeth), reference.comb_sums(VALUES, teeth))


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("memory", "white"), [(0.002, 2.0), (0.05, 0.1), (3.0, 1e-5)])
def test_the_filter_matches_the_dense_covariance(memory, white, smooth):
    factor, columns = reference.noise_factor(TIMES, memory, white, smooth), np.column_stack([VALUES, TIMES])
    expected = np.linalg.solve(factor, columns)
    np.testing.assert_allclose(noise.Noise(memory, white, smooth).whitened(TIMES, columns), expected, atol=1e-5)
    sums = noise._likelihood_sums(*noise._transitions(TIMES, memory), VALUES, np.full(1, white), np.ones(1) * smooth)
    np.testing.assert_allclose(np.ravel(sums), [np.sum(expected[:, 0] ** 2), 2 * np.log(factor.diagonal()).sum()])


def test_the_search_ends_at_the_nyquist_frequency_of_a_lattice_only():
    nodes = np.array([0, 5, 12, 30, 39, 55, 70, 73, 101, 140, 171, 200])  # no two are one step apart
    assert highest_frequency(nodes / 200) == (pytest.approx(100), True)
    two_clusters = np.concatenate([TIMES[:8] / 50, 1 - TIMES[7::-1] / 45])
    assert not highest_frequency(two_clusters)[1]
    assert highest_frequency(TIMES[::4])[0] > 100 * len(TIMES[::4])
