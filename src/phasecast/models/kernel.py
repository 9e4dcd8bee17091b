"""Kernel ridge regression on a window."""

from dataclasses import dataclass, field

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.seeds import stream
from phasecast.models.protocol import Model, Predictor, Profile, jitter
from phasecast.models.recordings import Recordings
from phasecast.models.windows.fitting import MAX_ROWS, describe_regression, regress_on_features, regression_cost
from phasecast.models.windows.regression import Features
from phasecast.models.windows.view import View, flat_windows, map_view, noisy_views, state_views, training_times

# The first width of the bumps, in units of the points' spread, and their number.
_PROBE, _SMOOTH, _NOISY = (1.5, 150), (1.5, 400), (0.7, 300)
_MAX_CENTRES = 1200


@dataclass(frozen=True)
class Kernel(Model):
    """Kernel ridge regression on a subset of centres (Nyström's method), beside a linear part.

    For `clean` data the bumps are Gaussian and the solver is QR; otherwise they are Matérn 3/2.
    """

    family, takes_exog = "kernel", True
    view: View = field(default_factory=View)
    leads: int = 1
    width: float = 1.0
    centres: int = 300
    clean: bool = False
    seed: int = 0

    def cost(self, samples: int, channels: int) -> float:
        return 8 + regression_cost(samples, self.centres, self.leads * channels, self.clean)

    def fit(self, data: Recordings) -> list[Predictor]:
        times = training_times(data, self.view.window, self.leads, MAX_ROWS)
        pool = stream(self.seed, "centres").permutation(times)[: 4 * self.centres]
        windows = flat_windows(data, pool, self.view.window)
        features = self.features(*self.view.coordinates(data, times), windows, self.centres)
        name = describe_regression("kernel", self.view, self.leads)
        return regress_on_features(name, data, times, self.view, self.leads, features, self.clean)

    def features(self, axes: Array, shift: Array, windows: Array, most: int) -> Features:
        """Up to the `most` bumps, on some of the windows, which are in a random order."""
        axes, shift, count = axes / self.width, shift / self.width, max(min(self.centres, most), 1)
        centres = _far_apart(windows[: 4 * count] @ axes.T + shift, count)
        return Features("gaussian" if self.clean else "matern", axes, shift, centres)

    def candidates(self, profile: Profile) -> list[Model]:
        stages = self._by_stage(profile)
        smooth, noisy = stages["deterministic"], stages["noisy"]
        return smooth + noisy if profile.is_clean else noisy + smooth[:2]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        view, leads, most = self.view.vary(profile, rng), self.leads, profile.max_leads
        if view.lag:
            leads = view.stride(profile)
        elif rng.random() < 0.25:
            leads = int(rng.choice([1, max(most // 6, 1), most]))
        centres = _affordable(profile, self.centres * int(rng.choice([1, 1, 1, 2])))
        return Kernel(view, leads, jitter(self.width, rng), centres, self.clean, int(rng.integers(2**31)))

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {
            "map": [kernel_on(map_view(profile), profile, *_PROBE)],
            "deterministic": [kernel_on(view, profile, *_SMOOTH) for view in state_views(profile)],
            "noisy": [kernel_on(view, profile, *_NOISY) for view in noisy_views(profile)],
        }


def kernel_on(view: View, profile: Profile, width: float, centres: int) -> Model:
    """A closed loop on a delay embedding, and all leads at once on any other view."""
    leads = view.stride(profile) if view.lag else profile.max_leads
    return Kernel(view, leads, width, _affordable(profile, centres), view.lag > 0, profile.seed)


def _affordable(profile: Profile, centres: int) -> int:
    return int(np.clip(centres, 4, min(profile.samples // 2, _MAX_CENTRES)))


def _far_apart(points: Array, count: int) -> Array:
    """Half the points as they come and half from the sparsest places, where rare events are."""
    usual, others = points[: (count + 1) // 2], points[(count + 1) // 2 :]
    gaps = ((usual**2).sum(axis=1) - 2 * others @ usual.T).min(axis=1) + (others**2).sum(axis=1)
    return np.concatenate([usual, others[np.argsort(-gaps, kind="stable")[: count // 2]]])
