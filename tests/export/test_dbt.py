"""`export --to dbt`: the files that it writes, and what dbt makes of them."""

import json
import os
import subprocess

import duckdb
import jinja2
import polars as pl
import pytest
from engines import quoted
from graphs import column, concept

import manylayer
from manylayer.cli import main
from manylayer.language.nodes import Ref, op
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind

TEXTS = ["{{ 6*7 }}", "{% raw %}{#", "{{{ ref('x') }}}", "it's; --", "a\r\nb", "../東京", "a b"]


def saved(path, **rules):
    inputs = [Field(name, Kind.NUMBER) for name in ("qty", "price")]
    manylayer.Network(Graph(inputs, map(concept, rules, rules.values()), {"id": ""})).save(path)
    return path


def export(model, folder, *options):
    return main(["export", str(model), "--to", "dbt", "-o", str(folder), *options])


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def model(tmp_path):
    rules = {"Net (€)": "qty * price", "net €": "`Net (€)` + 1", "tax": "0.25*`net €`"}
    return saved(tmp_path / "sales.model.json", **rules)


def test_each_wrong_cell_fails_the_one_test_that_is_named_for_it(model, tmp_path, engine, capsys):
    folder = tmp_path / "tests"
    assert export(model, folder, "--dialect", engine.dialect) == 0
    assert capsys.readouterr().out.startswith("Saved 4 tests for ")
    right = {"qty": "2", "price": "5", "Net (€)": "10", "net €": "11", "tax": "2.75"}
    changes = [{}, {"qty": "1O"}, {"Net (€)": "3"}, {"net €": "12", "tax": "3"}, {"tax": "9"}]
    engine.load([{"id": k} | right | change for k, change in enumerate(changes)], "sales")
    found = {
        path.stem: engine.query(jinja2.Template(path.read_text()).render(ref=str))
        for path in folder.iterdir()
    }
    assert {name: [(r["id"], r["column"]) for r in rows] for name, rows in found.items()} == {
        "sales_inputs_are_valid": [(1, "qty")],
        "sales_net_follows_rule": [(2, "Net (€)")],
        "sales_net_2_follows_rule": [(3, "net €")],
        "sales_tax_follows_rule": [(4, "tax")],
    }


@pytest.mark.parametrize(
    ("table", "prefix", "reference"),
    [
        ("Orders", "orders", "{{ ref('Orders') }}"),
        ("shop.orders", "shop_orders", "{{ source('shop', 'orders') }}"),
        ('{{ ref("orders", v=2) }}', "orders", '{{ ref("orders", v=2) }}'),
    ],
)
def test_a_table_is_a_model_or_a_source(model, tmp_path, table, prefix, reference):
    assert export(model, tmp_path, "--table", table, "--rename", "tax=vat", "--key", "id") == 0
    text = (tmp_path / f"{prefix}_vat_follows_rule.sql").read_text()
    assert f"FROM {reference} AS source" in text


def test_exporting_again_removes_only_its_own_tests_of_rules_that_have_gone(tmp_path, capsys):
    model = saved(tmp_path / "a.model.json", net="qty * price", old="qty + 1")
    other = saved(tmp_path / "b.model.json", net="qty + price")
    folder = tmp_path / "tests"
    assert export(model, folder) == export(other, folder) == 0
    (folder / "a_mine_follows_rule.sql").write_text("SELECT 1")
    before = names(folder)
    assert export(saved(model, net="qty * price"), folder) == 0
    assert capsys.readouterr().out.endswith("Removed a_old_follows_rule.sql, whose rule has gone\n")
    assert names(folder) == [name for name in before if name != "a_old_follows_rule.sql"]

    before = {path: path.read_text() for path in folder.iterdir()}
    assert export(other, folder, "--table", "a") == 2
    assert export(saved(model, net="qty", mine="price"), folder) == 2
    assert capsys.readouterr().err.count("it was not exported from this model. Remove or") == 2
    assert {path: path.read_text() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--to dbt writes a file for each rule. Name their folder with -o"),
        (["-o", "sales.model.json"], "it is a file. Give a folder."),
        (["-o", "absent/tests"], "its folder does not exist. Create it first."),
        (["-o", "tests", "--table", "it's"], "is not a name in dbt. Give --table a model such"),
        (["-o", "tests", "--dialect", "oracle"], "There is no dialect 'oracle'."),
    ],
)
def test_bad_options_leave_nothing_behind(model, monkeypatch, capsys, options, message):
    monkeypatch.chdir(model.parent)
    assert main(["export", model.name, "--to", "dbt", *options]) == 2
    assert message in capsys.readouterr().err
    assert names(model.parent) == [model.name]


