"""Parts of a table to one file, in the format that its extension names."""

import csv
import gzip
import io
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from manylayer.errors import InputError
from manylayer.files import StrPath, check_destination, replacing
from manylayer.tables.cells.casting import as_text, with_commas
from manylayer.tables.names import quoted
from manylayer.tables.stored import Stored
from manylayer.tables.writing.formulas import guarded_labels
from manylayer.tables.writing.natural import typed
from manylayer.tables.writing.workbook import write_workbook

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
EXTENSIONS = (*_SEPARATORS, ".parquet", ".xlsx", ".jsonl", ".jsonl.gz", ".json")
_BATCH_ROWS = 50_000


def check_writable(path: StrPath | None) -> None:
    """Refuse a path to which no table can be written. `None` is standard output."""
    if path is not None:
        _extension(path)
        check_destination(path)


def paths_for(
    tables: Sequence[str], output: Path | None, source: StrPath
) -> dict[str, Path | None]:
    """Where each table goes: one to a file or standard output, or all into a folder, as CSV."""
    is_file = output is None or str(output).lower().endswith(EXTENSIONS)
    if is_file and tables[1:]:
        raise InputError(
            f"The tables {quoted(tables)} need a folder. Name one with -o, or choose a table "
            "with --from."
        )
    if output and (Path(source).resolve() in (place := output.resolve(), *place.parents)):
        raise InputError(f"Writing {output} would change the input. Choose another name.")
    if output is None or is_file:
        check_writable(output)
        return {tables[0]: output}
    try:
        output.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {output}: {error.strerror}.") from None
    # A table's name is text, and must not lead out of the folder.
    names = (re.sub(r'^\.|[/\\:*?"<>|%\0]', lambda m: f"%{ord(m[0]):02X}", one) for one in tables)
    return {table: output / f"{name}.csv" for table, name in zip(tables, names, strict=True)}


def write_file(parts: Iterator[Sequence[Stored]], path: StrPath | None) -> None:
    """Write the whole file or none of it. `None` is CSV on standard output."""
    if path is None:
        _print(_delimited(parts, ","))
        return
    extension = _extension(path)
    with replacing(path) as draft:
        if extension == ".parquet":
            from manylayer.tables.writing.parquet import write_parquet  # PyArrow is slow to import

            write_parquet(parts, draft)
        elif extension == ".xlsx":
            write_workbook(parts, draft, str(path))
        else:
            with gzip.open(draft, "wb", 6) if ".gz" in extension else draft.open("wb") as file:
                file.writelines(text.encode() for text in _texts(parts, extension))


def _extension(path: StrPath) -> str:
    for extension in EXTENSIONS:
        if str(path).lower().endswith(extension):
            return extension
    raise InputError(f"Cannot write {path}: end its name in one of {', '.join(EXTENSIONS)}.")


def _texts(parts: Iterator[Sequence[Stored]], extension: str) -> Iterator[str]:
    if extension in _SEPARATORS:
        yield from _delimited(parts, _SEPARATORS[extension])
    elif extension != ".json":
        yield from map(_json_lines, parts)
    else:
        yield "["
        for number, lines in enumerate(filter(None, map(_json_lines, parts))):
            yield ",\n"[not number :] + lines.removesuffix("\n").replace("\n", ",\n")
        yield "\n]\n"


def _delimited(parts: Iterator[Sequence[Stored]], separator: str) -> Iterator[str]:
    """The file's text, a batch of lines at a time.

    A table that came with decimal commas keeps them, and the separator that goes with them.
    """
    has_commas = False
    for number, columns in enumerate(parts):
        if not number:
            notation = columns[0].notation
            if (has_commas := notation.has_commas()) and separator == ",":
                separator = notation.separator[:1].strip() or ";"
            header = io.StringIO()
            csv.writer(header, delimiter=separator).writerow(
                guarded_labels(pl.Series([c.header])).item() if c.edited else c.header
                for c in columns
            )
            yield header.getvalue().removesuffix("\r\n") + "\n"
        frame = pl.DataFrame({str(at): _text(c, has_commas) for at, c in enumerate(columns)})
        # Polars quotes an empty text. Only a lone column needs that, to keep its blank rows.
        blanks = pl.all().fill_null("") if frame.width == 1 else pl.all().replace("", None)
        for batch in frame.select(blanks).iter_slices(_BATCH_ROWS):
            yield batch.write_csv(include_header=False, separator=separator)


def _text(column: Stored, has_commas: bool) -> pl.Series:
    if has_commas and column.cells.dtype.is_numeric():
        return with_commas(column.cells)
    return as_text(guarded_labels(column.cells) if column.edited else column.cells)


def _json_lines(part: Sequence[Stored]) -> str:
    """One object for each row, with numbers and booleans as such, and a newline after each."""
    columns = {column.name: typed(column) for column in part}
    return pl.DataFrame(
        {name: _json_cells(cells) for name, cells in columns.items()}
    ).write_ndjson()


def _json_cells(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    is_finite = dtype.is_float() and not cells.is_infinite().any()
    return cells if is_finite or dtype.is_integer() or dtype == pl.Boolean else as_text(cells)


def _print(texts: Iterator[str]) -> None:
    """Write UTF-8 whatever the locale. A notebook's output takes only text."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.writelines(text.encode() for text in texts)
    else:
        sys.stdout.writelines(texts)
    sys.stdout.flush()
