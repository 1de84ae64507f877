"""A model's tables as boxes, with a line from each foreign key to the key that it points to."""

from collections import defaultdict
from typing import NamedTuple

from rich.cells import cell_len

from manylayer.model.graph import Graph, reached
from manylayer.tables.links import owner_among
from manylayer.words import clipped

LINE, LETTER, PADDING, GAP = 20, 7.5, 10, 70
LONGEST_NAME, MOST_LINES = 32, 16


class TableBox(NamedTuple):
    table: str
    x: float
    y: float
    width: float
    lines: list[tuple[str, str]]
    """Some columns, each with its role: `key`, `concept` or nothing."""

    @property
    def height(self) -> float:
        return LINE * (len(self.lines) + 1) + PADDING


class Schema(NamedTuple):
    width: float
    height: float
    boxes: list[TableBox]
    paths: list[str]


def draw_schema(graph: Graph) -> Schema | None:
    """A table stands to the right of those that it points to."""
    if not (tables := graph.profile.tables):
        return None
    owner, keys = owner_among(tables), graph.profile.foreign_keys
    above, ranks = defaultdict[str, set[str]](set), defaultdict[int, list[str]](list)
    for key in keys:
        above[owner(key.columns[0])].add(owner(key.key[0]))
    for table in tables:
        ranks[len(reached([table], above) - {table})].append(table)
    joining = dict.fromkeys(name for key in keys for name in (*key.key, *key.columns))
    boxes, ends, x = list[TableBox](), dict[str, tuple[TableBox, float]](), 1.0
    for _, own in sorted(ranks.items()):
        y, first = 1.0, len(boxes)
        for table in own:
            shown = dict.fromkeys([*tables[table], *joining, *graph.concepts])
            names = [name for name in shown if owner(name) == table]
            roles = dict.fromkeys(tables[table], "key") | dict.fromkeys(graph.concepts, "concept")
            lines = [(_short(n[len(table) + 1 :]), roles.get(n, "")) for n in names[:MOST_LINES]]
            lines += [(f"and {len(names) - MOST_LINES:,} more", "")] * (len(names) > MOST_LINES)
            letters = max(map(cell_len, [_short(table), *(text for text, _ in lines)]))
            boxes.append(
                box := TableBox(_short(table), x, y, LETTER * letters + 2 * PADDING, lines)
            )
            ends |= {n: (box, y + LINE * (min(k, MOST_LINES) + 1.6)) for k, n in enumerate(names)}
            y += box.height + LINE
        x += max(box.width for box in boxes[first:]) + GAP
    paths = []
    for key in keys:
        (child, start), (parent, end) = ends[key.columns[0]], ends[key.key[0]]
        left, right = parent.x + parent.width, child.x
        paths.append(
            f"M{right},{start} C{right - GAP / 2},{start} {left + GAP / 2},{end} {left},{end}"
        )
    return Schema(x - GAP + 1, max(box.y + box.height for box in boxes) + 1, boxes, paths)


def _short(name: str) -> str:
    return clipped(name, LONGEST_NAME)
