"""phasecast anomalies and phasecast segment"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from phasecast.base.errors import InputError
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.outputs import Output, check_targets, notify, write_table
from phasecast.cli.reports import Report, writing_report
from phasecast.cli.workers import Jobs


def anomalies(
    file: File,
    /,
    *,
    normal: File | None = None,
    normal_until: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    load: Path | None = None,
    false_alarm_rate: float | None = None,
    top: int | None = None,
    output: Output = None,
    scores: Path | None = None,
    report: Report = None,
    save: Path | None = None,
    seed: int = 0,
    jobs: Jobs = -1,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """List the stretches of a signal that are unlike its normal behaviour, the oddest first.

    Without a normal record, each stretch is compared with the rest of the file.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input. All of its signals are read.
    normal
        A file in which the signal is normal. --start and --stop do not apply to it.
    normal_until
        The signal is normal up to this time, and is searched after it. Without a time column, rows count from 0.
    load
        A detector that --save has written, in place of a normal record.
    false_alarm_rate
        The false alarms to expect for each sample: 0.00001 unless given.
    top
        List so many of the oddest stretches, whether they pass the threshold or not.
    scores
        Also write each sample's score to this file.
    save
        Also write the detector to this file.
    seed
        Chooses the normal windows to keep.
    """
    if sum(given is not None for given in (normal, normal_until, load)) > 1:
        raise InputError("Give only one of --normal, --normal-until and --load.")
    if load and (false_alarm_rate is not None or seed):
        raise InputError("--load learns nothing, so it cannot be combined with --false-alarm-rate or --seed.")
    if file == normal == "-" or ("-" in (str(scores), str(save))):
        raise InputError(
            "Standard input holds one series, and standard output the anomalies. Name a file for the other."
        )
    check_targets([output, scores, report, save], [file, normal, load])

    import phasecast as pc
    from phasecast.tables.grid import up_to

    frame, history = reading.read(file, all_columns=True), None
    detector = pc.load(load) if load else pc.AnomalyDetector(random_state=seed)
    if not isinstance(detector, pc.AnomalyDetector):
        raise InputError(f"{load} holds a {type(detector).__name__}, which is not a detector.")
    detector.set_params(n_jobs=jobs, **({} if false_alarm_rate is None else {"false_alarm_rate": false_alarm_rate}))
    if normal_until is not None:
        is_normal = up_to(frame.index, normal_until, "normal-until")
        history, frame = frame[is_normal], frame[~is_normal]
        detector.fit(history)
    elif normal is not None:
        detector.fit(replace(reading, start=None, stop=None).read(normal, all_columns=True))
    elif save and not load:
        detector.fit(frame)
    findings = detector.findings(frame, history, top=top)
    notify(f"{findings.finding} {findings.basis}")
    with writing_report(report, lambda: pc.report.anomaly_page(findings, frame, file)):
        if save:
            detector.set_params(n_jobs=1).save(save)
        if scores:
            write_table(
                findings.scores.round(4).rename_axis(frame.index.name or "time").reset_index(allow_duplicates=True),
                scores,
            )
        write_table(findings.stretches.round({"score": 3}), output)


def segment(
    file: File,
    /,
    *,
    regimes: int | None = None,
    output: Output = None,
    report: Report = None,
    seed: int = 0,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Find where a signal changes its behaviour, and list its segments. A regime that returns keeps its number.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input. All of its signals are read.
    regimes
        The most regimes to tell apart.
    seed
        Chooses the states and features that are compared.
    """
    check_targets([output, report], [file])

    import phasecast as pc

    frame = reading.read(file, all_columns=True)
    result = pc.segment(frame, seed, regimes=regimes)
    notify(result.finding)
    with writing_report(report, lambda: pc.report.segmentation_page(result, frame, file)):
        write_table(result.segments.round({"separation": 1}), output)
