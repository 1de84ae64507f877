"""What the user already knows, as a dict or a TOML file with one table for each column.

    [size]
    order = ["S", "M", "L"]

    [total]
    rule = "net + tax"

`read_settings` checks what can be checked alone, and `knowledge_of` the rest against a table.
"""

import os
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple, TypeAlias

from manylayer.errors import InputError, warn
from manylayer.files import StrPath
from manylayer.language.hidden import outermost
from manylayer.language.nodes import Expr, needs, parents
from manylayer.language.parser import parse_rule
from manylayer.language.types import check_rule
from manylayer.learning.knowledge import Knowledge
from manylayer.model.graph import Graph
from manylayer.model.text_columns import text_columns
from manylayer.tables.clocks import local_fields
from manylayer.tables.column import Field, Kind
from manylayer.tables.names import find, match, quoted
from manylayer.tables.table import Table
from manylayer.training.toml_file import read_toml
from manylayer.words import counted

SettingsSource: TypeAlias = Mapping[str, Mapping[str, object]] | StrPath | None


class Setting(NamedTuple):
    """What is known of one column."""

    kind: Kind | None = None
    order: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    rule: Expr | None = None
    input: bool = False


Settings: TypeAlias = Mapping[str, Setting]


def read_settings(source: SettingsSource) -> dict[str, Setting]:
    """Each column's setting, not yet checked against any table."""
    document = read_toml(Path(source)) if isinstance(source, str | os.PathLike) else source
    if not isinstance(document, Mapping | None):
        raise InputError(
            f"The settings cannot be a {type(source).__name__}. Give a dict or a path."
        )
    settings = {}
    for column, entry in (document or {}).items():
        with _about(name := str(column).strip()):
            settings[name] = _setting(entry)
    return settings


def check_targets(named: Collection[str], settings: Settings) -> None:
    """Refuse a target that is named in full and is said to be an input. A glob passes over it."""
    for name, setting in settings.items():
        if setting.input and name in named:
            raise InputError(f"Column {name!r} is both a target and an input. Choose one.")


def refuse_across(settings: Settings) -> None:
    """An estimator is given rows in any order and in folds, so no rule of its reads other rows."""
    for name, setting in settings.items():
        if setting.rule and any(outermost(setting.rule)):
            raise InputError(
                f"Settings for {name!r}: its rule reads other rows, and an estimator takes each "
                "row alone. Use manylayer.learn."
            )


def expected_fields(
    table: Table, settings: Settings, known: Iterable[Field] = (), unread: Container[str] = ()
) -> list[Field]:
    """The fields that reading a table starts from, for `Table.expecting`.

    They are those that an older model has `known`, those whose kind is set, and those that a column
    alone would not show: local dates, and labels that a given rule needs as they were typed.
    """
    fields = {n: Field(n, s.kind, tuple(sorted(s.order))) for n, s in settings.items() if s.kind}
    old = {field.name: field for field in known}
    table = table.expecting((fields | old).values())
    names = [name for name in table.names if name not in unread]
    fields |= {field.name: field for field in local_fields(table, names)} | old
    texts = text_columns({name: s.rule for name, s in settings.items() if s.rule})
    for name in (name for name in names if name in texts):
        if (column := table.glance(name)) and column.field.kind is Kind.CATEGORY:
            field = fields.get(name, Field(name, Kind.CATEGORY))
            fields[name] = replace(field, has_na_label=True, has_close_labels=True)
    return list(fields.values())


def knowledge_of(
    settings: Settings, fields: Mapping[str, Field], unused: Collection[str] = ()
) -> Knowledge:
    """The settings as the learner takes them. `unused` columns exist, but take no part."""
    names = [*fields, *unused]
    rules, required, forbidden, orders = {}, {}, {}, {}
    for name, setting in settings.items():
        with _about(name):
            if find(name, names) in unused and setting.rule is None:
                continue
            required[name] = [n for n in match(setting.required, names) if n != name]
            forbidden[name] = match(setting.forbidden, names)
            if both := [n for n in required[name] if n in forbidden[name]]:
                raise InputError(f"{both[0]!r} is both required and forbidden. Choose one.")
            own = parents(setting.rule) if setting.rule else ()
            reads = [n if n in fields else find(n, names) for n in own]
            if lacking := [n for n in (name, *reads, *required[name]) if n in unused]:
                raise InputError(f"{lacking[0]!r} is ignored, skipped or absent. Leave it out.")
            if setting.rule:
                _check_rule(setting.rule, fields[name], fields, required[name], forbidden[name])
                rules[name] = setting.rule
            if setting.order:
                _check_order(setting.order, fields[name])
                orders[name] = setting.order
    inputs = {name for name, setting in settings.items() if setting.input}
    knowledge = Knowledge(rules, inputs, required, forbidden, orders)
    check_acyclic(knowledge)
    return knowledge


