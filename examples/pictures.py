"""Draw the pictures of the README and the manual into docs/pictures. The `phasecast` command must be on the path.

The tutorial and the gallery draw their own as their examples run, and the README's are from the same results.
"""

import re
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.patches import Ellipse
from PIL import Image

import phasecast as pc
from phasecast.plots.style import COLOURS, GREY, panels

EXAMPLES = Path(__file__).resolve().parent
BLUE, RED, GREEN = COLOURS[:3]
THUMBNAIL = (3.3, 2.3)  # inches, for three abreast in the README
STEP, EXPONENT = 0.01, 0.906  # of the Lorenz system
PALETTE = 64  # colours, which makes a file about a third of the size
SHOWN = {"chaos": 2 / 4, "predator_prey": 2 / 3}  # of these tall figures, the gallery shows the first two rows


def legend_above(axes):
    axes.legend(ncols=3, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 0.97), columnspacing=1, handlelength=1)


def next_values(tutorial):
    sea, forecast, lower, upper = (tutorial[name]["temperature"] for name in ("sea", "forecast", "lower", "upper"))
    figure, (axes,) = panels(size=THUMBNAIL)
    axes.plot(sea["2008":], color=GREY)
    axes.plot(forecast, color=BLUE, label="forecast")
    axes.fill_between(forecast.index, lower, upper, color=BLUE, alpha=0.2, lw=0, label="90%")
    years = ["2008", "2010", "2012"]
    axes.set_xticks(pd.to_datetime(years), years)
    axes.set_ylabel("sea temperature, °C")
    legend_above(axes)
    return figure


def law(gallery):
    counts = gallery["counts"]
    solution = gallery["system"].simulate(len(counts))
    figure, (axes,) = panels(size=THUMBNAIL)
    for name, colour in (("prey", BLUE), ("predators", RED)):
        axes.plot(counts[name], "o", color=colour, ms=2, label=name)
        axes.plot(solution[name], color=colour, lw=1.2)
    axes.plot([], color=GREY, label="law")
    axes.set(ylabel="population", xlabel="time")
    legend_above(axes)
    return figure


def change(gallery):
    figure, (axes,) = panels(size=THUMBNAIL)
    for regime, part in gallery["nile"].groupby(np.asarray(gallery["regimes"].labels)):
        axes.plot(part, color=COLOURS[regime], lw=1.2, label=f"from {part.index[0]}")
    axes.set_ylabel("Nile's flow, 10⁸ m³")
    legend_above(axes)
    return figure


def embedding():
    x, _, z = pc.systems.lorenz(5000, STEP).T
    delay = pc.estimate_delay(x).delay
    vectors = pc.embed(x, 2, delay)
    now = 300 + np.argmax(x[300:600])
    figure, (state, signal, rebuilt) = panels(1, 3, size=(3.1, 2.9))
    state.plot(x, z, color=GREY, lw=0.35)
    state.plot(x[now], z[now], "o", color=RED)
    state.set(title="The system's attractor", xlabel="x", ylabel="z")
    shown = np.arange(now - 200, now + 200)
    signal.plot(shown * STEP, x[shown], color=BLUE)
    signal.plot(np.array([now - delay, now]) * STEP, x[[now - delay, now]], "o", color=RED)
    signal.set(title="What is measured", xlabel="time", ylabel="x")
    rebuilt.plot(vectors[:, 1], vectors[:, 0], color=BLUE, lw=0.35)
    rebuilt.plot(x[now], x[now - delay], "o", color=RED)
    rebuilt.set(title="Rebuilt from x alone", xlabel="x now", ylabel=f"x, {delay} samples earlier")
    return figure


