import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from graphs import concept
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import FIELDS, KINDS, yielding

from manylayer.errors import InputError
from manylayer.model.concept import Closest, Evidence, Odds
from manylayer.model.graph import Graph
from manylayer.model.model_file import encoded, load, save
from manylayer.model.summary import summarise
from manylayer.model.validation import check_concept
from manylayer.tables.column import Field, Kind

FLAG = (False, True)
INPUTS = [
    Field("price", Kind.NUMBER, decimals=2, digits=6),
    Field("qty", Kind.NUMBER),
    Field("shop", Kind.CATEGORY, labels=("A", "B", "Köln")),
    Field("member?", Kind.FLAG, spelling=("No", "Yes")),
    Field("ordered", Kind.DATE),
    Field("sent", Kind.DATE),
    Field("customer", Kind.CATEGORY, labels=("Ada Quill", "Bo Marsh")),
]
CONCEPTS = [
    concept("total", "round(price * qty, 2) - 2*`member?` + 1", tolerance=0.005, exceptions=2),
    concept("rate", 'lookup(shop, qty: ("A" | "B", any) -> 0.1, ("Köln", 1) -> 0, else blank)'),
    concept("wait", "if sent is blank then -1 else if qty > 9 then 0 else days(ordered, sent)"),
    concept("mix", "max(abs(qty mod 2), floor(log(price))) / min(fill(qty, 1), count(qty, price))"),
    concept("band", 'bands(total: "S" below 10, "M" up to 50, else "L")', ("S", "M", "L")),
    concept("odd", '(1 <= wait < 5 and not `member?`) or shop not in ("A", "B")', FLAG),
    concept("vip", 'at least 2 of (`member?`, band == "L", rate != 0)', FLAG),
    concept("back", "0.5*total - wait >= 3", FLAG, odds=Odds(0.7, (0, -0.1)), from_inputs=0.8),
    concept(
        "by",
        'highest("air": 0.1*total - 2, "van": 0)',
        ("air", "van"),
        odds=Odds(1, (0, 0)),
        fills={"total": 31.5},
        closest=Closest("qty > 2", rows=98, exceptions=20),
        noise=3e-9,
    ),
]
GRAPH = Graph(INPUTS, CONCEPTS, {"comment": "free text"})
SAVED = encoded(GRAPH)


def test_a_graph_comes_back_as_it_was_and_gives_the_same_bytes(tmp_path):
    save(GRAPH, tmp_path / "model.json")
    graph = load(tmp_path / "model.json")
    assert (graph.concepts, graph.skipped) == (GRAPH.concepts, GRAPH.skipped)
    assert list(graph.inputs.values()) == [*INPUTS[:-1], Field("customer", Kind.CATEGORY)]
    assert encoded(graph) == SAVED == (tmp_path / "model.json").read_bytes()


def test_labels_that_no_rule_reads_are_not_stored(tmp_path):
    save(GRAPH, tmp_path / "model.json")
    assert b"Quill" not in (tmp_path / "model.json").read_bytes()


def test_numpy_scalars_and_empty_graphs_can_be_saved(tmp_path):
    evidence = Evidence(np.int64(9), np.intp(0), np.float64(1), np.float32(0.5), 0)
    for concepts in ([], [replace(CONCEPTS[0], evidence=evidence)]):
        save(Graph(INPUTS, concepts), tmp_path / "model.json")
        assert list(load(tmp_path / "model.json").concepts.values()) == concepts


