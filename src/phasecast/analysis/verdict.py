"""From the evidence to a verdict, and its reason in plain words."""

from typing import Literal

from phasecast.analysis.estimate import SlopeEstimate
from phasecast.analysis.spectrum import Spectrum
from phasecast.analysis.surrogates import SurrogateTest

Verdict = Literal["chaotic", "periodic", "stochastic", "undecided"]

_SIGNIFICANCE = 0.05
# Surrogates are never perfect, so a significant test also needs an effect that their flaws cannot explain.
_CLEAR_GAIN, _SLIGHT_GAIN = 0.45, 0.1
_MIN_SAMPLES = 250
_MIN_CYCLES = 30
DRIFT = "Most of the variance is in changes too slow to repeat within the record."


def _beats_noise(test: SurrogateTest, gain: float) -> bool:
    return test.p is not None and test.p <= _SIGNIFICANCE and test.gain > gain


def judge_drift(test: SurrogateTest, spectrum: Spectrum | None) -> tuple[Verdict, str]:
    """The verdict on a drifting signal, from the test and the spectrum of its increments."""
    if test.p is not None and spectrum and spectrum.line_share < 0.2 and not _beats_noise(test, _SLIGHT_GAIN):
        return "stochastic", (
            f"{DRIFT} Its increments are hardly more predictable than noise: "
            "it is a random walk, or a trend with noise."
        )
    return "undecided", f"{DRIFT} Remove the trend, or take differences, and analyze what is left."


def judge(exponent: SlopeEstimate, test: SurrogateTest, spectrum: Spectrum, samples: int) -> tuple[Verdict, str]:
    """The verdict on a signal that returns to its earlier states."""
    if exponent.value is not None and _beats_noise(test, _CLEAR_GAIN):
        return "chaotic", (
            "Similar states part at a steady exponential rate, and the signal is far more predictable than noise "
            "with the same spectrum."
        )
    if spectrum.line_share > 0.2 and exponent.rise < (0.55 if spectrum.line_share > 0.5 else 0.25):
        noise = "" if spectrum.line_share > 0.99 else ", with noise on top"
        brief = spectrum.period is not None and samples < _MIN_CYCLES * spectrum.period
        caution = " The record holds too few cycles to rule out weak chaos." if brief else ""
        return "periodic", (
            f"Sharp lines of the spectrum hold {spectrum.line_share:.0%} of the variance, and similar states stay "
            f"together: the signal is periodic or quasi-periodic{noise}.{caution}"
        )
    if test.p is None:
        return "undecided", test.note
    if _beats_noise(test, _SLIGHT_GAIN):
        return "undecided", (
            "The signal is more predictable than linear noise, but the evidence falls short of chaos. "
            + ("The gain over noise is small." if exponent.value else exponent.note)
        )
    if samples < _MIN_SAMPLES:
        return "undecided", f"Nothing tells the signal from noise, but {samples} samples are too few to be sure."
    return "stochastic", (
        "The signal is hardly more predictable than linear noise with the same spectrum. "
        "It is noise, or has too many degrees of freedom to tell from noise."
    )
