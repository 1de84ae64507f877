"""Turn chosen keys into a lookup: count the cells, guess the unseen ones, merge what is alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from manylayer.language.nodes import Case, Expr, Lookup, Value, op
from manylayer.learning.arrays import Ints
from manylayer.learning.solvers.lookup.unseen import UNSEEN, fill_unseen
from manylayer.learning.terms import decision
from manylayer.learning.variable import Variable

MIXED, MOST_MIXED = 0.6, 0.2
"""A label is mixed if fewer of its rows agree. Such labels may have this share of all rows."""

Box = tuple[tuple[int, ...], ...]
"""For each key, some of its levels."""


def lookup_rules(keys: Sequence[Variable], target: Variable) -> Iterator[Expr]:
    """The lookup over these keys and, where they have blanks, one that reads those too."""
    for blanks in sorted({False, any(key.has_blanks for key in keys)}):
        if (rule := tabulate(keys, target, blanks=blanks)) is not None:
            yield rule
    if len(keys) == 1 and keys[0].field.is_textual:
        yield from _without_placeholders(keys[0], target)


def _without_placeholders(key: Variable, target: Variable) -> Iterator[Expr]:
    """A lookup that has no value for a few labels, such as `UNKNOWN`, under which anything goes."""
    grid, rows = majorities([key], target, blanks=False), key.known & target.known
    codes = key.codes[rows]
    counts = np.bincount(codes, minlength=len(grid))
    hits = np.bincount(codes, grid[codes] == target.codes[rows], len(grid))
    is_mixed = (hits < MIXED * counts) & (counts > 4)
    is_few = 0 < is_mixed.sum() <= min(3, len(grid) / 3)
    if is_few and counts[is_mixed].sum() < MOST_MIXED * len(codes):
        kept = np.where(is_mixed, UNSEEN, grid)
        boxes = ((merged(np.argwhere(kept == out)), out) for out in np.unique(kept[kept != UNSEEN]))
        cases = [Case(patterns(box, [key], (-1,)), target.value(out)) for [box], out in boxes]
        yield from [Lookup((key.ref,), tuple(sorted(cases, key=repr)), None)] * (len(cases) > 2)


def tabulate(keys: Sequence[Variable], target: Variable, *, blanks: bool) -> Expr | None:
    """The rule that gives each cell its commonest value; None if all get the same."""
    grid = majorities(keys, target, blanks=blanks)
    outputs, cells = np.unique(grid[grid != UNSEEN], return_counts=True)
    if len(outputs) < 2:
        return None
    if len(keys) == 1 and all(
        keys[0].value(level) == target.value(output)
        for level, output in enumerate(grid)
        if output != UNSEEN
    ):
        return keys[0].ref
    if len(keys) > 1:
        grid = fill_unseen(grid, ordered=target.is_number)
        outputs, cells = np.unique(grid, return_counts=True)
    # Names for codes have no usual answer: a code that was never seen gets a blank.
    has_default = len(keys) > 1 or 2 * cells.max() > cells.sum() > 3
    default = int(outputs[cells.argmax()]) if has_default else len(target.levels)
    boxes = [
        (box, int(output))
        for output in outputs
        if output != default
        for box in merged(np.argwhere(grid == output))
    ]
    if len(keys) == 1 and len(outputs) == 2 and not blanks:
        usual, rare = outputs[np.argsort(-cells, kind="stable")]
        return decision(_among(keys[0], np.flatnonzero(grid == rare)), target, rare, usual)
    cases = (Case(patterns(box, keys, grid.shape), target.value(out)) for box, out in sorted(boxes))
    lookup = Lookup(tuple(key.ref for key in keys), tuple(cases), target.value(default))
    return _naming_blanks(lookup, keys) if blanks else lookup


def majorities(keys: Sequence[Variable], target: Variable, *, blanks: bool) -> Ints:
    """The commonest level of the target in each cell of the keys' grid, or `UNSEEN`."""
    shape = [len(key.levels) + (blanks and key.has_blanks) for key in keys]
    rows = np.all([target.known, *(key.known for key in keys if not blanks)], axis=0)
    cells = np.ravel_multi_index([key.codes[rows] for key in keys], [max(n, 1) for n in shape])
    pairs, counts = np.unique(cells * len(target.levels) + target.codes[rows], return_counts=True)
    cell, level = np.divmod(pairs, len(target.levels))
    rising = np.lexsort((target.counts[level], counts))
    grid = np.full(shape, UNSEEN)
    grid.flat[cell[rising]] = level[rising]  # the last write to a cell is its commonest level
    return grid


def _among(key: Variable, levels: Ints) -> Expr:
    if key.is_flag:
        return key.ref if key.value(levels[0]) else op("not", key.ref)
    return op("in" if len(levels) > 1 else "==", key.ref, *map(key.value, levels))


def merged(cells: Ints) -> list[Box]:
    """Cover cells with boxes, by joining along one key at a time those that agree on the rest."""
    count = cells.shape[1]
    covers = []
    for first in range(count):
        boxes: list[Box] = [tuple((level,) for level in cell) for cell in cells.tolist()]
        for axis in np.roll(np.arange(count), -first).tolist():
            joined: dict[Box, list[int]] = defaultdict(list)
            for box in boxes:
                joined[box[:axis] + box[axis + 1 :]].extend(box[axis])
            boxes = [(*rest[:axis], tuple(sorted(at)), *rest[axis:]) for rest, at in joined.items()]
        covers.append(boxes)
    return min(covers, key=len)


def patterns(
    box: Box, keys: Sequence[Variable], shape: tuple[int, ...]
) -> tuple[tuple[Value, ...], ...]:
    return tuple(
        () if len(levels) == count else tuple(map(key.value, levels))
        for levels, key, count in zip(box, keys, shape, strict=True)
    )


def _naming_blanks(lookup: Lookup, keys: Sequence[Variable]) -> Expr:
    """A key's blank is read only if a pattern names it, so add a last case where none does."""
    cases = list(lookup.cases)
    for k, key in enumerate(keys):
        if key.has_blanks and not lookup.takes_blank(k):
            blank = tuple((None,) if other == k else () for other in range(len(keys)))
            cases.append(Case(blank, lookup.default))
    return Lookup(lookup.keys, tuple(cases), lookup.default)
