"""Which functions across rows are worth offering to the search for each target.

Each is tried on a few rows, and proposed if it follows the target far more closely than the column
that it is made of does. A running or moving total is known by its changes from row to row, since
every trend is like every other.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Across, Expr, Ref, weighted
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.learning.across.framing import Framing, groupings, orderings
from manylayer.learning.across.matching import LEAST_ROWS, unlikeness
from manylayer.learning.across.ranks import rankings
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

PROBES, MOST_NUMBERS = 120, 64

SPANS = (*range(1, 16), 20, 21, 24, 26, 28, 30, 50, 52, 60, 90, 100, 200)
LAGS = (1, 2, 3, 4, 5, 7, 12, 24, 52)

CLOSE, LOOSE = 0.03, 0.15
"""The most unlikeness of a candidate that gives the target itself, and of one in a formula."""

CONTRAST = 0.3
"""A candidate is at most this much as unlike the target as its own column is."""

KEPT = 2

SMOOTH = 0.2
"""A named target whose changes are this small beside its spread may build on its previous value."""


class Proposal(NamedTuple):
    target: str
    unlikeness: float
    exprs: Sequence[Expr]


def proposals(
    columns: Sequence[Variable], targets: Collection[str], seed: int
) -> dict[Expr, set[str]]:
    """Expressions, each with the targets that it may serve. With no targets, all numbers are."""
    rows, found = len(columns[0].values), defaultdict[str, list[Proposal]](list)
    numbers = [v for v in columns if v.varies and (v.field.kind is Kind.NUMBER or v.is_flag)]
    numbers = sorted(numbers, key=lambda v: v.name not in targets)[:MOST_NUMBERS]
    wanted = [v for v in numbers if (v.name in targets if targets else not v.is_identifier)]
    wanted = [v for v in wanted if len(v.levels) > 2]
    served = defaultdict[Expr, set[str]](set)
    for target in (v for v in columns if v.name in targets and not v.repeats):
        if _counts_rows(target):
            served[Across("row_number")].add(target.name)
    for grouping in groupings(columns, rows) if wanted and rows >= LEAST_ROWS else ():
        ranked = (
            Proposal(t.name, 0.0, [e]) for t in wanted for e in rankings(t, grouping, numbers)
        )
        made = [*ranked, *_Screen(grouping, numbers, wanted, seed).of_groups()]
        for framing in orderings(grouping, columns) if grouping.frame.sizes.max() > 2 else ():
            made += _Screen(framing, numbers, wanted, seed).in_order(are_named=bool(targets))
        for proposal in made:
            if proposal.target not in grouping.keys:
                found[proposal.target].append(proposal)
    for name, own in found.items():
        best = sorted(own, key=lambda one: round(one.unlikeness, 6))[:KEPT]
        for proposal in (one for one in best if one.unlikeness <= 5 * best[0].unlikeness + 0.01):
            for expr in proposal.exprs:
                served[expr].add(name)
    return served


def _counts_rows(target: Variable) -> bool:
    """Whether a column rises with the row's place, as a counter or a numbered code does."""
    if target.is_number:
        return bool(np.mean(np.diff(target.values) == 1) > 0.9)
    ends = [str(target.value(int(level)))[-1:] for level in target.codes[:10]]
    return len({*ends} & {*"0123456789"}) == 10


