"""Text. Each meaning takes one row's values, and is run once for each distinct row.

Positions count characters from 1. Empty text is a value within a rule, and a blank in a cell.
"""

import math
import re

from manylayer.language.operators.operator import FLAG, NUMBER, TEXT, Operator

LONGEST = 1_000_000
"""Longer text is a blank, so that no rule can fill the memory."""

WIDEST_PAD = 255
TEXT_DECIMALS = 6


def _count(number: float, least: int = 0) -> int:
    """A length or a position. Raises `ValueError` if there can be none such."""
    if not least <= number <= LONGEST:
        raise ValueError(number)
    return math.floor(number)


def _right(text: str, length: float) -> str:
    return text[max(len(text) - _count(length), 0) :]


def _mid(text: str, start: float, length: float) -> str:
    return text[_count(start, least=1) - 1 :][: _count(length)]


def _find(text: str, part: str) -> int | None:
    return text.index(part) + 1 if part else None


def _before(text: str, mark: str) -> str | None:
    return text[: text.index(mark)] if mark else None


def _after(text: str, mark: str) -> str | None:
    return text[text.index(mark) + len(mark) :] if mark else None


def _after_last(text: str, mark: str) -> str | None:
    return text[text.rindex(mark) + len(mark) :] if mark else None


def _replace(text: str, old: str, new: str) -> str:
    _count(text.count(old) * len(new))
    return text.replace(old, new) if old else text


def _trim(text: str) -> str:
    return " ".join(filter(None, text.split(" ")))


def _pad(text: str, width: float) -> str | None:
    return text.rjust(_count(width), "0") if width <= WIDEST_PAD else None


def _text(number: float) -> str | None:
    """Plain digits, without the zeros that would end a fraction."""
    size, scale = abs(number), 10**TEXT_DECIMALS
    if size >= 1e15:
        return None
    carry, fraction = divmod(math.floor((size - math.floor(size)) * scale + 0.5), scale)
    digits = f"{math.floor(size) + carry}.{fraction:0{TEXT_DECIMALS}}".rstrip("0").rstrip(".")
    return "-" + digits if number < 0 and digits != "0" else digits


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", text) else None


OPERATORS = [
    Operator("concat", (TEXT,), TEXT, lambda *texts: "".join(texts), bits=2, repeats=True),
    Operator("upper", (TEXT,), TEXT, str.upper, bits=3),
    Operator("lower", (TEXT,), TEXT, str.lower, bits=3),
    Operator("proper", (TEXT,), TEXT, str.title, bits=4),
    Operator("trim", (TEXT,), TEXT, _trim, bits=4),
    Operator("left", (TEXT, NUMBER), TEXT, lambda text, length: text[: _count(length)], bits=3),
    Operator("right", (TEXT, NUMBER), TEXT, _right, bits=3),
    Operator("mid", (TEXT, NUMBER, NUMBER), TEXT, _mid, bits=4),
    Operator("before", (TEXT, TEXT), TEXT, _before, bits=3),
    Operator("after", (TEXT, TEXT), TEXT, _after, bits=3),
    Operator("after_last", (TEXT, TEXT), TEXT, _after_last, bits=5),
    Operator("replace", (TEXT, TEXT, TEXT), TEXT, _replace, bits=5),
    Operator("pad", (TEXT, NUMBER), TEXT, _pad, bits=4),
    Operator("length", (TEXT,), NUMBER, len, bits=4),
    Operator("contains", (TEXT, TEXT), FLAG, lambda text, part: part in text, bits=4),
    Operator("find", (TEXT, TEXT), NUMBER, _find, bits=5),
    Operator("text", (NUMBER,), TEXT, _text, bits=2),
    Operator("number", (TEXT,), NUMBER, _number, bits=2),
    Operator("cell", (TEXT,), TEXT, lambda text: text.strip(" ") or None, bits=4),
]
