"""A graph's wiring diagram: a box for each column, in layers from left to right.

A wire has the colour of the box that it comes from. As in Utgoff and Stracuzzi's figures, a
concept that computes a quantity is shaded. The page grows with the graph; text keeps its size.
"""

from collections import Counter
from itertools import accumulate, cycle
from operator import add

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from manylayer.model.graph import Graph
from manylayer.report.layout import Place, lay_out
from manylayer.words import printable

# Lengths are in inches.
ROW = 0.24
BOX_HEIGHT = 0.17
LETTER = 0.068
GAP = 0.45
GAP_PER_WIRE = 0.018
WIDEST_GAP = 2.5
MARGIN = 0.15

FONT_SIZE = 8
LONGEST_NAME = 30
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555")

_Point = tuple[float, float]


def draw_wiring(graph: Graph, title: str) -> Figure:
    """Draw which columns each concept reads."""
    heights, wires = lay_out(graph)
    widths = _widths(graph)
    leaving = Counter(start.layer for start, _ in wires)
    gaps = [min(GAP + GAP_PER_WIRE * leaving[layer], WIDEST_GAP) for layer in range(len(widths))]
    lefts = list(accumulate(map(add, widths, gaps), initial=MARGIN))
    highest = min(heights.values(), default=0)
    middles = {place: (height - highest + 3) * ROW for place, height in heights.items()}
    right = max(lefts[-1] - GAP, len(title) * LETTER * 1.3) + MARGIN
    figure = Figure((right, max(middles.values(), default=2 * ROW) + ROW))
    axes = _in_inches(figure)
    _write(axes, (MARGIN, 0.7 * ROW), title, size=FONT_SIZE + 2, weight="bold")
    for layer, width in enumerate(widths):
        heading = f"layer {layer}" if layer else "inputs"
        _write(axes, (lefts[layer] + width / 2, 1.9 * ROW), heading, ha="center", color="dimgrey")

    def ends(place: Place) -> tuple[_Point, _Point]:
        left, middle = lefts[place.layer], middles[place]
        return (left, middle), (left + widths[place.layer], middle)

    boxes = [place for place in heights if graph.layers[place.name] == place.layer]
    boxes.sort(key=lambda place: (place.layer, heights[place]))
    colours = dict(zip((place.name for place in boxes), cycle(COLOURS)))
    for start, end in wires:
        _wire(axes, ends(start)[1], ends(end)[0], colours[start.name])
        if end.name == start.name:
            _wire(axes, *ends(end), colours[start.name])
    for place in boxes:
        shaded = place.name in graph.concepts and not graph.concepts[place.name].classes
        _box(axes, *ends(place), _label(place.name), colours[place.name], shaded=shaded)
    return figure


def _label(name: str) -> str:
    text, half = printable(name), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _widths(graph: Graph) -> list[float]:
    """The width of each layer's boxes."""
    letters = [len("inputs")] * (max(graph.layers.values(), default=0) + 1)
    for name, layer in graph.layers.items():
        letters[layer] = max(letters[layer], len(_label(name)))
    return [(count + 2) * LETTER for count in letters]


def _in_inches(figure: Figure) -> Axes:
    """Axes that fill the page and measure it from the top left corner."""
    width, height = figure.get_size_inches()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return axes


def _wire(axes: Axes, start: _Point, end: _Point, colour: str) -> None:
    halfway = (start[0] + end[0]) / 2
    points = [start, (halfway, start[1]), (halfway, end[1]), end]
    curve = Path(points, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
    axes.add_artist(PathPatch(curve, fill=False, edgecolor=colour, linewidth=0.8))


def _box(axes: Axes, left: _Point, right: _Point, label: str, colour: str, *, shaded: bool) -> None:
    corner, width = (left[0], left[1] - BOX_HEIGHT / 2), right[0] - left[0]
    fill = "gainsboro" if shaded else "white"
    shape = "round,pad=0,rounding_size=0.04"
    axes.add_artist(FancyBboxPatch(corner, width, BOX_HEIGHT, shape, fc=fill, ec=colour))
    _write(axes, (left[0] + width / 2, left[1]), label, ha="center", family="monospace")


def _write(axes: Axes, at: _Point, text: str, **style: object) -> None:
    # A name with dollar signs is not a formula.
    axes.text(*at, text, {"size": FONT_SIZE, "va": "center", "parse_math": False, **style})
