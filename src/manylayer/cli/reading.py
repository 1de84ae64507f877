"""The options that say how to read a table, declared once for every command that takes one."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any

import typer

READING_OPTIONS = {
    "tables": Annotated[
        list[str] | None,
        typer.Option("--from", metavar="TABLE", help="A table of DATA to read. Repeatable."),
    ],
    "sheet": Annotated[
        str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")
    ],
    "range": Annotated[
        str | None,
        typer.Option(metavar="CELLS", help="The table's cells, as A1:F200, or an Excel table."),
    ],
    "header_row": Annotated[
        int | None,
        typer.Option(metavar="N", help="The line that holds the column names, or 0 for none."),
    ],
    "separator": Annotated[
        str | None, typer.Option(metavar="CHAR", help="The character between fields, or tab.")
    ],
    "encoding": Annotated[
        str | None, typer.Option(metavar="NAME", help="The text's encoding, such as cp1251.")
    ],
    "decimal": Annotated[
        str | None, typer.Option(metavar=".|,", help="The mark before a number's decimals.")
    ],
    "day_first": Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="The order in 01/02/2024."),
    ],
}

Command = Callable[..., None]


def reading_options(*, but: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add the options to a command, which finds them in the `TableArgument` that is its `data`."""
    names = [name for name in READING_OPTIONS if name not in but]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options = {name: arguments.pop(name) for name in names}
            data = arguments.pop("data")
            command(data=data and replace(data, **options), **arguments)

        own = inspect.signature(command)
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=READING_OPTIONS[name]
            )
            for name in names
        ]
        vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
        return run

    return decorate
