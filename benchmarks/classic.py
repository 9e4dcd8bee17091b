"""AutoForecaster on three tasks with published marks, and the gain from a covariate on a forced oscillator."""

import chaos_cases
import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from sources import signals

import phasecast as pc
from phasecast import systems


def models(horizon):
    return {
        "phasecast": pc.AutoForecaster(horizon, n_jobs=-1),
        "linear": pc.LinearForecaster(),
        "last value": pc.LastValueForecaster(),
    }


def lorenz(model):
    """Valid Lyapunov times after 10,000 samples of all coordinates at dt 0.01, from 10 origins."""
    x = systems.lorenz(26_000, random_state=21)
    model.fit(x[:10_000])
    steps = [
        chaos_cases.valid_steps(model.predict(6000, history=x[:t]), x[t : t + 6000], x.std(axis=0))
        for t in range(10_000, 20_000, 1000)
    ]
    return f"{np.mean(steps) * 0.01 * 0.906:.1f}"


def mackey_glass(model):
    """NRMSE at step 84 after 3,000 samples, from 100 origins."""
    x = systems.mackey_glass(14_000, random_state=22)
    model.fit(x[:3000])
    errors = [model.predict(84, history=x[:t])[-1] - x[t + 83] for t in range(3000, 13_000, 100)]
    return f"10^{np.log10(np.sqrt(np.mean(np.square(errors))) / x.std()):.1f}"


def laser(model):
    """NMSE of the 100 samples after the first 1,000."""
    x = signals.santafe_laser()
    return f"{np.mean((model.fit(x[:1000]).predict(100) - x[1000:1100]) ** 2) / x[1000:1100].var():.3f}"


def forced_oscillator():
    """The position of a Duffing oscillator under a smooth random force, with 1% noise, and that force."""
    times = 0.25 * np.arange(6000)
    knots = np.arange(0, times[-1] + 2, 1.5)
    force = CubicSpline(knots, 0.6 * systems.white_noise(len(knots), random_state=23))

    def velocity(t, state):
        return state[1], force(t) - 0.4 * state[1] - state[0] - state[0] ** 3

    position = solve_ivp(velocity, (0, times[-1]), [0, 0], t_eval=times, rtol=1e-8, atol=1e-10).y[0]
    return position + 0.01 * position.std() * systems.white_noise(len(times)), force(times)


def main():
    tasks = {"Lorenz": (None, lorenz), "Mackey-Glass": (84, mackey_glass), "laser": (100, laser)}
    for task, (horizon, score) in tasks.items():
        print(task, {name: score(model) for name, model in models(horizon).items()}, flush=True)
    position, force = forced_oscillator()
    for name, exog in {"without": None, "with": force}.items():
        errors = pc.backtest(models(50)["phasecast"], position, 50, exog=exog).summary["NRMSE"]
        print(f"forced oscillator, NRMSE over 50 steps {name} the force", errors.round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
