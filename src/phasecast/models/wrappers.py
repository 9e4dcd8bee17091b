"""Models that hold another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings


@dataclass(frozen=True)
class Wrapper(Model):
    """Behaves as `inner` does, until a subclass says otherwise."""

    inner: Model

    def __post_init__(self) -> None:
        for name in ("family", "takes_exog", "max_channels", "role", "variation_weight", "is_slow", "reads_whole"):
            vars(self)[name] = getattr(self.inner, name)

    def fit(self, data: Recordings) -> Sequence[Predictor]:
        return self.inner.fit(data)

    def cost(self, samples: int, channels: int) -> float:
        return self.inner.cost(samples, channels)


class AsGiven(Wrapper):
    """A model whose settings the user has chosen, so the search tries it alone and does not vary it."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # a setting may be an array

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["variation_weight"] = 0.0


@dataclass(frozen=True)
class Pinned(Wrapper):
    """A family whose candidates and variations all have the user's `settings`, each a name and a value."""

    settings: tuple[tuple[str, Any], ...]

    def candidates(self, profile: Profile) -> list[Model]:
        return [self._pin(candidate) for candidate in self.inner.candidates(profile)]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        return self._pin(self.inner.vary(profile, rng))

    def _refit(self, data: Recordings, validated: dict[int, Predictor]) -> dict[int, Predictor]:
        return self.inner._refit(data, validated)

    def _pin(self, model: Any) -> Model:
        settings = dict(self.settings)
        if window := settings.pop("window", None):
            settings["view"] = replace(model.view, window=window, level=min(model.view.level, window))
        return Pinned(replace(model, **settings), self.settings)
