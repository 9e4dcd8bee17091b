import numpy as np
import pytest

from phasecast import InputError
from phasecast.evolution import minimise
from phasecast.evolution.g3pcx import breed
from reference.evolution import child

PICKS = np.zeros(4)  # the parents are the first two members other than the best


@pytest.mark.parametrize(
    ("function", "debs_median"),
    [
        (lambda x: np.arange(1, 21) @ x**2, 6624),
        (lambda x: np.sum(np.cumsum(x) ** 2), 16_326),
        (lambda x: np.sum(100 * (x[:-1] ** 2 - x[1:]) ** 2 + (x[:-1] - 1) ** 2), 22_368),
    ],
    ids=["ellipsoid", "Schwefel", "Rosenbrock"],
)
def test_needs_as_many_evaluations_as_deb_reports(function, debs_median):
    runs = [
        minimise(function, [-10] * 20, [-5] * 20, target=1e-20, evaluations=30_000, random_state=s) for s in range(7)
    ]
    counts = [run.evaluations for run in runs if run.value <= 1e-20]
    assert len(counts) >= 3
    assert np.median(counts) == pytest.approx(debs_median, rel=0.2)


@pytest.mark.parametrize(
    "members",
    [
        np.random.default_rng(0).normal(size=(3, 4)),
        np.random.default_rng(0).normal(size=(3, 1)),
        np.array([[1.0, 1.0], [2.0, 3.0], [0.0, -1.0]]),
        np.ones((3, 4)),
    ],
    ids=["general", "one gene", "best at the centroid", "collapsed"],
)
def test_children_match_the_twin(members):
    size = members.shape[1]
    noise, brood = np.random.default_rng(1).normal(size=(2, size)), np.empty((4, size))
    family = breed(members, 0, size, 0, PICKS, noise.ravel(), brood)
    np.testing.assert_allclose(brood[:2], [child(*members, each) for each in noise], atol=1e-14)
    np.testing.assert_array_equal(brood[2:], members[list(family)])


def test_counts_every_call_and_avoids_nan():
    calls = []

    def function(x):
        calls.append(x)
        return np.nan if x[0] < 0 else np.sum((x - 1) ** 2)

    found = minimise(function, [-3, -3], [3, 3], evaluations=1001, population=30)
    assert found.evaluations == len(calls) == 1000
    np.testing.assert_allclose(found.point, 1, atol=1e-4)


@pytest.mark.parametrize(("low", "high"), [([0, 0], [1]), ([], []), ([0], [np.inf]), (0, 1)])
def test_refuses_a_bad_box(low, high):
    with pytest.raises(InputError, match="finite points"):
        minimise(np.sum, low, high)
