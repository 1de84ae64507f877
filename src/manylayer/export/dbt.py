"""A model's checks as dbt's singular tests: a file for each rule, and one for the inputs.

Each is the SQL check, cut down to one column's faults. It still mends the cells that its rule
reads, so one wrong cell fails one test.
"""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from manylayer.errors import InputError
from manylayer.export.program import Verdict
from manylayer.export.sql.query import Query, is_template
from manylayer.files import check_destination, replacing
from manylayer.model.graph import Graph

LONGEST_SLUG = 100
"""In bytes. Two of them and an ending must fit in a file's name."""

_STAMP = "-- Exported from the model {} for the table {}. Exporting again replaces or removes it.\n"


class Suite(NamedTuple):
    """The tests of one model on one table."""

    tests: dict[str, str]
    """The text of each, by its file's name."""
    stamp: str
    """The first line of each, by which a later export knows its own files."""
    engine: str


def to_dbt(graph: Graph, model: str, table: str, dialect: str = "duckdb", **options: Any) -> Suite:
    """`model` is a name for the graph. The options are those of a `Query`."""
    reference = _reference(table)
    query = Query(graph, reference, dialect, checks=True, **options)
    prefix = _slug(" ".join(re.findall(r"""['"]([^'"]*)['"]""", reference)) or model)
    stamp, tests = _STAMP.format(_slug(model), prefix), dict[str, str]()
    for column, claim, verdicts in _groups(query.verdicts):
        stems = (column if number == 1 else f"{column}_{number}" for number in count(1))
        files = (f"{prefix}_{stem}_{claim}.sql" for stem in stems)
        tests[next(file for file in files if file not in tests)] = stamp + query.text(verdicts)
    return Suite(tests, stamp, query.engine.title)


def save(suite: Suite, folder: Path) -> list[str]:
    """Write the tests, and remove those of rules that have gone. Gives the names of the latter."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write tests in {folder}: it is a file. Give a folder.")
    if not folder.exists():
        check_destination(folder)
        folder.mkdir()
    own = {path.name for path in folder.glob("*.sql") if _starts_with(path, suite.stamp)}
    for name in suite.tests:
        check_destination(path := folder / name)
        if path.exists() and name not in own:
            raise InputError(
                f"Cannot write {path}: it was not exported from this model. Remove or rename it."
            )
    for name, text in suite.tests.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(text.encode())
    for name in (stale := sorted(own.difference(suite.tests))):
        (folder / name).unlink()
    return stale


def _reference(table: str) -> str:
    """`orders` is a model, a seed or a snapshot, and `shop.orders` is a source."""
    if is_template(table):
        return table
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)?", table):
        raise InputError(
            f"{table!r} is not a name in dbt. Give --table a model such as orders, a source such "
            "as shop.orders, or Jinja such as {{ ref('orders') }}."
        )
    parts = ", ".join(map(repr, table.split(".")))
    return f"{{{{ {'source' if '.' in table else 'ref'}({parts}) }}}}"


def _groups(verdicts: list[Verdict]) -> Iterator[tuple[str, str, list[Verdict]]]:
    """For each test, what it is about, what it claims of that, and its verdicts."""
    if inputs := [verdict for verdict in verdicts if not verdict.expected]:
        yield "inputs", "are_valid", inputs
    for verdict in verdicts:
        if verdict.expected:
            yield _slug(verdict.column), "follows_rule", [verdict]


def _slug(name: str) -> str:
    """A name's letters and digits, which are safe in a path, a comment and dbt's selectors."""
    slug = "_".join(re.findall(r"[^\W_]+", name.lower())) or "unnamed"
    return slug.encode()[:LONGEST_SLUG].decode(errors="ignore")


def _starts_with(path: Path, line: str) -> bool:
    """Git may have changed the line's end."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(len(line)) == line