def check_acyclic(knowledge: Knowledge, kept: Mapping[str, Collection[str]] | None = None) -> None:
    """Refuse rules and required parents that lead back, with those `kept`, to where they began."""
    told = {name: needs(rule) for name, rule in knowledge.rules.items()}
    try:
        TopologicalSorter({**knowledge.required, **told, **(kept or {})}).prepare()
    except CycleError as error:
        cycle = " reads ".join(map(repr, reversed(error.args[1])))
        raise InputError(
            f"The settings form a cycle: {cycle}. Drop a rule or a required parent."
        ) from None


def _setting(entry: object) -> Setting:
    if not isinstance(entry, Mapping):
        raise InputError(f"Put keys under the column's name, from {quoted(Setting._fields)}.")
    for key in entry:
        _one_of(key, Setting._fields, "key")
    kind = Kind(_one_of(entry["kind"], list(map(str, Kind)), "kind")) if "kind" in entry else None
    order, required, forbidden = (_texts(entry, key) for key in ("order", "required", "forbidden"))
    if order and kind not in (None, Kind.CATEGORY):
        raise InputError(f"Only a category has an order, not a {kind} column. Drop one of them.")
    if len(set(order)) < len(order):
        raise InputError("Its order lists a label twice. List each once.")
    if not isinstance(text := entry.get("rule"), str | None):
        raise InputError("Its rule must be text. Put it in quotes.")
    rule = None if text is None else parse_rule(text)
    if not isinstance(is_input := entry.get("input", False), bool):
        raise InputError("Its input must be true or false.")
    if is_input and (rule or required):
        raise InputError("An input has no rule and no parents. Drop one of them.")
    return Setting(Kind.CATEGORY if order else kind, order, required, forbidden, rule, is_input)


def _one_of(word: object, choices: Collection[str], noun: str) -> str:
    if str(word) not in choices:
        close = get_close_matches(str(word).lower(), choices, n=1)
        cure = (
            f"Did you mean {close[0]!r}?"
            if close
            else f"Use one of {quoted([*choices], len(choices))}."
        )
        raise InputError(f"There is no {noun} {word!r}. {cure}")
    return str(word)


def _texts(entry: Mapping[str, object], key: str) -> tuple[str, ...]:
    value = entry.get(key, ())
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise InputError(f'Its {key} must be a list, such as ["a", "b"].')
    return tuple(str(item).strip() for item in items)


def _check_rule(
    rule: Expr, field: Field, fields: Mapping[str, Field], required: list[str], forbidden: list[str]
) -> None:
    try:
        check_rule(rule, field, fields)
    except InputError as error:
        untexts = sorted(n for n in text_columns({field.name: rule}) if not fields[n].is_textual)
        cure = f' To read {quoted(untexts)} as text, set kind = "text".' if untexts else ""
        raise InputError(f"{error}{cure}") from None
    reads = parents(rule)
    if barred := [name for name in reads if name in forbidden]:
        raise InputError(f"Its rule reads {barred[0]!r}, which is forbidden. Change one of them.")
    if unread := [name for name in required if name not in reads]:
        raise InputError(f"Its rule lacks {unread[0]!r}, which is required. Change one of them.")


def _check_order(order: tuple[str, ...], field: Field) -> None:
    if missing := [label for label in field.labels if label not in order]:
        raise InputError(f"Its order lacks {quoted(missing)}. List every label.")


@contextmanager
def _about(column: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Settings for {column!r}: {error}") from None


def warn_unmet(graph: Graph, knowledge: Knowledge) -> None:
    """Warn of what the learner was told and the table would not bear out."""
    for warning in _unmet(graph, knowledge):
        warn(warning)


def _unmet(graph: Graph, knowledge: Knowledge) -> Iterator[str]:
    for name in (name for name in knowledge.rules if name not in knowledge.from_sheet):
        evidence = graph.concepts[name].evidence
        if evidence.exceptions or not evidence.rows:
            yield (
                f"The rule given for {name!r} holds on {evidence.rows - evidence.exceptions:,} of "
                f"{counted(evidence.rows, 'row')}. It is kept as written, and checked."
            )
    for name, required in knowledge.required.items():
        concept = graph.concepts.get(name)
        if unread := [n for n in required if not concept or n not in concept.parents]:
            why = "no unit that reads it was found" if concept else f"{name!r} was not learned"
            yield f"{name!r} could not use its required parent {quoted(unread)}: {why}."
