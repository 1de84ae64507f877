import pickle
from copy import deepcopy

import numpy as np
import polars as pl
import pytest

from manylayer import FrontierLearner, InputError, InputWarning, datasets
from manylayer.language.printing import rule_text
from manylayer.learning import learner
from manylayer.training.streams.frontier import FrontierBlocks
from manylayer.training.streams.learner import Listener
from manylayer.training.streams.monitor import Monitor
from manylayer.training.streams.rows import TextRows
from manylayer.training.streams.stream import Stream, StreamOptions

pytestmark = pytest.mark.long

ROWS = 20_000
RNG = np.random.default_rng(0)
A, B, C = RNG.integers(100, size=(3, ROWS))
CHANCE, PLACE = RNG.random(ROWS), np.arange(ROWS)


def streamed(targets, **columns):
    """The stream, its model and its events."""
    table = pl.DataFrame(columns).fill_nan(None)
    stream, events = Stream.start(StreamOptions(tuple(targets.split()))), []
    stream.add(table.height, table.to_dict())
    while stream.step(Listener(events.append)):
        pass
    return stream, stream.graph(Listener(events.append)), events


def rules(graph):
    return {name: (rule_text(c.rule), c.status) for name, c in graph.concepts.items()}


def test_cards_are_exact_within_5000_shuffled_observations():
    deck = datasets.cards()
    drawn = deck.table[np.random.default_rng(0).integers(deck.table.height, size=500)]
    model = FrontierLearner().partial_fit(drawn.select(deck.inputs), drawn.select(deck.targets))
    assert {concept["status"] for concept in model.network_.concepts.values()} == {"exact"}
    assert model.predict(deck.X).equals(deck.y)


@pytest.mark.parametrize("row", [9000, 12_280, 19_000])
def test_a_rule_that_stops_holding_is_reported_and_relearned(row):
    y = np.where(row > PLACE, A + B, A - B)
    _, graph, events = streamed("y z", a=A, b=B, y=y, z=y >= 50)
    assert rules(graph)["y"] == ("a - b", "exact")
    assert (graph.concepts["z"].parents, graph.concepts["z"].status) == (("y",), "exact")
    (change,) = (item for item in events if item.kind == "changed")
    assert change.rule == "a + b"
    assert row < change.row <= row + 3


def test_sorted_rows_are_no_change():
    x = np.sort(A)
    grade = np.select([x < 30, x < 60, x < 99], ["low", "mid", "high"], "top")
    _, graph, events = streamed("y grade", x=x, b=B, y=np.minimum(x, 70), grade=grade)
    assert "changed" not in {item.kind for item in events}
    assert rules(graph)["y"] == ("min(x, 70)", "exact")
    assert set(graph.concepts["grade"].classes) == {"low", "mid", "high", "top"}
    assert graph.concepts["grade"].status == "exact"


def test_rows_sorted_by_a_column_that_the_rule_did_not_need_yet():
    zone = np.where(PLACE < 15_000, "east", "west")
    _, graph, events = streamed("y", a=A, zone=zone, y=A * np.where(zone == "east", 2, 5))
    assert "changed" not in {item.kind for item in events}
    assert (set(graph.concepts["y"].parents), graph.concepts["y"].status) == (
        {"a", "zone"},
        "exact",
    )


def test_wrong_cells_are_counted_honestly_and_cause_few_refits(monkeypatch):
    fits, real = [], learner.learn_graph
    monkeypatch.setattr(learner, "learn_graph", lambda *a, **k: fits.append(0) or real(*a, **k))
    a, b = np.tile([A, B], 4)
    wrong = np.tile(CHANCE, 4) < 0.002
    stream, graph, _ = streamed("y", a=a, b=b, y=a + b + 1000 * wrong)
    assert rules(graph) == {"y": ("a + b", "near")}
    evidence = graph.concepts["y"].evidence
    assert (evidence.rows, evidence.exceptions) == (len(a), wrong.sum())
    assert len(fits) < 16 < len(a) / 4096
    assert len(stream.learner.kept) < 5000


def test_a_rare_random_flag_is_no_rule_and_its_baseline_is_not_inflated():
    _, graph, _ = streamed("y", a=A, y=CHANCE < 0.0005)
    assert graph.concepts["y"].status == "unlearned"
    assert graph.concepts["y"].evidence.baseline > 0.998


def test_late_and_rarely_stated_concepts_and_rewiring():
    _, graph, events = streamed(
        "total part rare never",
        a=A,
        b=B,
        c=C,
        part=np.where(PLACE < 10_000, np.nan, 3 * A + 7 * B),
        total=3 * A + 7 * B + C,
        rare=np.where(CHANCE < 0.003, A - C, np.nan),
        never=np.full(ROWS, np.nan),
    )
    assert set(graph.concepts["total"].parents) == {"part", "c"}
    assert ("rewired", "total") in {(item.kind, item.concept) for item in events}
    assert rules(graph)["rare"] == ("a - c", "exact")
    assert graph.skipped == {"never": "empty column"}


