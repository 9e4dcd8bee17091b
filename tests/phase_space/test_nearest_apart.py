import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phasecast.phase_space.neighbours import nearest_apart
from phasecast.phase_space.periods import cycle_length


@pytest.mark.parametrize("theiler", [0, 40, 2000])
def test_the_scan_finds_the_nearest_point_outside_the_theiler_window(theiler):
    rng, times, asked = np.random.default_rng(0), np.arange(0, 1800, 3), np.arange(500, 1000)
    points, queries = 1e3 + rng.standard_normal((600, 5)), 1e3 + rng.standard_normal((500, 5))
    expected = np.linalg.norm(queries[:, None] - points, axis=2)
    expected[np.abs(asked[:, None] - times) < theiler] = np.inf
    rows, distances = nearest_apart(points, queries, times, asked, theiler)
    assert_allclose(distances, expected.min(axis=1))
    assert_array_equal(rows, expected.argmin(axis=1))


def test_the_cycle_is_the_interval_between_beats_and_noise_has_none():
    steps, noise = np.arange(3000), np.random.default_rng(0).standard_normal((3000, 1))
    ringing = np.exp(-(steps % 150) / 15) * np.sin(steps % 150 / 2)
    assert cycle_length(ringing[:, None] + 0.05 * noise) == pytest.approx(150, abs=0.5)
    assert cycle_length(noise) is None
