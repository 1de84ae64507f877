"""Numbers as people write them: what one costs in bits, and the tidiest that will do."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from manylayer.model.values import significant

DIGIT_BITS = math.log2(10)
LN_10 = math.log(10)

SHORT_BITS = 11.5
"""A decimal that costs less, such as 0.25, is not worth writing as a fraction."""

DENOMINATORS = (3, 6, 7, 9, 11, 12)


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


def denoised(number: float) -> float:
    """A computed number without the last bits that make it look long."""
    shorter = significant(number, 12)
    return shorter if abs(shorter - number) <= 2e-15 * abs(number) else number


class Ratio(NamedTuple):
    """A positive number as `numerator / denominator`, times pi to the power -1, 0 or 1."""

    numerator: float
    denominator: float = 1.0
    pi: int = 0

    @property
    def value(self) -> float:
        return self.numerator / self.denominator * math.pi**self.pi

    @property
    def bits(self) -> float:
        above = weight_bits(self.numerator) + 7 * bool(self.pi)
        return above if self.denominator == 1 else above + 3 + number_bits(self.denominator)


def ratios(low: float, high: float) -> list[Ratio]:
    """Short ways to write some number in a positive range: a decimal, or one over it, and so on."""
    found = [Ratio(simplest(low, high))]
    if number_bits(found[0].numerator) < SHORT_BITS or not 1e-100 < low <= high < 1e100:
        return found
    for pi in (0, 1, -1):
        least, most = low / math.pi**pi, high / math.pi**pi
        found += [Ratio(simplest(least, most), 1.0, pi)] * bool(pi)
        found.append(Ratio(1.0, simplest(1 / most, 1 / least), pi))
        for denominator in DENOMINATORS:
            if (numerator := math.ceil(least * denominator)) <= most * denominator:
                found.append(Ratio(float(numerator), float(denominator), pi))
                break
    return found


@lru_cache(maxsize=1 << 12)
def as_ratio(number: float) -> Ratio:
    """The shortest way to write a positive number. Its value may differ in the last bit."""
    if significant(number, 2) == number and number > 0.01:
        return Ratio(number)
    plain, *others = ratios(number * (1 - 4e-16), number * (1 + 4e-16))
    shorter = (one for one in others if one.bits < 0.75 * plain.bits)
    return min(shorter, key=lambda ratio: ratio.bits, default=Ratio(number))


def tidiest(number: float) -> float:
    """The shortest number that arithmetic on a few others may have blurred into this one."""
    near = ratios(abs(number) * (1 - 1e-12), abs(number) * (1 + 1e-12))
    return math.copysign(min(near, key=lambda ratio: ratio.bits).value, number)


def simplest(low: float, high: float) -> float:
    """The roundest number from `low` to `high`; of equally round ones, the most central."""
    if low <= 0 <= high:
        return 0.0
    if not math.isfinite(2 * low + 2 * high):
        return high
    middle, best = low / 2 + high / 2, high
    top = math.floor(math.log10(max(abs(low), abs(high))))
    finest = math.floor(math.log10(high - low)) - 1 if high > low else top - 17
    for exponent in range(max(finest, top - 17, -300), top + 1):
        for multiple in (1, 5) if exponent < top else (1,):
            steps = round(middle / multiple / 10.0**exponent)
            near = (_decimal(count * multiple, exponent) for count in (steps, steps - 1, steps + 1))
            if (inside := next((one for one in near if low <= one <= high), None)) is not None:
                best = inside
            elif exponent > top - 15:
                return best
    return best


def _decimal(digits: int, exponent: int) -> float:
    """Python rounds a quotient of integers correctly, as it would the number's text."""
    return float(digits * 10**exponent) if exponent >= 0 else digits / 10**-exponent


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
