import numpy as np
import pytest

from phasecast import systems
from reference import systems as plain


@pytest.mark.parametrize(
    ("simulate", "dt", "velocity"),
    [
        (systems.lorenz, 0.01, lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z)),
        (systems.lorenz16, 0.01, lambda x, y, z: (16 * (y - x), x * (45.92 - z) - y, x * y - 4 * z)),
        (systems.rossler, 0.1, lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7))),
    ],
)
def test_flows_follow_their_equations(simulate, dt, velocity):
    series = simulate(150)
    np.testing.assert_allclose(series, plain.flow(velocity, series[0], dt * np.arange(150)), atol=1e-5)


def test_mackey_glass_follows_its_equation():
    x = systems.mackey_glass(500)
    slope = (45 * (x[4:-2] - x[2:-4]) - 9 * (x[5:-1] - x[1:-5]) + (x[6:] - x[:-6])) / 60
    np.testing.assert_allclose(slope[14:], plain.mackey_glass_slope(x, 17)[:-3], atol=5e-5)
    assert 0.2 < x.std() < 0.25


def test_maps_follow_their_equations():
    points, x = systems.henon(300), systems.logistic(300)
    np.testing.assert_allclose(points[1:], plain.henon_step(points[:-1]), atol=1e-14)
    np.testing.assert_allclose(x[1:], 4 * x[:-1] * (1 - x[:-1]), atol=1e-14)


def test_signals():
    assert np.diff(systems.brownian(20_000)).std() == pytest.approx(1, abs=0.02)
    n = np.arange(40)
    expected = 0.3 * np.sin(2 * np.pi * n / 30**0.5) + 0.7 * np.sin(4 * np.pi * (n / 30**0.5 + 0.1))
    np.testing.assert_allclose(systems.mixed_sines(40, weight=0.3, phase=0.1), expected, atol=1e-12)


@pytest.mark.parametrize("simulate", systems.SYSTEMS.values())
def test_the_seed_alone_decides(simulate):
    assert np.array_equal(simulate(50), simulate(80)[:50])
    assert not np.array_equal(simulate(50), simulate(50, random_state=1))
    with pytest.raises(ValueError, match="samples"):
        simulate(0)


def test_impossible_parameters_are_refused():
    with pytest.raises(ValueError, match="diverges"):
        systems.henon(10, a=5)
    with pytest.raises(ValueError, match="dt"):
        systems.lorenz(10, dt=0)
    with pytest.raises(ValueError, match="limited"):
        systems.lorenz(1000, dt=1e6)
