"""PySINDy's weak form, with two degrees, two widths of the test function and twelve thresholds."""

import numpy as np
import pysindy


def run(values, scale, dt):
    """The powers of each monomial, and its weight in each equation of each distinct candidate."""
    values, times, candidates = values / scale, np.arange(len(values)) * dt, {}
    for width in (12, 30):
        np.random.seed(0)  # noqa: NPY002  pysindy draws its windows from the global generator
        library = pysindy.WeakPDELibrary(
            pysindy.PolynomialLibrary(3), spatiotemporal_grid=times, K=600, H_xt=width * dt
        )
        features = np.asarray(library.fit_transform([values])[0])
        targets, powers = library.convert_u_dot_integral(values), library.function_library.powers_
        sizes, target_sizes = np.linalg.norm(features, axis=0), np.linalg.norm(targets, axis=0)
        units = (target_sizes * scale)[:, None] / sizes / np.prod(scale**powers, axis=1)
        for degree in (2, 3):
            kept = powers.sum(axis=1) <= degree
            for threshold in np.geomspace(0.003, 0.5, 12):
                fit = pysindy.STLSQ(threshold, alpha=1e-6).fit((features / sizes)[:, kept], targets / target_sizes)
                weights = np.zeros_like(units)
                weights[:, kept] = fit.coef_
                candidates[width, degree, (weights != 0).tobytes()] = weights * units
    return {"powers": np.array(powers), "candidates": np.array(list(candidates.values()))}
