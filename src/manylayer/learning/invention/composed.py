"""Formulas with one operation inside another: `a * b / c`, `a * (b + c)`, `a / (b + c)`, logs."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from manylayer.language.nodes import Const, Expr, Sum, op
from manylayer.language.noise import DUST
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.blocks import Terms
from manylayer.learning.fitters.products import fit_product, promising_pairs
from manylayer.learning.fitters.pursuit import Pursuit, standardised
from manylayer.learning.fitters.relations import relations
from manylayer.learning.fitters.sums import fit_sum, scaled, term_errors, varied_rows, written_sum
from manylayer.learning.numbers import significant
from manylayer.learning.task import Task

MOST_FACTORS = 5
MOST_TERMS = 8
SHORTLIST = 3


def fit_powers(task: Task) -> Iterator[Expr]:
    """Sums over bent numbers, and over longer products, which are sums among logarithms."""
    numbers, rows = task.terms.numbers(), varied_rows(task)
    x, y = numbers.on(rows), task.target.values[rows]
    yield from fit_sum(task.with_helpers(_bent(numbers, x, task)))
    factors = [*_monomials(numbers, x, y), *promising_pairs(task, rows)[:SHORTLIST]]
    yield from fit_product(task.with_helpers(factors))


def _bent(numbers: Terms, x: Floats, task: Task) -> Iterator[Expr]:
    """Each number's logarithms or its size, and the least and the greatest of each family."""
    for expr, least in zip(numbers.exprs, np.nanmin(x, axis=1, initial=np.inf), strict=True):
        if least < 0:
            yield op("abs", expr)
        elif least < np.inf:
            shifts = (0.0, 1.0) if least else (1.0,)
            yield from (op("log", written_sum([1.0], [expr], shift)) for shift in shifts)
    for family in task.families:
        if family[0].is_number:
            members = [variable.ref for variable in family]
            yield from (op("min", *members), op("max", *members))


def _monomials(numbers: Terms, x: Floats, y: Floats) -> Iterator[Expr]:
    x, y = x[:, y != 0], y[y != 0]
    if not x.size:
        return
    pursuit = Pursuit(
        np.log(np.abs(np.where(x != 0, x, np.nan))),
        np.log(np.abs(y)),
        np.zeros(len(x)),
        np.zeros(len(y)),
    )
    if fit := pursuit.grow(MOST_FACTORS + 1):
        powers = dict(sorted(zip(fit.support, np.rint(pursuit.weights(fit)).tolist(), strict=True)))
        if 0 < sum(map(abs, powers.values())) <= MOST_FACTORS:
            over, under = (
                [numbers.exprs[i] for i, power in powers.items() for _ in range(int(sign * power))]
                for sign in (1, -1)
            )
            top = reduce(partial(op, "*"), over) if over else Const(1.0)
            yield op("/", top, reduce(partial(op, "*"), under)) if under else top


def fit_factored(task: Task) -> Iterator[Expr]:
    """A number times a sum: then `y / number` is that sum."""
    rows = varied_rows(task)
    bases = task.with_helpers(promising_pairs(task, rows)[:SHORTLIST]).terms.numbers()
    x, y = task.terms.on(rows), task.target.values[rows]
    with np.errstate(all="ignore"):
        quotients = y / np.where(bases.on(rows) != 0, bases.on(rows), np.nan)
    for i in _most_linear(quotients, x):
        kept = np.isfinite(quotients[i])
        errors = (task.target.step[rows] / 2 / np.where(kept, np.abs(bases.columns[i][rows]), 1))[
            kept
        ]
        for found in relations(
            x[:, kept], quotients[i, kept], term_errors(task, rows), errors, MOST_TERMS
        ):
            exprs = [task.terms.exprs[term] for term in found.support]
            for factor, inner in _common_factors(
                found.weights / found.divisor, exprs, found.bias / found.divisor
            ):
                yield op("*", scaled(factor, bases.exprs[i]), inner)


def fit_fraction(task: Task) -> Iterator[Expr]:
    """One sum over another. If `y = top / (b + rest)`, then `y*b = top - y*rest`: a plain sum."""
    numbers, rows = task.terms.numbers(), varied_rows(task)
    x, y = numbers.on(rows), task.target.values[rows]
    for b in _most_linear(x * y, x):
        kept = np.abs(x[b]) > 0
        yield from _fractions(numbers.exprs, b, x[:, kept], y[kept], task.target.step[rows][kept])


def _fractions(exprs: list[Expr], b: int, x: Floats, y: Floats, step: Floats) -> Iterator[Expr]:
    """Fractions with the term `b` below the line.

    Each row is divided by its `b`, lest the largest rows decide. So the constant 1 takes the place
    of `b` among the terms, and `b` takes that of the bias.
    """
    shares = x / x[b]
    shares[b] = 1 / x[b]
    terms = np.vstack([shares, shares * y])
    terms[np.isinf(terms)] = np.nan
    typical = np.nan_to_num(np.abs(shares)).mean(axis=1) * step.max(initial=0)
    for found in relations(terms, y, np.append(0 * typical, typical), step / 2, MOST_TERMS):
        weights = np.zeros(len(terms))
        weights[list(found.support)] = found.weights
        over, under = weights[: len(x)], -weights[len(x) :]
        constants = float(over[b]), float(under[b])
        over[b], under[b] = found.bias, found.divisor
        below = under @ np.nan_to_num(x) + constants[1]
        if np.median(np.abs(below / x[b])) < DUST:  # the terms below are a relation of their own
            continue
        for factor, top in _common_factors(over, exprs, constants[0]):
            yield op("/", scaled(factor, top), written_sum(under, exprs, constants[1]))


def _common_factors(
    weights: Floats, exprs: list[Expr], bias: float
) -> Iterator[tuple[float, Expr]]:
    """A sum as it is, and with its least weight taken out, as in `100*(a - b)`."""
    for factor in dict.fromkeys(
        [1.0, significant(np.abs(weights[weights != 0]).min(initial=np.inf), 12)]
    ):
        if factor < np.inf:
            inner = written_sum(
                [significant(w / factor, 12) for w in weights],
                exprs,
                significant(bias / factor, 12),
            )
            if factor == 1 or isinstance(inner, Sum):
                yield factor, inner


def _most_linear(targets: Floats, x: Floats) -> Ints:
    """Which of some targets one regression on all of `x` explains best, on a typical row."""
    if not targets.size or not x.size:
        return np.zeros(0, dtype=np.intp)
    z, y = (np.nan_to_num(standardised(np.where(np.isinf(v), np.nan, v))[0]) for v in (x, targets))
    # Of a wide table, only as many terms as the rows can bear.
    z = z[np.argsort(-np.abs(z @ y.T).max(axis=1), kind="stable")[: z.shape[1] // 4]]
    z = np.vstack([z, np.ones(z.shape[1])])
    # A wrong cell spoils a regression, but only that of the block of rows which holds it.
    blocks = int(np.clip(z.shape[1] // (3 * len(z)), 1, 4))
    left = np.full(len(y), np.inf)
    for terms, goals in ((z[:, k::blocks], y[:, k::blocks]) for k in range(blocks)):
        weights = np.linalg.solve(terms @ terms.T + 1e-6 * np.eye(len(z)), terms @ goals.T)
        left = np.minimum(left, np.median(np.abs(goals - weights.T @ terms), axis=1))
    spread = np.median(np.abs(y - np.median(y, axis=1, keepdims=True)), axis=1)
    left /= np.where(spread > 0, spread, np.nan)
    best = np.argsort(left, kind="stable")[:SHORTLIST]
    return np.extract(left[best] < 0.5, best)
