"""Fit a flow to observations, by a tournament of descents from many first guesses."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, bridged
from phasecast.base.errors import InputError
from phasecast.base.seeds import stream
from phasecast.dynamics.descent import Descent
from phasecast.dynamics.flow import Flow
from phasecast.dynamics.starts import field_from_path, invent_states, whiten_hidden
from phasecast.numerics.monomials import monomial_count

EXACT = 1e-9  # innovations this small mean that the true equations have been found
_DATA_PRECISION = 3e-12  # about what a good integrator leaves, so there is no more to gain
MIN_SAMPLES = 100
MAX_COEFFICIENTS = 400
# Each round of the tournament: the descents that go on, their steps, and the share of the stretch that they see.
_ROUNDS = ((24, 4, 0.5), (10, 8, 0.5), (5, 12, 0.5), (3, 16, 1.0), (1, 25, 1.0))
_QUICK_ROUNDS = ((32, 3, 0.33), (12, 6, 0.33), (5, 10, 0.5), (2, 16, 0.75), (1, 20, 1.0), (1, 12, 1.0), (1, 12, 1.0))
_GUESSES = 80
_FIRST_HEAT = 6  # guesses that go first on a noisy record. Where the true flow is easily found, they find it
_FAINT = 1e-3
NEAR_NOISE = 0.12  # in log likelihood a value: how near the true flow comes to the noise
_TRUSTED = 1e-3  # a disturbance, as a share of the noise's variance. Most wrong flows need ten times that or more
_CLEAN_STRETCH, NOISY_STRETCH, _LONGEST_STRETCH = 600, 1200, 4000


@dataclass(frozen=True)
class Identification:
    """A polynomial flow in `states` variables, for observations with noise of standard deviation `noise`, or none.

    `period` is the series' time scale. A `gentle` filter follows clean data less tightly at first, which leads the
    descents into other valleys.
    """

    states: int = 3
    degree: int = 2
    period: float = 40.0
    noise: float = 0.0
    gentle: bool = False
    seed: int = 0

    def identify(self, record: Array, stride: int) -> list[Flow]:
        """One flow or two, for a `record` of every `stride`-th sample with NaN in its gaps."""
        if self.states < record.shape[1] or self.states * monomial_count(self.states, self.degree) > MAX_COEFFICIENTS:
            raise InputError("A flow needs a variable for each channel, and a limited number of coefficients.")
        observed = record[-(NOISY_STRETCH if self.noise else _CLEAN_STRETCH) :]
        guesses, winners = self._guesses(observed, stride)[: _ROUNDS[0][0]], []
        for heat in filter(None, [guesses[:_FIRST_HEAT], guesses[_FIRST_HEAT:]] if self.noise else [guesses]):
            winners.append(self._tournament(heat, observed))
            if self._is_settled(winners[-1]):
                break
        return self._finished(min(winners, key=lambda descent: descent.loss).flow, record)

    def _tournament(self, guesses: list[Flow], observed: Array) -> Descent:
        descents = [Descent(flow, 2.0 if self.noise else 0.5, is_rough=self.noise > _FAINT) for flow in guesses]
        for kept, steps, share in _ROUNDS if len(descents) > 1 else ((1, 4, 1.0),) * 3:
            is_decided = self._is_settled(descents[0])
            descents = descents[: 1 if is_decided else math.ceil(kept * len(guesses) / _ROUNDS[0][0])]
            for descent in descents:
                if share == 1.0 and not self.noise:
                    descent.flow = self._filtered(descent.flow, gentle=False)
                descent.improve(
                    observed[: max(int(share * len(observed)), MIN_SAMPLES)], steps, bool(self.noise), share == 1.0
                )
                if descent.loss < np.log(EXACT):
                    return descent
            descents.sort(key=lambda descent: descent.loss)
        return descents[0]

    def leaves_only_noise(self, flow: Flow, record: Array) -> bool:
        """Whether a flow is as good as the true one, as far as a noisy record can tell."""
        return self.noise > _FAINT and self._is_settled(Descent(flow, 2.0).improve(record[-NOISY_STRETCH:], steps=0))

    def _is_settled(self, descent: Descent) -> bool:
        """The innovations are about as small as the noise, and the filter has come to trust the flow."""
        is_trusted = descent.flow.disturbance.max() < _TRUSTED * descent.flow.noise
        return bool(self.noise and is_trusted and descent.loss < np.log(self.noise) + NEAR_NOISE)

    def improve_on(self, earlier: Flow | None, record: Array, stride: int) -> Flow:
        """A quick flow for a noisy record. Its guesses keep some of the hidden variables of an `earlier` flow, which
        is a way out of that flow's local minimum.
        """
        observed = record[-NOISY_STRETCH:]
        path = np.nan_to_num(earlier.filter(observed).path) if earlier else None
        descents = [Descent(flow, 2.0) for flow in self._guesses(observed, stride, path)]
        for kept, steps, share in _QUICK_ROUNDS:
            stretch = observed[: max(int(share * len(observed)), MIN_SAMPLES)]
            descents = sorted(
                (each.improve(stretch, steps, True) for each in descents[:kept]), key=lambda each: each.loss
            )
        return descents[0].flow

    def polish(self, flow: Flow, record: Array, is_second: bool) -> Flow:
        """One of the flows that `identify` gave, improved on another record."""
        if Descent(flow, 1.0).improve(record, steps=0).loss < np.log(_DATA_PRECISION):
            return flow
        return (_polish_on_noisy if self.noise or is_second else _polish_on_clean)(flow, record).flow

    def _finished(self, flow: Flow, record: Array) -> list[Flow]:
        """A second flow allows for noise too faint to be seen beforehand, as in values cut to six digits."""
        if self.noise:
            return [_polish_on_noisy(flow, record).flow]
        polished = _polish_on_clean(self._filtered(flow, gentle=False), record)
        misfit = np.exp(polished.loss)
        if not EXACT / 10 < misfit < _FAINT:
            return [polished.flow]
        faint = replace(polished.flow, noise=misfit**2 / 4, disturbance=np.full(flow.states, misfit**2 / 40))
        return [polished.flow, _polish_on_noisy(faint, record).flow]

    def stride(self, samples: int) -> int:
        """A finely sampled series is thinned, so that a stretch of affordable length holds enough periods."""
        return max(min(int(self.period / (100 if self.noise else 40)), samples // _CLEAN_STRETCH, 50), 1)

    def _guesses(self, observed: Array, stride: int, path: Array | None = None) -> list[Flow]:
        """Flows, the most self-consistent first. Each keeps a few mixtures of the hidden variables of any `path`."""
        channels, rng = observed.shape[1], stream(self.seed, "hidden variables")
        smooth = bridged(observed)
        if self.noise:
            smooth = ndimage.gaussian_filter1d(smooth, self.period / stride / 25, axis=0)
        guesses = []
        for _ in range(_GUESSES if self.states > channels else 1):
            if path is not None:
                kept = rng.integers(1, max(self.states - channels, 3)) if self.states > channels + 1 else 1
                mixing = rng.standard_normal((path.shape[1] - channels, min(kept, path.shape[1] - channels)))
                smooth = np.hstack([path[:, :channels], path[:, channels:] @ mixing])
            states = invent_states(smooth, self.states, self.period / stride, rng)[len(smooth) // 15 : -5]
            guesses.append(field_from_path(whiten_hidden(states, channels), self.degree))
        guesses.sort(key=lambda guess: guess[1])
        flows = (Flow(guess, self.degree, channels, np.ones(self.states), 1.0, stride) for guess, _ in guesses)
        return [self._filtered(flow, self.gentle) for flow in flows]

    def _filtered(self, flow: Flow, gentle: bool) -> Flow:
        """The flow with the variances that its filter starts from."""
        disturbance = np.ones(flow.states)
        if self.noise:
            return replace(flow, disturbance=disturbance * self.noise**2 * (0.1 if gentle else 1), noise=self.noise**2)
        if flow.states == flow.channels:
            return replace(flow, disturbance=disturbance, noise=1e-18)
        if gentle:
            return replace(flow, disturbance=disturbance * 1e-4, noise=1e-4)
        disturbance[: flow.channels] = 0.01
        return replace(flow, disturbance=disturbance * 1e-4, noise=1e-7)


def _polish_on_noisy(flow: Flow, record: Array) -> Descent:
    descent = Descent(flow, 2.0, rounds=1)
    for steps in (4, 2, 2):
        descent.improve(record[-_LONGEST_STRETCH:], steps, tune_filter=True)
    return descent


def _polish_on_clean(flow: Flow, record: Array) -> Descent:
    observed = record[-2 * _CLEAN_STRETCH :]
    descent = Descent(flow, 1.0, rounds=1).improve(observed, 5)
    # Each digit gained on true equations is worth two more Lyapunov times.
    for _ in range(5 if descent.loss < np.log(1000 * EXACT) else 0):
        earlier = descent.loss
        if earlier < np.log(_DATA_PRECISION / 10) or descent.improve(observed, 8).loss > earlier - 0.2:
            break
    return descent
