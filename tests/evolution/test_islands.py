import numpy as np
import pytest

from phasecast import InputError
from phasecast.evolution import Architecture
from phasecast.evolution.competition import Island, compete, has_stalled
from phasecast.evolution.cooperation import CooperativeIsland, _evolve
from phasecast.evolution.fitness import Problem, linearise, load, new_cache, score
from phasecast.evolution.gradient import GradientIsland
from phasecast.evolution.groupings import groups_of
from phasecast.evolution.pool import ThreadPool
from reference import evolution as twin

ARCHITECTURES = [Architecture(3, 4, "logistic"), Architecture(1, 1, "tanh"), Architecture(2, 3, shortcuts=True)]


def no_pace(done):
    pass


def random_problem(architecture, rows=40, penalty=0.0):
    random = np.random.default_rng(rows)
    return Problem(architecture, random.normal(size=(rows, architecture.inputs)), random.random(rows), penalty)


def island_on(problem, grouping, published=True):
    groups, random = groups_of(grouping, problem.architecture), np.random.default_rng(0)
    return CooperativeIsland(problem, groups, random, population=12, depth=1, published=published)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("rows", [1, 32, 249, 1100])
def test_cached_fitness_matches_the_twin_through_any_changes(architecture, rows):
    problem, random = random_problem(architecture, rows, penalty=1.0), np.random.default_rng(0)
    cache, weights = new_cache(problem), random.uniform(-5, 5, architecture.size)
    assert load(cache, weights) == pytest.approx(twin.fitness(problem, weights), rel=1e-12)
    for _ in range(60):
        changed = np.sort(random.choice(architecture.size, random.integers(1, 5), replace=False))
        trial = weights.copy()
        trial[changed] = random.uniform(-5, 5, len(changed))
        span = changed[0], changed[-1] + 1
        assert score(cache, trial, *span, False) == pytest.approx(twin.fitness(problem, trial), rel=1e-10)
        if random.random() < 0.5:
            score(cache, weights := trial, *span, True)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_jacobian_matches_differences(architecture):
    problem, size = random_problem(architecture), architecture.size
    cache, weights = new_cache(problem), np.random.default_rng(0).normal(size=size)
    load(cache, weights)
    rows = np.empty((cache.targets.shape[1], size + 2))
    squares = linearise(cache, 0, rows)

    def outputs(shift):
        return twin.outputs(architecture, weights + shift, problem.inputs)

    jacobian = np.column_stack([(outputs(step) - outputs(-step)) / 2e-6 for step in 1e-6 * np.eye(size)])
    residuals = problem.targets - outputs(0)
    np.testing.assert_allclose(rows[:40], np.column_stack([jacobian, residuals, jacobian @ weights]), atol=1e-8)
    assert not rows[40:].any()
    assert squares == pytest.approx(residuals @ residuals)


def test_levels():
    net = Architecture(2, 2)
    assert [group.tolist() for group in groups_of("neuron", net)] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert [group.tolist() for group in groups_of("synapse", net)] == [[k] for k in range(9)]
    assert [group.tolist() for group in groups_of("network", net)] == [list(range(9))]


@pytest.mark.parametrize(
    "groups", [[[0, 1], [2]], [[0, 1, 2, 3], [3]], [[0, 1, 2, 3], []], [[0.0, 1, 2, 3]], [0, 1, 2, 3], 7, []]
)
def test_a_grouping_must_hold_each_weight_once(groups):
    with pytest.raises(InputError, match="each of 0 to 3 once"):
        groups_of(groups, Architecture(1, 1))


@pytest.mark.parametrize("published", [True, False])
@pytest.mark.parametrize("grouping", ["synapse", "neuron", "network", [range(0, 21, 2), range(1, 21, 2)]])
def test_steps_match_the_twin(grouping, published):
    problem, random = random_problem(ARCHITECTURES[0]), np.random.default_rng(1)
    groups, island = groups_of(grouping, problem.architecture), island_on(problem, grouping, published)
    island.advance(0, no_pace)
    state = island._state
    state.fitness[np.arange(len(groups)), state.best] = np.fmin(state.fitness.min(axis=1), island.fitness + 1)
    members, stored = np.split(state.members.copy(), state.edges[1:-1], axis=1), state.fitness.copy()
    schedule = np.tile(np.arange(len(groups)), 8)
    picks, noise = random.random((len(schedule), 4)), random.normal(size=8 * 2 * 21)

    _evolve(island._cache, state, schedule, picks, noise, 4 if published else 2, island.fitness)
    weights = twin.cooperate(problem, groups, members, stored, schedule, picks, noise, published)
    np.testing.assert_allclose(island.weights, weights, atol=1e-9)
    np.testing.assert_allclose(state.members, np.hstack(members), atol=1e-9)
    np.testing.assert_allclose(state.fitness, stored, atol=1e-9)


