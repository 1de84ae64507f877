"""A learned column: its rule, and the evidence for it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from manylayer.language.functions import folded
from manylayer.language.hidden import hidden_name, outermost, within_row
from manylayer.language.labels import restricted
from manylayer.language.nodes import (
    Across,
    Const,
    Expr,
    Function,
    Lookup,
    Op,
    Ref,
    Value,
    children,
    op,
    parents,
    rebound,
    rebuilt,
    substituted,
    walk,
    weighted,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import TEXT
from manylayer.tables.column import MILLISECONDS_A_DAY, Field, Floats, Kind, Mask

FLOAT_NOISE = 1e-12
"""The relative error that unknown arithmetic and printing may leave in a right float."""

DECIMAL_NOISE = 2.5e-15
"""The relative error of a few operations on decimals that were written in full."""

NOISE_ACROSS = 100
"""How much more error a sum over thousands of rows may gather than one row's arithmetic does."""

FLOAT_DIGITS = 15
"""A column that uses this many significant digits holds floats, and not exact decimals."""


@dataclass(frozen=True, slots=True)
class Allowance:
    """How far a right cell may be from a rule's value: an amount, plus a share of its size."""

    absolute: float = FLOAT_NOISE
    relative: float = FLOAT_NOISE

    @classmethod
    def of(cls, field: Field, tolerance: float, noise: float) -> "Allowance":
        """Noise never excuses a unit in the last place of exact decimals, however large.

        A date or time may have been cut or rounded to its column's resolution, so it is right if
        it is off by less than that. The margin keeps a whole unit wrong in spite of float noise.
        """
        if field.is_temporal:
            margin = max(2e-6 * field.tick, 0.1)
            return cls(tolerance + (field.tick - margin) / MILLISECONDS_A_DAY, 0.0)
        if field.digits >= FLOAT_DIGITS:
            return cls(tolerance + noise)
        quarter_unit = 10.0**-field.decimals / 4
        return cls(tolerance + min(noise, max(quarter_unit, noise / 10)), DECIMAL_NOISE)

    def __float__(self) -> float:
        return float(self.absolute)


class Status(StrEnum):
    """How well a rule holds, given its parents' true values."""

    EXACT = "exact"
    NEAR = "near"
    STATISTICAL = "statistical"
    UNLEARNED = "unlearned"

    @property
    def is_rule(self) -> bool:
        return self in (Status.EXACT, Status.NEAR)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a concept did on the table that it was learned from.

    Scores are accuracies for a concept with classes and R² otherwise. Wherever a statistical
    unit takes part, they come from rows that it was not fitted on.
    """

    rows: int
    """Rows on which both the concept and its rule have a value."""
    exceptions: int
    """Rows on which the concept and its rule disagree."""
    score: float
    """The rule's score, given its parents' true values."""
    from_inputs: float
    """The score from the inputs alone, on the rows that do not come out blank."""
    baseline: float
    """The score of the best constant."""
    f1: float | None = None
    """The F1 of a statistical yes/no concept, since accuracy says little if yes is rare."""


@dataclass(frozen=True, slots=True)
class Odds:
    """Turns a statistical unit's scores into probabilities, one for each of the classes.

    They are `softmax(slope * scores + offsets)`. A `Choice` has its options' scores, in the order
    of the classes. For a comparison `a >= b` or `b <= a`, alone or as the test of an `if`, they are
    `(0, a - b)`, and the second class is the one that the comparison gives when it holds. It may
    stand last behind gates, as in `parent and a >= b`; a row that they decide is certain. Any
    other rule has scores of 0, so that the offsets are the log of the classes' shares.
    """

    slope: float
    offsets: tuple[float, ...]
    by_answer: bool = False
    """Whatever the rule's form, the class that it gives scores 1 and the others 0."""


@dataclass(frozen=True, slots=True)
class Closest:
    """The best that the search for a rule found, where that fell short of being one."""

    rule: str
    rows: int
    exceptions: int


