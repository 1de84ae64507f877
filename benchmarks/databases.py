"""Whole commands on ten tables in DuckDB: a million rows learned, and ten million checked."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.measuring import MANYLAYER, watched
from benchmarks.options import Bar, Options, Table, chosen, judged, tell
from manylayer import load

CASES = ("learn-100k", "learn-1m", "check-1m", "check-10m")
SIZES = {"100k": 100_000, "1m": 1_000_000, "10m": 10_000_000}
QUICK = 3000
SPOILT_EVERY = 10_000
HEADER = ("Command", "Rows", "Seconds", "Peak MB", "Outcome")

# No key is declared. `draw(i, n, salt)` is a whole number from 1 to n.
TABLES = """
CREATE MACRO draw(i, n, salt) AS (hash(i, salt) % n)::INTEGER + 1;
CREATE MACRO rows(n) AS TABLE SELECT range::INTEGER AS id FROM range(1, n + 1);
CREATE TABLE regions AS SELECT id, draw(id, 20, 'r') / 100 AS tax_rate FROM rows(12);
CREATE TABLE categories AS SELECT id, draw(id, 36, 'w') AS warranty FROM rows(30);
CREATE TABLE suppliers AS SELECT id, draw(id, 40, 'l') AS lead_days FROM rows(60);
CREATE TABLE stores AS SELECT id, draw(id, 12, 's') AS region_id FROM rows(80);
CREATE TABLE products AS SELECT id, draw(id, 30, 'c') AS category_id,
    draw(id, 60, 'u') AS supplier_id, draw(id, 9000, 'p') / 100 AS price FROM rows({products});
CREATE TABLE items AS SELECT r.id, (r.id - 1) % {orders} + 1 AS order_id, p.id AS product_id,
    draw(r.id, 9, 'q') AS quantity, round(price * quantity, 2) AS amount
    FROM rows({items}) r JOIN products p ON p.id = draw(r.id, {products}, 'i')
    WHERE r.id <= {orders} OR draw(r.id, 5, 'k') > 1 ORDER BY 1;
CREATE TABLE orders AS SELECT order_id AS id, draw(order_id, {customers}, 'o') AS customer_id,
    draw(order_id, 80, 't') AS store_id, round(sum(amount), 2) AS total
    FROM items GROUP BY order_id ORDER BY 1;
CREATE TABLE payments AS SELECT r.id, o.id AS order_id, o.customer_id,
    draw(r.id, 20000, 'y') / 100 AS paid
    FROM rows({payments}) r JOIN orders o ON o.id = draw(r.id, {orders}, 'm') ORDER BY 1;
CREATE TABLE reviews AS SELECT id, draw(id, {products}, 'v') AS product_id,
    draw(id, 5, 'x') AS stars FROM rows({reviews});
CREATE TABLE customers AS SELECT r.id, count(o.id) AS orders, round(sum(total), 2) AS spent
    FROM rows({customers}) r LEFT JOIN orders o ON o.customer_id = r.id GROUP BY 1 ORDER BY 1;
UPDATE items SET amount = amount + 1 WHERE id % {spoilt} = 0;
"""
SHARES = {"items": 0.69, "orders": 0.2, "payments": 0.12, "reviews": 0.05, "customers": 0.03}
SHARES |= {"products": 0.01}
RULES = {"items.amount", "orders.total", "payments.customer_id", "customers.orders"}
RULES |= {"customers.spent"}


def run(options: Options) -> Iterator[Table]:
    rows, seconds, bars, model = [], {}, [], options.scratch / "shop.model.json"
    learn = [*MANYLAYER, "learn", f"--jobs={options.jobs}", "-o", model]
    for case in chosen(options.cases, CASES[1:3] if options.quick else CASES):
        tell(case)
        verb, size = case.split("-")
        file, count, spoilt = _database(QUICK if options.quick else SIZES[size], options.scratch)
        if verb == "learn":
            usage, found = watched([*learn, file]), load(model).concepts.keys()
            outcome = f"{len(found & RULES)} of {len(RULES)} rules, {len(found - RULES)} others"
        else:
            if not model.exists():
                watched([*learn, _database(QUICK, options.scratch)[0]])
            faults = options.scratch / "faults.csv"
            usage = watched([*MANYLAYER, "check", model, file, "-o", faults], statuses=[0, 1])
            reported = len(faults.read_text().splitlines()) - 1
            outcome = f"{reported:,} cells reported, of {spoilt:,} spoilt"
        seconds[case] = usage.seconds
        rows.append([verb, count, usage.seconds, usage.megabytes, outcome])
        if case == "learn-1m":
            bars.append(Bar("A million rows learned, s", usage.seconds, most=60))
        if case == "check-10m":
            bars.append(Bar("Ten million checked, peak MB", usage.megabytes, most=1000))
    for small, large in (CASES[:2], CASES[2:]):
        if {small, large} <= seconds.keys():
            bars.append(Bar(f"{large} over {small}", seconds[large] / seconds[small], most=12))
    yield Table(HEADER, rows)
    yield from judged(bars, options)


def _database(rows: int, folder: Path) -> tuple[Path, int, int]:
    """Its file, how many rows it has in all, and how many cells are spoilt."""
    path = folder / f"shop-{rows}.duckdb"
    is_new, sizes = not path.exists(), {name: int(rows * part) for name, part in SHARES.items()}
    with duckdb.connect(path) as database:
        if is_new:
            database.execute(TABLES.format(**sizes, spoilt=SPOILT_EVERY))
        [(count,)] = database.sql("SELECT sum(estimated_size) FROM duckdb_tables()").fetchall()
        [(spoilt,)] = database.sql(f"SELECT countif(id % {SPOILT_EVERY} = 0) FROM items").fetchall()
    return path, int(count), int(spoilt)
