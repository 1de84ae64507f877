"""Where a rule is only a guess: in a wide gap at a cut, beyond its bands, or in an unseen cell.

A formula holds for numbers that it never saw. A table of values knows only what its rows showed.
"""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Bands, Case, Const, Expr, Lookup, Ref, op, uses, walk
from manylayer.language.operators.operator import DATE, TIME
from manylayer.language.types import type_of
from manylayer.learning.arrays import Mask
from manylayer.learning.cuts import gaps
from manylayer.learning.numbers import denoised
from manylayer.learning.score import Candidate
from manylayer.learning.simplify import as_moment
from manylayer.learning.solvers.lookup.table import merged, patterns
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable

SURE_BITS = 3.0
"""A cut that is this much rounder than chance is where its author put it."""

MANY_ROWS, DRIFT = 300, 0.5
"""So many rows have shown all of a number's bands, unless it moves with the row's place."""

MOST_CELLS = 4096


def unsure(candidate: Candidate, target: Variable, study: Study) -> Expr | None:
    """The condition under which the rows gave no ground for a rule's value."""
    rule = candidate.rule
    rows = target.known & ~np.isnan(study.scope.evaluate(rule))
    tests = [*_in_gaps(rule, rows & ~candidate.wrong, study), *_beyond(rule, target, rows, study)]
    for node in dict.fromkeys(walk(rule)):
        tests += _unseen(node, rows, study) if isinstance(node, Lookup) else ()
    tests = list(dict.fromkeys(tests))
    return op("or", *tests) if tests[1:] else next(iter(tests), None)


def _in_gaps(rule: Expr, rows: Mask, study: Study) -> Iterator[Expr]:
    for gap in gaps(rule, rows, study):
        is_moment = type_of(gap.of, study.fields) in (DATE, TIME)
        if not gap.is_closed and (is_moment or gap.roundness < SURE_BITS):
            ends = zip("><", (gap.below[-1], gap.above[0]), strict=True)
            yield op("and", *(_compared(gap.of, test, end, study) for test, end in ends))


def _beyond(rule: Expr, target: Variable, rows: Mask, study: Study) -> Iterator[Expr]:
    """More bands may lie past the last. So may more of any pieces along a counter or a calendar."""
    banded = [node.of for node in walk(rule) if isinstance(node, Bands)]
    for name in study.identifiers if uses(rule, "if", "min", "max") else ():
        banded += [Ref(name)] * (Ref(name) in walk(rule))
    if target.has_classes:
        cut = (gap.of for gap in gaps(rule, rows, study))
        banded += [of for of in cut if type_of(of, study.fields) is DATE]
    for of in dict.fromkeys(banded):
        values = study.scope.evaluate(of)[rows]
        values = values[~np.isnan(values)]
        drift = np.corrcoef(np.argsort(np.argsort(values)), np.arange(len(values)))[0, 1]
        has_ends = len(values) > 5 * len(np.unique(values))
        if abs(drift) > DRIFT or (len(values) < MANY_ROWS and not has_ends):
            yield from [_compared(of, "<", values.min(), study)] * bool(drift < DRIFT)
            yield from [_compared(of, ">", values.max(), study)] * bool(drift > -DRIFT)


def _unseen(lookup: Lookup, rows: Mask, study: Study) -> Iterator[Expr]:
    """Numbers that a key never held, and combinations of keys that never came together."""
    made = (
        study.variables[k.name] if isinstance(k, Ref) else study.feature(k) for k in lookup.keys
    )
    keys = [key.masked(rows) for key in made]
    for key in keys if lookup.default is not None else ():
        if key.field.kind == "number":
            yield op("not", op("in", key.ref, *key.levels.tolist()))
    shape = tuple(len(key.levels) for key in keys)
    if len(keys) > 1 and np.prod(shape, dtype=np.float64) <= MOST_CELLS:
        seen, known = np.zeros(shape, np.bool_), np.all([key.known for key in keys], axis=0)
        seen[tuple(key.codes[known] for key in keys)] = True
        if not seen.all():
            boxes = sorted(merged(np.argwhere(~seen)))
            cases = (Case(patterns(box, keys, shape), True) for box in boxes)
            yield Lookup(lookup.keys, tuple(cases), False)


def _compared(of: Expr, test: str, value: float, study: Study) -> Expr:
    return op(test, of, Const(as_moment(denoised(float(value)), of, study)))
