"""A rate or a fee that is chosen by other columns: `amount * lookup(...)`, `net + bands(...)`.

If `y / amount` takes only a few values, they are classes, and finding which applies is a task
for the other solvers.
"""

from collections.abc import Callable, Iterator

import numpy as np

from manylayer.language.nodes import Expr, Op, op
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.features.products import promising_pairs
from manylayer.learning.numbers import simplest
from manylayer.learning.score import MOST_EXCEPTIONS, Candidate
from manylayer.learning.spelling import plain_sum
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

MOST_RATES = 60
SAMPLE = 300
SHORTLIST = 2

RATE_BITS = 6.0
"""The least that it costs to list a rate and say where it applies."""


def rates(task: Task, search: Callable[[Task, Task], Candidate]) -> Iterator[Expr]:
    target, rows = task.target, task.varied_rows()[:SAMPLE]
    # A formula that holds on many rows may be the one to which a rate applies on the others.
    near = [task.best.rule] if isinstance(task.best.rule, Op) and not task.best.is_rule else []
    bases = task.with_features([*promising_pairs(task, rows)[:6], *near]).terms.numbers()
    if not bases.exprs or not len(rows) or task.is_part:
        return
    most = min(MOST_RATES, len(rows) / 4, len(target.levels) / 3, task.to_beat / RATE_BITS)
    for is_fee in (False, True):
        low, high = _ranges(target, bases.on(rows), rows, is_fee=is_fee)
        variety = _variety(low, high)
        for i in np.argsort(variety, kind="stable")[:SHORTLIST]:
            if variety[i] > most:
                break
            own = _rates(*_ranges(target, bases.columns[i], slice(None), is_fee=is_fee))
            if own is not None and (chosen := search(task.about(own), task)).is_rule:
                parts = bases.exprs[i], chosen.rule
                yield plain_sum([(1.0, part) for part in parts]) if is_fee else op("*", *parts)


def _ranges(
    target: Variable, base: Floats, rows: Ints | slice, *, is_fee: bool
) -> tuple[Floats, Floats]:
    """The least and the greatest rate, or fee, that would give each row's cell."""
    y = target.values[rows]
    slack = target.step[rows] / 2 + 1e-12 * np.abs(y)
    if is_fee:  # adding a fee calls for no rounding
        middle, reach = y - base, 1e-3 * slack + 1e-12 * np.abs(base)
    else:
        middle, reach = y / base, 1.001 * slack / np.abs(base)
    middle[~np.isfinite(middle + reach)] = np.nan
    return middle - reach, middle + reach


def _variety(low: Floats, high: Floats) -> Floats:
    """For each base, how many separate values its rows call for; infinite if that means nothing."""
    order = np.argsort(high, axis=1)
    low, high = (np.take_along_axis(side, order, axis=1) for side in (low, high))
    counts, last = np.zeros(len(low)), np.full(len(low), -np.inf)
    for start, end in zip(low.T, high.T, strict=True):
        counts, last = counts + (start > last), np.where(start > last, end, last)
    # Ranges so wide that they run together would pass for a few values.
    middles, known = np.sort(low + high, axis=1) / 2, np.count_nonzero(~np.isnan(low), axis=1)
    least, most = (middles[np.arange(len(low)), known * k // 50] for k in (1, 48))
    width = np.sort(high - low, axis=1)[:, low.shape[1] // 3]
    return np.where(
        (most - least > 5 * width * counts) | (counts > 1) & (most - least <= 2 * width),
        counts,
        np.inf,
    )


def _rates(low: Floats, high: Floats) -> Floats | None:
    """Each row's rate among a few tidy ones; blank where none fits, or more than one.

    None unless there are several rates, and nearly every row has one.
    """
    rates, fits = np.full(len(low), np.nan), np.zeros(len(low), dtype=np.intp)
    for _ in range(MOST_RATES):
        left = ~np.isnan(low) & (fits == 0)
        starts, ends = np.sort(low[left]), np.sort(high[left])
        depth = np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts)
        if depth.max(initial=0) < 2:
            break
        point = starts[depth.argmax()]
        rate = simplest(point, high[left & (low <= point) & (high >= point)].min())
        holds = (low <= rate) & (rate <= high)
        rates[holds], fits[holds] = rate, fits[holds] + 1
    enough = np.count_nonzero(fits) >= (1 - MOST_EXCEPTIONS / 2) * np.count_nonzero(~np.isnan(low))
    return np.where(fits == 1, rates, np.nan) if enough and len(set(rates[fits == 1])) > 1 else None
