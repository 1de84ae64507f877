"""The common table expressions of a query, and the names of their columns.

A step cannot read its own columns, so a layer whose columns build on each other takes several.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from sqlglot import exp

from manylayer.export.sql.engine import Engine
from manylayer.export.sql.sharing import Sharing
from manylayer.export.sql.trees import Tree

MOST_PASTED = 500
"""Engines paste a column's tree wherever it is read, which can multiply the work at every step.
No step is left to gain more nodes than this."""

MOST_SPENT = 100
"""A step lists its columns where `*` would pass on more than so many that nothing reads."""


class Item(NamedTuple):
    """An entry of a select list."""

    tree: Tree
    name: str
    note: str = ""


class SqlStep(NamedTuple):
    name: str
    passed: list[str] | None
    """The earlier columns that it keeps, or None for all."""
    items: list[Item]
    width: int
    is_worth_keeping: bool
    """It should be materialized, lest the next step grow too large."""


class Names:
    """Hands out names that the engine can tell apart."""

    def __init__(self, engine: Engine, taken: Iterable[str]) -> None:
        self._engine = engine
        self._taken = set(map(engine.identity, taken))

    def fresh(self, wanted: str) -> str:
        stem = wanted.encode()[:55].decode(errors="ignore")
        name, numbers = wanted, count(2)
        while self._engine.identity(name) in self._taken:
            name = f"{stem}_{next(numbers)}"
        self._taken.add(self._engine.identity(name))
        return name


class Steps:
    """Columns by stage. A stage is a layer or the like, and reads only itself and earlier ones."""

    def __init__(self, engine: Engine, names: Names) -> None:
        self._engine, self._names, self._sharing = engine, names, Sharing()
        self._stages: dict[str, dict[str, Item]] = defaultdict(dict)
        self._parts: set[str] = set()

    def column(self, name: str) -> Tree:
        return exp.Column(this=self._engine.identifier(name))

    def add(self, stage: str, item: Item) -> None:
        self._stages[stage][item.name] = item._replace(tree=self.prepared(stage, *item[:2]))

    def prepared(self, stage: str, tree: Tree, user: str) -> Tree:
        """A term's tree, fit to print, once the stage has columns for some of its parts."""

        def column_for(part: Tree, wanted: str) -> Tree:
            self._parts.add(name := self._names.fresh(wanted or f"{user}_term"))
            self._stages[stage][name] = Item(part, name)
            return self.column(name)

        return self._sharing.unshared(tree, column_for)

    def leading_to(self, results: list[Tree], tidy: str) -> Iterator[SqlStep]:
        """The steps that some results need. The stage `tidy` drops its spent columns."""
        shown = {name for result in results for name in _reads(result)}
        needed, placed = set(shown), list[tuple[str, list[Item]]]()
        for stage, items in reversed(self._stages.items()):
            kept = []
            for item in reversed(items.values()):
                if item.name in needed:
                    kept.append(item)
                    needed |= _reads(item.tree)
            placed[:0] = self._placed(stage, kept[::-1])
        last_read = {name: k for k, (_, step) in enumerate(placed) for name in _read_by(step)}
        last_read |= dict.fromkeys(shown, len(placed))
        columns: list[str] = []
        for k, is_worth_keeping in enumerate(_worth_keeping([step for _, step in placed])):
            name, step = placed[k]
            live = [column for column in columns if last_read[column] > k]
            is_listed = not k or name == tidy or len(columns) - len(live) > MOST_SPENT
            columns = (live if is_listed else columns) + [item.name for item in step]
            yield SqlStep(name, live if is_listed else None, step, len(columns), is_worth_keeping)

    def _placed(self, stage: str, items: list[Item]) -> Iterator[tuple[str, list[Item]]]:
        """Each column in the first step that can compute it, but results in the stage's last."""
        depths: dict[str, int] = {}
        for item in items:
            depths[item.name] = 1 + max((depths.get(n, 0) for n in _reads(item.tree)), default=0)
        deepest, early = max(depths.values(), default=0), _read_by(items) | self._parts
        depths = {name: depth if name in early else deepest for name, depth in depths.items()}
        for depth in range(1, deepest + 1):
            step = [item for item in items if depths[item.name] == depth]
            yield stage + f"_part_{depth}" * (depth < deepest), step


def _reads(tree: Tree) -> set[str]:
    return {column.name for column in tree.find_all(exp.Column) if not column.table}


def _read_by(items: Iterable[Item]) -> set[str]:
    return {name for item in items for name in _reads(item.tree)}


def _worth_keeping(steps: list[list[Item]]) -> Iterator[bool]:
    sizes: dict[str, int] = {}

    def pasted(tree: Tree) -> int:
        return sum(sizes.get(column.name, 1) - 1 for column in tree.find_all(exp.Column))

    for step, following in pairwise([*steps, []]):
        for tree, name, _ in step:
            own = sum(isinstance(node, exp.Condition) for node in tree.walk())
            sizes[name] = own + pasted(tree)
        if is_kept := sum(pasted(item.tree) for item in following) > MOST_PASTED:
            sizes.clear()
        yield is_kept
