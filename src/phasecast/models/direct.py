"""A linear regression for each lead."""

from dataclasses import dataclass, field, replace

import numpy as np

from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.windows.fitting import MAX_ROWS, describe_regression, regression_cost
from phasecast.models.windows.regression import WindowRegression
from phasecast.models.windows.view import View, examples, fitting_window, training_times
from phasecast.numerics import Ridge

_LINEAR_RIDGES = 10.0 ** np.arange(0.0, -5.0, -1.0)  # for each row
_WINDOWS = (200, 32, 750)


@dataclass(frozen=True)
class Direct(Model):
    """A linear regression for each lead, on every sample of the window."""

    family, role, takes_exog = "direct", "linear", True
    variation_weight = 0.25  # linear models differ little from each other
    view: View = field(default_factory=View)
    leads: int = 1

    def cost(self, samples: int, channels: int) -> float:
        return regression_cost(samples, self.view.window * channels, self.leads * channels, clean=False)

    def fit(self, data: Recordings) -> list[Predictor]:
        view, channels = self.view, data.channels
        times = training_times(data, view.window, self.leads, MAX_ROWS)
        level, weights = view.level_matrix(channels, 1), view.weights(channels)
        regression = Ridge(view.window * channels + 1, self.leads * channels, "cholesky")
        for windows, following in examples(data, times, view.window, self.leads):
            levels = windows @ level.T
            features = (windows - np.tile(levels, view.window)) * weights
            regression.add(np.column_stack([features, np.ones(len(windows)), following - np.tile(levels, self.leads)]))
        predictors: list[Predictor] = []
        for solution in regression.path(_LINEAR_RIDGES * len(times)):
            linear = solution[:-1].T * weights
            linear += (
                np.tile(np.eye(channels), (self.leads, 1)) - linear.reshape(-1, view.window, channels).sum(1)
            ) @ level
            predictors.append(
                WindowRegression(describe_regression("direct", view, self.leads), channels, linear, solution[-1])
            )
        return predictors

    def candidates(self, profile: Profile) -> list[Model]:
        lengths = dict.fromkeys(fitting_window(profile, length) for length in _WINDOWS)
        shapes = (0, profile.max_leads), (1, profile.max_leads), (0, 1), (1, 1)
        return [Direct(View(length, level, fade=1.0), leads) for length in lengths for level, leads in shapes]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        return replace(self, view=self.view.vary(profile, rng))

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"noisy": self.candidates(profile)}
