"""The README and the pages under docs/, taken apart into prose and fenced blocks."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]

_FENCE = re.compile(
    r"^(?:<!-- not run: (?P<excuse>.+) -->\n+)?"
    r'```(?P<language>\w*)(?: title="(?P<title>.+)")?\n(?P<text>(?s:.*?))^```$',
    re.MULTILINE,
)


class Block(NamedTuple):
    language: str
    text: str
    line: int
    title: str | None
    """The name of the file that the block shows."""
    excuse: str | None
    """Why it is not run."""


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page):
    text = read(page)
    for found in _FENCE.finditer(text):
        yield Block(**found.groupdict(), line=text.count("\n", 0, found.start("text")))


def prose(page):
    return _FENCE.sub("", read(page))
