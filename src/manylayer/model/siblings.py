"""Columns whose names make them siblings, which is how the copies of a concept get their names.

Siblings differ in one word or number: `edge_3` and `edge_4`, `home_goals` and `away_goals`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

_TOKEN = re.compile(r"\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|.", re.DOTALL)

Tokens = tuple[str, ...]


class Siblings:
    """The families among some column names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._tokens: dict[str, Tokens] = {name: words_of(name) for name in names}
        self._families: dict[tuple[Tokens, Tokens], list[str]] = defaultdict(list)
        for name, tokens in self._tokens.items():
            for at, token in enumerate(tokens):
                if token.isalnum() and len(tokens) > 1:
                    self._families[tokens[:at], tokens[at + 1 :]].append(name)

    def alternatives(self, new: Collection[str]) -> list[Tokens]:
        """For each family of both new names and others, the words in which they differ."""
        mixed = (
            tuple(self._tokens[name][len(before)] for name in names)
            for (before, _), names in self._families.items()
            if 0 < sum(name in new for name in names) < len(names)
        )
        return list(dict.fromkeys(mixed))


def words_of(name: str) -> Tokens:
    """A name's words, numbers and marks."""
    return tuple(_TOKEN.findall(name))


def reworded(name: str, words: Mapping[str, str]) -> str:
    return "".join(words.get(word, word) for word in words_of(name))


def changed_words(renamings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The words that change, wherever an old name and a new one have equally many."""
    pairs = ((words_of(old), words_of(new)) for old, new in renamings)
    alike = (zip(old, new, strict=True) for old, new in pairs if len(old) == len(new))
    return {old: new for words in alike for old, new in words if old != new}
