"""Improve a finished network: give concepts better parents, and turn relations round."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from manylayer.frontier.confidence import is_crisp
from manylayer.frontier.layers.fits import Fits
from manylayer.frontier.study import Study
from manylayer.frontier.unit import Unit

LONGEST_TURN = 3
"""The most rules in a row that are turned round at once."""

MOST_BLOCKED = 6


def rewired(units: dict[str, Unit], fits: Fits) -> dict[str, Unit]:
    """Refit each concept on all that does not depend on it, until nothing gets cheaper."""
    tried: dict[str, list[Unit]] = defaultdict(list)
    changed = True
    while changed:
        changed, children = False, children_of(units)
        # Most of these searches still stand when their turn comes.
        fits.each_without({name: reach({name}, children) for name in units}, "Rewiring")
        for name in units:
            before = units
            better = fits.without(name, reach({name}, children))
            if better.beats(units[name]) and better not in tried[name]:
                tried[name].append(better)
                units = units | {name: better}
            reversals = (_reversed(name, wish, units, fits) for wish in _blocked(name, units, fits))
            units = next(filter(None, reversals), units)
            if not units[name].is_rule:
                turns = _turns(name, units | {name: fits.within(name, ())}, fits, LONGEST_TURN)
                saving, turned = max(turns, key=lambda turn: turn[0], default=(0, units))
                units = turned if saving > 1e-6 else units
            if units is not before:
                changed, children = True, children_of(units)
    return units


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


def _blocked(name: str, units: dict[str, Unit], fits: Fits) -> list[Unit]:
    """Better rules that read a child: the wish, or for a target with no rule at all, a few."""
    in_need = not units[name].is_rule and not fits.study.is_exploratory
    if in_need:
        children = children_of(units)
        below = reach({name}, children)
        crisp = (c for c in sorted(children[name]) if is_crisp(units[c], fits.study.variables[c]))
        for child in islice(crisp, MOST_BLOCKED):
            fits.without(name, below - {child}, quick=True)
    rules = fits.crisp_rules(name)[: None if in_need else 1]
    better = (rule for rule in rules if rule.bits < units[name].bits)
    return [rule for rule in better if _in_the_way(name, rule, units)][:MOST_BLOCKED]


def _in_the_way(name: str, wish: Unit, units: dict[str, Unit]) -> list[str]:
    return [parent for parent in wish.parents if parent in units and name in reads(units[parent])]


def _reversed(name: str, wish: Unit, units: dict[str, Unit], fits: Fits) -> dict[str, Unit] | None:
    """Grant a concept its wish to read children, if they lose less by other rules.

    So a total that spells out its subtotal, which is then told from the total, comes to read it.
    """
    children, old = _in_the_way(name, wish, units), units[name]
    in_need = not old.is_rule and not fits.study.is_exploratory
    turned = units | {name: wish} | {child: fits.within(child, ()) for child in children}
    links = children_of(turned)
    if not fits.given.keys().isdisjoint(children) or name in reach(links[name], links):
        return None
    for child in children:
        below = reach({child}, children_of(turned))
        if in_need:
            fits.without(child, below)
        elif not old.is_rule or len(old.parents) > len(wish.parents):
            fits.within(child, {*old.parents, *wish.parents, *units[child].parents} - below)
        turned[child] = fits.found(child, below)
    is_fair = in_need or all(turned[child].is_rule for child in children)
    saving = sum(units[one].bits - turned[one].bits for one in (name, *children))
    return turned if is_fair and saving > 1e-6 else None


def _turns(
    source: str, units: dict[str, Unit], fits: Fits, most: int
) -> Iterator[tuple[float, dict[str, Unit]]]:
    """Networks in which a concept with no rule gets one from children, which are left with none.

    So `price = total / count` becomes `total = price * count`. Each comes with the bits it saves.
    """
    for group in _turnable(source, units, fits) if most else ():
        freed = units | {child: fits.within(child, ()) for child in group}
        nearby = {*group, *(parent for child in group for parent in units[child].parents)}
        pool = nearby - reach({source}, children_of(freed))
        is_formula = len(pool) > 1 and fits.study.variables[source].is_number
        inverse = fits.within(source, pool, quick=not is_formula or most < LONGEST_TURN)
        if inverse.is_rule and set(group) <= set(inverse.parents):
            turned = freed | {source: inverse}
            saving = sum(units[name].bits - turned[name].bits for name in (source, *group))
            yield saving, turned
            further = _turns(group[0], turned, fits, most - 1)
            yield from ((saving + more, network) for more, network in further)


def _turnable(source: str, units: dict[str, Unit], fits: Fits) -> Iterator[list[str]]:
    """Each child alone; and together the labels that only decode it, as a rate tells its keys."""
    variables, children = fits.study.variables, children_of(units)[source] - fits.given.keys()
    crisp = [child for child in sorted(children) if is_crisp(units[child], variables[child])]
    yield from ([child] for child in crisp)
    labels = [child for child in crisp if not variables[child].is_number]
    decoded = [child for child in labels if {source, *labels}.issuperset(units[child].parents)]
    if len(decoded) > 1:
        yield decoded


def children_of(units: Mapping[str, Unit]) -> dict[str, set[str]]:
    children = defaultdict(set)
    for child, unit in units.items():
        for parent in reads(unit):
            children[parent].add(child)
    return children


def reach(names: set[str], children: dict[str, set[str]]) -> set[str]:
    """These concepts, and all that read them, however indirectly."""
    found, fresh = set(names), names
    while fresh:
        fresh = set().union(*(children[name] for name in fresh)) - found
        found |= fresh
    return found


def reads(unit: Unit) -> tuple[str, ...]:
    """A unit that is no rule will give way to a statistical one, so it waits on nothing."""
    return unit.parents if unit.is_rule else ()
