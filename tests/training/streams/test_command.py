import gzip
import json
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import manylayer
from manylayer.cli import main
from manylayer.training.streams.checkpoint import load
from manylayer.training.streams.stream import StreamOptions

pytestmark = pytest.mark.long

LEARNERS = ["frontier", "stl"]


def lines(rows):
    pairs = ((row * 37 % 101, row * row % 89) for row in range(rows))
    return ["a,b,y\n", *(f"{a},{b},{a + b}\n" for a, b in pairs)]


def write(name, content):
    Path(name).write_text("".join(content))


def rule(path):
    return manylayer.load(path).concepts["y"]["rule"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(["stream", *line.split()]), *capsys.readouterr())


def spawn(line, **pipes):
    command = [sys.executable, "-m", "manylayer", "stream", *line.split()]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, text=True, **pipes)


def test_gzipped_json_lines_whose_rows_state_only_some_columns(run):
    rows = [{"a": a, "y": 2 * a} if a % 2 else {"a": a, "z": a > 40, "n": 1} for a in range(99)]
    Path("rows.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    status, out, err = run("rows.jsonl.gz -t [yz] -t w --ignore n")
    assert (status, rule("rows.model.json")) == (0, "2*a")
    assert "Skipped (ignored): n.\nRead 99 rows.\nSaved the model to rows.model.json" in out
    assert "warning: Column 'w' cannot be learned (no row states it)." in err


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_malformed_line_stops_after_a_checkpoint_or_is_skipped(run, learner):
    good, command = lines(700), f"-t y --learner {learner}"
    write("good.csv", good)
    write("bad.csv", [*good[:401], "1,2,3,4\n", *good[401:]])
    status, _, err = run(f"bad.csv {command} --checkpoint c")
    assert status == 2
    assert err.endswith(
        "Stopped after row 400, and saved c.\nerror: Line 402 of bad.csv has 4 fields but the "
        "header has 3. Mend it, or give --skip-malformed.\n"
    )
    shutil.copy("c", "d")
    _, out, err = run(f"bad.csv {command} --checkpoint c --skip-malformed")
    assert "Read 700 rows, and skipped 1 malformed line." in out
    assert "Line 402 of bad.csv has 4 fields but the header has 3. It is skipped." in err
    run(f"good.csv {command} --checkpoint d -o mended.json")
    run(f"good.csv {command}")
    models = map(Path, ["good.model.json", "bad.model.json", "mended.json"])
    assert len({model.read_bytes() for model in models}) == 1


def test_a_stream_that_is_killed_resumes_to_the_same_model(run):
    write("rows.csv", lines(100_000))
    run("rows.csv -t y -o whole.json")
    saved, rows = Path("c"), 0
    for delay in np.random.default_rng(0).uniform(0, 0.1, size=2):
        with spawn("rows.csv -t y --checkpoint c --every 0", stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if "saved the checkpoint" in line)
            time.sleep(delay)
            process.kill()
        assert rows < (rows := load(saved, StreamOptions(("y",))).rows) < 100_000
    assert run("rows.csv -t y --checkpoint c")[2].startswith(f"Resuming after row {rows:,}.\n")
    assert Path("rows.model.json").read_bytes() == Path("whole.json").read_bytes()


def test_slow_input_is_checkpointed_and_ctrl_c_saves(run, monkeypatch):
    header, *rows = lines(100)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with spawn("- -t y --checkpoint c --every 0.2", **pipes) as process:
        process.stdin.write("".join([header, *rows[:60]]))
        process.stdin.flush()
        assert process.stderr.readline() == "row 60: saved the checkpoint\n"
        assert process.stderr.readline() == "row 60: learned y = a + b\n"
        process.send_signal(signal.SIGINT)
        assert "Stopped after row 60, and saved c." in process.stderr.read()
        assert process.wait() == 130
    assert rule("stream.model.json") == "a + b"
    write("rest.csv", [header, *rows[60:]])
    with Path("rest.csv").open() as rest:
        monkeypatch.setattr(sys, "stdin", rest)
        _, out, err = run("-t y --checkpoint c")
    assert err.startswith("Resuming after row 60. This input is new.")
    assert "Read 100 rows." in out


def rewrite(old, new):
    with zipfile.ZipFile("c") as archive:
        document = archive.read("checkpoint.json")
    assert old in document
    with zipfile.ZipFile("c", "w") as archive:
        archive.writestr("checkpoint.json", document.replace(old, new))


@pytest.mark.parametrize(
    ("line", "spoil", "message"),
    [
        ("rows.csv -t a", None, "The checkpoint c was made with targets 'y', not 'a'. Give the"),
        ("rows.csv -t y --learner stl", None, "made with learner 'frontier', not 'stl'."),
        ("rows.csv -t y --seed 1", None, "made with seed 0, not 1."),
        ("rows.csv -t y", lambda: write("rows.csv", lines(9)), "does not begin with the 301 lines"),
        ("rows.csv -t y", lambda: write("c", "text"), "c is not a checkpoint, or is damaged"),
        ("rows.csv -t y", lambda: rewrite(b"a + b", b"a + q"), "names an unknown column"),
        ("rows.csv -t y", lambda: rewrite(b'"version":2', b'"version":3'), "Upgrade manylayer."),
        ("rows.csv -t y", lambda: rewrite(b'"version":2', b'"version":0'), "version is unknown"),
        ("rows.csv -t y", lambda: rewrite(b"a + b", b"a + y"), "The rules form a cycle"),
        ("rows.csv -t y", lambda: rewrite(b'"rows":300', b'"rows":200'), "rows are out of order"),
        ("rows.csv -t y -o c", None, "The checkpoint needs a file of its own"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(run, line, spoil, message):
    write("rows.csv", lines(300))
    assert run("rows.csv -t y --checkpoint c")[0] == 0
    write("rows.csv", lines(400))
    if spoil:
        spoil()
    status, out, err = run(f"{line} --checkpoint c")
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("total,b\n1,2\n", "f -t totl", "The table has no column 'totl'. Did you mean 'total'?"),
        ("", "f -t y", "There are no rows in f. A stream needs at least one."),
        (
            "a,y\n1,\n",
            "f -t y",
            "Column 'y' cannot be learned (empty column). Name another target.",
        ),
        ("a,y\n", "g -t y", "There is no file g. Check the path."),
        ("a,y\n", "f -t y -o f", "Writing f would replace an input. Choose another name."),
    ],
)
def test_bad_input(run, content, line, message):
    write("f", content)
    assert run(line) == (2, "", f"error: {message}\n")


def grouped(separator):
    rows = (f"{a}{separator}{a * 37:,}\n".replace(",", ".") for a in range(1, 300))
    return [f"a{separator}y\n", *rows]


@pytest.mark.parametrize("learner", LEARNERS)
def test_dots_that_may_mark_thousands_are_refused_even_after_resuming(run, learner):
    command = f"rows.csv -t y --learner {learner}"
    write("rows.csv", grouped(";")[:20])
    assert run(f"{command} --checkpoint c")[0] == 0
    write("rows.csv", grouped(";"))
    for options in ("--checkpoint c", "-o whole.json"):
        status, _, err = run(f"{command} {options}")
        assert status == 2
        assert "Column 'y': no cell settles whether its marks, as in '1.036', group" in err
    assert not Path("whole.json").exists()
    for mark in ".,":
        assert run(f"{command} --decimal {mark}")[0] == 0


def test_a_file_is_resumed_only_with_its_first_decimal_mark(run):
    write("rows.csv", grouped(";"))
    assert [run("rows.csv -t y --checkpoint c --decimal ,")[0] for _ in range(2)] == [0, 0]
    status, _, err = run("rows.csv -t y --checkpoint c")
    assert status == 2
    assert "is read with another decimal mark" in err


def test_true_numbers_in_json_keep_their_point_beside_decimal_commas(run):
    rows = [{"a": f"{a},011", "y": round(2 * a + 0.022, 3)} for a in range(1, 60)]
    write("rows.jsonl", [json.dumps(row) + "\n" for row in rows])
    assert run("rows.jsonl -t y --decimal ,")[0] == 0
    assert rule("rows.model.json") == "2*a"


def test_a_dot_is_doubted_only_where_the_file_gives_cause(run):
    write("semicolons.csv", ["a;y\n", "1;1.019\n", "2;2.038\n"])
    assert "as in '1.019', group thousands" in run("semicolons.csv -t y")[2]
    write("commas.csv", ["a,y\n", "1,1.019\n", "2,2.038\n"])
    write("settled.csv", ["a;y\n", "0.5;1.019\n", "1;2.038\n"])
    write("true.jsonl", ['{"a": "0,5", "y": 1.019}\n', '{"a": "1", "y": 2.038}\n'])
    for name in ("commas.csv", "settled.csv", "true.jsonl"):
        status, _, err = run(f"{name} -t y")
        assert (status, "is read as" in err) == (0, False)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_doubt_about_commas_names_the_option_and_its_value(run, learner):
    write("rows.csv", ["a;y\n", "1;1,630\n", "2;3,260\n"])
    status, _, err = run(f"rows.csv -t y --learner {learner}")
    assert status == 2
    assert 'If commas mark its decimals, give --decimal ","; if points do, give' in err


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"a,y\n\x81,1\n", "", "UTF-8 text. Name the file's encoding, as in --encoding cp1252"),
        (b"a,y\n\x81,1\n", "--skip-malformed", "It is skipped. Name the file's encoding"),
        (b"PK\x03\x04\x14\0\n", "", "a stream is CSV or JSON Lines. Use `manylayer learn`"),
        (b"\xd0\xcf\x11\xe0\n", "", "rows is a workbook, but"),
        (b"PAR1\x15\0\n", "", "rows is Parquet, but"),
        (b"Report,,\na,b,y\n1,2,3\n", "", "A stream's header must come first"),
        (b"a,b,z\n1,2,3\n", "", "Its columns are 'a', 'b', 'z'.\n"),
    ],
)
def test_a_file_that_cannot_be_streamed_is_told_its_own_cure(run, content, options, words):
    Path("rows").write_bytes(content)
    status, _, err = run(f"rows -t y {options}")
    assert status == 2
    assert words in err


def test_strays_are_not_counted_among_the_rows_that_are_kept(run):
    write("rows.csv", [*lines(100), "?,1,2\n", "?,2,3\n"])
    assert "row 101: '?' is not a number, so it is read as blank.\n" in run("rows.csv -t y")[2]


@pytest.mark.parametrize(("others", "status"), [("-t y", 0), ("", 2)])
def test_a_target_that_no_row_states_gets_the_closest_name(run, others, status):
    write("rows.jsonl", (json.dumps({"score": a, "y": 2 * a}) + "\n" for a in range(40)))
    result, _, err = run(f"rows.jsonl -t Score {others}")
    assert result == status
    assert "(no row states it). Did you mean 'score'?\n" in err
