"""A short search for the flows that no dense polynomial holds: with other functions, forcing, a delay or inputs."""

from collections.abc import Iterator

from phasecast.dynamics.fit import Fit
from phasecast.laws import kinds
from phasecast.laws.exploring import Explorer
from phasecast.laws.outline import Outline
from phasecast.laws.residuals import Residuals, is_deterministic
from phasecast.laws.search import Search

_LAST_ROUND = 4.5e6  # the effort after which no round begins, for several channels
_LAST_ROUND_FOR_ONE = 2e6  # a law in one channel's derivatives is rarer, and sooner found
_FAINT = 1e-3  # a disturbance, as a share of the noise
_PLAIN = 6  # parameters a channel


class Scout(Explorer):
    """Hidden variables are only ever derivatives of the channels."""

    def __init__(self, outline: Outline, budget: float = 1.0) -> None:
        super().__init__(outline, None, lambda _: (), 0, 1, may_map=False)
        self.limit = budget * (_LAST_ROUND if outline.record.channels > 1 else _LAST_ROUND_FOR_ONE)

    def explore(self) -> Search:
        for _ in self._stages():
            if self._effort > self.limit or self._is_complete():
                break
        return self._best

    @property
    def is_exact(self) -> bool:
        """Whether the best law is the system's own. Many terms can leave only noise, and still be a mere likeness."""
        return self._is_complete() and _is_plain(self._best.best)

    def _is_complete(self) -> bool:
        fit = self._best.best
        is_calm = (fit.applied_disturbance < _FAINT * fit.noise_of_states).all() or is_deterministic(fit)
        # On clean data, what a plain law leaves at a kink is the integrator's error.
        is_noise = (fit.is_clean and _is_plain(fit)) or Residuals.of(fit).is_noise
        return bool(self._best.score < self.outline.loss and is_calm and is_noise)

    def _stages(self) -> Iterator[None]:
        channels = self.outline.record.channels
        plain = self._begin(kinds.flow(self.outline, 1 if channels > 1 else 2))
        if channels > 1:
            next(self._rounds[plain], None)  # on a short record, many polynomial terms can pass for exact
            yield
        for start in kinds.delay_flows(self.outline) if channels < 3 else ():
            yield from self._in_depth(self._begin(start))
        yield from self._in_depth(plain)
        if channels < 3:
            yield from self._in_depth(self._begin(kinds.flow(self.outline, 4 - channels)))
        if channels == 1:
            yield from self._in_depth(self._begin(kinds.flow(self.outline)))

    def _has_room(self, search: Search) -> bool:
        return self._effort <= self.limit


def _is_plain(fit: Fit) -> bool:
    return len(fit.law.parameters) <= _PLAIN * fit.record.channels + 2
