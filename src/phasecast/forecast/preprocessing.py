"""From the user's samples to those that models see, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Mask, centre_and_spread, complete_rows
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.series import Layout
from phasecast.forecast import exogenous
from phasecast.forecast.origin import Origin
from phasecast.forecast.screening.calendar_peaks import CalendarPeak, find_peaks, without_peaks
from phasecast.forecast.screening.limits import Bounds, Limits
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps
from phasecast.models.recordings import Recordings, end_to_end, join

_LARGEST = np.finfo(np.float64).max


@storable("scaling", "centre spread")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Each channel's centre and spread in the training data. A constant channel has spread 0."""

    centre: Array
    spread: Array

    def __post_init__(self) -> None:
        shape = (self.channels,)
        require_shapes("the scaling", centre=(self.centre, shape), spread=(self.spread, shape))

    @property
    def channels(self) -> int:
        return len(self.centre)

    @property
    def constant(self) -> Mask:
        return self.spread == 0

    def standardise(self, samples: Array) -> Array:
        """Scale in place, and return the same array. A constant channel becomes 0."""
        samples -= self.centre
        samples /= np.where(self.constant, np.inf, self.spread)
        return samples

    def scaled(self, values: Array) -> Array:
        """A scaled copy of values of the first channels, which may be infinite. A constant channel is only shifted."""
        first = slice(values.shape[-1])
        with np.errstate(over="ignore"):
            return (values - self.centre[first]) / np.where(self.constant, 1.0, self.spread)[first]

    def restore(self, scaled: Array, history: Array) -> Array:
        """Scaled values of the first channels in the user's units, and finite."""
        first = slice(scaled.shape[1])
        history = history[:, first]
        with np.errstate(over="ignore"):
            values = scaled * self.spread[first] + self.centre[first]
        values = np.where(self.constant[first], history[complete_rows(history)][-1], values)
        return np.clip(values, -_LARGEST, _LARGEST)

    def unlearned_steps(self, history: Array) -> Array:
        """The root mean square step, in a history of the first channels, of each that is constant; 0 for the others."""
        sizes = np.zeros(history.shape[1])
        for channel in np.flatnonzero(self.constant[: history.shape[1]]):
            known = history[:, channel][~np.isnan(history[:, channel])]
            sizes[channel] = np.hypot.reduce(np.diff(known, prepend=known[0])) / np.sqrt(len(known))
        return sizes


@storable("preprocessing", "scaling limits outlier_jumps period calendar_peaks")
@dataclass(frozen=True, eq=False)
class Preprocessing:
    """What the training data showed about how to read any history, and where its forecast may go."""

    scaling: Scaling
    limits: Limits
    outlier_jumps: Array
    period: int | None = None
    calendar_peaks: Sequence[CalendarPeak] = ()

    def __post_init__(self) -> None:
        require_shapes("the model", jumps=(self.outlier_jumps, (self.scaling.channels,)))
        if any(peak.channel not in range(self.signals) for peak in self.calendar_peaks):
            raise InputError("A calendar peak is in a channel that it lacks.")

    @property
    def signals(self) -> int:
        """How many of the channels are forecast. The others are exogenous."""
        return self.limits.bounds.shape[1]

    @property
    def is_constant(self) -> bool:
        return bool(self.scaling.constant[: self.signals].all())

    def plain(self, origin: Origin) -> Array:
        """The origin's samples without the calendar's peaks."""
        return without_peaks(self.calendar_peaks, origin.interpolated, origin.layout)


def preprocess(
    unpacked: Sequence[tuple[Array, Layout]], ends: Iterable[Origin], exog: int, bounds: Bounds, screens: bool
) -> tuple[Preprocessing, Recordings, int]:
    """How to read these recordings, the data that they become, and the number of outliers that it leaves out.

    The samples are overwritten, to save a copy of a long series, and `ends` holds the last of them as they were.
    """
    recordings = [samples for samples, _ in unpacked]
    signals, peaks, jumps = recordings[0].shape[1] - exog, [], np.zeros(recordings[0].shape[1])
    if screens:
        longest, layout = max(unpacked, key=lambda each: len(each[0]))
        peaks = find_peaks(longest[:, :signals], layout)
        for samples, layout in unpacked if peaks else []:
            samples[:] = without_peaks(peaks, samples, layout)
        jumps[:signals] = outlier_jumps(end_to_end(recordings)[:, :signals])
    outliers = sum(drop_outliers(samples, jumps) for samples in recordings)
    scaling = Scaling(*centre_and_spread(whole := end_to_end(recordings)))
    limits = Limits.of(whole[:, :signals], bounds, exog > 0)
    for end in ends if peaks else []:  # a peak may pass a bound that the other days keep to
        limits = limits.after(end.recent[:, :signals])
    for samples in recordings:
        exogenous.bring_forward(scaling.standardise(samples), exog)
    timeline = unpacked[0][1].timeline
    data = join(recordings, exog, scaling.standardise(np.zeros(scaling.channels)), scaling.spread)
    data = replace(data, calendar_period=timeline.calendar_period() if timeline else None)
    return Preprocessing(scaling, limits, jumps, data.period, peaks), data, outliers
