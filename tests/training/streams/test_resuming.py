"""A checkpoint keeps no secrets that no rule reads, and resuming neither loses nor repeats rows."""

import pickle
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

import manylayer
from manylayer.cli import main

pytestmark = pytest.mark.long

HEADER = "ssn,card,note,email,shop,hours,pay\n"
SECRETS = ["-55-", "4000123", "in confidence", "@example.org"]


def payroll(start, stop):
    rows = (
        f"{n:03}-55-{n * 7:04},{4000123000000 + n * 7919 % 10007},"
        f"{f'said in confidence {n}' * (n % 3 == 0)},user{n * 11 % 47}@example.org,"
        f"{'NSW'[n % 3]},{n * n % 41},{3 * (n * n % 41)}\n"
        for n in range(start, stop)
    )
    return HEADER + "".join(rows)


def fees(start, stop):
    """Its customers look like identifiers until row 300, and then turn out to set the fee."""
    rows = (f"customer {n % 300},{n % 7},{n % 300 * 37 % 11}\n" for n in range(start, stop))
    return "customer,day,fee\n" + "".join(rows)


@pytest.fixture
def stream(capsys, tmp_path, monkeypatch):
    """Streams some text as a file, or with `piped` on standard input, and gives the model."""
    monkeypatch.chdir(tmp_path)

    def stream(text, options, *, piped=False, status=0):
        Path("rows.csv").write_text(text)
        with Path("rows.csv").open() as rows:
            monkeypatch.setattr(sys, "stdin", rows)
            line = f"stream {'-' if piped else 'rows.csv'} -o model.json {options}"
            assert main(line.split()) == status
        stream.out, stream.err = capsys.readouterr()
        return Path("model.json").read_bytes()

    return stream


def saved():
    with zipfile.ZipFile("c") as archive:
        return archive.read("checkpoint.json").decode()


@pytest.mark.parametrize("rows", [5, 100, 700])
def test_a_checkpoint_holds_no_text_or_identifier_that_no_rule_reads(stream, rows):
    stream(payroll(0, rows), "-t pay --checkpoint c")
    secrets = SECRETS if rows > 5 else ["in confidence", "@example.org"]
    assert not [secret for secret in secrets if secret in saved()]


@pytest.mark.parametrize("rows", [100, 700])
def test_nor_does_stls_hold_what_it_skips(stream, rows):
    stream(payroll(0, rows), "-t pay --checkpoint c --learner stl")
    assert not [secret for secret in ("-55-", "in confidence") if secret in saved()]


@pytest.mark.parametrize("learner", ["frontier", "stl"])
@pytest.mark.parametrize("way", ["file", "pipe again", "rest piped"])
def test_resuming_gives_the_bytes_of_an_uninterrupted_run(stream, learner, way):
    options, done = f"-t pay --learner {learner}", 0
    whole = stream(payroll(0, 900), options)
    for stop in (100, 300, 900):
        text = payroll(done if way == "rest piped" else 0, done := stop)
        model = stream(text, f"{options} --checkpoint c", piped=way != "file")
    assert model == whole
    assert "Read 900 rows." in stream.out


@pytest.mark.parametrize("piped", [False, True])
def test_withheld_cells_come_back_when_a_rule_needs_them(stream, piped):
    whole = stream(fees(0, 1500), "-t fee")
    stream(fees(0, 280), "-t fee --checkpoint c", piped=piped)
    assert "customer 1" not in saved()
    assert stream(fees(0, 1500), "-t fee --checkpoint c", piped=piped) == whole


def test_a_column_that_only_the_last_model_reads_is_kept(stream):
    rows = [f"item {n % 30},{n % 30 * 7 % 4}\n" for n in range(400)]
    whole = stream("".join(["item,fee\n", *rows]), "-t fee")
    stream("".join(["item,fee\n", *rows[:200]]), "-t fee --checkpoint c", piped=True)
    assert (
        stream("".join(["item,fee\n", *rows[200:]]), "-t fee --checkpoint c", piped=True) == whole
    )


def test_no_input_counts_twice(stream):
    for start, stop, read in [(0, 90, 90), (200, 203, 93), (0, 95, 98), (200, 203, 98)]:
        stream(payroll(start, stop), "-t pay --checkpoint c", piped=True)
        assert f"Read {read} rows." in stream.out


def test_a_pipe_that_begins_like_an_earlier_one_and_then_differs_is_refused(stream):
    stream(payroll(0, 200), "-t pay --checkpoint c", piped=True)
    before = saved()
    changed = payroll(0, 300).replace("150-55", "999-55")
    stream(changed, "-t pay --checkpoint c", piped=True, status=2)
    assert "does not begin with the 201 lines" in stream.err
    assert saved() == before


def test_a_pickled_learner_holds_no_more_and_predicts_the_same():
    table = pl.read_csv(payroll(0, 400).encode())
    X, y = table.drop("pay", "card"), table.select("pay")
    learner = manylayer.FrontierLearner().partial_fit(X, y)
    content = pickle.dumps(learner)
    assert not [secret for secret in SECRETS if secret.encode() in content]
    assert pickle.loads(content).partial_fit(X, y).predict(X).equals(y)


def test_stl_keeps_what_it_has_learned_of_a_column_that_outgrows_it(stream):
    rows = (f"item {n % 5 if n < 600 else n},{n % 5 == 0:d}\n" for n in range(1100))
    stream("".join(["item,y\n", *rows]), "-t y --learner stl")
    assert "Column 'item' has over 200 labels, the most for STL" in stream.err
    assert "item" in manylayer.load("model.json").concepts["y"]["parents"]


def test_a_streams_model_knows_its_blanks_and_labels_across_a_resumption(stream):
    rows = [f"{'NS'[n % 2]},{n % 7},{n % 5},{n % 2 * 4},{n % 7 + n % 5}\n" for n in range(600)]
    rows[5] = "S,5,,4,5\n"
    for count in (100, 600):
        stream("".join(["zone,a,b,fee,sum\n", *rows[:count]]), "-t fee -t sum --checkpoint c")
    table = {"zone": ["W", "N"], "a": [None, 1], "b": [1, None], "fee": [9, 0], "sum": [3, 3]}
    faults = manylayer.load("model.json").check(table)
    assert faults.select("row", "column").rows() == [(1, "a")]


def test_a_stream_keeps_an_edited_model_that_has_its_default_name(stream, capsys):
    stream("a,b\n" + "".join(f"{n},{2 * n}\n" for n in range(50)), "-t b")
    manylayer.load("model.json").update(None, drop="b").save("rows.model.json")
    assert main(["stream", "rows.csv", "-t", "b"]) == 2
    assert "Name another file with -o" in capsys.readouterr().err
