"""What docs/limits.md says of models, rules, settings and checkpoints."""

import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from engines import Engine, module
from graphs import columns, concept, graph_over

import manylayer
from manylayer.api.network import Network
from manylayer.cli import main
from manylayer.errors import InputError
from manylayer.export.python import to_python
from manylayer.language import parser, tokens
from manylayer.language.parser import parse_rule
from manylayer.model import model_file
from manylayer.report.diagram import draw
from manylayer.training import toml_file
from manylayer.training.settings import read_settings
from manylayer.training.streams import archive, checkpoint
from manylayer.training.streams.stream import StreamOptions

STL = Path(__file__).parent / "formats" / "format_1.stl.checkpoint"


def network(*rules):
    """Concepts c0, c1 and so on over the input x. In a rule, `{}` is the concept before."""
    names = ["x", *(f"c{k}" for k in range(len(rules)))]
    concepts = [concept(names[k + 1], rule.format(names[k])) for k, rule in enumerate(rules)]
    return Network(graph_over(columns(x=[1]), *concepts))


def nested(form, times):
    rule = "x"
    for _ in range(times):
        rule = form.format(rule)
    return rule


@pytest.mark.long
def test_a_network_deeper_than_the_stack(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    depth = sys.getrecursionlimit() + 200
    last = f"c{depth - 1}"
    network(*["{} + x"] * depth).save("model.json")
    Path("data.csv").write_text(f"x,{last}\n2,{2 * depth + 2}\n1,0\n")
    deep = manylayer.load("model.json")
    assert deep.predict("data.csv")[last].to_list() == [2 * depth + 2, depth + 1]
    absent = [f"c{k}" for k in range(depth - 1)]
    assert deep.check("data.csv", ignore=absent).select("row", "column").rows() == [(2, last)]
    assert f"layer {depth}  {last} = " in str(deep)
    assert module(to_python(deep._graph))["predict"]({"x": 1})[last] == depth + 1
    assert len(deep.report().html) < 2000 * depth
    assert main(["explain", "model.json", "data.csv", "--row", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert any(line.endswith(f"({depth - 1}) c0 = 4") for line in lines)
    assert max(map(len, lines)) < 200
    with pytest.raises(
        InputError, match=f"needs {depth + 2:,} steps, and DuckDB takes at most 900."
    ):
        deep.to_sql()


def test_the_wires_of_a_crowded_drawing_go_directly():
    bends = [
        max(wire.path.count("C") for wire in draw(network(*["{} + x"] * depth)._graph).wires)
        for depth in (10, 300)
    ]
    assert bends == [10, 1]


@pytest.mark.parametrize("form", ["abs({})", "fill({}, 1)", "{} * x", "min({}, x)"])
def test_the_deepest_rule_works_everywhere(form, tmp_path):
    network(nested(form, parser.MOST_LEVELS - 1)).save(tmp_path / "model.json")
    deep = manylayer.load(tmp_path / "model.json")
    assert deep.predict({"x": [1]})["c0"].to_list() == [1]
    assert deep.explain({"x": [1]}, 1)["value"][0] == "1"
    assert module(to_python(deep._graph))["predict"]({"x": 1})["c0"] == 1
    (engine := Engine("sqlite")).load([{"x": 1}])
    assert engine.query(deep.to_sql(dialect="sqlite")) == [{"x": 1, "c0": 1}]
    engine.connection.close()
    assert "NOT RUN" in deep.to_sql(dialect="bigquery")


@pytest.mark.parametrize(
    ("rules", "dialect", "message"),
    [
        (["x + 1"] * 1700, "postgres", "1,702 columns, and PostgreSQL takes at most 1,664."),
        ([" + ".join(["x"] * 901)], "duckdb", "901 terms in a row, and DuckDB takes at most 900."),
        ([f"max({'x, ' * 127}1)"], "sqlite", "128 arguments to a function, and SQLite takes"),
    ],
    ids=["columns", "terms", "arguments"],
)
def test_sql_that_an_engine_would_refuse_is_refused(rules, dialect, message):
    with pytest.raises(InputError, match=message):
        network(*rules).to_sql(dialect=dialect)


def test_python_that_would_not_compile_is_refused():
    with pytest.raises(InputError, match="too long or too deep for Python to compile"):
        to_python(network(nested("count({}, x)", 70))._graph)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("x + " * 50 + "x", "has over 100 words and signs"),
        (f"lookup({'x, ' * 32}x: else 1)", "a lookup takes at most 32 keys"),
        (nested("0 < ({}) < 1", 6), "nests too many ranges"),
    ],
    ids=["length", "keys", "ranges"],
)
def test_a_rule_past_a_limit_is_refused(rule, message, monkeypatch):
    monkeypatch.setattr(tokens, "MOST_TOKENS", 100)
    with pytest.raises(InputError, match=message):
        parse_rule(rule)


def test_a_rule_that_could_not_be_saved_is_refused_when_it_is_given():
    """Printing adds brackets round an `and` inside an `or`, and they count towards the depth."""
    saved = 0
    for times in range(10, 40):
        try:
            rule = parse_rule(nested("x or x and abs({})", times))
        except InputError:
            continue
        saved += bool(model_file.encoded(graph_over(columns(x=[1]), concept("y", rule))))
    assert 5 < saved < 30


def test_a_model_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    network("x").save(tmp_path / "model.json")
    monkeypatch.setattr(model_file, "LARGEST", 100)
    with pytest.raises(InputError, match="model.json is over 0 MB, the most for a model."):
        manylayer.load(tmp_path / "model.json")
    with pytest.raises(InputError, match="The model cannot be saved. It is over 0 MB"):
        network("x").save(tmp_path / "model.json")


def test_a_long_cycle_is_named_in_a_short_line(tmp_path):
    content = model_file.encoded(network("x + 1", *["{} + 1"] * 500)._graph)
    (tmp_path / "model.json").write_bytes(content.replace(b'"x + 1"', b'"c500"'))
    with pytest.raises(InputError, match="The rules form a cycle: 'c") as caught:
        manylayer.load(tmp_path / "model.json")
    assert len(str(caught.value)) < 600


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" " * (toml_file.LARGEST + 1), "is over 16 MB, the most for a TOML file."),
        ("a." * 40 + "a = 1", "is not TOML: a key has over 32 parts."),
        ("a = " + "[" * 5000, "is not TOML: it nests too deeply."),
    ],
    ids=["size", "key", "nesting"],
)
def test_settings_past_a_limit_are_refused(content, message, tmp_path):
    (tmp_path / "settings.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "settings.toml")


def refusal_of(path):
    """Why a checkpoint does not open, having used little memory to find out."""
    options = StreamOptions(("band", "both", "sum"), ("id",), "stl", seed=7)
    checkpoint.load(STL, options)
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            checkpoint.load(path, options)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    return str(caught.value)


@pytest.mark.parametrize(
    ("method", "declared", "message"),
    [
        (zipfile.ZIP_DEFLATED, archive.LARGEST + 1, "it would unpack to over 1,000 MB"),
        (zipfile.ZIP_DEFLATED, archive.LARGEST, "it is packed more tightly than a checkpoint"),
        (zipfile.ZIP_DEFLATED, 100, "Bad CRC-32"),
        (zipfile.ZIP_BZIP2, 100, "it is compressed in an unknown way"),
    ],
)
def test_a_checkpoint_that_unpacks_to_too_much_is_refused(method, declared, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb", "w", method) as bomb:
        bomb.writestr("checkpoint.json", bytes(10_000_000))
        bomb.getinfo("checkpoint.json").file_size = declared
    assert message in refusal_of(tmp_path / "bomb")


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("recent.npy", lambda old: old.replace(b"4096), }     ", b"409600000), }"), "wrong shape"),
        ("recent.npy", lambda old: old[:200], "its arrays are too small for its columns"),
        ("order.npy", lambda old: old[:9], "its array 'order' has no header"),
        ("sources.npy", lambda old: old[:-1] + b"\x01", "its arrays do not fit its columns"),
        ("checkpoint.json", lambda old: old.replace(b',"N"]', b',"Q"]'), "and its columns differ"),
    ],
)
def test_arrays_are_checked_before_compiled_code_sees_them(member, change, message, tmp_path):
    members = archive.read_archive(STL)
    archive.write_archive(tmp_path / "changed", members | {member: change(members[member])})
    assert message in refusal_of(tmp_path / "changed")


def test_a_checkpoint_too_large_to_open_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST", 2)
    with pytest.raises(InputError, match="it would unpack to over 0 MB. Leave columns out"):
        archive.write_archive(tmp_path / "checkpoint", {"member": b"abc"})