class _Screen:
    """Some numbers `x` and targets `y` in one frame's order, and the places at which to compare."""

    def __init__(
        self, framing: Framing, numbers: Sequence[Variable], targets: Sequence[Variable], seed: int
    ) -> None:
        self._framing, self._frame = framing, (frame := framing.frame)
        self._numbers, self._targets = numbers, targets
        self._x = np.array([number.values[frame.rows] for number in numbers])
        self._own = np.array([numbers.index(target) for target in targets])
        self._at: Ints = np.random.default_rng(seed).permutation(len(frame.rows))[:PROBES]
        self._now = self._x[:, self._at]
        self._y = self._now[self._own]
        self._plain = unlikeness(self._y, self._now)

    def of_groups(self) -> Iterator[Proposal]:
        """A group's size, totals and extremes, and each row's share of those or distance from them."""
        frame, at, call = self._frame, self._at, self._framing.call
        if not self._framing.by:
            yield from self._shares_of_the_whole()
            return
        sizes = unlikeness(self._y, frame.sizes[at][None] * 1.0)[:, 0]
        for k in np.flatnonzero(sizes < CLOSE / 10):
            yield Proposal(self._targets[k].name, sizes[k], [call("group_count")])
        for name in ("group_sum", "group_mean", "group_min", "group_max"):
            whole = ROW_FUNCTIONS[name].meaning(frame, self._x, 1)[:, at]
            shares = {
                "group_sum": [self._now / whole],
                "group_mean": [self._now / whole, self._now - whole],
            }
            for bank in (whole, *shares.get(name, ())):
                yield from self._matches(
                    self._y, bank[None], lambda x, _, f=name: [call(f, x)], CLOSE / 30
                )

    def in_order(self, *, are_named: bool) -> Iterator[Proposal]:
        """Earlier values, changes, and running and moving statistics."""
        call, y, now = self._framing.call, self._y, self._now
        longest = self._frame.sizes.max() if len(self._framing.by) < 2 else 2
        lags = [lag for lag in LAGS if lag < longest] + [-1] * (not self._framing.order)
        earlier, before = np.array([self._back(lag) for lag in lags]), self._back(1)

        def lagged(x: Expr, k: int) -> list[Expr]:
            return [call("previous" if lags[k] > 0 else "next", x, span=abs(lags[k]))]

        for bank in (now - earlier, now / earlier):
            yield from self._matches(y, bank, lagged, CLOSE)
        # What is left of the target without the column most like it may be an earlier value too.
        likest = now[self._without_self(self._plain.copy()).argmin(axis=1)]
        for view in (y, y / likest, y - likest):
            most = LOOSE if view is y else CLOSE / 10
            yield from self._matches(view, before[None], lagged, most, unlikeness(view, now))
        yield from self._recurrences(before[self._own], are_named=are_named)
        yield from self._extremes(before[self._own])
        if spans := [span for span in SPANS[1:] if 2 * span < longest]:
            yield from self._windows(y - before[self._own], spans)

    def _recurrences(self, before: Floats, *, are_named: bool) -> Iterator[Proposal]:
        """A target whose change from its previous value follows from its own row."""
        call, y, now = self._framing.call, self._y, self._now
        views = (y - before, np.abs(y - before), y / before)
        scores = self._without_self(np.array([unlikeness(view, now) for view in views]))
        for k, target in enumerate(self._targets):
            view, x = np.unravel_index(scores[:, k].argmin(), scores[:, k].shape)
            exprs, score = [call("previous", target.ref)], scores[view, k, x]
            if view < 2 and np.mean(np.isclose(views[0][k], now[x])) > 0.6:
                exprs.append(call("running_sum", self._numbers[x].ref))
            if score > CLOSE:
                score = min(score, _unexplained(views[0][k], np.delete(now, self._own[k], axis=0)))
            smoothness = _typical(views[0][k]) / _typical(y[k] - np.roll(y[k], 1))
            if score < CLOSE * (1 + 2 * (smoothness < SMOOTH)):
                yield Proposal(target.name, score, exprs)
            elif are_named and 0 < smoothness < SMOOTH:
                yield Proposal(target.name, LOOSE + smoothness, exprs)

    def _extremes(self, before: Floats) -> Iterator[Proposal]:
        y, is_new = self._y[:, None], np.abs(self._y - before) > 0
        for name, join in (("running_max", np.fmax), ("running_min", np.fmin)):
            misses = np.mean(np.abs(y - join(before[:, None], self._now)) > 0, axis=2)
            misses += np.mean(y == self._now, axis=2) > 0.95
            for k, x in np.argwhere(self._without_self(misses) < CLOSE).tolist():
                if (is_new[k] & (self._y[k] == self._now[x])).sum() > max(is_new[k].sum() / 2, 2):
                    expr = self._framing.call(name, self._numbers[x].ref)
                    yield Proposal(self._targets[k].name, misses[k, x], [expr])

    def _windows(self, changes: Floats, spans: list[int]) -> Iterator[Proposal]:
        """A moving total gains its newest row and loses its oldest."""
        call, refs = self._framing.call, [number.ref for number in self._numbers]
        bank = np.array([self._now - self._back(span) for span in spans])
        scores = self._scores(changes, bank)
        for k, target in enumerate(self._targets):
            span, x = np.unravel_index(scores[k].argmin(), scores[k].shape)
            if scores[k, span, x] < min(2 * LOOSE, CONTRAST * self._plain[k, x] + CLOSE):
                if found := self._averaged(k, spans[span], int(x)):
                    name, parts, miss = found
                    total = weighted((1, refs[part]) for part in sorted(parts))
                    yield Proposal(target.name, miss, [call(name, total, span=spans[span])])
        usual = [span for span in spans if span <= 30 or span == 60]
        recent = np.array([self._back(lag) for lag in range(max(usual))]) - self._now
        sums, squares, counts = recent.cumsum(0), (recent**2).cumsum(0), np.array(usual)
        bank = squares[counts - 1] - sums[counts - 1] ** 2 / counts[:, None, None]
        yield from self._matches(
            self._y, bank, lambda x, k: [call("moving_deviation", x, span=usual[k])], CLOSE / 30
        )

    def _averaged(self, k: int, span: int, first: int) -> tuple[str, list[int], float] | None:
        """The function, and the few columns, whose moving total comes nearest to a target."""
        totals, y = np.sum([self._back(lag) for lag in range(span)], axis=0), self._y[k]
        best: tuple[str, list[int], float] | None = None
        for name, scale in (("moving_mean", 1 / span), ("moving_sum", 1)):
            parts = [first]
            for _ in range(3):
                left = y - scale * totals[parts].sum(axis=0)
                miss = _typical(left) / _typical(y - np.roll(y, 1))
                best = (name, [*parts], miss) if miss < (best[2] if best else CLOSE) / 2 else best
                rests = np.nan_to_num(np.abs(left - scale * totals), nan=0.0).mean(axis=1)
                rests[[*parts, self._own[k]]] = np.inf
                parts.append(int(rests.argmin()))
        return best

    def _shares_of_the_whole(self) -> Iterator[Proposal]:
        for k, total in enumerate(np.nansum(self._x[self._own], axis=1)):
            plain = self._without_self(self._plain.copy())[k]
            if min(abs(total - 1), abs(total / 100 - 1)) < 1e-3 and plain.min() < CLOSE:
                expr = self._framing.call("group_sum", self._numbers[plain.argmin()].ref)
                yield Proposal(self._targets[k].name, 0.0, [expr])

    def _matches(
        self,
        views: Floats,
        bank: Floats,
        made: Callable[[Ref, int], list[Expr]],
        most: float,
        plain: Floats | None = None,
    ) -> Iterator[Proposal]:
        """For each target, the best of a bank that is shaped `(variants, numbers, probes)`."""
        scores, plain = self._scores(views, bank), self._plain if plain is None else plain
        scores[scores >= np.minimum(CONTRAST * plain[:, None] - 1e-9, most)] = np.inf
        for k in np.flatnonzero(np.isfinite(scores).any(axis=(1, 2))):
            variant, x = np.unravel_index(scores[k].round(9).argmin(), scores[k].shape)
            exprs = made(Ref(self._numbers[x].name), int(variant))
            yield Proposal(self._targets[k].name, scores[k, variant, x], exprs)

    def _scores(self, views: Floats, bank: Floats) -> Floats:
        """Shaped `(targets, variants, numbers)`."""
        scores = unlikeness(views, bank.reshape(-1, bank.shape[-1]))
        by_variant = scores.reshape(len(views), *bank.shape[:2]).swapaxes(0, 1)
        return self._without_self(by_variant).swapaxes(0, 1)

    def _without_self(self, scores: Floats) -> Floats:
        """Scores shaped `(..., targets, numbers)`, in which no target is matched with itself."""
        scores[..., np.arange(len(self._own)), self._own] = np.inf
        return scores

    def _back(self, lag: int) -> Floats:
        """The numbers so many rows before each probe."""
        places, sizes = self._frame.places[self._at], self._frame.sizes[self._at]
        values = self._x[:, (self._at - lag) % self._x.shape[1]]
        return np.where((places >= lag) & (places - lag < sizes), values, np.nan)


def _typical(values: Floats) -> np.float64:
    sizes = np.sort(np.abs(values[np.isfinite(values)]))
    return np.float64(sizes[3 * len(sizes) // 4] if len(sizes) >= LEAST_ROWS else np.nan)


def _unexplained(y: Floats, x: Floats) -> float:
    """The share of a typical value that a sum of the columns leaves, a blank counting as 0."""
    rows = np.isfinite(y)
    if rows.sum() < 3 * len(x) + LEAST_ROWS:
        return 1.0
    design = np.vstack([np.nan_to_num(x), np.ones(len(y))]).T
    design /= np.abs(design).max(axis=0) + 1e-300
    for _ in range(2):
        misses = y - design @ np.linalg.lstsq(design[rows], y[rows])[0]
        rows = np.abs(misses) <= 2 * _typical(misses)
    return float(np.nan_to_num(_typical(misses) / _typical(y - np.nanmedian(y)), nan=1.0))
