"""Turns a term, in which one node may stand in many places, into a tree that is fit to print.

A long part that is needed twice gets a column of its own, and so does one that lies deep inside
another, since parsers have little stack. Any other part is copied.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from sqlglot import exp

from manylayer.export.sql.trees import LOCALS, Tree

SHORT = 7
"""The most nodes that are repeated."""

DEEPEST = 12

_CHAINS = (exp.Add, exp.Sub), (exp.And,), (exp.Or,), (exp.DPipe,)


class _Part(NamedTuple):
    tree: Tree
    size: int = 1
    depth: int = 1
    reads_row: bool = True
    reads_local: bool = False
    """It is inside a loop, and means nothing outside."""


class Sharing:
    """Remembers the parts that have a column, so that rules which share a helper share that."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._columns: dict[int, Tree] = {}

    def unshared(self, root: Tree, column_for: Callable[[Tree, str], Tree]) -> Tree:
        """`column_for` takes a part and the name that it asks for, if any."""
        numbers: dict[int, int] = {}
        distinct: dict[int, Tree] = {}
        for node in _from_the_leaves(root):
            shape = _mapped(node, lambda child: (numbers[id(child)],), tuple)
            key = (type(node), *shape.items())
            numbers[id(node)] = number = self._numbers.setdefault(key, len(self._numbers))
            distinct.setdefault(number, node)
        uses = Counter(
            numbers[id(child)] for node in distinct.values() for child in node.iter_expressions()
        )
        parts: dict[int, _Part] = {}
        for number, node in distinct.items():
            if number not in self._columns:
                part = parts[number] = _rebuilt(node, lambda child: parts[numbers[id(child)]])
                is_bulky = part.depth >= DEEPEST or (uses[number] > 1 and part.size > SHORT)
                if uses[number] and (is_bulky or "name" in node.meta) and _can_move(node, part):
                    self._columns[number] = column_for(part.tree, node.meta.get("name", ""))
            if number in self._columns:
                parts[number] = _Part(self._columns[number].copy())
        return parts[numbers[id(root)]].tree


def _from_the_leaves(root: Tree) -> Iterator[Tree]:
    """Each node once, after its children."""
    seen, waiting = {id(root)}, [(root, root.iter_expressions())]
    while waiting:
        if (child := next(waiting[-1][1], None)) is None:
            yield waiting.pop()[0]
        elif id(child) not in seen:
            seen.add(id(child))
            waiting.append((child, child.iter_expressions()))


def _mapped(node: Tree, change: Callable[[Tree], Any], sequence: Any = list) -> dict[str, Any]:
    """A node's arguments, with its children changed."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return sequence(map(changed, value))
        return change(value) if hasattr(value, "args") else value

    return {key: changed(value) for key, value in node.args.items()}


def _rebuilt(node: Tree, part_of: Callable[[Tree], _Part]) -> _Part:
    taken: set[int] = set()

    def take(child: Tree) -> Tree:
        tree = part_of(child).tree
        is_in_use = tree.parent is not None or id(tree) in taken
        taken.add(id(tree))
        return tree.copy() if is_in_use else tree

    tree = type(node)(**_mapped(node, take))
    if isinstance(node, exp.Column):
        return _Part(tree, reads_local=node.name in LOCALS)
    children = [child for child in node.iter_expressions() if not isinstance(child, exp.DataType)]
    parts = list(map(part_of, children))
    # A parser reads `a + b + c` in a loop.
    is_link = any(isinstance(node, kinds) and isinstance(node.this, kinds) for kinds in _CHAINS)
    depths = (part.depth + (k > 0 or not is_link) for k, part in enumerate(parts))
    is_loop = isinstance(node, exp.Subquery | exp.Lambda)
    return _Part(
        tree,
        1 + sum(part.size for part in parts),
        max(depths, default=1),
        any(part.reads_row for part in parts),
        any(part.reads_local for part in parts) and not is_loop,
    )


def _can_move(node: Tree, part: _Part) -> bool:
    is_value = isinstance(node, exp.Condition | exp.Subquery) and not isinstance(node, exp.If)
    return is_value and part.reads_row and not (part.reads_local or "stays" in node.meta)
