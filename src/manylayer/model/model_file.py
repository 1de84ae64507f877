"""The model file: indented JSON in which each rule is stored as its text.

The file holds no rows, and reading it runs no code. Everything in it is checked on the way in, so
the rest of the package can trust a graph.
"""

import codecs
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from manylayer.errors import InputError
from manylayer.files import MB, StrPath, check_version, read_at_most, replacing
from manylayer.language.canonical import canonical
from manylayer.language.functions import calls, inlined
from manylayer.language.labels import tested
from manylayer.language.nodes import Day, Function, Value
from manylayer.language.parser import parse_function, parse_rule
from manylayer.language.printing import function_text, rule_text
from manylayer.model.concept import FLOAT_NOISE, Closest, Concept, Evidence, Odds, Status
from manylayer.model.graph import Graph
from manylayer.model.privacy import without_hidden_labels
from manylayer.model.profile import Profile
from manylayer.model.validation import check_concept, check_field
from manylayer.tables.column import Field, Kind
from manylayer.words import clipped, printable

FORMAT = "manylayer-model"
VERSION = 2
LARGEST = 128 * MB
"""A concept takes about 700 bytes."""


class _FormatHeader(msgspec.Struct):
    """What every version of the format starts with."""

    format: str
    version: int


class _StoredConcept(msgspec.Struct, forbid_unknown_fields=True):
    """A concept as it is stored."""

    field: Field
    rule: str
    status: Status
    evidence: Evidence
    classes: tuple[Value, ...] = ()
    tolerance: float = 0.0
    odds: Odds | None = None
    fills: dict[str, Value] = {}
    closest: Closest | None = None
    noise: float = FLOAT_NOISE
    other_labels: dict[str, tuple[str, ...]] = {}
    given: bool = False
    rounded: dict[str, float] = {}
    unsure: str | None = None
    reversible: tuple[str, ...] = ()


class _StoredModel(_FormatHeader, forbid_unknown_fields=True):
    """Each version has only added keys, so their defaults are all that an older file needs."""

    inputs: list[Field]
    concepts: list[_StoredConcept]
    skipped: dict[str, str]
    profile: Profile = Profile()
    checksum: int | None = None
    """A checksum of the other keys as they were learned. An edited model has none, or another."""
    functions: list[str] = []
    """The definitions of those that the rules call."""


def save(graph: Graph, path: StrPath) -> None:
    """Write a model file atomically."""
    content = encoded(graph)
    with replacing(path) as draft:
        draft.write_bytes(content)


def encoded(graph: Graph) -> bytes:
    """A model file's content. The same graph always gives the same bytes."""
    draft = msgspec.json.encode(_document(graph), enc_hook=_plain)
    # Reading the draft back refuses what could not be loaded, and spells each number one way.
    with _blaming("The model cannot be saved."):
        document = msgspec.json.decode(draft, type=_StoredModel)
        document.checksum = None if graph.is_edited else _checksum(document)
        content = msgspec.json.format(msgspec.json.encode(document)) + b"\n"
        if len(content) > LARGEST:
            raise InputError(f"It is over {LARGEST // MB} MB; learn fewer targets at a time.")
        _graph(document)
    return content


def load(path: StrPath) -> Graph:
    """Read a model file, or say in one line what is wrong with it."""
    shown = repr(str(path))
    try:
        data = read_at_most(path, LARGEST, "a model").removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError:
        raise InputError(f"There is no model file {shown}. `manylayer learn` writes one.") from None
    except OSError as error:
        raise InputError(f"The model file {shown} cannot be read: {error.strerror}.") from None
    if f'"{FORMAT}"'.encode() not in data:
        raise InputError(f"{shown} is not a model file. `manylayer learn` writes one.")
    damaged = f"The model file {shown} is damaged; restore it or learn it again."
    with _blaming(damaged):
        header = _header(data)
    if header.format == FORMAT:
        check_version(f"The model file {shown}", header.version, VERSION)
    with _blaming(damaged):
        if header.format != FORMAT or header.version < 1:
            raise InputError("Its format or version is unknown.")
        return _graph(msgspec.json.decode(data, type=_StoredModel))


