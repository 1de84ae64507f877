"""Calls of known functions that look like a concept, or like a part of it.

Arguments are chosen by type and by fit. They are columns, and if the budget allows also sums,
differences, products and ratios of two.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from math import log2
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np

from manylayer.language.nodes import Expr, Function, Ref, op, weighted
from manylayer.learning.arrays import Floats, Ints, highest
from manylayer.learning.features.binding import Arguments
from manylayer.learning.features.products import promising_pairs
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

WORK = 1_000_000
"""The values of all the functions together that one concept may have computed."""

ROWS = 128

MANY, SHORTLIST = 64, 24
GLANCED_ROWS, GLANCED_BINDINGS = 32, 130
"""Of a library with many functions, a glance at so few rows and bindings picks a shortlist."""

MOST_COMBINED = 8
BASIS, MULTIPLIERS = 8, 4
KEPT = 6

ROUNDS, RUNNERS, PURSUED = 3, 3, 12
LEAST_BITS, COMBINED_BITS = 1.0, 4.0

_SHORTLISTS = WeakKeyDictionary[Variable, list[Function]]()


def promising_calls(task: Task, functions: Sequence[Function]) -> list[Expr]:
    """The calls, and products of a call and a column, that best explain the target.

    This is matching pursuit: each round looks at what the best of the earlier ones leave.
    """
    if len(task.study.knowledge.library) > MANY:
        functions = [*task.study.functions, *_shortlist(task.target, task.study)]
    if not functions or len(rows := task.sample(ROWS)) < 2:
        return []
    plain = Arguments(task.pool, rows, task.study)
    rich = Arguments([*task.pool, *_combined(task)], rows, task.study)
    is_quantity = task.target.is_number and not task.target.has_classes
    products = promising_pairs(task, task.varied_rows())[:MULTIPLIERS] if is_quantity else []
    bases = [[], products] if products else [products]
    taken, features = list[Expr](), list[Expr]()
    for _ in range(ROUNDS if task.target.is_number else 1):
        views = [_Likeness(task.with_features([*more, *taken]), rows) for more in bases]
        if taken and any(view.is_explained for view in views):
            break
        found = sorted(_matches(functions, plain, rich, views), key=itemgetter(0), reverse=True)
        features += [feature for _, feature, _ in found[:KEPT]]
        if not (functions := list(dict.fromkeys(one for _, _, one in found))[:PURSUED]):
            break
        taken.append(found[0][1])
    return [*features, *products] if features else []


def _shortlist(target: Variable, study: Study) -> list[Function]:
    """The library's functions that look most like a concept. Each of its searches has the same."""
    if target not in _SHORTLISTS:
        task = Task(study, target, study.variables.keys() - {target.name})
        rows, library = task.sample(GLANCED_ROWS), study.knowledge.library
        rich = Arguments([*task.columns, *_combined(task)], rows, study)
        plain, likeness = Arguments(task.columns, rows, study), _Likeness(task, rows)
        bits = np.full(len(library), -np.inf)
        for start in range(0, len(library), MANY):
            values = {}
            for at, function in enumerate(library[start : start + MANY], start):
                arguments = rich if rich.count(function) <= GLANCED_BINDINGS else plain
                if len(bindings := arguments.within(GLANCED_BINDINGS, function, likeness.y)):
                    values[at] = arguments.applied(function, bindings)
            if values:
                each = likeness.bits(np.vstack([*values.values()])).max(axis=1)
                starts = np.cumsum([0, *map(len, values.values())])[:-1]
                bits[[*values]] = np.fmax.reduceat(each, starts)
        telling = np.where(bits > log2(len(library) * GLANCED_BINDINGS), bits, -np.inf)
        _SHORTLISTS[target] = [library[at] for at in highest(telling, SHORTLIST)]
    return _SHORTLISTS[target]


