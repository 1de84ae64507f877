"""The curriculum: against a slow twin, on the paper's domains, and from the command line."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import manylayer
from manylayer import Curriculum, InputError, InputWarning, datasets
from manylayer.cli import main
from manylayer.online import state, units

DECK = datasets.cards()
COMPLETE = [list(layer) for layer in DECK.curriculum]
RINGS = datasets.clumps(200, bits=6)
A, B = np.random.default_rng(0).integers(20, size=(2, 300))
AB = pl.DataFrame({"a": A, "b": B})


def parents(model):
    return {name: set(concept["parents"]) for name, concept in model.network_.concepts.items()}


@pytest.mark.filterwarnings("ignore:.*the curriculum did not learn")
@parametrize_with_checks([Curriculum(max_epochs=20)])
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


def test_it_compiles_the_kernels_for_the_record_that_stl_gives_them():
    """Or else STL, compiled after it in one process, would get a warning from Numba."""
    Curriculum().fit(AB, pl.DataFrame({"large": A > 9, "total": A + B}))
    for kernel in (units.train_threshold, units.train_linear):
        assert {signature[2].dtype for signature in kernel.signatures} == {state.TRAINEE}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("layers", "connections"), [(DECK.curriculum, 97), (COMPLETE, 527)])
def test_cards_are_learned_on_every_pair(layers, connections, seed):
    model = Curriculum(layers, random_state=seed).fit(DECK.X, DECK.y)
    assert_frame_equal(model.predict(DECK.X), DECK.y)
    assert (len(model.epochs_), model.n_connections_, model.unlearned_) == (6, connections, [])


@pytest.mark.parametrize("domain", [DECK, RINGS, datasets.combined()])
def test_a_domains_curriculum_gives_its_wiring(domain):
    model = Curriculum(domain.curriculum).fit(domain.X, domain.y)
    given = {name: set(reads) for layer in domain.curriculum for name, reads in layer.items()}
    assert parents(model) == given
    assert model.score(domain.X, domain.y) == 1


def slow_epochs(table, layers, seed):
    """Section 5.1, an example at a time, with each unit reading the outputs of those below."""
    rng, epochs = np.random.default_rng(seed), []
    values = {name: table[name].to_numpy() for name in table.columns}
    scales = {name: column.max() for name, column in values.items() if column.max() > 1}
    signals = {name: values[name] / scales[name] for name in ("c1", "c2")}
    for layer in layers:
        epochs.append(0)
        for name, reads in layer.items():
            rows = np.column_stack(
                [np.ones(len(table)), *(signals[s] for s in signals if s in reads)]
            )
            weights, passes, mistakes = rng.uniform(-0.05, 0.05, 1 + len(reads)), 0, True
            while mistakes:
                passes, mistakes = passes + 1, 0
                for x, target in zip(rows, values[name], strict=True):
                    if name in scales:
                        error = target - weights @ x
                        mistakes += abs(error) >= 0.5
                        weights += 0.1 * error * x
                    elif (weights @ x > 0) != target:
                        mistakes += 1
                        weights += 0.1 * (2 * target - 1) * x
            nets = rows @ weights
            signals[name] = nets.round() / scales[name] if name in scales else np.sign(nets)
            epochs[-1] = max(epochs[-1], passes)
    return epochs


def test_the_epochs_are_those_of_a_slow_twin():
    few = datasets.cards(300)
    model = Curriculum(few.curriculum, shuffle=False, cap_step=False, random_state=4)
    assert model.fit(few.X, few.y).epochs_ == slow_epochs(few.table, few.curriculum, 4)
    assert max(model.epochs_) > 10


def test_a_warm_start_trains_only_what_is_new():
    new = ("bank_stackable", "suits_identical", "both_")
    old = [{c: p for c, p in layer.items() if not c.startswith(new)} for layer in DECK.curriculum]
    model = Curriculum(old, warm_start=True)
    before = model.fit(DECK.X, DECK.y.select(c for layer in old for c in layer)).network_.concepts
    model.set_params(layers=DECK.curriculum, random_state=1).fit(DECK.X, DECK.y)
    assert [epochs > 0 for epochs in model.epochs_] == [False, False, True, True, False, True]
    assert len(model.network_.concepts) == len(before) + 6
    assert all(model.network_.concepts[name] == concept for name, concept in before.items())
    assert model.score(DECK.X, DECK.y) == 1


def test_a_warm_start_retrains_a_unit_that_is_no_longer_right_or_allowed():
    y = pl.DataFrame({"p": A > 5, "q": B > 5, "r": A > 12})
    model = Curriculum(warm_start=True).fit(AB, y)
    model.set_params(layers=["p", "q", {"r": "a"}]).fit(AB, y.with_columns(q=B < 9))
    assert [epochs > 0 for epochs in model.epochs_] == [False, True, True]
    assert parents(model)["r"] == {"a"}


def test_what_cannot_be_learned_is_named_and_read_only_on_request():
    odd = A % 2 == 1
    y = pl.DataFrame({"odd": odd, "high": B > 9, "both": odd & (B > 9)})
    model = Curriculum(["odd", "high", {"both": ["odd", "high"]}], max_epochs=200)
    with pytest.warns(InputWarning, match="Within 200 epochs, the curriculum did not learn 'odd'."):
        model.fit(AB, y)
    assert (model.unlearned_, model.epochs_[0]) == (["odd"], 200)
    assert "odd" not in parents(model)["high"]
    assert model.network_.concepts["both"]["rule"] == "odd and high"


def test_numbers_categories_and_blanks():
    band = np.array(["low", "mid", "top"])[A // 7]
    y = pl.DataFrame({"price": 1.25 * A + B, "band": band, "mid": band == "mid", "big": A > 9})
    rows = pl.int_range(pl.len())
    gappy = y.select(pl.when(rows % 4 != k).then(name) for k, name in enumerate(y.columns))
    layers = [["price"], {"band": "a"}, {"mid": "band", "big": "*"}]
    with pytest.warns(InputWarning, match="did not learn 'mid'"):
        Curriculum([*layers[:2], {"mid": "a", "big": "a"}], max_epochs=2000).fit(AB, gappy)
    assert_frame_equal(Curriculum(layers).fit(AB, gappy).predict(AB), y)


def test_a_learned_concept_is_computed_where_it_is_not_stated():
    first = pl.int_range(pl.len()) < 100
    y = RINGS.y.select(pl.when(first).then(pl.col("^edge.*$")), pl.when(~first).then("two_clumps"))
    model = Curriculum(RINGS.curriculum).fit(RINGS.X, y)
    assert model.score(RINGS.X, RINGS.y) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": "edge_*"}, "The layers must be a list"),
        ({"layers": [["edge_*"], []]}, "Layer 2 must be one or more columns' names, not []."),
        ({"layers": [{"edge_*": 3}]}, "The parents of 'edge_*' must be one or more columns' names"),
        ({"layers": ["edge_*"]}, "No layer teaches 'two_clumps'. Give every target a layer."),
        ({"layers": ["edge_*", "*"]}, "The layers name 'edge_0' twice. Give it one place."),
        ({"layers": ["edge_*", "two_clump"]}, "no target 'two_clump'. Did you mean 'two_clumps'?"),
        ({"layers": [{"*": "bit0"}]}, "no column 'bit0'. Did you mean 'bit_0'?"),
        ({"layers": [{"*": "two*"}]}, "cannot read 'two_clumps' (not in an earlier layer)"),
        ({"max_epochs": 0}, "max_epochs must be a whole number, 1 or more, not 0."),
        ({"max_epochs": 1e3}, "max_epochs must be a whole number, 1 or more, not 1000.0."),
        ({"linear_step": -1}, "linear_step must be a number above 0"),
    ],
)
def test_a_bad_curriculum_is_refused(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Curriculum(**settings).fit(RINGS.X, RINGS.y)


LEARN = "learn rings.csv --learner curriculum --layers rings.toml"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in a folder that holds rings.csv and rings.toml."""
    monkeypatch.chdir(tmp_path)
    assert main(["dataset", "clumps", "-o", "rings.csv", "--layers", "rings.toml"]) == 0
    capsys.readouterr()
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize("text", [None, 'layers = [["edge_*"], {two_clumps = "edge_*"}]'])
def test_the_command_learns_from_a_file(run, text):
    if text:
        Path("rings.toml").write_text(text)
    status, out, err = run(LEARN)
    assert (status, err) == (0, "")
    assert re.search(r"Epochs for each layer taught: \d+, \d+\n", out)
    concepts = manylayer.load("rings.model.json").concepts
    assert {concept["status"] for concept in concepts.values()} == {"exact"}
    assert set(concepts["two_clumps"]["parents"]) == {f"edge_{i}" for i in range(25)}