def delays():
    x = pc.systems.lorenz(4000, STEP)[:, 0]
    chosen = pc.estimate_delay(x).delay
    figure, grid = panels(1, 4, size=(2.4, 2.5))
    for axes, delay, verdict in zip(grid, (1, chosen, 80), ("too short", "chosen", "too long"), strict=False):
        axes.plot(*pc.embed(x, 2, delay).T[::-1], color=BLUE, lw=0.35)
        axes.set(title=f"Delay {delay}: {verdict}", xticks=[], yticks=[], xlabel="x now", ylabel="x earlier")
    for name, series, colour in (("Lorenz", x, BLUE), ("noise", pc.systems.white_noise(2000), GREY)):
        shares = pc.estimate_dimension(series, chosen).false_share[:6]
        grid[3].plot(np.arange(len(shares)) + 1, 100 * shares, "o-", color=colour, ms=4, label=name)
    grid[3].set(title="False neighbours, %", xlabel="dimension", xticks=range(1, 7))
    grid[3].legend(frameon=False)
    return figure


def divergence():
    first = pc.systems.lorenz(3000, STEP)
    second = pc.systems.lorenz(3000, STEP, start=first[0] + [1e-6, 0, 0])
    times = np.arange(3000) * STEP
    figure, (runs, distance) = panels(2, size=(9, 1.9), sharex=True)
    runs.plot(times, first[:, 0], color=BLUE, lw=1, label="one run")
    runs.plot(times, second[:, 0], color=RED, lw=1, label="another, started a millionth away")
    runs.set_ylabel("x")
    legend_above(runs)
    distance.semilogy(times, np.linalg.norm(first - second, axis=1), color=GREY)
    rising = times[times < 19]
    distance.semilogy(rising, 1e-6 * np.exp(EXPONENT * rising), "k--", lw=1, label=f"growth at the rate λ = {EXPONENT}")
    distance.set(xlabel="time", ylabel="distance")
    distance.legend(frameon=False, loc="lower right")
    return figure


def reservoir():
    known, shown, ahead = 3000, 200, 700
    x = pc.systems.mackey_glass(known + ahead)
    weights, bias = np.random.default_rng(0).uniform(-1, 1, (2, 100))
    network = pc.reservoir.Reservoir(pc.reservoir.recurrent_weights("random", 100).scaled(0.9), weights[None], bias / 2)
    states = network.drive((x[:known, None] - x[:known].mean()) / x[:known].std())
    past = np.arange(-shown, 0)
    figure, (driven, free) = panels(2, size=(9, 2.2))
    driven.plot(past, states[-shown:, :5], lw=1)
    driven.set(title="Five units of a reservoir that the signal drives", xlabel="steps ahead", ylabel="activation")
    free.plot(np.arange(-shown, ahead), x[known - shown :], color=GREY, lw=2.5, alpha=0.5, label="truth")
    free.plot(pc.ReservoirForecaster(200).fit(x[:known]).predict(ahead), color=BLUE, lw=1, label="reservoir")
    free.plot(pc.LinearForecaster().fit(x[:known]).predict(ahead), color=RED, lw=1, label="linear model")
    free.axvline(0, color="black", lw=0.6)
    free.set(title="The forecast in closed loop", xlabel="steps ahead", ylabel="signal", ylim=(0.1, 1.45))
    free.legend(ncols=3, frameon=False, loc="lower right", borderaxespad=0)
    return figure


