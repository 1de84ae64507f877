"""Rules across the tables of a database: learned, run, checked and exported."""

import json

import numpy as np
import polars as pl
import pytest

import manylayer
from examples.make_shop import SQL_TYPES, draw_shop, spoil
from manylayer import InputError
from manylayer.cli import main
from manylayer.model import passes
from manylayer.training.refinement import sample

RULES = {
    "customers.orders": "group_count(by=orders.customer_id, on=customers.id)",
    "items.amount": "linked(products.price, by=products.sku, on=items.sku) * items.quantity",
    "orders.ship_to": "linked(customers.country, by=customers.id, on=orders.customer_id)",
    "orders.total": "group_sum(items.amount, by=items.order_id, on=orders.id)",
}
SPOILT = {
    ("items", 17, "amount"),
    ("items", 701, "sku"),
    ("orders", 42, "total"),
    ("orders", 121, "ship_to"),
}


@pytest.fixture(scope="module")
def network():
    spoil(shop := draw_shop())
    return manylayer.learn(shop)


@pytest.fixture
def shop():
    return draw_shop(seed=1)


def cells(lines):
    return set(lines.select("table", "row", "column").rows())


def load(server, tables):
    def literal(cell):
        return "NULL" if cell is None else repr(cell)

    for name, table in tables.items():
        types = ", ".join(f"{c} {SQL_TYPES[kind.base_type()]}" for c, kind in table.schema.items())
        rows = ", ".join(f"({', '.join(map(literal, row))})" for row in table.rows())
        server.run(f"CREATE TABLE {name} ({types}); INSERT INTO {name} VALUES {rows}")


def test_keys_and_rules_are_found_with_no_target_named(network, tmp_path):
    assert {name: one["rule"] for name, one in network.concepts.items()} == RULES
    assert "items.order_id references orders.id." in str(network)
    network.save(tmp_path / "shop.json")
    assert str(manylayer.load(tmp_path / "shop.json")) == str(network)


def test_names_play_no_part_in_a_key_of_two_columns_and_a_sum_under_a_condition():
    rng = np.random.default_rng(0)
    parent = pl.DataFrame({"a": np.repeat(np.arange(12), 8), "b": list("stuvwxyz") * 12})
    child = parent[rng.integers(80, size=400)].rename({"a": "c", "b": "d"})
    child = child.with_columns(
        e=rng.integers(1, 50, 400), f=rng.integers(2, 9, 400), g=rng.choice(["in", "out"], 400)
    )
    sums = child.filter(g="in").group_by(a="c", b="d").agg(y=(pl.col("e") * pl.col("f")).sum())
    parent = parent.join(sums, ["a", "b"], "left", maintain_order="left").fill_null(0)
    network = manylayer.learn({"p": parent, "q": child}, "p.y")
    assert set(network.concepts["p.y"]["parents"]) == {"p.a", "p.b", *(f"q.{n}" for n in "cdefg")}
    assert network.predict({"p": parent.drop("y"), "q": child})["p"].equals(parent)


def test_predict_computes_through_every_table(network, shop):
    inputs = {
        name: table.drop("amount", "total", "ship_to", "orders", strict=False).to_pandas()
        for name, table in shop.items()
    }
    found = network.predict(inputs)
    assert list(found) == ["customers", "orders", "items"]
    for name, frame in found.items():
        assert frame.round(9).to_dict("list") == shop[name].to_dict(as_series=False)


def test_a_total_is_blank_where_one_of_its_lines_has_no_value(network, shop):
    shop["items"][0, "sku"] = "P-999"
    totals = network.predict(shop, targets="orders.total")["orders"]["total"]
    assert totals.is_null().arg_true().to_list() == [0]


