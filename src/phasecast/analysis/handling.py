"""What an analysis changed in the data or passed over, for its summary."""

from phasecast.analysis.long_runs import LongRuns
from phasecast.analysis.reconstruction import Reconstruction
from phasecast.analysis.surrogates import SurrogateTest
from phasecast.analysis.wording import counted

_MOST = 0.85  # matching the ends of the tested stretch takes up to an eighth off it


def describe_handling(
    space: Reconstruction, test: SurrogateTest, samples: int, models: LongRuns | None = None, columns: int = 1
) -> tuple[str, ...]:
    """A sentence for each thing that was done to a series of this many samples and columns."""
    sentences = []
    if space.filled:
        sentences.append(f"A spline filled {counted(space.filled, 'missing sample')}.")
    if space.stride > 1:
        sentences.append(f"The signal changes so slowly that one sample in {space.stride:,} was used.")
    if 0 < test.span < _MOST * samples:
        sentences.append(f"The nonlinearity test read a stretch of {test.span:,} samples.")
    channels = models.channels if models else 1
    if models:
        fitted = "the signal" if channels == 1 else f"{channels} columns"
        sentences.append(f"The exponent is from models fitted to {fitted}.")
    if channels < columns:
        sentences.append(f"{counted(columns - channels, 'column')} went unused.")
    return tuple(sentences)
