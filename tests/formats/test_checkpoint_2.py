"""Checkpoints of format 2, as they were first written. They are never written again."""

import hashlib
import shutil
import sys
from pathlib import Path

import pytest

import manylayer
from manylayer.cli import main

HERE = Path(__file__).parent
DIGESTS = {"frontier": "b2a43911a9635b91", "stl": "091adf2cbbc6ff9f"}
SAVED_ROWS = {"frontier": 300, "stl": 16_404}


def rows(count):
    """The stream that they were made from. No rule reads the notes, so those are withheld."""
    cells = ((row, row * 37 % 11, row * row % 7) for row in range(count))
    return "note,a,b,sum\n" + "".join(f"note {row},{a},{b},{a + b}\n" for row, a, b in cells)


@pytest.mark.parametrize("learner", DIGESTS)
def test_the_file_is_untouched(learner):
    content = (HERE / f"format_2.{learner}.checkpoint").read_bytes()
    assert hashlib.sha256(content).hexdigest()[:16] == DIGESTS[learner]


@pytest.mark.parametrize("source", ["rows.csv", "-"])
@pytest.mark.parametrize("learner", DIGESTS)
def test_it_resumes_and_knows_its_input(learner, source, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / f"format_2.{learner}.checkpoint", "saved")
    Path("rows.csv").write_text(rows(total := SAVED_ROWS[learner] + 400), newline="")
    line = f"stream {source} -t sum --learner {learner} --checkpoint saved -o model.json"
    with Path("rows.csv").open() as table:
        monkeypatch.setattr(sys, "stdin", table)
        assert main(line.split()) == 0
    out, err = capsys.readouterr()
    assert err.startswith(f"Resuming after row {SAVED_ROWS[learner]:,}.\n")
    assert f"Read {total:,} rows." in out
    assert manylayer.load("model.json").predict({"a": [5], "b": [4]})["sum"].to_list() == [9]
