import numpy as np
import pytest

import phasecast as pc
from phasecast.analysis import correlation, lyapunov
from phasecast.analysis.reconstruction import Reconstruction, checked_signal
from phasecast.analysis.surrogates import surrogate
from phasecast.phase_space.embedding import delay_vectors
from reference.analysis import log_distances, pair_counts

SIGNAL = checked_signal(pc.systems.lorenz(2500, 0.03)[:, 0])


@pytest.mark.parametrize("across", [False, True])
def test_divergence_matches_its_twin(across):
    signal = SIGNAL.copy()
    signal[[300, 1200]] = np.nan
    pairs, steps = np.random.default_rng(0).integers(1, 2500, (200, 2)), np.arange(-100, 300, 7)
    found = lyapunov._follow(Reconstruction(signal, 4, 3, 20, across), 5, pairs, steps)
    np.testing.assert_allclose(found, log_distances(signal, pairs, steps, 5, 4, across), atol=1e-6)


@pytest.mark.parametrize("reach", [1.0, 0.3])
def test_pair_counts_match_their_twin(reach):
    radii = correlation.RADII[reach >= correlation.RADII]
    counts = correlation.pair_counts(*delay_vectors(SIGNAL, 5, 4), 20, reach)[0].sum(axis=0)
    for found, dimension in zip(counts, (3, 4, 5), strict=True):
        expected = pair_counts(pc.embed(SIGNAL, 5, 4)[:, :dimension], 20, radii[::3])
        np.testing.assert_array_equal(found[: len(radii) : 3], expected)


def test_a_surrogate_keeps_the_values_and_the_spectrum():
    made = surrogate(SIGNAL, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(made), np.sort(SIGNAL))
    wanted, found = np.abs(np.fft.rfft([SIGNAL, made]))
    assert np.linalg.norm(found - wanted) < 0.05 * np.linalg.norm(wanted)
    assert abs(np.corrcoef(made, SIGNAL)[0, 1]) < 0.3
