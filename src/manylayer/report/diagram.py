"""A graph's layout in pixels, ready for SVG: a box for each column and a wire for each reading.

Names are set in a monospaced font, so that a box can be sized without measuring its text.
"""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, pairwise
from operator import add
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from manylayer.model.graph import Graph
from manylayer.model.prediction import needed_inputs
from manylayer.report.layout import Place, lay_out, wired
from manylayer.words import printable

LETTER = 7.3
LINE = 14
PADDING = 7
ROW_GAP = 10
GAP = 44
GAP_PER_WIRE = 3
WIDEST_GAP = 90
MARGIN = 12
HEADING = 34

LINE_LETTERS = 22
LARGE = 1300
"""A drawing that is wider or taller than this cannot be read when it is shrunk to fit."""


class Box(NamedTuple):
    name: str
    status: str
    lines: list[str]
    left: int
    top: int
    width: int


class Wire(NamedTuple):
    parent: str
    reader: str
    path: str


class NetworkDiagram(NamedTuple):
    width: int
    height: int
    box_height: int
    headings: dict[str, int]
    """Each layer's heading, and its left edge."""
    boxes: list[Box]
    """The boxes by layer and then downwards, which is the order that the keyboard follows."""
    wires: list[Wire]

    @property
    def is_large(self) -> bool:
        return max(self.width, self.height) > LARGE


def draw(graph: Graph, badges: Mapping[str, str] | None = None) -> NetworkDiagram:
    """Place every concept, and the inputs that some rule reads. A badge stands for a status."""
    graph = Graph(needed_inputs(graph).values(), graph.concepts.values())
    heights, steps = layout = lay_out(graph)
    labels = {name: label(name) for name in graph.layers}
    widths = _widths(graph, labels)
    leaving = Counter(start.layer for start, _ in steps)
    gaps = [min(GAP + GAP_PER_WIRE * leaving[layer], WIDEST_GAP) for layer in range(len(widths))]
    lefts = list(accumulate(map(add, widths, gaps), initial=MARGIN))
    box_height = max(map(len, labels.values()), default=1) * LINE + 2 * PADDING
    highest, row = min(heights.values(), default=0), box_height + ROW_GAP
    tops = {place: HEADING + round((height - highest) * row) for place, height in heights.items()}
    middles = {place: top + box_height // 2 for place, top in tops.items()}
    rights = list(map(add, lefts, widths))

    def wire(parent: str, reader: str) -> Wire:
        way = layout.way(Place(parent, graph.layers[parent]), Place(reader, graph.layers[reader]))
        path = f"M{rights[way[0].layer]} {middles[way[0]]}"
        for start, end in pairwise(way):
            x0, x1, y0, y1 = rights[start.layer], lefts[end.layer], middles[start], middles[end]
            bend = (x0 + x1) / 2
            path += f"H{x0}C{bend:.9g} {y0} {bend:.9g} {y1} {x1} {y1}"
        return Wire(parent, reader, path)

    def box(name: str, layer: int) -> Box:
        status = graph.concepts[name].status.value if layer else "input"
        status = (badges or {}).get(name, status)
        return Box(
            name, status, labels[name], lefts[layer], tops[Place(name, layer)], widths[layer]
        )

    boxes = (box(name, layer) for name, layer in graph.layers.items())
    return NetworkDiagram(
        width=rights[-1] + MARGIN,
        height=max(tops.values(), default=0) + box_height + MARGIN,
        box_height=box_height,
        headings={_heading(layer): left for layer, left in enumerate(lefts[:-1])},
        boxes=sorted(boxes, key=lambda box: (box.left, box.top)),
        wires=[wire(p, name) for name in graph.concepts for p in wired(graph, name)],
    )


def label(name: str) -> list[str]:
    """A name on one line, or on two, broken between words. A longer name loses its middle."""
    text = printable(name)
    if cell_len(text) <= LINE_LETTERS:
        return [text]
    head = chop_cells(text, LINE_LETTERS)[0]
    cuts = [gap.end() for gap in re.finditer(r"[ _./-]", head)]
    for cut in [*reversed(cuts), len(head)]:
        if cell_len(text[cut:]) <= LINE_LETTERS:
            return [text[:cut].rstrip(), text[cut:]]
    return [head, "…" + chop_cells(text[::-1], LINE_LETTERS - 1)[0][::-1]]


def _heading(layer: int) -> str:
    return f"Layer {layer}" if layer else "Inputs"


def _widths(graph: Graph, labels: dict[str, list[str]]) -> list[int]:
    """The width of each layer's boxes."""
    letters = [len(_heading(10))] * (max(graph.layers.values(), default=0) + 1)
    for name, layer in graph.layers.items():
        letters[layer] = max(letters[layer], *map(cell_len, labels[name]))
    return [round(count * LETTER) + 3 * PADDING for count in letters]
