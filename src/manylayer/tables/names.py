"""Column names: how headers become names, and how what a user types picks among them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import count
from unicodedata import normalize

from manylayer.errors import InputError


def names_of(headers: Iterable[object]) -> list[str]:
    """Trim the headers, and call the empty ones `unnamed`, `unnamed_2` and so on.

    Those are numbered among themselves, so that they survive other columns coming and going.
    """
    names = [str(header).strip() for header in headers]
    uses = Counter(names)
    if name := repeated(names):
        raise InputError(
            f"The table has {uses[name]} columns named {name!r}. Give each its own name."
        )
    stand_ins = ("unnamed" if n == 1 else f"unnamed_{n}" for n in count(1))
    free = (name for name in stand_ins if name not in uses)
    return [name or next(free) for name in names]


def repeated(headers: Iterable[str]) -> str | None:
    """The first name that is given more than once, after trimming."""
    uses = Counter(header.strip() for header in headers)
    return next((name for name, times in uses.items() if name and times > 1), None)


def find(name: object, names: Sequence[str], *, owner: str = "table", noun: str = "column") -> str:
    """The name that equals `name` after trimming. `owner` and `noun` word the error."""
    wanted = str(name).strip()
    if wanted not in names:
        raise InputError(f"The {owner} has no {noun} {wanted!r}. {_hint(wanted, names, noun)}")
    return wanted


def match(
    patterns: Iterable[object], names: Sequence[str], *, owner: str = "table", noun: str = "column"
) -> list[str]:
    """The names that any pattern picks, in their own order. A pattern is a name, else a glob."""
    known = set(names)
    picked: set[str] = set()
    for given in [patterns] if isinstance(patterns, str) else patterns:
        pattern = str(given).strip()
        found = [pattern] if pattern in known else [n for n in names if fnmatchcase(n, pattern)]
        picked.update(found or [find(pattern, names, owner=owner, noun=noun)])
    return [name for name in names if name in picked]


def respelled(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Which of the names are wanted ones spelled another way, as `Unit Price` is `unit_price`.

    A pair counts only if neither is there as it stands, and neither has a second candidate.
    """
    sought, present = set(wanted), set(names)
    if not (absent := _by_key(sought - present)):
        return {}
    spare = _by_key(present - sought)
    return {spare[key]: absent[key] for key in absent.keys() & spare.keys()}


def suggestion(wanted: str, names: Iterable[str]) -> str | None:
    """A question that offers the closest of the names, if any is close."""
    folded = {name.casefold(): name for name in names}
    close = get_close_matches(wanted.casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]!r}?" if close else None


def shown(text: str, most: int = 80) -> str:
    """A text in quotes, cut short if it would swamp a message."""
    return repr(text) if len(text) <= most else f"{text[:most]!r}..."


def quoted(texts: Sequence[str], most: int = 5) -> str:
    """List the first few texts on one line, and count the rest."""
    first = ", ".join(map(shown, texts[:most]))
    return first if len(texts) <= most else f"{first} and {len(texts) - most:,} more"


def _by_key(names: Iterable[str]) -> dict[str, str]:
    keys = {name: re.sub(r"^'|[\s_]", "", normalize("NFKC", name).casefold()) for name in names}
    uses = Counter(keys.values())
    return {key: name for name, key in keys.items() if uses[key] == 1}


def _hint(wanted: str, names: Sequence[str], noun: str) -> str:
    if close := suggestion(wanted, names):
        return close
    return f"Its {noun}s are {quoted(names)}." if names else f"It has no {noun}s at all."
