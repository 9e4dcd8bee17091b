"""How a model looks at a window: its length, the level that it is measured from, and its coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.errors import InputError
from phasecast.models.protocol import Profile
from phasecast.models.recordings import Recordings, samples_after

_COVARIANCE_ROWS = 1500
_MAX_CELLS = 96  # a longer window is averaged in cells before its principal axes are found
_BLOCK_VALUES = 1_000_000
_NOISY_WINDOWS = (24, 72, 8, 216, 3, 650)  # a factor of three apart, the most often useful first
_STATE_DIMENSION = 12


@dataclass(frozen=True)
class View:
    """The last `window` samples, as at most `dimension` coordinates.

    With a `level` of k, samples count from the mean of the last k, so that a drifting level does not matter; with 0
    they count as they are. The oldest sample weighs exp(−`fade`) as much as the newest. With a `lag`, the coordinates
    are the samples that far apart, and otherwise the window's principal components.
    """

    window: int = 1
    level: int = 0
    dimension: int = 16
    fade: float = 0.0
    lag: int = 0

    def __str__(self) -> str:
        words = f"window {self.window}" + (f" at lag {self.lag}" if self.lag > 1 else "")
        return words + (", relative to its level" if self.level else "")

    def size(self, channels: int) -> int:
        """The number of coordinates."""
        return min(((self.window - 1) // max(self.lag, 1) + 1) * channels, self.dimension)

    def level_matrix(self, channels: int, leads: int, level: int | None = None) -> Array:
        """Maps a flattened window to its level, repeated for each of `leads`."""
        level = self.level if level is None else level
        weights = (np.arange(self.window)[::-1] < level) / max(min(level, self.window), 1)
        return np.tile(np.kron(weights, np.eye(channels)), (leads, 1))

    def weights(self, channels: int) -> Array:
        """The weight of each value of a flattened window."""
        return np.repeat(np.exp(-self.fade * np.arange(self.window)[::-1] / self.window), channels)

    def coordinates(self, data: Recordings, times: Indices) -> tuple[Array, Array]:
        """(axes, shift), such that the points axes @ window + shift have mean 0 and mean squared length 1."""
        ages = np.arange(self.window)[::-1]
        if self.lag:
            cells = (ages == self.lag * np.arange((self.window - 1) // self.lag + 1)[:, None]).astype(np.float64)
        else:
            # Cells are one sample wide at the newest end, and widen into the past.
            growth = max(np.log(self.window) / np.log(_MAX_CELLS), 1.0)
            cell = np.floor((ages + 1) ** (1 / growth) + 1e-9)
            cells = (cell == np.unique(cell)[:, None]).astype(np.float64)
            cells /= np.sqrt(cells.sum(axis=1, keepdims=True))
        axes = np.kron(cells, np.eye(data.channels)) * self.weights(data.channels)
        axes -= axes.reshape(len(axes), self.window, -1).sum(axis=1) @ self.level_matrix(data.channels, 1)
        points = flat_windows(data, spread_evenly(times, _COVARIANCE_ROWS), self.window) @ axes.T
        centre = points.mean(axis=0)
        variances, directions = np.linalg.eigh((points - centre).T @ (points - centre) / len(points))
        kept = directions[:, ::-1][:, : self.dimension].T / np.sqrt(max(variances[-self.dimension :].sum(), 1e-20))
        return kept @ axes, -kept @ centre

    def stride(self, profile: Profile) -> int:
        """The leads that a delay embedding forecasts at once: a whole lag is more stable than a sample at a time."""
        return 1 if profile.has_exog else self.lag

    def vary(self, profile: Profile, rng: np.random.Generator) -> View:
        if self.lag:
            count = max((self.window - 1) // self.lag + 1 + int(rng.choice([-1, 0, 0, 1, 2])), 1)
            return _delay_view(profile, count, max(round(self.lag * np.exp(0.35 * rng.standard_normal())), 1))
        window = fitting_window(profile, self.window * np.exp(0.5 * rng.standard_normal()))
        level = max(round(self.level * window / self.window), 1) if self.level else 0
        if rng.random() < 0.25:
            level = int(rng.choice([window if profile.is_drifting else 0, 1, max(window // 8, 1), window]))
        fade = float(rng.choice([0.0, 0.7, 1.5, 3.0, 5.0])) if rng.random() < 0.4 else self.fade
        dimension = int(rng.choice([4, 8, 16, 32])) if rng.random() < 0.4 else self.dimension
        return View(window, level, dimension, fade)


def flat_windows(data: Recordings, times: Indices, window: int) -> Array:
    return data.windows(times, window).reshape(len(times), -1)


def training_times(data: Recordings, window: int, leads: int, limit: int) -> Indices:
    """At most `limit` times, evenly spread, that have a window before them and `leads` samples after."""
    times = data.rows(window)
    times = times[samples_after(data, times) >= leads]
    if len(times) < 2:
        raise InputError(f"A window of {window} and {leads} leads need a longer recording. Shorten either.")
    return spread_evenly(times, limit)


def examples(data: Recordings, times: Indices, window: int, leads: int) -> Iterator[tuple[Array, Array]]:
    """Blocks of flattened windows and of the samples that follow them."""
    size = min(max(_BLOCK_VALUES // ((window + leads) * data.channels), 64), 1024)
    for start in range(0, len(times), size):
        both = flat_windows(data, times[start : start + size] + leads, window + leads)
        yield both[:, : window * data.channels], both[:, window * data.channels :]


def fitting_window(profile: Profile, length: float) -> int:
    return int(np.clip(round(length), 1, profile.max_window))


def noisy_views(profile: Profile) -> list[View]:
    """Windows from short to long, each relative to its level and, unless the level drifts, as it is."""
    lengths = dict.fromkeys(fitting_window(profile, length) for length in _NOISY_WINDOWS)
    views = [View(length, level, fade=1.5) for length in lengths for level in (max(length // 2, 1), 0)]
    return [view for view in views if view.level or not profile.is_drifting]


def state_views(profile: Profile) -> list[View]:
    """Delay embeddings of few coordinates, which may hold the whole state of a deterministic system."""
    period = profile.period
    shapes = [(1, 1), (2, 1), (2, period / 10)] if profile.channels > 1 else []  # dimensions and delays
    if profile.has_exog:
        shapes = [(2, 1), (3, 1), (5, 1)]
    shapes += [(5, period / 10), (8, period / 16), (4, period / 6), (12, period / 12)]
    if not profile.is_flow:
        shapes = [(1, 1), (2, 1), (3, 1), (5, 1)]
    return [_delay_view(profile, count, max(round(lag), 1)) for count, lag in shapes[:5]]


def map_view(profile: Profile) -> View:
    """The last few values, for a cheap test of whether a rough series is a deterministic map."""
    return _delay_view(profile, max(4 // profile.channels, 1), 1)


def _delay_view(profile: Profile, count: int, lag: int) -> View:
    return View(fitting_window(profile, (count - 1) * lag + 1), dimension=_STATE_DIMENSION, lag=lag)
