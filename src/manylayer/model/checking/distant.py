"""Cells that no rule vouches for, and whose one wrong value breaks a rule on other rows.

That is an input in a window or a group, or the cell that a recurrence starts from. For an input,
the wrong cells fall into clusters. Each cluster puts one cell forward, a value for it is found by
bisection, and it is suspected if that value mends several cells. All clusters are tried at once.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Ref, parents, walk
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.checking.blame import nearest, slack_of, supposing
from manylayer.model.checking.faults import Suspect
from manylayer.model.checking.suspects import WITNESSES, solved
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.recurrence import sources_of
from manylayer.model.values import agree, rounded
from manylayer.tables.column import Floats, Kind, Mask, Places

MOST_HALVINGS = 50
CLOSER = 10
"""Where cells are rounded, the value found is not quite the true one. So it need only bring a cell
so many times closer, and mend so many cells for each that it breaks."""


def distant_suspects(
    graph: Graph, concept: Concept, wrong: Mask, scope: Scope
) -> dict[int, Suspect]:
    """For some of a rule's wrong cells, by position, the cell that would mend them."""
    if concept.field.kind is not Kind.NUMBER or not wrong.any():
        return {}
    found = dict(_starts(concept, wrong, scope))
    if np.count_nonzero(wrong) < WITNESSES:
        return found
    actual, slack, left = scope.values[concept.name], slack_of(concept, scope), wrong.copy()

    def misses(name: str, cells: Floats) -> Floats:
        """How far the rule is from each cell, or 0 where it holds."""
        gap = nearest(actual, supposing(concept, scope, name, cells), slack) - actual
        return np.where(disagree(actual, actual + gap, concept.allowance), gap, 0 * gap)

    for node, name in _inputs(graph, concept):
        cells = scope.values[name]
        before = misses(name, cells)
        owners = _clusters(node, scope, np.abs(before) > 0, before)
        leaders = np.flatnonzero(_tally(owners, left) >= WITNESSES)
        if not len(leaders):
            continue
        decimals = graph.inputs[name].decimals
        mended = _bisected(partial(misses, name), cells, leaders, before[leaders], decimals)
        after = misses(name, mended)
        is_mended = left & (CLOSER * np.abs(after) <= np.abs(before))
        mends, breaks = _tally(owners, is_mended), _tally(owners, (before == 0) & (after != 0))
        is_upheld = np.append((mends >= WITNESSES) & (mends >= CLOSER * breaks), False)
        rows = np.flatnonzero(is_mended & is_upheld[owners])
        for row, owner in zip(rows.tolist(), owners[rows].tolist(), strict=True):
            found[row] = Suspect(name, float(mended[owner]), owner + 1)
        left[rows] = False
    return found


def _starts(concept: Concept, wrong: Mask, scope: Scope) -> Iterator[tuple[int, Suspect]]:
    """A recurrence's second cell cannot be told from its first, which follows from nothing."""
    name, formula = concept.name, concept.within_row().formula
    for hidden, node in concept.hidden.items():
        if node.function in ("previous", "next") and node.args == (Ref(name),):
            actual, sources = scope.values[name], sources_of(node, scope, len(wrong))
            is_start = np.isnan(scope.values[hidden])
            with np.errstate(all="ignore"):
                values = next(solved(formula, hidden, actual, scope), np.full(len(wrong), np.nan))
            values = rounded(values, concept.field.decimals)
            holds = agree(
                actual, supposing(concept.within_row(), scope, hidden, values), concept.allowance
            )
            is_open = is_start & np.isnan(scope.evaluate(formula))
            for row in np.flatnonzero(wrong & holds & (sources >= 0) & is_open[sources]).tolist():
                yield row, Suspect(name, float(values[row]), int(sources[row]) + 1)


def _inputs(graph: Graph, concept: Concept) -> Iterator[tuple[Across, str]]:
    """The rule's functions across rows, with each numeric input that they read there."""
    for node in dict.fromkeys(walk(concept.rule)):
        if isinstance(node, Across) and not node.on:
            for name in dict.fromkeys(name for arg in node.args for name in parents(arg)):
                if name in graph.inputs and graph.inputs[name].kind is Kind.NUMBER:
                    yield node, name


def _clusters(node: Across, scope: Scope, wrong: Mask, misses: Floats) -> Places:
    """For each row, the one that leads its cluster, or -1.

    That is the first of a run of wrong cells, or where there is no order, the worst of a group.
    """
    by, order = ([*map(scope.evaluate, keys)] for keys in (node.by, node.order))
    function, count = ROW_FUNCTIONS[node.function], len(wrong)
    if node.function == "next":
        order = [-key for key in (*order, np.arange(count, dtype=np.float64))]
    frame = Frame(count, by, order)
    own, places = wrong[frame.rows], np.arange(len(frame.rows), dtype=np.float64)
    if function.is_ordered:
        leads = own & (
            frame.shifted(own.astype(float), node.span if function.span == "optional" else 1) != 1
        )
        leaders = frame.scanned(np.where(leads, places, np.nan), np.fmax)
    else:
        sizes = np.where(own, np.abs(misses[frame.rows]), np.nan)
        leaders = frame.reduced(
            np.where(sizes == frame.reduced(sizes, np.fmax), places, np.nan), np.fmin
        )
    return np.append(frame.rows, -1)[np.fmax(frame.restored(leaders), -1).astype(np.intp)]


def _tally(owners: Places, rows: Mask) -> Places:
    """For each row that leads a cluster, how many of these rows are in it."""
    return np.bincount(owners[rows & (owners >= 0)], minlength=len(owners))


def _bisected(
    misses: Callable[[Floats], Floats], cells: Floats, at: Places, before: Floats, decimals: int
) -> Floats:
    """The column, with values at some rows that bring those rows' misses to 0, if any do."""
    cells, near = cells.copy(), cells[at]
    least, greatest = 2 * np.fmin.reduce(cells, initial=0), 2 * np.fmax.reduce(cells, initial=0)
    cells[at] = least
    far = np.where(misses(cells)[at] * before <= 0, least, greatest)
    for _ in range(MOST_HALVINGS):
        if np.array_equal(middle := rounded((near + far) / 2, decimals), cells[at], equal_nan=True):
            break
        cells[at] = middle
        side = misses(cells)[at] * before
        near, far = np.where(side >= 0, middle, near), np.where(side > 0, far, middle)
    return cells
