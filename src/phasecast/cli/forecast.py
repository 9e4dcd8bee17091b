"""phasecast forecast"""

from pathlib import Path

from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.models import DEFAULT_MODEL_OPTIONS, ModelOptions
from phasecast.cli.outputs import Output, check_targets, data_stream, notify


def forecast(
    file: File,
    /,
    *,
    horizon: int,
    level: float = 0.9,
    output: Output = None,
    save: Path | None = None,
    load: Path | None = None,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
    choice: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Forecast a series, with intervals.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input.
    horizon
        The number of steps to forecast.
    level
        The probability that a future value lies between lower and upper.
    save
        Write the fitted model to this file.
    load
        Use this saved model. FILE is then the history to continue, and nothing is refitted.
    """
    check_count("--horizon", horizon)
    check_real("--level", level, above=0, below=1)
    check_targets([output, save], [file, load])
    if load and choice != ModelOptions(jobs=choice.jobs):
        raise InputError(
            "--load refits nothing, so it cannot be combined with --model, --objective, --budget or --seed."
        )

    import phasecast as pc
    from phasecast.forecast.contract import MAX_HORIZON
    from phasecast.tables import forecast_table, write_csv

    check_count("--horizon", horizon, maximum=MAX_HORIZON)
    model = pc.load(load) if load else choice.build(horizon)
    if not isinstance(model, pc.Forecaster):
        raise InputError(f"{load} holds a {type(model).__name__}, which is not a forecaster.")
    frame = reading.read(file)
    if not load:
        model.fit(frame)
    table = forecast_table(model.predict(horizon, frame), *model.predict_interval(horizon, level, frame))
    notify(model.summary())
    with data_stream(output) as stream:
        write_csv(table, stream)
        stream.flush()
        if save:
            model.save(save)
