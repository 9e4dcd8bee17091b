import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phasecast.phase_space.library import Library
from phasecast.phase_space.periods import cycle_length


@pytest.mark.parametrize("count", [1, 601, 1303], ids=["one point", "one leaf", "many leaves"])
@pytest.mark.parametrize("theiler", [0, 40, 4000])
def test_the_search_finds_the_nearest_point_outside_the_theiler_window(theiler, count):
    rng, times, asked = np.random.default_rng(0), 3 * np.arange(count), np.arange(500, 700)
    points, queries = (1e3 + rng.standard_normal((size, 5)).cumsum(axis=1) for size in (count, 200))
    expected = np.linalg.norm(queries[:, None] - points, axis=2)
    expected[np.abs(asked[:, None] - times) < theiler] = np.inf
    rows, distances = Library(points, times).nearest(queries, asked, theiler)
    assert_allclose(distances, expected.min(axis=1), atol=1e-5)
    assert_array_equal(rows, expected.argmin(axis=1))


def test_a_tie_ends_the_same_way_whichever_queries_come_along():
    points = np.random.default_rng(0).integers(0, 3, (1200, 3)).astype(float)
    library, times = Library(points, np.arange(1200)), np.arange(60)
    rows, distances = library.nearest(points[:60], times, 0)
    assert distances.max() < 1e-6
    assert_array_equal(rows, [library.nearest(points[[time]], times[[time]], 0)[0][0] for time in times])
    assert not len(library.nearest(points[:0], times[:0], 0)[0])


def test_the_cycle_is_the_interval_between_beats_and_noise_has_none():
    steps, noise = np.arange(3000), np.random.default_rng(0).standard_normal((3000, 1))
    ringing = np.exp(-(steps % 150) / 15) * np.sin(steps % 150 / 2)
    assert cycle_length(ringing[:, None] + 0.05 * noise) == pytest.approx(150, abs=0.5)
    assert cycle_length(noise) is None
