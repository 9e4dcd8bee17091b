"""The method of analogues (Lorenz 1969): what followed the most similar windows will follow again."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.kernel import kernel_on
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.windows.view import View, noisy_views, training_times
from phasecast.phase_space.neighbours import nearest_by_scan

_MAX_LIBRARY = 20_000
_SLOPE_RIDGE = 0.03
_RECALL = 1800  # samples × channels of the history itself, in which recent analogues are sought
# The numbers of neighbours, and whether a plane is fitted through them.
_VARIANTS = ((96, False), (32, False), (12, False), (4, False), (128, True), (40, True), (14, True))


@storable("analogues", "description mapping library times leads recall neighbours sloped")
@dataclass(frozen=True, eq=False)
class Analogues(Predictor):
    """Averages what followed the `neighbours` nearest windows, each shifted to the present window's level.

    The windows are those of the training data or, with a `recall` and a history long enough, those of the history's
    last `recall` samples, which follow a signal that has changed since. With `sloped`, the forecast lies on a plane
    through the neighbours.
    """

    description: str
    mapping: Array  # from a flattened window to its coordinates, and then to each channel's level
    library: Array  # (samples, channels)
    times: Indices  # where in the library each window ends
    leads: int
    recall: int
    neighbours: int
    sloped: bool

    def __post_init__(self) -> None:
        check_count("neighbours", self.neighbours, maximum=len(self.times) - 1)
        require_shapes(
            "the analogues",
            mapping=(self.mapping, (len(self.mapping), self.min_history * self.channels)),
        )
        if self.times.min() < self.min_history - 1 or self.times.max() + check_count("leads", self.leads) >= len(
            self.library
        ):
            raise InputError("An analogue lies outside its library.")

    @property
    def channels(self) -> int:
        return self.library.shape[1]

    @property
    def context(self) -> int:
        return self.min_history + self.recall

    @property
    def min_history(self) -> int:
        return self.mapping.shape[1] // self.channels

    def forecast(self, histories: Array, horizon: int) -> Array:
        window, channels, origins = self.min_history, self.channels, np.arange(len(histories))[:, None]
        library, times, mapped = self._candidates(histories[:, -self.context :])
        sources = origins if len(library) > 1 else 0 * origins
        points, stretches = mapped[:, :-channels], sliding_window_view(library, self.leads, axis=1)
        lengths = np.einsum("skp,skp->sp", points, points)
        paths = np.empty((len(histories), window + horizon + self.leads, channels))
        paths[:, :window] = histories[:, -window:]
        for start in range(0, horizon, self.leads):
            here, level = np.hsplit(
                paths[:, start : start + window].reshape(len(paths), -1) @ self.mapping.T, [-channels]
            )
            nearest = nearest_by_scan(points, lengths, here, self.neighbours + 1)
            neighbours = mapped[sources, :, nearest].astype(np.float64)
            weights = self._weights(neighbours[..., :-channels] - here[:, None])
            block = np.einsum("on,oncl->olc", weights, stretches[sources, times[nearest] + 1])
            shift = level - np.einsum("on,onc->oc", weights, neighbours[..., -channels:])
            paths[:, window + start : window + start + self.leads] = block + shift[:, None]
        return paths[:, window : window + horizon]

    def _candidates(self, histories: Array) -> tuple[Array, Indices, Array]:
        """A library for all origins or one for each, the times of its windows, and their coordinates and levels."""
        window, length = self.min_history, histories.shape[1]
        times = np.arange(window - 1, length - self.leads)
        if not self.recall or len(times) < max(4 * self.neighbours, self.leads):
            return self.library[None], self.times, self._mapped
        # This is done anew for each origin, and only on noisy data, where single precision is plenty.
        return histories, times, self._map(histories.astype(np.float32))[:, :, window - 1 : length - self.leads]

    @cached_property
    def _mapped(self) -> Array:
        return self._map(self.library[None]).take(self.times, axis=2)

    def _map(self, series: Array) -> Array:
        """The mapping of the window that ends at each time: (count, rows, length) from (count, length, channels)."""
        size = fft.next_fast_len(series.shape[1], real=True)
        filters = self.mapping.reshape(len(self.mapping), -1, self.channels)[:, ::-1].astype(series.dtype)
        spectra = zip(*(fft.rfft(each.transpose(2, 0, 1), size) for each in (series, filters)), strict=True)
        return fft.irfft(reduce(np.add, (signal[:, None] * response for signal, response in spectra)), size)

    def _weights(self, offsets: Array) -> Array:
        """Weights that sum to one, for neighbours (origins, neighbours, coordinates) at these offsets."""
        squared = np.einsum("onk,onk->on", offsets, offsets)
        # They fall to nothing at the farthest, so the forecast changes smoothly with the window.
        weights = squared.max(axis=1, keepdims=True) - squared + 1e-24
        weights /= weights.sum(axis=1, keepdims=True)
        if not self.sloped:
            return weights
        middle = weights[:, None] @ offsets
        centred = offsets - middle
        scatter = centred.mT * weights[:, None] @ centred
        ridge = (_SLOPE_RIDGE * np.einsum("okk->o", scatter) + 1e-3 * (weights * squared).sum(axis=1) + 1e-20)[
            :, None, None
        ]
        tilt = np.linalg.solve(scatter + ridge * np.eye(offsets.shape[2]), middle.mT)
        return weights * (1 - (centred @ tilt)[..., 0])

    def __str__(self) -> str:
        return f"{self.neighbours} {'recent ' if self.recall else ''}{self.description}"


@dataclass(frozen=True)
class Analogue(Model):
    family = "analogue"
    view: View = field(default_factory=View)
    leads: int = 1
    recall: int = 0

    def cost(self, samples: int, channels: int) -> float:
        searched = min(self.recall, samples) * (self.view.dimension + channels) * 2.5e-3
        return 12 + searched + min(samples, _MAX_LIBRARY) * (2.5e-3 + 4e-6 * self.view.window * channels)

    def fit(self, data: Recordings) -> list[Predictor]:
        view = self.view
        times = training_times(data, view.window, self.leads, len(data.values))[-_MAX_LIBRARY:]
        mapping = np.concatenate([view.coordinates(data, times)[0], view.level_matrix(data.channels, 1)])
        first = times[0] + 1 - view.window
        library = data.values[first : times[-1] + self.leads + 1].copy()
        one = Analogues(f"analogues, {view}", mapping, library, times - first, self.leads, self.recall, 1, False)
        variants: list[Predictor] = [
            replace(one, neighbours=min(count, len(times) - 1), sloped=sloped) for count, sloped in _VARIANTS
        ]
        if not self.recall:
            for variant in variants:  # they share a library, and mapping it is most of the work
                vars(variant)["_mapped"] = one._mapped
        return variants

    def candidates(self, profile: Profile) -> list[Model]:
        return [Analogue(view, profile.max_leads) for view in noisy_views(profile)]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        if rng.random() < 0.25:  # a view that suits analogues suits the smoother that they approximate
            return kernel_on(self.view, profile, 0.5, 300)
        if (recall := _recall(profile)) and rng.random() < 0.25:
            return replace(self, recall=int(rng.choice([0, recall // 3, recall])))
        return replace(self, view=self.view.vary(profile, rng))

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        models = self.candidates(profile)
        return {"scout": models[:4], "insurance": models[:4:2], "noisy": models}


class RecentAnalogue(Analogue):
    """Offers the search analogues from the history itself."""

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        recall = _recall(profile)
        return {"noisy": [Analogue(view, profile.max_leads, recall) for view in noisy_views(profile)[:4] if recall]}


def _recall(profile: Profile) -> int:
    return _RECALL // profile.channels if profile.by_error else 0
