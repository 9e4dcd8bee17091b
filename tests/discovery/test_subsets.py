from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasecast.laws.subsets import Subsets


def problem(seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((40, 7)) + rng.standard_normal((40, 1))
    return (
        columns,
        columns[:, [1, 4]] @ [2.0, -2.0] + rng.standard_normal(40),
        rng.uniform(2, 5, 7),
        rng.standard_normal(7),
    )


def scores(columns, target, prices):
    subsets = (subset for size in range(8) for subset in combinations(range(7), size))
    left = {each: target - columns[:, each] @ np.linalg.lstsq(columns[:, each], target)[0] for each in subsets}
    return {each: errors @ errors / 2 + prices[list(each)].sum() for each, errors in left.items()}


@given(st.integers(0, 1000))
def test_the_moves_and_the_beam_agree_with_trying_every_subset(seed):
    columns, target, prices, start = problem(seed)
    truth = scores(columns, target, prices)

    def subsets_from(coefficients):
        rows = np.column_stack([target - columns @ coefficients, -columns])
        return Subsets(rows.T @ rows, prices, lambda squares: squares / 2, coefficients)

    subsets = subsets_from(start)
    assert subsets.solve((0, 1, 5)).score() == pytest.approx(truth[0, 1, 5])
    near = [each for each in truth if len({*each} - {0, 1, 5}) < 2 > len({0, 1, 5} - {*each}) and each != (0, 1, 5)]
    assert set(subsets.neighbours((0, 1, 5), 3)) == set(sorted(near, key=truth.get)[:3])
    assert min(truth, key=truth.get) in subsets_from(np.zeros(7)).beam(35, 7)
