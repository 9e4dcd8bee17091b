import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from phasecast import Conceptor, InputError

UNITS = 5


@st.composite
def conceptors(draw):
    """Of any rank, and with strengths of exactly 0 and 1 among the others."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    strengths = draw(st.lists(st.sampled_from([0, 1, 0.05, 0.5, 0.93]), min_size=UNITS, max_size=UNITS))
    axes = np.eye(UNITS) if draw(st.booleans()) else np.linalg.qr(rng.standard_normal((UNITS, UNITS)))[0]
    return Conceptor._from_axes(axes, np.array(strengths, float))


def assert_same(first, second):
    assert_allclose(first.matrix, second.matrix, atol=1e-7)


@given(conceptors(), conceptors(), conceptors())
def test_the_laws_that_hold(a, b, c):
    assert_same(~~a, a)
    assert_same(a & b, b & a)
    assert_same(a | b, b | a)
    assert_same((a & b) & c, a & (b & c))
    assert_same((a | b) | c, a | (b | c))
    assert_same(~(a & b), ~a | ~b)
    assert_same(a & Conceptor(np.eye(UNITS)), a)
    assert_same(a | Conceptor(np.zeros((UNITS, UNITS))), a)
    assert np.linalg.eigvalsh((a | b).matrix - a.matrix).min() > -1e-7
    assert np.linalg.eigvalsh(a.matrix - (a & b).matrix).min() > -1e-7


@given(conceptors(), conceptors(), st.floats(0.1, 10))
def test_the_laws_of_aperture(a, b, factor):
    assert_same(a | a, a.with_aperture(2**0.5))
    assert_same(a & a, a.with_aperture(2**-0.5))
    assert_same(a.with_aperture(factor).with_aperture(2), a.with_aperture(2 * factor))
    assert_same(~a.with_aperture(factor), (~a).with_aperture(1 / factor))
    assert_same((a | b).with_aperture(factor), a.with_aperture(factor) | b.with_aperture(factor))


@pytest.mark.parametrize("steps", [2, 40])
def test_the_definition_and_that_or_adds_correlations(steps):
    x, y = np.random.default_rng(0).standard_normal((2, steps, UNITS))
    correlation = x.T @ x / steps
    conceptor = Conceptor.from_states(x, aperture=3)
    assert_allclose(conceptor.matrix, correlation @ np.linalg.inv(correlation + np.eye(UNITS) / 9), atol=1e-12)
    assert conceptor.quota == pytest.approx(np.trace(conceptor.matrix) / UNITS)
    assert_same(conceptor.with_aperture(4), Conceptor.from_states(x, 12))
    assert_same(conceptor | Conceptor.from_states(y, 3), Conceptor.from_correlation(correlation + y.T @ y / steps, 3))


def test_and_of_two_planes_is_their_line():
    tilted = np.array([[1, 0, 0], [0, 0.6, 0.8]])
    both = Conceptor(np.diag([1.0, 1, 0])) & Conceptor._from_axes(tilted, np.ones(2))
    assert_allclose(both.matrix, np.diag([1, 0, 0]), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_the_automatic_aperture_is_where_the_norm_grows_fastest(scale):
    # s²(1 − s) peaks at s = 2/3.
    assert_allclose(Conceptor.from_states(scale * np.eye(4)).strengths, 2 / 3, atol=0.01)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Conceptor(2 * np.eye(2)), "between 0 and 1"),
        (lambda: Conceptor(np.ones((2, 3))), "square"),
        (lambda: Conceptor.from_states([[1, np.nan]]), "no gaps"),
        (lambda: Conceptor.from_states(np.eye(2), 0), "above 0"),
        (lambda: Conceptor(np.eye(2)) | Conceptor(np.eye(3)), "2 and 3 units"),
    ],
)
def test_bad_input(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_many_states_give_the_conceptor_of_their_correlation():
    states = np.random.default_rng(0).normal(size=(20_000, 3)) * np.linspace(0.1, 1, 20_000)[:, None]
    wanted = Conceptor.from_correlation(states.T @ states / len(states), 2.0)
    np.testing.assert_allclose(Conceptor.from_states(states, 2.0).matrix, wanted.matrix, atol=1e-12)
