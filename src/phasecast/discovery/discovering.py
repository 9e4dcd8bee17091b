"""Find the equations behind a record."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from phasecast.base.checks import check_count, is_auto
from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.discovery.assessment import NO_BETTER, assess, held_out, objection
from phasecast.discovery.continuing import ending, screened
from phasecast.discovery.formulas import wrapped_phases
from phasecast.discovery.observations import Schema, first_observations
from phasecast.discovery.own_terms import as_texts, parse_terms
from phasecast.discovery.system import DynamicalModel
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import improve
from phasecast.dynamics.law import Term, Variables
from phasecast.dynamics.mending import without_glitches
from phasecast.dynamics.record import Record
from phasecast.dynamics.spline import noise_weights
from phasecast.forecast.inputs import Data
from phasecast.laws import sampling
from phasecast.laws.deepening import CLIMB, rounds_of
from phasecast.laws.exploring import Explorer
from phasecast.laws.kinds import Start
from phasecast.laws.outline import Outline
from phasecast.laws.residuals import Residuals, is_deterministic
from phasecast.laws.search import Search
from phasecast.laws.stored import StoredFit
from phasecast.laws.tracking import track

MAX_HIDDEN = 4
_FINAL_EFFORT = 5e6


@one_blas_thread()
@np.errstate(all="ignore")
def discover(
    y: Data,
    dt: float | None = None,
    exog: Any = None,
    hidden: int | Literal["auto"] = "auto",
    terms: Any = None,
    random_state: Seed = 0,
    *,
    n_jobs: int | None = 1,
) -> DynamicalModel:
    """Find sparse differential equations, or a map, that explain a noisy record.

    The terms are polynomials, and these times saturating, rational, exponential, trigonometric and threshold
    functions, with periodic forcing and one delay. The law with the best Bayesian information criterion wins, by the
    likelihood of a Kalman smoother. It is then tested on samples that the search did not see.

    Parameters
    ----------
    y : series or dict of series
        One recording, or several of one system by name. Gaps are NaN. It needs 15 samples.
    dt : float, optional
        The sampling step. Without it the index gives the times, even or not.
    exog : series, number or dict, optional
        Inputs or parameters, with a row for each sample. One that is constant may be a number, or a dict of numbers
        by name. For several recordings, it is a dict with their keys.
    hidden : int or "auto"
        The number of variables that are not measured.
    terms : list of str or of SymPy expressions, optional
        Further candidates, such as "x*sin(y)**2". A letter that names no variable is a parameter to fit.
    random_state, n_jobs : int
        The seed of the guesses at hidden variables, and the number of threads, on which the result does not depend.

    Returns
    -------
    DynamicalModel
        Print it. Where no law fits, it says so, and its `has_law` is False.

    Examples
    --------
    >>> times = np.linspace(0, 10, 200)
    >>> growth = 1 / (1 + 50 * np.exp(-times)) + 0.01 * np.random.default_rng(0).standard_normal(200)
    >>> pc.discover(pd.Series(growth, times, name="n")).parameters.round(2)
             value  standard_error
    n: n       1.0            0.01
    n: n**2   -1.0            0.01
    """
    seed, jobs = as_seed(random_state), check_jobs(n_jobs)
    unseen = None if is_auto(hidden) else check_count('hidden, unless it is "auto",', hidden, 0, MAX_HIDDEN)
    schema, observed = first_observations(y, dt, exog)
    own_terms = partial(_own_terms, as_texts(terms), schema)
    own_terms(Variables(len(schema.names), len(schema.inputs)))  # so that a wrong one is refused at once
    given = Record.joined([each.record for each in observed])
    sample, stride = sampling.for_search(given.measured(), schema.is_held, screened)
    is_held = held_out(sample)
    record = screened(sample, is_held).measured()
    outline = Outline.of(record.without(is_held).measured()).without_long_gaps()
    search = Explorer(outline, unseen, own_terms, seed, jobs, stride == 1).explore()

    tested = assess(search.best, Residuals.of(search.best).covariance, record, is_held, outline.period)
    reason = objection(search.best, search.score, outline, tested)
    whole = record if len(record) == len(given) else screened(given).measured()
    fit, period, outliers = track(search.best, record, outline.period)[0], outline.period, given.count - whole.count
    if not reason:
        if record is not whole:
            size = sampling.FINAL_VALUES // whole.channels
            finer = max(min(stride, -(-len(whole) // size)), 1)
            fit = track(fit, sampling.excerpt(whole, schema.is_held, finer, size), period)[0]
            period *= stride / finer
        cleaned = without_glitches(fit)
        outliers += fit.record.count - cleaned.record.count
        fit = _on_all_samples(search, cleaned, outline)
        reason = "" if fit.law.entries else NO_BETTER
    fit = replace(fit, law=wrapped_phases(replace(fit.law, delay=fit.law.delay * fit.law.is_delayed)))
    return DynamicalModel(schema, StoredFit.of(fit), period, tested, reason, ending(observed[-1], fit), outliers)


def _own_terms(texts: tuple[str, ...], schema: Schema, variables: Variables) -> list[Term]:
    leaves, names = variables.expressions, (*schema.names, *schema.inputs)
    places = zip(names, (*range(len(schema.names)), *variables.exog), schema.offsets.tolist(), strict=True)
    return parse_terms(
        texts, {name: leaves[at] + offset for name, at, offset in places} | {schema.time: leaves[variables.time]}
    )


def _on_all_samples(trained: Search, tracked: Fit, outline: Outline) -> Fit:
    """Go on with the search, now that the test is done. The law's path shows how the noise grows with the signal."""
    record = replace(tracked.record, weights=noise_weights(tracked.record, tracked.path))
    start = improve(replace(tracked, record=record, known_spread=None))
    share = 0.0 if is_deterministic(start) and not outline.is_clean else outline.price_share
    search = Search(Start(start, trained.targets, trained.readable), trained.own_terms, share)
    search.fit(start.law, start)
    for _ in () if search.is_long else rounds_of(search):
        if search.work > _FINAL_EFFORT:
            break
    search.climb(CLIMB)
    return search.plainest
