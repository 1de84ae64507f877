"""`manylayer update`: new concepts on top of a saved model's."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manylayer.cli.arguments import (
    Ignore,
    Jobs,
    Model,
    OptionalTargets,
    Scheduler,
    Seed,
    SettingsFile,
    Share,
    check_model_path,
    output_option,
)
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import print_rules, say, tell
from manylayer.files import locked
from manylayer.tables.table_file import TableArgument

if TYPE_CHECKING:
    from manylayer.model.graph import Graph
    from manylayer.training.updating import Update

OptionalData = Annotated[
    TableArgument | None,
    typer.Argument(metavar="DATA", parser=TableArgument, help="A table. Only --drop needs none."),
]


@reading_options()
def update(
    model: Model,
    data: OptionalData = None,
    targets: OptionalTargets = None,
    revise: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="An old concept to learn again. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A concept whose rule to take out. Repeatable."),
    ] = None,
    ignore: Ignore = None,
    output: Annotated[
        Path | None,
        output_option("MODEL", "Where to save it. By default, in place."),
    ] = None,
    settings: SettingsFile = None,
    share: Share = True,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Teach a model new concepts from a new table.

    Old concepts are building blocks, even where the table lacks their columns. Their rules change
    only when named with --revise or --drop. With nothing named, it finds the new columns that
    follow a rule.
    """
    from manylayer.cli.progress import progress
    from manylayer.model.model_file import load, save
    from manylayer.parallel import Workers
    from manylayer.training import updating
    from manylayer.training.settings import read_settings

    known, output = read_settings(settings), output or model
    check_model_path(output, data, settings)
    with locked(output, tell):
        old = load(model)
        with Workers(jobs, scheduler) as workers, progress("Reading") as report:
            result = updating.update(
                old,
                data,
                targets,
                revise=revise,
                drop=drop,
                ignore=ignore,
                settings=known,
                share=share,
                seed=seed,
                progress=report,
                workers=workers,
            )
        save(result.graph, output)
    print_rules(result.graph, brief=True, only={*result.learned, *result.copies})
    for line in _changes(old, result):
        say(line)
    say(f"Saved the model to {output}")


def _changes(old: "Graph", result: "Update") -> Iterator[str]:
    from manylayer.language.printing import name_text, rule_text
    from manylayer.words import counted

    def naming(lead: str, names: Iterable[str]) -> list[str]:
        return [f"{lead}: {text}."] if (text := ", ".join(map(name_text, names))) else []

    new, learned, copies = result
    dropped = [name for name in old.concepts if name not in new.concepts]
    for name in dropped:
        rule = rule_text(old.concepts[name].rule)
        yield f"Dropped {name_text(name)}, which is now an input: it was {rule}"
    if not (learned or dropped):
        yield "Nothing new was learned. Name a column with -t, or an old concept with --revise."
    yield from naming("New inputs", (name for name in new.inputs if name not in old.fields))
    yield from naming("New concepts", (name for name in learned if name not in old.fields))
    yield from naming("Carried over from siblings", copies)
    for name in filter(old.fields.__contains__, learned):
        if before := old.concepts.get(name):
            same = before.rule == new.concepts[name].rule
            was = "the rule is the same" if same else f"it was {rule_text(before.rule)}"
            yield f"Revised {name_text(name)}: {was}"
        else:
            yield f"{name_text(name)} was an input, and is now computed."
        yield from naming(
            "  Downstream", (n for n in new.downstream([name]) if n in old.concepts and n != name)
        )
    yield f"Kept {counted(len(old.concepts.keys() - {*learned, *dropped}), 'old rule')} unchanged."
