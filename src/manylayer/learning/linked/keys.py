"""Which columns point to the rows of another table, found from their values.

Any small numbers lie among those of a counter, so being included proves little. A key is *likely*
if chance would hardly have put its values there, or if they reach over the whole of the other
column. The rest are only *possible*, and count if a rule is found through them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Across, Expr, Ref
from manylayer.learning.linked.columns import Columns
from manylayer.tables.column import Field, Kind
from manylayer.tables.links import ForeignKey

PROBES = 4000
LEAST_SHARE, NEARLY_ALL = 0.8, 0.98
"""Of the rows, so many must point to a row for a key to be followed, and to be checked."""
CHANCE = 1e-6
MOST_PARENTS = 3
_ANY_KEY = ("code", "index", "key", "name", "number", "row", "rowid", "uid")
"""Names that the keys of unrelated tables may share."""


class Grounds(IntEnum):
    """What speaks for a foreign key."""

    POSSIBLE = 0
    LIKELY = 1
    EVIDENT = 2  # Its values are too rare for chance, or its name agrees as well.
    DECLARED = 3


class Relation(NamedTuple):
    """A foreign key from a child table to its parent, and what is known of it."""

    key: ForeignKey
    child: str
    parent: str
    grounds: Grounds
    share: float
    """Of the child's rows that state the key, those that point to a row."""
    is_one_to_one: bool

    def up(self, value: Expr) -> Across:
        """The parent's value, on each row of the child."""
        return Across("linked", (value,), by=_refs(self.key.key), on=_refs(self.key.columns))

    def down(self, function: str, *args: Expr) -> Across:
        """A function of the child's rows, on each row of the parent."""
        return Across(function, args, by=_refs(self.key.columns), on=_refs(self.key.key))


def find_relations(columns: Columns, declared: Iterable[ForeignKey]) -> list[Relation]:
    """The declared keys, and the best few that each other set of columns could be."""
    finder, found = _Finder(columns), defaultdict[tuple[str, ...], list[Relation]](list)
    given = [key for key in declared if finder.can_join(key)]
    relations = [finder.relation(key, is_declared=True) for key in given]
    taken = {frozenset(key.columns) for key in given}
    for parent, rows in columns.tables.items():
        for key in sorted(rows.keys, key=len):
            for candidate in finder.candidates(parent, key):
                if frozenset(candidate.columns) not in taken:
                    relation = finder.relation(candidate)
                    found[tuple(sorted(candidate.columns))] += filter(None, [relation])
    for own in found.values():
        own.sort(key=lambda one: (-one.grounds, -one.share, -finder.coverage(one.key)))
        best = max((one.grounds for one in own), default=Grounds.POSSIBLE)
        for place, one in enumerate(own[:MOST_PARENTS]):
            is_rival = place and not (best is one.grounds is Grounds.EVIDENT)
            relations.append(one._replace(grounds=Grounds.POSSIBLE) if is_rival else one)
    return sorted(filter(None, relations), key=lambda one: (-one.grounds, len(one.key.key)))


def key_columns(relations: Iterable[Relation]) -> set[str]:
    """The columns that are there to name rows, beyond reasonable doubt."""
    sure = (
        one.key for one in relations if one.grounds >= Grounds.EVIDENT and not one.is_one_to_one
    )
    return {name for key in sure for name in (*key.columns, *key.key)}


