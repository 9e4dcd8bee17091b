"""phasecast forecast"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, Exog, File, FileOptions
from phasecast.cli.many import forecast_each
from phasecast.cli.models import DEFAULT_MODEL_OPTIONS, ModelOptions
from phasecast.cli.outputs import Output, check_targets, data_stream, notify
from phasecast.cli.reports import Report, writing_report
from phasecast.cli.workers import Cluster

if TYPE_CHECKING:
    from phasecast.discovery.system import DynamicalModel
    from phasecast.forecast.forecaster import Forecaster

Level = Annotated[float | None, Parameter(allow_leading_hyphen=True)]


def forecast(
    file: File,
    /,
    *,
    horizon: int,
    level: float = 0.9,
    quantile: Annotated[list[float] | None, Parameter(negative=())] = None,
    paths: int = 0,
    above: Level = None,
    below: Level = None,
    output: Output = None,
    report: Report = None,
    save: Path | None = None,
    load: Path | None = None,
    exog: Exog = None,
    id: str | None = None,
    checkpoint: Path | None = None,
    cluster: Cluster = None,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
    choice: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> int:
    """Forecast a series, with intervals and, on request, quantiles, paths and the chance of crossing a level.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input.
    horizon
        The number of steps to forecast.
    level
        The probability that a future value lies between lower and upper.
    quantile
        Add a column with the value that each future one is below with this probability. It may be repeated.
    paths
        Add a column for each of so many possible futures.
    above
        Add a column with the chance that the series has risen above this level by each step.
    below
        Add a column with the chance that it has fallen below this level by each step.
    save
        Write the fitted model to this file.
    load
        Use this saved model, or these saved equations. FILE is then the history to continue, and nothing is refitted.
    id
        The column that names each row's series. Each series gets its own model, and one that fails costs no other:
        the exit status is then 3.
    checkpoint
        With --id, the file that lets a stopped run resume: by default the output's name with .progress added.
    """
    check_count("--horizon", horizon)
    check_real("--level", level, above=0, below=1)
    check_count("--paths", paths, minimum=0)
    for share in quantile or []:
        check_real("--quantile", share, above=0, below=1)
    asked: dict[str, Any] = {
        "level": level,
        "quantiles": quantile or (),
        "paths": paths,
        "above": above,
        "below": below,
    }
    check_targets([output, report, save, checkpoint], [file, load])
    if load and (save or choice != ModelOptions(jobs=choice.jobs, bounds=choice.bounds, seed=choice.seed)):
        raise InputError(
            "--load refits nothing, so it cannot be combined with --save, --model, --objective or --budget."
        )
    if "-" in map(str, (save, checkpoint)):
        raise InputError("--save and --checkpoint need the name of a file.")
    if id is not None:
        if report or save or load:
            raise InputError("--report, --save and --load are for one series, so they cannot be combined with --id.")
        return forecast_each(file, id, horizon, asked, exog or [], output, checkpoint, cluster, reading, choice)
    if cluster or checkpoint:
        raise InputError("--cluster and --checkpoint are for many series, so they need --id.")

    import phasecast as pc
    from phasecast.base.model_file import write_model
    from phasecast.forecast.forecaster import MAX_HORIZON
    from phasecast.forecast.long_form import Fields, forecast_table
    from phasecast.tables import write_csv

    check_count("--horizon", horizon, maximum=MAX_HORIZON)
    fields = Fields(**asked, seed=choice.seed)
    saved = _loaded(load, choice.bounds) if load else None
    if saved is not None and not isinstance(saved, pc.Forecaster):
        exog = exog or saved.inputs
        if not reading.column and len(saved.columns) + len(exog) > 1:
            reading = replace(reading, column=list(map(str, saved.columns)) or None)
    frame, drivers = reading.read_driven(file, exog or [])
    if drivers is not None and len(drivers) - len(frame) < horizon:
        raise InputError(
            f"--exog must be known for the {horizon} steps to forecast, in rows where the signal is empty. "
            f"The file has {len(drivers) - len(frame)} such rows at its end."
        )
    model = saved or choice.build(horizon).fit(frame, drivers)
    table = forecast_table(fields.of(model, horizon, frame, drivers))
    notify(model.summary(horizon, frame, drivers) if isinstance(model, pc.Forecaster) else str(model))
    with (
        writing_report(
            report, lambda: pc.report.forecast_page(model, frame, horizon, level, file, choice.jobs, drivers)
        ),
        data_stream(output) as stream,
    ):
        write_csv(table, stream)
        stream.flush()
        if save:
            write_model(model, save)
    return 0


def _loaded(path: Path, bounds: tuple[float, float] | None) -> Forecaster | DynamicalModel:
    import phasecast as pc

    saved = pc.load(path)
    if not isinstance(saved, pc.Forecaster | pc.DynamicalModel):
        raise InputError(f"{path} holds no forecaster: its model is of the class {type(saved).__name__}.")
    if bounds:
        if isinstance(saved, pc.DynamicalModel):
            raise InputError(f"{path} holds equations, which take no --bounds.")
        saved.preprocessing_ = replace(saved.preprocessing_, limits=saved.preprocessing_.limits.within(bounds))
    return saved
