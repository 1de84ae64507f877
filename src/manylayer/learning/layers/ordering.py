"""Find the layers: one unit for each concept, such that none reads itself, for the fewest bits.

Each concept first makes a *wish*: its best unit given every other column. Wishes that wait on
nothing but known columns are the frontier, and so on upwards. But they can wait on each other, as
when `a = b + c` and `b = a - c`, and then one of them must settle for less. At the end every
concept is rewired over all that does not depend on it.
"""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from manylayer.learning.confidence import is_crisp
from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.rewiring import left_to_right, rewired
from manylayer.learning.layers.sources import from_sources
from manylayer.learning.layers.untangling import untangled
from manylayer.learning.unit import Unit
from manylayer.model.concept import Status

MOST_NAMED, MOST_EXPLORED = 12, 128
"""How many concepts are ordered from the sources up. More have their cycles opened one by one."""


def arrange(fits: Fits, targets: Collection[str]) -> dict[str, Unit]:
    """The best unit for each target. Only those that are rules are bound to form no cycle."""
    study, wanted = fits.study, set(targets)
    names = [name for name in study.variables if name in wanted]
    if study.watch.seconds < math.inf:  # so that the limit leaves no concept untried
        fits.wishes(names, quick=True)
    wishes = fits.wishes(names)
    fits.share_helpers(w.rule for name, w in wishes.items() if is_crisp(w, study.variables[name]))
    units = _layered(fits, names)
    near = {
        name: np.flatnonzero(unit.wrong)
        for name, unit in units.items()
        if unit.status is Status.NEAR and not _shares_blame(name, units, wishes)
    }
    if near and len(names) > 1:
        # A wrong cell breaks its children's rules too, which makes flattened rules look better
        # than they are. So arrange once more, without holding those cells against anyone.
        study.suspects = near
        fits.judge_again()
        units = _layered(fits, names)
    return left_to_right(units, fits) if study.is_exploratory else units


def _layered(fits: Fits, names: Sequence[str]) -> dict[str, Unit]:
    if fits.study.knowledge.share:
        fits.share_rules(names)
    wishes = fits.wishes(names)
    # The frontier weighs all of a cycle's members at every step, which suits only a few of them.
    most = MOST_EXPLORED if fits.study.is_exploratory else MOST_NAMED
    return rewired((from_sources if len(names) <= most else untangled)(wishes, fits), fits)


def _shares_blame(name: str, units: Mapping[str, Unit], wishes: Mapping[str, Unit]) -> bool:
    """Whether a rule's exceptions may as well be those of a parent that would be told from it."""
    guessed = (p for p in units[name].parents if p in units and not units[p].is_rule)
    return any(name in wishes[parent].parents and not wishes[parent].is_rule for parent in guessed)
