"""What a check found, laid out for a terminal: a summary by rule, then the cells."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

from rich.cells import cell_len

from manylayer.api.checking.audit import Audit
from manylayer.api.listings.layout import GAP, NARROWEST, Line, Span, paragraph
from manylayer.api.listings.wording import counted, reasons_text
from manylayer.api.parts.spool import Spool
from manylayer.graph.checking.patterns import Pattern
from manylayer.graph.graph import Graph
from manylayer.graph.text import name_text, rule_lines
from manylayer.graph.tokens import printable
from manylayer.graph.values import cell_text, number_text
from manylayer.tables.column import Field, Kind
from manylayer.tables.spelling import as_text
from manylayer.tables.table import Table

RULE_LINES = 4


class CellLines:
    """The new faults in aligned columns. No cell is cut, and no line is wrapped.

    The widths are known only after the last line, so the lines wait in a spool.
    """

    def __init__(self, spool: Spool[dict[str, list[str]]]) -> None:
        self._spool, self._widths = spool, dict[str, int]()

    def add(self, lines: Table, keys: list[str]) -> None:
        if "accepted" in lines.names:
            lines = lines.take(~lines.stored("accepted").cells.to_numpy())
        batch = {}
        for name in ("row", *keys, "column", "actual", "expected", "suspect") if lines.rows else ():
            texts = as_text(lines.stored(name).cells).fill_null("").to_list()
            batch[name] = list(map(cache(printable), texts))
            room = max(map(cell_len, set(batch[name])))
            self._widths[name] = max(room, self._widths.get(name, 0))
        self._spool.add(batch)

    def __iter__(self) -> Iterator[list[str]]:
        """Batches of lines, of which the first is the header alone."""
        shown = [name for name, room in self._widths.items() if room or name != "suspect"]
        header = {name: [printable(name)] for name in shown}
        for batch in filter(None, chain([header], self._spool)):
            columns = (self._padded(name, batch[name]) for name in shown)
            yield [GAP.join(row).rstrip() for row in zip(*columns, strict=True)]

    def _padded(self, name: str, texts: list[str]) -> Iterator[str]:
        room = max(self._widths[name], cell_len(printable(name)))
        is_right = name in ("row", "actual", "expected")
        pads = {text: " " * (room - cell_len(text)) for text in set(texts)}
        return (pads[text] + text if is_right else text + pads[text] for text in texts)


def summary_lines(audit: Audit, width: int) -> list[Line]:
    """Each concept that has faults, with its rule and what they have in common."""
    return list(_summary(audit, max(width, NARROWEST)))


def verdict_lines(audit: Audit, width: int) -> list[str]:
    """What was not checked, and what was found."""
    return [text for note in _notes(audit) for text in paragraph(note, max(width, NARROWEST))]


def pattern_text(pattern: Pattern, field: Field, faults: int) -> str:
    """A pattern among a column's `faults` in words. Users' text in it is not escaped."""
    kind, cells, value, other = pattern
    some = f"{cells:,}" if cells < faults else "both" if cells == 2 else f"all {cells:,}"
    match kind, value:
        case "garbled", _:
            return f"{some if cells > 1 else 1} cannot be read"
        case "sign", _:
            return f"{some} have the wrong sign"
        case "amount", float(amount):
            size = number_text(float(f"{abs(amount):.10g}"))
            if field.kind is Kind.DATE:
                return f"{some} are {size} d too {'late' if amount > 0 else 'early'}"
            return f"{some} are {size} too {'high' if amount > 0 else 'low'}"
        case "factor", float(factor):
            return f"{some} are {number_text(factor)} times what they should be"
        case "swap", _:
            return f"{some} hold {cell_text(field, value)} instead of {cell_text(field, other)}"
        case "shared", _:
            return f"{some} are on rows where {name_text(str(other))} is {value}"
    return f"{some} hold {cell_text(field, value)}"


def _summary(audit: Audit, width: int) -> Iterator[Line]:
    graph, wrong, accepted = audit.graph, audit.wrong, audit.accepted
    patterns = audit.clues.patterns()
    for name, concept in graph.concepts.items():
        if not wrong[name]:
            continue
        tally = counted(wrong[name], "wrong cell")
        if wrong[name] <= audit.checked[name]:
            tally += f" of {audit.checked[name]:,}"
        tally += f", {accepted[name]:,} accepted" if accepted[name] else ""
        yield [Span(name_text(name), "name"), Span(GAP), Span(tally, "near")]
        yield from _rule(graph, name, width)
        remarks = [pattern_text(one, concept.field, wrong[name]) for one in patterns[name]]
        remarks += [
            f"{cells:,} may be the fault of {name_text(other)}"
            for (column, other), cells in audit.suspected.items()
            if column == name
        ]
        yield from ([Span(GAP + printable(remark))] for remark in remarks)


def _rule(graph: Graph, name: str, width: int) -> Iterator[Line]:
    concept = graph.concepts[name]
    if not concept.status.is_rule:
        yield [Span(f"{GAP}has no rule, but the rules that read it give its value", "evidence")]
        return
    texts = rule_lines(concept.rule, width - len(f"{GAP}= "))
    if len(texts) > RULE_LINES:
        texts[RULE_LINES - 1 :] = [f"{GAP}..."]
    for k, text in enumerate(texts):
        yield [Span(f"{GAP}{' ' if k else '='} {text}", "evidence")]


def _notes(audit: Audit) -> Iterator[str]:
    blank = {name: "blank on every row" for name, rows in audit.checked.items() if not rows}
    yield from reasons_text("Not checked", audit.unchecked | blank)
    if cells := audit.doubted_cells:
        rows = audit.doubted_rows
        yield (
            f"Look at the suspects first: {counted(cells, 'cell')} on {counted(rows, 'row')} "
            "would be right if the suspect were mended."
        )
    rules = sum(map(bool, audit.checked.values()))
    done = f"Checked {counted(rules, 'rule')} on {counted(audit.rows, 'row')}"
    old, new = audit.accepted.total(), audit.new
    noun = "new wrong cell" if old else "wrong cell"
    verdict = counted(new, noun) if new else f"no {noun}s"
    yield f"{done}: {verdict}" + (f", {old:,} accepted." if old else ".")
