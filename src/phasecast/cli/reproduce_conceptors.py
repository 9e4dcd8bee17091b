"""phasecast reproduce conceptors"""

from pathlib import Path

from phasecast.base.checks import check_count
from phasecast.base.cluster import on_cluster
from phasecast.cli.outputs import Flag, notify
from phasecast.cli.workers import Cluster, Jobs


def conceptors(
    *, out: Path, quick: Flag = False, seeds: int | None = None, jobs: Jobs = -1, cluster: Cluster = None
) -> None:
    """Table 2 and Figures 2 to 10 of Xu, Zhong and Zhang (2019), as CSV files and pictures.

    Parameters
    ----------
    out
        The folder to write to. It is made if it does not exist.
    quick
        Use two seeds and coarser sweeps. The figures are then only a sketch.
    seeds
        The number of independent repeats: 10 unless given, or 2 with --quick.
    """
    repeats = check_count("--seeds", (2 if quick else 10) if seeds is None else seeds, minimum=2, maximum=1000)

    from phasecast.base.files import replacing
    from phasecast.base.parallel import check_jobs
    from phasecast.experiments.conceptor_figures import draw
    from phasecast.experiments.conceptor_paper import reproduce, verdict
    from phasecast.tables import write_csv

    check_jobs(jobs)
    out.mkdir(parents=True, exist_ok=True)
    with on_cluster(cluster):
        tables = reproduce(repeats, quick, jobs)
    for name, table in tables.items():
        with replacing(out / f"{name}.csv") as file:
            write_csv(table, file)
    for name, figure in draw(tables).items():
        with replacing(out / f"{name}.png") as file:
            figure.savefig(file, format="png")
    print(tables["table2"].to_string(index=False, na_rep="", float_format="{:.3g}".format))
    notify(f"{verdict(tables['table2'])}\nThe tables and figures are in {out}.")
