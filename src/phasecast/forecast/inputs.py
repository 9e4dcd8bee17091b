"""One series or a dict of recordings, with their covariates, as arrays."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from phasecast.base.arrays import Array, complete_rows
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.frames import as_pandas
from phasecast.base.series import Layout, Series, check_same_step, unpack
from phasecast.forecast import exogenous
from phasecast.forecast.origin import align_channels
from phasecast.models.protocol import MAX_CHANNELS, Model

# Several recordings of one system, by name, or a single series.
Data = Series | Mapping[Hashable, Series]


def by_name(data: Data) -> Mapping[Hashable, Series]:
    """Recordings by name; a single series has the name None."""
    data = as_pandas(data)  # an xarray dataset is a mapping too
    if isinstance(data, Mapping) and (not data or None in data):
        raise InputError("A dict of recordings needs at least one series, and a name other than None for each.")
    return data if isinstance(data, Mapping) else {None: data}


def unwrap(results: dict[Hashable, Series]) -> Any:
    """The inverse of `by_name`."""
    return results.get(None, results)


def with_exog(named: Mapping[Hashable, Any], exog: Data | None) -> Iterator[tuple[Hashable, Any, Series | None]]:
    """Each name, its value, and its covariates."""
    drivers = dict.fromkeys(named) if exog is None else by_name(exog)
    if not named.keys() <= drivers.keys():
        wanted = "one series" if None in named else f"a dict with the keys {list(named)}"
        raise InputError(f"exog must be {wanted}, like the data that it goes with.")
    return ((name, value, drivers[name]) for name, value in named.items())


def unpack_recordings(
    data: Data, exog: Data | None = None
) -> tuple[dict[Hashable, tuple[Array, Layout]], exogenous.Names]:
    """Each recording's samples and layout, and the covariates' names.

    The channels are in the order of the first recording, and followed by the covariates.
    """
    unpacked: dict[Hashable, tuple[Array, Layout]] = {}
    names: exogenous.Names = ()
    first: Layout | None = None
    for key, series, drivers in with_exog(by_name(data), exog):
        name = "the series" if key is None else f"recording {key!r}"
        series, drivers = exogenous.timed(series, drivers, first)
        if first is None:
            samples, first = unpack(series, name)
            signals, names = samples.shape[1], () if drivers is None else exogenous.covariate_names(drivers)
            check_count("The number of channels (columns)", signals + len(names), maximum=MAX_CHANNELS)
            drives = [exogenous.past(series, drivers, names, first)] if names else []
            unpacked[key] = np.hstack([samples, *drives]) if drives else samples, first
        else:
            unpacked[key] = unpack_like(series, drivers, first, signals, names, name)
    return unpacked, names


def unpack_like(
    series: Series,
    exog: Series | None,
    like: Layout,
    signals: int,
    names: exogenous.Names,
    name: str,
    spare_rows: bool = False,
) -> tuple[Array, Layout]:
    """Another stretch of a known system: its samples in the known order, followed by its covariates, and its layout."""
    samples, layout = unpack(series, name, like)
    check_same_step(layout, like, len(samples), name)
    samples = align_channels(samples, layout.columns, like.columns, signals, name)
    return np.hstack([samples, exogenous.past(series, exog, names, layout, spare_rows)]) if names else samples, layout


def check_channels(models: Sequence[Model], channels: int) -> None:
    if unable := [model for model in models if channels > model.max_channels]:
        raise InputError(
            f"The number of channels (columns) is {channels:,}, and the model {unable[0].family!r} takes at most "
            f"{unable[0].max_channels}. AutoForecaster with its own choice takes {MAX_CHANNELS:,}."
        )


def check_length(recordings: list[Array], minimum: int) -> None:
    complete = [complete_rows(samples) for samples in recordings]
    count = sum(map(np.count_nonzero, complete))
    if count < minimum and recordings[0].shape[1] > 1 and len(whole := np.concatenate(recordings)) >= minimum:
        emptiest = int((gaps := np.isnan(whole).sum(axis=0)).argmax())
        raise InputError(
            f"Only {count} samples are complete in every channel, and the minimum is {minimum}. Channel {emptiest + 1} "
            f"has the most gaps, {gaps[emptiest]:,}. Leave out the emptiest channels, or fill their gaps."
        )
    if count < minimum:
        channels = recordings[0].shape[1]
        hint = f" It has {channels:,} channels: if those are its times, transpose it." * (channels > minimum)
        raise InputError(
            f"The series is too short: it has {count} complete samples, and the minimum is {minimum}.{hint}"
        )
    steps = sum(int(np.count_nonzero(flags[1:] & flags[:-1])) for flags in complete)
    if steps < minimum // 2:
        raise InputError(
            f"Only {steps} samples directly follow another, and the minimum is {minimum // 2}. "
            "Use a fuller stretch or, if the signal changes little between its samples, a longer step."
        )
