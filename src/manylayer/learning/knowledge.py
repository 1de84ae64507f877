"""What the learner is told beforehand, rather than left to find."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from manylayer.language.nodes import Expr, Function, needs, parents


class Hidden(NamedTuple):
    """What a hidden column stands for, and the targets that may read it."""

    expr: Expr
    serves: frozenset[str]


@dataclass(frozen=True, slots=True)
class Knowledge:
    """Every name is a column of the table, and the given rules form no cycle."""

    rules: Mapping[str, Expr] = field(default_factory=dict)
    """Targets whose rule is given. It is checked and built upon, never changed."""
    inputs: Collection[str] = ()
    """Columns for which no rule is to be discovered."""
    required: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For some targets, columns that the rule must read."""
    forbidden: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For some targets, columns that the rule may not read."""
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For some categories, the labels from lowest to highest."""
    helpers: Sequence[Expr] = ()
    """Numbers and conditions that any rule may be built on."""
    quantities: Collection[str] = ()
    """Targets that are estimated by their expected value, however few values they have."""
    share: bool = True
    """Whether concepts may form families, which share one function."""
    from_sheet: Collection[str] = ()
    """Which of the given rules are a workbook's own formulas, and not the user's word."""
    library: Sequence[Function] = ()
    """What earlier models have learned. Any rule may call these."""

    hidden: Mapping[str, Hidden] = field(default_factory=dict)
    """The columns that are not the table's own, but hold what a rule may read of other rows."""

    def needs(self, names: Iterable[str]) -> tuple[str, ...]:
        """The table's own columns that must be computed before these are."""
        inner = (needs(self.hidden[n].expr) if n in self.hidden else (n,) for n in names)
        return tuple(dict.fromkeys(name for own in inner for name in own))

    def resting_on(self, names: Collection[str]) -> set[str]:
        """The hidden columns that need any of these."""
        return {n for n, one in self.hidden.items() if any(p in names for p in needs(one.expr))}

    def barred(self, target: str) -> set[str]:
        """The columns that a target may not read; among them, those that must read it."""
        readers = (name for name, own in self.required.items() if target in own)
        forbidden = {*self.forbidden.get(target, ()), *readers}
        hidden = self.hidden.items()
        return forbidden.union(
            n for n, (e, serves) in hidden if target not in serves or forbidden & {*parents(e)}
        )

    def for_searching(self, names: set[str]) -> "Knowledge":
        """What a search among these columns needs. The given rules are not part of it."""
        return replace(
            self,
            rules={},
            orders={name: order for name, order in self.orders.items() if name in names},
            helpers=[helper for helper in self.helpers if names.issuperset(parents(helper))],
        )

    def allows(self, target: str, reads: set[str]) -> bool:
        """Whether a target's rule may read just these columns."""
        required = self.required.get(target, ())
        return reads.issuperset(required) and reads.isdisjoint(self.barred(target))
