"""Mend the few places where a path has taken a wrong turn, or where a value is a glitch.

Hidden variables go astray at the start of a stretch, and where the channels say little of them. Small steps cannot undo
that, and one such place calls for large disturbances everywhere.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, spread_evenly
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import Learns, improve
from phasecast.dynamics.linearisation import Linearisation

_WRONG = 7.0  # times the median size of an innovation: 4.7 standard deviations of noise
_MARGIN, _LONGEST = 0.4, 2.5  # in periods
_MOST_PLACES = 12  # with more, it is the law that is wrong
_GLITCH, _LONE, _MOST_GLITCHES = 10.0, 0.4, 0.02  # times the median; its neighbours' share; the values' share
_TRUSTED = 0.1
_CANDIDATES, _PASSES = 1500, 3


@np.errstate(all="ignore")
def mended(fit: Fit, known: Array, period: float, learns: Learns) -> Fit:
    """Each place gets the free run, from one of the `known` states or from its own, that follows the data best."""
    effort = 0.0
    for _ in range(0 if fit.law.is_delayed or fit.law.is_map else _PASSES):
        if not 0 < len(places := _wrong_places(fit, period)) <= _MOST_PLACES:
            break
        path, record = fit.path.copy(), fit.record
        for place in places:
            starts = np.vstack([path[place.start], known[spread_evenly(np.arange(len(known)), _CANDIDATES)]])
            runs = fit.simulator.run(starts[:, None], record.drives[None, place][:, :-1])
            runs = np.concatenate([starts[:, None], runs], axis=1)
            errors = np.abs(runs[:, :, : record.channels] - record.values[place]) / record.spread
            errors = np.where(record.observed[place], np.fmin(errors, 1.0), 0.0).sum(axis=(1, 2))
            best = runs[errors.argmin()]
            path[place] = np.where(np.abs(best - path[place]) < 20 * fit.spread, best, path[place])
            effort += runs.size * fit.substeps / 10
        other = improve(replace(fit, path=path), learns=learns)
        effort += other.effort
        if not other.loss < fit.loss - 1:
            break
        fit = other
    return replace(fit, effort=effort)


@np.errstate(all="ignore")
def without_glitches(fit: Fit) -> Fit:
    """With a gap for each lone value that lies far from where the law and all other values put it.

    A law that needs disturbances of more than a small share of the noise is no judge of that.
    """
    if np.delete(fit.disturbance / fit.noise_of_states, fit.law.definitions).max() > _TRUSTED:
        return fit
    linear, record = Linearisation(fit, is_frozen=True), fit.record
    sizes = linear.smoother(fit).smooth(linear.forcing[:, :, 0], linear.misfit).surprises
    usual = np.array([max(np.median(each[seen]), 0.3) for each, seen in zip(sizes.T, record.observed.T, strict=True)])
    beside = np.maximum(np.roll(sizes, 1, axis=0), np.roll(sizes, -1, axis=0))
    is_glitch = (sizes > _GLITCH * usual) & (beside < _LONE * sizes)
    if not 0 < is_glitch.sum() <= _MOST_GLITCHES * record.count:
        return fit
    return improve(replace(fit, record=record.without(is_glitch)), learns="variances")


def _wrong_places(fit: Fit, period: float) -> list[slice]:
    record, margin = fit.record, max(int(_MARGIN * period), 2)
    sizes = np.abs(Linearisation(fit, is_frozen=True).innovations()).reshape(record.values.shape)
    is_wrong = (sizes > _WRONG * max(np.median(sizes[record.observed]), 0.1)).any(axis=1)
    places = []
    for stretch in record.stretches:
        near = ndimage.maximum_filter1d(is_wrong[stretch], 2 * margin + 1)
        for (found,) in ndimage.find_objects(ndimage.label(near)[0]):
            # The filter is slow to notice a wrong start.
            first = 0 if found.start < period else found.start
            last = min(found.stop, first + int(_LONGEST * period))
            places += [slice(stretch.start + first, stretch.start + last)] * (last - first > 1)
    return places
