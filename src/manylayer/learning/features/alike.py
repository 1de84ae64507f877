"""Columns that hold the same sort of thing, told by their values and never by their names."""

from collections.abc import Iterable

import numpy as np

from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

LEAST_OVERLAP = 0.7
"""The share of their values, or of their range, that like columns have in common."""


def like_columns(variables: Iterable[Variable]) -> list[list[Variable]]:
    """The flags; and groups of numbers over one range, or of categories with the same labels."""
    groups: list[list[Variable]] = []
    for variable in variables:
        if len(variable.levels) > 1 and not variable.field.is_temporal and not variable.is_opaque:
            group = next((group for group in groups if _are_alike(group[0], variable)), None)
            groups.append([variable]) if group is None else group.append(variable)
    return groups


def is_whole(variable: Variable) -> bool:
    """Whether it holds whole numbers that floats keep exactly."""
    levels = variable.levels
    is_number = variable.field.kind is Kind.NUMBER
    return is_number and not (levels % 1).any() and np.abs(levels).max(initial=0) < 2**53


def _are_alike(a: Variable, b: Variable) -> bool:
    if a.field.kind is not b.field.kind:
        return False
    if a.is_number:
        lows, highs = (sorted([a.levels[end] / 2, b.levels[end] / 2]) for end in (0, -1))
        return bool(highs[0] - lows[1] >= LEAST_OVERLAP * (highs[1] - lows[0]))
    shared = len(np.intersect1d(a.levels, b.levels, assume_unique=True))
    return shared >= LEAST_OVERLAP * max(len(a.levels), len(b.levels))
