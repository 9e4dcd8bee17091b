"""Noisy records of known equations, and the systems found in a few of them."""

from functools import cache

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp

import phasecast as pc

LORENZ = {"x": "10*y - 10*x", "y": "28*x - y - x*z", "z": "x*y - 8*z/3"}


def solved(equations, start, times):
    rates = sympy.lambdify(["t", *equations], [sympy.sympify(side) for side in equations.values()])
    path = solve_ivp(lambda t, s: rates(t, *s), times[[0, -1]], start, "DOP853", times, rtol=1e-10, atol=1e-12).y.T
    return pd.DataFrame(path, times, list(equations))


def noisy(clean, level, seed=0):
    return clean + level * np.asarray(clean).std(axis=0) * np.random.default_rng(seed).standard_normal(np.shape(clean))


def assert_law(system, equations, tolerance):
    """The same terms, with numbers that agree to a share `tolerance`."""
    found = system.to_sympy()
    assert list(found) == list(equations)
    for name, side in equations.items():
        (shape, numbers), (true_shape, true_numbers) = _parts(found[name]), _parts(sympy.sympify(side))
        assert shape == true_shape, found
        np.testing.assert_allclose(numbers, true_numbers, rtol=tolerance, err_msg=str(found))


def _parts(side):
    """Each term's form without its inner numbers, and all numbers in the order of those forms."""
    terms = {}
    for term, coefficient in side.as_coefficients_dict().items():
        inner = [each for each in sympy.preorder_traversal(term) if each.is_Float]
        terms[str(term.xreplace(dict.fromkeys(inner, sympy.Symbol("_"))))] = [coefficient, *inner]
    return sorted(terms), [float(number) for form in sorted(terms) for number in terms[form]]


@cache
def lorenz():
    """The clean record, the one with 5% noise, and the system found in that."""
    clean = solved(LORENZ, [-6, -8, 22], 0.03 * np.arange(1500))
    return clean, noisy(clean, 0.05), pc.discover(noisy(clean, 0.05))
