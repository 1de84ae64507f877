"""Model files: what loads must also show, predict, check, explain, export, draw and save."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import fuzz_rules
from mutation import JSON

from manylayer.api.network import Network
from manylayer.errors import InputError
from manylayer.export.diagrams import to_dot, to_mermaid
from manylayer.export.python import to_python
from manylayer.export.sql.query import to_sql
from manylayer.language.nodes import parents
from manylayer.language.parser import parse_rule
from manylayer.model.graph import Graph
from manylayer.model.model_file import load, save
from manylayer.tables.column import Field, Kind


def _alone(document: dict, concept: dict) -> bytes:
    """A model of one concept, whose parents are inputs. A small model is quick to try."""
    fields = [*document["inputs"], *(other["field"] for other in document["concepts"])]
    read = [field for field in fields if field["name"] in parents(parse_rule(concept["rule"]))]
    return json.dumps(document | {"inputs": read, "concepts": [concept]}).encode()


_WHOLE = json.loads(fuzz_rules.MODEL.read_bytes())
SEEDS = [_alone(_WHOLE, concept) for concept in _WHOLE["concepts"]]
WORDS = [*JSON, *fuzz_rules.WORDS, *(f'"{kind}"' for kind in Kind), '"statistical"', '"unlearned"']


def check(data: bytes, folder: Path) -> None:
    (path := folder / "model.json").write_bytes(data)
    graph = load(path)
    network, table = Network(graph), {name: _cells(field) for name, field in graph.fields.items()}
    for use in (
        lambda: (str(network), network.concepts, to_dot(graph), to_mermaid(graph)),
        lambda: network.predict(table, proba=True),
        lambda: (network.evaluate(table), network.explain(table, 1)),
        lambda: network.check(table),
        lambda: network.report().html,
        lambda: _export(graph, checks=False),
        lambda: _export(graph, checks=True),
    ):
        with suppress(InputError):
            use()
    try:
        save(graph, path)
    except InputError as error:
        raise AssertionError("It loads, but cannot be saved.") from error


def _cells(field: Field) -> list[object]:
    cells = {
        Kind.NUMBER: [3, -0.25],
        Kind.FLAG: ["1", "0"],
        Kind.CATEGORY: [*field.labels[:1], "new", "other"][:2],
        Kind.DATE: ["2024-02-29", "1970-01-01"],
        Kind.TIME: ["23:59:59", "00:00"],
        Kind.DURATION: ["36:00:00", "-01:30"],
        Kind.TEXT: ["Köln 1", "other"],
    }
    return [*cells[field.kind], None]


def _export(graph: Graph, *, checks: bool) -> None:
    """The Python is compiled as it is written, and SQLite must parse the SQL."""
    to_python(graph, checks=checks)
    to_sql(graph, "data", "postgres", checks=checks)
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(to_sql(graph, "data", "sqlite", checks=checks))
        except sqlite3.OperationalError as error:
            assert "no such table" in str(error), error
