"""phasecast simulate"""

import inspect
from typing import Literal

from phasecast.base.errors import InputError
from phasecast.cli.outputs import Output, check_targets, data_stream

SystemName = Literal[
    "lorenz", "lorenz16", "mackey-glass", "rossler", "henon", "logistic", "brownian", "white-noise", "mixed-sines"
]


def simulate(
    system: SystemName, /, *, samples: int, dt: float | None = None, seed: int = 0, output: Output = None
) -> None:
    """Write a series of a known system as CSV.

    Parameters
    ----------
    system
        lorenz has the parameters 10, 28, 8/3, and lorenz16 has 16, 45.92, 4.
    samples
        The number of rows.
    dt
        The sampling step of a flow: by default 0.01 for Lorenz, 0.1 for Rössler and 1 for Mackey-Glass.
    seed
        Chooses the start, or the noise.
    """
    check_targets([output])

    import pandas as pd

    from phasecast.base.timeline import Timeline
    from phasecast.systems import SYSTEMS
    from phasecast.tables import write_csv

    generate = SYSTEMS[system]
    step = inspect.signature(generate).parameters.get("dt")
    if step is None and dt is not None:
        raise InputError(f"{system} has no sampling step. Leave out --dt.")
    options = {} if step is None else {"dt": step.default if dt is None else dt}
    values = generate(samples, random_state=seed, **options).reshape(samples, -1)
    table = pd.DataFrame(values, columns=list("xyz"[: values.shape[1]]))
    table.insert(0, "time", Timeline("number", 0, options.get("dt", 1)).labels(0, samples))
    with data_stream(output) as stream:
        write_csv(table, stream)
