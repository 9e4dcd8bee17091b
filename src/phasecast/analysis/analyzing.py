"""Is this signal chaotic, and how far ahead can it be predicted?"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from phasecast.analysis.by_times import analyze_by_times
from phasecast.analysis.cleaning import without_outliers
from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.evidence import Evidence
from phasecast.analysis.handling import describe_handling
from phasecast.analysis.invariants import find_dimension, find_exponent
from phasecast.analysis.reconstruction import Reconstruction, checked_signal, reconstruct
from phasecast.analysis.result import Analysis
from phasecast.analysis.surrogates import SurrogateTest, surrogate_test
from phasecast.analysis.verdict import CONSTANT, DRIFT, Account, judge, judge_constant, judge_drift
from phasecast.analysis.wording import Clock
from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.checks import check_real
from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Series, as_samples, in_time_order, unpack, with_times
from phasecast.phase_space.drift import drifts
from phasecast.phase_space.periods import MIN_CYCLES, find_lines
from phasecast.phase_space.signal import MIN_SAMPLES

_MAX_COLUMNS = 6
_WHOLE = 0.1  # how far from a whole number the dimension of a cycle or a torus may come out
_DRIFTING = SlopeEstimate(None, DRIFT)
_UNPROVEN = "The signal is not clearly more predictable than noise, so this would only describe its spectrum."


@one_blas_thread()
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

    Where the times in the index are uneven, a Lomb-Scargle periodogram looks for periods in their own unit. The verdict
    is then "periodic" or "undecided", all that needs an even step is None, and `dt` is not used.

    Parameters
    ----------
    series : series
        Several columns are taken as coordinates of one system: the first is diagnosed, and the others help to model it.
    dt : float, optional
        The sampling step. Without it, a pandas index gives the step and its unit.
    delay, dimension : int, optional
        An embedding to use in place of the automatic one. The delay is in samples.
    random_state, n_jobs : int
        The seed of the surrogates, and the number of threads, on which the result does not depend.

    Returns
    -------
    Analysis
        A quantity that the data does not support is None, and `notes` says why.

    References
    ----------
    Schreiber and Schmitz (1996), Improved surrogate data for nonlinearity tests, Physical Review Letters 77.

    Examples
    --------
    >>> pc.analyze(pc.systems.logistic(1000)).verdict
    'chaotic'
    """
    seed, jobs = as_seed(random_state), check_jobs(n_jobs)
    series = with_times(series)
    on_grid = partial(_analyze_even, series, dt, delay, dimension, seed, jobs)
    if not isinstance(series, pd.Series | pd.DataFrame) or series.empty:
        return on_grid()
    given = [name for name, value in (("dt", dt), ("delay", delay), ("dimension", dimension)) if value is not None]
    return analyze_by_times(in_time_order(series, "the series"), on_grid, given, seed)


def _analyze_even(
    series: Series, dt: float | None, delay: int | None, dimension: int | None, seed: int, jobs: int
) -> Analysis:
    given, (dt, unit) = as_samples(series), _time_step(series, dt)
    gaps = int(np.isnan(given[:, 0]).sum())
    result = partial(Analysis, samples=len(given), gaps=gaps, dt=dt, time_unit=unit, columns=given.shape[1])
    signal = checked_signal(given)
    if account := judge_constant(given[:, 0]):
        return result(account, evidence=_without_attractor(signal, CONSTANT))
    samples = _prepared(given)
    outliers = int(np.isnan(samples[:, 0]).sum()) - gaps
    if drifts(samples[:, 0], MIN_CYCLES):
        account, evidence = _analyze_drift(samples[:, 0], Clock(dt, unit), seed, jobs)
        return result(account, evidence=evidence, wild=outliers)

    space = reconstruct(samples, delay, dimension)
    exponent, models = find_exponent(space, dt)
    test = surrogate_test(space, seed, jobs)
    account = judge(space, exponent, test, Clock(dt, unit))
    exponent, correlation = _supported(account, exponent, find_dimension(space, models))
    notes = {"delay": "As given.", "dimension": "As given."}
    if space.delay_search:
        delay, notes["delay"] = space.delay_search.delay and space.delay * space.stride, space.delay_search.note
    if space.dimension_search:
        dimension, notes["dimension"] = space.dimension_search.dimension, space.dimension_search.note
        if account.verdict == "stochastic" and dimension:
            dimension, notes["dimension"] = None, _UNPROVEN
    handling = describe_handling(space, test, len(given), models, given.shape[1])
    evidence = Evidence(space, exponent, correlation, test, notes, handling)
    return result(account, evidence=evidence, delay=delay, dimension=dimension, wild=outliers)


