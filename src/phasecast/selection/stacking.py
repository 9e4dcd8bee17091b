"""How the candidates of a search are combined."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.models.blend import combine, weights_at
from phasecast.models.protocol import MAX_JOINT_CHANNELS
from phasecast.models.validation import clipped_errors
from phasecast.selection import tuning
from phasecast.selection.baseline import Baseline
from phasecast.selection.cross_validation import Candidate, CrossValidation


@dataclass(frozen=True, eq=False)
class Stack:
    """`optimism` is how much larger the blend's error is on origins that did not set its weights."""

    candidates: list[Candidate]
    leads: Array
    weights: Array
    median: bool = False
    optimism: float = 1.0
    confidence: float = 1.0  # the weight that is not the baseline's by default

    @classmethod
    def equal(cls, candidates: list[Candidate]) -> Stack:
        return cls(candidates, np.ones(1), np.full((1, len(candidates)), 1 / len(candidates)), len(candidates) > 1)

    def forecasts(self) -> Array:
        """The combined forecasts from the origins."""
        return combine(
            np.array([candidate.forecasts for candidate in self.candidates]), self.leads, self.weights, self.median
        )


def stack(scores: CrossValidation) -> Stack:
    """For the search's objective. On noisy data the blend with the least error often also stays valid for longest."""
    if not scores.by_error and scores.is_deterministic():
        return _for_valid_time(scores)
    accurate = _for_error(scores, baseline := Baseline.of(scores))
    # Without clear skill, or on a series that does not return, valid times differ by luck.
    if scores.by_error or accurate.confidence < 1 or (baseline and baseline.is_drifting):
        return accurate
    lasting = _for_valid_time(scores)
    steps = [scores.scores(each.forecasts())[1] for each in (lasting, accurate)]
    return lasting if steps[0] > tuning.MEDIAN_MARGIN * steps[1] else accurate


def _for_valid_time(scores: CrossValidation) -> Stack:
    """The best candidate or, where others come close, the median of the best few."""
    ranked = sorted(scores.candidates, key=lambda candidate: -candidate.valid_steps)
    close = [
        candidate for candidate in ranked if candidate.valid_steps > tuning.CLOSE_VALID_TIME * ranked[0].valid_steps
    ]
    if scores.is_local():
        close = close[: tuning.MEMBERS_FOR_MANY if scores.data.channels <= MAX_JOINT_CHANNELS else 1]

    def merit(count: int) -> float:
        return scores.scores(Stack.equal(close[:count]).forecasts())[1] * count**tuning.GROUP_BONUS

    return Stack.equal(close[: max((count for count in tuning.MEDIAN_SIZES if count <= len(close)), key=merit)])


