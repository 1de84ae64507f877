"""Find the layers: one unit for each concept, such that none reads itself, for the fewest bits.

Each concept first makes a *wish*: its best unit given every other column. A wish whose parents
are all known is granted at once, and that advances the frontier. Wishes can wait on each other,
as when `a = b + c` and `b = a - c`. Then the concept that loses least by settling for what is
known goes first. At the end every concept is rewired over all that does not depend on it.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from manylayer.frontier.fits import Fits
from manylayer.frontier.rewiring import children_of, left_to_right, reach, reads, rewired
from manylayer.frontier.search import is_clear, is_crisp
from manylayer.frontier.unit import Unit
from manylayer.frontier.untangling import untangled
from manylayer.graph.concept import Status


def arrange(fits: Fits, targets: Collection[str]) -> dict[str, Unit]:
    """The best unit for each target. Only those that are rules are bound to form no cycle."""
    study, wanted = fits.study, set(targets)
    names = [name for name in study.variables if name in wanted]
    if study.watch.seconds < math.inf:  # so that the limit leaves no concept untried
        fits.each_without(dict.fromkeys(names, ()), "Finding simple rules", quick=True)
    wishes = fits.each_without(dict.fromkeys(names, ()), "Finding rules")
    fits.share_helpers(w.rule for name, w in wishes.items() if is_crisp(w, study.variables[name]))
    units = Frontier(fits, names).advance()
    near = {
        name: np.flatnonzero(unit.wrong)
        for name, unit in units.items()
        if unit.status is Status.NEAR
    }
    if near and len(names) > 1:
        # A wrong cell breaks its children's rules too, which makes flattened rules look better
        # than they are. So arrange once more, without holding those cells against anyone.
        study.suspects = near
        fits.judge_again(forget=near)
        units = Frontier(fits, names).advance()
    return left_to_right(units, fits) if study.is_exploratory else units


class Frontier:
    """Concepts move from `open` to `units`, after which others may read them."""

    def __init__(self, fits: Fits, names: Sequence[str]) -> None:
        self.fits, self.watch = fits, fits.study.watch
        self.open = dict.fromkeys(names)
        self.units: dict[str, Unit] = {}
        self.asked: set[str] = set()
        """Those that have had the slow search for something to settle for. Once is enough."""
        if fits.study.knowledge.share:
            fits.share_rules(names)
        self.wishes = untangled(fits.each_without(dict.fromkeys(names, ()), "Finding rules"), fits)

    def advance(self) -> dict[str, Unit]:
        self._grant_wishes()
        while self.open:
            self._break_cycles()
        return rewired(self.units, self.fits)

    def _promote(self, name: str, unit: Unit) -> None:
        del self.open[name]
        self.units[name] = unit

    def _grant_wishes(self) -> None:
        while ready := [n for n in self.open if self.open.keys().isdisjoint(reads(self.wishes[n]))]:
            for name in ready:
                self._promote(name, self.wishes[name])

    def _break_cycles(self) -> None:
        """From around each cycle that waits on no other, promote the concept that loses least.

        The concepts just above a cycle are asked too: a wish can run backwards, as `net = 20*tax`.
        """
        children = children_of({name: self.wishes[name] for name in self.open})
        choices = []
        for cycle in self._first_cycles():
            self.watch.report("Ordering layers", len(self.units), len(self.wishes))
            around = reach(cycle, children, hops=2)
            above = {n for n in around if self._may_be_backward(n)}
            asked = [n for n in self.open if n in cycle | above and n not in self.fits.given]
            slowly = [name for name in asked if name in cycle - self.asked]
            self.fits.each_without(dict.fromkeys(slowly, self.open))
            offers = self.fits.each_without(dict.fromkeys(asked, self.open), quick=True)
            self.asked |= cycle
            # Giving up on a rule is of use only where it opens the cycle.
            regret, name = min(
                (
                    (round(offer.bits - self.wishes[name].bits, 6), name)
                    for name, offer in offers.items()
                    if offer.is_rule or name in cycle
                ),
                key=lambda choice: choice[0],
            )
            choices.append((regret, name, offers[name], around))
        disturbed: set[str] = set()
        for _, name, offer, around in sorted(choices, key=lambda choice: choice[0]):
            if not around & disturbed:
                self._promote(name, offer)
            disturbed |= around
        self._grant_wishes()

    def _may_be_backward(self, name: str) -> bool:
        return is_clear(self.wishes[name], self.fits.study.variables[name])

    def _first_cycles(self) -> list[set[str]]:
        """The groups of open concepts that wait on each other and on nothing else."""
        at = {name: i for i, name in enumerate(self.open)}
        edges = np.array([(at[n], at[p]) for n in at for p in self.wishes[n].parents if p in at]).T
        waits = coo_array((np.ones(edges.shape[1]), edges), shape=(len(at), len(at)))
        groups = connected_components(waits, connection="strong")[1]
        child, parent = groups[edges]
        first = np.setdiff1d(groups, child[child != parent])
        return [{name for name in at if groups[at[name]] == group} for group in first]
