"""What a report says, tested on its plain data, and the ways to ask for one."""

import shutil
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from graphs import columns, concept, graph_over

import manylayer
from manylayer.api.network import Network
from manylayer.cli import main
from manylayer.language.parser import parse_rule
from manylayer.model.concept import Closest, Odds
from manylayer.model.graph import Graph
from manylayer.report import plots
from manylayer.report.composing import MOST_CELLS, Report, compose
from manylayer.report.diagram import label
from manylayer.report.rules import MOST_LINES, marked_up
from manylayer.tables.table import read_table

SUMS = graph_over(
    columns(a=[1], b=[1], spare=[1]),
    concept("total", "a + b"),
    concept("guess", "2*total", odds=Odds(1, ()), closest=Closest("a * b", 98, 30)),
)


def sums(rows):
    a, b = np.random.default_rng(0).integers(0, 1000, (2, rows))
    return {"a": a, "b": b, "total": a + b, "guess": 2 * (a + b) + b % 7}


def page_of(cells, graph=SUMS, **options):
    return compose(graph, read_table(cells), "", **options)


def test_a_page_does_not_grow_with_the_table():
    def spoilt(rows):
        cells = sums(rows)
        cells["total"][::20] += 3
        return page_of(cells)

    small, large = spoilt(2_000), spoilt(200_000)
    wrong = large.verdict.wrong["total"]
    assert (wrong.cells, wrong.patterns[0]) == (10_000, "all 10,000 are 3 too high")
    assert [cell.row for cell in wrong.first] == list(range(1, 20 * MOST_CELLS, 20))
    html = Report(large).html
    assert len(html) < 1.02 * len(Report(small).html)
    assert "the first 50 of 10,000" in html
    assert "A random 500 of the 200,000 rows" in html


def test_a_plot_says_whether_its_rows_were_learned_from():
    def note(rows, **options):
        return page_of(sums(rows), **options).entries[1].fit_note

    assert "These are the rows that it learned from" in note(98, learned=True)
    assert "just as many rows" in note(98)
    assert "If it learned from any" in note(99)


def test_a_page_makes_do_with_the_columns_that_the_table_has():
    cells = sums(50)
    computed = page_of({name: cells[name] for name in ("a", "b", "guess")})
    assert computed.entries[1].fit == page_of(cells).entries[1].fit
    assert computed.verdict.unchecked == {"not in the table": ["total"]}
    assert "no cell breaks" not in Report(computed).html.lower()
    assert page_of({"guess": cells["guess"]}).entries[1].fit is None
    with pytest.raises(manylayer.InputError, match="none of the model's columns, which are 'a'"):
        page_of({"other": [1]})


def test_a_page_without_a_table_or_without_concepts():
    html = Network(SUMS).report().html
    assert "Closest rule (68 of 98 rows): a * b" in html
    assert "No table was given" in html
    assert compose(SUMS, None, "").unused == {"read by no rule": ["spare"]}
    empty = Network(Graph(SUMS.inputs.values(), []))
    assert "No column is calculated" in empty.report(sums(5)).html
    assert empty._repr_svg_() is None


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e7, 1e305])
@pytest.mark.parametrize("values", [[0, 0], [7, 7], [-3, 0, 11], [1e-9 + 1, 1]])
def test_any_numbers_fit_inside_the_axes(values, scale):
    plot = plots.scatter(np.array(values) * scale, np.array(values[::-1]) * scale)
    assert 2 <= len(plot.ticks) <= plots.TICKS + 2
    assert np.abs(np.array(plot.points) - 0.5).max() < 0.5 + 1e-6


def test_a_scatter_puts_the_prediction_across():
    plot = plots.scatter(np.array([0.0, 50_000]), np.array([10_000.0, 20_000]))
    assert sorted(plot.points) == [(0.2, 0.0), (0.4, 1.0)]
    assert list(plot.ticks.values()) == ["0", "10k", "20k", "30k", "40k", "50k"]


def test_confusion_counts_the_commonest_classes_and_pools_the_rest():
    rng = np.random.default_rng(0)
    actual, predicted = rng.choice(12, (2, 5000), p=np.arange(12, 0, -1) ** 2 / 650)
    plot = plots.confusion(*np.eye(12, dtype=bool)[[actual, predicted]], list("abcdefghijkl"))
    pairs = Counter(zip(actual.clip(max=8), predicted.clip(max=8), strict=True))
    assert (plot.labels, plot.pooled) == (list("abcdefgh"), True)
    assert plot.counts == [[pairs[row, column] for column in range(9)] for row in range(9)]


@pytest.mark.parametrize(("slope", "is_honest"), [(1, True), (3, False)])
def test_only_honest_odds_lie_on_the_diagonal(slope, is_honest):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 2, 20_000)
    cells = {"x": x, "y": rng.random(len(x)) < 1 / (1 + np.exp(-x))}
    unit = concept("y", "x >= 0", (False, True), odds=Odds(slope, (0, 0)))
    fit = page_of(cells, graph_over(columns(x=[1]), unit)).entries[0].fit
    assert fit.calibration.label == "True"
    assert all(abs(b.claimed - b.observed) < 0.04 for b in fit.calibration.bins) == is_honest
    assert fit.confusion.counts[1][0] == (cells["y"] & (x < 0)).sum()


def test_a_rule_keeps_its_text_up_to_a_limit():
    text = f'if `{"long name " * 12}` > -1 then "a  b" else c'
    rule = marked_up(parse_rule(text))
    assert parse_rule("".join(piece.text for piece in rule.pieces)) == parse_rule(text)
    assert [piece.column for piece in rule.pieces if piece.column] == ["long name " * 12, "c"]
    assert not any("\\" in piece.text for piece in rule.pieces)
    long = marked_up(parse_rule(" + ".join(f"column_{k}" for k in range(1000))))
    assert "".join(piece.text for piece in long.pieces).count("\n") == MOST_LINES - 1
    assert long.hidden_lines > MOST_LINES


def test_a_long_name_breaks_between_words_and_then_loses_its_middle():
    assert label("Process temperature [K]") == ["Process temperature", "[K]"]
    assert label("a" * 30 + "z" * 30) == ["a" * 22, "…" + "z" * 21]
    assert label("価" * 15) == ["価" * 11, "価" * 4]


def test_the_drawing_is_a_document_of_the_columns_that_take_part():
    titles = ElementTree.fromstring(Network(SUMS)._repr_svg_()).iterfind(".//{*}title")
    expected = {"a (input)", "b (input)", "total (exact)", "guess (statistical)"}
    assert {title.text for title in titles} == expected


def test_the_commands_write_a_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    read_table(sums(60)).write("sums.csv")
    assert main(["learn", "sums.csv", "-t", "total", "--report", "learned.html"]) == 0
    assert main(["report", "sums.model.json", "sums.csv", "-o", "again.html"]) == 0
    assert capsys.readouterr().out.endswith("Saved the report to again.html\n")
    html = manylayer.load("sums.model.json").report("sums.csv", title="sums.csv").html
    assert "no cell breaks a rule" in html
    assert {page.read_text("utf-8") for page in tmp_path.glob("*.html")} == {html}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("report model.json -o out.csv", "a report is a web page. End its name in .html."),
        ("report model.json -o model.json", "it is the model or the table. Choose another name."),
        ("learn none.csv -o out.html --report out.html", "it is the model or the table."),
        ("learn none.csv --report no/out.html", "its folder does not exist."),
    ],
)
def test_a_bad_path_is_refused_first(line, problem, orders_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(orders_model, "model.json")
    assert main(line.split()) == 2
    assert problem in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]