def test_the_published_step_is_charged_six_and_computes_four():
    island = island_on(random_problem(ARCHITECTURES[0]), "neuron")
    island.advance(100, no_pace)
    assert (island.spent, island.computed) == (3 * 5 * 6, 12 * 5 + 3 * 5 * 4)


def test_the_winner_replaces_the_best_member_of_each_group():
    problem = random_problem(ARCHITECTURES[0])
    island, weights = island_on(problem, [range(0, 21, 2), range(1, 21, 2)]), np.linspace(-1, 1, 21)
    island.advance(0, no_pace)
    state, before = island._state, island._state.members.copy()
    island.adopt(weights, 1e-3)
    np.testing.assert_array_equal(state.members[state.best[1], 11:], weights[1::2])
    assert np.count_nonzero(state.members != before) == 21
    assert state.fitness.min(axis=1).tolist() == [1e-3, 1e-3]
    assert island.fitness == pytest.approx(twin.fitness(problem, weights))


@pytest.mark.parametrize("published", [True, False])
def test_a_collapsed_population_stays_put(published):
    island = island_on(random_problem(ARCHITECTURES[0]), "neuron", published)
    island._state.members[:] = island.weights
    weights, fitness = island.weights.copy(), island.fitness
    island.advance(3000, no_pace)
    np.testing.assert_array_equal(island.weights, weights)
    assert island.fitness == fitness


@pytest.mark.parametrize("architecture", [Architecture(2, 2, "tanh"), Architecture(2, 2, shortcuts=True)])
def test_the_gradient_island_recovers_a_network_exactly(architecture):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(600, 2))
    targets = twin.outputs(architecture, random.normal(size=architecture.size), inputs)
    island = GradientIsland(Problem(architecture, inputs, targets), random)
    island.advance(8000, no_pace)
    assert island.fitness < 1e-10
    assert 8000 - island.cycle_cost < island.spent <= 8000


def test_the_gradient_island_finds_a_minimum_of_the_penalised_fitness():
    inputs = np.random.default_rng(0).normal(size=(60, 2))
    problem = Problem(ARCHITECTURES[2], inputs, inputs.prod(axis=1) + 0.3 * np.sin(np.arange(60)), penalty=1.0)
    island = GradientIsland(problem, np.random.default_rng(0))
    while island.spent < 20_000 and island._iterate(np.inf, no_pace):
        pass
    steps = 1e-5 * np.eye(len(island.weights))
    slopes = [twin.fitness(problem, island.weights + h) - twin.fitness(problem, island.weights - h) for h in steps]
    assert np.abs(slopes).max() / 2e-5 < 1e-5


class Scripted(Island):
    """Multiplies its fitness by the next of `factors` in each phase."""

    cycle_cost = 1

    def __init__(self, name, factors):
        self.name, self.factors, self.fitness, self.weights = name, iter(factors), 1.0, np.zeros(0)

    def advance(self, allowance, pace):
        self.spent, self.weights = int(allowance), np.append(self.weights, self.name)
        self.fitness *= next(self.factors)

    def adopt(self, weights, fitness):
        self.weights, self.fitness = weights, fitness


@pytest.mark.parametrize("adaptive", [False, True])
def test_each_winner_is_passed_on_and_the_budget_follows_it(adaptive):
    islands = [Scripted(0, [0.5, 0.5, 0.9, 0.9, 0.9]), Scripted(1, [0.9, 0.9, 0.5, 0.5, 0.9]), Scripted(2, [1.0] * 5)]
    outcome = compete(islands, "abc", 1500, 100, adaptive, ThreadPool(no_pace))
    assert outcome.history.winners.tolist() == outcome.weights.tolist() == [0, 0, 1, 1, 1]
    np.testing.assert_allclose(outcome.history.fitness[2], [0.225, 0.125, 0.25])
    by_phase = np.diff(outcome.history.spent, axis=0, prepend=0)
    if adaptive:
        assert by_phase[1:].argmax(axis=1).tolist() == [0, 0, 1, 1]
        assert by_phase.min() >= 30
    else:
        assert (by_phase == 100).all()


def test_an_adaptive_run_ends_when_nothing_improves():
    outcome = compete([Scripted(0, [0.5] + [1.0] * 29)], "a", 3000, 100, True, ThreadPool(no_pace))
    assert outcome.history.evaluations[-1] == 1200


def test_a_search_has_stalled_once_its_later_half_gains_nothing():
    assert not has_stalled([1, 1])
    assert has_stalled([1, 0.995, 1.2])
    assert not has_stalled([1, 1, 0.98])
    assert not has_stalled([9, 8, 7, 6, 5, 5, 5, 5])
    assert has_stalled([9, 8, 7, 6, 5, 5, 5, 5, 5])
