"""Putting counts and users' text into messages."""

import re

# Control characters, line separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def printable(text: str) -> str:
    """The text, with whatever could break its line or steer a terminal written as an escape."""
    return _UNSAFE.sub(lambda found: SHORT_ESCAPES.get(found[0], rf"\u{ord(found[0]):04x}"), text)


def clipped(text: str, most: int) -> str:
    """The text without its middle, if it is longer than `most`."""
    half = (most - len("...")) // 2
    return text if len(text) <= most else f"{text[:half]}...{text[-half:]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
