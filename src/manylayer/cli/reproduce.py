"""`manylayer reproduce`: the papers' figures beside ours."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manylayer.cli.arguments import Jobs, Scheduler
from manylayer.cli.terminal import console, say, tell

if TYPE_CHECKING:
    from collections.abc import Iterable

    from rich.table import Table

    from manylayer.papers.experiment import Experiment, Results

QUICK = "A quick run shrinks the problems, so its figures do not compare with the paper's."


def reproduce(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="An experiment, or all. With none, it lists them."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The folder for JSON and plots.")
    ] = Path("results"),
    quick: Annotated[
        bool, typer.Option("--quick", help="Use one seed and small problems, to take seconds.")
    ] = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Run the papers' experiments.

    Each prints the paper's figures beside ours, which are the mean and range over several seeds,
    and writes them with its plots.
    """
    from manylayer.cli.progress import progress
    from manylayer.papers.catalogue import EXPERIMENTS, select
    from manylayer.papers.experiment import Bench
    from manylayer.papers.saving import prepare_folder, save
    from manylayer.parallel import Workers

    if name is None:
        console().print(_listing(EXPERIMENTS))
        return
    chosen = select(name)
    with Workers(jobs, scheduler) as workers:
        for experiment in chosen:
            prepare_folder(out, experiment)
        if quick:
            tell(QUICK)
        for experiment in chosen:
            with progress(experiment.name) as report:
                results = experiment.run(Bench(quick, workers, report))
            if experiment is not chosen[0]:
                say("")
            console().print(f"{experiment.name}: {experiment.summary}", style="name")
            console().print(_findings(results))
            paths = save(out, experiment, results, quick=quick)
            console().print(f"Wrote to {out}: {', '.join(path.name for path in paths)}")


def _listing(experiments: "Iterable[Experiment]") -> "Table":
    from rich.table import Column, Table

    table = Table.grid(Column(style="name", no_wrap=True), Column(), padding=(0, 2))
    for experiment in experiments:
        table.add_row(experiment.name, experiment.summary)
    return table


def _findings(results: "Results") -> "Table":
    from rich.table import Column, Table

    columns = (Column(header, overflow="fold") for header in ("", "paper", "ours"))
    table = Table(*columns, box=None, pad_edge=False, header_style="layer")
    for subject, findings in results.findings.items():
        table.add_row(subject, style="name")
        for finding in findings:
            table.add_row(f"  {finding.measure}", finding.paper, finding.ours)
    return table
