"""The steps behind a row, drawn as a tree in ASCII, which any terminal can show."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from manylayer.listings.layout import GAP, NARROWEST, Line, TextSpan, cut_short, paragraph
from manylayer.model.concept import Status
from manylayer.model.explanation import Step
from manylayer.words import printable

LEAST_ROOM = 30
"""However deep a step lies, this much of its text is shown."""

DEEPEST = 40
"""Steps below this are indented no further, and say their depth instead."""


def step_listing(steps: Sequence[Step], width: int, *, what_if: bool) -> list[Line]:
    """The tree, and after a "what if" a list of the concepts that changed."""
    width = max(width, NARROWEST)
    lines: list[Line] = []
    for step, (lead, below) in zip(steps, _guides(steps), strict=True):
        lines += [[]] if lines and not step.depth else []
        lines.append([TextSpan(lead, "evidence"), *_head(step, width - len(lead))])
        for text in _details(step, max(width - len(below), LEAST_ROOM)):
            lines.append([TextSpan(below + text, "evidence")])
    if what_if:
        lines += [[], *([TextSpan(text)] for text in _changes(steps))]
    return lines


def _guides(steps: Sequence[Step]) -> list[tuple[str, str]]:
    """What stands before each step's line, and before the details under it."""
    guides = []
    continues: list[bool] = []  # at each depth, whether a sibling is still to come
    for step in reversed(steps):
        depth = min(step.depth, DEEPEST)
        continues += [False] * (depth + 2 - len(continues))
        bars = ["|  " if more else "   " for more in continues[1 : depth + 2]]
        fork = ["+- " if continues[depth] else "`- "] if depth else []
        number = [f"({step.depth}) "] if step.depth > DEEPEST else []
        guides.append(("".join(bars[:-2] + fork + number), "".join(bars)))
        continues[depth:] = [True]
    return guides[::-1]


def _head(step: Step, width: int) -> Line:
    is_column = step.kind not in ("helper", "term")
    tail = [TextSpan((" = " if is_column else " -> ") + _value(step.value, step))]
    if step.share:
        tail.append(TextSpan(f"{GAP}{step.share:.0%}", "statistical"))
    if step.before is not None:
        tail.append(TextSpan(f"{GAP}was {_value(step.before, step)}", "near"))
    if step.recorded is not None:
        tail.append(TextSpan(f"{GAP}recorded {printable(step.recorded)}", "unlearned"))
    if step.note and is_column and not step.rule:
        tail.append(TextSpan(f"{GAP}({printable(step.note)})", "evidence"))
    room = max(width - sum(cell_len(span.text) for span in tail), LEAST_ROOM)
    return [
        TextSpan(step.step, "name") if is_column else TextSpan(cut_short(step.step, room)),
        *tail,
    ]


def _details(step: Step, width: int) -> Iterator[str]:
    """A long rule is cut where its terms, or the case that applied, follow anyway."""
    if step.rule:
        text = f"{step.kind}: {step.rule}"
        is_table = step.rule.startswith(("lookup(", "bands("))
        is_whole = Status(step.kind).is_rule and not is_table
        yield from paragraph(text, width) if is_whole else [cut_short(text, width)]
    if step.note and (step.rule or step.kind in ("helper", "term")):
        yield from paragraph(printable(step.note), width)


def _changes(steps: Sequence[Step]) -> list[str]:
    changed = {
        step.step: f"{GAP}{step.step}: {_value(step.before, step)} -> {_value(step.value, step)}"
        for step in _bottom_up(steps)
        if step.before is not None and step.kind in ("input", *Status)
    }
    return ["Changed:", *changed.values()] if changed else ["Nothing here changed."]


def _bottom_up(steps: Sequence[Step]) -> Iterator[Step]:
    """Each step after those that it reads."""
    waiting: list[Step] = []
    for step in steps:
        while len(waiting) > step.depth:
            yield waiting.pop()
        waiting.append(step)
    yield from reversed(waiting)


def _value(text: str, step: Step) -> str:
    """A helper's or an estimate's last digits are of no use to a reader."""
    if step.kind in ("helper", "term", Status.STATISTICAL, Status.UNLEARNED):
        whole, _, decimals = text.removeprefix("-").partition(".")
        if whole.isdecimal() and decimals.isdecimal() and len(decimals) > 6:
            return f"{float(text):.{len(whole) + 6}g}"
    return printable(text) or "blank"
