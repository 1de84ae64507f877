"""Files of format 1, as its first release wrote them. They are never written again.

If a test here fails, users' files have stopped working: mend the code, not the file. Nothing here
depends on what the learner's search finds, beyond rules that any search must.
"""

import hashlib
import json
import shutil
from datetime import date
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

import manylayer
from manylayer.cli import main
from manylayer.language.nodes import Across, Call, Expr, Op, walk
from manylayer.language.tokens import RESERVED, tokens
from manylayer.model import model_file
from manylayer.model.concept import Status
from manylayer.tables.column import Kind
from manylayer.training.streams import checkpoint
from manylayer.training.streams.stream import StreamOptions

HERE = Path(__file__).parent
MODEL = HERE / "format_1.model.json"
DIGESTS = {
    "format_1.frontier.checkpoint": "ad11169a61b778d3",
    "format_1.model.json": "217c794cc88e4e92",
    "format_1.names.model.json": "cd02bdf2feafd013",
    "format_1.stl.checkpoint": "1fd2bfb40f3416c3",
}
LATER = {
    "functions",
    "resolution",
    "is_local",
    "other_labels",
    "rounded",
    "unsure",
    "reversible",
    "given",
    "checksum",
    "unit",
    "decimal_comma",
    "is_mark_assumed",
    "day_first",
    "has_na_label",
    "has_close_labels",
}
"""The parts that format 1 lacks."""

FIRST_OPERATORS = 24
FIRST_KINDS = {Kind.FLAG, Kind.NUMBER, Kind.CATEGORY, Kind.DATE}

TABLE = {
    "price": [20.5, 2.5, 8.0],
    "qty": [3, 1, 12],
    "shop": ["B", "Köln", None],
    "member?": ["Yes", "No", "No"],
    "ordered": ["2024-02-27", "2024-01-01", "2023-12-20"],
    "sent": ["2024-02-29", None, "2023-12-30"],
    "größe `x`\t\\": [0.5, 0.0, -2.0],
    "max": [0, 1, 0],
}
PREDICTED = {
    "total": [60.5, 3.5, 97],
    "rate": [0.1, 0, None],
    "wait": [2, -1, 0],
    "mix": [1.5, 1, 1],
    "few": [0, 0, 1],
    "one": [1, 0, 0],
    "tiny": [-0.5 + 3.075e-6 - 1, 3.75e-7 + 1, 2 + 1.2e-6 - 12],
    "note": ['say "hi"\n\u2028', "other", "none"],
    "paid": ["Y", "N", "Y"],
    "boxes": [2, 1, 5],
    "lane": ["fast", "slow", "slow"],
    "lucky": [0, 0, 0],
    "void": [None, None, None],
    "due": [date(2024, 3, 12), date(2024, 1, 15), date(2024, 1, 3)],
    "band": ["L", "S", "L"],
    "odd": [False, True, None],
    "back": [True, False, True],
    "by": ["air", "van", "air"],
    "fee": [2.215, 0.505, 4.51],
    "vip": [True, False, None],
    "late": [0, 0, 0],
}


def logistic(score):
    return 1 / (1 + np.exp(-score))


def test_the_files_are_untouched():
    found = {
        p.name: hashlib.sha256(p.read_bytes()).hexdigest()[:16] for p in HERE.glob("format_1.*")
    }
    assert found == DIGESTS


def test_columns_may_be_named_like_functions_that_came_later():
    network = manylayer.load(path := HERE / "format_1.names.model.json")
    stored = {
        one["field"]["name"]: one["rule"] for one in json.loads(path.read_bytes())["concepts"]
    }
    assert {name: one["rule"] for name, one in network.concepts.items()} == stored
    assert stored["date"] == "year - left * sqrt"
    table = network.predict({"year": [2000, 2020], "left": [40, 4], "sqrt": [3, 2]})
    assert table.select("date", "pi", "text").rows() == [(1880, 680, "early"), (2012, 1012, "late")]
    assert network.check(table).is_empty()


def test_the_model_uses_every_part_of_the_grammar_and_of_the_file():
    """A part that is added later belongs in a new file, and in an exception here."""
    graph, stored = model_file.load(MODEL), json.loads(MODEL.read_bytes())
    nodes = [node for concept in graph.concepts.values() for node in walk(concept.rule)]
    assert {type(node) for node in nodes} == set(get_args(Expr)) - {Across, Call}
    assert len({node.operator for node in nodes if isinstance(node, Op)}) == FIRST_OPERATORS
    assert {token.text for c in stored["concepts"] for token in tokens(c["rule"])} >= RESERVED
    assert {field.kind for field in graph.fields.values()} == FIRST_KINDS
    assert {concept.status for concept in graph.concepts.values()} == set(Status)
    written = json.loads(model_file.encoded(graph))
    for part in (lambda c: c, *(lambda c, k=k: c[k] or {} for k in ("field", "evidence", "odds"))):
        used = {key for c in stored["concepts"] for key, value in part(c).items() if value}
        assert used == {key for c in written["concepts"] for key in part(c)} - LATER


