"""Columns whose rules read those same columns on other rows, as a balance reads the last one.

The rows are computed in waves, each after the rows that it reads. So a thousand accounts take no
more waves than the longest of them, and a row whose cells are all stated waits for none.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.errors import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.hidden import hidden_name, outermost, within_row
from manylayer.language.nodes import Across, Expr, Ref, parents
from manylayer.tables.column import Floats, Mask, Places


class Recurrent(NamedTuple):
    """One column of a recurrence."""

    rule: Expr
    kept: Mask
    """The rows that keep the value which the scope holds at the start."""
    tidy: Callable[[Floats], Floats] = np.asarray
    """Turns the rule's values into the cells that later rows read."""


def run(columns: Mapping[str, Recurrent], scope: Scope) -> None:
    """Replace the columns in the scope by their values. Within a row, they come in this order."""
    nodes = dict.fromkeys(node for one in columns.values() for node in outermost(one.rule))
    looping = [node for node in nodes if columns.keys() & parents(node)]
    if not (all(_is_shift(node, columns) for node in looping) and _sweep(columns, looping, scope)):
        _settle(columns, scope)


def _is_shift(node: Across, columns: Mapping[str, Recurrent]) -> bool:
    """Whether it reads the columns on one other row, which is known before any is computed."""
    fixed = (*node.by, *node.order, *(inner for arg in node.args for inner in outermost(arg)))
    is_fixed = not any(columns.keys() & parents(one) for one in fixed)
    return is_fixed and node.function in ("previous", "next")


def _sweep(columns: Mapping[str, Recurrent], shifts: Sequence[Across], scope: Scope) -> bool:
    """Compute wave by wave. Gives whether every row had its turn, as none does in a circle."""
    count, values = len(next(iter(columns.values())).kept), scope.values
    rules = {name: within_row(one.rule) for name, one in columns.items()}
    passed = {hidden_name(node): within_row(node.args[0]) for node in shifts}
    for expr in (*(one.rule for one in columns.values()), *(node.args[0] for node in shifts)):
        values |= {hidden_name(n): scope.evaluate(n) for n in outermost(expr) if n not in shifts}
    values |= {name: values[name].copy() for name in columns}
    read = {name for expr in (*rules.values(), *passed.values()) for name in parents(expr)}
    read = read - passed.keys() | columns.keys()
    is_stated = np.all([one.kept for one in columns.values()], axis=0)
    sources = [np.where(is_stated, -1, sources_of(node, scope, count)) for node in shifts]
    # The last place stays blank, for the rows that have no source.
    offered = {name: np.full(count + 1, np.nan) for name in passed}
    for rows in _waves(sources):
        own = {name: values[name][rows] for name in read}
        own |= {name: offered[name][at[rows]] for name, at in zip(passed, sources, strict=True)}
        wave = scope.holding(len(rows), own)
        for name, (_, kept, tidy) in columns.items():
            cells = np.where(kept[rows], own[name], tidy(wave.evaluate(rules[name])))
            own[name] = values[name][rows] = cells
        for name, expr in passed.items():
            offered[name][rows] = wave.evaluate(expr)
        count -= len(rows)
    return not count


def sources_of(shift: Across, scope: Scope, count: int) -> Places:
    """For each row, the one that it reads, or -1."""
    numbered = scope.holding(count, scope.values | {"": np.arange(count, dtype=np.float64)})
    found = numbered.evaluate(Across(shift.function, (Ref(""),), shift.span, shift.by, shift.order))
    return np.fmax(found, -1).astype(np.intp)


def _waves(sources: Sequence[Places]) -> Iterator[Places]:
    """The rows whose sources have all come before, by Kahn's algorithm."""
    waiting = np.sum([source >= 0 for source in sources], axis=0)
    readers = np.full((len(sources), len(waiting) + 1), -1)
    for reader, source in zip(readers, sources, strict=True):
        reader[source] = np.arange(len(waiting))
    wave = np.flatnonzero(waiting == 0)
    while len(wave):
        yield wave
        ready = []
        for rows in readers[:, wave]:
            waiting[rows := rows[rows >= 0]] -= 1
            ready.append(rows[waiting[rows] == 0])
        wave = np.concatenate(ready)


def _settle(columns: Mapping[str, Recurrent], scope: Scope) -> None:
    """Compute whole columns until nothing changes. Each round settles one more cell at least."""
    values = scope.values
    for _ in range(scope.rows * len(columns) + 2):
        before = [values[name] for name in columns]
        for name, (rule, kept, tidy) in columns.items():
            values[name] = np.where(kept, values[name], tidy(scope.evaluate(rule)))
        if np.array_equal(before, [values[name] for name in columns], equal_nan=True):
            return
    raise InputError(
        f"The cells of {next(iter(columns))!r} read each other in a circle, and never settle. "
        "Make its rule read rows in one direction only."
    )
