"""The command and the frame, on experiments that take no time."""

import json

import pytest

from manylayer.cli import main
from manylayer.papers import catalogue
from manylayer.papers.experiment import Bench, Experiment, Finding, Results
from manylayer.papers.plots import Chart, Curve


def squares(bench):
    values = bench.repeat("Squaring", lambda seed: seed**2)
    findings = [Finding("square", values, "7"), Finding("reached", [None] * len(values))]
    chart = Chart("Squares", "seed", "square", {"ours": Curve(list(range(len(values))), values)})
    return Results({"Arithmetic": findings}, {"growth": chart})


def unreachable(bench):
    pytest.fail("The experiment should not have begun.")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(line, **experiments):
        if experiments:
            listed = [Experiment(name, "A summary", body) for name, body in experiments.items()]
            monkeypatch.setattr(catalogue, "EXPERIMENTS", listed)
        return main(["reproduce", *line.split()]), *capsys.readouterr()

    return run


def test_with_no_name_it_lists_and_writes_nothing(run, tmp_path):
    status, out, _ = run("")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()] == [e.name for e in catalogue.EXPERIMENTS]
    assert not list(tmp_path.iterdir())


def test_the_papers_figure_stands_beside_ours_in_print_and_in_json(run, tmp_path):
    status, out, err = run("squares --out new/folder --jobs 1", squares=squares, other=unreachable)
    assert (status, err) == (0, "")
    assert [" ".join(line.split()) for line in out.splitlines()] == [
        "squares: A summary",
        "paper ours",
        "Arithmetic",
        "square 7 6 (0 to 16)",
        "reached never",
        "Wrote to new/folder: squares.json, squares-growth.png",
    ]
    folder = tmp_path / "new" / "folder"
    record = json.loads((folder / "squares.json").read_text())
    assert record["findings"][0] == {
        "subject": "Arithmetic",
        "measure": "square",
        "paper": "7",
        "ours": "6 (0 to 16)",
        "values": [0, 1, 4, 9, 16],
    }
    assert record["plots"]["growth"]["curves"]["ours"]["y"] == [0, 1, 4, 9, 16]
    assert (folder / "squares-growth.png").read_bytes().startswith(b"\x89PNG")


def test_all_runs_each_and_a_quick_run_says_so(run, tmp_path):
    status, _, err = run("all --quick", one=squares, two=squares)
    assert status == 0
    assert "do not compare with the paper's" in err
    for name in ("one", "two"):
        record = json.loads((tmp_path / "results" / f"{name}.json").read_text())
        assert record["quick"]
        assert record["findings"][0]["values"] == [0]


def test_seeds_come_back_in_order_and_are_reported():
    reports = []
    bench = Bench(progress=lambda *report: reports.append(report))
    assert bench.repeat("Stage", lambda seed: seed**2) == [0, 1, 4, 9, 16]
    assert reports == [("Stage", done, 5) for done in range(6)]


def test_an_interrupted_drawing_leaves_the_old_plot(run, tmp_path, monkeypatch):
    run("squares --quick", squares=squares)
    before = {path: path.read_bytes() for path in (tmp_path / "results").iterdir()}

    def interrupt(figure, path, **_):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", interrupt)
    assert run("squares --quick")[0] == 130
    assert {path: path.read_bytes() for path in (tmp_path / "results").iterdir()} == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sqares", "There is no experiment 'sqares'. Did you mean 'squares'?"),
        ("7", "There is no experiment '7'. Leave out the name to list them."),
        ("squares --out file", "Cannot make the folder file: File exists. Give --out another"),
        ("squares --out .", "Cannot write squares.json: it is a folder."),
        ("squares --jobs 0", "jobs must be 1 or more"),
    ],
)
def test_bad_usage_is_refused_before_any_work(run, tmp_path, line, message):
    (tmp_path / "file").touch()
    (tmp_path / "squares.json").mkdir()
    status, out, err = run(line, squares=unreachable)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
