"""A graph's rules by layer, laid out for a terminal of any width.

The evidence keeps to one column on the right, so that the eye can run down it. A rule that fits
stands between its name and its evidence; any other goes below them and takes the whole width.

    layer 1  subtotal = quantity * unit_price           exact  1,000 rows
             shipping                                   near   999 of 1,000 rows
               = lookup(zone: "local" -> 3.95, "national" -> 6.95, else 17.5)
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from manylayer.language.functions import calls
from manylayer.language.nodes import Expr, Function, Lookup, Ref, rebound
from manylayer.language.printing import function_head, name_text, rule_lines, rule_text
from manylayer.language.wrapping import wrapped
from manylayer.listings.layout import GAP, NARROWEST, Line, TextSpan, cut_short, paragraph
from manylayer.listings.wording import (
    closest_text,
    dependency_text,
    evidence_phrases,
    fine_print,
    reasons_text,
    reversible_text,
    status_text,
)
from manylayer.model.concept import Concept, Status
from manylayer.model.graph import Graph
from manylayer.model.linked.splitting import key_text
from manylayer.model.prediction import needed_inputs
from manylayer.words import counted

EQUALS = " = "
BRIEF_LINES = 10
BRIEF_NAMING_LINES = 1


class _Item(NamedTuple):
    """What is printed for one concept."""

    layer: int
    name: str
    rule: Expr
    evidence: list[Line]
    remarks: list[str]

    @property
    def name_cells(self) -> int:
        return cell_len(name_text(self.name))

    @property
    def rule_cells(self) -> int:
        return cell_len(EQUALS + rule_text(self.rule))


def headline(graph: Graph) -> str:
    """How many columns are calculated, and what became of the other targets."""
    statuses = Counter(one.status for one in graph.concepts.values() if not one.is_rule)
    rules = Counter(one.is_dependency for one in graph.concepts.values() if one.is_rule)
    counts = {
        ("is calculated by a rule", "are calculated by rules"): rules[False],
        ("is determined by a key", "are determined by keys"): rules[True],
        ("follows no rule, and is estimated", "follow no rule, and are estimated"): (
            statuses[Status.STATISTICAL]
        ),
        ("could not be learned",) * 2: statuses[Status.UNLEARNED],
    }
    clauses = [f"{counted(n, 'column')} {verbs[n > 1]}" for verbs, n in counts.items() if n]
    return "; ".join(clauses) or "No column is calculated"


def listing(
    graph: Graph, width: int = 80, *, brief: bool = False, only: Container[str] | None = None
) -> list[Line]:
    """A summary, then the rules or `only` some. `brief` cuts long names and rules, and says so."""
    width = max(width, NARROWEST)
    shown = {*graph.concepts, *needed_inputs(graph)}
    short = _short_names(shown, width * 3 // 5) if brief else {}
    entries = {
        name: _Item(
            graph.layers[name],
            short.get(name, name),
            rebound(concept.printed, short),
            _evidence(concept, width * 3 // 8),
            list(_remarks(concept, brief=brief)),
        )
        for name, concept in graph.concepts.items()
        if only is None or name in only
    }
    dependencies = [graph.concepts[name] for name in entries if graph.concepts[name].is_dependency]
    entries = {
        name: item for name, item in entries.items() if not graph.concepts[name].is_dependency
    }
    namings = [entries.pop(name) for name in _namings(graph) if name in entries]
    lines = (
        list(_layers([*entries.values()], width, BRIEF_LINES if brief else None)) if entries else []
    )
    if namings:
        lines += [[TextSpan("Columns that only name or group another's values:")], []]
        lines += _layers(namings, width, BRIEF_NAMING_LINES if brief else None)
    called = (c.function for one in (*entries.values(), *namings) for c in calls(one.rule))
    for function in dict.fromkeys(called):
        lines += _definition(function, width, BRIEF_LINES if brief else None)
    notes = [
        f"{dependency_text(c)} ({status_text(c)}, {evidence_phrases(c)[0]})." for c in dependencies
    ]
    notes += [""] * bool(notes) + list(_notes(graph))
    if short or any(span.role == "cut" for line in lines for span in line):
        notes.append('What is cut short by "..." is printed whole by `manylayer show`.')
    lead = (
        [[TextSpan(text)] for text in paragraph(f"{headline(graph)}.", width)]
        if only is None
        else []
    )
    lines = lead + [[]] * bool(lead and lines) + lines
    return lines + [[TextSpan(text)] for note in notes for text in paragraph(note, width) or [note]]


def _namings(graph: Graph) -> list[str]:
    """The lookups from a code to its name, on which no other kind of rule rests.

    A wide table has many of them, and they would bury its formulas.
    """
    fields = graph.fields
    namings: list[str] = []
    needed: set[str] = set()
    for name, concept in reversed(graph.concepts.items()):
        match concept.rule:
            case Lookup((Ref(key),)) | Ref(key) if name not in needed and (
                fields[key].is_textual or concept.field.is_textual
            ):
                namings.insert(0, name)
            case _:
                needed.update(concept.parents)
    return namings if len(namings) < len(graph.concepts) else []


def _layers(entries: list[_Item], width: int, most: int | None) -> Iterator[Line]:
    """Each layer's entries beside its label, with an empty line after."""
    margin = len(f"layer {entries[-1].layer}{GAP}")
    width -= margin
    room = width - len(GAP) - max(_cells(line) for entry in entries for line in entry.evidence)
    inline = [entry for entry in entries if entry.name_cells + entry.rule_cells <= room]
    if len(inline) == len(entries):  # On a wide terminal, keep the evidence near the rules.
        needed = max(e.name_cells for e in entries) + max(e.rule_cells for e in entries)
        room = min(room, needed)
    for layer, members in groupby(entries, key=lambda entry: entry.layer):
        name_room = max((entry.name_cells for entry in inline if entry.layer == layer), default=0)
        lines = (line for entry in members for line in _entry(entry, name_room, room, width, most))
        for label, line in zip_longest([f"layer {layer}"], lines, fillvalue=""):
            yield [TextSpan(label.ljust(margin), "layer"), *line]
        yield []


