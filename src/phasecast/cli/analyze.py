"""phasecast analyze"""

import json as json_format

from phasecast.base.checks import check_real
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.outputs import Flag, check_targets
from phasecast.cli.reports import Report, writing_report


def analyze(
    file: File,
    /,
    *,
    dt: float | None = None,
    delay: int | None = None,
    dimension: int | None = None,
    json: Flag = False,
    report: Report = None,
    seed: int = 0,
    jobs: int = -1,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Say whether a signal is chaotic, and how far ahead it can be predicted.

    Where the times are uneven, look for periods instead.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input.
    dt
        The sampling step, where the file has no times.
    delay
        The embedding delay in samples, in place of the estimate.
    dimension
        The embedding dimension, in place of the estimate.
    json
        Write the results as JSON.
    seed
        Chooses the surrogates.
    jobs
        The number of cores to use; -1 is all. The result does not depend on it.
    """
    if dt is not None:
        check_real("--dt", dt, above=0)
    check_targets([report], [file])

    import phasecast as pc

    frame = reading.read(file, uneven=True)
    result = pc.analyze(frame, dt, delay=delay, dimension=dimension, random_state=seed, n_jobs=jobs)
    with writing_report(report, lambda: pc.report.analysis_page(result, frame, file)):
        print(json_format.dumps(result.to_dict(), indent=2) if json else result, flush=True)
