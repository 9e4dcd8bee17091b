import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasecast.numerics import SOLVERS, Ridge
from phasecast.numerics.monomials import monomial_derivatives, monomials


def plain_ridge(x, y, ridge):
    features = x.shape[1]
    return np.linalg.lstsq(np.vstack([x, np.sqrt(ridge) * np.eye(features)]), np.pad(y, ((0, features), (0, 0))))[0]


@given(st.sampled_from(SOLVERS), st.integers(1, 1300), st.integers(1, 40), st.integers(1, 5), st.floats(1e-3, 1e3))
def test_any_blocks_give_the_plain_solution(solver, rows, features, blocks, ridge):
    table = np.random.default_rng(rows).standard_normal((rows, features + 2))
    regression = Ridge(features, 2, solver)
    for block in np.array_split(table, blocks):
        regression.add(block)
    expected = plain_ridge(table[:, :features], table[:, features:], ridge)
    np.testing.assert_allclose(regression.solve(ridge), expected, atol=1e-9)
    np.testing.assert_allclose(regression.path([7.0, ridge])[1], expected, atol=1e-9)


def test_qr_keeps_the_digits_that_the_normal_equations_lose():
    x = np.vander(np.linspace(0, 1, 400), 14)
    table = np.column_stack([x, np.exp(x[:, -2])])
    misfit = {s: np.abs(x @ Ridge(14, 1, s).add(table).solve(1e-28) - table[:, -1:]).max() for s in SOLVERS}
    assert misfit["qr"] < 1e-13
    assert 100 * misfit["qr"] < misfit["cholesky"] < 1e-4


@pytest.mark.parametrize("solver", SOLVERS)
def test_no_ridge_on_repeated_features_gives_the_least_norm(solver):
    x = np.arange(1.0, 9.0)
    solution = Ridge(3, 1, solver).add(np.column_stack([x, x, 0 * x, 4 * x])).solve(0.0)
    np.testing.assert_allclose(solution[:, 0], [2, 2, 0], atol=1e-9)


def test_leading_equals_a_regression_on_the_first_features():
    table = np.random.default_rng(0).standard_normal((50, 6))
    np.testing.assert_allclose(
        Ridge(5, 1).add(table).leading(3).solve(0.5), plain_ridge(table[:, :3], table[:, 5:], 0.5)
    )


def test_nested_residuals():
    table = np.random.default_rng(0).standard_normal((30, 5))
    expected = [np.linalg.lstsq(table[:, :k], table[:, 4])[1][0] for k in range(1, 5)]
    np.testing.assert_allclose(Ridge(4, 1).add(table).nested_residuals()[1:, 0], expected)


def test_rows_of_the_wrong_width_never_reach_lapack():
    with pytest.raises(ValueError, match="Expected rows of 4"):
        Ridge(3, 1).add(np.ones((5, 3)))


def test_monomials_and_their_derivatives():
    point = np.array([[2.0, 3.0]])
    assert monomials(point, 2).tolist() == [[1, 2, 3, 4, 6, 9]]
    slopes = monomial_derivatives(2, 2) @ monomials(point, 1)[0]
    assert slopes.tolist() == [[0, 0], [1, 0], [0, 1], [4, 0], [3, 2], [0, 6]]


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_metric_shapes_the_penalty(solver):
    table, root = np.split(np.random.default_rng(0).standard_normal((36, 4)), [30])
    x, y, metric = table[:, :3], table[:, 3:], root[:, :3].T @ root[:, :3]
    expected = np.linalg.solve(x.T @ x + 2 * metric, x.T @ y)
    np.testing.assert_allclose(Ridge(3, 1, solver).add(table).solve(2.0, metric), expected)


def test_a_second_regression_as_the_penalty_equals_the_stacked_rows():
    rows, penalty = np.random.default_rng(0).standard_normal((2, 40, 8))
    stacked = np.concatenate([rows, np.sqrt(0.3) * penalty])
    expected = np.linalg.lstsq(stacked[:, :6], stacked[:, 6:])[0]
    np.testing.assert_allclose(Ridge(6, 2).add(rows).solve_with(Ridge(6, 2).add(penalty), 0.3), expected)
