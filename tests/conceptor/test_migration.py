import numpy as np
import pytest
from numpy.testing import assert_allclose

from phasecast.base.seeds import stream
from phasecast.conceptor.migration import Compartment, CompartmentStore, GatedPattern
from phasecast.conceptor.signals import Signal
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.reservoir import recurrent_weights
from reference.conceptor import format_1_run


def test_patterns_of_format_1_run_as_they_did_also_after_another_is_added():
    rng, reservoir = np.random.default_rng(0), normal_reservoir(recurrent_weights("random", 40), 2, 0.9, 0.25, 0.5, 0)
    compartments, patterns = [], []
    for index, (leak, noise) in enumerate([(1.0, 0.0), (0.3, 0.5), (0.7, 0.2)]):
        axes, limits = np.linalg.qr(rng.standard_normal((40, 6)))[0].T, np.array([[-0.6, -9], [0.7, 9]])
        compartments.append(
            Compartment(np.array([5.0, 0]), np.array([2.0, 9]), leak, axes, rng.normal(size=(2, 6)), limits)
        )
        reads, kicks = axes + 0.05 * rng.standard_normal((6, 40)), noise * rng.standard_normal((2, 2))
        patterns.append(GatedPattern(index, axes, reads, rng.standard_normal(6), kicks, "noise-driven"))
    store = CompartmentStore.from_record(reservoir, 7, compartments, patterns)
    circle = np.column_stack([np.sin(np.arange(350) / 2), np.cos(np.arange(350) / 2)])
    grown = store.loaded({"circle": Signal.of(circle[:300], "", 1)}, 1)
    assert_allclose(grown.generate({3: 1.0}, 50), circle[300:], atol=0.02)
    for index, old in enumerate(zip(compartments, patterns, strict=True)):
        expected = format_1_run(reservoir, *old, 200, stream(7, "kicks").standard_normal((200, 2)))
        for each in (store, grown):
            assert_allclose(each.generate({index: 1.0}, 200), expected, atol=1e-6)
        assert store.conceptor(index).strengths[0] == pytest.approx(1)
