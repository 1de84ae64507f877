"""Reading a TOML file, such as settings or layers, within limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

from manylayer.errors import InputError
from manylayer.files import MB, read_at_most

LARGEST = 16 * MB

MOST_KEY_PARTS = 32
"""The most parts of a dotted key, since Python's reader takes memory as their square."""

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{MOST_KEY_PARTS}}}")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        content = read_at_most(path, LARGEST, "a TOML file")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        if _LONG_KEY.search(text := content.decode("utf-8-sig")):
            raise ValueError(f"a key has over {MOST_KEY_PARTS} parts")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        problem = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{path} is not TOML: {problem}. Correct the file.") from None
