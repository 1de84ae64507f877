"""Which character stands between the fields of delimited text."""

import re
from collections import Counter
from itertools import islice

from manylayer.tables.formats.heading import SAMPLED_ROWS
from manylayer.tables.formats.splitting import SplitError, SplitProblem, records
from manylayer.tables.table_file import TableFile, remembered

SEPARATOR_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
"""A first line that names the separator, as Excel understands it."""

_USUAL = ",;\t|"
_GLANCED_BYTES = 1 << 16


def find_separator(head: bytes, file: TableFile) -> str:
    """The separator that was given or declared, or else the one that fits the first lines best.

    Spaces that align columns or precede quotes are part of it, as in `", "`.
    """
    declared = SEPARATOR_LINE.match(head)
    separator = file.separator or (declared[1].decode() if declared else _fittest(head, file))
    first = head[:_GLANCED_BYTES]
    is_spaced = f'{separator} "'.encode() in first and f'{separator}"'.encode() not in first
    return f"{separator} " if separator == " " or is_spaced else separator


def _fittest(head: bytes, file: TableFile) -> str:
    """The one that splits most records alike. A remembered one wins a tie, and then the finest."""
    known = remembered(file).separator or ""

    def fit(separator: str) -> tuple[int, bool, int]:
        widths = Counter[int]()
        try:
            spaced = records(head, separator + " ") if separator.encode() in head else ()
            for record in islice((record for record in spaced if record.fields), SAMPLED_ROWS):
                widths[len(record.fields)] += 1
        except SplitError as error:
            if error.fault is SplitProblem.MANY_FIELDS and not widths:
                return 0, True, 0
        fits = ((uses, separator == known, width) for width, uses in widths.items() if width > 1)
        return max(fits, default=(0, False, 0))

    return max(_USUAL + known, key=fit)
