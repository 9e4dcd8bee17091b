"""Try the kinds of law in turn, the plainest first, until one leaves nothing to explain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.discovery import hidden, kinds
from phasecast.discovery.deepening import CLIMB, deepen
from phasecast.discovery.outline import Outline
from phasecast.discovery.residuals import Residuals, is_deterministic
from phasecast.discovery.search import FEW_VALUES, Search
from phasecast.dynamics.identification import MIN_SAMPLES
from phasecast.dynamics.law import Term, Variables

_MOST_EFFORT = 28e6
_FLOW_FIRST, _FLOW, _MAP = 0.5, 0.95, 0.2  # shares of the variance that a spline leaves unpredicted
_MAX_LAGS = 2
# The variables and the degree of dense flows, two at a time. A second try from other guesses often succeeds.
_DENSE = (((3, 2), (3, 2)), ((4, 2), (3, 3)), ((3, 2), (4, 2)), ((4, 2), (3, 3)))
_DENSE_EFFORT = 2.5e6


@dataclass
class Explorer:
    """`hidden` is the number of hidden variables, or None for any. `own_terms` gives the user's, in some variables."""

    outline: Outline
    hidden: int | None
    own_terms: Callable[[Variables], Sequence[Term]]
    seed: int
    jobs: int | None
    searches: list[Search] = field(default_factory=list)
    _dense_work: float = 0.0

    @property
    def best(self) -> Search:
        return min(self.searches, key=lambda each: each.score)

    def explore(self) -> Search:
        for _ in self._stages():
            work = self._dense_work + sum(each.work for each in self.searches)
            if self.searches and (self._is_complete(self.best) or work > _MOST_EFFORT):
                break
        if not self.searches:
            raise InputError(f"The record is too short or too rough for {self.hidden} hidden variables. Ask for fewer.")
        return self.best

    def _stages(self) -> Iterator[None]:
        outline, channels = self.outline, self.outline.record.channels
        unpredicted, is_short = outline.unpredicted, outline.record.count < FEW_VALUES / 5
        may_flow = unpredicted.min() < _FLOW or is_short or not outline.record.is_even or bool(self.hidden)
        may_map = outline.record.is_even and (unpredicted.max() > _MAP or outline.is_rough) and not self.hidden
        if may_map and unpredicted.min() > _FLOW_FIRST:
            yield from self._maps()
        if may_flow and not self.hidden:
            yield self._search(kinds.flow(outline))
        if may_map and unpredicted.min() <= _FLOW_FIRST:
            yield from self._maps()
        if not may_flow and self.searches:
            return
        if self._allows(2 * channels) and channels <= 3:
            yield self._search(kinds.flow(outline, 2))
        is_smooth = not outline.is_rough or bool(self.hidden)
        for attempt, shapes in enumerate(self._dense_shapes() if is_smooth else ()):
            if attempt == 1:
                yield from self._delays_and_jerks()
            yield self._dense(shapes, 2 * attempt)
        if not is_smooth or len(self._dense_shapes()) < 2:
            yield from self._delays_and_jerks()

    def _delays_and_jerks(self) -> Iterator[None]:
        for start in () if self.hidden else kinds.delay_flows(self.outline, 2):
            yield self._search(start)
        if self.outline.record.channels == 1 and self._allows(3):
            yield self._search(kinds.flow(self.outline, 3))

    def _allows(self, states: int) -> bool:
        return self.hidden in (None, states - self.outline.record.channels)

    def _maps(self) -> Iterator[None]:
        for lags in range(
            1 + min(_MAX_LAGS, 6 // self.outline.record.channels - 1) if self.outline.record.channels < 7 else 1
        ):
            yield self._search(kinds.iterated_map(self.outline, lags))

    def _dense_shapes(self) -> list[list[tuple[int, int]]]:
        record = self.outline.record
        if self.hidden == 0 or max(each.stop - each.start for each in record.stretches) < 2 * MIN_SAMPLES:
            return []
        least = record.channels + (self.hidden or 1)
        waves = [[(least if self.hidden else max(states, least), degree) for states, degree in wave] for wave in _DENSE]
        waves = [[(states, degree if states < 4 else 2) for states, degree in wave] for wave in waves]
        return waves[: 4 if least < 5 else 1] if least < 7 else []

    def _dense(self, shapes: list[tuple[int, int]], attempt: int) -> None:
        tasks = [(*shape, attempt + at, self.seed) for at, shape in enumerate(shapes)]
        flows = map_threads(lambda task: hidden.identify(self.outline, *task), tasks, self.jobs)
        self._dense_work += _DENSE_EFFORT
        flow, loss = min(flows, key=lambda each: each[1] + 0.005 * each[0].states)
        rival = min((each.score for each in self.searches), default=np.inf)
        if not loss < rival / self.outline.record.count + 0.05:
            return
        starts = hidden.sparse_starts(self.outline, flow, self.seed)
        searches = [Search(each, {}, self.own_terms(each.law.variables)) for each in starts]
        for search in searches:
            search.fit(search.start.law, search.start)
        self.searches += searches
        if searches:
            min(searches, key=lambda each: each.score).climb(2 * CLIMB)

    def _search(self, start: kinds.Start) -> None:
        search = Search(start.fit, start.targets, self.own_terms(start.fit.law.variables))
        rival = min((each.score for each in self.searches), default=np.inf)
        self.searches.append(search)
        deepen(search, rival)

    def _is_complete(self, search: Search) -> bool:
        fit = search.best
        if not search.score < self.outline.loss:
            return False
        if is_deterministic(fit) and (fit.record.count < FEW_VALUES or Residuals.of(fit).is_noise):
            return True
        # Dynamic noise, which no further variable could explain.
        return fit.record.channels > 1 and Residuals.of(fit).is_noise and not fit.law.is_map
