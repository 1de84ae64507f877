"""Open the short cycles among wishes, where a concept has a second rule to turn to.

A concept can often be told from its child, as `net` from `total - tax`. The child has no other
rule, but the concept has its true one, and finding that need not wait for the frontier.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from manylayer.frontier.fits import Fits
from manylayer.frontier.rewiring import reads
from manylayer.frontier.search import is_clear
from manylayer.frontier.unit import Unit, unexplained_bits

LONGEST_CYCLE = 4

SMALL_REGRET = 15.0
"""A quick find that costs no more than this is taken without a slow search for a better one."""

Cycle = tuple[str, ...]
"""Concepts of which each reads the next, and the last the first."""


def untangled(wishes: Mapping[str, Unit], fits: Fits) -> dict[str, Unit]:
    """The wishes, with those that lose least by it changed so as to close no short cycle."""
    wishes, variables = dict(wishes), fits.study.variables
    barred: dict[str, set[str]] = defaultdict(set)
    stuck: set[Cycle] = set()
    while cycles := list(_short_cycles(wishes, stuck, fits)):
        for quick in (True, False):
            edges = (zip(cycle, (*cycle[1:], cycle[0]), strict=True) for cycle in cycles)
            without = {name: barred[name] | {parent} for pairs in edges for name, parent in pairs}
            seconds = fits.each_without(without, "Ordering layers", quick=quick)
            regrets = {
                name: round(second.bits - wishes[name].bits, 6)
                for name, second in seconds.items()
                if is_clear(second, variables[name]) and name not in fits.given
            }
            for cycle in cycles.copy():
                name = min(cycle, key=lambda name: regrets.get(name, math.inf))
                giving_up = (unexplained_bits(variables[n]) - wishes[n].bits for n in cycle)
                if regrets.get(name, math.inf) < (SMALL_REGRET if quick else min(giving_up)):
                    wishes[name], barred[name] = seconds[name], without[name]
                    cycles.remove(cycle)
        stuck.update(cycles)
    return wishes


def _short_cycles(wishes: Mapping[str, Unit], stuck: set[Cycle], fits: Fits) -> Iterator[Cycle]:
    """Cycles of clear rules that share no concept, the shortest first."""
    variables, places = fits.study.variables, fits.study.positions
    free = {name for name, wish in wishes.items() if is_clear(wish, variables[name])}

    def closing(path: Cycle, length: int) -> Iterator[Cycle]:
        for parent in reads(wishes[path[-1]]):
            if len(path) == length:
                if parent == path[0] and path not in stuck:
                    yield path
            elif parent in free and parent not in path and places[parent] > places[path[0]]:
                yield from closing((*path, parent), length)

    for length in range(2, LONGEST_CYCLE + 1):
        for name in wishes:
            if name in free and (cycle := next(closing((name,), length), None)):
                free -= set(cycle)
                yield cycle
