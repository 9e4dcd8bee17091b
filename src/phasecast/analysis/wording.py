"""Numbers and times as they are printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    """The sampling step, and the name of its unit."""

    dt: float
    unit: str

    def duration(self, time: float, digits: int = 2) -> str:
        """A time in the unit, and in samples where those differ."""
        words = _counted(rounded(time, digits), self.unit)
        return words if self.dt == 1 else f"{words} ({_counted(rounded(time / self.dt, digits), 'sample')})"


def rounded(value: float, digits: int = 3) -> str:
    value = float(f"{value:.{digits}g}")
    return f"{value:,.12g}" if 1000 <= abs(value) < 1e9 else f"{value:.{max(digits, 6)}g}"


def counted(number: int, noun: str) -> str:
    return _counted(f"{number:,}", noun)


def _counted(number: str, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != '1')}"
