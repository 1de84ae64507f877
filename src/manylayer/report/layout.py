"""Where to put a graph's columns so that its wires are easy to follow.

Each layer is a stack. A column that is read more than one layer up takes a thin place in every
stack on the way, so that its readers share one wire and no wire runs behind a box. Sweeps back and
forth then move each place level with its neighbours, and the tidiest arrangement is kept.

That takes time in proportion to wires times layers. A graph that is too crowded for it gets one
sweep, and its wires go directly, behind whatever boxes are in the way.
"""

from collections import defaultdict
from itertools import takewhile
from statistics import fmean
from typing import NamedTuple

import numpy as np

from manylayer.model.graph import Graph

SWEEPS = 12
MOST_STEPS = 20_000
"""A graph is crowded if its wires, taken together, climb more layers than this."""
PASSING_HEIGHT = 0.35
"""The room that a passing wire takes, where a box takes 1."""


class Place(NamedTuple):
    """A column's box if the layer is its own, and otherwise its wire passing through."""

    name: str
    layer: int


class Placement(NamedTuple):
    heights: dict[Place, float]
    """How far down each place's middle is."""
    wires: list[tuple[Place, Place]]
    """Each leads from one layer to the next, unless the graph is crowded."""

    def way(self, start: Place, end: Place) -> list[Place]:
        """The places that a column's wire goes through, from its own box to a reader's."""
        passing = (Place(start.name, layer) for layer in range(start.layer + 1, end.layer))
        return [start, *takewhile(self.heights.__contains__, passing), end]


def lay_out(graph: Graph) -> Placement:
    """Arrange every input and concept."""
    is_crowded = _steps(graph) > MOST_STEPS
    wires = _wires(graph, direct=is_crowded)
    stacks: defaultdict[int, list[Place]] = defaultdict(list)
    boxes = [Place(name, graph.layers[name]) for name in (*graph.inputs, *graph.concepts)]
    for place in dict.fromkeys(boxes + [end for _, end in wires]):
        stacks[place.layer].append(place)
    sources, readers = defaultdict(list), defaultdict(list)
    for start, end in wires:
        sources[end].append(start)
        readers[start].append(end)

    heights = {place: float(row) for stack in stacks.values() for row, place in enumerate(stack)}
    tried = []
    for _ in range(1 if is_crowded else SWEEPS):
        for neighbours, downward in ((sources, False), (readers, True)):
            for layer in sorted(stacks, reverse=downward):
                goals = {
                    place: fmean(heights[other] for other in neighbours[place] or [place])
                    for place in stacks[layer]
                }
                heights |= _spread(goals, graph)
            tried.append(Placement(dict(heights), wires))
    return tried[-1] if is_crowded else min(tried, key=crossings)


def crossings(layout: Placement) -> int:
    """How many pairs of wires cross."""
    spans = defaultdict(list)
    for start, end in layout.wires:
        spans[start.layer].append((layout.heights[start], layout.heights[end]))
    ends = (np.array(gap).T for gap in spans.values())
    return sum(
        int(np.sum((left[:, None] < left) & (right[:, None] > right))) for left, right in ends
    )


def wired(graph: Graph, name: str) -> list[str]:
    """A concept's parents in lower layers. No wire leads back to the start of a recurrence."""
    return [one for one in graph.concepts[name].parents if graph.layers[one] < graph.layers[name]]


def _steps(graph: Graph) -> int:
    layers = graph.layers
    return sum(layers[name] - layers[p] for name in graph.concepts for p in wired(graph, name))


def _wires(graph: Graph, *, direct: bool) -> list[tuple[Place, Place]]:
    wires: list[tuple[Place, Place]] = []
    for name in graph.concepts:
        top = graph.layers[name]
        for parent in wired(graph, name):
            layers = range(graph.layers[parent], top)
            way = [Place(parent, layer) for layer in (layers[:1] if direct else layers)]
            wires += zip(way, [*way[1:], Place(name, top)], strict=True)
    return list(dict.fromkeys(wires))


def _spread(goals: dict[Place, float], graph: Graph) -> dict[Place, float]:
    """Heights near their goals, in the same order, with no two places overlapping."""
    stack = sorted(goals, key=goals.__getitem__)
    room = np.array([1 if graph.layers[name] == layer else PASSING_HEIGHT for name, layer in stack])
    packed = room.cumsum() - room / 2
    # Places keep clear of each other exactly when their shifts from the packed stack never fall.
    shifts = np.array([goals[place] for place in stack]) - packed
    pushed_down = np.maximum.accumulate(shifts)
    pushed_up = np.minimum.accumulate(shifts[::-1])[::-1]
    return dict(zip(stack, (packed + (pushed_down + pushed_up) / 2).tolist(), strict=True))
