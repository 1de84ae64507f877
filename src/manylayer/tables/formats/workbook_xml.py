"""Searching a sheet's XML by patterns, which is many times quicker than parsing it.

The patterns allow what XML does: any prefix on a tag, and attributes in any order and quotes.
"""

import re
import zipfile
from collections.abc import Iterator
from functools import partial

import polars as pl

from manylayer.tables.addresses import Area

PREFIX = r"(?:[A-Za-z0-9_.-]+:)?"

_CHUNK_BYTES = 1 << 22
_LAST_CELL = re.compile(rf"(?s).*</{PREFIX}c>")


def attribute(name: str, value: str) -> str:
    """A regular expression for an XML attribute with this name and value."""
    return rf"""[ \t\r\n]{name}[ \t\r\n]*=[ \t\r\n]*["']{value}["']"""


def found(text: pl.Series, pattern: str) -> pl.Series:
    """Every match in the one text that the series holds."""
    matches: pl.Series = text.str.extract_all(pattern)[0]
    return matches


def pieces(archive: zipfile.ZipFile, entry: str) -> Iterator[str]:
    """An entry's bytes as Latin-1, cut after a cell where there is one, and else before a tag."""
    held = ""
    with archive.open(entry) as source:
        for chunk in iter(partial(source.read, _CHUNK_BYTES), b""):
            text = held + chunk.decode("latin-1")
            cut = cell.end() if (cell := _LAST_CELL.match(text)) else text.rfind("<")
            cut = cut if cut > 0 else len(text)
            held = text[cut:]
            yield text[:cut]
    yield held


def blocks(tags: pl.Series) -> list[Area]:
    """The blocks of cells, such as `A1:B2`, that these tags refer to."""
    references = tags.str.extract(attribute("ref", "([^\"']*)")).drop_nulls()
    return [area for area in map(Area.parse, references) if area]
