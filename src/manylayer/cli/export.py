"""`manylayer export`: a model as code that runs without manylayer."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from manylayer.cli.arguments import Model, check_code_path, output_option, protect, split_assignment
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import say
from manylayer.errors import InputError
from manylayer.files import check_destination, replacing
from manylayer.tables.table_file import TableArgument
from manylayer.words import counted, printable

if TYPE_CHECKING:
    from manylayer.export.dbt import Suite

_DIALECTS = "duckdb (the default), postgres, sqlite or spark; or, untested, bigquery or snowflake."
_TABLE = "The table to read, such as shop.orders or {{ ref('orders') }}. By default, MODEL's name."
_KEY = "Return only this column beside the results. By default, all that the model knows."
_ORDER = "A column that sorts the rows as the file had them, for rules across rows. Repeatable."
_GUARD = "Give NULL where arithmetic passes 1e308, as predict does. Without it, SQL is shorter."
_DATA = "For --to excel: the table, whose concepts become formulas."
_RENAME = "The name that a column of the model has where the code will run. Repeatable."


@reading_options()
def export(
    model: Model,
    to: Annotated[
        Literal["sql", "dbt", "python", "excel"], typer.Option("--to", help="The language.")
    ],
    dialect: Annotated[
        str | None, typer.Option("--dialect", metavar="NAME", help=_DIALECTS)
    ] = None,
    table: Annotated[str | None, typer.Option("--table", metavar="NAME", help=_TABLE)] = None,
    checks: Annotated[
        bool, typer.Option("--checks", help="Return the cells that break a rule.")
    ] = False,
    keys: Annotated[list[str] | None, typer.Option("--key", metavar="COL", help=_KEY)] = None,
    order: Annotated[list[str] | None, typer.Option("--order", metavar="COL", help=_ORDER)] = None,
    guard_overflow: Annotated[bool, typer.Option(help=_GUARD)] = True,
    renames: Annotated[
        list[str] | None, typer.Option("--rename", metavar="OLD=NEW", help=_RENAME)
    ] = None,
    data: Annotated[
        TableArgument | None,
        typer.Option("--data", metavar="DATA", parser=TableArgument, help=_DATA),
    ] = None,
    output: Annotated[
        Path | None,
        output_option("FILE", "Where to write; for dbt, a folder. By default, printed."),
    ] = None,
) -> None:
    """Write a model as one SQL query, dbt tests, standalone Python, or a workbook's formulas."""
    from manylayer.model.model_file import load

    if (to == "excel") != (data is not None):
        raise InputError("--to excel and --data DATA go together. Give both.")
    if data:
        if dialect or table or checks or keys or order or renames or not guard_overflow:
            raise InputError("--to excel takes only --data, -o and reading options. Drop the rest.")
        _export_workbook(model, data, output)
        return
    if output and to != "dbt":
        check_code_path(output, ".sql" if to == "sql" else ".py", model)
    graph = load(model)
    names = [*graph.layers, *graph.skipped, *graph.profile.tables]
    pairs = [split_assignment("--rename OLD=NEW", one, names) for one in renames or ()]
    if len(rename := dict(pairs)) < len(pairs):
        raise InputError("--rename names a column twice. Give it one new name.")
    name = model.stem.removesuffix(".model").replace(".", "_")
    source = (name if table is None else table, dialect or "duckdb")
    options: dict[str, Any] = {
        "keys": keys or (),
        "order": order or (),
        "guard_overflow": guard_overflow,
        "rename": rename,
    }
    if to == "dbt":
        from manylayer.export.dbt import to_dbt

        _save_tests(to_dbt(graph, name, *source, **options), output)
        return
    if to == "sql" and graph.profile.tables:
        from manylayer.export.sql.joins import ANY_TABLE, joined_sql

        code = joined_sql(graph, table or ANY_TABLE, source[1], checks=checks, **options)
    elif to == "sql":
        from manylayer.export.sql.query import to_sql

        code = to_sql(graph, *source, checks=checks, **options)
    elif dialect or table or keys or order or not guard_overflow:
        raise InputError(
            "--dialect, --table, --key, --order and --no-guard-overflow are only for SQL and dbt."
        )
    else:
        from manylayer.export.python import to_python

        code = to_python(graph, checks=checks, rename=rename)
    if output:
        with replacing(output) as draft:
            draft.write_bytes(code.encode())
        say(f"Saved the {'query' if to == 'sql' else 'module'} to {output}")
    else:
        _print_code(code)


def _export_workbook(model: Path, data: TableArgument, output: Path | None) -> None:
    from manylayer.export.excel.workbook import write_excel
    from manylayer.model.model_file import load
    from manylayer.tables.names import quoted

    if not output or output.suffix.lower() != ".xlsx":
        raise InputError("--to excel writes a workbook. Name it with -o FILE.xlsx.")
    check_destination(output)
    protect(model, data, output=output)
    changes = write_excel(graph := load(model), data, output)
    plain = [name for name, concept in graph.concepts.items() if concept.is_dependency]
    formulas = counted(len(graph.concepts) - len(plain), "column")
    say(f"Saved the workbook to {output}, with formulas in {formulas}")
    if plain:
        say(f"A dependency has no formula, so the cells of {quoted(plain)} stay as they are.")
    if changes:
        say(f"The formulas change {counted(changes, 'value')} of the table.")


def _save_tests(suite: "Suite", folder: Path | None) -> None:
    from manylayer.export.dbt import save

    if not folder:
        raise InputError("--to dbt writes a file for each rule. Name their folder with -o tests.")
    stale = save(suite, folder)
    say(f"Saved {counted(len(suite.tests), 'test')} for {suite.engine} in {folder}")
    for name in stale:
        say(f"Removed {name}, whose rule has gone")


def _print_code(code: str) -> None:
    """Print in UTF-8 whatever the locale. Only a terminal gets a name's control codes escaped."""
    if sys.stdout.isatty():
        code = "\n".join(map(printable, code.split("\n")))
    typer.echo(code.encode(), nl=False)