def test_the_time_limit_leaves_each_unit_one_epoch(run):
    status, out, err = run(f"{LEARN} --time-limit 1e-9")
    assert status == 0
    assert "Epochs for each layer taught: 1, 1\n" in out
    assert "Within the time limit, the curriculum did not learn" in err


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("learn rings.csv --learner curriculum", None, "go together. Give both."),
        ("learn rings.csv --layers rings.toml", None, "go together. Give both."),
        (f"{LEARN}x", None, "Cannot read rings.tomlx: No such file"),
        (f"{LEARN} -o rings.toml", None, "would replace an input"),
        (f"{LEARN} --ignore bit_1", None, "'edge_0' cannot read 'bit_1' (ignored)"),
        (LEARN, b"layers = [edge_0]", "rings.toml is not TOML: Invalid value (at line 1"),
        (LEARN, b"\xff\xfe", "rings.toml is not TOML"),
        (LEARN, b"[[layer]]", "rings.toml must hold layers and nothing else."),
        (LEARN, b'layers = ["edgy_0"]', "no column 'edgy_0'. Did you mean 'edge_0'?"),
        ("dataset cards -o rings.csv --layers rings.csv", None, "End its name in .toml."),
    ],
)
def test_the_command_refuses_in_one_line(run, line, text, message):
    if text:
        Path("rings.toml").write_bytes(text)
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("rings.model.json").exists()
