"""The one grammar in which every unit is written.

Evaluation, rule text, its parser and every export are walks over these nodes. An
expression yields a number, text or a blank on each row. A condition is a number that is 0 or 1.
A helper is a subexpression: two rules share one by holding equal nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from manylayer.language.operators.operator import Type

Value: TypeAlias = float | bool | str | None
"""A number, a truth value, text, or None for a blank."""


class Day(float):
    """A number of days that is written as a date."""


class Clock(float):
    """A number of days that is written as a time."""


Comparison: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">="]

OPPOSITE: dict[str, Comparison] = {
    "==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
}  # fmt: skip


class _Compound:
    """A node with children, which remembers what it would take a walk to find out again.

    What it remembers is no field, so it is not pickled: another process hashes text differently.
    """

    __slots__ = ("_hash", "_parents")
    __match_args__: ClassVar[tuple[str, ...]]
    _hash: int
    _parents: tuple[str, ...]

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            parts = [getattr(self, name) for name in self.__match_args__]
            object.__setattr__(self, "_hash", hash(tuple(parts)))
        return self._hash


@dataclass(frozen=True, slots=True)
class Ref:
    """A column of the table: an input or another concept."""

    name: str


@dataclass(frozen=True, slots=True)
class Const:
    """The same value on every row."""

    value: Value


class Term(NamedTuple):
    weight: float
    of: Expr


@dataclass(frozen=True, slots=True)
class Sum(_Compound):
    """A weighted sum, added from left to right with the bias last."""

    terms: tuple[Term, ...]
    bias: float = 0.0
    __hash__ = _Compound.__hash__


@dataclass(frozen=True, slots=True)
class Op(_Compound):
    """An operator applied to its arguments. `OPERATORS` holds its record, by name."""

    operator: str
    args: tuple[Expr, ...]
    __hash__ = _Compound.__hash__


class Band(NamedTuple):
    """Gives `value` to what lies below `cut`, or at it too when `inclusive`."""

    value: Value
    cut: float
    inclusive: bool = False


@dataclass(frozen=True, slots=True)
class Bands(_Compound):
    """The value of the first band, in rising order, that holds `of`; `top` above them all."""

    of: Expr
    bands: tuple[Band, ...]
    top: Value
    __hash__ = _Compound.__hash__


class Case(NamedTuple):
    """Gives `value` where each key is among its pattern's values. An empty pattern is "any"."""

    patterns: tuple[tuple[Value, ...], ...]
    value: Value


@dataclass(frozen=True, slots=True)
class Lookup(_Compound):
    """The value of the first case that matches the keys, else `default`.

    A blank key gives a blank, unless some pattern for that key names the blank.
    """

    keys: tuple[Expr, ...]
    cases: tuple[Case, ...]
    default: Value
    __hash__ = _Compound.__hash__

    def takes_blank(self, k: int) -> bool:
        """Whether some pattern for the k-th key names the blank."""
        return any(None in case.patterns[k] for case in self.cases)


class Option(NamedTuple):
    value: Value
    score: Expr


@dataclass(frozen=True, slots=True)
class Choice(_Compound):
    """The value whose score is highest; the first wins a tie."""

    options: tuple[Option, ...]
    __hash__ = _Compound.__hash__


@dataclass(frozen=True, slots=True)
class Across(_Compound):
    """A function of several rows. `ROW_FUNCTIONS` holds its record, by name.

    It reads the rows that have the same values of `by`, in rising `order` and else as they stand.
    With `on`, those are rows of another table: `args` and `by` are theirs, and `on` gives the
    values, in this table, that `by` must have.
    """

    function: str
    args: tuple[Expr, ...] = ()
    span: int = 1
    """How many rows away it reads, or how many its window holds."""
    by: tuple[Expr, ...] = ()
    order: tuple[Expr, ...] = ()
    on: tuple[Expr, ...] = ()
    __hash__ = _Compound.__hash__


@dataclass(frozen=True, slots=True)
class Function:
    """A rule over parameters, which other rules may call. Its body reads nothing else."""

    name: str
    """One that the learner has only just made up has none."""
    params: tuple[str, ...]
    body: Expr
    takes: tuple[Type, ...] = field(default=(), compare=False)
    """The types of the arguments that the learner may try."""


