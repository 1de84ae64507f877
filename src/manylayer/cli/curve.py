"""`manylayer curve`: how many labelled rows the targets need."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from manylayer.cli.arguments import Data, Ignore, Jobs, Scheduler, Seed, Targets, protect
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say, tell


@reading_options()
def curve(
    data: Data,
    targets: Targets,
    ignore: Ignore = None,
    accuracy: Annotated[
        float, typer.Option(metavar="A", help="The share of unseen rows to get right.")
    ] = 0.95,
    confidence: Annotated[
        float, typer.Option(metavar="C", help="How sure the answer must be.")
    ] = 0.95,
    criterion: Annotated[
        Literal["mean", "single"],
        typer.Option(help="Whether the mean of training runs must reach the goal, or each one."),
    ] = "mean",
    whole_row: Annotated[
        bool, typer.Option("--whole-row", help="Count a row only if all its targets are right.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="X", help="Count a number as right within X, instead of by R2."),
    ] = None,
    r2: Annotated[
        float | None,
        typer.Option("--r2", metavar="R", help="The goal for numbers, if it is not to be A."),
    ] = None,
    max_rows: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most rows to train on; by default 80% of the table."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also save the curve, as PNG, SVG or PDF."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Find how many labelled rows the targets need to reach a goal.

    It learns from random subsets of the table and tests on the other rows. If the table is too
    small it extrapolates, or says that the curve levels off below the goal.
    """
    from manylayer.api.estimators.frontier import FrontierLearner
    from manylayer.api.samples_needed import examples_of, measure
    from manylayer.cli.progress import progress
    from manylayer.parallel import Workers
    from manylayer.samples.goal import Goal
    from manylayer.samples.result import check_picture
    from manylayer.tables.table import read_table
    from manylayer.training.training_set import prepare

    goal = Goal(accuracy, confidence, criterion, whole_row, tolerance, r2)
    if plot:
        check_picture(plot)
        protect(data, output=plot)
    with Workers(jobs, scheduler) as workers, progress("Reading") as report:
        X, y = examples_of(prepare(read_table(data), targets, ignore or ()))
        needed = measure(
            FrontierLearner(random_state=None), X, y, goal, max_rows, seed, workers, report
        )
    if as_json:
        typer.echo(json.dumps(needed.to_dict(), indent=2, allow_nan=False))
    else:
        for line in repr(needed).splitlines():
            say(line)
    if plot:
        needed.plot(plot)
        (tell if as_json else say)(f"Saved the plot to {plot}")
