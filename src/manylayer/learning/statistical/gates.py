"""Exact relations among yes/no concepts, which their predictions must keep.

If a label is never true where an earlier one has some value, or always is, that earlier label
decides those rows, and a score is needed only for the rest.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, op
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.terms import negated
from manylayer.learning.variable import Variable, arrangement_bits

MARGIN_BITS = 10.0
"""What a relation must save, after naming its pair of labels, before chance is ruled out."""


class Gate(NamedTuple):
    """Where `flag` has the value `when`, the label is `answer`."""

    flag: Variable
    when: bool
    answer: bool

    def decides(self, values: Floats) -> Mask:
        """The rows that it decides, given the flag's true or predicted values."""
        return np.asarray(values == self.when)

    @property
    def test(self) -> Expr:
        """What joins the score: by `or` if the answer is yes, and by `and` if it is no."""
        return self.flag.ref if self.when == self.answer else negated(self.flag.ref)


def find_gates(
    label: Variable, flags: Sequence[Variable], earlier: Sequence[Variable]
) -> list[Gate]:
    """The relations of a label to the earlier of all the flags, those that decide most first."""
    fellows = _one_of_n(label, flags)
    gates = [Gate(flag, True, False) for flag in earlier if flag in fellows]
    unbroken = list(_unbroken(label, earlier))
    while True:
        rows = label.known & ~decided(gates)
        savings = [_saving(label, gate, rows) for gate in unbroken]
        if max(savings, default=0) < MARGIN_BITS + 2 * math.log2(2 * len(flags)):
            return gates
        gates.append(unbroken.pop(int(np.argmax(savings))))


def decided(gates: Sequence[Gate]) -> Mask:
    """The rows that the flags' true values decide."""
    return np.asarray(np.any([gate.decides(gate.flag.values) for gate in gates], axis=0))


def gated(rule: Expr, gates: Sequence[Gate]) -> Expr:
    """`no-gates and (yes-gates or rule)`, without the parts that a constant makes idle."""
    for answer in (True, False):
        tests = [gate.test for gate in gates if gate.answer == answer]
        if tests and rule != Const(answer):
            parts = tests if isinstance(rule, Const) else [*tests, rule]
            rule = op("or" if answer else "and", *parts) if parts[1:] else parts[0]
    return rule


def _unbroken(label: Variable, flags: Sequence[Variable]) -> Iterator[Gate]:
    for answer in (False, True):
        others = np.flatnonzero(label.values == (not answer))
        for flag in flags:
            shown = flag.values[others]
            yield from (Gate(flag, when, answer) for when in (True, False) if when not in shown)


def _saving(label: Variable, gate: Gate, rows: Mask) -> float:
    """By chance, a label would avoid the gate's rows with a probability of `2**-saving`."""
    rows = rows & gate.flag.known
    left = rows & ~gate.decides(gate.flag.values)
    before, after = (np.bincount(label.codes[part], minlength=2) for part in (rows, left))
    return arrangement_bits(before) - arrangement_bits(after)


def _one_of_n(label: Variable, flags: Sequence[Variable]) -> list[Variable]:
    """Flags such that exactly one of them and the label is true on every row, if there are any.

    Two rare members of such a set could miss each other by chance, but not the whole set.
    """
    taken, blank, fellows = label.values == 1, ~label.known, []
    for flag in sorted(flags, key=lambda flag: -np.nansum(flag.values)):
        holds = flag.values == 1
        if holds.any() and not (taken & holds).any():
            taken, blank = taken | holds, blank | ~flag.known
            fellows.append(flag)
    is_evident = label.bits(~blank) > 0 and np.count_nonzero(~blank) >= 4 * MARGIN_BITS
    return fellows if is_evident and (taken | blank).all() else []
