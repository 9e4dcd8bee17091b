"""`find_drivers`: from the user's recordings to the tests of every pair."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from phasecast.analysis.drivers.clock import SharedClock, are_alike
from phasecast.analysis.drivers.network import all_links
from phasecast.analysis.drivers.notes import channel_notes, method_notes, pair_notes
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.result import Drivers
from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.base.parallel import one_blas_thread
from phasecast.base.seeds import Seed, as_seed
from phasecast.base.series import Layout
from phasecast.forecast.inputs import Data, unpack_recordings
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps

MIN_SAMPLES, MAX_CHANNELS, MAX_LAG = 30, 100, 200
_FEWEST_STEPS = 15
_CALENDAR = (pd.Timedelta(days=1), pd.Timedelta(days=7), pd.Timedelta(days=365.25))
_FEWEST_CYCLES = 1.5  # a slower season is a trend


def find_drivers(
    frame: Data,
    random_state: Seed = 0,
    *,
    level: float = 0.05,
    max_lag: int | None = None,
    periods: Sequence[float] = (),
    n_jobs: int | None = 1,
) -> Drivers:
    """Find which channel drives which: whose past improves the forecast of another, given all else that is known.

    What is known is the effect's own past, the seasons, the trend and the other channels, each through a nonlinear
    regression. A common cause that was not recorded cannot be seen, and may show as a link.

    Parameters
    ----------
    frame : DataFrame, array or dict of them
        From 2 to 100 channels, with at least 30 samples of each. Gaps are allowed. A dict holds several recordings.
    random_state : int, Generator or None
        The seed of the choice of the regressions' centres and, in a very long record, of their rows.
    level : float
        The expected share of false links among those that `links` lists.
    max_lag : int, optional
        The longest lag to test, in samples. By default it is a fifteenth of the record, up to 24 or two slow cycles.
    periods : sequence of float
        The lengths of any seasons in samples. Those that the dates suggest or the data shows are used without it.
    n_jobs : int
        The number of threads, or -1 for all cores. The result does not depend on it.

    Returns
    -------
    Drivers

    References
    ----------
    Granger (1969), Investigating causal relations by econometric models and cross-spectral methods, Econometrica 37.

    Examples
    --------
    >>> rain, noise = np.random.default_rng(0).standard_normal((2, 200))
    >>> found = pc.find_drivers(pd.DataFrame({"rain": rain, "river": np.roll(rain, 3) + noise}))
    >>> found.links[["cause", "effect", "sign", "lag"]].values.tolist()
    [['rain', 'river', '+', 3]]
    """
    level = check_real("level", level, above=0, at_most=0.5)
    max_lag = None if max_lag is None else check_count("max_lag", max_lag, maximum=MAX_LAG)
    given = [check_real("Each of the periods", each, at_least=2) for each in np.atleast_1d(periods).tolist()]
    unpacked = unpack_recordings(frame)[0]
    recordings, layouts = zip(*unpacked.values(), strict=True)
    names = pd.Index(layouts[0].columns if layouts[0].kind == "frame" else range(recordings[0].shape[1]))
    _check_channels(raw := np.concatenate(recordings), names)
    jumps = outlier_jumps(raw)
    outliers = sum(drop_outliers(each, jumps) for each in recordings)
    values, edges = np.concatenate(recordings), np.cumsum([0, *map(len, recordings)])
    spreads = centre_and_spread(values)[1]
    if len(moving := np.flatnonzero(spreads)) < 2:
        raise InputError("Drivers are found between two or more channels that vary, and the others are constant.")
    panel, tested = Panel(values[:, moving] / spreads[moving], edges, max_lag, as_seed(random_state)), names[moving]
    _check_steps(panel, tested)
    times = [layout.times(len(samples)) for samples, layout in unpacked.values()]
    with one_blas_thread():
        found = all_links(panel, _clock(times, given), level, n_jobs)
    pairs, labels = _ranked(found.table, tested), tested.tolist()
    in_step, together = (
        [(labels[a], labels[b]) for a, b in np.argwhere(np.triu(each))] for each in (found.in_step, found.together)
    )
    notes = pair_notes(pairs, level, in_step, together)
    notes += channel_notes(
        *(each.tolist() for each in (tested[found.determined], tested[found.closed], names[spreads == 0]))
    )
    notes += method_notes(panel, found.clock.periods, outliers)
    signal = pd.DataFrame(values, times[0], names) if None in unpacked else _stacked(unpacked, times, names)
    return Drivers(pairs, in_step, together, notes, signal, level, panel, found.clock, tested[found.closed].tolist())


def _stacked(
    unpacked: Mapping[Hashable, tuple[Array, Layout]], times: Sequence[pd.Index], names: pd.Index
) -> pd.DataFrame:
    frames = [pd.DataFrame(samples, index, names) for (samples, _), index in zip(unpacked.values(), times, strict=True)]
    return pd.concat(frames, keys=list(unpacked))


def _ranked(table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """The surest first, with names for the positions, and with Benjamini and Hochberg's q-values."""
    table = table.assign(weakness=-table["strength"].abs()).sort_values(["p_value", "weakness"], ignore_index=True)
    known = table["p_value"].dropna()
    adjusted = (known * len(known) / np.arange(1, len(known) + 1))[::-1].cummin().clip(upper=1)
    table = table.drop(columns="weakness")
    return table.assign(cause=names[table["cause"]], effect=names[table["effect"]], q_value=adjusted)


