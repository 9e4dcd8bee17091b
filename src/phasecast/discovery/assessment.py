"""Test a law on samples that its search did not see, and decide whether it is one."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, bridged, spread_evenly
from phasecast.base.model_file import storable
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import improve, settled
from phasecast.dynamics.record import Record
from phasecast.laws.outline import Outline
from phasecast.laws.residuals import is_deterministic
from phasecast.laws.tracking import causal_guess, futures, trackable, weights_at

_BLOCK_ENDS, _BLOCK_SHARE = (0.4, 0.6, 0.8, 1.0), 0.04  # spread out, since a transient's end alone would test nothing
_TARGETS, _RUNS = 60, 16
_HISTORY = 120
_LINEAR_WINDOW = 20
_MISSED = 0.25  # the most that a law may miss, noise aside, of what the better naive forecast misses
# A law that noise disturbs must miss nearly none of that, or clearly less than a linear model does.
_NEARLY_ALL, _OF_LINEAR = 0.02, 0.5
_OVER_NOISE = 5.0  # the gain in score over white noise and a random walk
_UNDER_CURVE = 4.0  # a smooth curve is as good as a law in a short transient, so a law may fall short of it by this
_LONG, _PROVEN = 1000, 0.2  # values, and the gain in score over a spline for each
_PLAIN = 5  # parameters an equation
_SUSTAINED = 0.4  # of the record's spread
_FREE_RUNS = 8
_FILTERED = "The best equations forecast little better than a linear model, so the record may be filtered noise."
NO_BETTER = "No equations describe the record clearly better than noise or a random walk does."


@storable("assessment", "lead samples explained naive linear noise inflation")
@dataclass(frozen=True)
class Assessment:
    """Shares of the variance of held-out `samples` that forecasts `lead` steps ahead explain.

    `noise` is the share that is noise, which nothing could explain. `inflation` is the factor by which the errors were
    larger than the law expected.
    """

    lead: int
    samples: int
    explained: float
    naive: float
    linear: float
    noise: float
    inflation: float


def held_out(record: Record) -> Mask:
    """Four blocks of nodes."""
    nodes, mask = np.flatnonzero(record.observed.any(axis=1)), np.zeros(len(record), bool)
    size = max(round(_BLOCK_SHARE * len(nodes)), 1)
    for end in _BLOCK_ENDS:
        mask[nodes[: round(end * len(nodes))][-size:]] = True
    return mask


@np.errstate(all="ignore")
def assess(trained: Fit, covariance: Array, whole: Record, is_held: Mask, period: float) -> Assessment:
    """Each forecast reads the values up to its origin, and all else that it uses comes from the training samples."""
    nodes, law = trackable(trained, whole, period), trained.law
    record, is_held = replace(whole.taken(nodes), spread=trained.record.spread), is_held[nodes]
    guess, ages = causal_guess(trained, record, period), record.ages
    record = replace(record, weights=weights_at(trained, guess[:, : record.channels]))
    settling = trained.simulator.memory(record.usual_step) + law.states // record.channels - 1
    lead = 1 if law.is_map else int(max(min(round(period / 2), is_held.sum() / len(_BLOCK_ENDS), ages.max() / 3), 1))
    targets = spread_evenly(np.flatnonzero(is_held & (ages >= lead + settling - 1)), _TARGETS)
    if not len(targets):
        return Assessment(lead, 0, 0.0, 0.0, 0.0, 0.0, 1.0)
    origins = targets - lead
    windows = [np.arange(at - min(ages[at], _HISTORY + settling), at + 1) for at in origins]
    histories = Record.joined([record.taken(window) for window in windows])
    start = replace(trained, record=histories, path=guess[np.concatenate(windows)], known_spread=trained.spread)
    fit, ends = improve(settled(start), rounds=3, learns="path"), np.flatnonzero(histories.lasts).tolist()
    drives = [record.drives[at : at + lead] for at in origins]
    ensembles = futures(fit, covariance, ends, drives, _RUNS, np.random.default_rng(0))
    runs = np.array([each[:, -1, : record.channels] for each in ensembles])
    actual, known = record.values[targets], record.without(is_held)
    mean = np.nanmean(known.values, axis=0)
    total, low, high = np.nanmean((actual - mean) ** 2, axis=0), np.nanmin(known.values, 0), np.nanmax(known.values, 0)
    # So that one forecast that runs away does not outweigh all the others.
    runs = np.where(np.isnan(runs), mean, runs).clip(low - (high - low) / 2, high + (high - low) / 2)
    forecasts = np.median(runs, axis=1)

    def share(squares: Array) -> float:
        return float(np.nanmean(np.nanmean(np.where(np.isnan(actual), np.nan, squares), axis=0) / total))

    latest = np.array([bridged(record.values[window])[-1] for window in windows])
    linear = _linear_forecasts(known, record, origins, lead)
    missed, noise = share((actual - forecasts) ** 2), share(trained.noise * record.weights[targets])
    expected = noise + share(np.mean((runs - forecasts[:, None]) ** 2, axis=1))
    naive, inflation = 1 - share((actual - latest) ** 2), float(np.sqrt(max(missed / expected, 1.0)))
    return Assessment(lead, len(targets), 1 - missed, naive, 1 - share((actual - linear) ** 2), noise, inflation)


def _linear_forecasts(known: Record, record: Record, origins: Indices, lead: int) -> Array:
    """By least squares on the latest samples, and on the inputs up to the target, fitted to `known` alone."""
    width = int(np.clip(known.count / (8 * known.channels**2), 1, _LINEAR_WINDOW))

    def regressors(source: Record, ends: Indices) -> Array:
        past = source.values[np.maximum(ends[:, None] - np.arange(width), 0)]
        inputs = source.inputs[np.maximum(ends[:, None] + spread_evenly(np.arange(-width, lead), width + 1), 0), :, 0]
        return np.column_stack([past.reshape(len(ends), -1), inputs.reshape(len(ends), -1), np.ones(len(ends))])

    ends = np.flatnonzero(known.times[lead:] > known.times[:-lead])
    rows, following = regressors(known, ends), known.values[ends + lead]
    means = np.nan_to_num(np.nanmean(rows, axis=0)) if np.isfinite(rows).any(axis=0).all() else np.zeros(rows.shape[1])
    rows, queries = (np.where(np.isnan(each), means, each) for each in (rows, regressors(record, origins)))
    is_whole = ~np.isnan(regressors(known, ends)).any(axis=1)
    scales, weights = np.abs(rows).max(axis=0) + 1e-300, []
    for values in following.T:
        used = ~np.isnan(values) & (is_whole if is_whole.sum() > 2 * rows.shape[1] else True)
        weights.append(np.linalg.lstsq(rows[used] / scales, values[used])[0] / scales)
    return queries @ np.array(weights).T


def objection(fit: Fit, score: float, outline: Outline, tested: Assessment) -> str:
    """Why the best equations, with this `score` on the record of `outline`, are no law; or nothing."""
    law = fit.law
    if not law.entries or not score < sum(orders[0].loss for orders in outline.splines) - _OVER_NOISE:
        return NO_BETTER
    if not tested.samples:
        return "The recordings are too short to test any equations on."
    if _is_proven(fit, outline.loss - score):
        return ""
    # What each forecast misses, noise aside. The last value has the noise twice.
    missed, linear = 1 - tested.explained - tested.noise, 1 - tested.linear - tested.noise
    naive = max(min(1 - tested.naive - tested.noise, 1.0) - tested.noise, 0.0)
    chance, is_well_tested = tested.noise * (0.3 + 4 * np.sqrt(2 / tested.samples)), tested.samples >= _TARGETS
    beats_linear, is_nearly_all = missed < _OF_LINEAR * linear, missed < _NEARLY_ALL * naive + chance
    if not missed < _MISSED * naive + chance:
        return "The best equations miss too much of the held-out data."
    if not score < outline.loss + _UNDER_CURVE and not (beats_linear and is_well_tested):
        return "No equations describe the record better than a smooth random curve does."
    if is_deterministic(fit):
        return "" if is_nearly_all or missed < linear or not is_well_tested else _FILTERED
    # A linear law that only noise drives is a filter, however it does on a few samples.
    is_filter = law.reads <= set(range(law.states)) and all(len(t.factors) < 2 and not t.atoms for _, t in law.entries)
    if not (is_nearly_all and is_well_tested if is_filter else is_nearly_all or beats_linear):
        return _FILTERED
    if _comes_to_rest(fit):
        return "The best equations come to rest, unlike the record. Noise may drive it, or a law of another form."
    return ""


def _is_proven(fit: Fit, gain: float) -> bool:
    """To follow a long record without any disturbance is proof enough, also where forecasts must soon fail."""
    law, record = fit.law, fit.record
    is_plain = law.states == record.channels and len(law.parameters) <= _PLAIN * law.states and not law.is_delayed
    return is_plain and record.count > _LONG and gain > _PROVEN * record.count and is_deterministic(fit)


@np.errstate(all="ignore")
def _comes_to_rest(fit: Fit) -> bool:
    """Whether most free runs through the longest stretch end with far less spread than the record has there."""
    record, simulator = fit.record, fit.simulator
    stretch = record.longest
    path, memory = fit.path[stretch], simulator.memory(record.usual_step)
    if len(path) < 2 * memory + 4:
        return False
    ends = spread_evenly(np.arange(memory - 1, memory + len(path) // 8), _FREE_RUNS)
    runs = simulator.run(
        path[ends[:, None] + np.arange(1 - memory, 1)], record.drives[None, stretch][:, memory - 1 : -1]
    )
    late, channels = slice(-len(path) // 2, None), slice(record.channels)
    ratios = runs[:, late, channels].std(axis=1) / path[late, channels].std(axis=0)
    return bool(np.mean(ratios.max(axis=1) < _SUSTAINED) >= 0.5)
