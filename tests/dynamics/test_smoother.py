from dataclasses import replace

import numpy as np
import pytest

import phasecast as pc
from phasecast.dynamics.expression import apply, variable
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import improve
from phasecast.dynamics.law import Atom, Entry, Law, Term, Variables
from phasecast.dynamics.mending import mended
from phasecast.dynamics.record import Record
from phasecast.dynamics.smoother import Smoother
from reference import dynamics as plain

RNG = np.random.default_rng(0)
BUNDLES, FORCING = 0.6 * RNG.standard_normal((12, 3, 4)), RNG.standard_normal((12, 3))
DISTURBANCES, PRIOR, NOISE = RNG.random((12, 3)), np.array([2.0, 3.0, 4.0]), np.array([0.3, 0.1])
VALUES = np.where(RNG.random((12, 2)) < 0.2, np.nan, RNG.standard_normal((12, 2)))
STRETCHES = slice(0, 7), slice(7, 12)


def record_of(values, step=1.0):
    return Record.of(step * np.arange(len(values)), values, np.zeros((len(values), 0, 4))).measured()


def smoother(disturbances=DISTURBANCES, noise=NOISE):
    record = replace(record_of(VALUES), firsts=np.isin(range(12), (0, 7)))
    return Smoother(record, BUNDLES, disturbances, noise, PRIOR)


def deviance(model):
    return np.square(model.whiten(FORCING[:, :, None], VALUES)).sum() + model.log_determinant


def test_the_states_and_the_likelihood_equal_their_twin_through_gaps_and_stretches():
    twins = [plain.smooth(BUNDLES[s, :, 1:], FORCING[s], DISTURBANCES[s], PRIOR, VALUES[s], NOISE) for s in STRETCHES]
    np.testing.assert_allclose(smoother().smooth(FORCING, VALUES).states, np.vstack([each[0] for each in twins]))
    assert deviance(smoother()) == pytest.approx(sum(each[1] for each in twins))


def test_innovations_are_linear_in_the_forcing():
    other = RNG.standard_normal(FORCING.shape)
    columns = smoother().whiten(np.dstack([FORCING, other]), VALUES)
    np.testing.assert_allclose(columns @ [1, 0.7], smoother().whiten((FORCING + 0.7 * other)[:, :, None], VALUES)[:, 0])


@pytest.mark.parametrize("which", range(5))
def test_a_variance_has_an_excess_exactly_where_more_of_it_is_more_likely(which):
    factors = 1 + 1e-4 * np.eye(5)[which]
    gain = deviance(smoother()) - deviance(smoother(DISTURBANCES * factors[:3], NOISE * factors[3:]))
    assert (smoother().smooth(FORCING, VALUES).excess[which] > 1) == (gain > 0)


LORENZ = {
    (0, (0,)): -10,
    (0, (1,)): 10,
    (1, (0,)): 28,
    (1, (1,)): -1,
    (1, (0, 2)): -1,
    (2, (2,)): -8 / 3,
    (2, (0, 1)): 1,
}
TRUTH = Law(Variables(3, 0)).with_entries((Entry(at, Term(factors)), value) for (at, factors), value in LORENZ.items())


def test_a_fit_finds_the_parameters_the_noise_and_the_path():
    clean = pc.systems.lorenz(800, 0.03)
    values = clean + RNG.standard_normal(clean.shape)
    start = TRUTH.with_parameters(TRUTH.parameters * RNG.uniform(0.7, 1.3, 7))
    fit = improve(Fit(start, record_of(values, 0.03), values, np.full(3, 0.1), np.ones(3)))
    np.testing.assert_allclose(fit.law.parameters, TRUTH.parameters, rtol=0.04)
    np.testing.assert_allclose(fit.noise, 1, rtol=0.2)
    assert (fit.path - clean).std() < 0.15


def test_a_hidden_path_on_the_wrong_branch_is_mended():
    # A pendulum whose angle is hidden: one that is a whole turn off for a while needs two jumps, which no step removes.
    sine = Term((), (Atom(apply("sin", variable(1))),))
    law = Law(Variables(2, 0), entries=(Entry(0, sine), Entry(1, Term((0,)))), coefficients=(-1.0, 1.0))
    blank = record_of(np.zeros((600, 1)), 0.2)
    clean = Fit(law, blank, np.zeros((600, 2)), np.ones(1), np.ones(2)).simulator.run(
        np.array([[[0.0, 2.0]]]), blank.drives[None]
    )[0]
    wrong = clean.copy()
    wrong[300:320, 1] += 2 * np.pi
    record = record_of(clean[:, :1] + 0.01 * RNG.standard_normal((600, 1)), 0.2)
    stuck = improve(Fit(law, record, wrong, np.array([1e-4]), np.full(2, 1e-6)), learns="variances")
    assert np.abs(stuck.path - clean).max() > 1
    assert np.abs(mended(stuck, clean[:200], 40, "variances").path - clean)[:-1].max() < 0.1
