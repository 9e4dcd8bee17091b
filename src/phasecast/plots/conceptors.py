"""The kinds of panel that the conceptor experiments draw."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from phasecast.base.arrays import Array
from phasecast.plots.style import COLOURS, GREY


def adjacency(axes: Axes, nodes: Array, others: Array, size: int) -> None:
    """A dot for each link, in both directions."""
    linked = np.zeros((size, size))
    linked[nodes.astype(int), others.astype(int)] = 1
    axes.imshow(linked + linked.T, cmap="Greys", origin="lower", interpolation="nearest")
    axes.grid(False)


def reconstruction(axes: Axes, target: Array, output: Array) -> None:
    axes.plot(output, color=COLOURS[3], linewidth=3, alpha=0.6, label="recalled")
    axes.plot(target, color="black", linewidth=1, linestyle="--", label="pattern")


def distributions(axes: Axes, samples: Mapping[str, Array], marks: Mapping[str, float]) -> None:
    """A box for each sample with its mean, beside a published mean where `marks` has one."""
    positions = {name: position for position, name in enumerate(samples, 1)}
    labels = [name.replace(" at ", " at\n").replace("-", "-\n") for name in samples]
    dots = {"markersize": 2, "markeredgecolor": GREY}
    axes.boxplot(list(samples.values()), tick_labels=labels, flierprops=dots, medianprops={"color": "black"})
    axes.plot(list(positions.values()), [values.mean() for values in samples.values()], "o", label="mean")
    if marks:
        axes.plot([positions[name] for name in marks], list(marks.values()), "D", label="paper's mean")
    axes.set_yscale("log")
    axes.legend(frameon=False, loc="upper right")
