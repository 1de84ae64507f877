"""Order a few concepts from the sources up.

A wish whose parents are all known is granted, and that advances the frontier. Of concepts that wait
on each other, the one that loses least by settling for what is known goes first. Where no column is
known to be an input, the first few settle for no rule at all, and are the sources.
"""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.links import children_of, reads
from manylayer.learning.unit import Unit


def from_sources(wishes: Mapping[str, Unit], fits: Fits) -> dict[str, Unit]:
    """Units that close no cycle."""
    frontier = _Frontier(wishes, fits)
    while frontier.grant_wishes():
        frontier.break_cycles()
    return frontier.units


class _Frontier:
    """Concepts move from `open` to `units`, after which others may read them."""

    def __init__(self, wishes: Mapping[str, Unit], fits: Fits) -> None:
        self.fits, self.open = fits, dict(wishes)
        self.units: dict[str, Unit] = {}
        self.asked: set[str] = set()
        """Those that have had the slow search for something to settle for. Once is enough."""

    def grant_wishes(self) -> bool:
        """Promote every concept whose wish can be granted, and tell whether any is left."""
        while ready := [n for n, w in self.open.items() if self.open.keys().isdisjoint(reads(w))]:
            self.units |= {name: self.open.pop(name) for name in ready}
        return bool(self.open)

    def break_cycles(self) -> None:
        """From around each cycle that waits on no other, promote the concept that loses least.

        The concepts just above a cycle are asked too: a wish can run backwards, as `net = 20*tax`.
        """
        children, choices = children_of(self.open), []
        for cycle in self._first_cycles():
            around = set(cycle)
            for _ in range(2):
                around = around.union(*(children[name] for name in around))
            offers = self._offers(around, cycle)
            # Giving up on a rule is of use only where it opens the cycle.
            regrets = {
                name: round(offer.bits - self.open[name].bits, 6)
                for name, offer in offers.items()
                if offer.is_rule or name in cycle
            }
            name = min(regrets, key=regrets.__getitem__)
            choices.append((regrets[name], name, offers[name], around))
        disturbed: set[str] = set()
        for _, name, offer, around in sorted(choices, key=lambda choice: choice[0]):
            if not around & disturbed:
                self.units[name] = offer
                del self.open[name]
            disturbed |= around

    def _offers(self, around: set[str], cycle: set[str]) -> dict[str, Unit]:
        """What each of these concepts would settle for."""
        asked = [name for name in self.open if name in around and name not in self.fits.given]
        slowly = [name for name in asked if name in cycle and name not in self.asked]
        self.asked |= cycle
        self.fits.each_without(dict.fromkeys(slowly, self.open), "Ordering layers")
        return self.fits.each_without(dict.fromkeys(asked, self.open), quick=True)

    def _first_cycles(self) -> list[set[str]]:
        """The groups of open concepts that wait on each other and on nothing else."""
        at = {name: i for i, name in enumerate(self.open)}
        edges = np.array([(at[n], at[p]) for n in at for p in self.open[n].parents if p in at]).T
        waits = coo_array((np.ones(edges.shape[1]), edges), shape=(len(at), len(at)))
        groups = connected_components(waits, connection="strong")[1]
        child, parent = groups[edges]
        first = np.setdiff1d(groups, child[child != parent])
        return [{name for name in at if groups[at[name]] == group} for group in first]
