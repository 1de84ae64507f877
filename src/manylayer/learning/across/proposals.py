"""Which functions across rows are worth offering to the search for each target.

Each is tried on a few rows, under every grouping and order that the table suggests. It is proposed
if it follows the target far more closely than the column that it is made of does.
"""

import string
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from manylayer.language.nodes import Across, Expr
from manylayer.learning.across.framing import groupings, orderings
from manylayer.learning.across.groups import of_groups, rankings
from manylayer.learning.across.matching import CLOSE, LEAST_ROWS, Probes, Proposal
from manylayer.learning.across.series import in_order
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

MOST_NUMBERS, KEPT = 64, 3

KEY_PRICE = 0.003
"""Of two groupings that serve about as well, the one by fewer keys is meant."""


def proposals(
    columns: Sequence[Variable], targets: Collection[str], seed: int
) -> dict[Expr, set[str]]:
    """Expressions, each with the targets that it may serve. With no targets, all numbers are."""
    rows, served = len(columns[0].values), defaultdict[Expr, set[str]](set)
    if counters := {v.name for v in columns if v.name in targets and _counts_rows(v)}:
        served[Across("row_number")] = counters
    numbers = [v for v in columns if v.varies and (v.field.kind is Kind.NUMBER or v.is_flag)]
    numbers = sorted(numbers, key=lambda v: v.name not in targets)[:MOST_NUMBERS]
    wanted = [v for v in numbers if (v.name in targets if targets else not v.is_identifier)]
    wanted = [v for v in wanted if len(v.levels) > 2]
    found = defaultdict[str, list[Proposal]](list)
    for grouping in groupings(columns, rows) if wanted and rows >= LEAST_ROWS else ():
        ranks = (Proposal(v.name, 0.0, [e]) for v in wanted for e in rankings(v, grouping, numbers))
        made = [*ranks, *of_groups(Probes(grouping, numbers, wanted, seed))]
        for framing in orderings(grouping, columns) if grouping.frame.sizes.max() > 2 else ():
            made += in_order(Probes(framing, numbers, wanted, seed), are_named=bool(targets))
        for name, miss, exprs in made:
            if name not in grouping.keys:
                found[name].append(Proposal(name, miss + KEY_PRICE * len(grouping.by), exprs))
    for name, own in found.items():
        for expr in (expr for proposal in _best(own) for expr in proposal.exprs):
            served[expr].add(name)
    return served


def _best(found: list[Proposal]) -> list[Proposal]:
    """The few closest. Of those that differ only in their keys, the best with some and without."""
    best: dict[object, Proposal] = {}
    for proposal in sorted(found, key=lambda one: round(one.miss, 6)):
        first = proposal.exprs[0]
        best.setdefault(
            (first.args, bool(first.by)) if isinstance(first, Across) else first, proposal
        )
    most = 5 * min(one.miss for one in found) + CLOSE / 3
    return [one for one in best.values() if one.miss <= most][:KEPT]


def _counts_rows(target: Variable) -> bool:
    """Whether a column rises with the row's place, as a counter or a numbered code does."""
    if target.is_number or target.repeats:
        return bool(
            target.is_number and (np.diff(target.values) == 1).sum() > 0.9 * len(target.values)
        )
    ends = {str(target.value(int(level)))[-1:] for level in target.codes[:10]}
    return ends == set(string.digits)