def _matches(
    functions: Sequence[Function], plain: Arguments, rich: Arguments, views: Sequence["_Likeness"]
) -> Iterator[tuple[float, Expr, Function]]:
    """Each function's best features, and the bits that they explain beyond naming arguments."""
    budget = WORK // (len(functions) * len(views[0].y))
    for function in functions:
        arguments = rich if rich.count(function) <= budget else plain
        bindings = arguments.within(budget, function, views[0].y)
        if len(bindings):
            values = arguments.applied(function, bindings)
            bits = np.max([view.bits(values) for view in views], axis=0)
            bits -= COMBINED_BITS * (bindings >= plain.size).sum(axis=1, keepdims=True)
            bits[:, 1:] -= COMBINED_BITS
            for at in highest(np.where(bits > LEAST_BITS, bits, -np.inf).ravel(), RUNNERS):
                binding, way = divmod(int(at), bits.shape[1])
                call = arguments.call(function, bindings[binding])
                yield bits[binding, way], views[0].feature(call, way), function


def _combined(task: Task) -> list[Variable]:
    refs = [v.ref for v in task.columns if v.field.kind is Kind.NUMBER]
    if len(refs) > MOST_COMBINED:
        return []
    exprs: list[Expr] = []
    for a, b in combinations(refs, 2):
        exprs += [weighted([(1, a), (1, b)]), op("*", a, b)]
    for a, b in permutations(refs, 2):
        exprs += [weighted([(1, a), (-1, b)]), op("/", a, b)]
    return [*map(task.study.feature, exprs)]


class _Likeness:
    """The bits of the target that a feature explains, in each of several ways.

    It may be the target, or move with it, or explain what a sum of the columns leaves: as it is,
    or times one of the columns.
    """

    def __init__(self, task: Task, rows: Ints) -> None:
        self.y = y = task.target.values[rows]
        x = np.nan_to_num(task.terms.on(rows))
        terms, left = standardised(x)[0], y - y.mean()
        terms, leading = np.nan_to_num(terms), list[int]()
        for _ in range(min(BASIS, len(rows) // 4, len(x)) * task.target.is_number):
            sizes = np.linalg.norm(terms, axis=1)
            strength = np.abs(terms @ left) / np.where(sizes > 1e-6, sizes, np.inf)
            if not strength.any():
                break
            leading.append(best := int(strength.argmax()))
            unit = terms[best] / sizes[best]
            terms, left = terms - np.outer(terms @ unit, unit), left - (left @ unit) * unit
        self.is_explained = bool((np.abs(left) <= task.target.step[rows] / 10 + 1e-9).all())
        columns = [at for at, expr in enumerate(task.terms.exprs) if isinstance(expr, Ref)]
        strength = np.abs(np.nan_to_num(standardised(x[columns])[0]) @ y)
        scaling = [columns[at] for at in highest(strength, MULTIPLIERS * task.target.is_number)]
        self._multipliers = [task.terms.exprs[at] for at in scaling]
        self._scales = np.vstack([np.ones(len(y)), x[scaling]])
        basis = np.linalg.qr(np.vstack([np.ones(len(y)), x[leading]]).T)[0]
        self._spare = len(y) - basis.shape[1] - 1
        directions = np.column_stack([left / (np.linalg.norm(left) or 1), basis])
        self._probes = np.hstack([scale[:, None] * directions for scale in self._scales])
        self._surprise = np.minimum(task.target.surprise[task.target.codes[rows]], 64)

    def bits(self, values: Floats) -> Floats:
        """Shaped `(features, ways)`."""
        is_equal = np.abs(values - self.y) <= 1e-9 * np.abs(self.y)
        values = np.where(np.isnan(values), 0.0, values)
        along = (values @ self._probes).reshape(len(values), len(self._scales), -1) ** 2
        whole = values**2 @ self._scales.T**2
        fresh = whole - along[:, :, 1:].sum(axis=2)
        share = np.nan_to_num(along[:, :, 0] / np.where(fresh > 1e-10 * whole, fresh, np.inf))
        bits: Floats = -self._spare / 2 * np.log2(np.maximum(1 - share, 1e-12))
        bits[is_equal.mean(axis=1) > 0.9, 0] += self._surprise.sum()
        return bits

    def feature(self, call: Expr, way: int) -> Expr:
        return op("*", self._multipliers[way - 1], call) if way else call
