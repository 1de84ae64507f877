"""`manylayer learn`: from a table to a saved model."""

import shlex
from collections.abc import Collection
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from manylayer.cli.arguments import (
    Data,
    Ignore,
    Jobs,
    OptionalTargets,
    Scheduler,
    Seed,
    SettingsFile,
    Share,
    check_model_path,
    check_report_path,
    output_option,
    stem_of,
)
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import print_rules, say, tell
from manylayer.errors import InputError, quietly
from manylayer.files import locked

if TYPE_CHECKING:
    from manylayer.tables.table import Table


@reading_options()
def learn(
    data: Data,
    targets: OptionalTargets = None,
    ignore: Ignore = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Score statistical units on whole held-out groups."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Score statistical units on later rows, by this column."),
    ] = None,
    output: Annotated[
        Path | None,
        output_option(
            "MODEL", "Where to save the model. For orders.csv, the default is ./orders.model.json."
        ),
    ] = None,
    page: Annotated[
        Path | None,
        typer.Option("--report", metavar="HTML", help="Also save a report, as one web page."),
    ] = None,
    learner: Annotated[
        Literal["frontier", "stl", "curriculum"],
        typer.Option(help="frontier solves for each rule; stl and curriculum are the paper's own."),
    ] = "frontier",
    layers: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The curriculum's layers, in TOML. It names the targets."
        ),
    ] = None,
    settings: SettingsFile = None,
    library: Annotated[
        list[Path] | None,
        typer.Option(metavar="MODEL", help="An earlier model, whose rules serve as functions."),
    ] = None,
    share: Share = True,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="S", help="Stop after about S seconds with the best network so far."),
    ] = None,
) -> None:
    """Learn columns as rules, print them by layer and save the model.

    Each target is learned from the other columns, other targets included. With no target, it finds
    the columns that follow a rule.

    A rule is exact if it holds on every row, and near if it holds but for isolated exceptions. A
    statistical unit predicts but is no rule, and an unlearned one is no better than a constant.
    """
    from manylayer.cli.progress import progress
    from manylayer.language.printing import name_text
    from manylayer.model.checking.audit import count_faults
    from manylayer.model.linked.checking import count_joint_faults
    from manylayer.model.model_file import save
    from manylayer.model.passes import Parts
    from manylayer.parallel import Workers
    from manylayer.tables.database import several_tables
    from manylayer.training.layers_file import read_layers
    from manylayer.training.library import read_library
    from manylayer.training.linked.database import train_database
    from manylayer.training.options import listed
    from manylayer.training.replacing import check_replaceable
    from manylayer.training.settings import check_targets, expected_fields, read_settings
    from manylayer.training.train import train_graph
    from manylayer.training.training_set import Request, prepare, read_training_set
    from manylayer.words import counted

    is_named, output = output is not None, output or Path(f"{stem_of(data)}.model.json")
    check_model_path(output, data, layers, settings)
    if page:
        check_report_path(page, output, data, layers, settings)
    if (learner == "curriculum") != (layers is not None):
        raise InputError("--learner curriculum and --layers FILE go together. Give both.")
    if learner != "frontier" and (group or time):
        raise InputError(f"The {learner} learner holds out no rows. Drop --group and --time.")
    if learner != "frontier" and scheduler:
        raise InputError(f"The {learner} learner runs in one process. Drop --scheduler.")
    if learner != "frontier" and library:
        raise InputError(f"The {learner} learner calls no functions. Drop --library.")
    known, functions = read_settings(settings), read_library(library or ())
    if learner != "frontier" and any(any(setting[1:]) for setting in known.values()):
        raise InputError(f"The {learner} learner takes only kinds from --settings. Drop the rest.")
    plan = read_layers(layers) if layers else []
    targets = targets or [name for layer in plan for name in layer]
    request = Request(listed(targets), listed(ignore), group, time)
    check_targets(request.targets, known)
    ruled = [name for name, one in known.items() if one.rule]

    def asked(table: "Table") -> Request:
        if not is_named:
            check_replaceable(output, table.names, ruled)
        return request

    from_sheet: Collection[str] = ()
    with (
        locked(output, tell),
        Workers(jobs, scheduler) as workers,
        ExitStack() as reading,
        progress("Reading") as report,
    ):
        if database := reading.enter_context(several_tables(data)):
            if learner != "frontier":
                raise InputError(f"The {learner} learner takes one table. Choose it with --from.")
            check = None if is_named else partial(check_replaceable, output, given=ruled)
            graph = train_database(
                database,
                request,
                known,
                seed,
                report,
                check,
                share=share,
                library=functions,
                time_limit=time_limit,
                workers=workers,
            )
            save(graph, output)
            faults = count_joint_faults(graph, database)
        else:
            parts = Parts(data)
            if learner == "frontier":
                training_set = reading.enter_context(
                    read_training_set(parts, asked, known, seed, report)
                )
            else:
                table = parts.whole()
                table = table.expecting(expected_fields(table, known))
                training_set = prepare(table, *asked(table))._replace(layout=parts.layout)
            training_set = training_set.told(known, share=share, library=functions)
            if learner == "curriculum":
                from manylayer.training.curriculum import train_curriculum

                graph, course = train_curriculum(plan, training_set, seed, report, time_limit)
            else:
                graph = train_graph(
                    training_set, seed, report, time_limit, learner, workers=workers
                )
            save(graph, output)
            has_faults = any(c.is_rule and c.evidence.exceptions for c in graph.concepts.values())
            faults = (
                count_faults(graph, training_set.parts) if has_faults or training_set.garbled else 0
            )
            from_sheet = training_set.knowledge.from_sheet
    print_rules(graph, brief=True)
    if not graph.concepts:
        say("No rule was found. Name a column with -t to have it predicted all the same.")
    if taken := [name for name in graph.concepts if name in from_sheet]:
        say(f"From the sheet's own formulas: {', '.join(map(name_text, taken))}.")
    if learner == "curriculum":
        say(f"Epochs for each layer taught: {', '.join(map(str, course.epochs))}")
    if faults:
        command = shlex.join(["manylayer", "check", str(output), *data.words()])
        say(f"{counted(faults, 'cell')} {'break' if faults > 1 else 'breaks'} a rule: {command}")
    say(f"Saved the model to {output}")
    if page:
        from manylayer.report.composing import Report, compose, compose_for

        with quietly():
            if database:
                Report(compose_for(graph, data, data.name)).save(page)
            else:
                Report(compose(graph, parts.whole(), data.name, learned=True)).save(page)
        say(f"Saved the report to {page}")
