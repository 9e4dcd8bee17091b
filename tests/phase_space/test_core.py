"""The embedding, neighbour search, period finder and drift test that every layer above shares."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from phasecast.phase_space.drift import drifts
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.neighbours import nearest_by_scan, nearest_neighbours
from phasecast.phase_space.periods import find_lines
from phasecast.systems import white_noise

TIME = np.arange(1200)
POINTS, QUERIES = np.split(white_noise(900).reshape(-1, 3), [280])


def test_windows_end_at_their_times():
    samples = np.c_[TIME, -TIME].astype(float)
    expected = [[[0, 0], [3, -3], [6, -6]], [[14, -14], [17, -17], [20, -20]]]
    assert delay_windows(samples, np.array([6, 20]), 3, 3).tolist() == expected


def test_both_searches_find_the_nearest_points():
    nearest = cdist(QUERIES, POINTS).argsort(axis=1)[:, :5]
    np.testing.assert_array_equal(nearest_neighbours(POINTS, QUERIES, 5)[0], nearest)
    scanned = nearest_by_scan(POINTS.T[None], (POINTS**2).sum(axis=1)[None], QUERIES, 5)
    np.testing.assert_array_equal(np.sort(scanned), np.sort(nearest))


def test_the_search_widens_until_enough_points_are_allowed():
    rows, distances = nearest_neighbours(POINTS, QUERIES, 3, lambda query, found, distance: found < 2)
    np.testing.assert_allclose(distances[:, :2], np.sort(cdist(QUERIES, POINTS[:2])))
    assert (rows[:, 2] == -1).all()


def test_only_a_model_takes_a_faint_line():
    signal = np.sin(2 * np.pi * TIME / 20) + 0.22 * np.sin(2 * np.pi * TIME / 7) + white_noise(1200)
    np.testing.assert_allclose(1 / find_lines(signal).frequencies, [20], rtol=0.01)
    np.testing.assert_allclose(1 / find_lines(signal, is_strict=False).frequencies[:2], [20, 7], rtol=0.01)


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (TIME / 200 + white_noise(1200), True),
        (TIME / 600 + white_noise(1200), False),
        (np.where(TIME % 9, TIME > 700, np.nan), True),
        (np.sin(2 * np.pi * TIME / 600), True),
        (np.sin(2 * np.pi * TIME / 300), False),
        (np.ones(5), False),
    ],
    ids=["trend", "faint trend", "step with gaps", "two cycles", "four cycles", "constant"],
)
def test_drift(signal, expected):
    assert drifts(signal) == expected
