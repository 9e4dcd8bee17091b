"""phasecast reproduce coevolution"""

from pathlib import Path

from phasecast.base.checks import check_count
from phasecast.base.cluster import on_cluster
from phasecast.base.errors import InputError
from phasecast.base.files import replacing
from phasecast.cli.outputs import Flag, check_targets, notify
from phasecast.cli.workers import Cluster, Jobs

_RUNS, _QUICK_RUNS = 50, 3


def coevolution(
    *,
    out: Path,
    data: Path | None = None,
    quick: Flag = False,
    seed: int = 0,
    jobs: Jobs = -1,
    cluster: Cluster = None,
) -> None:
    """Rerun the island coevolution paper: Tables 1 to 5 and Figures 3 and 4, beside baselines and our default.

    Parameters
    ----------
    out
        The folder for tables.md, runs.csv and the figures. The tables also go to standard output.
    data
        The folder of mackey.txt, lorenz.txt, sunspot.txt and aci.txt. Without it, the first two are generated.
    quick
        3 runs a cell, not 50.
    seed
        The same seed gives the same tables.
    """
    check_count("--seed", seed, minimum=0)
    if out.exists() and not out.is_dir():
        raise InputError(f"--out names a folder, and {out} is a file.")

    from phasecast.base.parallel import check_jobs
    from phasecast.experiments.coevolution import perform_all, plan_runs
    from phasecast.experiments.coevolution_report import figures, tables
    from phasecast.experiments.coevolution_series import GENERATED_NOTE, generate_benchmarks, read_benchmarks
    from phasecast.tables import write_csv

    check_jobs(jobs)
    benchmarks = read_benchmarks(data) if data else generate_benchmarks()
    out.mkdir(parents=True, exist_ok=True)
    check_targets([out / "runs.csv", out / "tables.md"])
    if not data:
        notify(GENERATED_NOTE)
    with on_cluster(cluster):
        results = perform_all(plan_runs(benchmarks, _QUICK_RUNS if quick else _RUNS, seed), jobs)
    with replacing(out / "runs.csv") as file:
        write_csv(results, file)
    text = tables(results, benchmarks, "" if data else GENERATED_NOTE)
    with replacing(out / "tables.md") as file:
        file.write(text.encode())
    for name, figure in figures(results, benchmarks):
        with replacing(out / f"{name}.png") as file:
            figure.savefig(file, format="png")
    notify(f"Wrote the tables, {len(results):,} runs and the figures to {out}.")
    print(text, end="")
