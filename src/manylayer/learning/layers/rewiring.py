"""Improve a finished network, one concept at a time."""

from collections import defaultdict
from operator import itemgetter

from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.links import Wiring, children_of, reach, reads
from manylayer.learning.layers.turning import detours, turns
from manylayer.learning.study import Study
from manylayer.learning.unit import Unit

LEAST_SAVING = 1e-6


def rewired(units: dict[str, Unit], fits: Fits) -> dict[str, Unit]:
    """Refit each concept on all that does not depend on it, or turn it round, until none gains.

    That comes to an end, since every turn saves bits and no refit is taken twice.
    """
    taken: dict[str, list[Unit]] = defaultdict(list)
    wiring, settled = Wiring(units), None
    while wiring is not settled:
        settled = wiring
        # Most of these searches still stand when their turn comes.
        fits.each_without({name: wiring.below(name) for name in units}, "Rewiring")
        for name in units:
            better = fits.without(name, wiring.below(name))
            if better.beats(wiring.units[name]) and better not in taken[name]:
                taken[name].append(better)
                wiring = wiring.replacing({name: better})
            for move in (turns, detours):
                saving, moved = max(
                    move(name, wiring, fits), key=itemgetter(0), default=(0, wiring)
                )
                wiring = moved if saving > LEAST_SAVING else wiring
    return wiring.units


def left_to_right(units: dict[str, Unit], fits: Fits) -> dict[str, Unit]:
    """Try each group of related formulas afresh in the table's order, and keep what is cheaper.

    Where nothing is known to be an input, many orders form no cycle, and small steps may not lead
    from one to the best. People mostly add a derived column to the right of its parents.
    """
    study = fits.study
    links = children_of(units)
    for name, unit in units.items():
        links[name].update(reads(unit))
    waiting = [name for name, unit in units.items() if _is_backward(name, unit, study)]
    while waiting:
        group = reach({waiting[0]}, links)
        waiting = [name for name in waiting if name not in group]
        order = [name for name in study.variables if name in group]
        pools = {name: set(order[:at]) for at, name in enumerate(order) if name in units}
        barred = {name: study.variables.keys() - pool for name, pool in pools.items()}
        afresh = fits.each_without(barred, "Rewiring")
        is_free = fits.given.keys().isdisjoint(group)
        if is_free and sum(unit.bits - units[name].bits for name, unit in afresh.items()) < 0:
            units = units | afresh
    return units


def _is_backward(name: str, unit: Unit, study: Study) -> bool:
    """Whether a formula reads a column that stands to its right."""
    is_formula = study.variables[name].is_number and len(reads(unit)) > 1
    return (
        is_formula and max(map(study.positions.__getitem__, unit.parents)) > study.positions[name]
    )
