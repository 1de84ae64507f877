"""What a check found, laid out for a terminal: a summary by rule, then the cells."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple
from functools import cache, reduce
from itertools import chain, compress
from operator import add, or_
from typing import Any

import numpy as np
from rich.cells import cell_len

from manylayer.language.printing import name_text, rule_lines
from manylayer.listings.layout import GAP, NARROWEST, Line, TextSpan, paragraph
from manylayer.listings.wording import dependency_text, reasons_text
from manylayer.model.checking.audit import Audit, FaultBatch
from manylayer.model.checking.faults import Cause, Fault, Suspect
from manylayer.model.checking.lines import as_found
from manylayer.model.checking.patterns import Pattern, showing
from manylayer.model.graph import Graph
from manylayer.model.values import cell_text, number_text, time_text
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Field, Kind, Mask
from manylayer.tables.names import quoted
from manylayer.tables.spool import Spool
from manylayer.words import clipped, counted, printable

RULE_LINES = 4
ODD_CELLS = 20

REPEATED, EXAMPLES = 100, 3
"""A fault that repeats on `REPEATED` rows is printed only `EXAMPLES` times."""

_EXCESSES = {
    Kind.DATE: ("early", "late"),
    Kind.TIME: ("early", "late"),
    Kind.DURATION: ("short", "long"),
}


class CellLines:
    """The new faults in aligned columns. No cell is cut, and no line is wrapped.

    The widths and the patterns are known only after the last line, so the lines wait in a spool.

    Attributes:
        hidden: How many cells have been left out for repeating one fault.
    """

    def __init__(
        self, audit: Audit, spool: Spool[tuple[list[Fault], dict[str, list[str]]]]
    ) -> None:
        self._audit, self._spool, self._widths = audit, spool, dict[str, int]()
        self._printed, self.hidden = Counter[tuple[str, Pattern]](), 0
        self._suspected: set[tuple[str, Suspect]] = set()

    def add(self, batch: FaultBatch) -> None:
        is_new = np.logical_not(batch.accepted)
        if not (faults := list(compress(batch.faults, is_new))):
            return
        lines, columns = batch.lines.take(is_new), {}
        place = ("row", *self._audit.addresses, *self._audit.keys)
        for name in (*place, "column", "actual", "expected", "suspect"):
            texts = as_text(lines.stored(name).cells).fill_null("").to_list()
            if name == "actual":
                found = as_found(batch.part, faults)
                texts = [own or text for own, text in zip(found, texts, strict=True)]
            columns[name] = list(map(cache(printable), texts))
            room = max(map(cell_len, set(columns[name])))
            self._widths[name] = max(room, self._widths.get(name, 0))
        self._spool.add((faults, columns))

    def __iter__(self) -> Iterator[list[str]]:
        """Batches of lines, of which the first is the header alone."""
        shown = [name for name, room in self._widths.items() if room or name != "suspect"]
        header = {name: [printable(name)] for name in shown}
        for batch in filter(None, chain([header], self._without_repeats())):
            columns = (self._padded(name, batch[name]) for name in shown)
            yield [GAP.join(row).rstrip() for row in zip(*columns, strict=True)]

    def _without_repeats(self) -> Iterator[dict[str, list[str]]]:
        common = [
            (name, pattern)
            for name, patterns in self._audit.clues.patterns().items()
            for pattern in patterns
            if pattern.cells >= REPEATED and pattern.kind != "shared"
        ]
        for faults, columns in self._spool:
            kept = np.ones(len(faults), np.bool_)
            for name, pattern in common:
                self._thin(name, pattern, faults, kept)
            self._thin_suspects(faults, kept)
            if kept.any():
                yield {name: list(compress(texts, kept)) for name, texts in columns.items()}

    def _thin(self, name: str, pattern: Pattern, faults: list[Fault], kept: Mask) -> None:
        own = np.flatnonzero(kept & [fault.column == name for fault in faults])
        concept = self._audit.graph.concepts.get(name)
        alike = own[showing(pattern, concept, [faults[k] for k in own])]
        spare = alike[max(EXAMPLES - self._printed[name, pattern], 0) :]
        kept[spare] = False
        self._printed[name, pattern] += len(alike)
        self.hidden += len(spare)

    def _thin_suspects(self, faults: list[Fault], kept: Mask) -> None:
        """Of the cells that one cell of another row would mend, the first stands for all."""
        for k in np.flatnonzero(kept):
            if (suspects := faults[k].suspects) and suspects[0].row:
                kept[k] = (cause := (faults[k].column, suspects[0])) not in self._suspected
                self._suspected.add(cause)
                self.hidden += not kept[k]

    def _padded(self, name: str, texts: list[str]) -> Iterator[str]:
        room = max(self._widths[name], cell_len(printable(name)))
        is_right = name in ("row", "actual", "expected")
        pads = {text: " " * (room - cell_len(text)) for text in set(texts)}
        return (pads[text] + text if is_right else text + pads[text] for text in texts)


def summary_data(audit: Audit) -> dict[str, Any]:
    """The summary, ready for JSON."""
    patterns, fields = audit.clues.patterns(), audit.graph.fields
    return {
        "passed": not audit.new,
        "rows": audit.rows,
        "wrong": audit.wrong.total(),
        "accepted": audit.accepted.total(),
        "rules": [{"name": name} | asdict(account) for name, account in audit.accounts.items()],
        "skipped": audit.skipped,
        "columns": [
            {"name": name, "wrong": audit.wrong[name], "accepted": audit.accepted[name]}
            | {cause.value: audit.clues.causes[name][cause] for cause in Cause}
            | {"patterns": pattern_texts(patterns[name], fields.get(name), audit.wrong[name])}
            for name in audit.wrong_columns
        ],
        "odd_cells": [
            {"sheet": odd.site.sheet, "cell": odd.address, "column": odd.column}
            | dict(zip(("formula", "usual"), odd.formulas, strict=True))
            for odd in audit.odd
        ],
    }


def joint_summary_data(audits: Mapping[str, Audit]) -> dict[str, Any]:
    """The summaries of several tables as one, with each table's rows."""
    summaries = list(map(summary_data, audits.values()))
    joint = {
        key: reduce(or_ if isinstance(value, dict) else add, (one[key] for one in summaries))
        for key, value in summaries[0].items()
    }
    tables = {table: audit.rows for table, audit in audits.items()}
    return joint | {"passed": all(one["passed"] for one in summaries), "tables": tables}


