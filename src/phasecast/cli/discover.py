"""phasecast discover and phasecast denoise"""

import json as json_format
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from phasecast.base.checks import check_real
from phasecast.base.errors import InputError
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions, check_exog
from phasecast.cli.outputs import Flag, Output, check_targets, notify, write_table
from phasecast.cli.reports import Report, writing_report

if TYPE_CHECKING:
    import pandas as pd

    from phasecast.discovery.system import DynamicalModel

Inputs = Annotated[
    list[str] | None,
    Parameter(negative=(), help="The name of a column that is an input or a parameter. Repeat it for several."),
]


@Parameter(name="*", group=Group("The search"), negative=())
@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    dt: float | None = None
    "The sampling step, where the file has no times."

    hidden: int | Literal["auto"] = "auto"
    "The number of variables that are not measured."

    term: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    'A further candidate, such as "x*sin(y)". Repeat it for several.'

    seed: int = 0
    "Chooses the guesses at hidden variables."

    jobs: int = -1
    "The number of cores to use; -1 is all. The result does not depend on it."

    def discover(self, signals: Any, inputs: Any) -> DynamicalModel:
        import phasecast as pc

        dt = None if self.dt is None else check_real("--dt", self.dt, above=0)
        return pc.discover(signals, dt, inputs, self.hidden, self.term, self.seed, n_jobs=self.jobs)


DEFAULT_SEARCH_OPTIONS = SearchOptions()


def discover(
    file: File,
    /,
    *,
    exog: Inputs = None,
    id: str | None = None,
    latex: Flag = False,
    json: Flag = False,
    report: Report = None,
    save: Path | None = None,
    search: SearchOptions = DEFAULT_SEARCH_OPTIONS,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Find the equations behind a record, or say that none fit.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input. Without --column, all its columns are read.
    id
        The column that names each row's recording, where the file holds several of one system.
    latex
        Write the equations as LaTeX.
    json
        Write the results as JSON.
    save
        Write the equations to this file, for forecast --load and denoise --load.
    """
    if latex and json:
        raise InputError("Choose one of --latex and --json.")
    if str(save) == "-":
        raise InputError("--save needs the name of a file.")
    check_targets([report, save], [file])

    import phasecast as pc

    signals, inputs = (
        _read(file, exog or [], reading) if id is None else _read_recordings(file, id, exog or [], reading)
    )
    system = search.discover(signals, inputs)
    if latex:
        notify("\n".join(system.notes()))
    with writing_report(report, lambda: pc.report.discovery_page(system, signals, file)):
        if json:
            print(json_format.dumps(system.to_dict(), indent=2), flush=True)
        elif system.has_law or not latex:
            print(system.to_latex() if latex else system, flush=True)
        if save:
            system.save(save)


def denoise(
    file: File,
    /,
    *,
    output: Output = None,
    exog: Inputs = None,
    load: Path | None = None,
    states: Flag = False,
    search: SearchOptions = DEFAULT_SEARCH_OPTIONS,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Remove the noise from a record and fill its gaps, by the equations behind it.

    Parameters
    ----------
    file
        The file that holds the series, or - for standard input.
    load
        Use the equations that discover has saved.
    states
        Add a column for each hidden variable.
    """
    check_targets([output], [file, load])
    if load and search != SearchOptions(jobs=search.jobs):
        raise InputError("--load searches for nothing, so it cannot be combined with --dt, --hidden, --term or --seed.")

    import phasecast as pc

    saved = pc.load(load) if load else None
    if load and not isinstance(saved, pc.DynamicalModel):
        raise InputError(f"{load} holds no equations: its model is of the class {type(saved).__name__}.")
    signals, inputs = _read(file, exog or (saved.inputs if saved else []), reading)
    system = saved or search.discover(signals, inputs)
    table = system.smooth(signals, inputs, hidden=states)
    notify(str(system))
    write_table(table.reset_index(names=table.index.name or "time", allow_duplicates=True), output)


def _with_inputs(reading: FileOptions, exog: list[str]) -> FileOptions:
    return replace(reading, column=list(dict.fromkeys([*reading.column, *exog]))) if reading.column else reading


def _split(frame: pd.DataFrame, exog: list[str]) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    check_exog(frame, exog)
    if frame.shape[1] == len(set(exog)):
        raise InputError("There is no signal beside the columns of --exog.")
    return frame.drop(columns=exog), frame[list(dict.fromkeys(exog))] if exog else None


def _read(file: str, exog: list[str], reading: FileOptions) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    return _split(_with_inputs(reading, exog).read(file, uneven=True, all_columns=True), exog)


def _read_recordings(file: str, id: str, exog: list[str], reading: FileOptions) -> tuple[Any, Any]:
    signals, inputs = {}, {}
    for name, frame in _with_inputs(reading, exog).read_recordings(file, id).items():
        signals[name], inputs[name] = _split(frame, exog)
    return signals, inputs if exog else None
