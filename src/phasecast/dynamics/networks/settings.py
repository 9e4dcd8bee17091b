"""What a search for a network is told."""

from dataclasses import dataclass

from phasecast.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Settings:
    stops: Array  # as in `NetworkField`
    effort: float  # in about microseconds
    states: int | None = None  # or any number
    islands: tuple[str, ...] = ("gradient",)
    seed: int = 0
    jobs: int | None = 1
