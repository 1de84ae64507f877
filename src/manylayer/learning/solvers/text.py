"""Text that is joined from pieces of other columns, and numbers that are read out of text.

As in FlashFill, the search runs from the output back. A piece is kept only if it occurs in the
outputs of a few rows, and pieces are then joined from left to right, the cheapest first.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count, product
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, Op, Value, op
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import DATE, TEXT
from manylayer.learning.arrays import Ints
from manylayer.learning.spelling import spelling_bits
from manylayer.learning.task import Task
from manylayer.learning.variable import LETTER_BITS, Variable
from manylayer.tables.column import Kind

EXAMPLES, PROBES = 32, 5
"""Pieces are tried on the fewer rows, and joined on the more."""

MOST_WRONG = 0.2
LONGEST_SLICE, MOST_MARKS = 12, 5
LONGEST_TEXT = 300
MOST_SOURCES, MOST_EXPANSIONS, MOST_RESULTS = 40, 150, 4
CASES = ("upper", "lower", "proper")
NAMING = [name for name, one in OPERATORS.items() if (one.takes, one.gives) == ((DATE,), TEXT)]

Texts = list[str | None]


class Excerpt(NamedTuple):
    """An expression, and its texts on some rows."""

    expr: Expr
    texts: Texts

    def then(self, name: str, *constants: Value) -> "Excerpt":
        """An operator applied to this piece."""
        texts = [_applied(name, text, *constants) for text in self.texts]
        return Excerpt(op(name, self.expr, *constants), texts)


def texts(task: Task) -> Iterator[Expr]:
    """Rules that give a text; or that give a whole number as a piece, length or place in one.

    Rows that the best of them gets wrong join the examples of a second try.
    """
    yield from (found := list(_spelled(task, rows := task.sample(EXAMPLES))))
    best = min(map(task.judge, found), key=lambda one: one.rank, default=None)
    if best and best.is_rule and best.exceptions and task.target.field.is_textual:
        yield from _spelled(task, np.append(rows, task.sample(PROBES, best.wrong)))


def _spelled(task: Task, rows: Ints) -> Iterator[Expr]:
    target = task.target
    scope = task.scope.holding(len(rows), {v.name: v.values[rows] for v in (target, *task.columns)})

    def cells(expr: Expr) -> Texts:
        return [
            None if code != code else scope.text(code) for code in scope.evaluate(expr).tolist()
        ]

    is_text = target.field.is_textual
    columns = [v for v in task.columns if v.field.is_textual or is_text][:MOST_SOURCES]
    if not target.name or not columns:
        return
    outputs = cells(target.ref if is_text else op("text", target.ref))
    sources = [Excerpt(expr, cells(expr)) for column in columns for expr in _as_text(column)]
    sources = [one for one in sources if max(len(text or "") for text in one.texts) <= LONGEST_TEXT]
    if not is_text:
        yield from _measures(sources, target.values[rows].tolist())
    kept = {piece for source in sources for piece in _pieces(source, outputs)}
    found = sorted(kept, key=lambda expr: (spelling_bits(expr), repr(expr)))
    whole = [Excerpt(expr, cells(expr)) for expr in found]
    if is_text:  # A piece that never varies is a literal.
        yield from _joins([one for one in whole if len(set(one.texts) - {None}) > 1], outputs)
    else:
        unpadded = ((one.expr, [text and text.lstrip("0") for text in one.texts]) for one in whole)
        wanted = [text and text.lstrip("0") for text in outputs]
        yield from (op("number", expr) for expr, own in unpadded if _mostly_equal(own, wanted))


def _applied(name: str, text: str | None, *constants: Value) -> str | None:
    with suppress(ValueError):
        return None if text is None else OPERATORS[name].meaning(text, *constants)
    return None


def _mostly_equal(some: Sequence[object], others: Sequence[object]) -> bool:
    return sum(a != b for a, b in zip(some, others, strict=True)) <= MOST_WRONG * len(some)


def _as_text(column: Variable) -> list[Expr]:
    """The texts that a column can be written as."""
    match column.field.kind:
        case Kind.CATEGORY | Kind.TEXT:
            return [column.ref]
        case Kind.NUMBER | Kind.FLAG:
            return [op("text", column.ref)]
        case Kind.DATE:
            parts = (
                op("text", op(part, column.ref))
                for part in ("year", "month", "day", "quarter", "week")
            )
            return [*(op(name, column.ref) for name in NAMING), *parts]
    return [op("text", op(part, column.ref)) for part in ("hour", "minute")]


def _pieces(source: Excerpt, outputs: Texts) -> Iterator[Expr]:
    """The pieces of a source that occur in the outputs of nearly all of a few rows."""
    known = [at for at, text in enumerate(source.texts) if text and outputs[at]][:PROBES]
    wanted = [outputs[at] or "" for at in known]
    folded = [text.casefold() for text in wanted]
    whole = Excerpt(source.expr, [source.texts[at] for at in known])

    def occurs(piece: Excerpt, within: list[str], *, fold: bool = False) -> bool:
        own = [text.casefold() if fold and text else text for text in piece.texts]
        hits = sum(bool(text) and text in output for text, output in zip(own, within, strict=True))  # type: ignore[operator]
        return hits >= max(len(within) - 1, 2)

    shared = (set((a or "").casefold()) & set(b) for a, b in zip(whole.texts, folded, strict=True))
    if sum(map(bool, shared)) < max(len(known) - 1, 2):
        return
    for piece in _parts(whole):
        if occurs(piece, folded, fold=True):
            has_letters = any(text and text.upper() != text.lower() for text in piece.texts)
            cased = (piece, *(piece.then(case) for case in CASES if has_letters))
            yield from (one.expr for one in cased if occurs(one, wanted))
    for one in (whole, *(whole.then(case) for case in CASES[:2])):
        edited = (one.then("replace", *edit) for edit in _edits(one.texts, wanted))
        yield from (piece.expr for piece in edited if occurs(piece, wanted))


def _parts(whole: Excerpt) -> Iterator[Excerpt]:
    """A text, its stretches between marks, and slices of those."""
    examples = [text or "" for text in whole.texts]
    longest = min(max(map(len, examples)), LONGEST_SLICE + 1)
    if isinstance(whole.expr, Op) and whole.expr.operator == "text":
        yield from (whole, *(whole.then("pad", float(width)) for width in range(2, 9)))
        yield from (
            whole.then(end, float(n)) for end in ("left", "right") for n in range(1, longest)
        )
        return
    counts = Counter(mark for text in examples for mark in sorted(set(text)) if not mark.isalnum())
    marks = [mark for mark, times in counts.most_common(MOST_MARKS) if times >= len(examples) - 1]
    marks += [f"{mark} " for mark in marks if all(f"{mark} " in text for text in examples)]
    later = [whole.then(name, mark) for name in ("after", "after_last") for mark in marks]
    stretches = [whole, whole.then("trim"), *(whole.then("before", mark) for mark in marks), *later]
    yield from stretches
    yield from (
        one.then(name, mark) for one in later for name in ("before", "after") for mark in marks
    )
    for one in stretches[2:]:
        yield from (one.then("left", float(length)) for length in range(1, 4))
        if all(text and text.isdigit() for text in one.texts):
            yield from (one.then("pad", float(width)) for width in range(2, 9))
    for length in range(1, longest):
        yield from (whole.then(end, float(length)) for end in ("left", "right"))
    for start, length in product(range(2, longest + 1), [*range(1, 7), 99]):
        if start + length <= longest + 1 or length == 99:
            yield whole.then("mid", float(start), float(length))


def _edits(sources: Texts, outputs: list[str]) -> list[tuple[str, str]]:
    """The commonest replacements that turn similar texts into the outputs."""
    edits = Counter[tuple[str, str]]()
    for source, output in zip((text or "" for text in sources), outputs, strict=True):
        matcher = SequenceMatcher(None, source, output, autojunk=False)
        if matcher.real_quick_ratio() > 0.6 and matcher.quick_ratio() > 0.5:
            changes = (one for one in matcher.get_opcodes() if one[0] in ("replace", "delete"))
            edits.update((source[a:b], output[c:d]) for _, a, b, c, d in changes)
    return [edit for edit, _ in edits.most_common(2)]


def _joins(pieces: list[Excerpt], outputs: Texts) -> Iterator[Expr]:
    """Best-first search for pieces and literals that spell out nearly every output."""
    spare, order, results = int(MOST_WRONG * len(outputs)), count(), 0
    waiting = [(0.0, next(order), 0.0, tuple(outputs), tuple[Expr, ...]())]
    reached = defaultdict[tuple[str | None, ...], list[float]](list)
    for _ in range(MOST_EXPANSIONS):
        if not waiting or results >= MOST_RESULTS:
            return
        _, _, bits, rests, parts = heapq.heappop(waiting)
        live = [rest for rest in rests if rest is not None]
        if not any(live):
            results += 1
            yield op("concat", *parts) if parts[1:] else parts[0]
            continue
        literals = [] if parts and isinstance(parts[-1], Const) else _literals(live, spare)
        for expr, own in [*pieces, *(Excerpt(Const(one), [one] * len(rests)) for one in literals)]:
            after = tuple(
                rest[len(text) :]
                if rest is not None and text is not None and rest.startswith(text)
                else None
                for rest, text in zip(rests, own, strict=True)
            )
            if 0 < sum(map(bool, after)) <= spare - after.count(None):
                after = tuple(None if rest else rest for rest in after)
            is_literal = isinstance(expr, Const)
            price = LETTER_BITS * len(own[0] or "") if is_literal else spelling_bits(expr) + 4
            is_new = len(reached[after]) < 2 or bits + price < min(reached[after])
            if after.count(None) <= spare and after != rests and is_new:
                reached[after].append(bits + price)
                unspelled = sum(len(rest or "") for rest in after) / len(after)
                score = bits + price + 10 * (unspelled + after.count(None))
                heapq.heappush(waiting, (score, next(order), bits + price, after, (*parts, expr)))


def _literals(rests: list[str], spare: int) -> list[str]:
    """What nearly all of some texts start with."""
    ranked, trimmed = sorted(rests), min(spare // 2, (len(rests) - 1) // 2)
    first, last = ranked[trimmed], ranked[-1 - trimmed]
    return [first[:end] for end in range(1, len(first) + 1) if last.startswith(first[:end])]


def _measures(sources: list[Excerpt], numbers: list[float]) -> Iterator[Expr]:
    """A text's length, or the place of the character that most often stands at the number."""
    for source in sources:
        for piece in (source, source.then("trim")):
            if _mostly_equal([len(text or "") for text in piece.texts], numbers):
                yield op("length", piece.expr)
        for piece in (source, source.then("lower")):
            pairs = zip(piece.texts, numbers, strict=True)
            there = Counter(text[int(n) - 1] for text, n in pairs if text and 1 <= n <= len(text))
            for character, times in there.most_common(1):
                if times >= (1 - MOST_WRONG) * len(numbers):
                    yield op("find", piece.expr, character)
