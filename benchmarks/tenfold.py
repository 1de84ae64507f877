"""Time and memory with no target named, as one size of an order table grows tenfold."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import manylayer
from benchmarks.learning_time import Lesson, seconds_to_learn
from benchmarks.measuring import isolated
from benchmarks.options import Options, Table, chosen, tell

CALCULATED = {"price", "subtotal", "total", "code"}


class Sizes(NamedTuple):
    rows: int = 10_000
    columns: int = 10
    categories: int = 20
    letters: int = 40


def run(options: Options) -> Iterator[Table]:
    least, rows = Sizes(rows=200) if options.quick else Sizes(), []
    growing = chosen(options.cases, Sizes._fields)[: 1 if options.quick else None]
    lesson = Lesson(options.scratch / "orders.parquet", None, options.scratch / "orders.json")
    for sizes in [least, *(least._replace(**{n: 10 * getattr(least, n)}) for n in growing)]:
        tell(str(sizes))
        _orders(sizes, np.random.default_rng(options.seed)).write_parquet(lesson.table)
        [seconds], usage = isolated(partial(seconds_to_learn, [lesson], options.jobs))
        found = set(manylayer.load(lesson.model).concepts)
        rules = f"{len(found & CALCULATED)} of {len(CALCULATED)}"
        rows.append([*sizes, seconds, usage.megabytes, rules, len(found - CALCULATED)])
    sizes = ("Rows", "Columns", "Products", "Letters in a note")
    yield Table([*sizes, "Learning, s", "Peak MB", "Rules", "Others"], rows)


def _orders(sizes: Sizes, rng: np.random.Generator) -> pl.DataFrame:
    """Eight columns with a lookup, two formulas and a rule on text, then independent readings."""
    product, quantity = rng.integers([[sizes.categories], [40]], size=(2, sizes.rows))
    price = rng.uniform(2, 90, sizes.categories).round(2)[product]
    subtotal, fee = ((quantity + 1) * price).round(2), rng.uniform(0, 20, sizes.rows).round(2)
    notes = ["".join(row) for row in rng.choice([*"etaoinshrdlu"], (sizes.rows, sizes.letters))]
    columns = {
        "product": [f"item {number}" for number in product],
        "quantity": quantity + 1,
        "fee": fee,
        "note": notes,
        "price": price,
        "subtotal": subtotal,
        "total": (subtotal + fee).round(2),
        "code": [note[:6].upper() for note in notes],
    }
    for at in range(sizes.columns - len(columns)):
        columns[f"reading {at}"] = rng.normal(50, 10, sizes.rows).round(1)
    return pl.DataFrame(columns)
