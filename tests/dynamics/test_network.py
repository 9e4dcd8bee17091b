from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from phasecast.dynamics.networks import growth
from phasecast.dynamics.networks.criteria import FreeRun, Innovations
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.islands import descend_with
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.dynamics.networks.subspace import dead_times, predictive_states
from phasecast.dynamics.networks.trainer import by_free_run, traced
from reference import networks as plain

RNG = np.random.default_rng(0)
NETWORK = StateSpaceNetwork(
    linear=0.1 * RNG.standard_normal((3, 5)) - 0.4 * np.eye(3, 5) + 0.2 * np.eye(5)[3],
    outer=0.08 * RNG.standard_normal((3, 3)),
    inner=0.5 * RNG.standard_normal((5, 3)),
    gates=0.5 * RNG.standard_normal((5, 1)),
    activations=np.array([1, 0, 2]),
    stops=np.array([[-9.0], [9.0]]),
    delays=np.zeros(1, np.int64),
)
INPUTS, START = RNG.standard_normal((300, 1)), np.array([0.3, -0.2, 0.1])
PATH = np.vstack([START, plain.free_run(NETWORK, START, INPUTS[:-1])])


def experiment(values, inputs=INPUTS):
    return Experiment(values.reshape(len(values), -1), inputs, np.array([0, len(values)]))


def nudged(size):
    return NETWORK.with_weights(NETWORK.weights + size * np.random.default_rng(1).standard_normal(len(NETWORK.weights)))


@pytest.mark.parametrize("is_flow", [False, True])
def test_a_free_run_and_its_derivatives_equal_the_twins(is_flow):
    network, inputs = replace(NETWORK, is_flow=is_flow, stops=np.array([[-0.3], [9.0]])), INPUTS[:30]
    bundles = network.run(START[None], inputs[None], 3, gradients=True)[0]
    np.testing.assert_allclose(bundles[..., 0], plain.free_run(network, START, inputs), atol=1e-13)
    assert bundles[:, 0, 0].min() == -0.3
    direction = np.random.default_rng(2).standard_normal(bundles.shape[2] - 1)
    ends = [
        plain.free_run(network.with_weights(network.weights + h * direction[3:]), START + h * direction[:3], inputs)
        for h in (1e-7, -1e-7)
    ]
    np.testing.assert_allclose(bundles[..., 1:] @ direction, (ends[0] - ends[1]) / 2e-7, atol=1e-6)


def test_the_units_outputs_give_the_twins_rates():
    sources = growth.sources_of(PATH, INPUTS)
    rates = sources @ NETWORK.linear.T + growth.unit_outputs(NETWORK, sources) @ NETWORK.outer.T
    np.testing.assert_allclose(rates[:-1], np.diff(PATH, axis=0), atol=1e-13)


def test_whitening_changes_no_output():
    white, path = NETWORK.whitened(PATH)
    np.testing.assert_allclose(plain.free_run(white, path[0], INPUTS[:-1]), path[1:], atol=1e-10)
    np.testing.assert_allclose(path[:, 0], PATH[:, 0], atol=1e-14)
    np.testing.assert_allclose(np.corrcoef(path.T), np.eye(3), atol=1e-3)


@pytest.mark.parametrize("layer", [*growth.LAYERS, None])
def test_a_grown_network_starts_nearly_as_it_was(layer):
    sources, rng = growth.sources_of(PATH, INPUTS), np.random.default_rng(0)
    grown = growth.with_layer(NETWORK, layer, sources, rng) if layer else growth.with_state(NETWORK, sources, rng)
    run = plain.free_run(grown, np.pad(START, (0, grown.states - 3)), INPUTS[:-1])
    assert 0 < np.median(np.abs(run[:, 0] - PATH[1:, 0])) < 0.03


def test_the_filter_finds_the_hidden_states_in_twenty_samples():
    found = replace(NETWORK, noise=1e-10, disturbance=1e-12).filter(PATH[100:120, :1], INPUTS[100:120]).path[-1]
    np.testing.assert_allclose(found, PATH[119], atol=1e-3)


@pytest.mark.parametrize("steps", [40, 300])
def test_free_runs_lead_back_to_the_true_network_through_gaps(steps):
    values = PATH[:, 0].copy()
    values[50:70] = np.nan
    criterion = FreeRun(experiment(values), steps)
    start = criterion.start(nudged(0.02), PATH + 0.1)
    assert criterion.descend(start, 60).mean_square < 1e-6 * start.mean_square


def test_a_free_run_sees_through_noise_that_biases_one_step_fits():
    clean = lfilter([0, 0.3], [1, -0.95], INPUTS[:, 0])
    noisy = experiment(clean + 0.3 * np.random.default_rng(3).standard_normal(300))
    first = StateSpaceNetwork.without_units(np.array([[-0.3, 0.1, 0.0]]), NETWORK.stops, NETWORK.delays, False)
    one_step = Innovations(noisy)
    biased = one_step.descend(one_step.start(replace(first, disturbance=1.0, noise=1e-9)), 20).network
    assert biased.linear[0, 0] < -0.1
    assert by_free_run(traced(first, noisy), noisy, 20).network.linear[0, 0] == pytest.approx(-0.05, abs=0.006)


def test_the_first_hidden_state_of_a_resonator_is_its_velocity():
    position = lfilter([0, 0.1], [1, -1.7, 0.9], INPUTS[:, 0])
    path = predictive_states(experiment(position), 10)[20:, :2]
    earlier = position[19:-1]
    assert np.linalg.lstsq(np.c_[path, np.ones(280)], earlier)[1][0] < 0.02 * np.square(earlier).sum()


@pytest.mark.parametrize(("delay", "found"), [(0, 0), (12, 11)])
def test_a_dead_time_is_found_for_the_input_that_has_it(delay, found):
    inputs = np.random.default_rng(4).standard_normal((1500, 3))
    drive = inputs[:, 0] + np.roll(inputs[:, 1], delay)
    values = lfilter([0, 1], [1, -0.8], drive) + 0.1 * inputs[:, 2]
    assert dead_times(experiment(values, inputs[:, :2])).tolist() == [0, found]


@pytest.mark.parametrize("islands", [("neuron",), ("synapse",), ("gradient", "neuron", "synapse")])
def test_islands_improve_a_network_by_evolution_alone_or_with_the_gradient(islands, monkeypatch):
    criterion, steps = FreeRun(experiment(PATH[:, 0]), 300), []
    start, step = criterion.start(nudged(0.02), PATH), criterion.step
    monkeypatch.setattr(criterion, "step", lambda *arguments: steps.append(1) or step(*arguments))
    end = descend_with(islands, criterion, start, 30, np.random.default_rng(0))
    assert end.mean_square < 0.5 * start.mean_square
    assert (len(steps) > 1) == ("gradient" in islands)  # one step only shows what a step costs


def test_stretches_score_each_step_once_with_little_padding():
    edges = np.cumsum([0, 2000, 1, *[10] * 100])
    stretches = Experiment(np.arange(3001.0)[:, None], np.zeros((3001, 1)), edges).stretches(3001)
    scored = stretches.values[:, 1:]
    assert sorted(scored[~np.isnan(scored)]) == sorted(set(range(3001)) - set(edges))
    assert stretches.values.size < 4 * 3001