@dataclass(frozen=True, slots=True)
class Concept:
    """A column that is computed from others."""

    field: Field
    rule: Expr
    status: Status
    evidence: Evidence
    classes: tuple[Value, ...] = ()
    """The values that the rule chooses among; empty when it computes a quantity."""
    tolerance: float = 0.0
    """How far rounding may put a right cell from the rule's value."""
    odds: Odds | None = None
    """What turns scores into probabilities. A rule that is simply right or wrong has none."""
    fills: Mapping[str, Value] = dataclasses.field(default_factory=dict, hash=False)
    """What a statistical unit reads in place of each parent's blank."""
    closest: Closest | None = None
    noise: float = FLOAT_NOISE
    """The absolute error that float64 arithmetic may leave in the rule's value."""
    other_labels: Mapping[str, tuple[str, ...]] = dataclasses.field(
        default_factory=dict, hash=False
    )
    """For some parents, the only labels that the rule has a value for beside those it names."""
    given: bool = False
    """The user wrote the rule."""
    rounded: Mapping[str, float] = dataclasses.field(default_factory=dict, hash=False)
    """If the rule read more digits than its parents show: what each column's printing may hide."""
    unsure: Expr | None = None
    """Where the rows gave no ground for the rule's value, so that no cell is held to it."""
    reversible: tuple[str, ...] = ()
    """Parents that could as well be computed from the concept, for all that the rows tell."""
    functions: tuple[Function, ...] = ()
    """Those that the rule is printed with. `rule` has their calls written out."""

    @classmethod
    def unstated(cls, name: str) -> "Concept":
        """A column that has been blank so far."""
        return cls.unlearned(Field(name, Kind.NUMBER))

    @classmethod
    def unlearned(cls, field: Field) -> "Concept":
        """A concept that is blank on every row, and so holds nothing of its table."""
        return cls(field, Const(None), Status.UNLEARNED, Evidence(0, 0, 0, 0, 0))

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def parents(self) -> tuple[str, ...]:
        return parents(self.rule)

    @property
    def printed(self) -> Expr:
        """The rule with its calls."""
        return folded(self.rule, self.functions)

    @property
    def formula(self) -> Expr:
        """What is evaluated: the rule with the fills put in, and blank for a new label."""
        rule = filled(self.rule, self.fills) if self.fills else self.rule
        rule = op("cell", rule) if self.field.is_textual and _makes_text(rule) else rule
        return restricted(rule, self.other_labels)

    @property
    def hidden(self) -> dict[str, Across]:
        """What it reads of other rows, by the names of the hidden columns that hold it."""
        exprs = (self.rule, self.unsure) if self.unsure else (self.rule,)
        return {hidden_name(node): node for expr in exprs for node in outermost(self._read(expr))}

    @property
    def is_dependency(self) -> bool:
        """Whether it says only that some keys determine it: `usual(name, by=id)` for `name`."""
        rule = self.rule
        is_usual = isinstance(rule, Across) and rule.function == "usual" and bool(rule.by)
        return is_usual and children(rule)[0] == Ref(self.name)

    def within_row(self) -> "Concept":
        """The concept over its hidden columns, so that it reads one row alone."""
        if not self.hidden:
            return self
        rule = within_row(self._read(self.rule))
        return dataclasses.replace(
            self,
            rule=rule,
            noise=self.noise * NOISE_ACROSS,
            unsure=self.unsure and within_row(self._read(self.unsure)),
            fills={name: fill for name, fill in self.fills.items() if name in parents(rule)},
        )

    def _read(self, expr: Expr) -> Expr:
        """The expression with the fills put into its functions across rows."""
        if not self.fills:
            return expr
        return substituted(expr, {node: filled(node, self.fills) for node in outermost(expr)})

    def with_rule(self, rule: Expr) -> "Concept":
        """The concept under another rule, less what it says of columns that this does not read."""
        reads = {self.name, *parents(rule)}
        return dataclasses.replace(
            self,
            rule=rule,
            rounded={name: half for name, half in self.rounded.items() if name in reads},
            unsure=self.unsure if self.unsure and reads >= {*parents(self.unsure)} else None,
            reversible=tuple(name for name in self.reversible if name in reads),
        )

    def for_checking(self) -> "Concept":
        """The concept that cells are held to, each within its tolerance plus its row's `slack`."""
        rule = self.rule
        if self.unsure is not None:
            rule = op("if", op("fill", self.unsure, False), None, rule)
        tolerance = self.rounded.get(self.name, self.tolerance)
        return dataclasses.replace(self, rule=rule, tolerance=tolerance, unsure=None)

    @property
    def slack(self) -> list[Expr]:
        """For each rounded parent, how far its hidden digits can move the rule's value on a row."""
        formula = self.formula
        unmoved: dict[Expr, Expr] = {node: node for node in outermost(formula)}

        def moved(part: Expr, name: str, by: float) -> Expr:
            changed = rebound(part, {name: weighted([(1, Ref(name))], by)})
            other = substituted(formula, unmoved | {part: changed})
            return op("fill", op("abs", weighted([(1, other), (-1, formula)])), 0.0)

        # Each row hides its own digits, so those of other rows move apart from this row's.
        own = map(Ref, parents(within_row(formula)))
        return [
            op("max", moved(part, name, half), moved(part, name, -half))
            for part in (*own, *unmoved)
            for name, half in self.rounded.items()
            if name in parents(part)
        ]

    @property
    def is_rule(self) -> bool:
        """Whether cells are held to it. What the user wrote is a rule however often it breaks."""
        return self.status.is_rule or self.given

    @property
    def is_classed(self) -> bool:
        """Whether a value is simply right or wrong, as a class, text or date is, and never near."""
        field = self.field
        return bool(self.classes) or field.is_textual or field.kind in (Kind.DATE, Kind.TIME)

    @property
    def allowance(self) -> Allowance:
        return Allowance.of(self.field, self.tolerance, self.within_row().noise)


def _makes_text(rule: Expr) -> bool:
    operators = (OPERATORS[node.operator] for node in walk(rule) if isinstance(node, Op))
    return any(operator.gives is TEXT for operator in operators)


def filled(expr: Expr, fills: Mapping[str, Value]) -> Expr:
    """The expression with a value for each blank, except where it asks about the blank itself."""
    match expr:
        case Ref(name) if name in fills:
            return op("fill", expr, fills[name])
        case Op("is blank" | "fill"):
            return expr
        case Lookup(keys, cases, default):
            read = (of if expr.takes_blank(k) else filled(of, fills) for k, of in enumerate(keys))
            return Lookup(tuple(read), cases, default)
    return rebuilt(expr, lambda child: filled(child, fills))


def disagree(actual: Floats, expected: Floats, allowance: Allowance | float = FLOAT_NOISE) -> Mask:
    """The rows whose cell is further from the rule's value than the allowance.

    A blank on either side is no disagreement.
    """
    if not isinstance(allowance, Allowance):
        allowance = Allowance(allowance)
    allowed = allowance.absolute * (1 + 1e-6) + allowance.relative * np.abs(actual)
    with np.errstate(over="ignore"):
        return np.abs(actual - expected) > allowed