def test_a_graph_that_could_not_be_loaded_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(InputError, match="The model cannot be saved. Expected `float`, got `null`"):
        save(Graph(INPUTS, [replace(CONCEPTS[0], tolerance=np.nan)]), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_byte_order_mark_from_an_editor_is_ignored(tmp_path):
    (tmp_path / "model.json").write_bytes(b"\xef\xbb\xbf" + SAVED)
    assert load(tmp_path / "model.json").concepts == GRAPH.concepts


def refusal(path):
    with pytest.raises(InputError) as caught:
        load(path)
    assert str(caught.value).isprintable()
    assert path.name in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3, "more": 0', "format version 3, but this manylayer reads"),
        ('"version": 2', '"version": 0', "Its format or version is unknown."),
        ('"version": 2', '"version": 2, "a\\nb": 0', r"unknown field `a\nb`"),
        ('"version": 2', '"version": 2, "x": ' + "[" * 100_000, "nests too deeply"),
        ("0.005", "NaN", "holds NaN for a number."),
        ("0.005", "-Infinity", "holds Infinity for a number."),
        ("0.005", "nan", "JSON is malformed"),
        ("0.005", "1e999", "Number out of range"),
        ("0.005", "-1", "Column 'total': Its tolerance cannot be negative."),
        ("3e-9", "-1", "Column 'by': Its noise cannot be negative."),
        ('"total": 31.5', '"qty": 1', "It has a fill for 'qty', which its rule does not read."),
        ("31.5", '"A"', "Its fill for 'total' must be one of the column's numbers."),
        ('"exceptions": 20', '"exceptions": -1', "It cannot have -1 exceptions in 98 rows."),
        ('"near"', '"nearly"', "Invalid enum value 'nearly'"),
        ('"exceptions": 2', '"exceptions": 99', "It cannot have 99 exceptions in 98 rows."),
        ("price * qty", "price * vip", "The rules form a cycle:"),
        ("price * qty", "price * cost", "A rule reads 'cost', which is neither"),
        ("price * qty", "price * * qty", "Column 'total': The rule cannot be read at character 15"),
        ("price * qty", "price + shop", "Its rule mixes labels with numbers in 'price + shop'."),
        ("rate != 0", "shop != 0", "mixes labels with numbers in 'shop != 0'."),
        ("-> 0.1", '-> \\"low\\"', "mixes labels with numbers in 'lookup(shop, qty: "),
        ("if qty > 9", "if shop", "'shop' is text where yes or no is needed"),
        ("0.5*total - wait >= 3", "shop", "It holds yes or no, but its rule gives text."),
        ("-0.1", "-0.1, 0.2", "Column 'back': Its odds do not fit its rule and classes."),
        ('\\"van\\": 0', '\\"sea\\": 0', "Column 'by': Its odds do not fit"),
        ('"name": "mix"', '"name": "qty"', "It has two columns named 'qty'."),
        ('"name": "mix"', '"name": "rate"', "It has two columns named 'rate'."),
        ('"B",', '"A",', "Column 'shop': It lists a label twice."),
        ('"No",', "", "Column 'member?': It needs one spelling for no and another for yes."),
        ('"No",', "0,", "Column 'member?': It needs one spelling for no and another for yes."),
        ('"spelling": []', '"spelling": [0, 1]', "Only a yes/no column has a spelling."),
        ('"labels": []', '"labels": ["A"]', "Only a category has labels."),
        ('"decimals": 2', '"decimals": 401', "Its decimals and digits must be from 0 to 400."),
        ('"rows": 98', '"rows": ' + "9" * 19, "It cannot have 2 exceptions in 99999"),
        ('"classes": [\n        false', '"classes": [2', "Its classes must be false and true."),
        ('"S",', "1,", "Column 'band': Its classes must be labels."),
        ('"S",', '"L",', "Column 'band': It lists a class twice."),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_file_is_refused_in_one_line(tmp_path, old, new, message):
    path = tmp_path / "model.json"
    path.write_text(SAVED.decode().replace(old, new, 1), "utf-8")
    assert message in refusal(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not a model file."),
        (b"a,b\n1,2\n", "is not a model file."),
        (b'{"format": "other", "version": 7}', "is not a model file."),
        (SAVED[:900], "is damaged; restore it or learn it again. Input data was"),
        (SAVED.replace(b"\xc3", b"\xff"), "is damaged"),
    ],
    ids=["empty", "table", "foreign", "truncated", "not UTF-8"],
)
def test_other_files_are_refused_in_one_line(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    assert message in refusal(tmp_path / "model.json")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    assert refusal(tmp_path / "model.json").startswith("There is no model file")
    assert "cannot be read" in refusal(tmp_path)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.sampled_from(KINDS).flatmap(lambda k: st.tuples(st.just(k), yielding(k, 2))))
def test_every_well_typed_rule_is_accepted(drawn):
    kind, rule = drawn
    typed = replace(concept("y", rule), field=Field("y", kind))
    assert check_concept(typed, {field.name: field for field in FIELDS}) is None


def test_the_summary_is_plain_data():
    summary = summarise(GRAPH)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["inputs"] == [field.name for field in INPUTS]
    assert summary["skipped"] == {"comment": "free text"}
    assert [entry["layer"] for entry in summary["concepts"]] == [1, 1, 1, 1, 2, 2, 2, 2, 3]
    assert summary["concepts"][0] == {
        "name": "total", "layer": 1, "parents": ["price", "qty", "member?"],
        "rule": "round(price * qty, 2) - 2*`member?` + 1", "status": "near", "size": 6, "rows": 98,
        "exceptions": 2, "metric": "r2", "score": 1 - 2 / 98, "from_inputs": 1.0, "baseline": 0.5,
        "f1": None, "tolerance": 0.005, "fills": {}, "closest": None,
        "other_labels": {}, "given": False, "unsure": None, "reversible": [],
    }  # fmt: skip


def test_showing_a_model_imports_nothing_heavy():
    code = "import sys, manylayer.model.model_file, manylayer.model.summary; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"polars", "numba", "scipy", "sklearn"} & set(run.stdout.split())
