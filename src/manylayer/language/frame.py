"""A table's rows in groups and in order, as a function across rows sees them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from manylayer.tables.column import Floats, Places


class Frame:
    """Rows sorted into groups. Methods take and give values in that order, shaped `(..., rows)`.

    Attributes:
        rows: The table's rows in that order. One with a blank key has no place in it.
        starts: Where each group starts.
        groups, places: For each of its rows, which group it is in, and how far in.
    """

    def __init__(self, count: int, by: Sequence[Floats] = (), order: Sequence[Floats] = ()) -> None:
        keys, self._count = np.array([*by, *order]).reshape(len(by) + len(order), count), count
        rows: Places = np.lexsort(keys[::-1]) if len(keys) else np.arange(count)
        self.rows = rows[~np.asarray(np.isnan(keys).any(axis=0))[rows]]
        self._keys, self._grouping = keys[:, self.rows], len(by)
        is_start = self._changes(self._keys[: len(by)])
        self.starts, self.groups = np.flatnonzero(is_start), np.cumsum(is_start) - 1
        self.places = np.arange(len(self.rows)) - self.starts[self.groups]

    @cached_property
    def sizes(self) -> Places:
        """For each row, the size of its group."""
        return np.asarray(np.diff(self.starts, append=len(self.rows))[self.groups])

    @cached_property
    def ranks(self) -> Places:
        """For each row, the place of the first in its group that ties with it."""
        firsts = np.where(self._changes(self._keys), np.arange(len(self.rows)), 0)
        return np.asarray(np.maximum.accumulate(firsts) - self.starts[self.groups])

    def restored(self, values: Floats) -> Floats:
        """Values in the table's order."""
        whole = np.full((*values.shape[:-1], self._count), np.nan)
        whole[..., self.rows] = values
        return whole

    def shifted(self, values: Floats, back: int) -> Floats:
        """The value so many rows earlier in the group, or later if `back` is negative."""
        is_inside = (self.places >= back) & (self.places - back < self.sizes)
        return np.where(is_inside, np.roll(values, back, axis=-1), np.nan)

    def scanned(self, values: Floats, join: Callable[[Floats, Floats], Floats]) -> Floats:
        """Each value joined with all the earlier ones of its group, by doubling the reach."""
        values, reach, longest = values.copy(), 1, self.places.max(initial=0)
        while reach <= longest:
            joined = join(values[..., :-reach], values[..., reach:])
            np.copyto(values[..., reach:], joined, where=self.places[reach:] >= reach)
            reach *= 2
        return values

    def reduced(self, values: Floats, join: np.ufunc) -> Floats:
        """For each row, all the values of its group joined."""
        if not len(self.rows):
            return values
        return np.asarray(join.reduceat(values, self.starts, axis=-1)[..., self.groups])

    def windowed(self, values: Floats, span: int, reduce: Callable[..., Floats]) -> Floats:
        """A function of each row and those just before it. Blank until a window is full."""
        result = np.full(values.shape, np.nan)
        if span <= len(self.rows):
            windows = np.lib.stride_tricks.sliding_window_view(values, span, axis=-1)
            result[..., span - 1 :] = reduce(windows, axis=-1)
        return np.where(self.places >= span - 1, result, np.nan)

    def found(self, keys: Sequence[Floats]) -> Places:
        """For each of some other rows, where the group with its keys starts, or -1."""
        own = self._keys[: self._grouping, self.starts]
        both = Frame(len(self.starts) + len(keys[0]), list(np.hstack([own, keys])))
        # The sort is stable, so a group of this frame comes first among its equals.
        firsts = both.restored(both.rows[both.starts[both.groups]] * 1.0)[len(self.starts) :]
        groups = np.where(firsts < len(self.starts), firsts, -1).astype(np.intp)
        return np.append(self.starts, -1)[groups]

    def _changes(self, keys: Floats) -> np.ndarray:
        return np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))[: len(self.rows)]
