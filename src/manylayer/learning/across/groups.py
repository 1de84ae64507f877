"""What a target may read of its group: its size, totals and extremes, and the row's rank in it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Expr, weighted
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.learning.across.framing import Framing
from manylayer.learning.across.matching import CLOSE, Probes, Proposal, misfit
from manylayer.learning.arrays import Floats
from manylayer.learning.variable import Variable

LEAST_SHARE = 0.85
MOST_VALUES = 3


def of_groups(probes: Probes) -> Iterator[Proposal]:
    """A group's statistics, each row's share of its total, and its distance from its mean."""
    frame, x = probes.frame, probes.x
    if not probes.framing.by:
        yield from _shares_of_the_whole(probes)
        return

    @cache
    def statistic(name: str) -> Floats:
        return ROW_FUNCTIONS[name].meaning(frame, probes.whole, 1)[:, probes.at]

    def offered(name: str, view: Callable[[Floats], Floats]) -> Iterator[Proposal]:
        return probes.matches(view(statistic(name))[None], lambda of, _: probes.call(name, of))

    sizes, first = frame.sizes[probes.at], -frame.places[probes.at]
    others = np.array([one.values[frame.rows[probes.at + first]] for one in probes.targets])
    is_shared = np.mean((probes.y == others)[:, first < 0], axis=1) > LEAST_SHARE
    for k in np.flatnonzero(is_shared).tolist():
        if (miss := misfit(probes.y[k], sizes.astype(float))) < CLOSE or np.mean(
            probes.y[k] == sizes
        ) > LEAST_SHARE:
            yield Proposal(probes.targets[k].name, min(miss, CLOSE), [probes.call("group_count")])
    for name in ("group_sum", "group_mean", "group_min", "group_max") * bool(is_shared.any()):
        yield from offered(name, lambda whole: whole)
    totals = frame.reduced(
        np.nan_to_num([one.values[frame.rows] for one in probes.targets]), np.add
    )
    totals = totals[:, probes.at]
    for name, own, views in (
        ("group_sum", totals, [lambda whole: x / whole]),
        ("group_mean", totals / sizes, [lambda whole: x / whole, lambda whole: x - whole]),
    ):
        # Shares add up alike in every group.
        spreads = np.median(np.abs(own - np.median(own, axis=1, keepdims=True)), axis=1)
        is_even = spreads < CLOSE / 3 * np.nan_to_num(np.nanstd(probes.y, axis=1))
        for view in views if (is_even & ~is_shared).any() else ():
            yield from offered(name, view)


def _shares_of_the_whole(probes: Probes) -> Iterator[Proposal]:
    for k, target in enumerate(probes.targets):
        total = np.nansum(target.values)
        if min(abs(total - 1), abs(total / 100 - 1)) < 1e-3 and probes.plain[k].min() < CLOSE:
            expr = probes.call("group_sum", probes.numbers[probes.plain[k].argmin()].ref)
            yield Proposal(target.name, 0.0, [expr])


def rankings(target: Variable, grouping: Framing, numbers: Sequence[Variable]) -> Iterator[Expr]:
    """If the target counts from 1 in each group, the ways to rank rows that agree with it."""
    frame, by = grouping.frame, grouping.call("rank").by
    y = target.values[frame.rows]
    if target.field.decimals or target.levels[-1] > frame.sizes.max() or target.levels[0] < 0:
        return
    known = ~np.isnan(y) & (frame.sizes > 1)
    starts = frame.reduced(y, np.fmin)[known] <= 1
    if not known.any() or min(starts.mean(), np.mean((y <= frame.sizes)[known])) < LEAST_SHARE:
        return
    pairs = Frame(len(target.values), [key.values for key in grouping.by], [target.values])
    if np.mean(pairs.ranks == pairs.places) < 0.5:
        return
    values = _ranked_by(pairs, [number for number in numbers if number is not target])
    if values:
        yield Across("rank", tuple(values), by=by)
    backwards = (weighted([(-1, Across("row_number"))]),)
    for places, order in ((frame.places + 1, ()), (frame.sizes - frame.places, backwards)):
        if by and np.mean((y == places)[known]) > LEAST_SHARE:
            yield Across("row_number", by=by, order=order)


def _ranked_by(ranked: Frame, numbers: Sequence[Variable]) -> list[Expr]:
    """The number that falls from each rank to the next, then those that break its ties."""
    numbers = [number for number in numbers if not number.is_identifier]
    is_next = (ranked.places == ranked.ranks)[1:] & (ranked.places[1:] > 0)
    steps = np.array([np.diff(number.values[ranked.rows])[is_next] for number in numbers], ndmin=2)
    chosen, spare = list[Expr](), (1 - LEAST_SHARE) * is_next.sum() / 3
    while steps.size and steps.shape[1] > 3 and len(chosen) < MOST_VALUES:
        falls, rises = (steps < 0).sum(axis=1), (steps > 0).sum(axis=1)
        against = np.minimum(falls, rises)
        best = int((np.abs(falls - rises) - 3 * against).argmax())
        if against[best] > min(spare, (falls + rises)[best] / 5) or falls[best] == rises[best]:
            break
        chosen.append(weighted([(1 if falls[best] > rises[best] else -1, numbers[best].ref)]))
        steps = steps[:, steps[best] == 0]
    return chosen