def test_the_model_is_saved_again_with_nothing_lost():
    written = json.loads(
        model_file.encoded(model_file.load(MODEL)),
        object_hook=lambda part: {k: v for k, v in part.items() if v or k not in LATER},
    )
    del written["profile"]
    assert written == json.loads(MODEL.read_bytes()) | {"version": model_file.VERSION}


def test_the_model_predicts_as_it_did():
    network = manylayer.load(MODEL)
    predicted = network.predict(TABLE, proba=True)
    assert list(network.concepts) == list(PREDICTED)
    for name, cells in PREDICTED.items():
        assert predicted[name].to_list() == pytest.approx(cells), name
    chances = {
        "P(back=True)": logistic(0.7 * (0.5 * 3.5 + 1 - 3) - 0.1),
        "P(by=air)": logistic(0.1 * 3.5 - 2),
        "P(lane=slow)": logistic(0.25 * (4 - 2.5) + 0.1),
        "P(boxes=1)": np.exp(2) / np.exp([2, 0.5, -1]).sum(),
        "P(lucky=1)": logistic(-2.3 + 0.1),
    }
    assert {name: predicted[name][1] for name in chances} == pytest.approx(chances)


def test_the_model_checks_as_it_did():
    absent = [name for name in PREDICTED if name != "total"]
    faults = manylayer.load(MODEL).check(TABLE | {"total": [60.504, 3.51, 97]}, ignore=absent)
    assert faults.select("row", "column").rows() == [(2, "total")]


def rows(count):
    """The stream that the checkpoints were made from. It has a wrong cell and a malformed line."""
    lines = ["id,a,b,zone,member,sum,band,both\n"]
    for row in range(count):
        a, b, zone, member = row * 37 % 11, row * row % 7, "NSW"[row % 3], row % 5 < 2
        total, band, both = (
            a + b + 50 * (row == 99),
            "high" if a > 5 else "low",
            member and zone == "N",
        )
        lines.append(f"{row},{a},{b},{zone},{'yes' if member else 'no'},{total},{band},{both:d}\n")
    return "".join([*lines[:50], "1,2,3,4,5,6,7,8,9\n", *lines[50:]])


@pytest.mark.parametrize(("learner", "saved"), [("frontier", 300), ("stl", 16_404)])
def test_a_checkpoint_resumes(learner, saved, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / f"format_1.{learner}.checkpoint", "saved")
    Path("rows.csv").write_text(rows(saved + 400), newline="")
    options = f"-t sum -t band -t both --ignore id --skip-malformed --seed 7 --learner {learner}"
    assert main(f"stream rows.csv {options} --checkpoint saved".split()) == 0
    out, err = capsys.readouterr()
    assert err.startswith(f"Resuming after row {saved:,}.")
    assert f"Read {saved + 400:,} rows, and skipped 1 malformed line." in out
    new = {"a": [5, 6], "b": [4, 0], "zone": ["N", "S"], "member": ["yes", "yes"]}
    predicted = manylayer.load("rows.model.json").predict(new)
    assert predicted.select("sum", "band", "both").rows() == [(9, "low", 1), (6, "high", 0)]


def opened(learner):
    options = StreamOptions(("band", "both", "sum"), ("id",), learner, seed=7)
    return checkpoint.load(HERE / f"format_1.{learner}.checkpoint", options)


def test_the_frontier_checkpoint_keeps_its_rules_and_rows():
    stream = opened("frontier")
    rules = {name: (r.text, r.rows, r.exceptions) for name, r in stream.learner.state.rules.items()}
    assert rules == {
        "sum": ("a + b", 256, 1),
        "band": ('if a > 5 then "high" else "low"', 256, 0),
        "both": ('zone == "N" and member', 256, 0),
    }
    assert (len(stream.learner.kept), len(stream.waiting), stream.ignored) == (256, 44, ["id"])


def test_the_stl_checkpoint_keeps_its_units():
    network = opened("stl").learner.stl
    assert (network.state.observations, network.unlearned) == (16_384, [])
    weights = {str(unit.feature): unit.weights for unit in network.units()}
    assert {str(source): round(w) for source, w in weights["sum"].items() if round(w)} == {
        "a": 1,
        "b": 1,
    }
