"""How large a table may be. Each limit is far above real use, and docs/limits.md lists them."""

from manylayer.errors import InputError

MOST_COLUMNS = 50_000
MOST_CELL_BYTES = 1_000_000
MOST_ROW_BYTES = 16_000_000
MOST_LABELS = 100_000
MOST_NESTING = 20
"""How deeply the objects and lists of one JSON row may nest."""

MOST_WHOLE_BYTES = 500_000_000
"""The unpacked size of a file that is read whole: a workbook, JSON, and at times Parquet."""
MOST_SHEET_CELLS = 30_000_000

MOST_PACKING = 500
"""The bytes that one compressed byte may become. Deflate's own ceiling is about 1,000."""
MOST_SPARSENESS = 100
"""The cells that one byte of text may become, where rows leave cells out."""
FREE_GROWTH = 20_000_000
"""The bytes or cells that any file may have before those two apply."""


def is_overpacked(unpacked: int, packed: int) -> bool:
    return unpacked > FREE_GROWTH + MOST_PACKING * packed


def check_sparseness(cells: int, size: int, file: str) -> None:
    if cells > FREE_GROWTH + MOST_SPARSENESS * size:
        raise InputError(
            f"{file} leaves out so many cells that it has over {MOST_SPARSENESS} for "
            "each byte, which is the limit. Drop the columns that are hardly used."
        )


def check_columns(count: int, file: str) -> None:
    if count > MOST_COLUMNS:
        raise many_columns(file)


def many_columns(file: str) -> InputError:
    return InputError(
        f"{file} has over {MOST_COLUMNS:,} columns, which is the limit. Leave some out."
    )


def overpacked(file: str, cure: str) -> InputError:
    return InputError(
        f"{file} unpacks to over {MOST_PACKING} times its size, which is the limit. {cure}"
    )


def long_row(file: str) -> InputError:
    return InputError(
        f"{file} has a row of over {MOST_ROW_BYTES // 10**6} MB. "
        "End each row with a newline, and close its quotes."
    )
