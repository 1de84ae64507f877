"""Telling whether two texts are spellings of one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np
from numpy.typing import NDArray

_CODE = re.compile(r"_|^\d+[eE]\d+$")
"""Python reads these as numbers, but `1E3` and `10E2` are two labels."""
_CODE_LETTERS = 2
_SLIP_SHARE = 0.1


def folded(text: str) -> str:
    """A text without what typing or saving changes: case, spacing, Unicode form, a last period.

    Nor does the apostrophe count that keeps a spreadsheet from running a cell.
    """
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removeprefix("'").removesuffix(".") or text


def meaning(text: str) -> Decimal | str:
    """What also survives a dataframe's typing of a label, after which `02` is 2."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return folded(text)
    return number if number.is_finite() and not _CODE.search(text) else folded(text)


def by_meaning(labels: Sequence[str]) -> dict[Decimal | str, int]:
    """The labels' positions, leaving out those that mean the same as another."""
    meanings = [meaning(label) for label in labels]
    uses = Counter(meanings)
    return {one: position for position, one in enumerate(meanings) if uses[one] == 1}


def usual_spellings(texts: Sequence[str], counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each text, the position of the commonest that is the same label.

    In a code, case may be all that tells `Aa` from `AA`, or `Mbps` from `MBps`, so there only a
    rare spelling is a slip.
    """
    groups = defaultdict(list)
    for position, text in enumerate(texts):
        groups[folded(text)].append(position)
    usual = np.arange(len(texts))
    for key, group in groups.items():
        if len(group) > 1:
            uses = counts[group]
            is_short = len(key) <= _CODE_LETTERS and key.isascii()
            is_code = is_short or _case_matters([texts[position] for position in group])
            slips = uses <= (_SLIP_SHARE if is_code else 1) * uses.max()
            usual[np.array(group)[slips]] = group[uses.argmax()]
    return usual


def _case_matters(spellings: Sequence[str]) -> bool:
    """Whether they mix the cases in several ways, and not only by capitals that start words."""
    texts = (unicodedata.normalize("NFKC", text) for text in spellings)
    mixed = (text for text in texts if not (text.isupper() or text.islower()))
    inner_capitals = {tuple(map(str.isupper, re.findall(r"\B[A-Za-z]", text))) for text in mixed}
    return len(inner_capitals) > 1
