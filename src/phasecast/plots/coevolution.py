"""Figures of island coevolution."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from phasecast.base.arrays import Array, Indices
from phasecast.plots.style import COLOURS, GREY, panels


def plot_competition(islands: Sequence[str], fitness: Array, spent: Indices, winners: Indices) -> Figure:
    """From arrays of (phases, islands): each island's fitness, with the winners ringed, and its share of each phase."""
    figure, (above, below) = panels(2, size=(7.2, 2.8), sharex=True)
    ends = spent.sum(axis=1)
    for column, name in enumerate(islands):
        above.plot(ends, fitness[:, column], ".-", label=name)
    colours = [COLOURS[winner % len(COLOURS)] for winner in winners]
    above.scatter(ends, fitness[np.arange(len(ends)), winners], 90, "none", edgecolors=colours, zorder=3)
    above.scatter([], [], 90, "none", edgecolors=GREY, label="winner")
    above.set(ylabel="fitness (lower is better)", yscale="log" if fitness.min() > 0 else "linear")
    above.legend(frameon=False)

    by_phase = np.diff(spent, axis=0, prepend=0)
    shares = 100 * by_phase / np.maximum(by_phase.sum(axis=1, keepdims=True), 1)
    below.stackplot(np.r_[0, ends], np.vstack([shares[0], shares]).T, step="pre", alpha=0.8)
    below.set(xlabel="evaluations, all islands", ylabel="share of the phase, %", ylim=(0, 100))
    return figure


def plot_prediction(title: str, truth: Array, prediction: Array, last_value: Array) -> Figure:
    """One-step predictions over the truth, and their errors over those of repeating the last value."""
    figure, (above, below) = panels(2, size=(8.0, 2.8), sharex=True)
    above.plot(truth, color="black", linewidth=1, label="observed")
    above.plot(prediction, linewidth=1, label="predicted")
    above.set(title=title, ylabel="scaled value")
    below.plot(last_value - truth, color=GREY, linewidth=0.7, alpha=0.7, label="last value")
    below.plot(prediction - truth, linewidth=1, label="predicted")
    below.set(xlabel="test row", ylabel="error")
    for axes in (above, below):
        axes.legend(frameon=False, ncols=2)
    return figure
