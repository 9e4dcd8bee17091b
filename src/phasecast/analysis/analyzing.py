"""Is this signal chaotic, and how far ahead can it be predicted?"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from phasecast.analysis.correlation import fit_dimension
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.evidence import Evidence
from phasecast.analysis.lyapunov import fit_exponent
from phasecast.analysis.reconstruction import Reconstruction, checked_signal, reconstruct
from phasecast.analysis.result import Analysis
from phasecast.analysis.spectrum import describe_spectrum, drifts
from phasecast.analysis.surrogates import SurrogateTest, surrogate_test
from phasecast.analysis.verdict import DRIFT, judge, judge_drift
from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.errors import InputError
from phasecast.base.parallel import check_jobs, map_threads
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Series, unpack

_DRIFTING = SlopeEstimate(None, DRIFT)


def analyze(
    series: Series,
    dt: float | None = None,
    *,
    delay: int | None = None,
    dimension: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = 1,
) -> Analysis:
    """Diagnose one signal: its embedding, largest Lyapunov exponent, correlation dimension, horizon and a verdict.

    `dt` is the sampling step; without it, a pandas index gives the step and its unit. `delay`, in samples, and
    `dimension` replace the automatic embedding. A quantity that the data does not support is None, and
    `notes` says why. The result does not depend on `n_jobs`.
    """
    seed, jobs = as_seed(random_state), check_jobs(n_jobs)
    signal, dt, unit = _prepared(series, dt)
    if drifts(signal):
        return _analyze_drift(signal, dt, unit, seed, jobs)

    space = reconstruct(signal, delay, dimension)
    fits: list[Callable[[], SlopeEstimate]] = [lambda: fit_exponent(space, dt), lambda: fit_dimension(space)]
    exponent, correlation = map_threads(lambda fit: fit(), fits, jobs)
    test, spectrum = surrogate_test(space, seed, jobs), describe_spectrum(space.signal)
    verdict, reason = judge(exponent, test, spectrum, int(np.count_nonzero(~np.isnan(space.signal))))
    notes = {"delay": "As given.", "dimension": "As given."}
    if space.delay_search:
        delay, notes["delay"] = space.delay_search.delay and space.delay * space.stride, space.delay_search.note
    if space.dimension_search:
        dimension, notes["dimension"] = space.dimension_search.dimension, space.dimension_search.note
    # Smooth noise also has neighbours that part, and short stretches of it look low-dimensional.
    unproven = "The signal is not clearly more predictable than noise, so this would only describe its spectrum."
    if verdict != "chaotic" and exponent.value is not None:
        exponent = exponent.withheld(unproven)
    if verdict == "stochastic":
        correlation = correlation if correlation.value is None else correlation.withheld(unproven)
        if space.dimension_search and dimension:
            dimension, notes["dimension"] = None, unproven
    period = spectrum.period * space.stride * dt if verdict == "periodic" and spectrum.period else None
    evidence = Evidence(space, exponent, correlation, test, notes)
    return Analysis(verdict, reason, *_counts(signal), dt, unit, evidence, delay, dimension, period)


def estimate_lyapunov(
    series: Series, dt: float | None = None, *, delay: int | None = None, dimension: int | None = None
) -> SlopeEstimate:
    """The largest Lyapunov exponent alone, per unit of time, with an automatic fit range.

    Noise in a narrow band can give a value too. `analyze` rules that out with surrogates, and this does not.
    """
    signal, dt, _ = _prepared(series, dt)
    return _DRIFTING if drifts(signal) else fit_exponent(reconstruct(signal, delay, dimension), dt)


def estimate_correlation_dimension(
    series: Series, *, delay: int | None = None, dimension: int | None = None
) -> SlopeEstimate:
    """The correlation dimension alone, with an automatic fit range. `dimension` is as in `estimate_dimension`."""
    signal = checked_signal(series)
    return _DRIFTING if drifts(signal) else fit_dimension(reconstruct(signal, delay, dimension))


def _prepared(series: Series, dt: float | None) -> tuple[Array, float, str]:
    """The standardised signal, its step, and the name of the step's unit."""
    samples, layout = unpack(series)
    if samples.shape[1] > 1:
        raise InputError(f"One signal is analyzed at a time, and the series has {samples.shape[1]}. Pass one column.")
    signal = checked_signal(samples)
    if dt is not None:
        return signal, check_real("dt", dt, above=0), "time unit"
    if layout.timeline is None or (isinstance(series.index, pd.RangeIndex) and series.index.step == 1):
        return signal, 1.0, "sample"
    size, unit = layout.timeline.step_size()
    return signal, size, unit or ("sample" if size == 1 and layout.timeline.name is None else "time unit")


def _analyze_drift(signal: Array, dt: float, unit: str, seed: int, jobs: int) -> Analysis:
    """No state is seen twice, so there is no attractor to measure. The increments tell noise from structure."""
    increments, spectrum = np.diff(signal), None
    present = increments[~np.isnan(increments)]
    test = SurrogateTest(None, DRIFT)
    if len(present) > 100 and present.std() > 1e-6 * np.abs(present).mean():
        increments = checked_signal(increments)
        if not drifts(increments):
            test, spectrum = surrogate_test(reconstruct(increments), seed, jobs), describe_spectrum(increments)
            test = replace(test, note=f"Tested on the increments. {test.note}")
    verdict, reason = judge_drift(test, spectrum)
    shown = Reconstruction(signal, max(len(signal) // 200, 1), 2, 0, smooth=True)
    evidence = Evidence(shown, _DRIFTING, _DRIFTING, test, dict.fromkeys(("delay", "dimension"), DRIFT))
    return Analysis(verdict, reason, *_counts(signal), dt, unit, evidence)


def _counts(signal: Array) -> tuple[int, int]:
    return len(signal), int(np.isnan(signal).sum())
