"""phasecast memory"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import App

from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.files import locked
from phasecast.cli.inputs import DEFAULT_FILE_OPTIONS, File, FileOptions
from phasecast.cli.outputs import Output, check_targets, notify, write_table
from phasecast.cli.workers import Jobs

if TYPE_CHECKING:
    import pandas as pd

    from phasecast.conceptor import ConceptorMemory

UNKNOWN = "unknown"

memory = App(name="memory", help="Store patterns in one network, and regenerate, recall and recognise them.")


@memory.command
def add(
    memory: Path,
    file: File,
    /,
    *,
    name: str,
    units: int | None = None,
    topology: Literal["random", "ring", "cortex", "phase-space"] | None = None,
    seed: int | None = None,
    jobs: Jobs = -1,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Store a pattern. One that the network cannot regenerate is refused, and the memory stays as it was.

    Parameters
    ----------
    memory
        The memory's file. It is made if it does not exist.
    file
        The file that holds the pattern, or - for standard input.
    name
        What to call the pattern.
    units
        The size of a new memory: 500 unless given, which holds at least five measured signals.
    topology
        The links of a new memory: random unless given.
    seed
        The seed of a new memory: 0 unless given.
    """
    if str(memory) == "-":
        raise InputError("A memory is a file, so it cannot be -. The order is MEMORY FILE.")
    check_targets([memory], [file])
    if name == UNKNOWN:
        raise InputError(f"{UNKNOWN!r} marks the stretches that fit no pattern. Choose another name.")

    from phasecast.conceptor import ConceptorMemory

    given = {"--units": ("units", units), "--topology": ("topology", topology), "--seed": ("random_state", seed)}
    with locked(memory):
        model = _open(memory) if memory.exists() else ConceptorMemory()
        for option, (parameter, value) in given.items():
            if value is not None and value != (made_with := getattr(model, parameter)):
                if model.names:
                    raise InputError(f"{memory} was made with {option} {made_with}, which cannot change.")
                model.set_params(**{parameter: value})
        quota, stored_jobs = model.quota, model.n_jobs
        model.set_params(n_jobs=jobs).add(name, reading.read(file)).set_params(n_jobs=stored_jobs).save(memory)
    notify(f"Stored {name!r}: {model.explain(name)}. Quota: {quota:.0%} before, {model.quota:.0%} now.")


@memory.command(name="list")
def list_patterns(memory: Path, /, *, output: Output = None) -> None:
    """List the patterns: how each is regenerated, its share of the state space, and its fidelity."""
    check_targets([output], [memory])
    model = _open(memory)
    notify(f"Patterns: {len(model.names)}. Quota: {model.quota:.0%} of {model.units} units.")
    write_table(model.summary().round(4), output)


@memory.command
def generate(memory: Path, /, *names: str, steps: int, output: Output = None) -> None:
    """Regenerate a pattern, or morph between several.

    Parameters
    ----------
    names
        NAME, or NAME=WEIGHT for each pattern of a morph.
    steps
        The number of samples.
    """
    check_count("--steps", steps)
    check_targets([output], [memory])
    model = _open(memory)
    known, weights = {str(name): name for name in model.names}, {}
    if not names:
        raise InputError(f"Name a pattern. {memory} holds {', '.join(map(repr, known))}.")
    for entry in names:
        name, _, weight = (entry, "", "1") if entry in known or "=" not in entry else entry.rpartition("=")
        if known.get(name, name) in weights:
            raise InputError(f"{name!r} is given twice. Give each pattern once, as NAME=WEIGHT.")
        try:
            weights[known.get(name, name)] = float(weight)
        except ValueError:
            raise InputError(f"The weight in {entry!r} must be a number, as in {name}=0.5.") from None
    write_table(_table(model.generate(weights, steps), "step"), output)


@memory.command
def recall(
    memory: Path, file: File, /, *, steps: int, output: Output = None, reading: FileOptions = DEFAULT_FILE_OPTIONS
) -> None:
    """Continue the pattern behind a cue from its last sample.

    Parameters
    ----------
    file
        The file that holds the cue, or - for standard input.
    steps
        The number of samples.
    """
    check_count("--steps", steps)
    check_targets([output], [memory, file])
    write_table(_table(_open(memory).recall(reading.read(file), steps), "time"), output)


@memory.command
def recognize(
    memory: Path,
    file: File,
    /,
    *,
    window: int | None = None,
    output: Output = None,
    reading: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Say which pattern a recording is, or "unknown" where its novelty is above 1.

    Parameters
    ----------
    file
        The file that holds the recording, or - for standard input.
    window
        Label each run of this many samples, rather than the whole. A few periods is a good length.
    """
    check_targets([output], [memory, file])
    table = _open(memory).regimes(reading.read(file), window)
    table["pattern"] = [UNKNOWN if name is None else name for name in table["pattern"]]
    shares = table["pattern"].value_counts(normalize=True)
    notify(f"Found: {', '.join(f'{name!r} {share:.0%}' for name, share in shares.items())}.")
    write_table(table.drop(columns="nearest").round({"novelty": 3}), output)


def _open(path: Path) -> ConceptorMemory:
    from phasecast.conceptor import ConceptorMemory
    from phasecast.loading import load

    model = load(path)
    if not isinstance(model, ConceptorMemory):
        raise InputError(f"{path} holds a {type(model).__name__}, which is not a memory.")
    return model


def _table(series: object, time: str) -> pd.DataFrame:
    """A series of any kind, with its index as the first column."""
    import pandas as pd

    frame = pd.DataFrame(series)
    if frame.columns.tolist() == [0]:
        frame.columns = ["value"]
    return frame.rename_axis(frame.index.name or time).reset_index(allow_duplicates=True)