def _entry(entry: _Item, name_room: int, room: int, width: int, most: int | None) -> Iterator[Line]:
    """One concept's lines. `room` is what lies to the left of the evidence."""
    heads = [[TextSpan(text, "name")] for text in rule_lines(Ref(entry.name), room)]
    is_inline = entry.name_cells + entry.rule_cells <= room
    if is_inline:
        padding = min(name_room, room - entry.rule_cells) - entry.name_cells
        heads[0].append(TextSpan(" " * padding + EQUALS + rule_text(entry.rule)))
    for head, evidence in zip_longest(heads, entry.evidence, fillvalue=Line()):
        yield [*head, TextSpan(" " * (room - _cells(head)) + GAP), *evidence] if evidence else head
    if not is_inline:
        yield from _below(entry.rule, width, most)
    for remark in entry.remarks:
        if most and cell_len(GAP + remark) > width:
            yield [TextSpan(cut_short(GAP + remark, width), "cut")]
        else:
            yield from (
                [TextSpan(GAP + t, "evidence")] for t in paragraph(remark, width - len(GAP))
            )


def _definition(function: Function, width: int, most: int | None) -> list[Line]:
    head, body = function_head(function), EQUALS + rule_text(function.body)
    if cell_len(head + body) <= width:
        return [[TextSpan(head, "name"), TextSpan(body)], []]
    heads = ([TextSpan(text, "name")] for text in wrapped(head, width))
    return [*heads, *_below(function.body, width, most), []]


def _below(rule: Expr, width: int, most: int | None) -> Iterator[Line]:
    lead = f"{GAP}= "
    indent = " " * len(lead)
    first, *rest = rule_lines(rule, width - len(lead))
    kept = rest if most is None or len(rest) <= most else rest[: max(most - 1, 1)]
    yield [TextSpan(lead + first)]
    yield from ([TextSpan(indent + text)] for text in kept)
    if hidden := len(rest) - len(kept):
        yield [TextSpan(f"{indent}{GAP}... {hidden:,} more lines", "cut")]


def _evidence(concept: Concept, width: int) -> list[Line]:
    """The status, and beside it as many phrases to a line as fit."""
    status = status_text(concept).ljust(len(Status.EXACT)) + GAP
    first, *others = evidence_phrases(concept)
    texts = [first]
    for phrase in others:
        if len(status + (joined := f"{texts[-1]}, {phrase}")) <= width:
            texts[-1] = joined
        else:
            texts.append(phrase)
    indent = " " * len(Status.EXACT) + GAP
    lines = [[TextSpan(status, concept.status), TextSpan(texts[0], "evidence")]]
    return lines + [[TextSpan(indent + text, "evidence")] for text in texts[1:]]


def _remarks(concept: Concept, *, brief: bool) -> Iterator[str]:
    if not brief:
        yield from fine_print(concept)
    if concept.reversible:
        yield reversible_text(concept)
    if concept.closest:
        yield closest_text(concept.closest)


def _notes(graph: Graph) -> Iterator[str]:
    statuses = {concept.status for concept in graph.concepts.values()}
    if Status.NEAR in statuses:
        yield "A near rule holds but for a few cells, which are probably wrong."
    if Status.STATISTICAL in statuses:
        yield "Statistical scores come from held-out rows; a baseline is the best constant's."
    if any(concept.is_dependency and not concept.given for concept in graph.concepts.values()):
        yield "A lookup of many texts is stored only for a column that is named as a target."
    yield from (f"{key_text(key)}." for key in graph.profile.foreign_keys)
    yield from reasons_text("Skipped", graph.skipped)


def _short_names(names: Iterable[str], longest: int) -> dict[str, str]:
    """Long names without their middles. The cut moves until it leaves no two alike."""
    long = [name for name in names if len(name) > longest]
    kept = longest - len("...")
    short: dict[str, str] = {}
    for head in (kept // 2, kept * 3 // 4, kept // 4):
        cut = {name: f"{name[:head].rstrip()}...{name[head - kept :].lstrip()}" for name in long}
        uses = Counter(cut.values())
        short = {name: text for name, text in cut.items() if uses[text] == 1} | short
    return short


def _cells(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)
