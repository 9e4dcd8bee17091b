"""Try the kinds of law in turn, the plainest first, until one leaves nothing to explain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phasecast.base.errors import InputError
from phasecast.base.parallel import map_threads
from phasecast.discovery import hidden, kinds
from phasecast.discovery.deepening import rounds_of
from phasecast.discovery.outline import Outline
from phasecast.discovery.residuals import Residuals, is_deterministic
from phasecast.discovery.search import Search
from phasecast.dynamics.flow import Flow
from phasecast.dynamics.identification import MIN_SAMPLES
from phasecast.dynamics.law import Term, Variables

_MOST_EFFORT = 27e6
# Shares of the variance that a spline leaves unpredicted: above the first a record may be a map's, above the second
# it probably is, and above the third it is no flow's.
_MAP, _ROUGH, _NO_FLOW = 0.1, 0.5, 0.95
_FEW_FOR_A_MAP = 150  # values; in fewer, a map can mimic any flow
_MAX_LAGS, _MAX_MAP_STATES = 2, 6
# The variables and the degree of dense flows, in waves that run side by side. Another try from other guesses often
# succeeds, and so does one variable more than the system has.
_DENSE = (((3, 2),), ((4, 2), (3, 2)), ((4, 2), (4, 2)), ((3, 3), (3, 2)))
_DENSE_EFFORT, _SPARSIFYING_EFFORT = 60_000, 1e6  # the first for each coefficient
_SHORT_OF_A_SPLINE = 4.0
# In log likelihood a value: a round that gains this much is followed up at once, and a dense flow must be this near.
_LARGE_GAIN, _NEAR = 0.02, 0.03


@dataclass
class Explorer:
    """`hidden` is the number of hidden variables, or None for any. `own_terms` gives the user's, in some variables."""

    outline: Outline
    hidden: int | None
    own_terms: Callable[[Variables], Sequence[Term]]
    seed: int
    jobs: int | None
    _rounds: dict[Search, Iterator[float]] = field(default_factory=dict)
    _other_effort: float = 0.0

    def explore(self) -> Search:
        for _ in self._stages():
            if self._rounds and (self._is_complete(self._best) or self._is_spent):
                break
        if not self._rounds:
            raise InputError(f"The record is too short or too rough for {self.hidden} hidden variables. Ask for fewer.")
        best = self._best
        while not self._is_spent and next(self._rounds[best], None) is not None:
            pass
        return best

    @property
    def _best(self) -> Search:
        return min(self._rounds, key=lambda each: each.score)

    @property
    def _is_spent(self) -> bool:
        return self._other_effort + sum(each.work for each in self._rounds) > _MOST_EFFORT

    def _stages(self) -> Iterator[object]:
        outline, record, unpredicted = self.outline, self.outline.record, self.outline.unpredicted
        is_rough = record.is_even and unpredicted.min() > _ROUGH
        if is_rough:
            yield from self._maps()
            if unpredicted.min() > _NO_FLOW and record.count > _FEW_FOR_A_MAP and self._rounds:
                return
        if not self.hidden:
            yield from self._in_depth(self._begin(kinds.flow(outline)))
        orders = [order for order in (2, 3) if self._allows(order * record.channels) and order * record.channels < 7]
        chains = []
        for order in orders[: 2 if record.channels == 1 else 1]:
            yield chains.append(self._begin(kinds.flow(outline, order)))
        if record.is_even and not is_rough and record.count > _FEW_FOR_A_MAP and unpredicted.max() > _MAP:
            yield from self._maps(only_exact=unpredicted.max() < _ROUGH)
        waves = self._dense_waves()
        yield from self._dense(waves[:1], 0)
        for start in () if self.hidden else kinds.delay_flows(outline, 2):
            yield from self._in_depth(self._begin(start), if_leading=True)
        yield from self._in_depth(chains[0]) if chains else ()
        yield from self._dense(waves[1:2], 1)
        yield from self._in_depth(chains[1], if_leading=True) if len(chains) > 1 else ()
        yield from self._dense(waves[2:], 2)

    def _begin(self, start: kinds.Start) -> Search:
        search = Search(start.fit, start.targets, self.own_terms(start.fit.law.variables))
        may_hide = self.hidden != 0 and start.fit.record.channels < 3
        self._rounds[search] = rounds_of(search, self.outline.loss if may_hide else np.inf)
        next(self._rounds[search])
        return search

    def _in_depth(self, search: Search, if_leading: bool = False) -> Iterator[None]:
        """Rounds beyond the polynomials: one, and more while they gain much or the law already beats a spline."""
        yield
        count = search.start.record.count
        if if_leading and search.score > self._best.score + 10 * _LARGE_GAIN * count:
            return
        for gain in self._rounds[search]:
            yield
            rival = min(self._best.score, self.outline.loss if self.hidden != 0 else np.inf)
            is_leading = search is self._best and search.score < self.outline.loss
            if not (gain > _LARGE_GAIN * count and search.score - 2 * gain < rival) and not (
                is_leading and (search.start.record.channels > 2 or self.hidden == 0)
            ):
                return

    def _allows(self, states: int) -> bool:
        return self.hidden in (None, states - self.outline.record.channels)

    def _maps(self, only_exact: bool = False) -> Iterator[None]:
        """With `only_exact`, the record is smooth, and a map that approximates its flow would only mislead."""
        most = min(_MAX_LAGS, max(_MAX_MAP_STATES // self.outline.record.channels - 1, 0))
        for lags in () if self.hidden else range(1 + most):
            search = self._begin(kinds.iterated_map(self.outline, lags))
            if not only_exact:
                yield from self._in_depth(search)
            elif is_deterministic(search.best):
                yield
            else:
                self._other_effort += search.work
                del self._rounds[search]

    def _dense_waves(self) -> list[list[tuple[int, int]]]:
        record, least = self.outline.record, self.outline.record.channels + (self.hidden or 1)
        is_short = max(each.stop - each.start for each in record.stretches) < 2 * MIN_SAMPLES
        if self.hidden == 0 or is_short or least > 6 or (self.outline.is_rough and not self.hidden):
            return []
        waves = [[(least if self.hidden else max(states, least), degree) for states, degree in wave] for wave in _DENSE]
        return [
            [(states, degree if states < 4 else 2) for states, degree in wave]
            for wave in waves[: 4 if least < 5 else 1]
        ]

    def _dense(self, waves: list[list[tuple[int, int]]], first: int) -> Iterator[None]:
        for number, shapes in enumerate(waves, first):
            tasks = [(*shape, 2 * number + at, self.seed) for at, shape in enumerate(shapes)]
            flows = map_threads(lambda task: hidden.identify(self.outline, *task), tasks, self.jobs)
            self._other_effort += sum(flow.coefficients.size * _DENSE_EFFORT for flow, _ in flows)
            flow, loss = min(flows, key=lambda each: each[1] + 1e-4 * each[0].coefficients.size)
            rival = min([np.inf if self.hidden else self.outline.loss, *(each.score for each in self._rounds)])
            if loss < rival / self.outline.record.count - _NEAR:
                self._adopt(flow, loss * self.outline.record.count)
            yield

    def _adopt(self, flow: Flow, loss: float) -> None:
        """Go on from the sparsest form of a dense flow that keeps about its `loss`."""
        searches, count = [], self.outline.record.count
        for start in hidden.sparse_starts(self.outline, flow, self.seed):
            searches.append(search := Search(start, {}, self.own_terms(start.law.variables)))
            if search.fit(start.law, start).loss < loss + _NEAR * count / 3:
                break
        if searches:
            best = min(searches, key=lambda each: each.score)
            self._other_effort += sum(each.work for each in searches if each is not best) + _SPARSIFYING_EFFORT
            self._rounds[best] = rounds_of(best)
            next(self._rounds[best])

    def _is_complete(self, search: Search) -> bool:
        fit = search.best
        if not search.score < self.outline.loss + _SHORT_OF_A_SPLINE:
            return False
        if is_deterministic(fit):
            return not search.is_long or Residuals.of(fit).is_noise
        # Dynamic noise, which no further variable could explain.
        return fit.record.channels == fit.law.states > 1 and Residuals.of(fit).is_noise