def test_kinds_widen():
    level = np.where(PLACE < 1000, A % 2, A % 3)[:3000]
    doors = np.array(["0", "1", "more"])[level]
    _, graph, _ = streamed("y doors", level=level, y=1.0 * level, doors=doors)
    assert graph.concepts["y"].field.kind == "number"
    assert set(graph.concepts["doors"].classes) == {"0", "1", "more"}
    assert {status for _, status in rules(graph).values()} == {"exact"}


def test_a_threshold_is_placed_with_rows_that_the_sample_lacks():
    x = np.random.default_rng(2).permutation(ROWS)
    _, graph, _ = streamed("y", x=x, b=B, y=x >= 12_347)
    assert rules(graph)["y"] in [("x >= 12347", "exact"), ("x > 12346", "exact")]


def test_dates_and_times_can_be_targets():
    days = pl.Series(19_000 + A[:600]).cast(pl.Date)
    times = pl.Series(60 * 10**9 * B[:600]).cast(pl.Time)
    y = pl.DataFrame({"due": (days.cast(pl.Int32) + 30).cast(pl.Date), "at": times})
    model = FrontierLearner().partial_fit(pl.DataFrame({"day": days, "opens": times}), y)
    kinds = {name: concept.field.kind for name, concept in model._graph.concepts.items()}
    assert kinds == {"due": "date", "at": "time"}
    assert model.predict(pl.DataFrame({"day": days, "opens": times})).schema == y.schema


def test_a_given_rule_for_dates_or_text_is_verified_on_every_row():
    sent = pl.Series(10**6 * (1_700_000_000 + 7 * PLACE[:3000])).cast(pl.Datetime("us"))
    code = pl.Series(np.array(["ab", "cd", "ef"])[A[:3000] % 3])
    late = pl.Series(10**6 * (PLACE[:3000] == 2500)).cast(pl.Duration("us"))
    X = pl.DataFrame({"sent": sent, "code": code})
    y = pl.DataFrame({"due": sent.dt.offset_by("1d") + late, "tag": code.str.to_uppercase()})
    settings = {"due": {"rule": "sent + 1"}, "tag": {"rule": "upper(code)"}}
    model = FrontierLearner(settings=settings).fit(X[:2048], y[:2048])
    learner = FrontierBlocks.knowing(model._graph, 0, True)
    rows = TextRows.arriving(1, 3000, X.to_dict() | y.to_dict())
    outcomes = Monitor(learner.state.rules, learner.state.fields, rows).outcomes
    missed = {name: np.flatnonzero(one.missed).tolist() for name, one in outcomes.items()}
    assert missed == {"due": [2500], "tag": []}


def test_a_stray_or_infinite_cell_is_a_blank_and_a_warning():
    a = A[:300].astype(str).astype(object)
    a[280], a[5] = "twelve", "inf"
    with pytest.warns(InputWarning) as caught:
        _, graph, _ = streamed("y", a=a.tolist(), y=2 * A[:300])
    assert [str(warning.message) for warning in caught] == [
        "Column 'a', row 6: 'inf' is not a number, so it is read as blank.",
    ]
    assert graph.concepts["y"].evidence.rows == 298


def test_batching_asking_and_pickling_change_nothing(tmp_path):
    X, y = np.column_stack([A, B])[:1500], (A + B + 500 * (CHANCE < 0.01))[:1500]
    FrontierLearner().partial_fit(X, y).network_.save(tmp_path / "whole.json")
    model = FrontierLearner().partial_fit(X[:1], y[:1]).partial_fit(X[1:700], y[1:700])
    assert model.predict(X[:3]).tolist() == (A + B)[:3].tolist()
    model = deepcopy(pickle.loads(pickle.dumps(model)))
    model.partial_fit(X[700:], y[700:]).network_.save(tmp_path / "split.json")
    assert (tmp_path / "split.json").read_bytes() == (tmp_path / "whole.json").read_bytes()


def test_partial_fit_goes_on_from_the_rules_of_fit_and_fit_starts_again():
    X = np.column_stack([A, B])[:300]
    model = FrontierLearner().fit(X, X[:, 0] + X[:, 1]).partial_fit(X[:2], X[:2].sum(axis=1))
    assert model.predict(X).tolist() == X.sum(axis=1).tolist()
    model.fit(X, 2 * X[:, 0]).partial_fit(X[:2], 2 * X[:2, 0])
    assert model.network_.concepts["y"]["rule"] == "2*x0"


def test_partial_fit_warns_of_a_change_and_refuses_settings():
    X, y = A[:2048, None], np.where(PLACE < 1024, 2 * A, 3 * A)[:2048]
    with pytest.warns(InputWarning, match=r"The rule of 'y', 2\*x0, stopped holding at row 1,025"):
        FrontierLearner().partial_fit(X, y)
    with pytest.raises(InputError, match="partial_fit takes no settings"):
        FrontierLearner(settings={"y": {"kind": "number"}}).partial_fit(X, y)
