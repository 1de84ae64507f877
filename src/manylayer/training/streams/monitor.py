"""Watching rules on a stream: where each misses, and whether it has stopped holding."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, parents
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.model.concept import FLOAT_NOISE, Allowance, Concept
from manylayer.model.graph import Graph
from manylayer.tables.cells.texts import is_stated
from manylayer.tables.column import Field, Mask
from manylayer.tables.typed.reading import read_as
from manylayer.training.refinement.verification import Outcomes, verify
from manylayer.training.streams.rows import Count, TextRows

_parsed = lru_cache(maxsize=4096)(parse_rule)

BREAK_SHARE = 0.03
"""A rule that never erred has stopped holding once it misses this share of the rows."""

BREAK_MISSES, BREAK_ROWS = 20, 100
"""The fewest misses, and the fewest rows, that show a rule to have stopped holding."""


class TrackedRule(Struct, frozen=True, forbid_unknown_fields=True):
    """An exact or near rule, and its record."""

    text: str
    allowance: float
    rows: Count = 0
    """The rows checked: a fair sample of those before the rule was found, and every one since."""
    exceptions: Count = 0
    relative_allowance: float = FLOAT_NOISE

    @property
    def expr(self) -> Expr:
        return _parsed(self.text)

    @property
    def limit(self) -> float:
        """The share of misses beyond which they are no longer the usual wrong cells."""
        return BREAK_SHARE + 2 * self.exceptions / max(self.rows, 1)

    def outcomes(self, field: Field, scope: Scope, stated: Mapping[str, Mask] = {}) -> Outcomes:
        """Try the rule on a scope's rows, as the rule of this column."""
        formula = replace(Concept.unlearned(field), rule=self.expr).formula
        allowance = Allowance(self.allowance, self.relative_allowance)
        return verify(field.name, formula, allowance, scope, stated)


def rules_of(graph: Graph) -> dict[str, TrackedRule]:
    """A graph's exact and near rules, with their evidence as their records."""
    return {
        name: TrackedRule(
            rule_text(one.rule),
            float(one.allowance),
            one.evidence.rows,
            one.evidence.exceptions,
            one.allowance.relative,
        )
        for name, one in graph.concepts.items()
        if one.status.is_rule
    }


class Break(NamedTuple):
    """A run of rows, up to the latest, on which a rule errs far more than it used to."""

    start: int
    is_proven: bool
    """Whether the run is long, and its rows are like earlier ones on which the rule held."""


class Monitor:
    """Rules tried on rows, which are read as the rules' fields say.

    Attributes:
        clean: The concepts whose rules miss no row.
    """

    def __init__(
        self, rules: Mapping[str, TrackedRule], fields: Mapping[str, Field], rows: TextRows
    ) -> None:
        self.rules = rules
        names = dict.fromkeys([*rules, *(p for r in rules.values() for p in parents(r.expr))])
        columns = [read_as(fields[name], rows.readable(name)).column for name in names]
        self._scope, stated = Scope(len(rows), columns), {}
        for column in columns:
            if column.known.sum() < (cells := rows.readable(column.name)).count():
                stated[column.name] = column.known | is_stated(cells)
        self.outcomes = {n: r.outcomes(fields[n], self._scope, stated) for n, r in rules.items()}
        self.clean = {name for name, one in self.outcomes.items() if not one.missed.any()}

    def breaks(self, first: int) -> dict[str, Break]:
        """The rules' breaks among the rows from position `first` on."""
        return {name: found for name in self.rules if (found := self._break(name, first))}

    def _break(self, name: str, first: int) -> Break | None:
        rule, outcomes = self.rules[name], self.outcomes[name]
        at = first + np.flatnonzero(outcomes.checked[first:])
        wrong = outcomes.wrong[at]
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
        if name not in self.outcomes:
            return False
        checked, _, missed = self.outcomes[name]
        spans = slice(start), slice(start, None)
        return all(missed[span].sum() <= share * checked[span].sum() for span in spans)

    def _contradicts(self, name: str, at: np.ndarray, wrong: Mask) -> bool:
        """Whether the rule errs where it used to hold.

        A sorted stream breaks rules too, but on new ground, or with a constant on one side.
        """
        reads, values = parents(self.rules[name].expr), self._scope.values
        checked, erred, _ = self.outcomes[name]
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
