"""Invent helpers for a statistical unit, greedily, from what its terms leave unexplained.

Each round refits the terms chosen so far, and adds the candidate that would save the most bits
after paying for its choice among all the others and for its size.
"""

import math
from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Const, Expr, Lookup, Op, Ref, op, parents, walk
from manylayer.language.size import size
from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.statistical.lasso import RIDGE, Problem
from manylayer.learning.statistical.pool import Design, Pool
from manylayer.learning.statistical.shapes import bends, bends_near, lookup, pairings
from manylayer.learning.statistical.validation import Linear
from manylayer.learning.variable import Variable

INVENTION_ROWS = 3000
ROUNDS = 16

LEADERS = 24
"""How many candidates are judged with care, after all are screened."""

PAIRED, PAIRS, BENT, KEYS = 128, 6, 8, 8
"""How many terms are screened in pairs, and how many pairs, numbers and keys are tried."""

MOST_KEYS = 64

MOVING_BITS = 3.0
"""The price of moving a cut off the coarse grid."""

SIZE_BITS = 1.0
"""The price of each unit of a helper's size;"""

SIZE_SHARE = 0.002
"""and the share of the target's variance that it must explain, however many rows there are."""


class Inventor:
    """Searches on a sample of rows, and keeps the numbers' bends for every fold to use."""

    def __init__(self, pool: Pool, design: Design, problem: Problem, rows: Ints) -> None:
        """`design` and `problem` are on the given rows of the pool's table."""
        self.pool, self.design, self.problem, self.rows = pool, design, problem, rows
        blanks = (op("is blank", Ref(name)) for name in pool.gaps)
        offered = [
            *(one.ref for one in pool.study.features if not one.is_opaque),
            *pool.study.invented,
        ]
        shared = (helper for helper in offered if _is_usable(helper, pool))
        self._ready = pool.design_of([*blanks, *shared], rows)
        self._bends: dict[str, Design] = {}

    def invent(self, among: Mask, start: Linear) -> list[Expr]:
        """The helpers that these rows support, beyond what a linear model of them has."""
        rows = np.flatnonzero(among)
        if not len(rows):
            return []
        problem = self.problem._replace(y=self.problem.y[rows])
        pulls = np.abs(self.design.x @ ((self.problem.y - problem.y.mean()) * among))
        pulls[start.terms], pulls[0] = np.inf, -1
        screened = np.sort(np.argsort(-pulls, kind="stable")[: min(PAIRED, len(pulls) - 1)])
        terms = self.design.pick(screened).on(rows)
        fit = _Fit(self.design.x[start.terms].take(rows, axis=1), start.weights, problem)
        fixed = self._ready.joined(*self._bent(terms, fit)).on(rows).joined(terms)
        naming = np.full(len(fixed.exprs), math.log2(len(fixed.exprs) + len(self.design.exprs)))
        keys = _promising(self.pool.keys, fit, self.rows[rows])
        helpers: list[Expr] = []
        for _ in range(ROUNDS):
            offers = dict(self._offers(terms, keys, fit, self.rows[rows]))
            fresh = self.pool.design_of(list(offers), self.rows[rows])
            saving, best = max(
                fit.best(fixed, naming),
                fit.best(fresh, np.array(list(offers.values()))),
                key=lambda found: found[0],
            )
            if saving <= 0:
                break
            best = self._refined(best, fit, self.rows[rows])
            fit, (expr,) = fit.extended(best.x[0]), best.exprs
            if expr not in terms.exprs:
                helpers.append(expr)
                # A helper of one column may be a factor in later rounds.
                terms = terms.joined(best) if len(parents(expr)) == 1 else terms
        return helpers

    def _bent(self, terms: Design, fit: "_Fit") -> Iterator[Design]:
        """The bends of the numbers that matter most, in the model or as a curve in its errors."""
        numbers = [i for i in np.flatnonzero(~terms.is_flag) if isinstance(terms.exprs[i], Ref)]
        x = terms.x[numbers]
        curves = np.maximum(fit.gains(np.abs(x)), fit.gains(np.sign(x)))
        slopes = (x @ (fit.problem.y - fit.problem.y.mean())) ** 2
        ranks = np.minimum(*(np.argsort(np.argsort(-merit)) for merit in (curves, slopes)))
        for i in np.argsort(ranks, kind="stable")[:BENT]:
            (name,) = parents(terms.exprs[numbers[i]])
            if name not in self._bends:
                self._bends[name] = self.pool.design_of(bends(self.pool.variables[name]), self.rows)
            yield self._bends[name]

    def _refined(self, helper: Design, fit: "_Fit", rows: Ints) -> Design:
        """A bend, moved off its coarse grid if that pays. Any other helper stays as it is."""
        match helper.exprs[0]:
            case Op(">=" | "max" | "min", (Ref(name), Const(float(cut)))):
                near = self.pool.design_of(bends_near(self.pool.variables[name], cut), rows)
                tried = helper.joined(near)
                gains = fit.gains(tried.x) - MOVING_BITS * (np.arange(len(tried.exprs)) > 0)
                return tried.pick(gains.argmax(axis=0, keepdims=True))
        return helper

    def _offers(
        self, terms: Design, keys: list[Variable], fit: "_Fit", rows: Ints
    ) -> Iterator[tuple[Expr, float]]:
        """The pairs and lookups that the present errors suggest, with the bits that name them."""
        squares = terms.x**2
        merits = ((terms.x * fit.errors) @ terms.x.T) ** 2 / (
            (squares * fit.doubts) @ squares.T + 1
        )
        merits[np.diag_indices_from(merits)] *= ~terms.is_flag
        merits = np.triu(merits).ravel()
        naming = 2 * math.log2(len(self.design.exprs)) + 1
        pairs = np.flatnonzero(merits)
        if len(pairs) > PAIRS:
            pairs = np.sort(pairs[np.argpartition(-merits[pairs], PAIRS)[:PAIRS]])
        for pair in pairs.tolist():
            yield from ((e, naming) for e in pairings(terms, *divmod(pair, len(terms.exprs))))
        tables = filter(None, (lookup(key, rows, fit.errors, fit.doubts) for key in keys))
        for table in sorted(tables, key=lambda table: -table.promise)[:KEYS]:
            yield table.expr, table.price + math.log2(len(self.pool.keys))


