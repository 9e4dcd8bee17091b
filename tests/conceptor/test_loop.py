import numpy as np
import pytest
from numpy.testing import assert_allclose

from phasecast import InputError
from phasecast.conceptor.loop import LoadedWeights, Loop, _draw_normals
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.reservoir import recurrent_weights
from reference.conceptor import run_loop

RESERVOIR = normal_reservoir(recurrent_weights("random", 37), 2, 0.8, 0.5, 0.3, seed=0)


@pytest.mark.parametrize("limit", [np.inf, 0.2])
def test_the_low_rank_loop_is_the_dense_one(limit):
    rng, limits = np.random.default_rng(0), np.array([[-np.inf, -limit], [np.inf, limit]])
    axes, reads = rng.standard_normal((2, 7, 37)) / 8
    weights, state = LoadedWeights(*rng.standard_normal((2, 2, 37)) / 6, limits), rng.standard_normal(7)
    ours = Loop(RESERVOIR, axes, weights.on(axes), reads=reads).start(state).run(2100, np.random.default_rng(1))
    noise = np.random.default_rng(1).standard_normal((2100, 2))
    assert_allclose(ours, run_loop(RESERVOIR, axes.T @ reads, weights, state @ axes, 2100, noise), atol=1e-10)


def test_an_open_conceptor_leaves_the_reservoir_as_it_is():
    inputs, weights = np.random.default_rng(0).standard_normal((50, 2)), LoadedWeights(*np.full((2, 2, 37), 0.01))
    loop = Loop(RESERVOIR, np.eye(37), weights, given=np.arange(2))
    assert_allclose(loop.follow(inputs), RESERVOIR.drive(inputs), atol=1e-12)
    expected = loop.ungated(loop.state[None])[0]
    loop.run(1)
    assert_allclose(loop.state, expected, atol=1e-12)


def test_the_noise_is_that_of_numpy():
    _draw_normals(np.random.default_rng(0), 0.5, drawn := np.empty((300, 7)))
    assert_allclose(drawn, np.random.default_rng(0).normal(0, 0.5, (300, 7)))


def test_shapes_that_do_not_fit_never_reach_the_kernel():
    with pytest.raises(InputError, match="do not fit"):
        Loop(RESERVOIR, np.eye(3, 37), LoadedWeights(*np.zeros((2, 2, 4))))
    with pytest.raises(InputError, match="shape"):
        Loop(RESERVOIR, np.eye(3, 37), LoadedWeights(*np.zeros((2, 2, 3))), given=np.arange(2)).follow(np.zeros((5, 1)))
