"""Every harness in fuzz/, on its seeds and on a few seeded changes to them."""

import random
from importlib import import_module
from pathlib import Path

import mutation
import pytest

pytestmark = pytest.mark.long

HARNESSES = sorted(path.stem for path in Path(mutation.__file__).parent.glob("fuzz_*.py"))
CHANGES = {
    "fuzz_rules": 600,
    "fuzz_cells": 30,
    "fuzz_arff": 60,
    "fuzz_delimited": 40,
    "fuzz_checkpoints": 12,
    "fuzz_models": 60,
}


@pytest.mark.parametrize("name", HARNESSES)
def test_an_input_is_used_or_refused_in_one_line(name, tmp_path):
    harness, rng = import_module(name), random.Random(0)
    assert all(mutation.survives(harness, seed, tmp_path) for seed in harness.SEEDS)
    seeds = rng.choices(harness.SEEDS, k=CHANGES.get(name, 120))
    changed = [mutation.mutated(seed, harness.WORDS, rng) for seed in seeds]
    assert sum(mutation.survives(harness, data, tmp_path) for data in changed)
