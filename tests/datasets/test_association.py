import numpy as np
import pytest

from manylayer import datasets
from manylayer.cli import main
from manylayer.errors import InputError
from manylayer.online.layers import plan_of
from manylayer.training.layers_file import read_layers


@pytest.mark.parametrize(
    ("values", "code", "width"),
    [(10, "block", 5), (7, "block", 3), (2, "block", 1), (10, "local", 1)],
)
def test_a_value_turns_on_a_run_of_units_that_starts_at_its_own(values, code, width):
    for row in datasets.tuples(50, order=3, values=values, code=code).table.rows(named=True):
        for i in range(3):
            (value,) = (v for v in range(values) if row[f"in_{i}_{v}"])
            on = {unit for unit in range(values) if row[f"out_{i}_{unit}"]}
            assert on == {(value + step) % values for step in range(width)}


def test_all_tuples_are_about_as_likely():
    counts = datasets.tuples(20_000, order=2).X.group_by("*").len()["len"].to_numpy()
    assert len(counts) == 100
    assert np.abs(counts - 200.0).max() < 4 * np.sqrt(200)


def test_an_output_is_on_when_any_of_its_parents_is():
    data = datasets.tuples(200)
    (layer,) = data.curriculum
    assert tuple(layer) == data.targets
    for name, parents in layer.items():
        assert data.table.select(parents).sum_horizontal().equals(data.table[name])


def test_the_seed_fixes_the_table():
    table = datasets.tuples(51, seed=1).table
    assert table.equals(datasets.tuples(51, seed=1).table)
    assert not table.equals(datasets.tuples(51, seed=2).table)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 0}, "order must be at least 1, not 0"),
        ({"values": 1}, "values must be at least 2, not 1"),
        ({"code": "gray"}, "code must be 'local' or 'block', not 'gray'"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        datasets.tuples(**settings)


def test_the_command_writes_the_table_and_its_layer(tmp_path):
    table, layers = tmp_path / "tuples.csv", tmp_path / "tuples.toml"
    assert main(["dataset", "tuples", "--rows=20", f"-o{table}", f"--layers={layers}"]) == 0
    expected = datasets.tuples(20)
    assert table.read_text() == expected.table.write_csv()
    assert read_layers(layers) == plan_of(expected.curriculum)