def _for_error(scores: CrossValidation, baseline: Baseline | None) -> Stack:
    """Weights for each band of leads, by greedy selection (Caruana and others 2004) bagged over blocks of time.

    The less clearly the blend beats the `baseline` on blocks that did not set its weights, the more that is taken.
    """
    candidates = list(dict.fromkeys([*_shortlist(scores), *(baseline.shares if baseline else [])]))
    errors = np.nan_to_num(np.array([clipped_errors(candidate.forecasts, scores.futures) for candidate in candidates]))
    blocks = np.array_split(np.arange(errors.shape[1]), min(tuning.BLOCKS, errors.shape[1]))
    edges = np.unique(np.round(np.geomspace(1, scores.horizon + 1, 2 + int(np.log(scores.horizon))))).astype(int) - 1
    leads = (edges[:-1] + 1 + edges[1:]) / 2
    grams = np.array([[_gram(errors[:, block, a:b]) for a, b in pairwise(edges)] for block in blocks])
    alone = np.einsum("kbii->ikb", grams) + 1e-30  # each candidate's own squared error, by block and band

    sizes = np.einsum("kbii->ki", grams).min(axis=1)
    grams /= np.maximum(sizes, 0.01 * sizes.mean() + 1e-30)[:, None, None, None] ** tuning.BLOCK_LEVELLING

    rng = np.random.default_rng(0)
    leaders = sum(candidate.error <= tuning.LEADER_MARGIN * candidates[0].error for candidate in candidates)
    chances = np.where(
        np.arange(len(candidates)) == np.arange(tuning.BAGS_A_BLOCK)[:, None] % leaders, 1.0, tuning.BAG_SHARE
    )
    bags = [(block, rng.random(len(candidates)) < row) for block in range(len(blocks)) for row in chances]
    weights = np.array([_select(grams.sum(axis=0) - grams[block] * (len(blocks) > 1), among) for block, among in bags])
    overall = weights.mean(axis=0)

    def blended(weights: Array, origins: Indices) -> Array:
        """A blend's squared error in each band."""
        by_lead = weights_at(np.arange(scores.horizon), leads, weights)
        squares = np.square(np.einsum("le,eolc->olc", by_lead, errors[:, origins]))
        return np.add.reduceat(squares.sum(axis=(0, 2)), edges[:-1]) + 1e-30

    left_out = weights.reshape(len(blocks), -1, *overall.shape).mean(axis=1)
    unseen = np.array([blended(each, block) for each, block in zip(left_out, blocks, strict=True)])
    for hedge in np.flatnonzero([scores.by_error and each.model.role == "hedge" for each in candidates])[:1]:
        behind = np.log(alone[hedge] / unseen).mean(axis=0) / 2
        handed = tuning.HEDGE_SHARE * np.exp(-np.maximum(behind, 0) / tuning.HEDGE_REACH)
        overall *= 1 - handed[:, None]
        overall[:, hedge] += handed
    optimism, confidence = np.sqrt(unseen.sum() / blended(overall, np.concatenate(blocks)).sum()), 1.0
    if baseline:
        plain = alone[candidates.index(baseline.candidate)]
        confidences = baseline.confidences(
            plain, unseen, edges, scores.tested_samples * _channels_worth(errors[candidates.index(baseline.candidate)])
        )[:, None]
        fallback = np.array([baseline.shares.get(candidate, 0.0) for candidate in candidates])
        overall, confidence = confidences * overall + (1 - confidences) * fallback, float(confidences.max())
    shares = np.diff(edges) ** 0.5 @ overall
    kept = np.argsort(-shares, kind="stable")[: tuning.MAX_MEMBERS]
    if scores.is_local():
        kept = np.array(list(dict.fromkeys([*kept[: tuning.MEMBERS_FOR_MANY], overall[0].argmax()])))
    kept = kept[shares[kept] > tuning.LEAST_WEIGHT * shares.sum()]
    pruned = overall[:, kept] + 1e-9
    pruned /= pruned.sum(axis=1, keepdims=True)
    optimism = 1 + confidence * max(float(optimism) - 1, 0)
    return Stack([candidates[i] for i in kept], leads, pruned, False, optimism, confidence)


def _channels_worth(errors: Array) -> float:
    """How many independent channels some errors (origins, leads, channels) are worth: the participation ratio."""
    if errors.shape[2] < tuning.MANY_CHANNELS:
        return 1.0
    rows = errors.reshape(-1, errors.shape[2])
    gram = _gram(rows[spread_evenly(np.arange(len(rows)), tuning.WORTH_ROWS)])
    return max(float(np.trace(gram) ** 2 / ((gram**2).sum() + 1e-300)), 1.0)


def _shortlist(scores: CrossValidation) -> list[Candidate]:
    """The candidates with the least error, and the best of each family, which may win at some leads."""
    ranked = sorted(scores.candidates, key=lambda candidate: candidate.error)
    firsts = {candidate.model.family: candidate for candidate in reversed(ranked)}
    return list(dict.fromkeys([*ranked[: tuning.MAX_CANDIDATES], *firsts.values()]))


def _gram(errors: Array) -> Array:
    flat = errors.reshape(len(errors), -1)
    return flat @ flat.T


def _select(grams: Array, among: np.ndarray) -> Array:
    """For each band's Gram matrix of errors, how often greedy selection with replacement picks each candidate."""
    relative = grams / (np.einsum("bii->bi", grams).min(axis=1)[:, None, None] + 1e-30)
    pooled = grams.sum(axis=0) / (np.diag(grams.sum(axis=0)).min() + 1e-30)
    grams = (1 - tuning.POOLED_SHARE) * relative + tuning.POOLED_SHARE * pooled
    own = np.where(among | ~among.any(), np.einsum("bii->bi", grams), np.inf)
    counts, overlap, bands = np.zeros(own.shape), np.zeros(own.shape), np.arange(len(grams))
    for _ in range(tuning.PICKS):
        picks = np.argmin(2 * overlap + own, axis=1)
        counts[bands, picks] += 1
        overlap += grams[bands, picks]
    return counts / tuning.PICKS
