import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasecast.dynamics.expression import NUMPY_FUNCTIONS, apply, derivative, evaluate, parameter, variable
from phasecast.dynamics.integrator import runge_kutta
from phasecast.dynamics.law import Atom, Entry, Law, Term, Variables
from phasecast.dynamics.record import drives_of
from phasecast.dynamics.simulation import Simulator, advance
from reference.dynamics import step_with_sensitivities

X, Y, A = variable(0), variable(1), parameter(0)
BINARY = ("add", "multiply", "divide", "power", "max", "min")
FORMS = {name: apply(name, *([A * X, Y] if name in BINARY else [A * X - Y * 0.25])) for name in NUMPY_FUNCTIONS}
VARIABLES = Variables(2, 1)


@pytest.mark.parametrize("name", FORMS)
@given(point=st.tuples(st.floats(1, 1.2), st.floats(0.5, 0.9), st.floats(1, 2)))
def test_a_derivative_equals_its_difference_quotient(name, point):
    for leaf, nudge in zip((X, Y, A), 1e-6 * np.eye(3), strict=True):
        up, down = (evaluate(FORMS[name], each[:2], each[2:]) for each in (point + nudge, point - nudge))
        slope = evaluate(derivative(FORMS[name], leaf), point[:2], point[2:])
        assert slope == pytest.approx((up - down) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("name", FORMS)
def test_a_step_and_its_sensitivities_equal_their_twin_in_every_lane(name):
    terms = Term((1,), (Atom(FORMS[name], (1.3,)),)), Term((0, VARIABLES.exog[0])), Term((VARIABLES.time,))
    law = Law(
        VARIABLES, entries=(Entry(0, terms[0]), Entry(1, terms[1]), Entry(1, terms[2])), coefficients=(0.4, -0.3, 0.1)
    )

    def field(time, state, values):
        drive = 1 + (time / 0.2) ** 3
        return [
            values[0] * state[1] * evaluate(FORMS[name], state, values[3:]),
            values[1] * state[0] * drive + values[2] * (2 + time),
        ]

    starts = np.array([1.0, 0.7]) + np.linspace(0, 0.1, 70)[:, None]  # more than one set of lanes
    drives = drives_of(np.array([2.0]), np.array([0.2]), np.array([[[1.0, 0, 0, 1]]]))[None]
    bundles = advance(law, runge_kutta(8, 2), starts, drives, np.zeros((70, 1, 2, 7)))[:, 0]
    for lane in (0, 69):
        np.testing.assert_allclose(
            bundles[lane], step_with_sensitivities(field, starts[lane], law.parameters, 0.2), atol=1e-7
        )


def test_a_delay_is_solved_as_by_the_method_of_steps():
    # From x = 1 throughout the past, x' = -x(t - 1) gives 1 - t, and then 1 - t + (t - 1)² / 2.
    variables = Variables(1, 0)
    law = Law(variables, entries=(Entry(0, Term((variables.delayed[0],))),), coefficients=(-1.0,), delay=1.0)
    times = np.arange(1, 101) / 50
    path = Simulator(law, 1).run(np.ones((1, 1, 1)), drives_of(times, np.full(100, 0.02), np.zeros((100, 0, 4)))[None])
    np.testing.assert_allclose(path.ravel(), 1 - times + np.maximum(times - 1, 0) ** 2 / 2, atol=1e-4)
