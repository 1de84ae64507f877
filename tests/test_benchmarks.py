"""The benchmarks still run, and mark what they measure rightly. No figure of speed is judged."""

import json
import sys
from dataclasses import replace

import pytest

pytest.importorskip("lightgbm")

from benchmarks import __main__ as command
from benchmarks.cases import Case
from benchmarks.contenders import CONTENDERS
from benchmarks.measuring import watched
from benchmarks.options import Bar, Table
from benchmarks.recovery import Problem, Shape
from manylayer import datasets
from manylayer.language.nodes import op
from manylayer.model import model_file
from manylayer.model.graph import Graph


@pytest.fixture
def data(tmp_path):
    """A folder like that of the public tables, which holds one planted table."""
    made, folder = datasets.planted(600, inputs=5, concepts=3, depth=2), tmp_path / "rules" / "toy"
    folder.mkdir(parents=True)
    made.table.write_csv(folder / "data.csv")
    spec = {"file": "data.csv", "inputs": made.inputs, "targets": made.targets}
    (folder / "case.json").write_text(json.dumps(spec))
    return tmp_path


def run(line, data):
    options = ["--quick", "--jobs=1", f"--data={data}", f"--out={data}"]
    return command.main([*line.split(), *options])


@pytest.mark.parametrize("name", CONTENDERS)
def test_every_contender_learns_a_planted_table(name, data):
    case = Case.read(data / "rules" / "toy")
    model = CONTENDERS[name](case, 1)
    assert (case.train.height, case.test.height) == (450, 150)
    assert case.score(model.predict(case.questions(150))) > 0.8
    assert case.score(case.test) == 1 > 0.7 > case.score(case.test.reverse())
    assert model.size() >= 3


def test_a_wrong_rule_is_marked_down_with_what_rests_on_it(tmp_path):
    problem = Problem(Shape(100, 10, 4, 4), tmp_path)
    datasets.planted(1, inputs=10, concepts=4, depth=4).save_truth(problem.model)
    assert problem.marks() == (1, 1, 1, 1)
    truth = model_file.load(problem.model)
    first, second, *others = truth.concepts.values()
    blank = replace(second, rule=op("if", False, second.rule, None))
    model_file.save(Graph(truth.inputs.values(), [first, blank, *others]), problem.model)
    assert problem.marks() == (0.25, 0.75, 1, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a peak may fall between two looks")
def test_memory_counts_a_processs_children():
    child = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 200 < watched([sys.executable, "-c", parent]).megabytes < 300


def test_tables_are_markdown_and_a_missed_bar_stands_out():
    rows = [Bar("a", 0.12345, most=0.5).row(), Bar("b", 1234.6, least=2000).row()]
    assert str(Table("WXYZ", rows)).splitlines() == [
        "| W | X | Y | Z |",
        "|---|---|---|---|",
        "| a | 0.123 | at most 0.5 | yes |",
        "| b | 1,235 | at least 2,000 | **no** |",
    ]


def test_peers_runs_a_chosen_contender_and_skips_absent_tables(data, capsys):
    assert run("peers --contender sklearn", data) == run("peers", data / "rules") == 0
    out = capsys.readouterr().out
    assert "| rules | sklearn |" in out
    assert "Skipped. There are no public tables" in out


@pytest.mark.parametrize("part", command.PARTS)
def test_every_part_imports(part):
    assert callable(command.part_named(part))


@pytest.mark.slow
@pytest.mark.parametrize("part", command.PARTS)
def test_every_part_prints_a_table(part, data, capsys):
    assert run(part, data) == 0
    assert "|---|" in capsys.readouterr().out