@dataclass(frozen=True, slots=True)
class Call(_Compound):
    """A function applied to its arguments."""

    function: Function
    args: tuple[Expr, ...]
    __hash__ = _Compound.__hash__

    @property
    def body(self) -> Expr:
        """The function's body, reading the arguments."""
        return rebound(self.function.body, dict(zip(self.function.params, self.args, strict=True)))


Expr: TypeAlias = Ref | Const | Sum | Op | Bands | Lookup | Choice | Across | Call


def op(operator: str, *args: Expr | Value) -> Op:
    """Apply an operator, taking plain values as constants."""
    return Op(operator, tuple(arg if isinstance(arg, Expr) else Const(arg) for arg in args))


def weighted(terms: Iterable[tuple[float, Expr]], bias: float = 0.0) -> Expr:
    """The plainest node for a weighted sum: a constant, a lone term, or a `Sum`."""
    kept = tuple(Term(float(weight), of) for weight, of in terms if weight)
    if not kept:
        return Const(float(bias))
    if len(kept) == 1 and kept[0].weight == 1 and not bias:
        return kept[0].of
    return Sum(kept, float(bias))


def children(expr: Expr) -> tuple[Expr, ...]:
    """The expressions directly inside this one."""
    match expr:
        case Op() | Call():
            return expr.args
        case Sum():
            return tuple([term.of for term in expr.terms])
        case Lookup():
            return expr.keys
        case Bands():
            return (expr.of,)
        case Choice():
            return tuple([option.score for option in expr.options])
        case Across():
            return (*expr.args, *expr.by, *expr.order, *expr.on)
    return ()


def rebuilt(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The same node, with `change` applied to each of its children."""
    match expr:
        case Sum(terms):
            return Sum(tuple(Term(weight, change(of)) for weight, of in terms), expr.bias)
        case Op(_, args):
            return Op(expr.operator, tuple(map(change, args)))
        case Lookup(keys):
            return Lookup(tuple(map(change, keys)), expr.cases, expr.default)
        case Bands(of):
            return Bands(change(of), expr.bands, expr.top)
        case Choice(options):
            return Choice(tuple(Option(value, change(score)) for value, score in options))
        case Across():
            args, by, order, on = (
                tuple(map(change, own)) for own in (expr.args, expr.by, expr.order, expr.on)
            )
            return Across(expr.function, args, expr.span, by, order, on)
        case Call(function, args):
            return Call(function, tuple(map(change, args)))
    return expr


def rebound(rule: Expr, columns: Mapping[str, Expr | str]) -> Expr:
    """The rule reading other columns, or whole expressions, in place of some of its own."""
    if isinstance(rule, Ref):
        other = columns.get(rule.name, rule)
        return Ref(other) if isinstance(other, str) else other
    return rebuilt(rule, lambda child: rebound(child, columns))


def substituted(expr: Expr, others: Mapping[Expr, Expr]) -> Expr:
    """The expression with others in place of some of its parts."""
    return others.get(expr) or rebuilt(expr, lambda child: substituted(child, others))


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node, outermost first and then in reading order."""
    waiting = [expr]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, _Compound):
            waiting += children(node)[::-1]


def uses(expr: Expr, *operators: str) -> bool:
    """Whether any of these operators occurs in an expression."""
    return any(isinstance(node, Op) and node.operator in operators for node in walk(expr))


def parents(expr: Expr) -> tuple[str, ...]:
    """The columns that an expression reads, once each, in reading order."""
    if not isinstance(expr, _Compound):
        return (expr.name,) if isinstance(expr, Ref) else ()
    if not hasattr(expr, "_parents"):
        names = dict.fromkeys(chain.from_iterable(map(parents, children(expr))))
        object.__setattr__(expr, "_parents", tuple(names))
    return expr._parents


def needs(expr: Expr) -> tuple[str, ...]:
    """The parents that must be computed before a rule is.

    That leaves out what it reads only in another row, or only for the usual value of a group.
    """
    match expr:
        case Ref(name):
            return (name,)
        case Across("previous" | "next" | "usual"):
            inner = (*expr.by, *expr.order)
        case _:
            inner = children(expr)
    return tuple(dict.fromkeys(chain.from_iterable(map(needs, inner))))