class Project:
    """A dbt project on DuckDB, with a model for each table that it is given."""

    def __init__(self, folder, dbt):
        self.tests, self._folder, self._dbt = folder / "tests", folder, dbt
        target = {"type": "duckdb", "path": "shop.duckdb"}
        target["config_options"] = {"autoinstall_known_extensions": False}
        files = {
            "dbt_project.yml": {"name": "shop", "profile": "shop"},
            "profiles.yml": {"shop": {"target": "local", "outputs": {"local": target}}},
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        (folder / "models").mkdir()

    def load(self, name, table):
        table.write_parquet(self._folder / f"{name}.parquet")
        (self._folder / f"models/{name}.sql").write_text(f"SELECT * FROM '{name}.parquet'")

    def build(self):
        """The exit status, and the rows that each test failed with."""
        untracked = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
        command = [self._dbt, "build", "--profiles-dir", ".", "--store-failures"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._folder), **untracked}
        status = subprocess.run(command, cwd=self._folder, env=environment, timeout=300).returncode
        results = json.loads((self._folder / "target/run_results.json").read_text())["results"]
        assert {result["status"] for result in results} <= {"success", "pass", "fail"}
        with duckdb.connect(self._folder / "shop.duckdb", read_only=True) as database:
            tables = {
                path.stem: database.sql(f"FROM main_dbt_test__audit.{quoted(path.stem)}").pl()
                for path in self.tests.iterdir()
            }
        return status, {name: rows for name, rows in tables.items() if len(rows)}


def hostile(path):
    """A model that has each text as a column's name and as a label, and a table that it fits."""
    rules = [concept(f"{text}!", op("==", Ref(text), "{{ x }}"), (False, True)) for text in TEXTS]
    inputs = [column(text, "{{ x }}", "plain").field for text in TEXTS]
    (network := manylayer.Network(Graph(inputs, rules))).save(path)
    return network.predict({text: ["{{ x }}", "plain"] for text in TEXTS})


@pytest.mark.warehouse
def test_dbt_passes_a_clean_table_and_fails_a_spoilt_one(tmp_path, orders_model, orders_csv):
    if not (dbt := os.environ.get("MANYLAYER_DBT")):
        pytest.skip("No dbt; `make warehouse` installs it.")
    project, network = Project(tmp_path, dbt), manylayer.load(orders_model)
    texts = hostile(tmp_path / "texts.model.json")
    assert export(orders_model, project.tests, "--key", "order_id") == 0
    assert export(tmp_path / "texts.model.json", project.tests) == 0
    project.load("orders", network.predict(orders_csv))
    project.load("texts", texts)
    assert project.build() == (0, {})

    spoilt = pl.read_csv(orders_csv)
    spoilt[10, "quantity"], spoilt[20, "net"], spoilt[30, "tier"] = None, 0.5, "large"
    project.load("orders", spoilt)
    project.load("texts", texts.with_columns(~pl.col(f"{text}!") for text in TEXTS))
    status, failures = project.build()
    cells = network.check(spoilt).select("row", "column").rows()
    wanted = sorted((spoilt[row - 1, "order_id"], name) for row, name in cells)
    orders = pl.concat(rows for name, rows in failures.items() if name.startswith("orders_"))
    assert status == 1
    assert sorted(orders.select("order_id", "column").rows()) == wanted
    assert len(wanted) == 8
    assert failures["orders_inputs_are_valid"]["order_id"].to_list() == [spoilt[10, "order_id"]]
    blamed = [rows["column"].to_list() for n, rows in failures.items() if n.startswith("texts_")]
    assert sorted(blamed) == sorted([f"{text}!"] * 2 for text in TEXTS)
