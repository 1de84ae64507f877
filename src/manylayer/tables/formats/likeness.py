"""What cells look like before any is typed, and whether a first row looks like those below it."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from manylayer.tables.cells.texts import BLANK_WORDS

Texts = Sequence[str]

_FIGURE = re.compile(r"[-+−(]?[$€£¥₹]? ?\.?\d[\d.,:/' -]*(?:T\d[\d.:+Z-]*|[eE][-+]?\d+)?[%)]?")
_WORD = re.compile(r"[^\W\d]|[$€£¥₹%°]")
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")
_LEAST_SERIES = 6
"""The fewest figures that are hardly ever in order by chance."""


def is_figure(text: str) -> bool:
    """Whether a trimmed text looks like a number, a date or a time, in any notation."""
    return bool(_FIGURE.fullmatch(text))


def is_word(text: str) -> bool:
    """Whether a trimmed text could be a name or a unit, unlike a figure, a blank or an error."""
    if is_figure(text) or text.lower() in BLANK_WORDS or _FAILED_FORMULA.fullmatch(text):
        return False
    return bool(_WORD.search(text))


def is_year(text: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|20)\d\d(?:\.0)?", text))


def is_data(rows: Sequence[Texts]) -> bool:
    """Whether the first of these rows is one like the others, rather than their header.

    Its labels recur below it, or its figures are like those below them. Names may be figures too,
    such as years or wavelengths, but those form a series.
    """
    first, others = rows[0], [row for row in rows[1:] if row != rows[0]]
    under = [list(filter(None, cells)) for cells in zip_longest(*others, fillvalue="")]
    columns = [(text, cells) for text, cells in zip(first, under, strict=False) if text and cells]
    labels = [text in cells for text, cells in columns if not is_figure(text)]
    figures = [(text, cells) for text, cells in columns if is_figure(text)]
    if len(labels) > 1 and 2 * sum(labels) > len(labels):
        return True
    texts = [text for text, _ in figures]
    if not figures or _is_series(texts, rows):
        return False
    fits = sum(_is_like(text, cells) for text, cells in figures)
    has_fractions = sum(map(_is_fraction, texts)) > 1 and not _in_order(texts)
    return has_fractions or (2 * fits > len(figures) and 4 * (fits + sum(labels)) >= len(columns))


def _is_series(figures: Texts, rows: Sequence[Texts]) -> bool:
    """Whether the first row's figures are years, or are in order, as the other rows' are not."""
    below = [list(filter(is_figure, row)) for row in rows[1:]]
    if all(map(is_year, figures)):
        return not all(is_year(cell) for row in below for cell in row)
    sizes = list(map(_size, figures))
    if len(sizes) > 2 and sizes == list(range(len(sizes))):  # as pandas names columns
        return True
    is_even = len({round(b - a, 9) for a, b in pairwise(sizes)}) == 1
    if not _in_order(figures) or len(sizes) < (4 if is_even else _LEAST_SERIES):
        return False
    return is_even or 2 * sum(map(_in_order, below)) < len(below)


def _in_order(figures: Texts) -> bool:
    steps = [b - a for a, b in pairwise(map(_size, figures))]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _is_like(text: str, cells: Texts) -> bool:
    """Whether a figure is written as those below it are, and is not far outside their range."""
    sizes = [_size(cell) for cell in cells if is_figure(cell) and _marks(cell) == _marks(text)]
    if 2 * len(sizes) <= len(cells):
        return False
    low, high = min(sizes), max(sizes)
    leeway = max(high - low, abs(high) / len(sizes))
    return low - leeway <= _size(text) <= high + leeway


def _is_fraction(figure: str) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+", figure))


def _marks(figure: str) -> set[str]:
    """The signs that make it a date, a time or a percentage."""
    return set(re.findall(r"(?<=\d)[-/:%]", figure))


def _size(figure: str) -> float:
    """A figure's value, near enough to compare it with others that are written alike."""
    digits = re.sub(r"[^\d.]", "", re.sub(r",(?=\d\d?\D*$)", ".", figure[:40]))
    whole, _, fraction = digits.partition(".")
    size = float(f"0{whole}.{fraction.replace('.', '')}")
    return -size if figure[0] in "-−(" else size
