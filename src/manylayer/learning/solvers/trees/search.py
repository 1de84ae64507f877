"""Best-first search over trees, for one that gives a target's values on nearly every row.

A round draws a sample and the columns that matter most, makes starting formulas, and then edits the
most promising tree again and again. The next round starts afresh on other rows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.solvers.trees import starts
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.bank import Bank
from manylayer.learning.solvers.trees.edits import (
    MOST_EDITED,
    ROUNDINGS,
    Expansion,
    evaluate,
    general_templates,
)
from manylayer.learning.solvers.trees.kernels import FAILED, Work, best_table, fit
from manylayer.learning.solvers.trees.splicing import Edits, try_edits

SAMPLE, GLANCE = 160, 48
"""Every edit gets a few steps on the fewer rows, and the best get a full fit on the more."""

CORE, MOST_COLUMNS = 5, 10
BINS = 6

LEAST_HELD = 0.8
"""A tree is worth tidying if it holds on this share of the rows."""

ROUGH = 0.15
"""A typical miss of this share of the spread is noise, and so is half that with no pattern."""

GAIN = 0.5
"""A round has stalled unless it lowers the logarithm of the typical miss by this much."""

IDLE_ROUND = 4
"""The least that a round takes of the budget, although it may find no tree to expand."""

TURNS = ((0.3, np.inf), (0.3, 0.75), (0.12, np.inf), (0.3, 0.55), (0.6, np.inf), (0.3, 0.9))
"""For each turn: the price of size, and the share of the leader's size that a tree may have.
Editing only the best tree piles up corrections, so smaller ones take turns with it."""


@dataclass(slots=True, eq=False)
class _Entry:
    array: Floats
    loss: float
    size: float
    is_expanded: bool = False

    def score(self, price: float = 0.3) -> float:
        return self.loss + price * self.size


class TreeSearch:
    """A search over columns `x` for `y`, whose cells were rounded to `step`.

    Attributes:
        budget: How many more trees it may expand. Its caller may lower this between results.
        tidied: How many results its caller has made a formula of. The others were curve fits.
        largest: The size of the smallest curve fit. The formula is no larger.
    """

    def __init__(self, x: Floats, y: Floats, step: Floats, budget: int) -> None:
        self._unit = float(np.quantile(np.abs(y - np.median(y)), 0.75) or y.std() or 1)
        self._x, self._y, self._step = x, y / self._unit, step / self._unit
        self._floor = max(0.15 * float(np.median(self._step)), 1e-8)
        self._levels = int(np.clip(len(y) // 12, 3, BINS))
        self._bins = np.array([_binned(values, self._levels) for values in x])
        self._rng, self._hard = np.random.default_rng(0), np.zeros(0, np.intp)
        self._work, self._given = Work.for_rows(len(y)), set[tuple[int, int]]()
        self.budget, self.tidied, self._is_deep = budget, 0, budget > len(TURNS)
        self.largest, self._stalls = np.inf, 0

    def trees(self) -> Iterator[Floats]:
        """Trees that hold on most rows, each as small as it can be made."""
        relevance, carried, record = self._relevance(self._y), list[Floats](), np.inf
        if self._is_deep and len(self._y) < SAMPLE:  # Few rows hide what matters.
            ranks = np.argsort(np.argsort([self._y, *self._x], axis=1), axis=1)
            relevance += 3 * np.abs(np.asarray(np.corrcoef(ranks))[0, 1:]) + 0.1
        for number in count():
            if not relevance.any() or self.budget < 0:
                return
            ranked = np.lexsort((self._rng.random(len(self._x)), -relevance))
            core = int(np.clip(np.count_nonzero(relevance), 2, CORE + number % 2))
            round_ = self._round(ranked[:MOST_COLUMNS], core)
            kept, before = carried if number % 2 or self.tidied else [], self.budget
            for array in round_.close_trees(kept, number, self):
                tidied = self.tidied
                yield from self._settled(array, round_)
                if self.tidied > tidied and len(self._hard):  # The next sample shows what it lacks.
                    self.budget -= 1
                    break
            self.budget = min(self.budget, before - IDLE_ROUND)
            if self.budget <= 0 or not (carried := round_.leaders()):
                return
            misses = np.nan_to_num(self._y - evaluate(carried[0], self._x), posinf=0, neginf=0)
            unexplained, typical = self._relevance(misses), np.median(np.abs(misses))
            score = np.log(typical + self._floor) + 0.1 * t.size(carried[0])
            self._stalls = self._stalls + 1 if score > record - GAIN else 0
            patience = 1 + (unexplained.any() and typical < ROUGH / 10)
            is_lost = self._stalls >= patience or typical > ROUGH / (1 + (not unexplained.any()))
            if is_lost and typical > np.median(self._step):
                return
            record = min(record, score)
            relevance = relevance + unexplained + self._relevance(np.abs(misses)) / 2
            relevance[t.columns_of(carried[0])] += 5

    def _round(self, columns: Ints, core: int) -> "_Round":
        rows = np.append(self._hard[:12], self._rng.permutation(len(self._y)))[:SAMPLE]
        x, core = self._x[columns][:, rows].copy(), min(core, len(columns))
        return _Round(x, self._y[rows], self._floor, self._unit, columns, core, self._is_deep)

    def _relevance(self, values: Floats) -> Floats:
        """For each column, the evidence that it matters, alone or in a pair, by boosting tables."""
        residuals = np.unique(values, return_inverse=True)[1].astype(np.float64)
        evidence = np.zeros(len(self._x))
        for _ in range(14):
            residuals = (residuals - residuals.mean()) / (residuals.std() + 1e-30)
            first, second, gain = best_table(self._bins, self._levels, residuals)
            if gain <= 0:
                break
            evidence[[first, second]] += gain
            cells = self._bins[first] * self._levels + self._bins[second]
            residuals -= (np.bincount(cells, residuals) / np.maximum(np.bincount(cells), 1))[cells]
        return evidence

    def _settled(self, array: Floats, round_: "_Round") -> Iterator[Floats]:
        """A tree that is close on the sample, if it holds on all the rows, and after shrinking."""
        whole = round_.outward(array)
        if t.size(whole) > self.largest + 1:
            return
        if (missed := self._missed(whole)).mean() > 1 - LEAST_HELD:
            return
        for _ in range(12):
            for smaller in round_.shrunk(round_.inward(whole)):
                trial = round_.outward(smaller)
                if (misses := self._missed(trial)).sum() <= missed.sum():
                    whole, missed = trial, misses
                    break
            else:
                break
        round_.offer(round_.inward(whole))
        self._hard = self._rng.permutation(np.flatnonzero(missed))
        if (key := (t.shape(whole), int(missed.sum()))) not in self._given:
            self._given.add(key)
            whole[-1, [t.SCALE, t.SHIFT]] *= self._unit
            yield whole
            if not self.tidied and not missed.any():
                self.largest = min(self.largest, t.size(whole))

    def _missed(self, array: Floats) -> Mask:
        """Fit a tree to all the rows, and give those that it misses by more than rounding."""
        if fit(array, self._x, self._y, 6 * self._floor, 25, self._work) >= FAILED:
            return np.ones(len(self._y), np.bool_)
        misses = np.abs(self._work.values[len(array) - 1] - self._y)
        return ~np.asarray(misses <= 0.7 * self._step + 2e-8 * (1 + np.abs(self._y)))


class _Round:
    """The trees that have been fitted on one sample, whose columns are numbered afresh."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        floor: float,
        unit: float,
        columns: Ints,
        core: int,
        is_deep: bool,
    ) -> None:
        self._x, self._y, self._floor, self._unit = x, y, floor, unit
        self._columns, self._core = columns, core
        self._glance = x[:, :GLANCE].copy(), y[:GLANCE].copy()
        self._work = Work.for_rows(len(y))
        self._rooms = Work.for_rows(len(y[:GLANCE])), Work.for_rows(len(y[:GLANCE]))
        self._bank, self._rng = Bank(x, core, is_deep=is_deep), np.random.default_rng(0)
        self._entries: dict[int, _Entry] = {}
        self._close, self._visits = list[_Entry](), Counter[int]()

    def close_trees(
        self, carried: list[Floats], number: int, search: TreeSearch
    ) -> Iterator[Floats]:
        """Trees that come within rounding on the sample, while the search's budget lasts."""
        for array in carried:
            if np.isin(t.columns_of(array), self._columns).all():
                self.offer(self.inward(array))
        for trees in () if search.tidied and carried else self._starts(number):
            for tree in trees:
                self.offer(t.as_array(t.affine(tree, 1 / self._unit)), steps=12)
            yield from self._taken()
            if search.budget < 0:
                return
        templates = general_templates(self._x[: max(self._core + 1, 3) if number % 3 < 2 else None])
        expanded = list[_Entry]()
        for turn in range(min(12 * (number + 1), 40)):
            if search.budget <= 0 or not (entry := self._next(turn, expanded, search.largest)):
                return
            search.budget, entry.is_expanded = search.budget - 1, True
            expanded.append(entry)
            expansion = self._expansion(entry.array)
            nodes = sorted(self._rng.permutation(expansion.live).tolist()[:MOST_EDITED])
            batches = [
                (expansion.larger(self._bank, nodes), 5),
                (templates.at(nodes), 3),
                (ROUNDINGS.at(expansion.floorable()), 2),
            ]
            for array in self._promising(entry.array, batches):
                self.offer(array)
            yield from self._taken()

    def offer(self, array: Floats, steps: int = 20) -> None:
        """Fit a tree on the sample, and keep it unless its shape has done as well before."""
        if len(array) > t.MOST_NODES:
            return
        loss = fit(array := array.copy(), self._x, self._y, self._floor, steps, self._work)
        if loss >= FAILED or not np.isfinite(array).all():
            return
        old = self._entries.get(key := t.shape(array))
        if not old or loss < old.loss - 0.02:
            is_known = bool(old and old.is_expanded and loss > old.loss - 0.3)
            self._entries[key] = _Entry(array, loss, t.size(array), is_known)
            if self._is_close(array):
                self._close.append(self._entries[key])

    def shrunk(self, array: Floats) -> Iterator[Floats]:
        """Smaller trees that are about as close on the sample, the smallest first."""
        loss = fit(array, self._x, self._y, self._floor, 5, self._work)
        edits = self._expansion(array).smaller(self._bank)
        trees, lengths, losses = try_edits(array, edits, *self._glance, self._floor, 5, self._rooms)
        best = [at for at in np.argsort(losses).tolist() if losses[at] < FAILED]
        smaller = [one for at in best if t.size(one := trees[at, : lengths[at]]) < t.size(array)]
        for trial in sorted(smaller[:24], key=t.size):
            if fit(trial, self._x, self._y, self._floor, 30, self._work) < loss + 0.25:
                yield trial

    def leaders(self) -> list[Floats]:
        entries = self._entries.values()
        best = [sorted(entries, key=lambda one: one.score(price))[:3] for price in (0.12, 0.3)]
        return [self.outward(entry.array) for entry in (*best[0], *best[1])]

    def outward(self, array: Floats) -> Floats:
        """The tree over the search's own numbering of the columns."""
        return _renumbered(array, self._columns)

    def inward(self, array: Floats) -> Floats:
        places = np.zeros(self._columns.max() + 1, np.intp)
        places[self._columns] = np.arange(len(self._columns))
        return _renumbered(array, places)

    def _starts(self, number: int) -> Iterator[Iterable[t.Tree]]:
        x, y, bank = self._x, self._y * self._unit, self._bank
        yield (*starts.regressed(x, y), *starts.pursued(y, bank))
        for factor, values in starts.factors(x, y, leeway=(0.06, 0.15, 0.03, 0.25)[number % 4]):
            rest = (*starts.regressed(x, y / values), *starts.pursued(y / values, bank))
            plain = t.affine(factor, np.nanmedian(y / values))
            yield (plain, *(t.node(t.MULTIPLY, factor, tree) for tree in rest))
        yield starts.quotients(x, y, self._core, bank)
        yield starts.compounded(x[: self._core], y) if not number else ()

    def _is_close(self, array: Floats) -> bool:
        """Asked straight after the tree's fit."""
        misses = np.abs(self._work.values[len(array) - 1] - self._y)
        return bool(np.mean(misses < 4.5 * self._floor + 1e-6) > 0.9 * LEAST_HELD)

    def _taken(self) -> list[Floats]:
        close, self._close = sorted(self._close, key=lambda entry: entry.score(0.15)), []
        return [entry.array for entry in close[:2]]

    def _next(self, turn: int, expanded: list[_Entry], largest: float) -> _Entry | None:
        """The best tree that is yet to be expanded, and is no longer twin of one that has been."""
        if not (entries := [one for one in self._entries.values() if one.size < largest - 0.4]):
            return None
        price, share = TURNS[turn % len(TURNS)]
        most = max(share * min(entries, key=_Entry.score).size, 3)
        ranked = sorted(entries, key=lambda one: (one.size > most, one.score(price)))
        for entry in (one for one in ranked if not one.is_expanded):
            if not any(abs(entry.loss - o.loss) < 0.02 and entry.size >= o.size for o in expanded):
                return entry
        return None

    def _expansion(self, array: Floats) -> Expansion:
        return Expansion(array, self._x, self._y, self._floor, self._work)

    def _promising(self, array: Floats, batches: list[tuple[Edits, int]]) -> Iterator[Floats]:
        """The best edited trees at two prices of size, and the best of each smaller length."""
        tried = [
            try_edits(array, e, *self._glance, self._floor, n, self._rooms) for e, n in batches
        ]
        trees, lengths, losses = (np.concatenate(parts) for parts in zip(*tried, strict=True))
        rankings = [(losses + 0.04 * lengths, 14), (losses + 0.25 * lengths, 10)]
        rankings += [(np.where(lengths == n, losses, FAILED), 2) for n in range(3, len(array))]
        seen = set[int]()
        for scores, wanted in rankings:
            for at in np.argsort(scores)[: 8 * wanted].tolist():
                if not wanted or scores[at] >= FAILED:
                    break
                key = t.shape(edited := trees[at, : lengths[at]])
                if key not in seen and self._visits[key] < 2:
                    seen.add(key)
                    self._visits[key] += 1
                    wanted -= 1
                    yield edited


def _binned(values: Floats, levels: int) -> Ints:
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = (np.cumsum(counts) - counts / 2) * levels / len(values)
    return np.asarray(places if len(distinct) <= levels else middles[places], np.intp)


def _renumbered(array: Floats, numbers: Ints) -> Floats:
    array = array.copy()
    array[array[:, t.OPERATION] == t.COLUMN, t.INDEX] = numbers[t.columns_of(array)]
    return array
