"""Four chaotic attractors in one reservoir (Jaeger 2014), by the default memory and by the published method.

Writes four_attractors.png, and prints the share of each regenerated signal's power that lies in the wrong bands.
"""

import numpy as np

import phasecast as pc
from phasecast.conceptor.signals import Signal
from phasecast.plots.style import panels

SAMPLES = 2500
APERTURES = (30, 100, 200, 400, 630, 1000, 1300, 3000)

delayed = pc.systems.mackey_glass(SAMPLES + 8, dt=2.0)
attractors = {
    "Lorenz": pc.systems.lorenz(SAMPLES, dt=0.075)[:, [0, 2]],
    "Rössler": pc.systems.rossler(SAMPLES, dt=0.5)[:, :2],
    "Mackey-Glass": np.column_stack([delayed[8:], delayed[:-8]]),
    "Hénon": pc.systems.henon(SAMPLES),
}
attractors = {name: 2 * (x - x.min(axis=0)) / np.ptp(x, axis=0) - 1 for name, x in attractors.items()}

default = pc.ConceptorMemory().fit(attractors)
published = pc.ConceptorMemory.as_published(
    500, spectral_radius=0.6, input_scale=1.2, bias_scale=0.4, ridge=1e-6, readout_ridge=1e-8
).fit(attractors)

figure, grid = panels(3, 4, size=(2.8, 2.6))
for column, (name, original) in enumerate(attractors.items()):
    mismatch = Signal.of(original, name, SAMPLES).spectral_distance
    # The published method holds an attractor only within a narrow range of apertures, which depends on the reservoir.
    runs = {aperture: published.generate(name, SAMPLES, aperture=aperture) for aperture in APERTURES}
    best = min(APERTURES, key=lambda aperture: mismatch(runs[aperture]))
    rows = {name: original, "default": default.generate(name, SAMPLES), f"published, α = {best}": runs[best]}
    for axes, (title, points) in zip(grid[column::4], rows.items(), strict=True):
        axes.plot(*points.T, ".", markersize=1)
        axes.set_title(title, size="medium")
    print(f"{name}:", "; ".join(f"{title}: {mismatch(points):.2f}" for title, points in list(rows.items())[1:]))
figure.savefig("four_attractors.png")
