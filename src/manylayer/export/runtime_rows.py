"""What an exported module needs for rules that read other rows. A blank is None.

Each function of `ACROSS` takes one group's values in order, and a span, and gives one for each.
"""

import statistics
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from math import fsum, isfinite
from operator import add
from typing import Any

from manylayer.export.runtime import Rules, compute, maybe


def compute_rows(
    rows: Iterable[Mapping[str, Any]], readers: Rules, garbled: Mapping[str, str], rules: Any
) -> list[Any]:
    """`compute` for all the rows. A rule across rows is a tuple of arguments for `across`."""
    table = [compute(row, readers, garbled, {}) for row in rows]
    for name, rule in rules.items():
        is_across = isinstance(rule, tuple)
        found = across(table, *rule) if is_across else [(row, maybe(rule, row)) for row in table]
        for row, value in found:
            if isinstance(value, str) or (value is not None and isfinite(value)):
                row[name] = value
    return table


def across(
    table: list[Any], function: str, args: list[str], span: int, by: list[str], order: list[str]
) -> list[tuple[Any, Any]]:
    """Each row that has its keys, with the function's value there."""
    groups, found = defaultdict(list), list[tuple[Any, Any]]()
    for row in table:
        if all(key in row for key in (*by, *order)):
            groups[tuple(row[key] for key in by)].append(row)
    for group in groups.values():
        group.sort(key=lambda row: [row[key] for key in order])
        cells = [tuple(map(row.get, args)) for row in group]
        values = cells if function == "rank" else [cell[0] if cell else 1.0 for cell in cells]
        found += zip(group, ACROSS[function](values, span), strict=True)
    return found


def running(values: list[Any], join: Callable[[Any, Any], Any]) -> list[Any]:
    return list(accumulate(values, lambda a, b: b if a is None else a if b is None else join(a, b)))


def moving(values: list[Any], span: int, of: Callable[[Any], Any]) -> list[Any]:
    windows = (values[max(end - span, 0) : end] for end in range(1, len(values) + 1))
    return [of(one) if len(one) == span and None not in one else None for one in windows]


def grouped(values: list[Any], of: Callable[[Any], Any], if_none: Any = None) -> list[Any]:
    stated = [value for value in values if value is not None]
    return [of(stated) if stated else if_none] * len(values)


def ranks(cells: list[Any]) -> list[Any]:
    rising = sorted(cell for cell in cells if None not in cell)
    return [
        None if None in cell else len(rising) - bisect_right(rising, cell) + 1.0 for cell in cells
    ]


def commonest(values: list[Any]) -> Any:
    (first, most), *others = Counter(values).most_common(2)
    return None if others and others[0][1] == most else first


ACROSS: dict[str, Callable[[list[Any], int], list[Any]]] = {
    "previous": lambda x, n: ([None] * n + x)[: len(x)],
    "next": lambda x, n: (x + [None] * n)[n:],
    "row_number": lambda x, n: running(x, add),
    "running_sum": lambda x, n: running(x, add),
    "running_count": lambda x, n: running([float(one is not None) for one in x], add),
    "running_min": lambda x, n: running(x, min),
    "running_max": lambda x, n: running(x, max),
    "moving_sum": lambda x, n: moving(x, n, fsum),
    "moving_mean": lambda x, n: moving(x, n, statistics.fmean),
    "moving_deviation": lambda x, n: moving(x, n, statistics.stdev) if n > 1 else [None] * len(x),
    "group_sum": lambda x, n: grouped(x, fsum),
    "group_count": lambda x, n: grouped(x, lambda stated: float(len(stated)), 0.0),
    "group_mean": lambda x, n: grouped(x, statistics.fmean),
    "group_min": lambda x, n: grouped(x, min),
    "group_max": lambda x, n: grouped(x, max),
    "rank": lambda x, n: ranks(x),
    "usual": lambda x, n: grouped(x, commonest),
}
