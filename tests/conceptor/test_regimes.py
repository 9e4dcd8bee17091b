import numpy as np
import pytest
from numpy.testing import assert_array_equal

from phasecast.conceptor.regimes import learn_regimes, likeliest_path
from reference import conceptor as reference


@pytest.mark.parametrize("cost", [0.0, 0.5, 2.0, 50.0])
def test_the_path_is_the_best_of_all(cost):
    for evidence in np.random.default_rng(0).standard_normal((5, 7, 3)):
        assert_array_equal(likeliest_path(evidence, cost), reference.likeliest_path(evidence, cost))


def test_regimes_are_recognised_and_a_brief_one_is_left_out():
    steps = np.arange(3000)
    truth = np.where(steps < 50, 0, 1 + steps // 500 % 2)
    values = np.where(truth == 2, np.sin(steps / 1.5), np.sin(steps / 2.5))[:, None]
    regimes, labels = learn_regimes(values, np.ones(3000, bool), truth, seed=0)
    assert np.mean(labels[50:] == truth[50:] - 1) > 0.99
    assert [regimes.current(values[end - 200 : end]) for end in (400, 560, 1060)] == [0, 1, 0]