def test_the_command_and_the_sql_find_the_same_cells(network, shop, server):
    spoil(shop)
    shop["items"][30, "amount"] = None  # Its order is not to blame.
    shop["products"][3, "price"] = None  # Nor are its items.
    shop["orders"][7, "customer_id"] = 9
    shop["customers"][int(draw_shop(seed=1)["orders"][7, "customer_id"]) - 101, "orders"] -= 1
    load(server, shop)
    wrong = SPOILT | {
        ("items", 31, "amount"),
        ("products", 4, "price"),
        ("orders", 8, "customer_id"),
    }
    assert cells(network.check(server.url)) == wrong
    found = server.query(network.to_sql(dialect=server.dialect, checks=True))
    keyed = [(table, str(shop[table][row - 1, 0]), column) for table, row, column in wrong]
    assert sorted(line[:3] for line in found) == sorted(keyed)
    totals = network.predict(server.url)["orders"].select("id", pl.col("total").round(6)).rows()
    query = network.to_sql("orders", dialect=server.dialect, keys="orders.id")
    assert sorted((key, t and round(t, 6)) for key, _, t in server.query(query)) == totals


def test_a_key_that_is_pointed_to_must_not_repeat(network, shop):
    shop["products"] = pl.concat([shop["products"], shop["products"][5]])
    assert cells(network.check(shop)) == {("products", 41, "sku")}


def test_long_tables_give_the_same_rules_and_cells(network, shop, monkeypatch):
    monkeypatch.setattr(passes, "CELLS", 700)
    monkeypatch.setattr(sample, "ROWS", 250)
    learned = manylayer.learn(shop, ["items.amount", "orders.total"]).concepts
    assert {n: one["rule"] for n, one in learned.items()} == {n: RULES[n] for n in learned}
    spoil(shop)
    assert cells(network.check(shop)) == SPOILT


def test_accepted_and_ignored_cells(network, shop):
    spoil(shop)
    earlier = network.check(shop, keys="items.id")
    shop["orders"][16, "total"] += 1
    lines = network.check(shop, keys="items.id", accept=earlier)
    assert cells(lines.filter(~pl.col("accepted"))) == {("orders", 17, "total")}
    lines = network.check(shop, ignore=["items.sku", "orders.total"])
    assert cells(lines) == {("orders", 121, "ship_to")}


def test_a_rule_from_the_settings_may_read_another_table(shop):
    rule = "group_max(items.quantity, by=items.order_id, on=orders.id)"
    most = shop["items"].group_by("order_id").agg(pl.max("quantity")).sort("order_id")["quantity"]
    shop["orders"] = shop["orders"].with_columns(most=most)
    network = manylayer.learn(shop, "orders.most", settings={"orders.most": {"rule": rule}})
    assert network.concepts["orders.most"]["status"] == "exact"


def test_the_commands(network, shop, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    network.save("model.json")
    spoil(shop)
    (tmp_path / "shop").mkdir()
    for name, table in shop.items():
        table.write_csv(tmp_path / "shop" / f"{name}.csv")

    def run(line, status=0):
        assert main(line.split()) == status
        return "".join(capsys.readouterr())

    assert json.loads(run("check model.json shop --json", 1))["wrong"] == len(SPOILT)
    assert "1 points to no row" in run("check model.json shop --from items", 1)
    assert "recorded 99" in run("explain model.json shop --row 42 -t orders.total")
    assert "Say whose row" in run("explain model.json shop --row 42", 2)
    assert "need a folder" in run("predict model.json shop", 2)
    assert "would change the input" in run("predict model.json shop -o shop", 2)
    run("predict model.json shop -o filled")
    assert pl.read_csv("filled/orders.csv")["total"][41] == draw_shop(seed=1)["orders"]["total"][41]
    run("report model.json shop -o page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.partition("</section>")[0].count("<path") == 3
    assert "4 cells are wrong" in page
    assert "was given one" in run("check model.json shop/items.csv", 2)
    for line in ("export model.json --to python", "update model.json shop"):
        assert "takes a model of one table" in run(line, 2)


def test_a_lost_table_or_key_is_refused(network, shop):
    with pytest.raises(InputError, match="has no table 'products'"):
        network.check({name: table for name, table in shop.items() if name != "products"})
    with pytest.raises(InputError, match=r"no column 'items\.order_id'"):
        network.check(shop | {"items": shop["items"].drop("order_id")})