class _Finder:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._fields = columns, columns.fields
        self._probes = cache(self._probed)
        self._count = cache(lambda names: columns.index(_refs(names)).size)

    def can_join(self, key: ForeignKey) -> bool:
        fields = [[self._fields.get(name) for name in names] for names in (key.columns, key.key)]
        return len(key.columns) == len(key.key) and all(
            own and other and own.is_textual == other.is_textual
            for own, other in zip(*fields, strict=True)
        )

    def candidates(self, parent: str, key: Sequence[str]) -> Iterator[ForeignKey]:
        """For a key of several columns, each must have much the same values as its match."""
        usable = self._columns.usable(parent)
        if not all(name in usable and _sort(usable[name]) for name in key):
            return
        for child in self._columns.tables:
            fields = self._columns.usable(child)
            options = [
                [n for n, f in fields.items() if _sort(f) == _sort(usable[name]) and n not in key]
                for name in key
            ]
            if key[1:]:
                options = [self._likest(own, name) for own, name in zip(options, key, strict=True)]
            for names in product(*options) if child != parent or not key[1:] else ():
                is_padded = key[1:] and any((n,) in self._columns.tables[child].keys for n in names)
                if len({*names}) == len(names) and not is_padded:
                    yield ForeignKey(names, tuple(key))

    def relation(self, key: ForeignKey, *, is_declared: bool = False) -> Relation | None:
        columns = self._columns
        child, parent = columns.owner(key.columns[0]), columns.owner(key.key[0])
        probes = np.array([*map(self._probes, key.columns)])
        probes = probes[:, ~np.isnan(probes).any(axis=0)]
        index = columns.index(_refs(key.key))
        places = index.find([*probes])
        share = float(np.mean(places >= 0)) if len(places) else 0.0
        hit = np.unique(places[places >= 0])
        is_unique = index.size == np.count_nonzero(index.groups >= 0)
        # A table of totals may list only some of the groups, and is then covered instead.
        is_covered = share >= 1 - LEAST_SHARE and len(hit) >= LEAST_SHARE * index.size
        if not is_declared and (
            (share < LEAST_SHARE and not is_covered) or len(hit) < 2 or not is_unique
        ):
            return None
        is_one_to_one = len(hit) == np.count_nonzero(places >= 0) and self._is_unique(key.columns)
        if is_declared:
            return Relation(key, child, parent, Grounds.DECLARED, share, is_one_to_one)
        is_named = all(map(self._is_named_alike, key.columns, key.key))
        is_rare = (density := self._density(key, hit)) < 1 / 2 and density ** len(hit) < CHANCE
        # The newest rows may have no children yet, and a few keys may lie close by chance.
        reach = (hit[-1] - hit[0] + 1) / index.size
        spans = reach >= LEAST_SHARE or reach ** len(hit) > CHANCE ** (1 / 2)
        spans |= bool(key.key[1:]) and share >= NEARLY_ALL  # Its parts have like values.
        if is_named or (is_rare and not key.key[1:] and self._fields[key.key[0]].is_textual):
            grounds = Grounds.EVIDENT
        elif share < LEAST_SHARE:
            grounds = Grounds.POSSIBLE
        elif (is_rare and share >= NEARLY_ALL) or (spans and not is_one_to_one):
            grounds = Grounds.LIKELY if child != parent else Grounds.POSSIBLE
        else:
            grounds = Grounds.POSSIBLE
        return Relation(key, child, parent, grounds, share, is_one_to_one)

    def coverage(self, key: ForeignKey) -> float:
        """About what share of the parent's rows are pointed to."""
        return float(self._count(key.columns) / max(self._count(key.key), 1))

    def _probed(self, name: str) -> np.ndarray:
        columns = self._columns
        return columns.values(Ref(name))[columns.sample(columns.owner(name), PROBES)]

    def _is_unique(self, names: tuple[str, ...]) -> bool:
        index = self._columns.index(_refs(names))
        return bool(index.size == np.count_nonzero(index.groups >= 0))

    def _likest(self, names: list[str], other: str) -> list[str]:
        """The two columns whose values are most nearly those of another, or whose names are."""

        def likeness(name: str) -> float:
            own = np.unique(self._probes(name))
            own = own[~np.isnan(own)]
            found = np.count_nonzero(self._columns.index((Ref(other),)).find([own]) >= 0)
            if found < max(LEAST_SHARE * len(own), 2):
                return 0.0
            sizes = sorted([self._count((name,)), self._count((other,))])
            return float(sizes[0] / sizes[1] + self._is_named_alike(name, other))

        scores = {name: likeness(name) for name in names}
        return sorted((n for n in names if scores[n] >= 1 / 2), key=lambda n: -scores[n])[:2]

    def _density(self, key: ForeignKey, hit: np.ndarray) -> float:
        """The chance that a value from the child's range would be one of the parent's."""
        if key.key[1:]:
            combinations = np.prod([float(self._count((name,))) for name in key.columns])
            return min(float(self._count(key.key) / combinations), 1.0)
        if self._fields[key.key[0]].is_textual:
            return 1e-3
        values = self._probes(key.columns[0])
        values = values[self._columns.index(_refs(key.key)).find([values]) >= 0]
        return min(float((np.ptp(hit) + 1) / (np.ptp(values) + 1)), 1.0)

    def _is_named_alike(self, name: str, other: str) -> bool:
        """As `orders.customer_id` is like `customers.id`, and `l_partkey` like `p_partkey`."""
        (_, own), (table, key) = self._words(name), self._words(other)
        stems = {table, *(table.removesuffix(end) for end in ("s", "es")), table[:-3] + "y"}
        if own == table and own.endswith("s"):  # `orders` counts them.
            return False
        is_telling = len(key) > 2 and key not in _ANY_KEY
        return (is_telling and own == key) or any(
            own.endswith(stem + key) or own in (stem, stem + "id") for stem in stems if stem[1:]
        )

    def _words(self, name: str) -> tuple[str, str]:
        table = self._columns.owner(name)
        column = re.sub(r"^[a-z]{1,2}_(?=.{4})", "", name[len(table) + 1 :].casefold())
        return re.sub(r"[\W_]", "", table.casefold()), re.sub(r"[\W_]", "", column)


def _sort(field: Field) -> str:
    """What a column can be joined to, or nothing if it can be no key."""
    if field.is_textual:
        return "text"
    is_whole = field.kind is Kind.NUMBER and not field.decimals
    return field.kind.value if is_whole or field.kind is Kind.DATE else ""


def _refs(names: Iterable[str]) -> tuple[Expr, ...]:
    return tuple(map(Ref, names))
