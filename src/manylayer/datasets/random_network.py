"""A random layered network, drawn a concept at a time and tried on sample rows as it grows.

A concept's kind of unit is drawn first, and then three parents that suit it: one from the layer
just below, and two from anywhere earlier. It is drawn again unless, on the sample, it stays far
from constant, keeps its numbers modest and needs every parent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, permutations

import numpy as np
from numpy.random import Generator

from manylayer.datasets.random_units import LABELS, RECIPES, RandomUnit, Recipe, pick
from manylayer.errors import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, Value
from manylayer.model.concept import Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.model.scoring import baseline
from manylayer.tables.column import Field, Floats, Kind

SAMPLE_ROWS = 2000
LARGEST = 200
"""No number in the sample is further from zero."""
RAREST_CLASS = 0.1
COMMONEST_NUMBER = 0.5
LEAST_INFLUENCE = 0.04
"""The share of rows that each parent must change, while the other two stay as they are."""

_INPUT_KINDS = (Kind.FLAG, Kind.NUMBER, Kind.FLAG, Kind.NUMBER, Kind.CATEGORY)
_LETTERS = tuple("bcdfghjklmnpqrstvwz")
_TRIES = 40


@dataclass(frozen=True, slots=True, eq=False)
class RandomNetwork:
    """The true rules, and what it takes to draw rows from them."""

    graph: Graph
    domains: dict[str, Floats]
    """An input's equally likely values, or those that a concept took in the sample, rising."""
    scope: Scope
    """The scope that knows the codes by which the domains hold labels."""


def random_network(rng: Generator, inputs: int, concepts: int, layers: int) -> RandomNetwork:
    """Draw a network with inputs `x...`, and concepts `y...` spread evenly over the layers."""
    sample, names = Scope(SAMPLE_ROWS), _names(rng)
    below, domains = [], {}
    for position, name in enumerate(islice(names, inputs)):
        field, values = _input(rng, f"x{name}", _INPUT_KINDS[position % len(_INPUT_KINDS)])
        below.append(field)
        domains[field.name] = sample.codes(values)
        sample.values[field.name] = rng.choice(domains[field.name], SAMPLE_ROWS)
    given, drawn, earlier = below, [], []
    for places in np.array_split(np.arange(concepts), layers):
        earlier += below
        pools = _Pools(below), _Pools(earlier)
        layer = [_concept(rng, f"y{next(names)}", *pools, sample) for _ in places]
        below = [concept.field for concept in layer]
        drawn += layer
    domains |= {concept.name: np.unique(sample.values[concept.name]) for concept in drawn}
    return RandomNetwork(Graph(given, drawn), domains, sample.holding(0, {}))


class _Pools(dict[frozenset[Kind], list[Field]]):
    """Some columns, by the slots that they may fill."""

    def __init__(self, fields: Sequence[Field]) -> None:
        slots = {slot for recipe in RECIPES for slot in recipe.slots}
        super().__init__({slot: [f for f in fields if f.kind in slot] for slot in slots})


def _names(rng: Generator) -> Iterator[str]:
    """Names of one word, which say nothing of the network."""
    used: set[str] = set()
    for draws in count(1):
        name = "".join(pick(rng, _LETTERS) for _ in range(max(4, len(str(draws)))))
        if name not in used:
            used.add(name)
            yield name


def _input(rng: Generator, name: str, kind: Kind) -> tuple[Field, Sequence[Value]]:
    if kind is Kind.FLAG:
        yes = pick(rng, range(3, 8))
        return Field(name, kind, spelling=(0, 1)), [False] * (10 - yes) + [True] * yes
    if kind is Kind.CATEGORY:
        labels = LABELS[: pick(rng, (3, 4))]
        return Field(name, kind, labels), labels
    step = pick(rng, (1, 1, 0.5))
    values = np.arange(0, pick(rng, (10, 20, 50)), step) - pick(rng, (0, 0, 5))
    return Field(name, kind, decimals=int(step < 1)), values.tolist()


def _concept(rng: Generator, name: str, below: _Pools, earlier: _Pools, sample: Scope) -> Concept:
    """Draw a concept. Each kind gets many tries, so that the hard kinds keep their share."""
    for recipe in rng.choice(len(RECIPES), _TRIES, p=[recipe.share for recipe in RECIPES]):
        for parents in _parents(rng, RECIPES[recipe], below, earlier):
            unit = RECIPES[recipe].draw(rng, parents, sample)
            values = sample.evaluate(unit.rule)
            if _is_varied(unit, values) and _needs_all(unit.rule, values, parents, sample):
                sample.values[name] = values
                constant = baseline(values, classed=bool(unit.classes))
                evidence = Evidence(SAMPLE_ROWS, 0, 1.0, 1.0, constant)
                field = _field(name, unit, parents)
                return Concept(field, unit.rule, Status.EXACT, evidence, unit.classes)
    raise InputError("These inputs cannot carry so deep a network. Give it more inputs.")


def _parents(
    rng: Generator, recipe: Recipe, below: _Pools, earlier: _Pools
) -> Iterator[list[Field]]:
    """Sets of different columns that suit the recipe, each with one from the layer below."""
    for nearest in rng.integers(len(recipe.slots), size=_TRIES):
        pools = [(below if k == nearest else earlier)[slot] for k, slot in enumerate(recipe.slots)]
        if all(pools) and len(set(parents := [pick(rng, pool) for pool in pools])) == len(pools):
            yield parents


def _is_varied(unit: RandomUnit, values: Floats) -> bool:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    if unit.classes:
        return bool(len(shares) == len(unit.classes) and shares.min() >= RAREST_CLASS)
    return bool(shares.max() <= COMMONEST_NUMBER and np.abs(values).max() <= LARGEST)


def _needs_all(rule: Expr, values: Floats, parents: Sequence[Field], sample: Scope) -> bool:
    """Whether each parent matters, when it is swapped between rows that are alike in the others.

    A plain shuffle would pass `a and b and c` even where `c` implies `a`.
    """
    columns = {parent.name: sample.values[parent.name] for parent in parents}
    for name, *others in permutations(columns):
        order = np.lexsort([columns[other] for other in others])
        swapped = np.empty(sample.rows)
        swapped[order] = columns[name][np.roll(order, 1)]
        changed = sample.holding(sample.rows, columns | {name: swapped}).evaluate(rule) != values
        if changed.mean() < LEAST_INFLUENCE:
            return False
    return True


def _field(name: str, unit: RandomUnit, parents: Sequence[Field]) -> Field:
    match unit.classes:
        case (bool(), *_):
            return Field(name, Kind.FLAG, spelling=(0, 1))
        case (str(), *_):
            return Field(name, Kind.CATEGORY, tuple(map(str, unit.classes)))
    return Field(name, Kind.NUMBER, decimals=max(parent.decimals for parent in parents))
