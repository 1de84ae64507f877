"""Turn a relation round: a concept comes to read its children, which settle for other rules.

So `price = total / count` becomes `total = price * count`, and a total that spells out its
subtotal, which is then told from the total, comes to read it.
"""

from collections.abc import Iterator

from manylayer.learning.confidence import is_crisp
from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.links import Wiring
from manylayer.learning.unit import Unit

LONGEST_TURN = 3
"""The most rules in a row that are turned round at once."""

MOST_TRIED = 6
"""Of one concept's rules that read a child, and of the children that it is searched with."""

MOST_ON_THE_WAY = 32

Turn = tuple[float, Wiring]
"""A network with its saving in bits."""


def turns(name: str, wiring: Wiring, fits: Fits, most: int = LONGEST_TURN) -> Iterator[Turn]:
    """Networks in which a concept reads children. One that this leaves with no rule turns next."""
    for wish in _wishes(name, wiring, fits, is_first=most == LONGEST_TURN):
        children = [parent for parent in wish.parents if parent in wiring.children[name]]
        if not (turned := _granted(name, wish, children, wiring, fits)):
            continue
        saving = _saving([name, *children], wiring, turned, fits)
        yield saving, turned
        if most > 1 and not wiring.units[name].is_rule and not turned.units[children[0]].is_rule:
            further = turns(children[0], turned, fits, most - 1)
            yield from ((saving + more, network) for more, network in further)


def detours(name: str, wiring: Wiring, fits: Fits) -> Iterator[Turn]:
    """Networks in which a target with no rule reads distant descendants, which cease to be such.

    Some concept on the way may read one of the target's descendants only as a stand-in.
    """
    if wiring.units[name].is_rule or fits.study.is_exploratory:
        return
    below, variables = wiring.below(name), fits.study.variables
    for wish in fits.crisp_rules(name)[:MOST_TRIED]:
        on_the_way = wiring.above(wish.parents) & below - {name, *fits.given}
        if not wiring.children[name].issuperset(on_the_way) and len(on_the_way) <= MOST_ON_THE_WAY:
            offers = fits.each_without(dict.fromkeys(sorted(on_the_way), below), "Rewiring")
            fresh = {one: unit for one, unit in offers.items() if is_crisp(unit, variables[one])}
            turned = wiring.replacing(fresh)
            if turned.below(name).isdisjoint(wish.parents):
                turned = turned.replacing({name: wish})
                yield _saving([name, *fresh], wiring, turned, fits), turned
                return


def _saving(names: list[str], before: Wiring, after: Wiring, fits: Fits) -> float:
    return sum(_bits(name, before, fits) - _bits(name, after, fits) for name in names)


def _bits(name: str, wiring: Wiring, fits: Fits) -> float:
    """Whatever is no rule counts as a constant, since it may read columns that it cannot keep."""
    unit = wiring.units[name]
    return (unit if unit.is_rule else fits.within(name, ())).bits


def _wishes(name: str, wiring: Wiring, fits: Fits, *, is_first: bool) -> list[Unit]:
    """Rules that read a child, and are cheaper than what the concept has."""
    children = wiring.children[name]
    if not wiring.units[name].is_rule:
        _search_inverses(name, wiring, fits, is_first=is_first)
    better = (rule for rule in fits.crisp_rules(name) if rule.bits < _bits(name, wiring, fits))
    return [rule for rule in better if not children.isdisjoint(rule.parents)][:MOST_TRIED]


def _search_inverses(name: str, wiring: Wiring, fits: Fits, *, is_first: bool) -> None:
    """Solve the children's rules for a concept that has none."""
    study, units = fits.study, wiring.units
    for at, group in enumerate(_turnable(name, wiring, fits)):
        below = wiring.replacing({child: fits.within(child, ()) for child in group}).below(name)
        pool = {*group, *(parent for child in group for parent in units[child].parents)} - below
        is_formula = len(pool) > 1 and study.variables[name].is_number
        fits.within(name, pool, quick=not (is_formula and is_first))
        if is_first and at < MOST_TRIED and not study.is_exploratory:
            fits.without(name, below, quick=True)


def _turnable(name: str, wiring: Wiring, fits: Fits) -> Iterator[list[str]]:
    """Each child alone; and together the labels that only decode it, as a rate tells its keys."""
    variables, units = fits.study.variables, wiring.units
    children = sorted(wiring.children[name] - fits.given.keys())
    crisp = [child for child in children if is_crisp(units[child], variables[child])]
    yield from ([child] for child in crisp)
    labels = [child for child in crisp if not variables[child].is_number]
    decoded = [child for child in labels if {name, *labels}.issuperset(units[child].parents)]
    if len(decoded) > 1:
        yield decoded


def _granted(
    name: str, wish: Unit, children: list[str], wiring: Wiring, fits: Fits
) -> Wiring | None:
    """The network with a wish to read these children, unless it would still close a cycle."""
    old, turned = wiring.units[name], wiring.replacing({c: fits.within(c, ()) for c in children})
    is_free = fits.given.keys().isdisjoint(children)
    if not is_free or not turned.below(name).isdisjoint(wish.parents):
        return None
    turned = turned.replacing({name: wish})
    for child in children:
        below = turned.below(child)
        if not old.is_rule and not fits.study.is_exploratory:
            fits.without(child, below)
        elif len(old.parents) > len(wish.parents) or not old.is_rule:
            fits.within(child, {*old.parents, *wish.parents, *wiring.units[child].parents} - below)
        turned = turned.replacing({child: fits.found(child, below)})
    return turned
