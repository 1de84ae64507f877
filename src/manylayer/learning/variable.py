"""A column as the learner sees it: its levels, its precision and the bits that it holds."""

import math
import re
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from manylayer.language.nodes import Clock, Day, Expr, Ref, Value
from manylayer.learning.arrays import Floats, Ints, Mask, distinct
from manylayer.tables.column import MILLISECONDS_A_DAY, Field, Kind

MOST_CLASSES = 32
"""A number with more distinct values than this is a quantity, never a set of classes."""

LEAST_IDENTIFIED = 20
"""Fewer whole numbers than this may well differ, and lie close together, by chance."""

LEAST_SAMPLED = 10_000

LETTER_BITS, SPARSE_BITS = 4.0, 3.5

OPAQUE = (Kind.DATE, Kind.TIME, Kind.TEXT)

IDENTIFYING = re.compile(r"(?i:^unnamed|(^|[^a-z])(id|key|no|nr|index|row)\W*$)|[a-z](Id|ID)$")


def log2_factorial(counts: Floats | Ints | float) -> Floats:
    bits: Floats = gammaln(np.asarray(counts) + 1.0) / math.log(2)
    return bits


def arrangement_bits(counts: Ints) -> float:
    """The bits that single out one arrangement of rows, given how many hold each value."""
    return float(log2_factorial(counts.sum()) - log2_factorial(counts).sum())


