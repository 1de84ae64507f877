"""Columns whose names make them siblings, and a rule carried from one sibling to another.

Siblings differ in one word or number: `edge_3` and `edge_4`, `home_goals` and `away_goals`. To
carry a rule across, the same change is made in the name of every column that it reads.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from manylayer.language.nodes import Expr, parents, rebound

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

    def families(self) -> list[list[str]]:
        """Each group of names that differ in one place. A name may belong to several."""
        return [names for names in self._families.values() if len(names) > 1]

    def alternatives(self, new: Collection[str]) -> list[Tokens]:
        """For each family of both new names and others, the words in which they differ."""
        mixed = (
            tuple(self._tokens[name][len(before)] for name in names)
            for (before, _), names in self._families.items()
            if 0 < sum(name in new for name in names) < len(names)
        )
        return list(dict.fromkeys(mixed))

    def carried(self, rule: Expr, source: str, target: str) -> Expr:
        """The rule that is to `target` what this one is to its sibling `source`."""
        pairs = zip(self._tokens[source], self._tokens[target], strict=True)
        old, new = next((a, b) for a, b in pairs if a != b)
        return rebound(rule, {name: self.counterpart(name, old, new) for name in parents(rule)})

    def counterpart(self, name: str, old: str, new: str) -> str:
        """The column that stands to `new` as this one does to `old`; itself, if there is none.

        Words change places. Numbers move by the same step, round the ring of their own family.
        """
        tokens = self._tokens[name]
        if old.isdecimal() and new.isdecimal():
            numbered = [at for at, token in enumerate(tokens) if token.isdecimal()]
            for at in sorted(numbered, key=lambda at: (tokens[at] != old, -at))[:1]:
                family = self._families.get((tokens[:at], tokens[at + 1 :]), [name])
                ring = {int(n): o for o in family if (n := self._tokens[o][at]).isdecimal()}
                moved = int(tokens[at]) + int(new) - int(old)
                return ring.get(min(ring) + (moved - min(ring)) % (max(ring) - min(ring) + 1), name)
        swapped = reworded(name, {old: new, new: old})
        return swapped if swapped in self._tokens else name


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
