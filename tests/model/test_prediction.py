import pytest
from graphs import cells_of, columns, concept, graph_over

from manylayer.errors import InputError
from manylayer.model.prediction import Blanks, needed_inputs, predict

TABLE = columns(
    price=[10, 30, None, 5],
    qty=[2, 4, 1, 0],
    note=["a", "b", "c", "d"],
    total=[200, None, 7, None],
    band=[None, "gift", None, None],
)
GRAPH = graph_over(
    TABLE,
    concept("fee", 'lookup(band: "high" -> 0, "low" -> 5, else blank)'),
    concept("band", 'bands(total: "low" below 100, else "high")', ("low", "high")),
    concept("total", "price * qty"),
)


def predicted(prediction):
    return {name: cells_of(column) for name, column in prediction.columns.items()}


def test_only_inputs_that_a_rule_reads_are_needed():
    assert list(needed_inputs(GRAPH)) == ["price", "qty"]


def test_concepts_come_from_the_inputs_alone_in_layer_order():
    prediction = predict(GRAPH, 4, TABLE)
    assert list(predicted(prediction).items()) == [
        ("total", [20, 120, None, 0]),
        ("band", ["low", "high", None, "low"]),
        ("fee", [5, 0, None, 5]),
    ]
    assert prediction.blanks["total"] == Blanks({"price": 1}, no_value=0)
    assert prediction.blanks["fee"] == Blanks({"band": 1}, no_value=0)


def test_given_cells_are_kept_and_feed_later_layers():
    prediction = predict(GRAPH, 4, TABLE, given=True)
    assert predicted(prediction) == {
        "total": [200, 120, 7, 0],
        "band": ["high", "gift", "low", "low"],
        "fee": [0, None, 5, 5],
    }
    assert prediction.blanks["total"].rows == 0
    assert prediction.blanks["fee"] == Blanks({}, no_value=1)
    assert cells_of(TABLE["total"]) == [200, None, 7, None]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("a / b", Blanks({"a": 3, "b": 1}, no_value=1)),
        ("fill(a, 1) / b", Blanks({"b": 2}, no_value=2)),
        ("if b == 0 then 1 / b else a", Blanks({"a": 1, "b": 2}, no_value=2)),
        ("if b is blank then 0 else if b > 0 then 1 / (b - 2) else 1", Blanks({}, no_value=2)),
        ("lookup(a, b: (blank, 0) -> 1, else blank)", Blanks({"b": 2}, no_value=3)),
    ],
)
def test_a_blank_is_blamed_on_what_caused_it(rule, expected):
    table = columns(a=[None, None, None, 1, 1, 1], b=[0, 2, None, 0, 2, None])
    assert predict(graph_over(table, concept("y", rule)), 6, table).blanks["y"] == expected


def test_a_copied_label_need_not_be_one_that_the_model_has_seen():
    table = columns(shop=["A", "Z"])
    prediction = predict(graph_over(table, concept("y", "shop", ("A", "B"))), 2, table)
    assert predicted(prediction) == {"y": ["A", "Z"]}


def test_a_flag_that_is_neither_yes_nor_no_is_blank():
    table = columns(a=[0, 1, 2])
    prediction = predict(graph_over(table, concept("y", "1 - a", (False, True))), 3, table)
    assert predicted(prediction) == {"y": [1, 0, None]}
    assert prediction.blanks["y"] == Blanks({}, no_value=1)


def test_a_missing_or_mistyped_input_is_named():
    with pytest.raises(InputError, match="The table has no column 'qty', which the model's rules"):
        predict(GRAPH, 1, columns(price=[1]))
    with pytest.raises(InputError, match="'qty' is a category column here, but the model learned"):
        predict(GRAPH, 1, columns(price=[1], qty=["two"]))