def summary_lines(audit: Audit, width: int) -> list[Line]:
    """Each concept that has faults, with its rule and what they have in common."""
    return list(_summary(audit, max(width, NARROWEST)))


def verdict_lines(audit: Audit, width: int) -> list[str]:
    """What was not checked, and what was found."""
    notes = (text for note in _notes(audit) for text in paragraph(note, max(width, NARROWEST)))
    return [*_odd_cells(audit), *_accounts(audit), *notes]


def pattern_texts(patterns: list[Pattern], field: Field | None, faults: int) -> list[str]:
    """The patterns among a column's `faults` in words. Users' text in them is not escaped."""
    return [_pattern_text(one, field or Field("", Kind.CATEGORY), faults) for one in patterns]


def _pattern_text(pattern: Pattern, field: Field, faults: int) -> str:
    kind, cells, value, other = pattern
    some = f"{cells:,}" if cells < faults or cells == 1 else f"all {cells:,}"
    some = "both" if some == "all 2" else some
    match kind, value:
        case Cause.GARBLED, _:
            return f"{some} cannot be read"
        case Cause.MISSING, _:
            return f"{some} {'are' if cells > 1 else 'is'} blank, as none was when learned"
        case Cause.REPEATED, _:
            return f"{some} repeat{'' if cells > 1 else 's'} the key of an earlier row"
        case Cause.DANGLING, _:
            return f"{some} point{'' if cells > 1 else 's'} to no row"
        case "sign", _:
            return f"{some} have the wrong sign"
        case "amount", float(amount):
            too_little, too_much = _EXCESSES.get(field.kind, ("low", "high"))
            size = _amount_text(field, abs(amount))
            return f"{some} are {size} too {too_much if amount > 0 else too_little}"
        case "factor", float(factor):
            return f"{some} are {number_text(factor)} times what they should be"
        case "swap", _:
            return f"{some} hold {cell_text(field, value)} instead of {cell_text(field, other)}"
        case "shared", _:
            return f"{some} are on rows where {name_text(str(other))} is {value}"
    return f"{some} hold {cell_text(field, value)}"