class Variable:
    """One column or feature. `values` are as a `Scope` holds them; `labels` names its codes."""

    def __init__(
        self, field: Field, values: Floats, labels: dict[float, str], ref: Expr | None = None
    ) -> None:
        self.field, self.values, self._labels = field, values, labels
        self.name = field.name
        self.ref = ref or Ref(field.name)
        """How a rule reads it."""
        self.known: Mask = ~np.isnan(values)
        self.size = int(np.count_nonzero(self.known))
        """How many rows are not blank."""

    @cached_property
    def _distinct(self) -> tuple[Floats, Ints, Ints]:
        values = self.values[self.known] if self.has_blanks else self.values
        low = values.min(initial=np.inf)
        if values.max(initial=-np.inf) - low < len(values) and (np.rint(values) == values).all():
            steps, at = distinct((values - low).astype(np.intp))
            levels = low + steps
        else:
            levels, at = np.unique(values, return_inverse=True)
        codes = np.full(len(self.values), len(levels))
        codes[self.known] = at
        return levels, codes, np.bincount(at, minlength=len(levels))

    @property
    def levels(self) -> Floats:
        """The distinct values, rising."""
        return self._distinct[0]

    @property
    def codes(self) -> Ints:
        """Each row's level; a blank comes after the last one."""
        return self._distinct[1]

    @property
    def counts(self) -> Ints:
        """How many rows hold each level."""
        return self._distinct[2]

    @cached_property
    def varies(self) -> bool:
        values = self.values[self.known]
        return bool((values != values[:1]).any())

    @property
    def is_number(self) -> bool:
        """Whether it is a quantity, which dates and times are too."""
        return self.field.kind is Kind.NUMBER or self.field.is_temporal

    @property
    def is_opaque(self) -> bool:
        """Whether it is a date, a time or text, which is neither a key nor ever estimated."""
        return self.field.kind in OPAQUE

    @property
    def is_flag(self) -> bool:
        return self.field.kind is Kind.FLAG

    @property
    def has_blanks(self) -> bool:
        return self.size < len(self.values)

    @cached_property
    def repeats(self) -> bool:
        """Whether values recur enough for a lookup to be checked against them."""
        return bool(2 * len(self.levels) <= self.counts.sum())

    @cached_property
    def names_things(self) -> bool:
        """Whether its values recur, the commonest apart, unlike an amount that is mostly 0."""
        return self.repeats and bool(
            2 * (len(self.levels) - 1) <= self.size - self.counts.max(initial=0)
        )

    @cached_property
    def is_key(self) -> bool:
        """Whether it can part the rows into the cells of a lookup."""
        cells = len(self.levels) + self.has_blanks
        is_ratio = not self.name and cells > MOST_CLASSES and (self.levels % 1).any()
        return cells > 1 and self.repeats and not self.is_opaque and not is_ratio

    @cached_property
    def is_sparse(self) -> bool:
        """Whether it is a number whose values lie so far apart that none recurs by chance."""
        if not (self.is_number and self.varies):
            return False
        return bool(np.median(self.spelling_bits) - self.grain_bits > SPARSE_BITS)

    @cached_property
    def grain_bits(self) -> float:
        """What each value saves by a divisor that all share, as round thousands do."""
        are_whole = self.field.kind is Kind.NUMBER and not self.field.decimals
        is_small = np.abs(self.levels).max(initial=0) < 2**53
        grain = np.gcd.reduce(self.levels.astype(np.int64)) if are_whole and is_small else 1
        return math.log2(max(grain, 1))

    @property
    def has_classes(self) -> bool:
        """Whether a rule may choose among its values rather than compute them."""
        is_few = self.repeats and len(self.levels) <= MOST_CLASSES
        return is_few if self.is_number else self.field.kind is not Kind.TEXT

    @property
    def is_identifier(self) -> bool:
        """Whole numbers that differ on every row, and count the rows or are named like a key."""
        count = len(self.levels)
        if self.field.kind is not Kind.NUMBER or self.field.decimals or count < LEAST_IDENTIFIED:
            return False
        is_dense = self.levels[-1] / 2 - self.levels[0] / 2 < count
        is_unique = count >= 0.99 * self.size
        # In a sample of a long table, a counter rises by gaps as even as chance makes them.
        gaps = np.diff(self.values[self.known] / 2)
        is_sampled = count >= LEAST_SAMPLED and gaps.min() > 0 and gaps.std() < 1.5 * gaps.mean()
        return is_unique and bool(is_dense or is_sampled or IDENTIFYING.search(self.name))

    def masked(self, rows: Mask) -> "Variable":
        """The same, blank but on these rows."""
        return Variable(self.field, np.where(rows, self.values, np.nan), self._labels, self.ref)

    def value(self, level: int) -> Value:
        """A level as a rule writes it."""
        if level == len(self.levels):
            return None
        number = float(self.levels[level])
        if self.field.is_temporal:
            return Day(number) if self.field.kind is Kind.DATE else Clock(number)
        return bool(number) if self.is_flag else self._labels.get(number, number)

    @cached_property
    def order(self) -> Ints:
        """The rows that are not blank, by rising value."""
        codes = self.codes.astype(np.min_scalar_type(len(self.levels)))  # short ones sort by radix
        return np.argsort(codes, kind="stable")[: self.counts.sum()]

    @cached_property
    def step(self) -> Floats:
        """The last printed place of each cell: what rounding may have hidden."""
        if not self.is_number:
            return np.broadcast_to(0.0, self.values.shape)
        if self.field.is_temporal:
            return np.broadcast_to(self.field.tick / MILLISECONDS_A_DAY, self.values.shape)
        magnitude = np.floor(np.log10(np.maximum(np.abs(np.nan_to_num(self.values)), 1e-290)))
        digits = max(self.field.digits, 3)
        step: Floats = 10.0 ** np.maximum(magnitude + 1 - digits, -self.field.decimals)
        return step if (step != step[:1]).any() else np.broadcast_to(step[:1].copy(), step.shape)

    @cached_property
    def spelling_bits(self) -> Floats:
        """For each level, the bits that spell a text, or place a number among all printable."""
        if self.field.kind is Kind.TEXT:
            lengths = [len(self._labels.get(code, "")) for code in self.levels.tolist()]
            return LETTER_BITS * np.array(lengths, np.float64)
        if not self.is_number or len(self.levels) < 2:
            return np.zeros(len(self.levels))
        steps = self.step[self.order[np.cumsum(self.counts) - 1]]
        gaps = np.diff(self.levels / 2)
        return np.log2(np.clip(np.append(gaps[0], gaps) / steps * 2, 1, 2.0**50))

    @cached_property
    def surprise(self) -> Floats:
        """For each level, the bits that state it on one row where no rule helps."""
        bits: Floats = np.log2(self.counts.sum() / self.counts) + self.spelling_bits / self.counts
        return bits

    def bits(self, rows: Mask) -> float:
        """The bits that these rows cost without a rule.

        This is the price under chance: were the column shuffled, a rule would save `b` of these
        bits with a probability of at most `2**-b`.
        """
        counts = np.bincount(self.codes[rows], minlength=len(self.levels))
        return arrangement_bits(counts) + float(self.spelling_bits[counts > 0].sum())

    @cached_property
    def whole_bits(self) -> float:
        return self.bits(self.known)
