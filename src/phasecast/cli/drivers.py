"""phasecast drivers"""

import json as json_format
from typing import Annotated

from cyclopts import Parameter

from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.outputs import Flag, Output, check_targets, write_table
from phasecast.cli.reports import Report, writing_report
from phasecast.cli.workers import Jobs


def drivers(
    file: File,
    /,
    *,
    id: str | None = None,
    level: float = 0.05,
    max_lag: int | None = None,
    period: Annotated[list[float] | None, Parameter(negative=())] = None,
    json: Flag = False,
    output: Annotated[Output, Parameter(help="Also write the tests of all pairs to this file, as CSV.")] = None,
    report: Report = None,
    seed: int = 0,
    jobs: Jobs = -1,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Find which signal drives which, with the strength, sign, lag and p-value of each direct link.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input. All of its signals are read.
    id
        The column that names the recordings, where the file holds several.
    level
        The expected share of false links among those that are listed.
    max_lag
        The longest lag to test, in samples.
    period
        The length of a season in samples, if neither the dates nor the data show it. Repeat it for several.
    json
        Write the results as JSON, with the tests of all pairs.
    seed
        Chooses the centres of the regressions and, in a very long record, their rows.
    """
    check_targets([output, report], [file])

    import phasecast as pc

    frame = reading.read_recordings(file, id) if id else reading.read(file, all_columns=True)
    result = pc.find_drivers(frame, seed, level=level, max_lag=max_lag, periods=period or (), n_jobs=jobs)
    with writing_report(report, lambda: pc.report.drivers_page(result, frame, file)):
        if output:
            write_table(result.pairs, output)
        if str(output) != "-":
            print(json_format.dumps(result.to_dict(), indent=2) if json else result, flush=True)
