"""The arguments that several commands share, and the checks on their outputs."""

from collections.abc import Collection, Iterable
from os.path import realpath
from pathlib import Path
from typing import Annotated, Any

import typer

from manylayer.errors import InputError
from manylayer.files import StrPath, check_destination
from manylayer.tables.table_file import TableArgument, as_file

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, from `learn`.")]
Data = Annotated[
    TableArgument,
    typer.Argument(
        metavar="DATA",
        parser=TableArgument,
        help="A table: CSV, Excel, Parquet, JSON, JSON Lines or ARFF; it may be gzipped. Or "
        "several: a folder, a workbook, a SQLite or DuckDB file, or a database's URL.",
    ),
]
_TARGET = typer.Option(
    "-t", "--target", metavar="COL", help="A column to learn: a name or glob. Repeatable."
)
Targets = Annotated[list[str], _TARGET]
OptionalTargets = Annotated[list[str] | None, _TARGET]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore", metavar="COL", help="A column to leave out: a name or glob. Repeatable."
    ),
]
Keys = Annotated[
    list[str] | None,
    typer.Option("--key", metavar="COL", help="A column that identifies a row. Repeatable."),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[
    int,
    typer.Option("--jobs", metavar="N", help="How many processes to use; -1 is one for each core."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's cluster."
    ),
]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        "--settings", metavar="FILE", help="Known kinds, label orders, parents and rules, in TOML."
    ),
]
Share = Annotated[
    bool,
    typer.Option(help="By default, concepts whose rules have one shape pool their rows."),
]


def output_option(metavar: str, text: str) -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=text)


def split_assignment(usage: str, assignment: str, names: Collection[str]) -> tuple[str, str]:
    """Split `NAME=VALUE`. Both may hold `=`, so the longest name that the model knows wins."""
    splits = [
        (assignment[:at], assignment[at + 1 :]) for at, char in enumerate(assignment) if char == "="
    ]
    if not splits:
        option, form = usage.split()
        raise InputError(f"{option} {assignment!r} has no value. Write it as {form}.")
    return next((split for split in splits[::-1] if split[0].strip() in names), splits[0])


def protect(*sources: StrPath | None, output: Path | None) -> None:
    """Refuse an output that would replace a file that the command reads."""
    for source in filter(None, sources):
        if output and output.exists() and Path(source).exists() and output.samefile(source):
            raise InputError(f"Writing {output} would replace an input. Choose another name.")
        is_table = output and output.suffix.lower() not in (".json", ".sql", ".py")
        if output and is_table and Path(source).resolve() in output.resolve().parents:
            raise InputError(f"{output} would be one of the tables of {source}. Put it elsewhere.")


def stem_of(table: StrPath) -> str:
    """What the files that come of a table are named after: `orders`, for `orders.csv.gz`."""
    return Path(as_file(table).name.removesuffix(".gz")).stem


def check_model_path(output: Path, *sources: StrPath | None) -> None:
    """Refuse a place for a model that is unwritable, an input, or named like a table."""
    _check_no_table(output, sources, "a model", ".json")


def check_code_path(output: Path, extension: str, model: Path) -> None:
    """Refuse a place for exported code that is unwritable, an input, or named like a table."""
    _check_no_table(output, [model], "code", extension)


def check_report_path(path: Path, *taken: StrPath | None) -> None:
    """Refuse a path that cannot be written, is taken, or would not open in a browser."""
    check_destination(path)
    if any(other and realpath(other) == realpath(path) for other in taken):
        raise InputError(f"Cannot write {path}: it is the model or the table. Choose another name.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report is a web page. End its name in .html.")


def _check_no_table(
    output: Path, sources: Iterable[StrPath | None], what: str, extension: str
) -> None:
    from manylayer.tables.writing.files import EXTENSIONS

    check_destination(output)
    protect(*sources, output=output)
    if output.name.lower().endswith(tuple({*EXTENSIONS, ".arff"} - {extension})):
        raise InputError(
            f"Cannot write {output}: {what} is not a table. End its name in {extension}."
        )
