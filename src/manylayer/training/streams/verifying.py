"""Trying rules on rows: where each misses, and whether it has stopped holding."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, parents
from manylayer.language.parser import parse_rule
from manylayer.model.concept import disagree
from manylayer.tables.cells.texts import is_stated
from manylayer.tables.column import Field, Mask
from manylayer.tables.reading import read_as
from manylayer.training.streams.rows import Count, Rows

_parsed = lru_cache(maxsize=4096)(parse_rule)

BREAK_SHARE = 0.03

BREAK_MISSES, BREAK_ROWS = 20, 100
"""The least that shows a rule to have stopped holding."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """An exact or near rule, and its record."""

    text: str
    allowance: float
    rows: Count = 0
    """A fair sample of the rows before it was found, and every row since."""
    exceptions: Count = 0

    @property
    def expr(self) -> Expr:
        return _parsed(self.text)

    @property
    def limit(self) -> float:
        """The share of misses beyond which they are no longer the usual wrong cells."""
        return BREAK_SHARE + 2 * self.exceptions / max(self.rows, 1)


class Verdict(NamedTuple):
    """What a rule does on each row."""

    checked: Mask
    wrong: Mask
    missed: Mask
    """Wrong, or stumped by cells that are all there: a new label, or a word among numbers."""


class Break(NamedTuple):
    """A run of rows, up to the latest, on which a rule errs far more than it used to."""

    start: int
    is_proven: bool
    """It is long, and its rows are like earlier ones on which the rule held."""


class Trial:
    """Rules tried on rows, which are read as the rules' fields say."""

    def __init__(self, rules: Mapping[str, Rule], fields: Mapping[str, Field], rows: Rows) -> None:
        self.rules = rules
        names = dict.fromkeys([*rules, *(p for r in rules.values() for p in parents(r.expr))])
        columns = [read_as(fields[name], rows.readable(name)).column for name in names]
        self.scope = Scope(len(rows), columns)
        self._stated = {column.name: column.known for column in columns}
        for name, known in self._stated.items():
            if known.sum() < (cells := rows.readable(name)).count():
                known |= is_stated(cells)
        self.verdicts = {name: self._verdict(name, rule) for name, rule in rules.items()}

    def _verdict(self, name: str, rule: Rule) -> Verdict:
        actual, expected = self.scope.values[name], self.scope.evaluate(rule.expr)
        checked = ~np.isnan(actual) & ~np.isnan(expected)
        wrong = disagree(actual, expected, rule.allowance)
        stated = np.all([self._stated[column] for column in (name, *parents(rule.expr))], axis=0)
        return Verdict(checked, wrong, wrong | (stated & ~checked))

    def break_in(self, name: str, first: int) -> Break | None:
        """The rule's break, if there is one among the rows from position `first` on."""
        rule, verdict = self.rules[name], self.verdicts[name]
        at = first + np.flatnonzero(verdict.checked[first:])
        wrong = verdict.wrong[at]
        if rule.rows < BREAK_ROWS or not wrong.any():
            return None
        limit = rule.limit
        start = _onset(wrong, limit)
        if wrong[start:].mean() <= limit:
            return None
        # Its own share of misses places a break better than the limit does.
        start = _onset(wrong, max(limit, wrong[start:].mean() / 2))
        at, wrong = at[start:], wrong[start:]
        is_long = len(at) >= BREAK_ROWS and wrong.sum() >= BREAK_MISSES
        lasts = wrong[-(len(at) // 4) :].mean() > limit
        return Break(int(at[0]), bool(is_long and lasts and self._contradicts(name, at, wrong)))

    def holds(self, name: str, start: int, share: float) -> bool:
        """Whether a concept has a rule that misses at most this share, before `start` and after."""
        if name not in self.verdicts:
            return False
        checked, _, missed = self.verdicts[name]
        spans = slice(start), slice(start, None)
        return all(missed[span].sum() <= share * checked[span].sum() for span in spans)

    def _contradicts(self, name: str, at: np.ndarray, wrong: Mask) -> bool:
        """Whether the rule errs where it used to hold.

        A sorted stream breaks rules too, but on new ground, or with a constant on one side.
        """
        reads, values = parents(self.rules[name].expr), self.scope.values
        checked, erred, _ = self.verdicts[name]
        held = np.flatnonzero((checked & ~erred)[: at[0]])
        if not reads or not len(held) or np.ptp(values[name][at]) == 0:
            return False
        is_new = np.zeros(wrong.sum(), np.bool_)
        for parent in reads:
            old, new = values[parent][held], values[parent][at[wrong]]
            is_new |= (new < np.fmin.reduce(old)) | (new > np.fmax.reduce(old))
        return bool(is_new.mean() < 0.5)


def _onset(wrong: Mask, share: float) -> int:
    """Where the run starts, up to the end, that most exceeds this share of misses."""
    return int(np.cumsum((wrong - share)[::-1])[::-1].argmax())
