"""A window family, applied to each channel's own neighbourhood."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.models.kernel import Kernel
from phasecast.models.local.coupling import Coupling
from phasecast.models.local.fitting import LocalTraining
from phasecast.models.local.regression import Plan
from phasecast.models.polynomial import Polynomial
from phasecast.models.protocol import MAX_CHANNELS, Model, Predictor, Profile, jitter
from phasecast.models.recordings import Recordings
from phasecast.numerics.monomials import monomial_count

_DRIVER_EMPHASIS, _LAG_EMPHASIS = 0.35, 0.5  # beside a signal's own latest value, and for each sample back
_DRIVER_LAGS = 3
_PATCH_REACHES, _MOST_PATCH = 4, 121  # a smooth field's patch ends where its weights are under a thousandth
_REACH = 1.8  # in lengths of coherence
_NEAREST_REACH = 0.5  # for a rate that depends on the adjacent sites, and hardly on the next
_FLOW_PERIOD, _FINE_PERIOD = 6, 16  # samples
_CLEAN_DIMENSION, _NOISY_DIMENSION = 20, 12
_CLEAN_ROWS, _NOISY_ROWS = 12_000, 80_000
_CLEAN_ROWS_A_TERM = 13
# A smooth field's terms, and the noise in its training: less is more precise, and more likely to run away.
_CLEAN_FIELDS, _NOISY_FIELDS = ((1000, 6e-5), (1500, 2e-5)), ((150, 0.0),)
_FEW, _ALL = 3, 12  # drivers
_MOST_TERMS, _MOST_WINDOW = 1500, 400


@dataclass(frozen=True)
class Local(Model):
    """Forecasts each signal from its last `window` samples and its strongest `drivers`, by the features of `inner`.

    Without an `inner` it is linear. Signals that obey one law share one regression, if `is_shared`. With a `reach`, a
    site of a smooth field reads all sites around it, weighted by a Gaussian of that width. With an `order` above 1
    the regression gives the rate of a flow, which a Runge-Kutta scheme of that order integrates.
    """

    family, takes_exog, max_channels = "local", True, MAX_CHANNELS
    inner: Polynomial | Kernel | None = None
    coupling: Coupling | None = None  # None until it is read from the data
    drivers: int = _FEW
    window: int = 1
    reach: float = 0.0
    jitter: float = 0.0
    order: int = 1
    is_shared: bool = True
    is_clean: bool = False
    n_jobs: int | None = 1

    def __post_init__(self) -> None:
        vars(self)["role"] = "nonlinear" if self.inner else "linear"

    def cost(self, samples: int, channels: int) -> float:
        """That of the rounds of regression and of the validation's steps, with factors that were fitted to timings."""
        laws = self.coupling.laws.max() + 1 if self.coupling and self.is_shared else channels
        patch = len(self._patch(self.coupling)[1]) if self.coupling else self.window * (1 + self.drivers)
        terms, stages = patch + self._terms(patch), {1: 1, 4: 4, 8: 12}[self.order]
        rounds = 1 + 8 * (self.order > 1) + 3 * (self.inner is not None and not self.is_clean)
        rows = min(samples * channels, laws * 3000 + self._rows) * (2 if self.jitter else 1)
        fitting = rounds * (0.3 * laws + rows * terms * (1e-5 + terms * (8e-8 if self.is_clean else 3e-8)))
        steps = min(channels, 24) * 32 * (600 if self.is_clean else 200) * max(channels / 256, 1)
        return float(30 + 1.5 * fitting + steps * stages * (terms + 4 * patch) * 6e-7)

    def fit(self, data: Recordings) -> list[Predictor]:
        coupling = self.coupling or Coupling.of(data, self.n_jobs)
        sources, lags, emphasis = self._patch(coupling)
        coupling = coupling if self.is_shared else replace(Coupling.apart(data), lattice=coupling.lattice)
        dimension = _CLEAN_DIMENSION if self.is_clean else _NOISY_DIMENSION
        expansion = self.inner.features if self.inner else None
        settings = expansion, dimension, self._rows, self.jitter, self.order, self.is_clean, self.n_jobs
        predictor = LocalTraining(Plan(sources, lags, emphasis, coupling.laws, coupling.units, *settings), data).run()
        layout = coupling.lattice.order.reshape(coupling.lattice.shape) if coupling.lattice else None
        return [replace(predictor, description=self._words(predictor), layout=layout)]

    def candidates(self, profile: Profile) -> list[Model]:
        stages = self._stages(profile)
        return [*stages["local"], *stages["richer local"]] if profile.channels > 1 else []

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        changes: list[dict[str, Any]] = [{"is_shared": not self.is_shared}] * self._can_part
        if self.reach:
            changes += [{"reach": jitter(self.reach, rng, 0.3)}] * 2
            changes += [{"jitter": jitter(self.jitter, rng, 1.2)}] * 2 * self.is_clean
        else:
            changes.append({"drivers": max(min(self.drivers, _most_drivers(profile)) + int(rng.choice([-1, 1, 2])), 0)})
        if self.order == 1 and not self.reach:
            changes.append({"window": _window(profile, self.window * float(rng.choice([0.5, 1.5, 2.0])))})
        if isinstance(self.inner, Polynomial):
            patch = len(self._patch(self.coupling)[1]) if self.coupling else 1 + self.drivers
            terms = int(np.clip(jitter(self._terms(patch), rng), 4, _MOST_TERMS))
            changes.append({"inner": Polynomial(terms=terms)})
        elif self.inner:
            changes.append({"inner": replace(self.inner, width=jitter(self.inner.width, rng))})
        return self._on(profile, **changes[rng.integers(len(changes))])

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return self._stages(profile) if profile._coupling else {}

    def _refit(self, data: Recordings, validated: dict[int, Any]) -> dict[int, Predictor]:
        """A field's one law has had all the rows that it can use, and only its validated fit is known to be stable."""
        is_sated = self.is_clean and self.reach and len(validated[0].counts) == 1
        return validated if is_sated and data.values.size > 2 * self._rows else super()._refit(data, validated)

    def _stages(self, profile: Profile) -> dict[str, list[Model]]:
        """One of each kind that the structure suggests and, should nonlinear ones pay, costlier ones."""

        def local(inner: Polynomial | Kernel | None = None, **settings: Any) -> Local:
            plain = Local(inner, profile._coupling, is_clean=profile.is_clean, n_jobs=profile.n_jobs)
            return plain._on(profile, **settings)

        coupling, quadratic, rich = profile._coupling, Polynomial(), Polynomial(terms=120)
        bumps = Kernel(width=1.5, centres=120, clean=True, seed=profile.seed)
        # A flow needs a finer scheme where it is known precisely, and where it turns far within a step.
        order = 1 if profile.period < _FLOW_PERIOD else 8 if profile.is_clean or profile.period < _FINE_PERIOD else 4
        season = _window(profile, max(2 * (profile.season or 0) + 1, 12))
        first = [local(window=_window(profile, each)) for each in (2, 12)]
        first += [local(window=season, drivers=0, is_shared=False), local(quadratic), local(quadratic, order=order)]
        first += [local(Polynomial(terms=40), window=_window(profile, 3), drivers=2)]
        if coupling and coupling.lattice:
            first += [local(Polynomial(terms=60), reach=_NEAREST_REACH, order=order)]
        if coupling and coupling.coherence:
            reach, sizes = round(_REACH * coupling.coherence, 1), _CLEAN_FIELDS if profile.is_clean else _NOISY_FIELDS
            sizes = sizes if coupling.laws.max() < 2 and profile.budget >= 1 else sizes[:1]
            first += [local(Polynomial(terms=terms), reach=reach, jitter=noise) for terms, noise in sizes]
        if coupling and coupling.uniform:
            first += [replace(each, coupling=coupling.uniform) for each in first if each.reach or each.order > 1]
        richer: list[Model] = [local(quadratic, order=order, drivers=_ALL), local(rich, drivers=_ALL)]
        richer += [local(quadratic, order=order, is_shared=False), local(Polynomial(terms=60), is_shared=False)]
        richer += [local(Polynomial(terms=200), window=_window(profile, 4)), local(bumps)]
        richer += [local(rich, order=order, drivers=_ALL), local(bumps, window=_window(profile, 4))]
        return {"local": [*first], "richer local": richer}

    def _on(self, profile: Profile, **settings: Any) -> Local:
        model = replace(self, **settings)
        drivers = min(model.drivers, _most_drivers(profile))
        return replace(model, drivers=drivers, is_shared=model.is_shared or not model._can_part)

    @property
    def _can_part(self) -> bool:
        """Whether some signals share a law, and might do better with one each."""
        return not self.reach and (not self.coupling or int(self.coupling.laws.max()) + 1 < len(self.coupling.laws))

    @property
    def _rows(self) -> int:
        return max(_CLEAN_ROWS, _CLEAN_ROWS_A_TERM * getattr(self.inner, "terms", 0)) if self.is_clean else _NOISY_ROWS

    def _terms(self, patch: int) -> int:
        if isinstance(self.inner, Polynomial):
            return self.inner.terms or monomial_count(min(patch, _CLEAN_DIMENSION), self.inner.degree)
        return self.inner.centres if self.inner else 0

    def _patch(self, coupling: Coupling) -> tuple[Indices, Indices, Array]:
        """The channels (signals, patch) that each signal reads, itself first, their lags, and their weights."""
        signals, drivers = len(coupling.laws), coupling.drivers[:, : self.drivers]
        if self.reach and coupling.lattice:
            offsets, lengths = coupling.lattice.around(_PATCH_REACHES * self.reach, _MOST_PATCH)
            inputs = coupling.drivers[:, coupling.drivers[0] >= signals]
            sources = np.hstack([coupling.lattice.neighbours(offsets), inputs])
            emphasis = np.append(np.exp(-((lengths / self.reach) ** 2) / 2), np.ones(inputs.shape[1]))
            return sources, np.zeros(len(emphasis), np.int64), emphasis
        shared_lags, own = min(self.window, _DRIVER_LAGS), np.arange(signals)[:, None].repeat(self.window, axis=1)
        lags = np.append(np.arange(self.window), np.arange(shared_lags).repeat(drivers.shape[1]))
        emphasis = np.where(np.arange(len(lags)) < self.window, 1.0, _DRIVER_EMPHASIS) * _LAG_EMPHASIS**lags
        return np.hstack([own, np.tile(drivers, shared_lags)]), lags, emphasis

    def _words(self, predictor: Any) -> str:
        laws, signals = len(predictor.counts), len(predictor.laws)
        kind = f"{self.inner.family} of {predictor.counts.max()} terms" if self.inner else "linear"
        read = max(len(set(row)) for row in predictor.sources.tolist()) - 1
        words = [f"local {'flow' if self.order > 1 else 'map'}", kind, f"{read} neighbour{'s' * (read != 1)}"]
        words += [f"window {self.window}"] * (self.window > 1) + ["filtered"] * (predictor.gain < 1)
        return ", ".join([*words, f"{laws} law{'s' * (laws > 1)} for {signals} channels"])


def _most_drivers(profile: Profile) -> int:
    return profile._coupling.drivers.shape[1] if profile._coupling else profile.channels - 1


def _window(profile: Profile, length: float) -> int:
    return int(np.clip(round(length), 1, max(min(profile.length // 5, _MOST_WINDOW), 1)))
