"""JSON in its usual shapes, JSON Lines, and ARFF."""

import gzip
import json

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from manylayer import InputError
from manylayer.tables.column import Kind
from manylayer.tables.formats import json_rows
from manylayer.tables.table import read_parts, read_table, write_parts

TABLE = {"n": [1.5, None, 3.0], "word": ["a\nb", "007", "é"], "ok": [True, False, True]}
FRAME = pd.DataFrame(TABLE)
RECORDS = FRAME.to_json(orient="records")
ARFF = """% a comment
@RELATION 'a b'
@attribute 'unit price' NUMERIC
@attribute size {3, 1,'2, or \\'so\\''} % a comment
@attribute ok{0,1}
@attribute note string
@data
"""


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=shape) for shape in ("records", "columns", "index", "split")),
        FRAME.to_json(orient="records", indent=2).encode("utf-16"),
        FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
        gzip.compress(FRAME.to_json(orient="records", lines=True).encode(), mtime=0),
        json.dumps(TABLE),
        json.dumps([list(TABLE), *zip(*TABLE.values(), strict=True)]),
        f'{{"count": 3, "tags": [], "results": {RECORDS}}}',
    ],
)
def test_every_shape_of_json_gives_the_table(saved, heard, content):
    assert heard(saved(content)) == (TABLE, "")


def test_nested_objects_are_flattened(saved, heard):
    table, _ = heard(saved('{"a": {"b": 1, "c": {"d": "x"}}, "e": 2}\n'))
    assert table == {"a.b": [1], "a.c.d": ["x"], "e": [2]}


def test_true_numbers_stay_true_beside_decimal_commas(saved, heard):
    assert heard(saved('[{"a": 1.234, "b": "1,5"}]')) == ({"a": [1.234], "b": [1.5]}, "")


def test_a_late_key_is_in_every_part(saved, monkeypatch):
    monkeypatch.setattr(json_rows, "_HELD_CELLS", 10)
    parts = list(read_parts(saved('{"a": 1}\n' * 50 + '{"b": 2}\n'), 20))
    assert [(part.names, part.rows) for part in parts] == [(("a", "b"), n) for n in [10] * 5 + [1]]


def test_a_header_in_brackets_is_no_json(saved):
    assert read_table(saved("[a],{b}\n1,2\n")).names == ("[a]", "{b}")


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_what_is_written_is_typed_json(tmp_path, name):
    write_parts(read_parts(TABLE, 3), tmp_path / name)
    text = (tmp_path / name).read_text("utf-8")
    rows = json.loads(text) if name == "t.json" else list(map(json.loads, text.splitlines()))
    assert rows == json.loads(RECORDS)


@pytest.mark.parametrize(
    "rows",
    [
        "2.5,1,1,'a, b'\n\n% more\n0, 3 , 0, ? % why\n?,'2, or \\'so\\'',0,\"?\",{2}\n",
        "{0 2.5, 1 1,2 1,3 'a, b'}\n{ }\n{0 ?,1 '2, or \\'so\\'', 3 '?'}, {2}\n",
    ],
    ids=["dense", "sparse"],
)
def test_arff(saved, heard, rows):
    assert heard(saved(ARFF + rows)) == (
        {
            "unit price": [2.5, 0, None],
            "size": ["1", "3", "2, or 'so'"],
            "ok": [1, 0, 0],
            "note": ["a, b", None, "?"],
        },
        "",
    )


def test_a_nominal_attribute_is_a_category_even_in_digits(saved):
    table = read_table(saved(ARFF + "1,1,0,x\n2,3,1,y\n"))
    assert table.infer("size").field.labels == ("1", "2, or 'so'", "3")
    assert table.infer("ok").field.kind is Kind.FLAG


@pytest.mark.parametrize("name", ["emotions", "medical"])
def test_public_arff_files_equal_their_csv(shared_data, name):
    arff = read_table(shared_data / "formats" / f"{name}.arff")
    plain = read_table(shared_data / "noisy" / name / "data.csv.gz")
    assert (len(arff.names), arff.rows) == (len(plain.names), plain.rows)
    for column in arff.names:
        assert_array_equal(arff.infer(column).values, plain.infer(column).values)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "Line 3 of .* is not valid JSON"),
        ('[{"a": 1},\n{"a": }]', "Line 2 of .* is not valid JSON"),
        ('[{"a": 1}, 2]', "Row 2 of .* is not a JSON object"),
        ('{"a": [{"b": 1}], "c": [{"d": 2}]}', "holds no one table"),
        ('{"a": [1], "b": [1, 2]}', "holds no one table"),
        ("[]", "is empty"),
        (ARFF + "1,1,0\n", "Line 8 of .* has 3 values for 4 attributes"),
        (ARFF + "1,'open,0,x\n", "Line 8 of .* Check its quotes and commas"),
        (ARFF + "{4 1}\n", "Line 8 of .* has the index 4"),
        (ARFF + "{0 1\n", "Line 8 of .* Close them with }"),
        (ARFF.replace("string", "relational"), "Line 6 of .* has the type 'relational'"),
        (ARFF.replace("@data", ""), "has no @data line"),
    ],
)
def test_what_is_malformed_is_refused_with_its_line(saved, content, words):
    with pytest.raises(InputError, match=words):
        read_table(saved(content))
