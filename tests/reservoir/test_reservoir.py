import numpy as np
import pytest

from phasecast import systems
from phasecast.reservoir import TOPOLOGIES, Links, Reservoir, recurrent_weights
from phasecast.reservoir import reservoir as reservoir_module
from reference import reservoir as plain

RNG = np.random.default_rng(0)
HISTORIES = RNG.standard_normal((3, 20, 2))
READOUT = 0.02 * RNG.standard_normal((2, 63))
WIDE = np.array([[-1e3, -1e3], [1e3, 1e3]])


def build(topology):
    rng = np.random.default_rng(1)
    return Reservoir(recurrent_weights(topology, 60).scaled(0.8), rng.uniform(-1, 1, (2, 60)), rng.random(60), 0.7)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_driving_and_generating_equal_their_twins(topology):
    reservoir = build(topology)
    np.testing.assert_allclose(reservoir.drive(HISTORIES[0]), plain.drive(reservoir, HISTORIES[0]), atol=1e-14)
    expected = [plain.generate(reservoir, history, READOUT, 30) for history in HISTORIES]
    np.testing.assert_allclose(reservoir.generate(HISTORIES, READOUT, 30, WIDE), expected, atol=1e-12)


@pytest.mark.parametrize(("units", "channels"), [(1, 1), (3, 20), (8, 8), (17, 7)])
def test_any_sizes_and_uneven_rows_fit_the_lanes(units, channels):
    rng = np.random.default_rng(2)
    weights = rng.normal(0, 0.2, (units, units)) * (rng.random((units, units)) < np.linspace(0, 1, units)[:, None])
    reservoir = Reservoir(Links.from_matrix(weights), rng.uniform(-1, 1, (channels, units)), rng.random(units))
    histories, readout = rng.standard_normal((2, 5, channels)), rng.normal(0, 0.02, (channels, units + channels + 1))
    expected = [plain.generate(reservoir, history, readout, 9) for history in histories]
    np.testing.assert_allclose(reservoir.generate(histories, readout, 9, WIDE[:, [0] * channels]), expected, atol=1e-13)
    np.testing.assert_allclose(reservoir._drive_each(histories)[1], plain.drive(reservoir, histories[1]), atol=1e-14)


def test_batches_and_chunks_change_nothing(monkeypatch):
    reservoir = build("random")
    whole = reservoir.generate(HISTORIES, READOUT, 50, WIDE)
    assert np.array_equal(whole[1:2], reservoir.generate(HISTORIES[1:2], READOUT, 50, WIDE))
    monkeypatch.setattr(reservoir_module, "_UNIT_STEPS_A_CALL", 60 * 3 * 7)
    assert np.array_equal(whole, reservoir.generate(HISTORIES, READOUT, 50, WIDE))
    long = RNG.standard_normal((50, 2))
    np.testing.assert_allclose(reservoir.drive(long), plain.drive(reservoir, long), atol=1e-14)


def test_a_runaway_ends_in_nan():
    readout = np.zeros((2, 63))
    readout[:, -1] = 400
    forecast = build("ring").generate(HISTORIES, readout, 5, WIDE)
    assert np.isnan(forecast).all(axis=(0, 2)).tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_topologies_have_unit_radius_and_the_links_asked_for(topology):
    matrix = recurrent_weights(topology, 300, links=8).matrix
    assert np.abs(np.linalg.eigvals(matrix.toarray())).max() == pytest.approx(1, abs=0.015)
    assert np.count_nonzero(matrix.toarray()) / 300 == pytest.approx(1 if topology == "ring" else 8, rel=0.08)


def test_the_cortex_is_clustered():
    def clustering(topology):
        linked = (recurrent_weights(topology, 400).matrix.toarray() != 0).astype(float)
        return ((linked @ linked) * linked).sum() / (linked @ linked).sum()

    assert clustering("cortex") > 2 * clustering("random")


def test_a_phase_space_reservoir_comes_from_any_series():
    own = recurrent_weights("phase-space", 100, source=systems.mackey_glass(1000)).matrix.toarray()
    assert np.array_equal(np.abs(own), np.abs(own.T))
    assert not np.array_equal(own != 0, recurrent_weights("phase-space", 100).matrix.toarray() != 0)
    published = recurrent_weights("phase-space", 100, form="triangular").matrix.toarray()
    assert published.any()
    assert not np.triu(published).any()


def test_shapes_that_do_not_fit_never_reach_a_kernel():
    with pytest.raises(ValueError, match="does not exist"):
        Links(np.array([0, 1, 2]), np.array([0, 2]), np.ones(2))
    with pytest.raises(ValueError, match="bias"):
        Reservoir(recurrent_weights("ring", 5), np.ones((1, 5)), np.ones(4))
    with pytest.raises(ValueError, match="2 channels"):
        build("ring").drive(np.ones((4, 3)))
    with pytest.raises(ValueError, match="readout"):
        build("ring").generate(HISTORIES, READOUT[:, 1:], 5, WIDE)
