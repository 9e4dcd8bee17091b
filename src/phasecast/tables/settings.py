"""The sampling step that a file states among its settings, such as "Sample rate: 250 Hz" or "Delta_X 0.002"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

_SECONDS = {"p": 1e-12, "n": 1e-9, "u|µ|μ|micro": 1e-6, "m|milli": 1e-3, "": 1.0}
_DURATIONS = {f"(?:{prefix})s(?:ec(?:ond)?s?)?": size for prefix, size in _SECONDS.items()}
_DURATIONS |= {"min(?:ute)?s?": 60.0, "h|hrs?|hours?": 3600.0, "days?": 86_400.0}
_PER_SECOND = r"(?:hz|sps|fps|(?:s|sa|samples?)? ?(?:/|per )s(?:ec(?:ond)?)?)"
_RATES = {prefix + _PER_SECOND: size for prefix, size in {"": 1.0, "k": 1e3, "(?-i:M)": 1e6, "g": 1e9}.items()}
# A short name counts only where it stands alone: a heart rate or a flow rate is no sampling rate.
_STEP = r"(?:sampl\w*|time|log\w*|storage|[xt]|wf) ?(?:interval|period|inc(?:r\w*)?|step|spacing)|delta ?[xt]"
_STEP += r"|^\W*(?:increment|interval|dt|dx|(?-i:Ts))|dt(?= ?=)"
_RATE = r"(?:sampl\w*|frame|acq\w*|abtast) ?(?:rate|freq\w*)|sampled at"
_RATE += r"|^\W*(?:s? ?rate|s?freq(?= \d)|f ?s(?:ample)?|sr)|fs(?= ?=)"
_START = r"^\W*(?:[xt] ?)?(?:start|[xt]0|origin|zero)"


@dataclass(frozen=True)
class StatedStep:
    """`unit` is "s", or empty where the file names none."""

    size: float
    unit: str
    start: float
    source: str

    def times(self, counts: pd.Index, notes: list[str]) -> pd.Index:
        """The times of the samples with these numbers. A start that would swamp the step's digits is left out."""
        notes.append(f"Took the step from {self.source!r}.")
        start = self.start if abs(self.start) < 1e8 * self.size else 0
        return pd.Index(start + counts.to_numpy(float) / (1 / self.size), name="time (s)" if self.unit else "time")


def stated_step(lines: Iterable[str]) -> StatedStep | None:
    """The one step, or else the one rate, that the lines give. An instrument may save fewer samples than it takes."""
    lines = [re.sub(r"(\b[1-9]\d*),(\d{3} ?[A-Za-z])", r"\1\2", line[:500].replace("_", " ")) for line in lines]
    lines = [re.sub(r"([\d.]+ ?\w+)/sample\b", r"time step \1", line) for line in lines]
    lines = [re.sub(r"(?<=\bsamples, )(?=[\d.]+ sps)|^\W*(?=[\d.]+ samples/s)", "sample rate ", line) for line in lines]
    start = next(iter(_stated(lines, _START, _DURATIONS)), 0.0)
    for name, units in ((_STEP, _DURATIONS), (_RATE, _RATES)):
        found = {value: match for value, match in _stated(lines, name, units).items() if value > 0}
        if len(found) == 1:
            value, match = found.popitem()
            unit = "s" if name is _RATE or match["before"] or match["after"] else ""
            source = " ".join(re.sub(r"^\W+|[\"']", " ", match[0]).split())
            return StatedStep(1 / value if name is _RATE else value, unit, start, source)
    return None


def _stated(lines: list[str], name: str, units: dict[str, float]) -> dict[float, re.Match[str]]:
    """Each number that follows the name, in one of the units or with no other word after it."""
    unit, gap = "|".join(units), r"[\s;:=\"']*"
    number = r"(?>[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)\.?(?:e[-+]?\d+)?)"
    pattern = re.compile(
        rf"(?<![a-z])(?:{name})(?: ?(?:[(\[/]|in )?(?P<before>{unit})[)\]]?)?{gap}(?P<number>{number})"
        rf"(?:{gap}[(\[]?(?P<after>{unit})(?![\w/])|(?! ?[\w:/%(\[-]))",
        re.I,
    )
    found = {}
    for match in filter(None, map(pattern.search, lines)):
        word = match["after"] or match["before"] or ""
        scale = next((size for form, size in units.items() if re.fullmatch(form, word, re.I)), 1.0)
        found[float(match["number"].replace(",", ".").rstrip(".")) * scale] = match
    return found