def conceptor_shapes():
    def outline(axes, conceptor, colour, label, **style):
        angle = np.degrees(np.arctan2(*conceptor.axes[0, ::-1]))
        axes.add_patch(Ellipse((0, 0), *2 * conceptor.strengths, angle=angle, fill=False, color=colour, **style))
        axes.plot([], color=colour, label=label, **style)

    rng = np.random.default_rng(0)
    first = rng.standard_normal((200, 2)) @ [[0.3, 0.2], [-0.03, 0.05]]
    second = rng.standard_normal((200, 2)) @ [[0.25, -0.2], [0.05, 0.06]]
    c, d = (pc.Conceptor.from_states(states, aperture=8) for states in (first, second))
    figure, grid = panels(1, 3, size=(3.1, 3.1))
    grid[0].plot(*first.T, ".", color=GREY, ms=2)
    for aperture, colour in ((3, GREEN), (8, BLUE), (30, RED)):
        outline(grid[0], pc.Conceptor.from_states(first, aperture), colour, f"α = {aperture}")
    outline(grid[1], c, BLUE, "c")
    outline(grid[1], ~c, RED, "NOT c")
    outline(grid[2], c, GREY, "c, d", lw=0.8)
    outline(grid[2], d, GREY, None, lw=0.8)
    outline(grid[2], c | d, RED, "OR")
    outline(grid[2], c & d, GREEN, "AND")
    for axes in grid:
        axes.set(aspect=1, xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        axes.set(xlabel="unit 1", ylabel="unit 2")
        legend_above(axes)
    return figure


def morph():
    steps = np.arange(600)
    memory = pc.ConceptorMemory(units=200).fit({"fast": np.sin(steps / 3), "slow": np.sin(steps / 4)})
    runs = {"The conceptor “fast”": "fast", "Half of each": {"fast": 0.5, "slow": 0.5}, "The conceptor “slow”": "slow"}
    figure, grid = panels(1, 3, size=(3.1, 1.9), sharey=True)
    for axes, colour, (title, pattern) in zip(grid, (BLUE, GREEN, RED), runs.items(), strict=True):
        axes.plot(memory.generate(pattern, 150), color=colour)
        axes.set(title=title, xlabel="step")
    return figure


def islands():
    inputs, hidden = np.array([1, 0, -1]), np.array([1.5, 0.5, -0.5, -1.5])
    links = [(0, a, 1, b, unit) for unit, b in enumerate(hidden) for a in inputs]
    links += [(1, b, 2, 0, len(hidden)) for b in hidden]
    figure, (neuron, synapse, race) = panels(1, 3, size=(3.1, 2.9))
    for position, (left, a, right, b, unit) in enumerate(links):
        neuron.plot([left, right], [a, b], color=COLOURS[unit])
        synapse.plot([left, right], [a, b], color=f"C{position % 10}", ls="-" if position < 10 else "--")
    for axes, title in ((neuron, "A group for each neuron"), (synapse, "A group for each synapse")):
        axes.plot([0] * 3 + [1] * 4 + [2], [*inputs, *hidden, 0], "o", color="white", mec="black", ms=14)
        axes.set(title=title, xlim=(-0.3, 2.3), ylim=(-1.9, 1.9))
        axes.set_axis_off()
    rows = pc.embed(pc.systems.mackey_glass(500) / 1.4, 4)
    history = pc.CoevolvedRegressor.as_published(hidden=4).fit(rows[:, :3], rows[:, 3]).history_
    phases = np.arange(len(history.fitness)) + 1
    race.plot(phases, history.fitness, "o-", ms=4, label=history.islands)
    race.set(title="The islands compete", xlabel="phase", ylabel="training error")
    race.legend(frameon=False)
    return figure


CONCEPTS = (embedding, delays, divergence, reservoir, conceptor_shapes, morph, islands)
THUMBNAILS = {"tutorial.md": (next_values,), "gallery.md": (law, change)}


def draw(drawings, *arguments):
    for drawing in drawings:
        drawing(*arguments).savefig(f"{drawing.__name__}.png")


def run_page(name):
    """Run a page's examples, and return the variables that they leave."""
    variables = {}
    page = (EXAMPLES.parent / "docs" / name).read_text("utf-8")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page, re.M | re.S):
        if language == "python":
            exec(code, variables)
        else:
            subprocess.run(["bash", "-ec", code], check=True)
    return variables


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        Path("examples").symlink_to(EXAMPLES)
        draw(CONCEPTS)
        for name, thumbnails in THUMBNAILS.items():
            draw(thumbnails, run_page(name))
        for picture in Path().glob("*.png"):
            full = Image.open(picture).convert("RGB")
            top = full.crop((0, 0, full.width, round(full.height * SHOWN.get(picture.stem, 1))))
            small = top.quantize(PALETTE, Image.Quantize.MAXCOVERAGE, kmeans=1)
            small.save(EXAMPLES.parent / "docs" / "pictures" / picture.name, optimize=True)
