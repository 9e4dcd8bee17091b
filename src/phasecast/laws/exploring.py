"""Try the kinds of law in turn, the plainest first, until one leaves nothing to explain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phasecast.base.errors import InputError
from phasecast.dynamics.flow import Flow
from phasecast.dynamics.identification import MIN_SAMPLES
from phasecast.dynamics.law import Term, Variables
from phasecast.dynamics.mending import mended
from phasecast.laws import kinds
from phasecast.laws.deepening import rounds_of
from phasecast.laws.hidden import DenseFlows, sparse_starts
from phasecast.laws.outline import ROUGH, Outline
from phasecast.laws.residuals import Residuals, is_deterministic
from phasecast.laws.search import Search

_MOST_EFFORT, _CHEAP_EFFORT, _BETWEEN_EFFORT = 30e6, 10e6, 3e6  # a million is about half a second
# Of the roughness: above the first a record may be a map's, above the second a map may approximate it better than a
# flow, and above the third it is no flow's.
_MAP, _COARSE, _NO_FLOW = 0.1, 0.25, 0.9
_FEW_FOR_A_MAP = 150  # values; in fewer, a map can mimic any flow
_MAX_LAGS, _MAX_STATES = 2, 6
# Tries at a dense flow, in waves that run side by side: the variables beyond the fewest, the degree, and whether to
# start from the best flow so far. One variable more than the system has opens a way out of many local minima.
_WAVES = (
    ((0, 2, False),),
    ((1, 2, False), (0, 2, True)),
    ((1, 2, True), (0, 2, True)),
    ((1, 2, False), (0, 3, True)),
    ((1, 2, True), (0, 2, True)),
    ((1, 2, True), (0, 2, True)),
)
_DENSE_EFFORT, _SPARSIFYING_EFFORT, _ADOPTING_EFFORT = 33_000, 1e6, 6e6  # the first for each coefficient
_ROUND_EFFORT = 8e6  # what one more round may take
_SHORT_OF_A_SPLINE = 4.0
_MANY_CHANNELS = 4
_PLAIN = 3  # parameters a channel
_FAINT = 1e-3  # a disturbance, as a share of the mean square of a step
_LARGE_GAIN, _FAR_BEHIND = 0.02, 0.2  # in log likelihood a value


@dataclass
class Explorer:
    """`hidden` is the number of hidden variables, or None for any. `own_terms` gives the user's, in some variables."""

    outline: Outline
    hidden: int | None
    own_terms: Callable[[Variables], Sequence[Term]]
    seed: int
    jobs: int | None
    may_map: bool = True  # not where the record has been thinned
    is_quick: bool = False  # only polynomial flows, with few tries at hidden variables
    _rounds: dict[Search, Iterator[float]] = field(default_factory=dict)
    _other_effort: float = 0.0
    _is_past_cheap: bool = False
    _is_past_dense: bool = False
    _dense_loss: float = np.inf

    def explore(self) -> Search:
        for _ in self._stages():
            if self._rounds and (self._is_complete() or self._effort > _MOST_EFFORT):
                break
        if not self._rounds:
            raise InputError(f"The record is too short or too rough for {self.hidden} hidden variables. Ask for fewer.")
        best, self._is_past_dense = self._best, True
        while self._has_room(best) and next(self._rounds[best], None) is not None:
            pass
        return best

    @property
    def _best(self) -> Search:
        return min(self._rounds, key=lambda each: each.score)

    @property
    def _effort(self) -> float:
        return self._other_effort + sum(each.work for each in self._rounds)

    def _stages(self) -> Iterator[None]:
        """Each stage ends where a complete law may end the search. Forcing comes late: it mimics any oscillation."""
        record, roughness = self.outline.record, self.outline.roughness
        is_rough = record.is_even and roughness.min() > ROUGH
        maps: list[Search] = []
        if is_rough:
            yield from self._maps(maps, may_approximate=True)
            yield from self._each_in_depth(maps)
            if roughness.min() > _NO_FLOW and self._rounds:
                return
        flows = [] if self.hidden else [self._begin(kinds.flow(self.outline))]
        yield
        if record.channels > 1:
            yield from self._in_depth(*flows)
        chains = []
        for order in (2, 3) if record.channels == 1 else (2,):
            if self.hidden in (None, (order - 1) * record.channels) and order * record.channels <= _MAX_STATES:
                chains.append(self._begin(kinds.flow(self.outline, order)))
                yield
        if record.is_even and not is_rough and record.count > _FEW_FOR_A_MAP and roughness.max() > _MAP:
            yield from self._maps(maps, may_approximate=bool(roughness.min() > _COARSE))
        for start in () if self.hidden or self.is_quick else kinds.delay_flows(self.outline):
            yield from self._in_depth(self._begin(start))
        if record.channels == 1 and self.hidden in (None, 2) and record.count > _FEW_FOR_A_MAP:
            yield from self._in_depth(self._begin(kinds.feedback_loop(self.outline)), if_near=True)
        if record.channels == 1:
            yield from self._in_depth(*flows)
        self._is_past_cheap = True
        yield
        yield from self._dense(between=self._in_depth(*chains[:1]))
        self._is_past_dense = True
        yield from self._each_in_depth([*chains[1:], *(() if is_rough else maps)])

    def _search(self, start: kinds.Start) -> Search:
        return Search(start, self.own_terms(start.fit.law.variables), self.outline.price_share)

    def _begin(self, start: kinds.Start) -> Search:
        """A new search, after its round of polynomials."""
        search, may_hide = self._search(start), self.hidden != 0 and start.fit.record.channels < 3
        rival = min([self.outline.loss, *(each.score for each in self._rounds)]) if may_hide else np.inf
        self._rounds[search] = rounds_of(search, rival)
        next(self._rounds[search])
        return search

    def _in_depth(self, search: Search | None = None, *, if_near: bool = False) -> Iterator[None]:
        """Rounds beyond the polynomials: one, and more while they gain much, or lead and already beat a spline."""
        yield
        if search and if_near and search.score > self._best.score + _FAR_BEHIND * self.outline.record.count:
            return
        while search and self._has_room(search) and (gain := next(self._rounds[search], None)) is not None:
            yield
            if not self._is_promising(search, gain):
                return

    def _has_room(self, search: Search) -> bool:
        """While dense flows are yet to be tried, the other kinds must leave them most of the effort."""
        may_hide = self.hidden != 0 and self.outline.record.channels < 3 and self.outline.roughness.min() < ROUGH
        is_saving = may_hide and search.is_long and not self._is_past_dense
        saving = _CHEAP_EFFORT + (_BETWEEN_EFFORT if self._dense_loss < np.inf else 0)
        limit = saving if is_saving else _MOST_EFFORT - _ROUND_EFFORT
        # Among many channels, the other forms are too dear to try where polynomials have found nothing at all.
        is_blind = self.outline.record.channels > _MANY_CHANNELS and not search.score < self.outline.loss
        return not (self.is_quick or is_blind or self._effort > limit)

    def _is_promising(self, search: Search, gain: float) -> bool:
        rival = min(self._best.score, self._dense_loss, np.inf if self.hidden == 0 else self.outline.loss)
        if gain > _LARGE_GAIN * self.outline.record.count and search.score - 2 * gain < rival:
            return True
        is_leading = search is self._best and search.score < self.outline.loss
        return is_leading and (self.outline.record.channels > 2 or self.hidden == 0 or search.best.law.is_delayed)

    def _maps(self, searches: list[Search], may_approximate: bool) -> Iterator[None]:
        """Add polynomial maps to `searches`. One that only approximates a well-sampled flow would mislead."""
        most = min(_MAX_LAGS, max(_MAX_STATES // self.outline.record.channels - 1, 0))
        for lags in () if self.hidden or not self.may_map else range(1 + most):
            searches.append(search := self._begin(kinds.iterated_map(self.outline, lags)))
            if not (may_approximate or is_deterministic(search.best)):
                self._other_effort += searches.pop().work
                del self._rounds[search]
            yield

    def _each_in_depth(self, searches: list[Search]) -> Iterator[None]:
        for search in searches:
            yield from self._in_depth(search)

    def _dense(self, between: Iterator[None]) -> Iterator[None]:
        """The stages of `between` come after the first wave, which is enough for many systems."""
        record = self.outline.record
        fewest = record.channels + self.hidden if self.hidden else max(record.channels + 1, 3)
        if self.hidden == 0 or record.ages.max() < 2 * MIN_SAMPLES or fewest > _MAX_STATES:
            yield from between
            return
        flows, adopted = DenseFlows(self.outline, self.seed), None
        for number, wave in enumerate(_WAVES[: 1 if fewest > 4 or self.is_quick else None]):
            self._attempt(flows, wave, fewest)
            if flows.leaves_only_noise and flows.best is not adopted:
                adopted = self._adopt(flows)
                yield
            yield from between
            if (number and self._is_hopeless()) or self._effort > _MOST_EFFORT - _ADOPTING_EFFORT:
                break
        if flows.best is not adopted and not self.is_quick:
            self._adopt(flows)
            yield

    def _attempt(self, flows: DenseFlows, wave: Sequence[tuple[int, int, bool]], fewest: int) -> None:
        tries = [(fewest + more * (not self.hidden), degree if fewest < 4 else 2, hop) for more, degree, hop in wave]
        made = flows.attempt(tries, self.jobs)
        if flows.leaves_only_noise and flows.best.states > fewest and flows.best in made:
            made += flows.attempt([(fewest, 2, True)] * 2, self.jobs)  # the extra variable may have done its work
        self._other_effort += sum(flow.coefficients.size * (1 + flow.precision) * _DENSE_EFFORT for flow in made)
        self._dense_loss = flows.loss * self.outline.record.count

    def _is_hopeless(self) -> bool:
        """Whether the dense flows are no better than a spline, or far behind a law of another kind."""
        count, others = self.outline.record.count, (each.score for each in self._rounds if each.targets)
        bar = min(min(others, default=np.inf) + _FAR_BEHIND * count, self.outline.loss - 2 * _LARGE_GAIN * count)
        return self._dense_loss > bar

    def _adopt(self, flows: DenseFlows) -> Flow:
        """Go on from the sparsest form of the best dense flow that keeps about its loss, if it may lead."""
        rival = min([np.inf if self.hidden else self.outline.loss, *(each.score for each in self._rounds)])
        searches = []
        for start in sparse_starts(self.outline, flows.best, self.seed) if self._dense_loss < rival else ():
            searches.append(search := self._search(kinds.Start(start, {})))
            fit = search.keep(mended(search.fit(start.law, start), start.path, self.outline.period, "law"))
            if fit.loss < self._dense_loss + _LARGE_GAIN * self.outline.record.count:
                break
        if searches:
            best = min(searches, key=lambda each: each.score)
            self._other_effort += sum(each.work for each in searches if each is not best) + _SPARSIFYING_EFFORT
            self._rounds[best] = rounds_of(best)
            next(self._rounds[best])
        return flows.best

    def _is_complete(self) -> bool:
        """A law of many terms may be mimicking a plainer one of another kind, so the cheap kinds are tried first."""
        fit, score = self._best.best, self._best.score
        law, channels = fit.law, fit.record.channels
        is_plain = len(law.parameters) <= _PLAIN * channels + 1 and law.variables.time not in law.reads
        if not (score < self.outline.loss + _SHORT_OF_A_SPLINE and (is_plain or channels > 2 or self._is_past_cheap)):
            return False
        if is_deterministic(fit):
            return not self._best.is_long or Residuals.of(fit).is_noise
        if law.states > channels or not (channels > 1 or (law.is_map and self._best.rounds > 1)):
            return False
        # Dynamic noise, or an integrator's errors, which no further variable could explain.
        is_faint = (fit.disturbance < _FAINT * np.mean(np.diff(fit.path, axis=0) ** 2, axis=0)).all()
        return (self.outline.is_clean and is_faint and self._best.rounds > 1) or Residuals.of(fit).is_noise
