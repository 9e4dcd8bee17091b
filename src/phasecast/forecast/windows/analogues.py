"""The method of analogues (Lorenz 1969): what followed the most similar windows will follow again."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.windows.view import View, examples, training_times

_MAX_LIBRARY = 20_000
_NEIGHBOURS = (96, 32, 12, 4)


@storable("analogues")
@dataclass(frozen=True, eq=False)
class Analogues(Predictor):
    """Averages what followed the `neighbours` nearest of `points`, each shifted to the present window's level."""

    description: str
    library: Array  # (samples, channels)
    times: Indices  # where in the library each point's window ends
    points: Array
    levels: Array  # (points, channels)
    axes: Array
    level: Array  # maps a flattened window to its level
    leads: int
    neighbours: int

    def __post_init__(self) -> None:
        channels, count = self.library.shape[1], len(self.times)
        check_count("neighbours", self.neighbours, maximum=count - 1)
        require_shapes(
            "the analogues",
            points=(self.points, (count, len(self.axes))),
            levels=(self.levels, (count, channels)),
            level=(self.level, (channels, self.context * channels)),
        )
        if self.times.min() < 0 or self.times.max() + check_count("leads", self.leads) >= len(self.library):
            raise InputError("An analogue lies outside its library.")

    @property
    def context(self) -> int:
        return self.axes.shape[1] // self.library.shape[1]

    def forecast(self, histories: Array, horizon: int) -> Array:
        paths = np.empty((len(histories), self.context + horizon + self.leads, self.library.shape[1]))
        paths[:, : self.context] = histories[:, -self.context :]
        # Every stretch of `leads` samples, as a view.
        stretches = np.lib.stride_tricks.sliding_window_view(self.library, self.leads, axis=0)
        lengths = np.einsum("ij,ij->i", self.points, self.points)
        for start in range(0, horizon, self.leads):
            windows = paths[:, start : start + self.context].reshape(len(paths), -1)
            here = windows @ self.axes.T
            squared = (-2 * here) @ self.points.T
            squared += lengths
            nearest = np.argpartition(squared, self.neighbours, axis=1)[:, : self.neighbours + 1]
            distance = np.linalg.norm(self.points[nearest] - here[:, None], axis=2)
            # Weights fall to nothing at the first point left out, so the forecast changes smoothly with the window.
            weights = distance[:, -1:] ** 2 - distance[:, :-1] ** 2 + 1e-24
            weights = np.maximum(weights, 1e-30) / np.maximum(weights, 1e-30).sum(axis=1, keepdims=True)
            chosen = nearest[:, :-1]
            block = np.einsum("on,oncl->olc", weights, stretches[self.times[chosen] + 1])
            block += (windows @ self.level.T - np.einsum("on,onc->oc", weights, self.levels[chosen]))[:, None]
            paths[:, self.context + start : self.context + start + self.leads] = block
        return paths[:, self.context : self.context + horizon]

    def __str__(self) -> str:
        return f"{self.neighbours} {self.description}"


@dataclass(frozen=True)
class Analogue(Recipe):
    """The variants average fewer and fewer neighbours."""

    family = "analogue"
    view: View
    leads: int
    neighbours: tuple[int, ...] = _NEIGHBOURS

    def work(self, samples: int, channels: int) -> float:
        return 6 + min(samples, _MAX_LIBRARY) * (2.5e-3 + 4e-6 * self.view.window * channels)

    def variants(self, data: Recordings) -> list[Predictor]:
        view = self.view
        times = training_times(data, view.window, self.leads, len(data.values))[-_MAX_LIBRARY:]
        axes, _ = view.coordinates(data, times)
        level = view.level_matrix(data.channels, 1)
        both = np.concatenate([axes, level]).T
        mapped = np.concatenate([windows @ both for windows, _ in examples(data, times, view.window, 0)])
        points, levels = (np.ascontiguousarray(part) for part in np.hsplit(mapped, [len(axes)]))
        library = data.values[times[0] : times[-1] + self.leads + 1].copy()
        one = Analogues(f"analogues, {view}", library, times - times[0], points, levels, axes, level, self.leads, 1)
        return [replace(one, neighbours=min(count, len(times) - 1)) for count in self.neighbours]
