import csv
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from graphs import columns, concept, graph_over

import manylayer
from manylayer.cli import main
from manylayer.language.nodes import Ref
from manylayer.model.model_file import save

HEADER = ["id", "price", "qty", "net", "total"]
ROWS = [["007", 10, 2, 20, 22], ["a", 5, 3, -15, 18], ["b", 4, 4, 16, 20], ["c", 7, 1, 7, 9.5]]
HOSTILE = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "[red]x[/red]", "\x1b[2Jx", '<script>"x"</script>']


def write(rows, header=HEADER, name="data.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds model.json and data.csv, whose rows 2 and 4 are wrong."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    rules = [concept("net", "price * qty"), concept("total", "net + qty")]
    save(graph_over(columns(price=[1], qty=[1]), *rules), "model.json")
    write(ROWS)


@pytest.fixture
def run(capsys):
    def run(command, options="", *more):
        status = main([command, "model.json", "data.csv", *options.split(), *more])
        return status, *capsys.readouterr()

    return run


def test_check_prints_a_summary_and_then_the_cells(run):
    status, out, err = run("check", "--key id")
    assert (status, err) == (1, "")
    assert out.splitlines() == [
        "net  1 wrong cell of 4",
        "  = price * qty",
        "total  1 wrong cell of 4",
        "  = net + qty",
        "",
        "row  id  column  actual  expected",
        "  2  a   net        -15        15",
        "  4  c   total      9.5         8",
        "",
        "Checked 2 rules on 4 rows: 2 wrong cells.",
    ]


def test_the_file_has_a_line_for_each_cell_and_names_a_suspect(run):
    write([ROWS[1], [], ["007", 10, 9, 20, 22]])
    _, out, _ = run("check", "--key id -o out.csv")
    assert "1 may be the fault of qty" in out
    assert "Look at the suspects first: 2 cells on 1 row would be right if" in out
    assert "suspects" not in run("check", "--key id --accept out.csv")[1]
    assert read("out.csv") == [
        ["row", "id", "column", "actual", "expected", "rule", "suspect"],
        ["1", "a", "net", "-15", "15", "price * qty", ""],
        ["2", "007", "net", "20", "90", "price * qty", "qty = 2"],
        ["2", "007", "total", "22", "99", "net + qty", "qty = 2"],
    ]


def test_the_summary_names_a_label_that_took_anothers_place(run):
    save(graph_over(columns(a=["x", "y"]), concept("b", Ref("a"), ("x", "y"))), "model.json")
    write([["x", "y"], ["x", "y"], ["y", "y"]], ["a", "b"])
    assert "  both hold y instead of x\n" in run("check")[1]


def test_explain_spends_no_step_on_a_products_weight(run):
    save(graph_over(columns(price=[1], qty=[1]), concept("net", "1.5*price * qty")), "model.json")
    assert run("explain", "--row 1")[1].splitlines()[2:] == ["+- price = 10", "`- qty = 2"]


def test_the_summary_points_out_a_pattern(run):
    rows = [["ab"[k < 6], k, 2, 2 * k, 2 * k + 2 + 1.95 * (k < 6)] for k in range(100)]
    write(rows)
    out = run("check")[1]
    assert "  all 6 are 1.95 too high\n  all 6 are on rows where id is b\n" in out


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_a_clean_table_passes_and_its_empty_file_can_be_accepted(run, name):
    write(ROWS[:1])
    assert run("check", f"--key id -o {name}")[0] == 0
    assert run("check", f"--key id --accept {name}")[0] == 0
    write(ROWS)
    assert run("check", f"--key id --accept {name}")[0] == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.csv", b"id,price\n", "other.csv has a header but no rows."),
        ("a header but no rows.csv", b"", "is empty."),
        ("cut.parquet", b"PAR1\0", "is a damaged Parquet file."),
        ("cut.csv.gz", b"\x1f\x8b\x08\0", "is a damaged gzip file."),
    ],
)
def test_no_other_file_passes_for_a_clean_checks(run, name, content, message):
    Path(name).write_bytes(content)
    status, _, err = run("check", "--accept", name)
    assert status == 2
    assert message in err