def _check_channels(values: Array, names: pd.Index) -> None:
    if len(names) < 2:
        raise InputError("Drivers are found between two or more channels, and this series has one.")
    check_count("The number of channels", len(names), maximum=MAX_CHANNELS)
    if names.has_duplicates:
        raise InputError(f"Two channels have the name {names[names.duplicated()].tolist()[0]!r}. Rename one.")
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    if counts.min() < MIN_SAMPLES:
        name = names.tolist()[counts.argmin()]
        raise InputError(f"The channel {name!r} has {counts.min()} samples, and the minimum is {MIN_SAMPLES}.")


def _check_steps(panel: Panel, names: pd.Index) -> None:
    if panel.max_lag and 2 * panel.max_lag > len(panel.longest):
        raise InputError(
            f"max_lag must be at most half of the longest recording, which has {len(panel.longest)} samples."
        )
    for channel, name in enumerate(names):
        if (count := len(panel.times(channel))) < _FEWEST_STEPS:
            raise InputError(
                f"Only {count} samples of the channel {name!r} directly follow another, and the minimum is "
                f"{_FEWEST_STEPS}. Leave that channel out, or resample to a longer step."
            )


def _clock(times: Sequence[pd.Index], periods: list[float]) -> SharedClock:
    """Recordings with times share one clock. Any others are taken to start together."""
    stamps = [each.to_timestamp() if isinstance(each, pd.PeriodIndex) else each for each in times]
    longest = max(stamps, key=len)
    step = (longest[-1] - longest[0]) / max(len(longest) - 1, 1)
    is_alike = len({(each.dtype.kind, getattr(each, "tz", None) is None) for each in stamps}) == 1
    starts = [round((each[0] - longest[0]) / step) if is_alike and step else 0 for each in stamps]
    steps = np.concatenate([start + np.arange(len(each)) for start, each in zip(starts, stamps, strict=True)])
    for length in [each / step for each in _CALENDAR] if isinstance(longest, pd.DatetimeIndex) else []:
        whole = length if length < 2 or not are_alike(length, round(length), len(longest)) else round(length)
        is_new = not any(are_alike(whole, each, len(longest)) for each in periods)
        periods += [float(whole)] if is_new and 2 <= whole <= np.ptp(steps) / _FEWEST_CYCLES else []
    return SharedClock(steps.astype(float), np.repeat(np.arange(len(times)), list(map(len, times))), tuple(periods))
