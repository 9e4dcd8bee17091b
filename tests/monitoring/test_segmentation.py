import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import phasecast as pc
from phasecast.phase_space.affinity import affinities
from phasecast.phase_space.blocks import Blocks, best_partitions
from reference.phase_space import best_partition, compare_segments

STEPS = np.arange(2400)
NOISE = pc.systems.white_noise(2400)
REGIMES = np.array([0, 1, 0, 2, 1]).repeat([500, 400, 600, 450, 450])
BORDERS = [500, 900, 1500, 1950]


def orbit(rule, stride=1):
    """Of the Hénon, Rössler or logistic system, in Python's own arithmetic, which rounds alike on every processor."""
    states = [(0.1, 0.1, 0.1)]
    for _ in range(2600 * stride):
        states.append(rule(*states[-1]))
    return np.array([state[0] for state in states[::stride][-2400:]])


@pytest.mark.parametrize(
    "sources",
    [
        [NOISE, NOISE + 3, NOISE - 3],
        [NOISE, 3 * NOISE, NOISE / 4],
        [np.sin(STEPS / scale) + 0.2 * NOISE for scale in (2, 3, 5)],
        [
            orbit(lambda x, y, _: (1 - 1.4 * x * x + y, 0.3 * x, 0)),
            orbit(lambda x, y, z: (x - (y + z) / 50, y + (x + 0.2 * y) / 50, z + (0.2 + z * (x - 5.7)) / 50), 20) / 7,
            3 * orbit(lambda x, *_: (4 * x * (1 - x), 0, 0)) - 1.7,
        ],
    ],
    ids=["level", "variance", "period", "dynamics"],
)
def test_borders_are_found_and_regimes_recur(sources):
    found = pc.segment(np.choose(REGIMES, sources))
    assert_allclose(found.change_points, BORDERS, atol=25)
    assert found.segments["regime"].tolist() == [0, 1, 0, 2, 1]
    assert np.mean(found.labels == REGIMES) > 0.98


@pytest.mark.parametrize(
    "y",
    [
        NOISE,
        np.random.default_rng(0).standard_t(3, 2400),
        lfilter([1], [1, -0.95], NOISE),
        np.sin(STEPS / 60) + 0.1 * NOISE,
        np.sin(STEPS / 6) + np.sin(STEPS / 6.7),
        pc.systems.lorenz(2400, dt=0.04)[:, 0],
        pc.systems.mackey_glass(2400),
        np.ones(100),
        np.sin(STEPS / 5) + 0.1 * NOISE + 1e6 * (STEPS == 900),
    ],
    ids=["white", "heavy tails", "red", "slow", "beats", "Lorenz", "Mackey-Glass", "constant", "outlier"],
)
def test_a_stationary_signal_is_one_segment(y):
    found = pc.segment(y)
    assert (len(found.change_points), set(found.labels)) == (0, {0})


@pytest.mark.parametrize("change", [lambda y: y + 2.5, lambda y: 5 * y], ids=["level", "spread"])
def test_a_plain_change_shows_in_a_hundred_samples(change):
    assert_allclose(pc.segment(np.r_[NOISE[:40], change(NOISE[40:100])]).change_points, [40], atol=3)


def test_a_drift_is_named_and_not_cut_into_steps_but_a_jump_in_it_is_found():
    steady, jumping = (pc.segment(STEPS / 300 + NOISE + jump * (STEPS >= 1500)) for jump in (0, 8))
    assert steady.finding == "The signal drifts, and no abrupt change was found."
    assert_allclose(jumping.change_points, [1500], atol=10)


def test_a_random_walk_changes_only_where_it_jumps_or_its_steps_change():
    steps, is_late = NOISE[:1500], STEPS[:1500] >= 900
    assert pc.segment(steps.cumsum()).finding == "The signal drifts, and no abrupt change was found."
    for changed in steps.cumsum() + 50 * is_late, (steps * (1 + 2 * is_late)).cumsum():
        assert_allclose(pc.segment(changed).change_points, [900], atol=25)


def test_long_stays_on_one_wing_are_no_regimes_of_the_lorenz_system(monkeypatch):
    runs = (pc.systems.lorenz(3000, dt=0.02, random_state=seed)[:, 0] for seed in range(1, 30))
    with monkeypatch.context() as patch:
        patch.setattr("phasecast.phase_space.partition.obeys_one_law", lambda *_: False)
        misleading = next(y for y in runs if len(pc.segment(y).change_points))
    assert not len(pc.segment(misleading).change_points)


def test_one_channel_of_several_changes_across_gaps_and_times_are_kept():
    frame = pd.DataFrame(
        np.random.default_rng(0).standard_normal((1200, 4)), pd.date_range("2020", periods=1200, freq="h")
    )
    frame.iloc[800:, 2] += 2.5
    frame[3], frame.iloc[200:300], frame.iloc[::41, 0] = 7.0, np.nan, np.nan
    found = pc.segment(frame)
    assert_allclose(found.change_points, [800], atol=10)
    assert found.segments["start"].tolist() == frame.index[[0, *found.change_points]].tolist()
    assert "changes once" in str(found)
    assert "changes once" in found._repr_html_()
    assert len(found.plot().axes) == 3


def test_the_most_alike_regimes_are_joined_on_request():
    y = NOISE + np.array([0, 5, 6.5])[REGIMES]
    assert_array_equal(pc.segment(y, regimes=2).segments["regime"], [0, 1, 0, 1])
    assert not pc.segment(y, regimes=1).labels.any()


def test_the_partitions_are_the_best_of_all():
    half = np.random.default_rng(0).standard_normal((13, 13))
    for count, edges in enumerate(best_partitions(half + half.T, 4, 2), 1):
        assert edges.tolist() == best_partition(half + half.T, count, 2)


def test_two_segments_are_compared_as_their_definition_says():
    features = lfilter([1], [1, -0.5], NOISE[:240].reshape(4, -1)).T
    affinity = affinities(features @ features.T, 2)
    preferences, error = Blocks(affinity, affinity, features, 2, 2)._contrasts(5, 25, 57)
    expected = compare_segments(affinity[5:57, 5:57], 20, 2)
    assert_allclose(np.r_[*preferences, error], np.r_[expected])


def test_too_short_a_series_is_refused():
    with pytest.raises(pc.InputError, match="minimum is 60"):
        pc.segment(np.r_[NOISE[:50], np.full(50, np.nan)])
