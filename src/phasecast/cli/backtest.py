"""phasecast backtest"""

import json as json_format

from phasecast.base.checks import check_count
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, Exog, File, FileOptions
from phasecast.cli.models import DEFAULT_MODEL_OPTIONS, ModelOptions
from phasecast.cli.outputs import Flag, Output, check_targets, data_stream, notify
from phasecast.cli.reports import Report, writing_report


def backtest(
    file: File,
    /,
    *,
    horizon: int,
    origins: int = 50,
    level: float = 0.9,
    json: Flag = False,
    output: Output = None,
    report: Report = None,
    exog: Exog = None,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
    choice: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Fit on the first 70% of a series, and score forecasts of the rest beside the baselines.

    Writes the error at each lead, in standard deviations.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input.
    horizon
        The number of steps in each forecast.
    origins
        The number of forecasts.
    level
        The level of the intervals whose coverage is measured.
    json
        Write all results as JSON, in place of the CSV.
    """
    check_count("--horizon", horizon)
    check_targets([output, report], [file])

    import phasecast as pc
    from phasecast.tables import write_csv

    frame, drivers = reading.read_driven(file, exog or [])
    result = pc.backtest(choice.build(horizon), frame, horizon, exog=drivers, origins=origins, level=level)
    notify(str(result))
    with (
        writing_report(report, lambda: pc.report.backtest_page(result, frame, file, choice.jobs, drivers)),
        data_stream(output) as stream,
    ):
        if json:
            stream.write(json_format.dumps(result.to_dict(), indent=2).encode() + b"\n")
        else:
            write_csv(result.errors.reset_index(), stream)
