"""The functions that read other rows, of this table or of another."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.operators.operator import ALIKE, NUMBER, Type
from manylayer.tables.column import Floats


@dataclass(frozen=True)
class RowFunction:
    """A function of the rule language that reads several rows.

    Attributes:
        meaning: Its values, from a frame, the first argument in the frame's order, and the span.
            With no argument it is given ones.
        reach: A function that reads the same rows, and is positive if any of them is. It is empty
            if an unreadable cell only goes without its vote.
        gives: `ALIKE` is the type of its argument. Any other function takes numbers.
        takes: The least and the most arguments, not counting a span.
        span: Whether a count of rows may follow the argument, or must.
        is_ordered: It takes `order`.
        is_linkable: It takes `on`, and so reads another table.
        if_none: Its value where no row of the other table has the key.
    """

    name: str
    meaning: Callable[[Frame, Floats, int], Floats]
    _: KW_ONLY
    bits: float
    reach: str = "group_max"
    gives: Type = NUMBER
    takes: tuple[int, int] = (1, 1)
    span: str = "none"  # or "optional", or "required"
    is_ordered: bool = False
    is_linkable: bool = False
    if_none: float = np.nan

    @property
    def is_running(self) -> bool:
        """Whether it reads all the rows so far."""
        return self.reach == "running_max"


def _added(a: Floats, b: Floats) -> Floats:
    """A blank adds nothing, and only blanks add up to one."""
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, a + b))


def _group_count(frame: Frame, x: Floats, _: int) -> Floats:
    return frame.reduced(1.0 * ~np.isnan(x), np.add)


def _group_sum(frame: Frame, x: Floats, span: int) -> Floats:
    return np.where(_group_count(frame, x, span), frame.reduced(np.nan_to_num(x), np.add), np.nan)


def _usual(frame: Frame, x: Floats, _: int) -> Floats:
    """The value that more of the group's rows hold than any other. A tie has none."""
    cells = Frame(len(x), [frame.groups * 1.0, x])
    counts = np.nan_to_num(cells.restored(cells.sizes.astype(float)))
    leading = np.where(counts == frame.reduced(counts, np.maximum), x, np.nan)
    least, greatest = (frame.reduced(leading, join) for join in (np.fmin, np.fmax))
    return np.where(least == greatest, least, np.nan)


def _linked(frame: Frame, x: Floats, _: int) -> Floats:
    """A key that several rows have points to none of them."""
    return np.where(frame.sizes == 1, x, np.nan)


_ordered = partial(RowFunction, is_ordered=True, reach="running_max")
_shift = partial(_ordered, gives=ALIKE, span="optional")
_grouped = partial(RowFunction, is_linkable=True)
_moving = partial(_ordered, span="required", reach="moving_sum")
_COUNTED = (0, 1)

_FUNCTIONS = [
    _shift("previous", lambda f, x, n: f.shifted(x, n), bits=4, reach="previous"),
    _shift("next", lambda f, x, n: f.shifted(x, -n), bits=6, reach="next"),
    _ordered("row_number", lambda f, x, n: f.places + 1.0, bits=6, takes=(0, 0)),
    _ordered("running_sum", lambda f, x, n: f.scanned(x, _added), bits=4),
    _ordered("running_count", lambda f, x, n: f.scanned(1.0 * ~np.isnan(x), np.add), bits=7),
    _ordered("running_min", lambda f, x, n: f.scanned(x, np.fmin), bits=6, gives=ALIKE),
    _ordered("running_max", lambda f, x, n: f.scanned(x, np.fmax), bits=6, gives=ALIKE),
    _moving("moving_sum", lambda f, x, n: f.windowed(x, n, np.sum), bits=7),
    _moving("moving_mean", lambda f, x, n: f.windowed(x, n, np.mean), bits=6),
    _moving("moving_deviation", lambda f, x, n: f.windowed(x, n, partial(np.std, ddof=1)), bits=8),
    _grouped("group_sum", _group_sum, bits=5),
    _grouped("group_count", _group_count, bits=5, takes=_COUNTED, if_none=0.0),
    _grouped("group_mean", lambda f, x, n: _group_sum(f, x, n) / _group_count(f, x, n), bits=6),
    _grouped("group_min", lambda f, x, n: f.reduced(x, np.fmin), bits=6, gives=ALIKE),
    _grouped("group_max", lambda f, x, n: f.reduced(x, np.fmax), bits=6, gives=ALIKE),
    # Its arguments are its frame's order, the greatest first.
    RowFunction("rank", lambda f, x, n: f.ranks.astype(float) + 1, bits=5, takes=(1, 8)),
    RowFunction("usual", _usual, bits=5, gives=ALIKE, reach=""),
    _grouped("linked", _linked, bits=3, gives=ALIKE),
]

ROW_FUNCTIONS = {function.name: function for function in _FUNCTIONS}
