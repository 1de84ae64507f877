"""A folder of tables, each a file or a folder of partitions; and a workbook of sheets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from manylayer.errors import InputError, quietly
from manylayer.tables.catalogs.catalog import Catalog, StoredParts
from manylayer.tables.cells.notation import Notation
from manylayer.tables.formats.reading import NoRows, file_parts, read_file
from manylayer.tables.stored import Stored, store
from manylayer.tables.table_file import TableFile

_EXTENSION = re.compile(r"(?i)\.(?:[ct]sv|parquet|xlsx?|xlsm|jsonl?|ndjson|arff)(?:\.gz)?$")
_NOT_TABLES = (".", "_", "~$")
"""How the names of hidden files, writers' markers and Excel's locks start."""
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_GLANCED_CELLS = 1000


class Folder(Catalog):
    """A folder of tables. Files that all have the same columns are the partitions of one."""

    def __init__(self, file: TableFile) -> None:
        self.file, root = file, Path(file)
        if not (paths := _table_files(root)):
            raise InputError(f"{file} is a folder that holds no table file. Check the path.")
        self._paths: dict[str, list[Path]] = {}
        for path in paths:
            first = path.relative_to(root).parts[0]
            own = self._paths.setdefault(_EXTENSION.sub("", first).strip(), [])
            if own and not file.tables and own[0].relative_to(root).parts[0] != first:
                raise InputError(f"{own[0]} and {path} would be tables of one name. Rename one.")
            own.append(path)
        if not self._paths.keys() & {*(file.tables or ())} and paths[1:] and self._are_alike(paths):
            self._paths = {root.resolve().name: paths}
        super().__init__(file, self._paths)

    def read(self, name: str, cells: int, *, is_held: bool) -> StoredParts:
        first, *rest = paths = self._paths[name]
        file = self._file(first.parent if rest else first)
        return read_file(file, cells, is_held=is_held, reader=partial(self._partitions, paths))

    def _file(self, path: Path) -> TableFile:
        return replace(self.file, path=path, tables=None)

    def _are_alike(self, paths: list[Path]) -> bool:
        headers = filter(None, map(self._header, paths))
        first = next(headers, None)
        return all(header == first for header in headers)

    def _header(self, path: Path) -> set[str]:
        try:
            with quietly():
                parts, _ = read_file(self._file(path), _GLANCED_CELLS, is_held=False)
                return {column.name for column in next(parts)}
        except NoRows as error:
            return {*error.names}
        except InputError:  # It is refused only if it is read.
            return {str(path)}

    def _partitions(
        self, paths: list[Path], _: TableFile, cells: int, notation: Notation, *, is_held: bool
    ) -> Iterator[list[Stored]]:
        """The files end to end, with a column for each folder such as `year=2024`."""
        names: list[str] = []
        empty: list[Stored] = []
        for path in paths:
            for part in file_parts(self._file(path), cells, notation, is_held=is_held):
                if not part or part[0].cells.is_empty():
                    empty = part
                    continue
                own = {one.name: one for one in (*part, *self._implied(path, part))}
                if own.keys() != {*(names := names or [*own])}:
                    raise InputError(
                        f"{path} has other columns than {paths[0]}, so they are not partitions of "
                        "one table. Move one of them."
                    )
                yield [own[name] for name in names]
        if not names:
            yield empty

    def _implied(self, path: Path, part: list[Stored]) -> Iterator[Stored]:
        for folder in path.relative_to(self.file).parts[:-1]:
            name, is_pair, value = map(unquote, folder.partition("="))
            if is_pair and all(column.name != name for column in part):
                cell = pl.Series([None if value == _BLANK_PARTITION else value], dtype=pl.String)
                yield from store([name], [cell.new_from_index(0, len(part[0].cells))], untyped=True)


class Sheets(Catalog):
    """A workbook, in which each sheet that holds more than notes is a table."""

    def read(self, name: str, cells: int, *, is_held: bool) -> StoredParts:
        return read_file(replace(self.file, sheet=name, tables=None), cells, is_held=is_held)


def _table_files(root: Path) -> list[Path]:
    """A folder's table files in the order of their names, in which 2 comes before 10.

    JSON beside other formats is taken for a description of them.
    """

    def is_table(path: Path) -> bool:
        is_hidden = any(part.startswith(_NOT_TABLES) for part in path.relative_to(root).parts)
        is_named = bool(_EXTENSION.search(path.name)) and not path.name.endswith(".model.json")
        return is_named and not is_hidden and path.is_file()

    paths = list(filter(is_table, root.rglob("*")))
    paths = [path for path in paths if path.suffix.lower() != ".json"] or paths
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
