"""A table that is gone through a part at a time, as often as the work needs."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from manylayer.files.urls import Url
from manylayer.model.graph import Graph
from manylayer.tables.table import LazyTable, Table, read_parts, read_table
from manylayer.tables.table_file import as_file, layout_of, remembering

CELLS = 2_000_000
"""The cells in one part. Working on them takes a few hundred megabytes."""


def parts_of(source: object, share: float = 1.0, graph: Graph | None = None) -> Iterator[Table]:
    """One pass. Work that adds many columns asks for a `share` of the usual rows."""
    parts = read_parts(read_for(graph, source), max(1, int(share * CELLS)))
    return (named_for(graph, part) for part in parts)


def read_for(graph: Graph | None, source: object) -> object:
    """The source, to be read as a model's table was wherever its own content leaves a choice."""
    if graph:
        graph.check_one_table("This")
    return remembering(source, graph.profile.layout) if graph else source


def named_for(graph: Graph | None, table: Table) -> Table:
    """The table under a model's names, where its headers spell those another way."""
    return table.respelled([*graph.fields, *graph.skipped]) if graph else table


class Parts:
    """Any number of passes. A pipe can be read only once, so its rows are kept in memory."""

    def __init__(self, source: object, graph: Graph | None = None) -> None:
        self._graph, self.layout, source = graph, layout_of(source), read_for(graph, source)
        self._source = source if _can_be_read_again(source) else read_table(source)

    def __iter__(self) -> Iterator[Table]:
        return self.sized(1.0)

    def sized(self, share: float) -> Iterator[Table]:
        return parts_of(self._source, share, self._graph)

    def columns(self, names: Collection[str]) -> Table:
        """All the rows of a few columns, for the rules that read other rows. It takes a pass."""
        return Table.join(part.narrowed(names) for part in self)

    def hold(self, table: Table) -> None:
        """Take note that these are all the rows, so that the file is not read again."""
        self._source = table

    def whole(self) -> Table:
        """All the rows at once, for work that cannot go part by part."""
        self.hold(table := named_for(self._graph, read_table(self._source)))
        return table


def _can_be_read_again(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, LazyTable)
    file = as_file(source)
    return isinstance(file.path, Url) or Path(file).is_file() or Path(file).is_dir()
