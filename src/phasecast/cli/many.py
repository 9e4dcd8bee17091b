"""phasecast forecast --id: a model for each series of a long table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phasecast.base.cluster import ClusterError, on_cluster
from phasecast.base.errors import InputError
from phasecast.base.files import is_stream
from phasecast.cli.inputs import FileOptions
from phasecast.cli.models import ModelOptions
from phasecast.cli.outputs import data_stream, notify

PARTIAL_SUCCESS = 3


def forecast_each(
    file: str,
    id: str,
    horizon: int,
    asked: dict[str, Any],
    exog: list[str],
    output: Path | None,
    checkpoint: Path | None,
    cluster: str | None,
    reading: FileOptions,
    choice: ModelOptions,
) -> int:
    """Returns the exit status. `asked` holds the options of `forecast_many` that choose its columns."""
    if checkpoint is None and output is not None and str(output) != "-" and not is_stream(output):
        checkpoint = output.with_name(f"{output.name}.progress")
    with _naming(checkpoint), on_cluster(cluster):
        from phasecast.forecast.many import forecast_many
        from phasecast.tables import describe_series, read_long_table, write_csv

        series = read_long_table(file, id, **reading.including(exog).keywords())
        frames = [frame for frame in series.values() if not isinstance(frame, InputError)]
        if frames:
            notify(f"Read {len(series):,} series. The first that is readable is {describe_series(frames[0])}.")
        for note in dict.fromkeys(note for frame in frames for note in frame.attrs["notes"]):
            notify(note)
        covariates = list(frames[0].columns[-len(exog) :]) if exog and frames else None
        result = forecast_many(
            series,
            "id" if id.isdigit() else id,
            horizon=horizon,
            **asked,
            exog=covariates,
            model=choice.build(horizon),
            checkpoint=checkpoint,
            n_jobs=choice.jobs,
        )
    notify(str(result))
    if not result.forecasts.empty:
        with data_stream(output) as stream:
            write_csv(result.forecasts, stream)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    if result.forecasts.empty:
        raise InputError("No series could be forecast.")
    return PARTIAL_SUCCESS if result.failures else 0


@contextmanager
def _naming(checkpoint: Path | None) -> Iterator[None]:
    """When the cluster fails, say where the finished work is."""
    try:
        yield
    except ClusterError:
        if checkpoint:
            notify(f"The finished series are kept in {checkpoint}, and the same command does the rest.")
        raise
