"""Whatever is done part by part gives the same result for parts of any size."""

import numpy as np
import polars as pl
import pytest
from graphs import columns, concept, graph_over
from sklearn.metrics import r2_score

import manylayer
from manylayer.cli import main
from manylayer.model import passes
from manylayer.model.checking import inspection, patterns
from manylayer.model.model_file import save
from manylayer.tables import spool

ROWS = 600


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """Saved as data.csv and data.parquet, beside model.json. Every slip is planted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    price, qty = rng.integers(1, 400, ROWS) / 4, rng.integers(1, 9, ROWS)
    net = price * qty
    frame = pl.DataFrame(
        {
            "id": [f"k{k % 500}" for k in row],
            "till": np.where(row % 7 == 0, "b", "a"),
            "price": pl.Series(np.where(row % 41 == 40, np.nan, price), nan_to_null=True),
            "qty": qty + (row % 98 == 0),
            "net": net + 1.5 * (row % 7 == 0) * (row % 98 > 0),
            "total": pl.Series(np.where(row < 200, np.nan, net + qty), nan_to_null=True),
            "tier": np.where((net + qty >= 100) & (row % 10 > 0), "high", "low"),
        }
    )
    rules = [
        concept("net", "price * qty"),
        concept("total", "net + qty"),
        concept("tier", 'bands(total: "low" below 100, else "high")', ("low", "high")),
    ]
    save(graph_over(columns(price=[1.25], qty=[1]), *rules), "model.json")
    frame.write_csv("data.csv")
    frame.write_parquet("data.parquet")
    return frame


def shrink(monkeypatch, cells):
    monkeypatch.setattr(passes, "CELLS", cells)
    monkeypatch.setattr(inspection, "BATCH", 7)
    monkeypatch.setattr(patterns, "GUESSED_FROM", 20)
    monkeypatch.setattr(spool, "IN_MEMORY", 100)


@pytest.mark.parametrize("data", ["data.csv", "data.parquet"])
@pytest.mark.parametrize(
    "command",
    [
        "predict --proba",
        "predict --given -o out.parquet",
        "evaluate --json",
        "explain --row 456",
        "explain --row 601",
        "check --key id",
        "check --key id --accept known.csv",
        "check --key id --accept known.csv -o out.parquet",
    ],
)
def test_a_command_gives_the_same(command, data, table, monkeypatch, capsys):
    manylayer.load("model.json").check(table[:300], keys="id").write_csv("known.csv")
    name, *options = command.split()

    def run():
        status = main([name, "model.json", data, *options])
        written = pl.read_parquet("out.parquet") if "-o" in options else pl.DataFrame()
        return status, capsys.readouterr(), written.schema, written.rows()

    whole = run()
    assert (whole[0] == 2) == ("601" in options)
    shrink(monkeypatch, 450)
    assert run() == whole


def test_patterns_are_counted_over_every_part(table, monkeypatch, capsys):
    shrink(monkeypatch, 450)
    assert main(["check", "model.json", "data.csv"]) == 1
    out = capsys.readouterr().out
    wrong = table.filter(pl.col("net") != pl.col("price") * pl.col("qty"))
    high = (wrong["net"] - wrong["price"] * wrong["qty"] == 1.5).sum()
    assert f"  {high} are 1.5 too high\n  all {len(wrong)} are on rows where till is b\n" in out
    assert "hold low instead of high" in out
    assert "may be the fault of qty" in out


def test_a_dataframe_keeps_its_index(table, monkeypatch):
    network, frame = manylayer.load("model.json"), table.to_pandas().set_index("id")
    whole = [method(frame) for method in (network.predict, network.check, network.evaluate)]
    shrink(monkeypatch, 450)
    assert network.predict(frame).equals(whole[0])
    assert network.check(frame).equals(whole[1])
    assert network.evaluate(frame).equals(whole[2])


@pytest.mark.parametrize("rule", ["price * qty", "7"])
def test_columns_that_no_rule_reads_come_back_as_they_were(rule, table, monkeypatch):
    network = manylayer.Network(graph_over(columns(price=[1.25], qty=[1]), concept("new", rule)))
    shrink(monkeypatch, 450)
    predicted = network.predict(table)
    assert predicted.drop("new").equals(table)
    expected = table["price"] * table["qty"] if "price" in rule else [7] * ROWS
    assert predicted["new"].to_list() == list(expected)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e200])
def test_r2_matches_scikit_learn_although_the_first_parts_are_all_zeros(scale, monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    y, blank = np.where(np.arange(200) < 50, 0, x + noise / 2), np.arange(200) % 9 == 0
    network = manylayer.Network(graph_over(columns(x=[1.5]), concept("y", "x")))
    frame = {"x": np.where(blank, np.nan, scale * x), "y": scale * y}
    whole = network.evaluate(frame)
    assert whole["from_inputs"][0] == pytest.approx(r2_score(y, np.where(blank, y.mean(), x)))
    assert whole["given_parents"][0] == pytest.approx(r2_score(y[~blank], x[~blank]))
    shrink(monkeypatch, 40)
    assert network.evaluate(frame).equals(whole)


def test_a_wild_prediction_still_gets_a_finite_score():
    network = manylayer.Network(graph_over(columns(x=[1.5]), concept("y", "x")))
    assert -np.inf < network.evaluate({"x": [1e308, 0.0], "y": [0.0, 1.0]})["from_inputs"][0] < 0


def test_a_missing_temporary_folder_is_named(monkeypatch, capsys):
    shrink(monkeypatch, 450)
    monkeypatch.setattr("tempfile.tempdir", "gone")
    assert main(["check", "model.json", "data.csv"]) == 2
    assert capsys.readouterr().err == (
        "error: Cannot keep working data in gone: No such file or directory. "
        "Make room there, or set TMPDIR to another folder.\n"
    )
