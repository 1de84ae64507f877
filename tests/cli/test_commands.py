import gzip
import json
import re
import shutil
from typing import NamedTuple

import polars as pl
import pytest
from typer.main import get_command

import manylayer
from manylayer.cli import app, main
from manylayer.cli.progress import lines
from manylayer.training import train


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, orders_csv, orders_model):
    """Run a command line in a folder that holds orders.csv and model.json."""
    shutil.copy(orders_csv, tmp_path)
    shutil.copy(orders_model, tmp_path / "model.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda line: Result(main(line.split()), *capsys.readouterr())


def test_help_and_version(run):
    assert run("") == run("--help")
    assert "evaluate" in run("--help").out
    assert run("--version") == (0, f"manylayer {manylayer.__version__}\n", "")


@pytest.mark.parametrize("name", get_command(app).commands)
def test_a_commands_help_has_every_option_and_no_python(run, name):
    status, out, _ = run(f"{name} --help")
    options = [one for one in get_command(app).commands[name].params if one.opts[0][0] == "-"]
    assert status == 0
    assert {flag for one in options for flag in one.opts} <= set(re.findall(r"-[\w-]+", out))
    assert not re.findall(r"<\w+( range)?>|\{[A-Z]|x>=|None|False|True|TableArgument", out)


def test_help_says_what_is_required_and_what_the_defaults_are(run):
    report, stream = (" ".join(run(f"{name} -h").out.split()) for name in ("report", "stream"))
    assert report.startswith("Usage: manylayer report MODEL [DATA] [OPTIONS] ")
    assert "-o, --output HTML Where to save the page. Required." in report
    assert "--every S The seconds between checkpoints. By default, 10." in stream


def test_learn_prints_the_rules_and_saves_under_the_tables_name(run, tmp_path):
    (tmp_path / "data").mkdir()
    rows = "".join(f"{a},{a * 37 % 101},{a + a * 37 % 101},x\n" for a in range(50))
    (tmp_path / "data/sums.csv.gz").write_bytes(gzip.compress(f"a,b,sum,note\n{rows}".encode()))
    status, out, _ = run("learn data/sums.csv.gz -t s* --ignore note")
    assert status == 0
    assert out.splitlines() == [
        "1 column is calculated by a rule.",
        "",
        "layer 1  sum = a + b  exact  50 rows",
        "",
        "Skipped (ignored): note.",
        "Saved the model to sums.model.json",
    ]
    assert list(manylayer.load("sums.model.json").concepts) == ["sum"]


def test_show_agrees_with_python(run):
    network = manylayer.load("model.json")
    assert run("show model.json") == (0, f"{network}\n", "")
    shown = json.loads(run("show model.json --format json").out)
    assert shown["inputs"] == list(network.inputs)
    assert shown["concepts"] == list(network.concepts.values())


def test_predict_prints_what_it_would_write(run, tmp_path):
    said = "Wrote 1,000 rows to out.csv\n"
    assert run("predict model.json orders.csv --proba -o out.csv") == (0, said, "")
    assert run("predict model.json orders.csv --proba").out == (tmp_path / "out.csv").read_text()
    assert pl.read_csv("out.csv")["P(review=yes)"].is_between(0, 1).all()


def test_predict_says_what_came_out_blank_and_given_cells_fill_the_gap(run):
    orders = pl.read_csv("orders.csv").head(4).drop("total")
    orders.with_columns(quantity=pl.Series([None, None, 1, 1])).write_csv("gaps.csv")
    status, _, err = run("predict model.json gaps.csv")
    assert status == 0
    assert "'subtotal' is blank in 2 of 4 rows: 2 where 'quantity' is blank.\n" in err
    said = "Wrote 4 rows to out.parquet\n"
    assert run("predict model.json gaps.csv --given -o out.parquet") == (0, said, "")
    assert pl.read_parquet("out.parquet")["total"].equals(pl.read_csv("orders.csv")["total"][:4])


def test_a_warning_is_one_plain_line(run):
    pl.read_csv("orders.csv").with_columns(zone=pl.lit("#REF!")).write_csv("lost.csv")
    status, _, err = run("predict model.json lost.csv")
    assert status == 0
    assert err.startswith("warning: Column 'zone', row 1: '#REF!' is not a label, so it is read")


def test_evaluate_scores_what_is_labelled_and_names_the_rest(run):
    pl.read_csv("orders.csv").drop("total").write_csv("part.csv")
    status, out, err = run("evaluate model.json part.csv")
    assert (status, err) == (0, "Not scored, for lack of true values: 'total'.\n")
    assert ["shipping", "accuracy", "1,000", "1", "99.9%", "99.9%", "32.2%"] in [
        line.split() for line in out.splitlines()
    ]
    scores = json.loads(run("evaluate model.json part.csv --json").out)["concepts"]
    assert scores == manylayer.load("model.json").evaluate("part.csv").to_dicts()


@pytest.mark.parametrize("name", ["cards", "clumps", "combined"])
def test_dataset_writes_the_table_and_names_its_concepts(run, name):
    status, out, _ = run(f"dataset {name} --rows 20 --seed 4 -o out.csv")
    expected = getattr(manylayer.datasets, name)(20, seed=4)
    assert status == 0
    assert pl.read_csv("out.csv").equals(expected.table)
    assert tuple(out.split("concepts:")[1].replace(",", " ").split()) == expected.targets


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn orders.csv -t totl -o model.json", "no column 'totl'. Did you mean 'total'?"),
        ("learn absent.csv -t total -o model.json", "There is no file absent.csv"),
        ("learn empty.csv -t total -o model.json", "empty.csv is empty"),
        ("learn binary.csv -t total -o model.json", "binary.csv"),
        (
            "learn orders.csv -t ordered_on --learner stl -o model.json",
            "cannot be learned (a date)",
        ),
        ("evaluate model.json .", "and one is needed here"),
        ("learn orders.csv -t total -o ./orders.csv", "would replace an input"),
        ("learn absent.csv -t total -o nowhere/model.json", "its folder does not exist"),
        ("learn orders.csv --time-limit 0", "time limit must be more than 0"),
        ("learn orders.csv -t total --seed -1", "--seed"),
        ("show damaged.json", "is damaged"),
        ("show orders.csv", "is not a model file"),
        ("show model.json --format yaml", "'text', 'json'"),
        ("predict damaged.json orders.csv -o old.csv", "is damaged"),
        ("predict model.json old.csv -o orders.csv", "no columns 'new_customer'"),
        ("predict model.json orders.csv -o orders.csv", "would replace an input"),
        ("predict model.json absent.csv -o out.doc", "end its name in one of .csv"),
        ("evaluate model.json old.csv", "which the model's rules read"),
        ("dataset chess -o old.csv", "'cards', 'clumps', 'combined'"),
        ("dataset -o old.csv", "Missing argument"),
        ("lern", "Did you mean 'learn'?"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_every_file_whole(run, tmp_path, line, cause):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)))
    (tmp_path / "old.csv").write_text("a,b\n1,2\n")
    (tmp_path / "damaged.json").write_bytes((tmp_path / "model.json").read_bytes()[:500])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: ")
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_ctrl_c_is_quiet_and_leaves_the_old_model(run, monkeypatch, orders_model, tmp_path):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "train_graph", interrupt)
    assert run("learn orders.csv -t total -o model.json") == (130, "", "")
    assert (tmp_path / "model.json").read_bytes() == orders_model.read_bytes()


