from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phasecast import InputError
from phasecast.conceptor.loop import Loop
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.reservoir import recurrent_weights
from reference.conceptor import run_loop

RESERVOIR = normal_reservoir(recurrent_weights("random", 37), 2, 0.8, 0.5, 0.3, seed=0)


@pytest.mark.parametrize("leak", [1.0, 0.4])
def test_the_low_rank_loop_is_the_dense_one(leak):
    rng, reservoir = np.random.default_rng(0), replace(RESERVOIR, leak=leak)
    axes, reads = rng.standard_normal((2, 7, 37)) / 8
    feedback, state, kicks = rng.standard_normal((2, 37)) / 6, rng.standard_normal(7), rng.standard_normal((2100, 2))
    ours = Loop(reservoir, axes, feedback @ axes.T, reads=reads).start(state).run(len(kicks), kicks)
    assert_allclose(ours, run_loop(reservoir, axes.T @ reads, feedback, state @ axes, len(kicks), kicks), atol=1e-10)


def test_an_open_conceptor_leaves_the_reservoir_as_it_is():
    inputs, reservoir = np.random.default_rng(0).standard_normal((50, 2)), replace(RESERVOIR, leak=0.6)
    loop = Loop(reservoir, np.eye(37), np.full((2, 37), 0.01))
    assert_allclose(loop.follow(inputs), reservoir.drive(inputs), atol=1e-12)
    expected = loop.ungated(loop.state[None])[0]
    loop.run(1)
    assert_allclose(loop.state, expected, atol=1e-12)


def test_shapes_that_do_not_fit_never_reach_the_kernel():
    with pytest.raises(InputError, match="do not fit"):
        Loop(RESERVOIR, np.eye(3, 37), np.zeros((2, 4)))
    with pytest.raises(InputError, match="shape"):
        Loop(RESERVOIR, np.eye(3, 37), np.zeros((2, 3))).follow(np.zeros((5, 1)))
