"""The options that every way of learning takes, checked on their way in."""

from collections.abc import Iterable
from typing import SupportsFloat, TypeAlias

import numpy as np

from manylayer.errors import InputError

Patterns: TypeAlias = str | int | Iterable[str | int] | None
"""One column's name or a glob, several, or none."""


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer):
        raise InputError(f"The seed must be a whole number, not {seed!r}.")
    if seed < 0:
        raise InputError(f"The seed must be at least 0, not {seed}.")


def check_time_limit(time_limit: float | None) -> None:
    if time_limit is not None and not (isinstance(time_limit, SupportsFloat) and time_limit > 0):
        raise InputError(f"The time limit must be more than 0 seconds, not {time_limit!r}.")


def listed(patterns: Patterns) -> list[str]:
    if patterns is None:
        return []
    if isinstance(patterns, str) or not isinstance(patterns, Iterable):
        patterns = [patterns]
    return [str(pattern).strip() for pattern in patterns]
