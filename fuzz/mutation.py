"""Changing an input a word at a time, which gets further into a parser than changing bytes does."""

import random
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from manylayer.errors import InputError, InputWarning

NUMBERS = ["0", "1", "-1", "2", "7", "0.5", "400", "1e308", "-1e308", "5e-324", "9" * 18, "9" * 400]
JSON = [*NUMBERS, "null", "true", "false", '""', '"x"', "[]", "{}", "[0]", '["x"]', r"\u0000"]

_WORD = re.compile(
    rb'\\"[^"\\]*\\"|"[\w ?/]*"|\[\s*\]|-?\d[\d.e+-]*|\w+|[=!<>-][=>]|\s+|.', re.DOTALL
)


def mutated(data: bytes, words: Sequence[str], rng: random.Random) -> bytes:
    """The data with a word replaced, mostly by one of its own sort, or a run dropped or copied."""
    parts = _WORD.findall(data) or [b""]
    at = rng.choice([k for k, part in enumerate(parts) if part not in b"{}[]:,"] or [0])
    while at and parts[at].isspace():
        at -= 1
    others = [word.encode() for word in words] if rng.random() < 0.6 else parts
    alike = [other for other in others if _sort(other) == _sort(parts[at])]
    length, source = rng.randrange(1, 8), rng.randrange(len(parts))
    match rng.randrange(10):
        case 0:
            del parts[at : at + length]
        case 1:
            parts[at:at] = parts[source : source + length]
        case 2 | 3:
            parts[at] = rng.choice(others)
        case _:
            parts[at] = rng.choice(alike or others)
    return b"".join(parts)


def survives(harness: ModuleType, data: bytes, folder: Path) -> bool:
    """Whether the data was accepted. Anything but that or a refusal in one line is raised."""
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", InputWarning)
        try:
            harness.check(data, folder)
        except InputError as error:
            assert len(str(error).split("\n")) == 1, error
            return False
    return True


def _sort(word: bytes) -> bytes:
    if re.match(rb"-?\d", word):
        return b"0"
    return b"a" if word[:1].isalpha() else word[:1] if word[:1] in b'"\\[' else b"+"
