"""What the learner is told beforehand, rather than left to find."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from manylayer.language.nodes import Expr, parents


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
    share: bool = True
    """Whether sibling concepts may share one rule."""
    from_sheet: Collection[str] = ()
    """Which of the given rules are a workbook's own formulas, and not the user's word."""

    def barred(self, target: str) -> set[str]:
        """The columns that a target may not read; among them, those that must read it."""
        readers = (name for name, needs in self.required.items() if target in needs)
        return {*self.forbidden.get(target, ()), *readers}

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
        needs = self.required.get(target, ())
        return reads.issuperset(needs) and reads.isdisjoint(self.barred(target))
