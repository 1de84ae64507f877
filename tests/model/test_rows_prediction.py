"""Rules that read other rows, run forward."""

import numpy as np
import polars as pl
import pytest
from graphs import cells_of, columns, concept, graph_over

from manylayer.errors import InputError, InputWarning
from manylayer.listings.wording import blanks_text
from manylayer.model import model_file, passes
from manylayer.model.predicting import predict_table
from manylayer.model.prediction import predict

LOAN = columns(
    loan=["a", "b", "a", "b", "a", "b"],
    month=[2, 1, 1, 2, 3, 3],
    paid=[2, 10, 1, 20, 3, 30],
    opening=[None, 500, 100, None, None, None],
    closing=[None] * 6,
)
OPENING = concept("opening", "previous(closing, by=loan, order=month)")
CLOSING = concept("closing", "opening - paid")


def predicted(table, *concepts, **options):
    rows = len(next(iter(table.values())).values)
    found = predict(graph_over(table, *concepts), rows, table, **options)
    return {name: cells_of(column) for name, column in found.columns.items()}


def test_a_recurrence_is_layered_by_what_it_needs_on_its_own_row(tmp_path):
    later = concept("change", "previous(closing, by=loan, order=month) - 1")
    model_file.save(graph_over(LOAN, later, CLOSING, OPENING), tmp_path / "model.json")
    graph = model_file.load(tmp_path / "model.json")
    assert [graph.layers[name] for name in graph.concepts] == [1, 2, 3]
    assert graph.stages() == [["opening", "closing"], ["change"]]
    assert graph.up_to(["opening"]).concepts.keys() == {"opening", "closing"}
    with pytest.raises(InputError, match="cycle"):
        graph_over(LOAN, concept("opening", "running_sum(closing)"), CLOSING)


def test_a_recurrence_runs_through_several_columns_from_the_cells_given():
    assert predicted(LOAN, OPENING, CLOSING, given=True) == {
        "opening": [99, 500, 100, 490, 97, 470],
        "closing": [97, 490, 99, 470, 94, 440],
    }


def test_a_recurrence_with_no_start_has_no_value_and_says_why():
    graph = graph_over(LOAN, OPENING, CLOSING)
    said = blanks_text("opening", predict(graph, 6, LOAN).blanks["opening"], 6)
    assert "6 of 6 rows" in said
    assert "State one to start from" in said
    with pytest.warns(InputWarning, match="'opening' is blank in every row"):
        predict_table(
            graph, {"loan": ["a"], "month": [1], "paid": [1]}, (), given=True, proba=False
        )


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("fill(previous(y), 0) + x", [1, 3, 6, 10, 15]),
        ("fill(next(y), 0) + x", [15, 14, 12, 9, 5]),
        ("fill(previous(y) + previous(y, 2), 1)", [1, 1, 2, 3, 5]),
        ("fill(previous(y + running_sum(x)), 0)", [0, 1, 4, 10, 20]),
        ("fill(previous(running_sum(y)), 1)", [1, 1, 2, 4, 8]),
    ],
)
def test_a_recurrence_runs_from_the_inputs_alone(rule, expected):
    assert predicted(columns(x=[1, 2, 3, 4, 5]), concept("y", rule)) == {"y": expected}


def test_rows_that_read_each_other_in_a_circle_are_refused():
    with pytest.raises(InputError, match="'y' read each other in a circle"):
        predicted(columns(x=[1, 2]), concept("y", "fill(previous(y), 0) + fill(next(y), 0) + x"))


def test_nothing_rests_on_a_garbled_cell_until_the_next_stated_one():
    table = columns(x=[1, None, 1, 1, 1], y=[None, None, None, 7, None])
    rules = concept("y", "fill(previous(y), 0) + x"), concept("z", "running_sum(x)")
    found = predicted(table, *rules, given=True, garbled={"x": np.arange(5) == 1})
    assert found == {"y": [1, None, None, 7, 8], "z": [1, None, None, None, None]}


@pytest.mark.parametrize("given", [False, True])
def test_a_dependency_keeps_its_cells_and_fills_blanks_from_their_group(given):
    table = columns(id=[1, 1, 1, 1, 2, 3], name=["Ann", None, "Anm", "Ann", "Bo", None])
    found = predicted(table, concept("name", "usual(name, by=id)", ("Ann",)), given=given)
    assert found == {"name": ["Ann", "Ann", "Anm", "Ann", "Bo", None]}


def test_a_table_in_parts_is_seen_whole(monkeypatch):
    monkeypatch.setattr(passes, "CELLS", 20)
    x = np.arange(1.0, 41)
    rules = {"y": "fill(previous(y), 0) + x", "share": "x / group_sum(x)", "twice": "2*y"}
    graph = graph_over(columns(x=x), *(concept(*pair) for pair in rules.items()))
    found = predict_table(graph, pl.DataFrame({"x": x}), (), given=False, proba=False).to_native()
    np.testing.assert_array_equal(found["twice"], 2 * x.cumsum())
    np.testing.assert_allclose(found["share"], x / x.sum())