@pytest.mark.parametrize("name", ["known.csv", "known.parquet"])
@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ([["new", 1, 1, 1, 2], *ROWS[::-1]], 0),
        (ROWS[:3], 0),
        ([*ROWS[:3], ["c", 7, 1, 7, "9.50"]], 0),
        ([*ROWS[:3], ["c", 7, 1, 7, 9.6]], 1),
        ([*ROWS[:3], ["d", 7, 1, 7, 9.5]], 1),
        ([*ROWS, ROWS[3]], 1),
    ],
    ids=["reordered", "removed", "respelled", "wrong anew", "another key", "a second copy"],
)
def test_only_new_faults_fail(run, name, rows, status):
    run("check", f"--key id -o {name}")
    write(rows)
    assert run("check", f"--key id --accept {name}")[0] == status


def test_without_keys_cells_are_accepted_by_row(run):
    run("check", "-o known.csv")
    write([*ROWS, ["d", 1, 1, 1, 5]])
    status, out, _ = run("check", "--accept known.csv -o next.csv")
    assert status == 1
    assert "1 new wrong cell, 2 accepted." in out
    assert [line[-1] for line in read("next.csv")] == ["accepted", "True", "True", "False"]
    assert run("check", "--accept next.csv")[0] == 0


def test_forgetting_the_keys_is_warned_of(run):
    run("check", "--key id -o known.csv")
    assert "Give the keys 'id' again." in run("check", "--accept known.csv")[2]


def test_tolerance(run):
    write(ROWS[2:])
    assert [run("check", f"--tolerance {x}")[0] for x in (1.4, 1.5)] == [1, 0]


def test_a_key_may_share_a_name_with_the_reports_columns(run):
    write(ROWS, ["row", *HEADER[1:]])
    run("check", "--key row -o out.csv")
    assert [line[:2] for line in read("out.csv")] == [["row", "key_row"], ["2", "a"], ["4", "c"]]
    assert run("check", "--key row --accept out.csv")[0] == 0


def test_users_text_stays_text(run):
    table = columns(**{"-in": HOSTILE})
    save(graph_over(table, concept("=out", Ref("-in"), tuple(HOSTILE))), "model.json")
    rows = [[f" {text}", text, HOSTILE[k - 1]] for k, text in enumerate(HOSTILE)]
    write([*rows, [-5, *HOSTILE[:2]]], ["@id", "-in", "=out"])
    run("check", "--key @id -o out.csv")
    lines = read("out.csv")
    risky = [c for line in lines for c in line if c.strip().startswith(("=", "+", "-", "@"))]
    assert risky == ["-5"]
    assert lines[1][1:5] == ["' =1+1", "'=out", HOSTILE[-1], "'=1+1"]
    assert run("check", "--key @id --accept out.csv")[0] == 0
    for _, out, _ in (run("check", "--key @id"), run("explain", "--row 6")):
        assert "\x1b" not in out
        assert r"\u001b[2Jx" in out
        assert "[red]x[/red]" in out


def test_explain_draws_a_tree_and_lists_what_changed(run):
    status, out, _ = run("explain", "--row 4 --set price=$10")
    assert status == 0
    assert out.splitlines() == [
        "total = 11  was 8  recorded 9.5",
        "|  exact: net + qty",
        "+- net = 10  was 7",
        "|  |  exact: price * qty",
        "|  +- price = 10  was 7  (set)",
        "|  `- qty = 1",
        "`- qty = 1",
        "",
        "Changed:",
        "  price: 7 -> 10",
        "  net: 7 -> 10",
        "  total: 8 -> 11",
    ]


def test_set_finds_a_name_that_holds_an_equals_sign(run):
    save(graph_over(columns(**{"a=b": [1]}), concept("y", "2*`a=b`")), "model.json")
    write([[1]], ["a=b"])
    assert run("explain", "--row 1 --set a=b=4")[1].startswith("y = 8  was 2\n")


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("check", "--key ids", "The table has no column 'ids'. Did you mean 'id'?"),
        ("check", "--tolerance -1", "The tolerance is -1.0. Give a finite number, 0 or more."),
        ("check", "--accept model.csv", "There is no file model.csv. Check the path."),
        ("check", "--accept other.csv", "The accepted cells have no column 'row'. Give the output"),
        ("check", "--accept other.csv -o other.csv", "Writing other.csv would replace an input."),
        ("explain", "--row 0", "There is no row 0: the table has 4 rows, counted from 1."),
        ("explain", "--row 5", "There is no row 5"),
        ("explain", "--row 1 -t totl", "The model has no concept 'totl'. Did you mean 'total'?"),
        ("explain", "--row 1 --set qty", "--set 'qty' has no value. Write it as COL=VALUE."),
        ("explain", "--row 1 --set qt=1", "The model has no column 'qt'. Did you mean 'qty'?"),
        ("explain", "--row 1 --set qty=x", "Cannot set 'qty' to 'x'. Give a plain number value."),
        ("explain", "--row 1 --set net=", "Cannot set 'net' to ''. A concept cannot be set to a"),
    ],
)
def test_bad_input(run, command, options, message):
    write(ROWS, name="other.csv")
    status, out, err = run(command, options)
    assert (status, out) == (2, "")
    assert err.startswith(f"error: {message}")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (["price", "qty"], "The table has no columns 'net', 'total'. Add them, or pass over"),
        (["price", "net"], "The table has no columns 'qty', 'total'."),
    ],
)
def test_a_table_that_cannot_be_checked_does_not_pass(run, header, message):
    write([[1, 2]], header)
    status, _, err = run("check")
    assert status == 2
    assert message in err