@one_blas_thread()
def estimate_lyapunov(
    series: Series, dt: float | None = None, *, delay: int | None = None, dimension: int | None = None
) -> SlopeEstimate:
    """The largest Lyapunov exponent alone, per unit of time, with an automatic fit range.

    Noise in a narrow band, a sweep or a rhythm that slips in phase can give a value too. `analyze` rules those out,
    and this does not.

    Parameters
    ----------
    series, dt, delay, dimension
        As for `analyze`.

    Returns
    -------
    SlopeEstimate

    References
    ----------
    Rosenstein, Collins and De Luca (1993), A practical method for calculating largest Lyapunov exponents from small
    data sets, Physica D 65.

    Examples
    --------
    >>> round(pc.estimate_lyapunov(pc.systems.logistic(2000)).value, 1)  # ln 2
    0.7
    """
    samples, dt = _prepared(as_samples(series)), _time_step(series, dt)[0]
    return (
        _DRIFTING if drifts(samples[:, 0], MIN_CYCLES) else find_exponent(reconstruct(samples, delay, dimension), dt)[0]
    )


@one_blas_thread()
def estimate_correlation_dimension(
    series: Series, *, delay: int | None = None, dimension: int | None = None
) -> SlopeEstimate:
    """The correlation dimension alone, with an automatic fit range.

    Parameters
    ----------
    series, delay, dimension
        As for `analyze`.

    Returns
    -------
    SlopeEstimate

    References
    ----------
    Grassberger and Procaccia (1983), Characterization of strange attractors, Physical Review Letters 50.

    Examples
    --------
    >>> round(pc.estimate_correlation_dimension(pc.systems.henon(5000)).value, 1)
    1.2
    """
    samples = _prepared(as_samples(series))
    if drifts(samples[:, 0], MIN_CYCLES):
        return _DRIFTING
    space = reconstruct(samples, delay, dimension)
    return find_dimension(space, find_exponent(space, 1.0)[1])


def _prepared(given: Array) -> Array:
    """The first column and the next few that vary, standardised and without outliers."""
    first, *others = without_outliers(given[:, :_MAX_COLUMNS]).T
    others = [
        x for x in others if np.count_nonzero(~np.isnan(x)) >= MIN_SAMPLES and centre_and_spread(x[:, None])[1][0]
    ]
    return np.column_stack([checked_signal(column) for column in (first, *others)])


def _time_step(series: Series, dt: float | None) -> tuple[float, str]:
    """The sampling step, and the name of its unit."""
    series = with_times(series)
    layout = unpack(series)[1]
    if dt is not None:
        return check_real("dt", dt, above=0), "time unit"
    if layout.timeline is None or (isinstance(series.index, pd.RangeIndex) and series.index.step == 1):
        return 1.0, "sample"
    size, unit = layout.timeline.step_size()
    return size, unit or ("sample" if size == 1 and layout.timeline.name is None else "time unit")


def _supported(
    account: Account, exponent: SlopeEstimate, correlation: SlopeEstimate
) -> tuple[SlopeEstimate, SlopeEstimate]:
    """The two estimates, without a value or a note that the account contradicts."""
    if account.verdict == "periodic":
        exponent = exponent.withheld("Nothing shows that neighbours part exponentially.")
        if correlation.value and abs(correlation.value - round(correlation.value)) > _WHOLE:
            correlation = correlation.withheld("A cycle or a torus has a whole dimension, and the slope gives none.")
    # Smooth noise also has neighbours that part, and short stretches of it look low-dimensional.
    elif account.verdict != "chaotic" and exponent.value:
        exponent = exponent.withheld("Neighbours part, but nothing shows that chaos is the cause.")
    if account.verdict == "stochastic" and correlation.value:
        correlation = correlation.withheld(_UNPROVEN)
    if account.verdict == "undecided" and correlation.value and not exponent.recurrent:
        correlation = correlation.withheld("The signal does not return to its earlier states.")
    return exponent, correlation


def _analyze_drift(signal: Array, clock: Clock, seed: int, jobs: int) -> tuple[Account, Evidence]:
    """No state is seen twice, so there is no attractor to measure. The increments tell noise from structure."""
    increments, lines, evidence = np.diff(signal), None, _without_attractor(signal, DRIFT)
    present = increments[~np.isnan(increments)]
    if len(present) > 100 and present.std() > 1e-6 * np.abs(present).mean():
        increments = checked_signal(increments)
        if not drifts(increments, MIN_CYCLES):
            space, lines = reconstruct(increments), find_lines(increments)
            test = surrogate_test(space, seed, jobs)
            test = replace(test, note=f"Tested on the increments. {test.note}")
            evidence = replace(evidence, test=test, handling=describe_handling(space, test, len(signal)))
    return judge_drift(signal, evidence.test, lines, clock), evidence


def _without_attractor(signal: Array, note: str) -> Evidence:
    shown = Reconstruction(signal, max(len(signal) // 200, 1), 2, 0, smooth=True)
    none = SlopeEstimate(None, note)
    return Evidence(shown, none, none, SurrogateTest(None, note), dict.fromkeys(("delay", "dimension"), note))
