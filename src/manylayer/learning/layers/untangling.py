"""Order many concepts, by opening the cycles among their wishes, the shortest first.

A concept can often be told from its child, as `net` from `total - tax`. The child has no other
rule, but the concept has its true one. So a cycle's members are asked for a second wish that does
without the next member, and the one that loses least changes its wish, if need be to no rule.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from manylayer.learning.confidence import is_close
from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.links import reads
from manylayer.learning.unit import Unit, unexplained_bits

MOST_CHANGES, FEW_PARENTS = 8, 4

TANGLING_BITS = 30.0
"""What counts against a second wish that reads yet another of its concept's readers."""

Cycle = tuple[str, ...]
"""Concepts of which each reads the next, and the last the first."""


def untangled(wishes: Mapping[str, Unit], fits: Fits) -> dict[str, Unit]:
    """Wishes that close no cycle."""
    tangle = _Tangle(wishes, fits)
    while cycles := _shortest_cycles(tangle.wishes):
        tangle.open(cycles)
    return tangle.wishes


class _Tangle:
    def __init__(self, wishes: Mapping[str, Unit], fits: Fits) -> None:
        self.wishes, self.fits, self.variables = dict(wishes), fits, fits.study.variables
        self.barred: dict[str, set[str]] = defaultdict(set)
        """The parents that each concept has given up."""

    def open(self, cycles: list[Cycle]) -> None:
        """Ask one member of every cycle at a time, until each has a good answer or all answers."""
        seconds: dict[str, Unit] = {}
        without = {
            name: self._without(name, parent)
            for cycle in cycles
            for name, parent in zip(cycle, (*cycle[1:], cycle[0]), strict=True)
        }
        while cycles:
            asked = {next(self._in_turn(cycle, seconds)): cycle for cycle in cycles}
            seconds |= self.fits.each_without({n: without[n] for n in asked}, "Ordering layers")
            for name, cycle in asked.items():
                is_last = next(self._in_turn(cycle, seconds), None) is None
                if is_last or self._is_good(name, seconds[name], cycle):
                    answered = (member for member in cycle if member in seconds)
                    name = min(answered, key=lambda member: self._regret(member, seconds[member]))
                    self._change(name, seconds[name], without[name])
                    cycles.remove(cycle)

    def _change(self, name: str, second: Unit, barred: set[str]) -> None:
        """A second wish that is pieced together from descendants would only close new cycles.

        No rule is better for now, since the rewiring will know which the descendants are.
        """
        is_long = len(second.parents) > max(len(self.wishes[name].parents), FEW_PARENTS)
        is_pieced = is_long and (second.exceptions or not self.variables[name].is_number)
        self.wishes[name] = self.fits.within(name, ()) if is_pieced else second
        self.barred[name] = barred

    def _without(self, name: str, parent: str) -> set[str]:
        """What a second wish may not read. After many changes, the rewiring is left to find one."""
        is_spent = len(self.barred[name]) >= MOST_CHANGES
        return set(self.variables) if is_spent else self.barred[name] | {parent}

    def _in_turn(self, cycle: Cycle, seconds: Mapping[str, Unit]) -> Iterator[str]:
        """Those yet to be asked, the likeliest to be told from a child first.

        That is one that has been found out before, or else one that holds less.
        """
        waiting = (name for name in cycle if name not in seconds and name not in self.fits.given)
        is_long = len(cycle) > 2
        return iter(
            sorted(
                waiting,
                key=lambda n: (is_long and not self.barred[n], self.variables[n].whole_bits),
            )
        )

    def _regret(self, name: str, second: Unit) -> float:
        tangles = any(p in self.wishes and name in reads(self.wishes[p]) for p in reads(second))
        return round(second.bits - self.wishes[name].bits + TANGLING_BITS * tangles, 6)

    def _is_good(self, name: str, second: Unit, cycle: Cycle) -> bool:
        """Whether a second wish is so good that the cycle's other members need not be asked.

        It is a clear rule that loses less than any member's giving up, and it does more than spell
        out the parent that it does without.
        """
        wish = self.wishes[name]
        giving_up = min(unexplained_bits(self.variables[n]) - self.wishes[n].bits for n in cycle)
        is_clear = second.is_rule and is_close(second, self.variables[name])
        kept = set(wish.parents).intersection(second.parents)
        is_longer = len(second.parents) > len(wish.parents) + 1
        is_alike = len(kept) == len(wish.parents) - 1
        spells_out = self.variables[name].is_number and (is_alike or is_longer)
        return is_clear and not spells_out and self._regret(name, second) < giving_up


def _shortest_cycles(wishes: Mapping[str, Unit]) -> list[Cycle]:
    """Cycles that share no concept, of the least length that there is."""
    parents = {name: [p for p in reads(wish) if p in wishes] for name, wish in wishes.items()}
    cycles, longest = list[Cycle](), len(wishes)
    for name in parents:
        if cycle := _cycle_through(name, parents, longest):
            cycles.append(cycle)
            longest = len(cycle)
    apart, taken = [], set[str]()
    for cycle in cycles:
        if len(cycle) == longest and taken.isdisjoint(cycle):
            apart.append(cycle)
            taken.update(cycle)
    return apart


def _cycle_through(start: str, parents: Mapping[str, list[str]], longest: int) -> Cycle:
    """By breadth-first search; empty if every one is longer."""
    paths, seen = list[Cycle]([(start,)]), {start}
    for path in paths:
        for parent in parents[path[-1]]:
            if parent == start:
                return path
            if parent not in seen and len(path) < longest:
                seen.add(parent)
                paths.append((*path, parent))
    return ()
