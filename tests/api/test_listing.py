import pytest
from rich.cells import cell_len

from manylayer import Network
from manylayer.language.nodes import Const, Ref, parents, weighted
from manylayer.language.parser import parse_rule
from manylayer.listings.rules import listing
from manylayer.listings.wording import evidence_phrases, score_text
from manylayer.model.concept import Closest, Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind

PERFECT = Evidence(1000, 0, 1.0, 1.0, 0.0)


def concept(name, rule, status=Status.EXACT, evidence=PERFECT, **more):
    rule = parse_rule(rule) if isinstance(rule, str) else rule
    return Concept(Field(name, Kind.NUMBER), rule, status, evidence, **more)


def graph_of(*concepts, skipped=None):
    read = {name for one in concepts for name in parents(one.rule)}
    inputs = sorted(read - {one.name for one in concepts})
    return Graph([Field(name, Kind.NUMBER) for name in inputs], concepts, skipped)


def total_of(names):
    return weighted((1, Ref(name)) for name in names)


def lines_of(graph, width, **options):
    return ["".join(span.text for span in line) for line in listing(graph, width, **options)]


def test_rules_are_listed_by_layer_with_their_evidence():
    graph = graph_of(
        concept("delay", "start + elapsed - planned", Status.NEAR, Evidence(9270, 3, 1, 0.5, 0)),
        concept("elapsed", "taxi_out + air_time"),
        concept("fuel", "2.5*air_time", tolerance=0.005),
        concept("cost", total_of(f"surcharge_{i}" for i in range(6))),
        skipped={"id": "identifier", "tail number": "identifier"},
    )
    assert str(Network(graph)).splitlines() == [
        "4 columns are calculated by rules.",
        "",
        "layer 1  elapsed = taxi_out + air_time               exact  1,000 rows",
        "         fuel    = 2.5*air_time                      exact  1,000 rows",
        "                                                            within 0.005",
        "         cost                                        exact  1,000 rows",
        "           = surcharge_0 + surcharge_1 + surcharge_2 + surcharge_3 + surcharge_4",
        "               + surcharge_5",
        "",
        "layer 2  delay = start + elapsed - planned           near   9,267 of 9,270 rows",
        "                                                            R2 0.500 from inputs",
        "",
        "A near rule holds but for a few cells, which are probably wrong.",
        "Skipped (identifier): id, `tail number`.",
    ]


def test_a_model_without_concepts_says_so():
    assert str(Network(graph_of())) == "No column is calculated."


@pytest.mark.parametrize("brief", [False, True])
@pytest.mark.parametrize("width", [60, 80, 120])
def test_long_and_wide_names_stay_within_the_width(width, brief):
    names = [f"{i}. {'how often have you felt so ' * 6}?" for i in range(8)] + ["価格" * 40]
    guess = Evidence(500, 500, 0.8, 0.4, 0.0)
    graph = graph_of(
        *(concept(f"{name} {k}", total_of(names), Status.STATISTICAL, guess)
          for name in names for k in range(9)),
        skipped={"備考 " * 60: "identifier"},
    )  # fmt: skip
    assert max(map(cell_len, lines_of(graph, width, brief=brief))) <= width


def test_only_a_brief_listing_cuts_a_rule_and_it_says_so():
    rule = total_of(f"column_{i}" for i in range(200))
    graph = graph_of(concept("total", rule))
    whole, brief = lines_of(graph, 80), lines_of(graph, 80, brief=True)
    assert parse_rule("\n".join(whole[3:-1]).replace("=", "", 1)) == rule
    assert len(brief) < 20 < len(whole)
    assert "manylayer show" in brief[-1]


def test_what_came_closest_is_cut_to_a_line_and_only_show_gives_the_fills():
    closest = Closest("\x1b " + " + ".join(f"column_{i}" for i in range(12)), 1200, 150)
    graph = graph_of(concept("y", "2*a", Status.STATISTICAL, fills={"a": 1.5}, closest=closest))
    whole, brief = lines_of(graph, 80)[2:], lines_of(graph, 80, brief=True)[2:]
    assert whole[2].strip() == "if blank: a = 1.5"
    assert whole[3].strip().startswith("closest rule (1,050 of 1,200 rows): \\u001b column_0 + ")
    assert whole[5].endswith("column_11")
    assert (len(brief[2]), brief[2][-3:], brief[3]) == (80, "...", "")


def test_shortened_names_can_still_be_told_apart():
    start, end = "In a semester, how often have you", "because of the pressure of your studies?"
    names = [f"In a semester, how often {verb} {start} {end}" for verb in ("worried", "slept")]
    text = "\n".join(lines_of(graph_of(concept("total", total_of(names))), 80, brief=True))
    assert "how often worried" in text
    assert "how often slept" in text
    assert names[0] not in text


@pytest.mark.parametrize(
    ("status", "classes", "phrases"),
    [
        (Status.STATISTICAL, (0.0, 1.0), ["75.0%", "baseline 50.0%"]),
        (Status.STATISTICAL, (), ["R2 0.750", "baseline 0.500"]),
        (Status.UNLEARNED, (0.0, 1.0), ["baseline 50.0%"]),
    ],
)
def test_what_is_no_rule_is_shown_beside_its_baseline(status, classes, phrases):
    evidence = Evidence(100, 25, 0.75, 0.74, 0.5)
    assert evidence_phrases(concept("y", Const(0.0), status, evidence, classes=classes)) == phrases


def test_a_score_is_never_rounded_up_to_perfect():
    assert score_text(0.99999, "accuracy") == "99.9%"
    assert score_text(0.99999, "r2") == "0.999"
    assert score_text(-1.7e308, "r2") == "-1.7e+308"
