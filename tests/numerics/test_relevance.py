import numpy as np
from scipy.stats import multivariate_normal

from phasecast.numerics import Ridge
from phasecast.numerics.relevance import Relevance

RNG = np.random.default_rng(0)
COLUMNS, NOISE = np.column_stack([np.ones(200), RNG.standard_normal((200, 43))]), RNG.standard_normal(200)
GROUPS = np.repeat([0, 1, 2], [1, 3, 40])
SIGNAL = 2 + COLUMNS[:, 1:4] @ [1.0, -2.0, 0.5]


def test_a_needless_group_costs_next_to_nothing():
    fit = Relevance.of(COLUMNS, GROUPS, SIGNAL + NOISE)
    plain = COLUMNS @ np.linalg.lstsq(COLUMNS, SIGNAL + NOISE)[0]
    assert np.mean((NOISE - fit.residuals) ** 2) < np.mean((plain - SIGNAL) ** 2) / 3
    assert abs(fit.variance - 1) < 0.2
    assert fit.freedom > 185
    np.testing.assert_allclose(fit.unexplained(SIGNAL + NOISE), fit.residuals, atol=1e-9)


def test_the_evidence_is_that_of_the_gaussian_process():
    def exact(fit, target):
        ridges = np.diag(np.linalg.inv(fit.inverse) - fit.columns.T @ fit.columns)[1:]
        covariance = fit.variance * (np.eye(200) + fit.columns[:, 1:] / ridges @ fit.columns[:, 1:].T + 1e4)
        return multivariate_normal(cov=covariance).logpdf(target)

    targets = SIGNAL + NOISE, SIGNAL + 3 * NOISE
    fits = [Relevance.of(COLUMNS[:, :4], GROUPS[:4], each) for each in targets]
    gaps = [fit.log_evidence - exact(fit, each) for fit, each in zip(fits, targets, strict=True)]
    assert abs(gaps[0] - gaps[1]) < 0.01


def test_the_ridge_by_noise_vanishes_on_exact_data_and_shrinks_on_noise():
    for solver in ("qr", "cholesky"):
        exact, noisy = (Ridge(44, 1, solver).add(np.column_stack([COLUMNS, each])) for each in (SIGNAL, NOISE))
        np.testing.assert_allclose(exact.solve_by_noise(50)[:4, 0], [2, 1, -2, 0.5], atol=1e-8)
        assert np.linalg.norm(noisy.solve_by_noise(50)) < 0.85 * np.linalg.norm(noisy.solve(0))
