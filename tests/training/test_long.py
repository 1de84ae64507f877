"""Long tables, made short: the sample is 500 rows of 20,000."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import manylayer
from manylayer import FrontierLearner, InputError, InputWarning
from manylayer.cli import main
from manylayer.language.evaluation import Scope
from manylayer.language.parser import parse_rule
from manylayer.model import passes
from manylayer.model.concept import Concept
from manylayer.progress import no_progress
from manylayer.tables import spool
from manylayer.tables.column import Column, Field, Kind
from manylayer.tables.sampling import priorities_of
from manylayer.tables.table import read_table
from manylayer.training import surveying
from manylayer.training.refinement import loop, sample
from manylayer.training.refinement.verification import Verifier

pytestmark = pytest.mark.long

ROWS, SAMPLE = 20_000, 500
ROW = np.arange(ROWS)
UNSAMPLED = np.sort(np.argsort(priorities_of(ROW, 0))[4 * SAMPLE :])
"""Rows that the seed 0 does not draw."""

A, B, C = np.random.default_rng(0).integers(0, 1000, (3, ROWS))


@pytest.fixture(autouse=True)
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sample, "ROWS", SAMPLE)
    monkeypatch.setattr(passes, "CELLS", 20_000)
    monkeypatch.setattr(spool, "IN_MEMORY", 1000)


def rare(count, start=0):
    """A mask of so many rows outside the sample, spread over the table."""
    return np.isin(ROW, UNSAMPLED[1000 + start :: (len(UNSAMPLED) - 1100) // count][:count])


def spoilt(values, share):
    rng = np.random.default_rng(1)
    wrong = rng.random(ROWS) < share
    return values + wrong * rng.integers(1, 500, ROWS), int(wrong.sum())


def evidence(network, name="y"):
    concept = network.concepts[name]
    return concept["status"], concept["rows"], concept["exceptions"]


def fields(network):
    return network._graph.fields


def test_wrong_cells_that_the_sample_lacks_leave_a_rule_near():
    network = manylayer.learn({"a": A, "b": B, "y": A + B + rare(7) * (C + 1)}, "y")
    assert network.concepts["y"]["rule"] == "a + b"
    assert evidence(network) == ("near", ROWS, 7)


@pytest.mark.parametrize(("noise", "targets"), [(0, "y"), (0, None), (0.01, "y")])
def test_a_rare_branch_is_found(noise, targets):
    shop = np.where(rare(30), "staff", np.array(["north", "south"])[C % 2])
    y, wrong = spoilt(np.where(shop == "staff", 0, A + B), noise)
    network = manylayer.learn({"a": A, "b": B, "shop": shop, "y": y}, targets)
    assert set(network.concepts["y"]["parents"]) == {"a", "b", "shop"}
    assert evidence(network) == ("near" if noise else "exact", ROWS, wrong)


@pytest.mark.parametrize("noise", [0, 0.005])
def test_a_threshold_between_two_sampled_values_is_placed(noise):
    x = np.random.default_rng(2).permutation(ROWS) * 7 % 20_011
    wrong = np.random.default_rng(3).random(ROWS) < noise
    network = manylayer.learn({"x": x, "b": B, "y": (x >= 12_347) ^ wrong}, "y")
    assert network.predict({"x": [12_346, 12_347]})["y"].to_list() == [False, True]
    assert evidence(network)[1:] == (ROWS, wrong.sum())


def test_a_lookup_gains_the_keys_that_the_sample_lacks():
    item = A % 8
    item[rare(40)] = 8 + np.arange(40) // 2
    price = np.random.default_rng(4).integers(100, 9999, 28)
    network = manylayer.learn({"item": [f"p{k}" for k in item], "b": B, "y": price[item]}, "y")
    assert evidence(network) == ("exact", ROWS, 0)
    assert len(fields(network)["item"].labels) == 28


@pytest.mark.parametrize("targets", ["y", None])
def test_a_flag_that_the_sample_never_raises_gets_its_rule(targets):
    x = np.where(rare(40), 2000 + A, A)
    network = manylayer.learn({"x": x, "b": B, "y": x >= 2000}, targets)
    assert network.concepts["y"]["parents"] == ["x"]
    assert evidence(network) == ("exact", ROWS, 0)


def test_a_rare_random_flag_is_no_rule():
    table = {"a": A, "b": B, "y": rare(10)}
    network = manylayer.learn(table, "y")
    assert evidence(network) == ("unlearned", ROWS, 10)
    assert network.predict(table, proba=True)["P(y=True)"][0] < 0.01
    assert not manylayer.learn(table).concepts


def test_a_column_that_few_late_rows_state_is_learned():
    y = pl.Series(np.where(rare(60) & (ROW > 5000), A + B, np.nan), nan_to_null=True)
    pl.DataFrame({"a": A, "b": B, "y": y}).write_csv("data.csv", null_value="NA")
    assert evidence(manylayer.learn("data.csv", "y")) == ("exact", y.count(), 0)


def test_fields_are_those_of_the_whole_table(monkeypatch):
    late = rare(2)
    pl.DataFrame(
        {
            "cents": np.where(late, 1234.567, A),
            "count": np.where(late, 5, A % 2),
            "answer": np.where(ROW < 9000, np.array(["no", "yes"])[B % 2], "maybe"),
            "region": np.where(ROW > 15_000, "NA", np.array(["EU", "AS"])[C % 2]),
            "note": [f"text {row}" for row in ROW],
            "y": 2 * B,
            "b": B,
        }
    ).write_csv("data.csv")
    monkeypatch.setattr("manylayer.api.learn.without_hidden_labels", lambda graph: graph)
    long = manylayer.learn("data.csv", "y")
    monkeypatch.setattr(sample, "ROWS", ROWS)
    whole = manylayer.learn("data.csv", "y")
    assert (fields(long), long.concepts) == (fields(whole), whole.concepts)
    assert fields(long)["answer"].labels == ("maybe", "no", "yes")
    assert "note" not in long.inputs


@pytest.mark.parametrize("cells", [20_000, 10**6])
def test_a_stray_word_is_reported_with_its_row(cells, monkeypatch):
    monkeypatch.setattr(passes, "CELLS", cells)
    row = UNSAMPLED[-5]
    a = pl.Series(A).cast(pl.String).scatter(row, "oops")
    with pytest.warns(InputWarning, match=f"Column 'a', row {row + 1}: 'oops'") as caught:
        network = manylayer.learn({"a": a, "b": B, "y": A + B}, "y")
    assert len(caught) == 1
    assert evidence(network) == ("exact", ROWS - 1, 0)


@pytest.mark.parametrize("line", [5, 15_000])
def test_a_short_line_is_reported_once(line, tmp_path):
    lines = ["a,y,b", *(f"{a},{2 * a},{b}" for a, b in zip(A, B, strict=True))]
    lines[line - 1] = "1,2"
    (tmp_path / "data.csv").write_text("\n".join(lines))
    with pytest.warns(InputWarning, match=f"Line {line} of data.csv has 2 of 3") as caught:
        assert evidence(manylayer.learn("data.csv", "y")) == ("exact", ROWS, 0)
    assert len(caught) == 1


def test_labels_without_end_are_free_text(monkeypatch):
    monkeypatch.setattr(surveying, "MOST_LABELS", 1000)
    table = {"a": A, "note": [f"n{row}" if row % 2 else "none" for row in ROW], "y": 2 * A}
    assert manylayer.learn(table, "y").inputs == ("a",)
    assert manylayer.learn(table, "note").concepts["note"]["status"] == "unlearned"
    settings = {"size": {"rule": "length(note)"}}
    table["size"] = [len(note) for note in table["note"]]
    network = manylayer.learn(table, "size", settings=settings)
    assert (network.concepts["size"]["rows"], network.concepts["size"]["exceptions"]) == (ROWS, 0)


def test_text_is_verified_on_every_row_and_let_go_part_by_part(monkeypatch):
    name = [f"n{row}x" for row in ROW]
    code = np.where(rare(7), "?", np.char.upper(name))
    table = {"name": name, "note": [f"secret {row}" for row in ROW], "a": A, "code": code}
    most, code_of = [0], Scope.code

    def counting(scope, value):
        most[0] = max(most[0], len(scope._texts))
        assert not str(value).startswith("secret") or scope.rows < 4 * SAMPLE
        return code_of(scope, value)

    monkeypatch.setattr(Scope, "code", counting)
    settings = {"code": {"rule": "upper(name)"}}
    with pytest.warns(InputWarning, match="holds on 19,993 of 20,000 rows"):
        network = manylayer.learn(table | {"y": 2 * A + rare(40)}, "y", settings=settings)
    assert network.inputs == ("name", "a")
    assert network.evaluate(table)["exceptions"].to_list() == [7]
    assert most[0] < ROWS


def test_a_learned_rule_is_shown_the_text_of_the_rows_that_it_misses():
    names = read_table({"name": [f"n{row}" for row in ROW]}).infer("name", text=True)
    sizes = np.array([len(f"n{row}") for row in ROW]) + rare(3)
    columns = [names, size := Column(Field("size", Kind.NUMBER), sizes.astype(float))]
    population = sample.Population.of(columns, drawn := sample.fair_sample(columns, 0) & ~rare(3))
    shown = [Column(Field("name", Kind.TEXT, ("n0",)), np.zeros(drawn.sum())), size.take(drawn)]
    verifier = Verifier(shown, population, 0, no_progress)
    rule = replace(Concept.unlearned(size.field), rule=parse_rule("length(name)"))
    missed = verifier.columns_of(verifier.run({"size": rule})["size"].drawn())[0]
    assert set(missed.field.labels) == {f"n{row}" for row in ROW[rare(3)]}


def test_the_model_is_the_same_from_any_source_in_parts_of_any_size(tmp_path, monkeypatch):
    guess = A + np.random.default_rng(5).normal(0, 50, ROWS).round(1)
    shop = pl.Series(np.where(rare(30), "staff", "north")).scatter(ROW[::50], None)
    y = spoilt(np.where(rare(30), 0, A + B), 0.002)[0]
    frame = pl.DataFrame({"a": A, "b": B, "shop": shop, "y": y, "guess": guess})
    frame.write_csv("data.csv")
    frame.write_parquet("data.parquet")
    models = set()
    for source, cells in (("data.csv", 9000), ("data.parquet", 25_000), (frame.to_pandas(), 10**6)):
        monkeypatch.setattr(passes, "CELLS", cells)
        manylayer.learn(source, ["y", "guess"]).save("model.json")
        models.add((tmp_path / "model.json").read_text())
    network = FrontierLearner().fit(frame.drop("y", "guess"), frame["y", "guess"]).network_
    network.save("model.json")
    assert models == {(tmp_path / "model.json").read_text()}
    assert evidence(network, "guess")[:2] == ("statistical", ROWS)


def test_any_number_of_jobs_gives_the_same_model(tmp_path):
    table = pl.DataFrame({"a": A, "b": B, "y": A + B + rare(7), "z": A > B, "w": A * B})
    table.write_csv("data.csv")
    old = manylayer.learn("data.csv", ["y", "z"], ignore="w")
    old.update("data.csv", "w", n_jobs=2).save("python.json")
    assert main(["learn", "data.csv", "-ty", "-tz", "--ignore=w", "--jobs=2", "-omodel.json"]) == 0
    assert main(["update", "model.json", "data.csv", "-tw", "--jobs=1"]) == 0
    assert (tmp_path / "model.json").read_text() == (tmp_path / "python.json").read_text()
    with pytest.raises(InputError, match="The number of jobs must be 1 or more"):
        FrontierLearner(n_jobs=0).fit(table["a", "b"], table["y"])


def test_groups_are_held_out_in_the_sample():
    guess = A + np.random.default_rng(5).normal(0, 50, ROWS)
    table = {"who": [f"p{row // 2}" for row in ROW], "a": A, "y": guess}
    network = manylayer.learn(table, "y", group="who")
    assert network.inputs == ("a",)
    assert network.concepts["y"]["score"] == pytest.approx(0.97, abs=0.01)


def test_a_given_rule_is_counted_on_every_row_and_kept():
    table = {"a": A, "b": B, "y": np.where(rare(30), 0, A + B)}
    with pytest.warns(InputWarning, match="holds on 19,970 of 20,000 rows"):
        network = manylayer.learn(table, "y", settings={"y": {"rule": "a + b"}})
    assert evidence(network) == ("near", ROWS, 30)


def test_a_time_limit_spares_the_rounds_but_not_the_count(monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: np.inf))
    with pytest.warns(InputWarning, match="left no time to learn 'y' from the rows missed"):
        network = manylayer.learn({"a": A, "y": np.where(rare(30), -1, A)}, "y", time_limit=1e6)
    assert evidence(network) == ("near", ROWS, 30)


def test_update_builds_on_a_concept_that_the_table_lacks():
    old = manylayer.learn({"a": A[:99], "b": B[:99], "net": (A * B)[:99]}, "net")
    shop = np.where(rare(30), "staff", "north")
    table = {"a": A, "b": B, "shop": shop, "y": np.where(shop == "staff", 0, A * B + 7)}
    network = old.update(table, "y")
    assert set(network.concepts["y"]["parents"]) == {"net", "shop"}
    assert (evidence(network), evidence(network, "net")) == (("exact", ROWS, 0), ("exact", 99, 0))
    first = rare(3).argmax() + 1
    with pytest.warns(InputWarning, match=f"'net' in 3 of 20,000 rows, first in row {first}\\."):
        old.update({"a": A, "b": B, "net": A * B + rare(3)})


def test_the_command_counts_the_wrong_cells_of_every_row(capsys):
    pl.DataFrame({"a": A, "b": B, "y": A + B + rare(7) * (C + 1)}).write_csv("data.csv")
    assert main(["learn", "data.csv", "-t", "y"]) == 0
    out = capsys.readouterr().out
    assert "19,993 of 20,000 rows" in out
    assert "7 cells break a rule" in out


def test_a_doubtful_guess_is_told_once():
    labels = np.array(["1", "2", "3", "unknown"])[A % 4]
    with pytest.warns(InputWarning, match="'q' is read as labels, since 'unknown'") as caught:
        manylayer.learn({"q": labels, "b": B, "y": 2 * B}, targets="y")
    assert len(caught) == 1
