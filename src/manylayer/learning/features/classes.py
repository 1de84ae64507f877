"""The features that tell most about a concept's class."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from manylayer.language.nodes import Expr, Op, op, parents
from manylayer.learning.arrays import Ints, highest
from manylayer.learning.features.agreements import agreements
from manylayer.learning.features.quantities import quantities
from manylayer.learning.features.screen import Screen
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable, arrangement_bits

MOST_TEXTS, MOST_PARTS = 6, 100
COUNTED_TEXTS = 500
LEAST_LABELS = 6
"""A category with fewer is as well tested label by label."""

KEPT = 3
LABEL_BITS = 2.0

_PIECES = WeakKeyDictionary[Variable, tuple[list[Op], Ints]]()


def class_features(task: Task, screen: Screen) -> list[Expr]:
    """New numbers worth a cut, equalities and counts, and tests of pieces of text."""
    made = (*quantities(task, screen), *agreements(task, screen), *_text_tests(task, screen))
    return [expr for expr in made if parents(expr)]


def _text_tests(task: Task, screen: Screen) -> Iterator[Expr]:
    texts = [v for v in task.columns if v.field.is_textual and len(v.levels) >= LEAST_LABELS]
    for column in texts[:MOST_TEXTS]:
        tests, by_level = _pieces(column)
        levels = by_level[:, column.codes[screen.rows]].astype(np.intp)
        gains = screen.whole - screen.by_level(levels) - screen.price - 4 * levels.max(axis=1)
        # A label is one piece of evidence for a pattern in the labels, however many rows have it.
        firsts = np.unique(column.codes[screen.rows], return_index=True)[1]
        for at in highest(np.where(gains > 0, gains, -np.inf), KEPT):
            if (
                _told(levels[at, firsts], screen.classes[firsts])
                > math.log2(len(tests)) + LABEL_BITS
            ):
                yield tests[at]


def _told(values: Ints, classes: Ints) -> float:
    """The bits of some classes that other values save."""
    left = (arrangement_bits(np.bincount(classes[values == one])) + 2 for one in np.unique(values))
    return arrangement_bits(np.bincount(classes)) - sum(left)


def _pieces(column: Variable) -> tuple[list[Op], Ints]:
    """A text's ends, its length, and whether it holds each of its commoner words and characters.

    With them come their values as classes, for each of the column's levels and for a blank.
    """
    if column not in _PIECES:
        texts = [str(column.value(level)) for level in range(len(column.levels))]
        pieces: dict[Op, Sequence[object]] = {op("length", column.ref): [*map(len, texts)]}
        for length in (1, 2, 3):
            pieces[op("left", column.ref, float(length))] = [text[:length] for text in texts]
            pieces[op("right", column.ref, float(length))] = [text[-length:] for text in texts]
        lowered = op("lower", column.ref), [text.lower() for text in texts]
        for source, own in ((column.ref, texts), lowered):
            for part in _common_parts(own):
                pieces[op("contains", source, part)] = [part in text for text in own]
        classes = [np.unique(np.array(own), return_inverse=True)[1] for own in pieces.values()]
        _PIECES[column] = list(pieces), np.pad(classes, ((0, 0), (0, 1))).astype(np.int32)
    return _PIECES[column]


def _common_parts(texts: list[str]) -> Iterator[str]:
    texts = texts[:: len(texts) // COUNTED_TEXTS + 1]
    parts = Counter(p for text in texts for p in sorted({*text, *re.findall(r"\w+", text)}))
    return (part for part, count in parts.most_common(MOST_PARTS) if 1 < count < len(texts))
