"""How the entries of a contest are combined."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.forecast.predictors.blend import combine, weights_at
from phasecast.forecast.search.baseline import Baseline
from phasecast.forecast.search.contest import Contest, Entry
from phasecast.forecast.trials import capped

_BLOCKS = 8
_PICKS = 12
_MAX_MEMBERS = 24
_MAX_CANDIDATES = 140


@dataclass(frozen=True, eq=False)
class Weighting:
    """`optimism` is how much larger the blend's error is on origins that did not set its weights."""

    entries: list[Entry]
    leads: Array
    weights: Array
    median: bool = False
    optimism: float = 1.0
    confidence: float = 1.0  # the weight that is not the baseline's by default

    @classmethod
    def equal(cls, entries: list[Entry]) -> Weighting:
        return cls(entries, np.ones(1), np.full((1, len(entries)), 1 / len(entries)), len(entries) > 1)

    def forecasts(self) -> Array:
        """The combined forecasts from the contest's origins."""
        return combine(np.array([entry.forecasts for entry in self.entries]), self.leads, self.weights, self.median)


def choose(contest: Contest, deterministic: bool, baseline: Baseline | None) -> Weighting:
    """For the contest's objective. On noisy data the blend with the least error often also stays valid for longest."""
    if deterministic and not contest.by_error:
        return for_valid_time(contest)
    accurate = for_error(contest, baseline)
    # Without clear skill, or on a series that does not return, valid times differ by luck.
    if contest.by_error or accurate.confidence < 1 or (baseline and baseline.is_drifting):
        return accurate
    lasting = for_valid_time(contest)
    steps = [contest.scores(each.forecasts())[1] for each in (lasting, accurate)]
    return lasting if steps[0] > 1.1 * steps[1] else accurate


def for_valid_time(contest: Contest) -> Weighting:
    """The best entry or, where others come close, the median of the best few."""
    ranked = sorted(contest.entries, key=lambda entry: -entry.valid_steps)
    close = [entry for entry in ranked if entry.valid_steps > 0.75 * ranked[0].valid_steps]

    def merit(count: int) -> float:
        # The best entry was partly lucky on these origins, and a larger group less so.
        return contest.scores(Weighting.equal(close[:count]).forecasts())[1] * count**0.06

    return Weighting.equal(close[: max((count for count in (1, 3, 5, 9, 15) if count <= len(close)), key=merit)])


