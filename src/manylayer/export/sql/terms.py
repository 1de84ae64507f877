"""A piece of SQL, with what must be known to build on it: its type, its size and its blanks.

A rule is blank if any part of it is, but SQL's AND, OR, LEAST and CASE may give a value all the
same. Rather than guard each of them, a term notes the tests that it still owes. The debts of a
whole rule are then settled once, in a single `WHEN ... IS NULL THEN NULL`.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from manylayer.export.sql.trees import Tree
from manylayer.language.nodes import Value

SMALLEST, LARGEST = math.ulp(0.0), sys.float_info.max

Trees: TypeAlias = dict[int, Tree]
"""An ordered set of trees, by identity."""


class Sort(Enum):
    """A term's type in the engine."""

    DOUBLE = auto()
    DECIMAL = auto()  # safe to compare, but its arithmetic is not float64's
    INTEGER = auto()
    TRUTH = auto()
    TEXT = auto()
    NULL = auto()
    UNKNOWN = auto()  # a cell, as its table holds it


class Span(NamedTuple):
    """Bounds on the size of a number that is not 0. They show which operations need no guard."""

    least: float = SMALLEST
    most: float = LARGEST
    """Infinite for the result of arithmetic that may have overflowed."""
    is_whole: bool = False

    @classmethod
    def covering(cls, spans: Iterable[Span]) -> Span:
        least, most, is_whole = zip(*spans, strict=True)
        return cls(min(least), max(most), all(is_whole))


UNIT = Span(1, 1, is_whole=True)


def _method(name: str, *first: str, is_reflected: bool = False) -> Any:
    """A Python operator that calls one of the builder's methods."""

    def method(*terms: SqlTerm) -> Any:
        return getattr(terms[0].builder, name)(*first, *(terms[::-1] if is_reflected else terms))

    return method


@dataclass(frozen=True, eq=False)
class SqlTerm:
    """Python's operators build on it, and mean what they do for floats. `&`, `|`, `~` are logic."""

    builder: Any
    tree: Tree
    sort: Sort
    span: Span = UNIT
    causes: Trees = field(default_factory=dict)
    """It is blank just where one of these is NULL."""
    needs: Trees = field(default_factory=dict)
    """Its tree is sure to be NULL where one of these is."""
    value: Value = None
    """A literal's."""

    @property
    def is_literal(self) -> bool:
        return self.value is not None or self.sort is Sort.NULL

    @property
    def owed(self) -> Trees:
        """The trees that make this term blank where they are NULL, though its own may not be."""
        return {key: tree for key, tree in self.causes.items() if key not in self.needs}

    @cached_property
    def finite(self) -> SqlTerm:
        """The term, blank where it has overflowed. Only further arithmetic can do without this."""
        if self.span.most < math.inf:
            return self
        bounded = self.spanning(most=LARGEST)
        guarded: SqlTerm = self.builder.only(bounded, self.builder.is_finite(bounded))
        return guarded

    def spanning(self, **bounds: Any) -> SqlTerm:
        return replace(self, span=self.span._replace(**bounds))

    def unsure(self) -> SqlTerm:
        """The term as one that may be NULL although its operands are not."""
        own = {id(self.tree): self.tree}
        return replace(self, causes=self.owed | own, needs=self.needs | own)

    __add__, __radd__ = _method("operate", "+"), _method("operate", "+", is_reflected=True)
    __sub__, __rsub__ = _method("operate", "-"), _method("operate", "-", is_reflected=True)
    __mul__, __rmul__ = _method("operate", "*"), _method("operate", "*", is_reflected=True)
    __truediv__, __floordiv__ = _method("operate", "/"), _method("quotient")
    __mod__, __neg__, __abs__ = _method("__call__", "mod"), _method("negated"), _method("size")
    __eq__, __ne__ = _method("__call__", "=="), _method("__call__", "!=")
    __lt__, __le__ = _method("__call__", "<"), _method("__call__", "<=")
    __gt__, __ge__ = _method("__call__", ">"), _method("__call__", ">=")
    __and__, __or__, __invert__ = _method("both"), _method("either"), _method("opposite")


Operand: TypeAlias = SqlTerm | Value
"""A term, or a plain value that stands for its literal."""