def _promising(keys: list[Variable], fit: "_Fit", rows: Ints) -> list[Variable]:
    """The keys to try in every round. Of many, those that promise most at the start."""
    if len(keys) <= MOST_KEYS:
        return keys
    tables = (lookup(key, rows, fit.errors, fit.doubts) for key in keys)
    promises = np.array([table.promise if table else -np.inf for table in tables])
    return [keys[at] for at in highest(promises, MOST_KEYS)]


def _is_usable(helper: Expr, pool: Pool) -> bool:
    """Whether a helper that some rule invented can be read now, and has a value on any row."""
    may_be_blank = (
        isinstance(node, Lookup) or (isinstance(node, Op) and node.operator in ("/", "mod", "log"))
        for node in walk(helper)
    )
    return pool.variables.keys() >= set(parents(helper)) and not any(may_be_blank)


class _Fit:
    """Terms refitted almost without a penalty, and what another term would add to them."""

    def __init__(self, x: Floats, weights: Floats, problem: Problem) -> None:
        ridge = np.diag(np.full(len(x), RIDGE if problem.logistic else 1e-4))
        for _ in range(3 if problem.logistic else 1):
            errors, variances = problem.errors(weights @ x)
            inverse = np.linalg.inv((x * variances) @ x.T + ridge)
            weights = weights + inverse @ (x @ errors - ridge @ weights)
        self.x, self.weights, self.problem, self._inverse = x, weights, problem, inverse
        errors, self._variances = problem.errors(weights @ x)
        spare = max(len(errors) - len(x), 1)
        self.noise = 1.0 if problem.logistic else float(errors @ errors) / spare + 1e-12
        self.errors = errors / math.sqrt(self.noise)
        self.doubts = (self._variances + self.errors**2) / 2
        """Each error's variance, by the model and by its own size, so that no outlier decides."""

    def extended(self, term: Floats) -> "_Fit":
        return _Fit(np.vstack([self.x, term]), np.append(self.weights, 0.0), self.problem)

    def gains(self, candidates: Floats) -> Floats:
        """The bits that each candidate would save, by the model's own variances."""
        overlaps = candidates @ (self.x * self._variances).T
        lengths = np.einsum("ij,ij,j->i", candidates, candidates, self._variances)
        new = np.maximum(lengths - ((overlaps @ self._inverse) * overlaps).sum(axis=1), 0) + RIDGE
        return np.asarray((candidates @ self.errors) ** 2 / new / (2 * math.log(2)))

    def best(self, candidates: Design, prices: Floats) -> tuple[float, Design]:
        """What the best candidate saves beyond its price and its size, and that candidate."""
        savings = self.gains(candidates.x) - prices
        order = np.argsort(-savings, kind="stable")[: min(LEADERS, np.count_nonzero(savings > 0))]
        leaders = candidates.pick(order)
        if not leaders.exprs:
            return 0.0, leaders
        new = leaders.x - (leaders.x @ (self.x * self._variances).T) @ self._inverse @ self.x
        modelled = new**2 @ self._variances + RIDGE
        trust = modelled / np.maximum(new**2 @ self.doubts, modelled)
        bits = (new @ self.errors) ** 2 / modelled / (2 * math.log(2))
        share_bits = SIZE_SHARE * len(self.errors) / self.noise / (2 * math.log(2))
        sizes = np.array([1 + size(expr) for expr in leaders.exprs])
        is_sure = trust * bits > prices[order] + sizes * SIZE_BITS
        net = (bits - prices[order] - sizes * max(SIZE_BITS, share_bits)) * is_sure
        return float(net.max()), leaders.pick(net.argmax(keepdims=True))
