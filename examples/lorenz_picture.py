"""Draw the README's picture: the Lorenz system, forecast from its x coordinate alone."""

import numpy as np

import phasecast as pc
from phasecast.plots.style import COLOURS, GREY, panels

STEP, EXPONENT, TRAINING, HORIZON = 0.02, 0.906, 8000, 1500

x = pc.systems.lorenz(TRAINING + HORIZON, STEP)[:, 0]
model = pc.AutoForecaster(HORIZON).fit(x[:TRAINING])
times = np.arange(-150, HORIZON) * STEP * EXPONENT

figure, (axes,) = panels(size=(9, 2.8))
axes.fill_between(
    times[150:], *model.predict_interval(HORIZON), color=COLOURS[0], alpha=0.15, lw=0, label="90% interval"
)
axes.plot(times, x[TRAINING - 150 :], color=GREY, lw=2.2, alpha=0.6, label="truth")
axes.plot(times[150:], model.predict(HORIZON), color=COLOURS[0], lw=0.9, label="forecast")
axes.axvline(0, color="black", lw=0.6)
axes.set(xlabel="Lyapunov times ahead", ylabel="Lorenz x", xlim=times[[0, -1]])
axes.legend(ncols=3, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
figure.savefig("lorenz.png")
