"""Who reads whom, in a network of units."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from manylayer.learning.unit import Unit

Links = dict[str, set[str]]


def reads(unit: Unit) -> tuple[str, ...]:
    """A unit that is no rule will give way to a statistical one, so it waits on nothing."""
    return unit.parents if unit.is_rule else ()


def children_of(units: Mapping[str, Unit]) -> Links:
    children = defaultdict(set)
    for child, unit in units.items():
        for parent in reads(unit):
            children[parent].add(child)
    return children


def reach(names: set[str], links: Links) -> set[str]:
    """These columns, and all that the links lead to from them."""
    found, fresh = set(names), names
    while fresh:
        fresh = set().union(*(links[name] for name in fresh)) - found
        found |= fresh
    return found


class Wiring:
    """Units that close no cycle. It never changes, so a trial needs no undoing."""

    def __init__(self, units: dict[str, Unit], children: Links | None = None) -> None:
        self.units = units
        self.children = children_of(units) if children is None else children

    def below(self, name: str) -> set[str]:
        """A concept and all that depend on it, which is what it may not read."""
        return reach({name}, self.children)

    def above(self, names: Iterable[str]) -> set[str]:
        """These columns and all that they depend on."""
        parents = {name: set(reads(unit)) for name, unit in self.units.items()}
        return reach(set(names), defaultdict(set, parents))

    def replacing(self, fresh: Mapping[str, Unit]) -> "Wiring":
        children = self.children.copy()
        for name, unit in fresh.items():
            for parent in set(reads(self.units[name])).symmetric_difference(reads(unit)):
                children[parent] = children[parent] ^ {name}
        return Wiring({**self.units, **fresh}, children)
