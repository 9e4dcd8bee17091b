import numpy as np
import pytest
from numpy.testing import assert_array_equal

from phasecast.conceptor.regimes import RegimeSearch, likeliest_path
from reference import conceptor as reference


@pytest.mark.parametrize("cost", [0.0, 0.5, 2.0, 50.0])
def test_the_path_is_the_best_of_all(cost):
    for evidence in np.random.default_rng(0).standard_normal((5, 7, 3)):
        assert_array_equal(likeliest_path(evidence, cost), reference.likeliest_path(evidence, cost))


def test_regimes_are_found_without_labels():
    steps = np.arange(3000)
    truth = steps // 500 % 2
    values = np.where(truth, np.sin(steps / 1.5), np.sin(steps / 2.5))[:, None]
    labels = RegimeSearch(values, np.ones(3000, bool), seed=0).find(2)[1]
    assert np.mean((labels == labels[0]) == (truth[:-1] == 0)) > 0.97
