"""phasecast forecast"""

from pathlib import Path

from phasecast.base.checks import check_count, check_real
from phasecast.base.errors import InputError
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.models import DEFAULT_MODEL_OPTIONS, ModelOptions
from phasecast.cli.outputs import Output, check_targets, data_stream, notify
from phasecast.cli.reports import Report, writing_report


def forecast(
    file: File,
    /,
    *,
    horizon: int,
    level: float = 0.9,
    output: Output = None,
    report: Report = None,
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
    check_targets([output, report, save], [file, load])
    if load and (save or choice != ModelOptions(jobs=choice.jobs)):
        raise InputError(
            "--load refits nothing, so it cannot be combined with --save, --model, --objective, --budget or --seed."
        )

    import phasecast as pc
    from phasecast.base.model_file import write_model
    from phasecast.forecast.fitted import MAX_HORIZON
    from phasecast.loading import load_fitted
    from phasecast.tables import forecast_table, write_csv

    check_count("--horizon", horizon, maximum=MAX_HORIZON)
    frame = reading.read(file)
    model = load_fitted(load) if load else choice.build(horizon).fit(frame)
    table = forecast_table(model.predict(horizon, frame), *model.predict_interval(horizon, level, frame))
    notify(model.summary())
    with (
        writing_report(report, lambda: pc.report.forecast_page(model, frame, horizon, level, file, choice.jobs)),
        data_stream(output) as stream,
    ):
        write_csv(table, stream)
        stream.flush()
        if save:
            write_model(model, save)
