"""The places where a rule cuts a number, and what the rows say about each."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import OPPOSITE, Bands, Const, Expr, Op, substituted, walk
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.study import Study

NARROW = 0.002
"""Of a number's span."""


class Gap(NamedTuple):
    """A cut, and the distinct values on each side of it, rising, of the rows that it decides."""

    of: Expr
    cut: float
    below: Floats
    above: Floats

    @property
    def width(self) -> float:
        return float(self.above[0] - self.below[-1])

    @property
    def is_one_step(self) -> bool:
        """Whether the values on its two sides are as near as any two are."""
        return bool(self.width < 1.5 * np.diff(np.append(self.below, self.above)).min())

    @property
    def is_closed(self) -> bool:
        """Whether the values on its two sides are one step apart, or all but touch."""
        return self.is_one_step or self.is_narrow

    @property
    def is_narrow(self) -> bool:
        return bool(self.width < NARROW * (self.above[-1] - self.below[0]))

    @property
    def roundness(self) -> float:
        """The bits by which the cut is rounder than chance would have put in so narrow a gap."""
        if not self.cut:
            return float(np.log2((self.above[-1] - self.below[0]) / self.width))
        _, digits, exponent = Decimal(repr(float(self.cut))).normalize().as_tuple()
        grain = 10.0 ** int(exponent) * (5 if digits[-1] == 5 else 1)
        return float(np.log2(grain / self.width))


def gaps(rule: Expr, rows: Mask, study: Study) -> Iterator[Gap]:
    """Each cut that has some of these rows on both sides."""
    given = study.scope.evaluate(rule)
    for of, cut, inclusive, test in _cuts(rule):
        values = study.scope.evaluate(of)
        matters = rows & ~np.isnan(values) & _decided_by(rule, given, test, study)
        upper = values > cut if inclusive else values >= cut
        below, above = _apart(values[matters & ~upper]), _apart(values[matters & upper])
        if len(below) and len(above):
            yield Gap(of, cut, below, above)


def _apart(values: Floats) -> Floats:
    """The values that differ by more than float noise, rising."""
    values = np.unique(values)
    return values[np.diff(values, prepend=-np.inf) > 1e-12 * np.abs(values)]


def _cuts(rule: Expr) -> Iterator[tuple[Expr, float, bool, Op | None]]:
    """What is cut, where, whether the lower side has the cut, and the test that it is, if any."""
    for node in dict.fromkeys(walk(rule)):
        match node:
            case Bands(of, bands):
                yield from ((of, band.cut, band.inclusive, None) for band in bands)
            case Op("<" | "<=" | ">" | ">=" as test, (of, Const(float(cut)))):
                yield of, cut, test in ("<=", ">"), node


def _decided_by(rule: Expr, given: Floats, test: Op | None, study: Study) -> Mask | np.bool_:
    """The rows on which a rule would give another value if a test of its came out otherwise."""
    if test is None:
        return np.True_
    flipped = substituted(rule, {test: Op(OPPOSITE[test.operator], test.args)})
    return np.not_equal(given, study.scope.evaluate(flipped))
