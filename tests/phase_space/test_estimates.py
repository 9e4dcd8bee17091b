import tracemalloc

import numpy as np
import pandas as pd
import pytest

import phasecast as pc
from phasecast import systems
from phasecast.phase_space.cc import cc_spread
from reference import phase_space as plain

LORENZ = systems.lorenz(5000)[:, 0]
QUANTISED = np.round((LORENZ - LORENZ.min()) / np.ptp(LORENZ) * 255)
METHODS = ["cc", "mutual-information"]


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


@pytest.mark.parametrize("lag", [1, 4])
@pytest.mark.parametrize("gaps", [[], [17, 200, 201]])
def test_cc_equals_its_twin(lag, gaps):
    signal = LORENZ[:403] / LORENZ.std()
    signal[gaps] = np.nan
    assert cc_spread(signal, lag) == pytest.approx(plain.cc_spread(signal, lag), abs=1e-13)


@pytest.mark.parametrize(
    ("series", "method", "delays"),
    [
        (systems.lorenz16(3000)[:, 0], "cc", range(9, 12)),
        (LORENZ, "mutual-information", range(15, 19)),
        (systems.mackey_glass(3000), "mutual-information", range(10, 13)),
        (np.sin(2 * np.pi * np.arange(3000) / 62.8), "mutual-information", range(15, 17)),
        *[
            (series, method, [1])
            for series in (systems.henon(2000)[:, 0], systems.logistic(2000))
            for method in METHODS
        ],
    ],
)
def test_known_delays(series, method, delays):
    assert pc.estimate_delay(series, method=method).delay in delays


@pytest.mark.parametrize(
    ("series", "delay", "dimensions"),
    [
        (LORENZ, 17, [3]),
        (systems.lorenz(5000), 17, [3]),
        (QUANTISED, 17, [3]),
        (systems.lorenz16(5000)[:, 0], None, [3]),
        (systems.rossler(5000)[:, 0], 14, [3]),
        (systems.mackey_glass(5000), 12, [3, 4]),
        (systems.henon(3000)[:, 0], 1, [2]),
        (systems.logistic(3000), 1, [1]),
        (np.sin(2 * np.pi * np.arange(3000) / 50), 4, [2]),
        (np.maximum(np.sin(2 * np.pi * np.arange(3000) / 41.3), 0), 10, [3, 4]),
        (systems.white_noise(2000), 1, [None]),
        (systems.white_noise(2000) > 0, 1, [None]),
    ],
)
def test_known_dimensions(series, delay, dimensions):
    estimate = pc.estimate_dimension(series, delay=delay)
    assert estimate.dimension in dimensions
    assert np.isfinite(estimate.false_share).all()


def test_a_search_without_a_minimum_says_so():
    estimate = pc.estimate_delay(LORENZ, max_lag=8)
    assert estimate.delay is None
    assert "no minimum up to lag 8" in estimate.note


def test_the_full_curve_does_not_change_the_delay():
    estimate = pc.estimate_delay(LORENZ, max_lag=40, full_curve=True)
    assert (estimate.delay, len(estimate.curve)) == (pc.estimate_delay(LORENZ).delay, 40)


@pytest.mark.parametrize("estimate", [pc.estimate_delay, pc.estimate_dimension])
@pytest.mark.parametrize(
    ("series", "message"),
    [
        (LORENZ[:20], "minimum is 100"),
        (np.full(500, 2.5), "constant at 2.5"),
        (2.5 + 1e-15 * LORENZ, "constant"),
        ([1.0, np.inf] * 100, "Sample 2 .* infinite"),
        (["a"] * 200, "real numbers"),
    ],
)
def test_bad_series_are_named(estimate, series, message):
    with pytest.raises(ValueError, match=message):
        estimate(series)


@pytest.mark.parametrize(
    "convert",
    [np.int16, np.float32, pd.Series, list, read_only, lambda x: np.repeat(x, 2)[::2], lambda x: x * 2.0**600],
)
def test_the_container_and_the_unit_do_not_matter(convert):
    series = QUANTISED[:2000]
    for method in METHODS:
        assert np.array_equal(pc.estimate_delay(convert(series), method).curve, pc.estimate_delay(series, method).curve)
    assert pc.estimate_dimension(convert(series), 17) == pc.estimate_dimension(series, 17)


def test_gaps_are_counted_and_no_window_spans_one():
    series = LORENZ.copy()
    series[[1000, 2500, 2501]] = np.nan
    delay, dimension = pc.estimate_delay(series), pc.estimate_dimension(series, 17)
    assert (delay.gaps, dimension.gaps, dimension.dimension) == (3, 3, 3)
    assert abs(delay.delay - pc.estimate_delay(LORENZ).delay) <= 1
    assert pc.embed([0, 1, 2, np.nan, 4, 5, 6, 7], dimension=2, delay=2).tolist() == [[0, 2], [4, 6], [5, 7]]


def test_memory_stays_linear():
    series = systems.lorenz(200_000)[:, 0]
    tracemalloc.start()
    found = pc.estimate_dimension(series).dimension, pc.estimate_delay(series, "mutual-information").delay
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == (3, 16)
    assert peak < 20 * series.nbytes


def test_the_network_links_close_points_by_their_distance():
    network = pc.phase_space_network([0, 1, 3, 4, 9], nodes=4, threshold=4, delay=1, dimension=2)
    assert network.weights.toarray().tolist() == [[0, 0, 0, 0], [3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 0, 0]]
    assert network.degrees.tolist() == [1, 2, 1, 0]


def test_the_automatic_threshold_gives_the_links_asked_for():
    network = pc.phase_space_network(LORENZ, nodes=300, links=8)
    assert network.dimension == 3
    assert network.degrees.mean() == pytest.approx(8, abs=0.1)


def test_an_empty_or_oversized_network_is_refused():
    with pytest.raises(ValueError, match="empty"):
        pc.phase_space_network(LORENZ, nodes=100, threshold=1e-9)
    with pytest.raises(ValueError, match="6000 nodes needs"):
        pc.phase_space_network(LORENZ, nodes=6000)
