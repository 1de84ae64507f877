"""`manylayer export`, and `show` as a diagram."""

import html
import re
import subprocess
import sys

import pytest
from graphs import column, concept

import manylayer
from manylayer.cli import main
from manylayer.export.diagrams import to_dot, to_mermaid
from manylayer.language.nodes import Ref, op
from manylayer.model.graph import Graph


@pytest.fixture
def run(capsys, orders_model):
    return lambda command, *rest: (main([command, str(orders_model), *rest]), *capsys.readouterr())


def test_sql_is_printed_for_the_table_that_the_model_is_named_after(run, orders_model):
    network = manylayer.load(orders_model)
    assert run("export", "--to", "sql") == (0, network.to_sql("orders"), "")
    options = "--to sql --dialect PostgreSQL --table shop.t --checks --key order_id"
    options += " --no-guard-overflow --rename order_id=ID --rename net=a=b"
    rename = {"order_id": "ID", "net": "a=b"}
    sql = network.to_sql(
        "shop.t", dialect="postgres", checks=True, keys="ID", guard_overflow=False, rename=rename
    )
    assert 'source."a=b"' in sql
    assert run("export", *options.split()) == (0, sql, "")


def test_a_file_holds_what_would_be_printed_and_is_named(run, tmp_path):
    query = tmp_path / "rules.sql"
    said = f"Saved the query to {query}\n"
    assert run("export", "--to", "sql", "-o", str(query)) == (0, said, "")
    assert run("export", "--to", "sql")[1] == query.read_text()


def test_code_never_replaces_a_table(run, tmp_path):
    (table := tmp_path / "sales.csv").write_text("kept")
    error = f"error: Cannot write {table}: code is not a table. End its name in .sql.\n"
    assert run("export", "--to", "sql", "-o", str(table)) == (2, "", error)
    assert table.read_text() == "kept"


def test_the_module_runs_on_the_standard_library_alone(run, tmp_path, orders_csv):
    module = str(tmp_path / "rules.py")
    assert run("export", "--to", "python", "-o", module) == (
        0,
        f"Saved the module to {module}\n",
        "",
    )
    script = "import csv, sys, rules; row = rules.predict(next(csv.DictReader(sys.stdin)))\n"
    script += "print(row['order_id'], row['tax'], row['tier'], row['review'])"
    command = [sys.executable, "-S", "-E", "-c", script]
    printed = subprocess.check_output(
        command, cwd=tmp_path, input=orders_csv.read_text(), text=True
    )
    assert printed == "SO-10001 10.06 medium no\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("sql --dialect oracle", "There is no dialect 'oracle'. Choose from duckdb, postgres,"),
        ("sql --table a..b", "'a..b' is not a table's name. Give one such as orders,"),
        ("sql --key order", "The model has no column 'order'. Did you mean 'order_id'?"),
        (
            "python --table t",
            "--dialect, --table, --key, --order and --no-guard-overflow are only for SQL and dbt",
        ),
        ("sql --rename net", "--rename 'net' has no value. Write it as OLD=NEW."),
        ("sql --rename net=", "The column 'net' is given no new name."),
        ("sql --rename nett=x", "The model has no column 'nett'. Did you mean 'net'?"),
        ("python --rename net=tax", "Two columns would be named 'tax'. Rename the other too."),
        ("sql --rename net=a --rename net=b", "--rename names a column twice."),
        ("sql --rename net=a --rename NET=b", "The column 'net' is renamed twice."),
    ],
)
def test_bad_options_are_refused_in_one_line(run, tmp_path, options, message):
    status, out, err = run("export", "--to", *options.split(), "-o", str(tmp_path / "out"))
    assert (status, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert err.startswith(f"error: {message}")


def test_what_cannot_be_exported_is_refused():
    x = column("x", 1).field
    with pytest.raises(manylayer.InputError, match="no rules to export. Learn one with a target"):
        manylayer.Network(Graph([x], [])).to_sql()
    with pytest.raises(manylayer.InputError, match="no exact or near rule to check"):
        manylayer.Network(Graph([x], [concept("y", "x", odds=None)])).to_sql(checks=True)
    with pytest.raises(
        manylayer.InputError, match=r"SQL cannot hold the NUL character in 'y\\x00'"
    ):
        manylayer.Network(Graph([x], [concept("y\0", "x")])).to_sql()


@pytest.mark.parametrize(("form", "arrow"), [("dot", "->"), ("mermaid", "-->")])
def test_a_diagram_has_an_arrow_for_each_parent(run, orders_model, form, arrow):
    status, out, _ = run("show", "--format", form)
    names = dict(re.findall(r'(n\d+) ?\[(?:label=)?"(\w+)', out))
    drawn = {(names[a], names[b]) for a, b in re.findall(rf"(n\d+) {arrow} (n\d+)", out)}
    concepts = manylayer.load(orders_model).concepts
    assert status == 0
    assert drawn == {(parent, name) for name, one in concepts.items() for parent in one["parents"]}


def test_text_stays_text_in_diagrams():
    name = '"]; <script> &lt; \\N `*a*` _b_ $$x$$ fa:fa-car %%{init}%% #35;'
    graph = Graph([column(name, 1).field], [concept("y\n\x1b", op("abs", Ref(name)))])
    first, second = re.findall(r'label="((?:[^"\\]|\\.)*)", fillcolor', to_dot(graph))
    assert html.unescape(re.sub(r"\\(.)", r"\1", first)) == name
    assert second.startswith(r"y\\n\\u001b (exact)\n")
    label = re.fullmatch(r'  n0\["(.*)"\]:::input', to_mermaid(graph).splitlines()[1])[1]
    assert re.fullmatch(r"[a-zA-Z0-9 -]*", re.sub(r"#\d+;", "", label))
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == name
