"""The common table expressions of a query, and the names of their columns.

A step cannot read its own columns, so a layer whose columns build on each other takes several.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from manylayer.export.sql.dialects import Dialect
from manylayer.export.sql.pieces import BREAK, indented
from manylayer.words import printable

MOST_PASTED = 500
"""Engines paste a column's text wherever it is read, which can multiply the work at every step.
No step is left to gain more words than this."""

_WORD = re.compile(r"""'[^']*'|(?:"[^"]*")+|(?:`[^`]*`)+|\w+""")


class Item(NamedTuple):
    """An entry of a select list."""

    text: str
    alias: str = ""
    note: str = ""


class Names:
    """Hands out identifiers that the engine can tell apart."""

    def __init__(self, dialect: Dialect, taken: Iterable[str]) -> None:
        self._dialect = dialect
        self._taken = set(map(dialect.identity, taken))

    def fresh(self, wish: str) -> str:
        stem = wish.encode()[:55].decode(errors="ignore")
        name, numbers = wish, count(2)
        while self._dialect.identity(name) in self._taken:
            name = f"{stem}_{next(numbers)}"
        self._taken.add(self._dialect.identity(name))
        return self._dialect.name(name)


class Steps:
    """Columns by layer, each in the first of its layer's steps that can compute it."""

    def __init__(self) -> None:
        self._layers: dict[int, dict[str, Item]] = defaultdict(dict)
        self._depths: dict[str, int] = {}

    def add(self, layer: int, item: Item) -> None:
        peers = self._layers[layer]
        read = (self._depths[word] for word in _WORD.findall(item.text) if word in peers)
        self._depths[item.alias] = 1 + max(read, default=0)
        peers[item.alias] = item

    def in_order(self, last: Collection[str]) -> Iterator[tuple[str, list[Item]]]:
        """Each step's name and columns. Those in `last` wait for the last step of their layer."""
        late = set(last)
        for layer, items in self._layers.items():
            deepest = max(map(self._depths.__getitem__, items))
            depths = {alias: deepest if alias in late else self._depths[alias] for alias in items}
            for depth in range(1, deepest + 1):
                step = [item for alias, item in items.items() if depths[alias] == depth]
                yield f"layer_{layer}" + f"_part_{depth}" * (depth < deepest), step


def worth_keeping(steps: list[list[Item]]) -> Iterator[bool]:
    """For each step, whether to materialize it lest the next one grow too large."""
    sizes: dict[str, int] = {}
    for step, following in pairwise([*steps, []]):
        for item in step:
            sizes[item.alias] = sum(sizes.get(word, 1) for word in _WORD.findall(item.text))
        pasted = (sizes.get(word, 0) for item in following for word in _WORD.findall(item.text))
        if is_kept := sum(pasted) > MOST_PASTED:
            sizes.clear()
        yield is_kept


def select(items: list[Item], source: str) -> str:
    entries = []
    for text, alias, note in items:
        entry = text if alias in ("", text) else f"{text} AS {alias}"
        entries.append(comment(note) + BREAK + entry if note else entry)
    return indented(f"SELECT{BREAK}" + f",{BREAK}".join(entries)) + f"{BREAK}FROM {source}"


def comment(text: str) -> str:
    return f"-- {printable(text)}"
