"""A polynomial map of a delay embedding."""

from dataclasses import dataclass, field, replace

import numpy as np

from phasecast.base.arrays import Array, spread_evenly
from phasecast.base.errors import InputError
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.windows.fitting import MAX_ROWS, describe_regression, regress_on_features, regression_cost
from phasecast.models.windows.regression import Features
from phasecast.models.windows.view import View, flat_windows, map_view, state_views, training_times
from phasecast.numerics.monomials import graded_factors, monomial_count

_MAX_TERMS = 3000
_MAX_SEARCHED_TERMS = 800
_GRADING = 0.4  # degrees that a coordinate counts for more, for each e-fold by which it is narrower than the first
_DEGREES = (2, 3, 5, 7, 9, 11)


@dataclass(frozen=True)
class Polynomial(Model):
    """A polynomial of the window's coordinates, fitted by QR to the change from the last sample."""

    family, takes_exog = "polynomial", True
    view: View = field(default_factory=View)
    degree: int = 2
    leads: int = 1
    terms: int = 0  # so many monomials of any degree, in place of all up to `degree`

    def cost(self, samples: int, channels: int) -> float:
        return regression_cost(samples, monomial_count(self.view.size(channels), self.degree), channels, clean=True)

    def fit(self, data: Recordings) -> list[Predictor]:
        times = training_times(data, self.view.window, self.leads, MAX_ROWS)
        if monomial_count(self.view.size(data.channels), self.degree) > _MAX_TERMS:
            raise InputError(f"A polynomial is limited to {_MAX_TERMS} terms.")
        windows = flat_windows(data, spread_evenly(times, 2000), self.view.window)
        features = self.features(*self.view.coordinates(data, times), windows, _MAX_TERMS)
        name = describe_regression(f"polynomial of degree {self.degree}", self.view, self.leads)
        return regress_on_features(name, data, times, self.view, self.leads, features, clean=True)

    def features(self, axes: Array, shift: Array, windows: Array, most: int) -> Features:
        """Up to the `most` monomials of the coordinates of some windows. The widest get the highest powers."""
        # In the unit cube no monomial overflows or swamps the others.
        points = windows @ axes.T + shift
        middle, reach = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2 + 1e-6
        features = Features("polynomial", axes / reach[:, None], (shift - middle) / reach, degree=self.degree)
        if not self.terms and features.count <= most:
            return features
        spreads = np.minimum.accumulate(points.std(axis=0)) + 1e-30
        count = min(self.terms or most, most, monomial_count(len(shift), _DEGREES[-1]))
        return replace(features, factors=graded_factors(1 + _GRADING * np.log(spreads[0] / spreads), count))

    def candidates(self, profile: Profile) -> list[Model]:
        models: list[Model] = []
        for view in state_views(profile)[:3]:
            degrees = [degree for degree in _DEGREES if _is_affordable(profile, view, degree)]
            models += [
                Polynomial(view, each, view.stride(profile)) for each in degrees[:: -2 if view.window == 1 else -3]
            ]
        return models

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        view = self.view if self.view.window == 1 else self.view.vary(profile, rng)
        degree = self.degree + int(rng.choice([-1, 0, 1, 2]))
        return Polynomial(view, degree, view.stride(profile)) if _is_affordable(profile, view, degree) else self

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        models = self.candidates(profile)
        return {"map": [Polynomial(map_view(profile))], "exact map": models[:2], "deterministic": models}


def _is_affordable(profile: Profile, view: View, degree: int) -> bool:
    terms = min(_MAX_SEARCHED_TERMS, profile.samples // 3)
    return degree > 1 and monomial_count(view.size(profile.channels), degree) <= terms