def for_error(contest: Contest, baseline: Baseline | None) -> Weighting:
    """Weights for each band of leads, by greedy selection (Caruana and others 2004) bagged over blocks of time.

    The less clearly the blend beats the `baseline` on blocks that did not set its weights, the more that is taken.
    """
    entries = list(dict.fromkeys([*_candidates(contest), *(baseline.shares if baseline else [])]))
    errors = np.nan_to_num(np.array([capped(entry.forecasts, contest.futures) for entry in entries]))
    blocks = np.array_split(np.arange(errors.shape[1]), min(_BLOCKS, errors.shape[1]))
    edges = np.unique(np.round(np.geomspace(1, contest.horizon + 1, 2 + int(np.log(contest.horizon))))).astype(int) - 1
    leads = (edges[:-1] + 1 + edges[1:]) / 2
    grams = np.array([[_gram(errors[:, block, a:b]) for a, b in pairwise(edges)] for block in blocks])
    alone = np.einsum("kbii->ikb", grams) + 1e-30  # each entry's own squared error, by block and band

    # A turbulent block would otherwise decide alone.
    sizes = np.einsum("kbii->ki", grams).min(axis=1)
    grams /= np.maximum(sizes, 0.01 * sizes.mean() + 1e-30)[:, None, None, None] ** 0.6

    rng = np.random.default_rng(0)
    # Each bag offers a random part of the entries, and always one of the very best.
    leaders = sum(entry.error <= 1.03 * entries[0].error for entry in entries)
    chances = np.where(np.arange(len(entries)) == np.arange(3)[:, None] % leaders, 1.0, 0.55)
    bags = [(block, rng.random(len(entries)) < row) for block in range(len(blocks)) for row in chances]
    weights = np.array([_select(grams.sum(axis=0) - grams[block] * (len(blocks) > 1), among) for block, among in bags])
    overall = weights.mean(axis=0)

    def blended(weights: Array, origins: Indices) -> Array:
        """A blend's squared error in each band."""
        by_lead = weights_at(np.arange(contest.horizon), leads, weights)
        squares = np.square(np.einsum("le,eolc->olc", by_lead, errors[:, origins]))
        return np.add.reduceat(squares.sum(axis=(0, 2)), edges[:-1]) + 1e-30

    unseen = np.array([blended(weights[3 * i : 3 * i + 3].mean(axis=0), block) for i, block in enumerate(blocks)])
    families = np.array([entry.recipe.family for entry in entries])
    # The seasonal model was not picked from many, so luck has not flattered it, and it gains most from more data.
    for seasonal in np.flatnonzero((families == "seasonal") & contest.by_error)[:1]:
        behind = np.log(alone[seasonal] / unseen).mean(axis=0) / 2
        _shift(overall, seasonal, 0.5 * np.exp(-np.maximum(behind, 0) / 0.15))
    optimism, confidence = np.sqrt(unseen.sum() / blended(overall, np.concatenate(blocks)).sum()), 1.0
    if baseline:
        plain = alone[entries.index(baseline.entry)]
        confidences = baseline.confidences(plain, unseen, edges, contest.tested_samples)[:, None]
        fallback = np.array([baseline.shares.get(entry, 0.0) for entry in entries])
        overall, confidence = confidences * overall + (1 - confidences) * fallback, float(confidences.max())
    shares = np.diff(edges) ** 0.5 @ overall
    kept = np.argsort(-shares, kind="stable")[:_MAX_MEMBERS]
    kept = kept[shares[kept] > 0.005 * shares.sum()]
    pruned = overall[:, kept] + 1e-9
    pruned /= pruned.sum(axis=1, keepdims=True)
    optimism = 1 + confidence * max(float(optimism) - 1, 0)
    return Weighting([entries[i] for i in kept], leads, pruned, False, optimism, confidence)


def _shift(weights: Array, entry: np.intp, shares: Array) -> None:
    """Hand a share of each band's weights to one entry."""
    weights *= 1 - shares[:, None]
    weights[:, entry] += shares


def _candidates(contest: Contest) -> list[Entry]:
    """The entries with the least error, and the best of each family, which may win at some leads."""
    ranked = sorted(contest.entries, key=lambda entry: entry.error)
    firsts = {entry.recipe.family: entry for entry in reversed(ranked)}
    return list(dict.fromkeys([*ranked[:_MAX_CANDIDATES], *firsts.values()]))


def _gram(errors: Array) -> Array:
    flat = errors.reshape(len(errors), -1)
    return flat @ flat.T


def _select(grams: Array, among: np.ndarray) -> Array:
    """For each band's Gram matrix of errors, how often greedy selection with replacement picks each entry."""
    # Each band borrows from all, so that a few leads do not choose alone.
    relative = grams / (np.einsum("bii->bi", grams).min(axis=1)[:, None, None] + 1e-30)
    pooled = grams.sum(axis=0) / (np.diag(grams.sum(axis=0)).min() + 1e-30)
    grams = 0.7 * relative + 0.3 * pooled
    own = np.where(among | ~among.any(), np.einsum("bii->bi", grams), np.inf)
    counts, overlap, bands = np.zeros(own.shape), np.zeros(own.shape), np.arange(len(grams))
    for _ in range(_PICKS):
        picks = np.argmin(2 * overlap + own, axis=1)
        counts[bands, picks] += 1
        overlap += grams[bands, picks]
    return counts / _PICKS
