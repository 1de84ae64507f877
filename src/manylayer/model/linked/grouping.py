"""Rows grouped by their keys, and what a link reads of each group."""

from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from manylayer.tables.column import Floats, Places

Name = TypeVar("Name")

_JOINS = {"linked": np.fmax, "group_max": np.fmax, "group_min": np.fmin}
"""How the functions that do not add up join two values."""


class KeyIndex:
    """The distinct keys of some rows, in order. A key with a blank in it is no key.

    Attributes:
        groups: For each row, the place of its key, or -1.
        size: How many keys there are.
    """

    def __init__(self, keys: Sequence[Floats]) -> None:
        self._levels = [np.unique(key[~np.isnan(key)]) for key in keys]
        self._pairs: list[Places] = []
        self.groups = self.find(keys)
        self.size = int(self.groups.max(initial=-1)) + 1

    def find(self, keys: Sequence[Floats]) -> Places:
        """For each of some other rows, the place of its key, or -1."""
        places = _places(self._levels[0], keys[0])
        for k, (levels, key) in enumerate(zip(self._levels[1:], keys[1:], strict=True)):
            own = _places(levels, key)
            pairs = np.where((places < 0) | (own < 0), -1, places * len(levels) + own)
            if k == len(self._pairs):  # These are the index's own rows.
                self._pairs.append(np.unique(pairs[pairs >= 0]))
            places = _places(self._pairs[k], pairs)
        return places

    def distinct(self, keys: Sequence[Floats]) -> list[Floats]:
        """The keys from which this index was built, once each."""
        rows = np.zeros(self.size + 1, np.intp)
        rows[self.groups] = np.arange(len(self.groups))
        return [key[rows[:-1]] for key in keys]


class Tally(NamedTuple):
    """What a function has seen of each row or group. Tallies of parts join into the whole's."""

    function: str
    totals: Floats
    counts: Floats

    @classmethod
    def of(cls, function: str, values: Floats) -> "Tally":
        """The tally of rows that are each a group."""
        counts = np.ones(len(values)) if function == "linked" else 1.0 * ~np.isnan(values)
        return cls(function, values if function in _JOINS else np.nan_to_num(values), counts)

    def grouped(self, groups: Places, size: int) -> "Tally":
        """A row of group -1 is left out."""

        def added(values: Floats) -> Floats:
            return np.bincount(groups + 1, values, size + 1)[1:].astype(np.float64, copy=False)

        if join := _JOINS.get(self.function):
            join.at(totals := np.full(size + 1, np.nan), groups, self.totals)
            return Tally(self.function, totals[:-1], added(self.counts))
        return Tally(self.function, added(self.totals), added(self.counts))

    def values(self) -> Floats:
        """The function's value for each group, as `ROW_FUNCTIONS` defines it."""
        if self.function == "group_count":
            return self.counts
        is_known = self.counts == 1 if self.function == "linked" else self.counts > 0
        divisor = np.maximum(self.counts, 1) if self.function == "group_mean" else 1
        return np.where(is_known & np.isfinite(self.totals), self.totals / divisor, np.nan)


class Groups(Generic[Name]):
    """Some tallies by key, as a table's parts go by. They are merged as their length doubles."""

    def __init__(self) -> None:
        self._keys: list[list[Floats]] = []
        self._tallies: list[dict[Name, Tally]] = []

    def add(self, keys: Sequence[Floats], tallies: Mapping[Name, Tally]) -> None:
        self._append(keys, tallies)
        first, *rest = (len(own[0]) for own in self._keys)
        if sum(rest) > first:
            self.merged()

    def merged(self) -> tuple[KeyIndex, dict[Name, Tally]]:
        keys, pieces = [*np.hstack(self._keys)], self._tallies
        self._keys, self._tallies, whole = [], [], {}
        for name in list(pieces[0]):
            functions, totals, counts = zip(*(one.pop(name) for one in pieces), strict=True)
            whole[name] = Tally(functions[0], np.concatenate(totals), np.concatenate(counts))
        return self._append(keys, whole), self._tallies[0]

    def _append(self, keys: Sequence[Floats], tallies: Mapping[Name, Tally]) -> KeyIndex:
        index = KeyIndex(keys)
        self._keys.append(index.distinct(keys))
        self._tallies.append(
            {n: one.grouped(index.groups, index.size) for n, one in tallies.items()}
        )
        return index


def _places(levels: Floats | Places, values: Floats | Places) -> Places:
    if not len(levels):
        return np.full(len(values), -1)
    at = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
    return np.where(levels[at] == values, at, -1)
