"""Charts of a reconstructed phase space and of the curves behind its estimates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from scipy.spatial.distance import cdist

from phasecast.base.arrays import Array, spread_evenly
from phasecast.plots.charts import Chart
from phasecast.plots.style import COLOURS, GREY

Range = tuple[float, float] | None
_RECURRENCE_POINTS = 700
_RECURRENCE_RATE = 0.05
_PERIOD_BINS = 1200  # more than a chart has pixels
_FOLDED_POINTS = 5000


def attractor(signal: Array, delay: int, stride: int, smooth: bool) -> Chart:
    def draw(axes: Axes) -> None:
        style = {"linewidth": 0.4} if smooth and delay > 4 else {"linestyle": "", "marker": ".", "markersize": 1.5}
        axes.plot(signal[:-delay], signal[delay:], alpha=0.7, rasterized=True, **style)
        axes.set_xlabel("signal, in standard deviations")
        axes.set_ylabel(f"{delay * stride:,} sample{'s' if delay * stride > 1 else ''} later")

    caption = "The signal against its own later value. Determinism leaves a pattern, and noise a plain cloud."
    return Chart("Attractor", caption, draw)


def recurrences(signal: Array, delay: int, dimension: int, dt: float, unit: str) -> Chart:
    def draw(axes: Axes) -> None:
        lags = delay * np.arange(max(dimension, 2))
        lags = lags[lags < len(signal) / 2]
        count = len(signal) - lags[-1]
        starts = np.arange(0, count, -(-count // _RECURRENCE_POINTS))
        distances = cdist(*[signal[starts[:, None] + lags]] * 2)
        known = distances[~np.isnan(distances)]
        near = distances <= (np.quantile(known, _RECURRENCE_RATE) if len(known) else 0)
        axes.imshow(near, cmap="Greys", origin="lower", extent=(0, count * dt, 0, count * dt), vmin=0, vmax=1)
        axes.set(xlabel=f"time, in {unit}s", ylabel=f"time, in {unit}s")
        axes.grid(visible=False)

    caption = (
        f"The closest {_RECURRENCE_RATE:.0%} of pairs of states, in one stretch. Unbroken diagonals are periodic, "
        "short ones chaotic, and scattered dots noise."
    )
    return Chart("Recurrence plot", caption, draw)


def divergence(times: Array, curve: Array, fitted: Range, exponent: float | None, unit: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(times, curve, ".-", markersize=3, linewidth=1)
        axes.set(xlabel=f"time, in {unit}s", ylabel="mean ln distance")
        if fitted and exponent:
            inside = (times >= fitted[0]) & (times <= fitted[1])
            line = curve[inside].mean() + exponent * (times[inside] - times[inside].mean())
            _show_fit(axes, times[inside], line, f"slope {exponent:.3g}")

    caption = "How nearest neighbours part. The slope of the straight stretch is the largest exponent."
    return Chart("Lyapunov exponent", caption + ("" if fitted else " No range was fitted."), draw)


def local_slopes(radii: Array, sums: dict[int, Array], fitted: Range, dimension: float | None) -> Chart:
    def draw(axes: Axes) -> None:
        for (embedding, shares), colour in zip(sums.items(), (COLOURS[5], COLOURS[0], COLOURS[2]), strict=False):
            logs = np.log(np.where(shares > 0, shares, np.nan))
            slopes = (logs[2:] - logs[:-2]) / np.log(radii[2:] / radii[:-2])
            axes.semilogx(radii[1:-1], slopes, color=colour, linewidth=1.2, label=f"{embedding} coordinates")
        axes.set(xlabel="radius, in standard deviations", ylabel="d ln C / d ln r")
        _label_log_axis(axes)
        axes.set_ylim(0, 2 * dimension + 1 if dimension else max(sums) + 2)
        if fitted and dimension:
            _show_fit(axes, np.array(fitted), np.full(2, dimension), f"dimension {dimension:.2f}")
        axes.legend(frameon=False, fontsize="small")

    caption = "The local slope of the correlation sum C. A plateau that all embeddings share is the dimension."
    return Chart("Correlation dimension", caption + ("" if fitted else " No range was fitted."), draw)


def _label_log_axis(axes: Axes) -> None:
    """Plain numbers, with some between the powers of ten where there are too few of those."""
    low, high = axes.get_xlim()
    ticks = MaxNLocator(5) if high < 10 * low else LogLocator(subs=(1, 3) if high < 300 * low else (1,))
    axes.xaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_locator=NullLocator())


def _show_fit(axes: Axes, x: Array, y: Array, label: str) -> None:
    axes.axvspan(x[0], x[-1], color=COLOURS[1], alpha=0.1, linewidth=0, label="fitted range")
    axes.plot(x, y, "--", color=COLOURS[1], label=label)
    axes.legend(frameon=False, fontsize="small")


def delay_curve(curve: Array, delay: int, stride: int) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(stride * np.arange(1, len(curve) + 1), curve, ".-")
        axes.set(xlabel="lag, in samples", ylabel="ΔS")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if delay:
            axes.axvline(delay * stride, color=COLOURS[1], linestyle="--")

    return Chart("Delay", "The C-C method's measure of dependence. Its first minimum is the delay.", draw)


def false_neighbours(shares: Array) -> Chart:
    def draw(axes: Axes) -> None:
        dimensions = np.arange(1, len(shares) + 1)
        axes.plot(dimensions, 100 * shares, "o-", clip_on=False)
        axes.axhline(1, color=COLOURS[1], linestyle="--")
        axes.set(xlabel="dimension", ylabel="false neighbours, %", xticks=dimensions, ylim=(0, 100))

    caption = "Neighbours that one more coordinate tears apart. The embedding dimension is the first under 1%."
    return Chart("Embedding dimension", caption, draw)


def surrogates(error: float, surrogate_errors: Array) -> Chart:
    def draw(axes: Axes) -> None:
        top = 1.15 * max(error, surrogate_errors.max(), 1e-3)
        axes.hist(surrogate_errors, bins=60, range=(0, top), color=GREY, label="surrogates")
        axes.axvline(error, color=COLOURS[1], linewidth=2, label="signal")
        axes.set(xlabel="error of analogues / error of a linear model", ylabel="count")
        axes.legend(frameon=False, fontsize="small")

    caption = "Surrogates are noise with the signal's values and spectrum. A nonlinear signal lies to their left."
    return Chart("Nonlinearity test", caption, draw)


def periodogram(periods: Array, power: Array, marks: dict[str, list[float]], unit: str) -> Chart:
    def draw(axes: Axes) -> None:
        # The periods are those of evenly spaced frequencies, so most crowd at the left. Each bin shows its highest.
        starts = np.unique(np.geomspace(1, len(power), _PERIOD_BINS).astype(np.int64)) - 1
        heights = 100 * np.maximum.reduceat(power, starts)
        axes.semilogx(periods[starts], heights, linewidth=0.8)
        for (label, marked), colour, marker in zip(marks.items(), COLOURS[1:], "vxd", strict=False):
            if marked:
                axes.plot(marked, np.full(len(marked), 1.07 * heights.max()), marker, color=colour, label=label)
        axes.set(xlabel=f"period, in {unit}s", ylabel="variance explained, %", ylim=(0, 1.3 * heights.max() or 1))
        _label_log_axis(axes)
        axes.legend(frameon=False, fontsize="small", ncols=3, loc="upper right", borderaxespad=0.1)

    caption = (
        "How well a sinusoid of each period fits the signal without its trend. A rhythm in the times repeats a true "
        "peak at its aliases, and red noise raises the long periods."
    )
    return Chart("Lomb-Scargle periodogram", caption, draw)


def folded(phases: Array, values: Array, curve: Array, period: str, established: bool) -> Chart:
    def draw(axes: Axes) -> None:
        shown = spread_evenly(np.arange(len(phases)), _FOLDED_POINTS)
        size, many = (2, True) if len(shown) > 300 else (5, False)
        for cycle in (0, 1):
            axes.plot(cycle + phases[shown], values[shown], ".", color=COLOURS[0], markersize=size, rasterized=many)
            axes.plot(cycle + np.linspace(0, 1, len(curve)), curve, color=COLOURS[1], linewidth=1.2)
        axes.set(xlabel=f"phase, in cycles of {period}", ylabel="signal", xlim=(0, 2))

    caption = "The samples by their phase, twice over, with the fitted wave. The trend and other periods are taken out."
    if established:
        return Chart("Folded at the period", caption, draw)
    return Chart("Folded at the best candidate", f"{caption} Noise also shows a wave at its best period.", draw)
