"""Runs one harness under Atheris: `python fuzz/run.py rules -max_total_time=30`.

A harness is a module `fuzz_NAME.py` beside this one, with

- `SEEDS`, some valid inputs as bytes;
- `WORDS`, what is worth putting in place of a word of theirs;
- `check(data, folder)`, which may raise `InputError` and nothing else. It may write in the folder.

`make fuzz` runs every harness, and tests/test_fuzz.py gives each a few seeded mutations. What is
found is kept in build/fuzz; to see it again, give its path after the name.
"""

import random
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris
from mutation import mutated, survives

LIMITS = ["-timeout=20", "-rss_limit_mb=2000", "-max_len=20000", "-print_funcs=0"]


def main(name: str, *options: str) -> None:
    with atheris.instrument_imports(include=["manylayer"]):
        harness = import_module(f"fuzz_{name}")
    corpus = Path("build", "fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(harness.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)

    def mutate(data: bytes, longest: int, seed: int) -> bytes:
        if seed % 4:
            return mutated(data, harness.WORDS, random.Random(seed))[:longest]
        return atheris.Mutate(data, longest)

    inputs = [] if any(Path(option).is_file() for option in options) else [str(corpus)]
    arguments = [sys.argv[0], *LIMITS, f"-artifact_prefix={corpus}-", *options, *inputs]
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(
            arguments, lambda data: survives(harness, data, Path(folder)), custom_mutator=mutate
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