def test_markup_and_escapes_in_names_and_labels_stay_text(run):
    x = pl.Series(range(60))
    labels = (x >= 30).replace_strict({False: "[/]:smile:", True: "\x1b[2Jhigh"})
    pl.DataFrame({"[bold]x": x, "y[/red]\x1b[0m": labels, "\x1b]0;": None}).write_csv("odd.csv")
    learned = run("learn odd.csv -t y*")
    assert "[bold]x" in learned.out
    assert "[/]:smile:" in learned.out
    others = ["show odd.model.json --format json", "evaluate odd.model.json odd.csv"]
    for status, out, err in [learned, *map(run, others)]:
        assert status == 0
        assert r"y[/red]\u001b[0m" in out
        assert "\x1b" not in out + err


def test_a_log_gets_a_progress_line_only_after_a_long_silence(capsys):
    now = 0
    report = lines(lambda: now)
    for now in range(25):
        report("Finding rules", now, 25)
    assert capsys.readouterr() == ("", "Finding rules: 10 of 25\nFinding rules: 20 of 25\n")


def test_a_model_never_replaces_a_table(run, tmp_path):
    (tmp_path / "sales.CSV").write_text("kept")
    error = "error: Cannot write sales.CSV: a model is not a table. End its name in .json.\n"
    assert run("learn orders.csv -t total -o sales.CSV") == (2, "", error)
    assert (tmp_path / "sales.CSV").read_text() == "kept"


@pytest.mark.parametrize(
    "line",
    [
        "explain model.json orders.csv --row 1 -t Net --set Unit_Price=2",
        "export model.json --to sql --key Order_ID",
        "update model.json orders.csv -t Net -o new.json",
        "update model.json orders.csv --revise Net -o new.json --jobs 1",
        "learn orders.csv -t net -t Ordered_On",
        "learn orders.csv -t Net -t tax --ignore net",
    ],
)
def test_a_name_may_be_typed_in_another_case(run, line):
    assert run(line) == run(line.lower())


def test_finding_no_rule_says_what_to_try(run):
    pl.read_csv("orders.csv").select("quantity", "weight_kg").head(40).write_csv("few.csv")
    assert "\nNo rule was found. Name a column with -t to" in run("learn few.csv --jobs 1").out
    assert run("evaluate few.model.json few.csv") == (0, "The model has no concepts.\n", "")


def test_a_report_repeats_no_warning(run, tmp_path):
    rows = "".join(f"{a if a != 7 else 'tbc'},{2 * a}\n" for a in range(50))
    (tmp_path / "odd.csv").write_text(f"a,b\n{rows}")
    assert run("learn odd.csv -t b --report odd.html --jobs 1").err.count("'tbc'") == 1
