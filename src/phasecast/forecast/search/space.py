"""The recipes that a search may try on one series: where it starts, and how it varies a winner."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasecast.forecast.flows.identification import MAX_COEFFICIENTS, Identification
from phasecast.forecast.models.linear import Autoregression
from phasecast.forecast.models.seasonal import Seasonal
from phasecast.forecast.predictors.structural import Structural
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.reference import Reference
from phasecast.forecast.search.echo import Echo
from phasecast.forecast.search.networks import Coevolution, Regimes
from phasecast.forecast.search.traits import Traits
from phasecast.forecast.warping import Warped
from phasecast.forecast.windows.analogues import Analogue
from phasecast.forecast.windows.fitting import Direct, Kernel, Polynomial
from phasecast.forecast.windows.view import View
from phasecast.numerics.monomials import monomial_count

FAMILIES = (
    "trend",
    "linear",
    "seasonal",
    "direct",
    "analogue",
    "kernel",
    "polynomial",
    "reservoir",
    "flow",
    "conceptor",
    "coevolved",
)
# These take covariates. The first two ignore them.
DRIVEN_FAMILIES = ("last value", "trend", "linear", "direct", "kernel", "polynomial", "reservoir")
_MAX_WINDOW_VALUES = 800
_MAX_BLOCK_VALUES = 600
_MAX_TERMS = 800
_SHORT_HISTORY = 300
_RECALL = 1800


@dataclass(frozen=True)
class Space:
    traits: Traits
    channels: int
    samples: int
    longest: int  # window
    leads: int  # forecast at once by a direct model
    recall: int  # how far back an analogue may look in the history itself
    driven: bool  # by covariates, which only models that step one sample at a time can follow
    seed: int
    fixed: dict[str, int]  # settings that the user has chosen
    reference: Reference

    @classmethod
    def of(
        cls, data: Recordings, traits: Traits, horizon: int, long_histories: bool, seed: int, fixed: dict[str, int]
    ) -> Space:
        context = _MAX_WINDOW_VALUES if long_histories else _SHORT_HISTORY
        longest = max(min(data.length // 4, _MAX_WINDOW_VALUES // data.channels, context), 1)
        leads = max(min(horizon, _MAX_BLOCK_VALUES // data.channels, data.length // 6), 1)
        recall = _RECALL // data.channels if long_histories and not data.exog else 0
        size, reference = (data.channels, len(data.values)), Reference.of(data)
        return cls(traits, *size, longest, leads, recall, data.exog > 0, seed, fixed, reference)

    def first_guesses(self, family: str) -> list[Recipe]:
        kernels = self.smooth_kernels() + self.kernels()
        guesses: dict[str, list[Recipe]] = {
            "trend": self.trends(),
            "linear": [Autoregression()],
            "seasonal": self.seasonals(),
            "direct": self.directs(),
            "analogue": self.analogues(),
            "kernel": kernels if self.traits.clean else self.kernels() + self.smooth_kernels()[:2],
            "polynomial": self.polynomials(),
            "reservoir": self.reservoirs(),
            "flow": self.whole_flows() + self.hidden_flows(),
            "conceptor": [Regimes(self.seed)],
            "coevolved": [Coevolution(self.seed)],
        }
        return guesses[family]

    def pinned(self, recipe: Any) -> Recipe:
        """The recipe with the user's settings in place of its own."""
        if isinstance(recipe, Reference):
            return recipe
        if isinstance(recipe, Warped):
            return Warped(self.pinned(recipe.inner))
        if self.driven and hasattr(recipe, "leads"):
            recipe = replace(recipe, leads=1)
        if "window" in self.fixed:
            window, view = self.fixed["window"], recipe.view
            recipe = replace(recipe, view=replace(view, window=window, level=min(view.level, window)))
        return replace(recipe, **{name: value for name, value in self.fixed.items() if name != "window"})

    def window(self, length: float) -> int:
        return int(np.clip(round(length), 1, self.longest))

    def views(self) -> list[View]:
        """Windows from short to long, each relative to its level and, unless the level drifts, as it is."""
        lengths = dict.fromkeys(self.window(length) for length in (24, 72, 8, 216, 3, 650))
        views = [View(length, level, fade=1.5) for length in lengths for level in (max(length // 2, 1), 0)]
        return [view for view in views if view.level or not self.traits.drifting]

    def analogues(self) -> list[Recipe]:
        return [Analogue(view, self.leads) for view in self.views()]

    def recent_analogues(self) -> list[Recipe]:
        return [Analogue(view, self.leads, self.recall) for view in self.views()[:4] if self.recall]

    def kernels(self) -> list[Recipe]:
        return [Kernel(view, self.leads, 0.7, self._centres(300), seed=self.seed) for view in self.views()]

    def directs(self) -> list[Recipe]:
        lengths = dict.fromkeys(self.window(length) for length in (200, 32, 750))
        shapes = (0, self.leads), (1, self.leads), (0, 1), (1, 1)
        return [Direct(View(length, level, fade=1.0), leads) for length in lengths for level, leads in shapes]

    def trends(self) -> list[Recipe]:
        """The reference and, in case its season is not worth having, the same without."""
        return [self.reference, *([Reference(Structural())] if self.reference.period else [])]

    def seasonals(self) -> list[Recipe]:
        return [Seasonal(), *([Warped(Seasonal())] if self.traits.skewed else [])]

    def state_views(self) -> list[View]:
        """Few coordinates that may hold the whole state of a deterministic system."""
        if not self.traits.flowing:
            return [View(self.window(count), dimension=12, lag=1) for count in (1, 2, 3, 5)]
        period = self.traits.period
        shapes = [(1, 1), (2, 1), (2, period / 10)] if self.channels > 1 else []
        if self.driven:
            shapes = [(2, 1), (3, 1), (5, 1)]
        shapes += [(5, period / 10), (8, period / 16), (4, period / 6), (12, period / 12)]
        lags = [(count, max(round(lag), 1)) for count, lag in shapes]
        return [View(self.window((count - 1) * lag + 1), dimension=12, lag=lag) for count, lag in lags[:5]]

    def probes(self) -> list[Recipe]:
        """Cheap tests of whether a rough series is a deterministic map."""
        view = View(self.window(max(4 // self.channels, 1)), dimension=12, lag=1)
        return [Polynomial(view, 2), Kernel(view, 1, 1.5, self._centres(150), clean=True, seed=self.seed)]

    def polynomials(self) -> list[Recipe]:
        recipes = []
        for view in self.state_views()[:3]:
            fitting = [degree for degree in (2, 3, 5, 7, 9, 11) if self._affordable(view, degree)]
            recipes += [Polynomial(view, degree, view.lag) for degree in fitting[:: -2 if view.window == 1 else -3]]
        return list(recipes)

    def smooth_kernels(self) -> list[Recipe]:
        centres = self._centres(400)
        return [Kernel(view, view.lag, 1.5, centres, clean=True, seed=self.seed) for view in self.state_views()]

    def reservoirs(self) -> list[Recipe]:
        settings = [(1.0, 0.4, 0.5), (0.9, 0.8, 0.35), (0.7, 0.3, 0.25), (0.2, 0.4, 1.0)]
        if self.channels > 1 or not self.traits.flowing:  # the last sample may hold the whole state
            settings = [(0.2, 0.4, 1.0), (0.5, 0.5, 0.7), (1.0, 0.4, 0.5), (0.5, 0.15, 1.0)]
        if not self.traits.clean:
            settings = [(1.0, 0.6, 0.35), (1.0, 0.4, 0.5), (0.7, 1.0, 0.8)]
        units = int(np.clip(self.samples // 5, 250, 700 if self.traits.clean else 600))
        # The last is small, so that a small budget has room for one.
        sizes = [units] * (len(settings) - 1) + [250]
        return [Echo(size, *each, self.traits.clean, self.seed) for size, each in zip(sizes, settings, strict=True)]

    def whole_flows(self) -> list[Recipe]:
        """Flows in the observed variables alone, by rising degree."""
        degrees = [d for d in (2, 3, 5) if self.channels * monomial_count(self.channels, d) <= MAX_COEFFICIENTS]
        return [self._flow(self.channels, degree, 0) for degree in degrees] if self.channels > 1 else []

    def hidden_flows(self) -> list[Recipe]:
        """Flows with hidden variables. One more than the system has opens a way out of many local minima."""
        shapes = [(3, 2), (3, 2), (4, 2), (4, 2), (3, 3), (4, 2), (5, 2), (3, 2)]
        return [self._flow(*shape, attempt) for attempt, shape in enumerate(shapes) if shape[0] > self.channels]

    def _flow(self, states: int, degree: int, attempt: int) -> Recipe:
        noise = 0.0 if self.traits.clean else max(self.traits.noise, 1e-4)
        return Identification(states, degree, self.traits.period, noise, attempt % 2 == 1, self.seed + attempt)

    def _centres(self, count: float) -> int:
        return int(np.clip(count, 4, min(self.samples // 2, 1200)))

    def _affordable(self, view: View, degree: int) -> bool:
        return degree > 1 and monomial_count(view.size(self.channels), degree) <= min(_MAX_TERMS, self.samples // 3)

    def vary(self, recipe: Recipe, rng: np.random.Generator) -> Recipe:
        """A recipe near this one; the same one where there is nothing to vary."""

        def jog(value: float, spread: float = 0.5) -> float:
            return float(f"{value * np.exp(spread * rng.standard_normal()):.2g}")

        if self.traits.skewed and not self.traits.clean and recipe.family != "flow" and rng.random() < 0.2:
            return recipe.inner if isinstance(recipe, Warped) else Warped(recipe)
        match recipe:
            case Warped():
                varied = self.vary(recipe.inner, rng)
                return varied if isinstance(varied, Warped) else Warped(varied)
            case Echo():
                radius, leak = min(jog(recipe.spectral_radius, 0.4), 1.4), min(jog(recipe.leak, 0.3), 1.0)
                inputs, seed = jog(recipe.input_scale), int(rng.integers(2**31))
                return replace(recipe, spectral_radius=radius, input_scale=inputs, leak=leak, seed=seed)
            case Polynomial():
                view = recipe.view if recipe.view.window == 1 else self._vary_view(recipe.view, rng)
                degree = recipe.degree + int(rng.choice([-1, 0, 1, 2]))
                return Polynomial(view, degree, view.lag) if self._affordable(view, degree) else recipe
            case Kernel():
                view = self._vary_view(recipe.view, rng)
                leads = view.lag or self._vary_leads(recipe.leads, rng)
                centres = self._centres(recipe.centres * int(rng.choice([1, 1, 1, 2])))
                return Kernel(view, leads, jog(recipe.width), centres, recipe.clean, int(rng.integers(2**31)))
            case Analogue() if rng.random() < 0.25:
                return Kernel(recipe.view, self.leads, 0.5, self._centres(300), seed=self.seed)
            case Analogue() if self.recall and rng.random() < 0.25:
                return replace(recipe, recall=int(rng.choice([0, self.recall // 3, self.recall])))
            case Analogue() | Direct():
                return replace(recipe, view=self._vary_view(recipe.view, rng))
        return recipe

    def _vary_leads(self, leads: int, rng: np.random.Generator) -> int:
        return int(rng.choice([1, max(self.leads // 6, 1), self.leads])) if rng.random() < 0.25 else leads

    def _vary_view(self, view: View, rng: np.random.Generator) -> View:
        if view.lag:
            count = max((view.window - 1) // view.lag + 1 + int(rng.choice([-1, 0, 0, 1, 2])), 1)
            lag = max(round(view.lag * np.exp(0.35 * rng.standard_normal())), 1)
            return replace(view, window=self.window((count - 1) * lag + 1), lag=lag)
        window = self.window(view.window * np.exp(0.5 * rng.standard_normal()))
        level = max(round(view.level * window / view.window), 1) if view.level else 0
        if rng.random() < 0.25:
            level = int(rng.choice([window if self.traits.drifting else 0, 1, max(window // 8, 1), window]))
        fade = float(rng.choice([0.0, 0.7, 1.5, 3.0, 5.0])) if rng.random() < 0.4 else view.fade
        dimension = int(rng.choice([4, 8, 16, 32])) if rng.random() < 0.4 else view.dimension
        return View(window, level, dimension, fade)
