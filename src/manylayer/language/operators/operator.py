"""The record that holds everything about one operator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cached_property, reduce
from operator import or_
from typing import Any, TypeAlias

import numpy as np

from manylayer.language.tokens import Level
from manylayer.tables.column import Floats


class Type(Enum):
    """What an expression yields. Yes/no, dates and times may all be used as numbers."""

    NUMBER = "a number"
    FLAG = "yes or no"
    DATE = "a date"
    TIME = "a time"  # of day, or a duration; in days
    TEXT = "text"  # a label, or free text
    ALIKE = "any type"  # in a signature: the same type as the other such arguments


NUMBER, FLAG, DATE, TIME, TEXT, ALIKE = Type

Inverse: TypeAlias = Callable[..., Iterable[tuple[int, Floats]]]

Sql: TypeAlias = Any
"""The `Builder` of `export.sql`, which this package does not import."""

SqlTerm: TypeAlias = Any
"""A piece of SQL, which takes Python's operators for arithmetic, comparison and logic."""


@dataclass(frozen=True)
class Operator:
    """An operator of the rule language.

    Attributes:
        takes: The type of each argument.
        meaning: Its value. This takes and gives whole columns of floats, unless it takes or gives
            text: then it takes one row's plain values, and raises `ValueError` for a blank.
        bits: What it costs to write.
        level: How tightly it binds. `ATOM` is written as a call.
        repeats: The last argument may be repeated.
        folds: Its meaning and slopes take two arguments, and are applied from left to right.
        sees_blanks: It can have a value although an argument is blank. No other operator does.
        slopes: Its partial derivatives, from its value and its arguments. They carry errors through
            a rule, and guide the fitting of constants. None if it only moves in steps.
        inverse: From a wanted value and the present arguments, pairs of an argument's position and
            what that argument might have to be. None if no value pins an argument down.
        python: Its spelling in exported Python: a template, or a function from the arguments to the
            text. `{0}` is the first argument, `{all}` all of them, `{rest}` all but the first, and
            `{0:maybe}` is None for a blank. Any other blank raises, and so must a blank result.
            What it names in its own module or in `export.runtime` is copied into the export, and
            so may use only the standard library.
        sql: Its spelling in SQL, from a builder and the arguments. It must never make an engine
            stop. Unless it sees blanks, the builder makes it blank wherever an argument is.
            `NotImplementedError` refuses a dialect.
        excel: Its spelling in a workbook's formulas: a template with `{0}` and `{all}`, or a
            function of the `Builder` of `export.excel` and the arguments. A blank is an error
            there, and a date is a serial number. None if Excel cannot express it.
    """

    name: str
    takes: tuple[Type, ...]
    gives: Type
    meaning: Callable[..., Any]
    _: KW_ONLY
    bits: float
    level: Level = Level.ATOM
    repeats: bool = False
    folds: bool = False
    sees_blanks: bool = False
    slopes: Callable[..., Sequence[Any]] | None
    inverse: Inverse | None
    python: str | Callable[..., str]
    sql: Callable[..., SqlTerm]
    excel: str | Callable[..., str] | None

    @cached_property
    def is_textual(self) -> bool:
        return TEXT in (*self.takes, self.gives)

    def signature(self, count: int) -> tuple[Type, ...]:
        """The types of so many arguments."""
        if self.name == "if":
            return (*self.takes[:2] * (count // 2), self.takes[-1])
        return self.takes + self.takes[-1:] * (count - len(self.takes))

    def apply(self, *args: Floats) -> Floats:
        """The value of an operator that is not textual. What is undefined or overflows is blank."""
        values = reduce(self.meaning, args) if self.folds else self.meaning(*args)
        values = finite(np.asarray(values, np.float64))
        # Whatever has slopes is arithmetic, which passes blanks on by itself.
        return values if self.sees_blanks or self.slopes else blank_with(values, *args)

    def error(self, value: Floats, args: Sequence[Floats], errors: Sequence[Floats]) -> Floats:
        """How far, to first order, errors in the arguments can move the value."""
        if self.slopes is None:
            return np.zeros_like(value)
        if self.folds and len(args) != 2:
            *earlier, last = args
            if not earlier:
                return errors[0]
            so_far = self.apply(*earlier)
            carried = self.error(so_far, earlier, errors[:-1])
            return self.error(value, [so_far, last], [carried, errors[-1]])
        moves = zip(self.slopes(value, *args), errors, strict=True)
        parts = (np.abs(slope * error) for slope, error in moves)
        return reduce(np.add, (np.where(np.isfinite(part), part, 0.0) for part in parts))


def stepwise(
    name: str,
    takes: tuple[Type, ...],
    gives: Type,
    meaning: Callable[..., Any],
    inverse: Inverse | None = None,
    **parts: Any,
) -> Operator:
    """An operator that moves only in steps. It has no slopes, and by default no inverse."""
    return Operator(name, takes, gives, meaning, slopes=None, inverse=inverse, **parts)


def textual(
    name: str, takes: tuple[Type, ...], gives: Type, meaning: Callable[..., Any], **parts: Any
) -> Operator:
    """An operator that takes or gives text. Exported Python calls its meaning, by name."""
    return stepwise(name, takes, gives, meaning, python=meaning.__name__ + "({all})", **parts)


def passed_on(goal: Floats, *args: Floats) -> Iterable[tuple[int, Floats]]:
    """The inverse of an operator whose value is, or is close to, one of its arguments."""
    return ((position, goal) for position in range(len(args)))


def finite(values: Floats) -> Floats:
    """The values, blank where they are infinite."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if np.count_nonzero(infinite) else values


def blank_with(values: Floats, *sources: Floats) -> Floats:
    """The values, blank wherever a source is."""
    if sources and np.count_nonzero(blank := reduce(or_, map(np.isnan, sources))):
        return np.where(blank, np.nan, values)
    return values