def _amount_text(field: Field, amount: float) -> str:
    if not field.is_temporal:
        return number_text(float(f"{amount:.10g}"))
    return time_text(amount) if amount % 1 else counted(int(amount), "day")


def _summary(audit: Audit, width: int) -> Iterator[Line]:
    graph, wrong, accepted = audit.graph, audit.wrong, audit.accepted
    patterns, fields = audit.clues.patterns(), graph.fields
    for name in audit.wrong_columns:
        tally = f"{counted(wrong[name], 'wrong cell')} of {audit.rows:,}"
        tally += f", {accepted[name]:,} accepted" if accepted[name] else ""
        yield [TextSpan(name_text(name), "name"), TextSpan(GAP), TextSpan(tally, "near")]
        if name in audit.accounts or audit.clues.causes[name][Cause.BROKEN]:
            yield from _rule(graph, name, width)
        remarks = pattern_texts(patterns[name], fields.get(name), wrong[name])
        remarks += [
            f"{cells:,} may be the fault of {name_text(other)}"
            for (column, other), cells in audit.suspected.items()
            if column == name
        ]
        yield from ([TextSpan(GAP + printable(remark))] for remark in remarks)


def _rule(graph: Graph, name: str, width: int) -> Iterator[Line]:
    concept = graph.concepts[name]
    if not concept.is_rule:
        yield [TextSpan(f"{GAP}has no rule, but the rules that read it give its value", "evidence")]
        return
    if concept.is_dependency:
        yield [TextSpan(GAP + printable(dependency_text(concept)), "evidence")]
        return
    texts = rule_lines(concept.rule, width - len(f"{GAP}= "))
    if len(texts) > RULE_LINES:
        texts[RULE_LINES - 1 :] = [f"{GAP}..."]
    for k, text in enumerate(texts):
        yield [TextSpan(f"{GAP}{' ' if k else '='} {text}", "evidence")]


def _odd_cells(audit: Audit) -> Iterator[str]:
    if not (cells := audit.odd):
        return
    lack = "lack their" if cells[1:] else "lacks its"
    sheets = quoted(list(dict.fromkeys(odd.site.sheet for odd in cells)))
    yield f"{counted(len(cells), 'cell')} of sheet {sheets} {lack} column's formula:"
    for odd in cells[:ODD_CELLS]:
        yield printable(f"{GAP}{odd.address} ({name_text(odd.column)}) {clipped(odd.note, 300)}")
    if more := len(cells[ODD_CELLS:]):
        yield f"{GAP}and {more:,} more. -o FILE.xlsx marks them, and --json lists them."
    yield ""


def _accounts(audit: Audit) -> Iterator[str]:
    """A table of the rules that were not checked on every row."""
    rows = [
        [name_text(name), *(f"{count:,}" for count in astuple(account))]
        for name, account in audit.accounts.items()
        if account.checked < audit.rows
    ]
    if rows:
        rows.insert(0, ["rule", "held", "broke", "no value", "not checked"])
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for name, *counts in rows:
            padded = (text.rjust(room) for text, room in zip(counts, widths[1:], strict=True))
            yield GAP.join([name + " " * (widths[0] - cell_len(name)), *padded])
        yield ""


def _notes(audit: Audit) -> Iterator[str]:
    yield from reasons_text("Not checked", audit.skipped)
    if cells := audit.suspect_cells:
        rows = audit.suspect_rows
        yield (
            f"Look at the suspects first: {counted(cells, 'cell')} on {counted(rows, 'row')} "
            "would be right if the suspect were mended."
        )
    whole = sum(account.checked == audit.rows for account in audit.accounts.values())
    partly = len(audit.accounts) - whole
    done = f"Checked {counted(whole, 'rule')} on {counted(audit.rows, 'row')}"
    if not audit.accounts:  # It is a table of a database, and has only keys or what others read.
        done = f"Checked {counted(audit.rows, 'row')}"
    if partly:
        alone = f"Checked {counted(partly, 'rule')} on fewer than {counted(audit.rows, 'row')}"
        done = f"{done}, and {partly:,} on fewer" if whole else alone
    old, new = audit.accepted.total(), audit.new
    noun = "new wrong cell" if old else "wrong cell"
    verdict = counted(new, noun) if new else f"no {noun}s"
    yield f"{done}: {verdict}" + (f", {old:,} accepted." if old else ".")
