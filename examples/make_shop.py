"""Write shop.db: a made-up shop's four tables in SQLite, which declares none of their keys.

Three cells are wrong on purpose, and one item's product does not exist.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

COUNTRIES = ("Chile", "Ghana", "Japan", "Norway", "Spain")
SQL_TYPES = {pl.Int64: "integer", pl.Float64: "float8", pl.String: "text"}


def draw_shop(orders: int = 300, seed: int = 0) -> dict[str, pl.DataFrame]:
    """The tables, with nothing wrong."""
    rng, people, lines = np.random.default_rng(seed), orders // 5, 3 * orders
    customers = pl.DataFrame(
        {"id": np.arange(people) + 101, "country": rng.choice(COUNTRIES, people)}
    )
    products = pl.DataFrame(
        {"sku": [f"P-{k:03}" for k in range(40)], "price": rng.integers(150, 9000, 40) / 100}
    )
    order_ids = np.arange(orders) + 5001
    sold = products[rng.integers(40, size=lines)]
    items = pl.DataFrame(
        {
            "id": np.arange(lines) + 1,
            "order_id": np.sort([*order_ids, *rng.choice(order_ids, lines - orders)]),
            "sku": sold["sku"],
            "quantity": (quantity := rng.integers(1, 9, lines)),
            "amount": (sold["price"] * quantity).round(2),
        }
    )
    buyers = customers[rng.integers(people, size=orders)]
    totals = items.group_by("order_id").agg(pl.sum("amount").round(2)).sort("order_id")
    placed = pl.DataFrame(
        {
            "id": order_ids,
            "customer_id": buyers["id"],
            "ship_to": buyers["country"],
            "total": totals["amount"],
        }
    )
    counts = np.bincount(buyers["id"] - 101, minlength=people)
    customers = customers.with_columns(orders=counts)
    return {"customers": customers, "products": products, "orders": placed, "items": items}


def spoil(tables: dict[str, pl.DataFrame]) -> None:
    tables["items"][16, "amount"] += 10
    tables["orders"][41, "total"] = 99.0
    tables["orders"][120, "ship_to"] = "Peru"
    tables["items"][700, "sku"] = "P-999"


def write_sqlite(tables: dict[str, pl.DataFrame], path: Path) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for name, table in tables.items():
            types = (f"{c} {SQL_TYPES[kind.base_type()]}" for c, kind in table.schema.items())
            database.execute(f"CREATE TABLE {name} ({', '.join(types)})")
            marks = ", ".join("?" * table.width)
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", table.iter_rows())


if __name__ == "__main__":
    spoil(shop := draw_shop())
    write_sqlite(shop, Path(sys.argv[1] if sys.argv[1:] else "shop.db"))
