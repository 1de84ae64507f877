"""Numbers as people write them: what one costs in bits, and the tidiest that will do."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

DIGIT_BITS = math.log2(10)


class Cut(NamedTuple):
    """Parts the values below `at`, and `at` itself when `inclusive`, from the rest."""

    at: float
    inclusive: bool


@lru_cache(maxsize=1 << 14)
def number_bits(number: float) -> float:
    """Zero is cheapest, then few digits, a last digit of 5, a modest size and no fraction."""
    if number == 0:
        return 1.0
    if not math.isfinite(number):
        return math.inf
    written = Decimal(repr(float(number))).normalize()
    negative, digits, _ = written.as_tuple()
    familiar = digits == (1,) or digits[-1] == 5
    magnitude = math.log2(1 + abs(written.adjusted())) + 1.5 * (number != int(number))
    return 1 + negative + DIGIT_BITS * len(digits) - 1.5 * familiar + magnitude


def weight_bits(weight: float) -> float:
    """Adding a column is free and subtracting it nearly so; any other weight is a number."""
    return {1.0: 0.0, -1.0: 1.0}.get(weight, 1 + number_bits(weight))


def significant(number: float, digits: int) -> float:
    """Round to so many significant digits."""
    return float(f"{number:.{digits - 1}e}")


def simplest(low: float, high: float) -> float:
    """The roundest number from `low` to `high`; of equally round ones, the most central."""
    if low <= 0 <= high:
        return 0.0
    if not math.isfinite(2 * low + 2 * high):
        return high
    middle = low / 2 + high / 2
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(top, max(top - 17, -300), -1):
        for multiple in (10, 5):
            steps = middle / multiple / 10.0 ** (exponent - 1)
            for count in (round(steps), math.floor(steps), math.ceil(steps)):
                if low <= (candidate := float(f"{count * multiple}e{exponent - 1}")) <= high:
                    return candidate
    return high


def tidy_cuts(gaps: Sequence[tuple[float, float]]) -> list[Cut]:
    """A round cut in each gap between a value that lies below it and one that lies above.

    All cuts close on the same side, as a person's would: "below 5, below 10" or "up to 4, up to 9".
    """
    below = [Cut(simplest(math.nextafter(low, high), high), False) for low, high in gaps]
    up_to = [Cut(simplest(low, math.nextafter(high, low)), True) for low, high in gaps]
    return min(below, up_to, key=lambda cuts: sum(number_bits(cut.at) for cut in cuts))


@lru_cache(maxsize=1 << 14)
def tidy_cut(low: float, high: float) -> Cut:
    return tidy_cuts([(low, high)])[0]