@pytest.mark.parametrize("library", [pd, pl])
def test_dataframes_come_back_as_their_own_kind(library):
    network, table = manylayer.load("model.json"), library.read_csv("data.csv")
    faults = network.check(table, keys="id")
    assert isinstance(faults, library.DataFrame)
    found = [list(faults[name]) for name in ("row", "id", "column", "actual", "expected")]
    assert found == [[2, 4], ["a", "c"], ["net", "total"], [-15, 9.5], [15, 8]]
    assert list(network.check(table[::-1], keys="id", accept=faults)["accepted"]) == [True, True]
    clean = network.check(table[:1], keys="id")
    assert (len(clean), list(clean.columns)) == (0, list(faults.columns))
    assert not any(network.check(table, keys="id", accept=clean)["accepted"])
    steps = network.explain(table, row=1, targets="net", changes={"qty": 3})
    assert isinstance(steps, library.DataFrame)
    assert [list(steps["step"]), list(steps["value"])] == [
        ["net", "price", "qty"],
        ["30", "10", "3"],
    ]


def test_the_example_tables_slips_are_found(orders_model, orders_csv):
    assert manylayer.load(orders_model).check(orders_csv)["row", "column"].rows() == [
        (137, "total"), (269, "tax"), (412, "total"), (656, "shipping"), (803, "total"),
    ]  # fmt: skip


def test_the_taxi_trips_whose_total_is_not_the_sum_of_its_parts(shared_data):
    trips = pl.read_csv(shared_data / "rules/tlc_yellow_2017/data.csv")
    parts = [
        "fare_amount",
        "extra",
        "mta_tax",
        "tip_amount",
        "tolls_amount",
        "improvement_surcharge",
    ]
    wrong = (trips["total_amount"] - trips[parts].sum_horizontal()).abs() > 0.005
    network = manylayer.learn(trips[[*parts, "trip_distance", "total_amount"]], "total_amount")
    assert wrong.sum() == 43
    assert network.check(trips)["row"].to_list() == (wrong.arg_true() + 1).to_list()


def test_a_garbled_cell_is_wrong_but_a_word_for_no_value_is_not(run):
    cells = [("#REF!", "#REF!"), ("2O", 22), ("pending", 22), ("<25", "?"), (20, 30)]
    write([["a", 10, 2, *pair] for pair in cells])
    status, out, _ = run("check", "--tolerance 1 -o out.csv")
    assert status == 1
    assert "net  2 wrong cells of 5\n  = price * qty\n  both cannot be read" in out
    assert [line[:4] for line in read("out.csv")[1:]] == [
        ["1", "net", "", "20"],
        ["1", "total", "", ""],
        ["2", "net", "", "20"],
        ["5", "total", "30", "22"],
    ]
    assert run("check", "--accept out.csv")[0] == 0
    assert run("report", "-o out.html")[0] == 0
    assert "Both cannot be read" in Path("out.html").read_text()


def test_a_value_that_is_set_obeys_the_reading_options(run):
    def explained(value, options="--decimal ,"):
        return run("explain", f"--row 1 -t net --set price={value} {options}")

    write(ROWS[:3])
    assert explained("1.250") == explained("1250", "")
    assert explained("1,250") == explained("1.25", "") != explained("1250", "")
    assert (
        "Cannot set 'price' to '1.25'. Give a number with a decimal comma." in explained("1.25")[2]
    )