def _plain(number: np.generic | float) -> object:
    """One of NumPy's scalars, or a date or a time, as JSON can hold it."""
    return number.item() if isinstance(number, np.generic) else float(number)


def _header(data: bytes) -> _FormatHeader:
    try:
        return msgspec.json.decode(data, type=_FormatHeader)
    except msgspec.DecodeError as error:
        # Python's own JSON writer puts these words where JSON has no number.
        at = re.search(r"\(byte (\d+)\)", str(error))
        if at and (word := re.compile(rb"NaN|Infinity").match(data, int(at[1]))):
            line = data.count(b"\n", 0, word.start()) + 1
            raise InputError(f"Line {line:,} holds {word[0].decode()} for a number.") from None
        raise


def _document(graph: Graph) -> _StoredModel:
    graph = without_hidden_labels(graph)
    inputs, entries = list(graph.inputs.values()), list(map(_entry, graph.concepts.values()))
    document = _StoredModel(FORMAT, VERSION, inputs, entries, graph.skipped, graph.profile)
    document.functions = list(map(function_text, graph.functions.values()))
    return document


def _checksum(document: _StoredModel) -> int:
    """Keys that hold nothing do not count, so that a later version may add more."""

    def stated(part: object) -> object:
        if isinstance(part, dict):
            return {key: kept for key, value in part.items() if (kept := stated(value))}
        return [*map(stated, part)] if isinstance(part, list | tuple) else part

    content = msgspec.to_builtins(msgspec.structs.replace(document, version=0, checksum=None))
    return zlib.crc32(msgspec.json.encode(stated(content)))


def _graph(document: _StoredModel) -> Graph:
    listed = [*document.inputs, *(entry.field for entry in document.concepts)]
    fields = {field.name: field for field in listed}
    if len(fields) < len(listed):
        name, _ = Counter(field.name for field in listed).most_common(1)[0]
        raise InputError(f"It has two columns named {name!r}.")
    functions = {one.name: one for one in map(parse_function, document.functions)}
    if len(functions) < len(document.functions):
        raise InputError("It has two functions of one name.")
    dates = {name for name, field in fields.items() if field.kind is Kind.DATE}
    concepts = (_concept(entry, functions, dates) for entry in document.concepts)
    is_edited = document.checksum != _checksum(document)
    graph = Graph(
        document.inputs, concepts, document.skipped, document.profile, is_edited=is_edited
    )
    for name, field in fields.items():
        with _blaming(f"Column {name!r}:"):
            check_field(field)
            if name in graph.concepts:
                check_concept(graph.concepts[name], fields)
    return graph


def _entry(concept: Concept) -> _StoredConcept:
    parts = {part: getattr(concept, part) for part in _StoredConcept.__struct_fields__}
    parts["rule"] = rule_text(concept.printed)
    parts["unsure"] = concept.unsure and rule_text(concept.unsure)
    return _StoredConcept(**parts)


def _concept(entry: _StoredConcept, functions: dict[str, Function], dates: set[str]) -> Concept:
    parts = msgspec.structs.asdict(entry)
    days = {n: Day(v) for n, v in entry.fills.items() if n in dates and isinstance(v, float)}
    parts["fills"] = entry.fills | days
    with _blaming(f"Column {entry.field.name!r}:"):
        printed = parse_rule(entry.rule, functions)
        parts["functions"] = tuple(dict.fromkeys(call.function for call in calls(printed)))
        parts["rule"] = canonical(inlined(printed)) if parts["functions"] else printed
        parts["unsure"] = parse_rule(entry.unsure) if entry.unsure else None
    # A rule that was edited by hand may no longer test a column.
    named = tested(parts["rule"]) if entry.other_labels else {}
    parts["other_labels"] = {n: labels for n, labels in entry.other_labels.items() if n in named}
    return Concept(**parts).with_rule(parts["rule"])


@contextmanager
def _blaming(lead: str) -> Iterator[None]:
    """Turns whatever is found wrong into one line that starts with `lead`."""
    try:
        yield
    except (InputError, msgspec.DecodeError, UnicodeError) as error:
        problem = printable(clipped(str(error), 400)).removesuffix(".")
        raise InputError(f"{lead} {problem}.") from None
    except RecursionError:
        raise InputError(f"{lead} Its JSON nests too deeply.") from None
