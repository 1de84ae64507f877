"""Which sums, counts and extremes over the rows that point to a table could give its columns.

Plain aggregates are matched to each target by pursuit, on a sample of the parent's rows with all of
their children. The best sums then grow a factor or a condition at a time, while they fit better.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from manylayer.language.hidden import as_joined
from manylayer.language.nodes import Across, Const, Expr, Ref, op, parents, walk, weighted
from manylayer.learning.linked.columns import Columns
from manylayer.learning.linked.fitting import HINT, Remainder, separating
from manylayer.learning.linked.keys import Relation, key_columns
from manylayer.learning.linked.lookups import Offer
from manylayer.model.linked.grouping import Tally
from manylayer.model.linked.splitting import link_field
from manylayer.tables.column import Field, Floats, Kind

PARENTS, LEAST_PARENTS, CHILDREN = 400, 40, 20_000
MOST_NUMBERS, MOST_CONDITIONS, FEW_VALUES = 16, 30, 8
BEAM, MOST_STEPS = 3, 5

STEP, ENOUGH = 0.03, 1.0
"""The bits a row that a sum must save for each step, and to be offered."""


class Aggregate(NamedTuple):
    """A function of a product of factors, over the children that meet a condition."""

    family: "_Family"
    function: str
    factors: tuple[Expr, ...] = ()
    condition: Expr | None = None
    rounding: tuple[str, int, int] | None = None
    """An operator, its decimals, and how many factors are multiplied before it first applies."""

    @property
    def value(self) -> Expr | None:
        """What it reads of each child."""
        value = None
        for count, factor in enumerate(self.factors, 1):
            value = op("*", value, factor) if value else factor
            if self.rounding and count >= self.rounding[2]:
                value = op(self.rounding[0], value, float(self.rounding[1]))
        if not self.condition:
            return value
        otherwise = 0.0 if self.function == "group_sum" else None
        return op("if", self.condition, value or 1.0, otherwise)

    @property
    def link(self) -> Across:
        return self.family.relation.down(self.function, *filter(None, [self.value]))

    def values(self) -> Floats:
        return self.family.evaluate(self.function, self.value)


def aggregates(
    columns: Columns, relations: Sequence[Relation], table: str, targets: Collection[str]
) -> list[Offer]:
    """The few that go most of the way to each target."""
    own = [one for one in relations if one.parent == table and not one.is_one_to_one]
    keys = {name for one in own if one.grounds for name in one.key.key}
    fields = {n: f for n, f in columns.usable(table).items() if n not in keys}
    if not own or not (wanted := [name for name in targets if name in fields]):
        return []
    widest = max(columns.tables[one.child].size for one in own) / columns.tables[table].size
    rows = columns.sample(table, int(np.clip(CHILDREN / widest, LEAST_PARENTS, PARENTS)))
    bank = [one for relation in own for one in _Family(columns, relations, relation, rows).bank()]
    numbers = {n: columns.values(Ref(n))[rows] for n, f in fields.items() if not f.is_textual}
    offers = []
    for name in wanted:
        field, y = fields[name], columns.values(Ref(name))[rows]
        allowed = [one for one in bank if name not in parents(one.link)]
        picks: dict[Aggregate, bool] = {}
        if not field.is_textual:
            others = [values for other, values in numbers.items() if other != name]
            picks = _fitted(allowed, field, y, [])
            if not any(picks.values()):
                # Any of the table's own columns in such a sum could be the computed one.
                beside = _fitted(allowed, field, y, others[:MOST_NUMBERS]) if others else {}
                picks |= dict.fromkeys(beside, False)
                picks |= dict.fromkeys(_factors(allowed, field, y, others[:MOST_NUMBERS]), False)
        if not any(picks.values()) and len(np.unique(y)) <= FEW_VALUES:
            found = separating(y, np.array([one.values() for one in allowed]))
            picks |= dict.fromkeys((allowed[k] for k in found), False)
        offers += [_offer(one, name, y, exact) for one, exact in picks.items()]
    return offers


def _fitted(
    bank: Sequence[Aggregate], field: Field, y: Floats, others: Sequence[Floats]
) -> dict[Aggregate, bool]:
    """A few plain aggregates or one grown sum, each with whether they leave nothing unexplained."""
    step = 1 / 86_400 if field.is_temporal else 10.0 ** -min(field.decimals, 9)
    start = Remainder(y, others, step)
    if not start.is_open or not bank:
        return {}
    plain = np.array([one.values() for one in bank])
    gains, (picks, fit) = start.gains(plain), start.pursued(plain)
    enough = picks if start.bits - fit.bits > ENOUGH else ()
    found = {bank[k]: fit.is_exact for k in enough}
    if not fit.is_exact or len(picks) > 1:
        sums = [k for k in np.argsort(-gains) if bank[k].factors and gains[k] > HINT]
        beam = [bank[k] for k in sums if bank[k].function in ("group_sum", "group_mean")][:BEAM]
        if grown := beam and _grown(beam, start, field):
            after = start.given(grown.values())
            if after.is_exact:
                return {grown: True}
            found |= {grown: False} if start.bits - after.bits > ENOUGH else {}
    return found


@np.errstate(all="ignore")
def _factors(
    bank: Sequence[Aggregate], field: Field, y: Floats, others: Sequence[Floats]
) -> list[Aggregate]:
    """The aggregates in a product or a ratio, which is a sum of their logarithms."""

    def logs(values: Floats) -> Floats:
        return np.where(values > 0, np.log(values), np.nan)

    if field.kind is not Kind.NUMBER or not bank or not (y > 0).any():
        return []
    step = 10.0 ** -min(field.decimals, 9) / np.median(y[y > 0])
    plain = logs(np.array([one.values() for one in bank]))
    for own in ([], [logs(values) for values in others])[: 1 + bool(others)]:
        if (start := Remainder(logs(y), own, step)).is_open:
            picks, fit = start.pursued(plain)
            if start.bits - fit.bits > 2 * ENOUGH:
                return [bank[k] for k in picks]
    return []


def _grown(beam: list[Aggregate], fit: Remainder, field: Field) -> Aggregate:
    best = beam[0]
    for _ in range(MOST_STEPS):
        steps = [*dict.fromkeys([best, *(step for one in beam for step in one.family.steps(one))])]
        gains = fit.trusting(best.values()).gains(np.array([one.values() for one in steps]))
        if gains.max() < gains[0] + STEP:
            break
        beam = [steps[k] for k in np.argsort(-gains.round(2), kind="stable")[:BEAM]]
        best = beam[0]
    firsts = range(len(best.factors), 0, -1)
    ways = [(name, field.decimals, k) for name in ("round", "round_down") for k in firsts]
    versions = (best._replace(rounding=way) for way in (None, *ways))
    return max(versions, key=lambda one: round(fit.given(one.values()).hits, 2))


def _offer(aggregate: Aggregate, name: str, y: Floats, is_exact: bool) -> Offer:
    """Where there are no children, it is blank or 0 as the target is."""
    link, values = aggregate.link, np.nan_to_num(aggregate.values())
    is_blank = (values == 0).any() and np.isnan(y[values == 0]).all()
    if aggregate.function == "group_count" and is_blank:
        link = aggregate.family.relation.down("group_sum", aggregate.value or Const(1.0))
    is_childless = np.isnan(aggregate.values())
    is_filled = aggregate.function == "group_sum" and not np.isnan(y[is_childless]).all()
    # The greatest of many multiples of a price gives that price back, and is not its source.
    is_exact &= aggregate.function in ("group_sum", "group_count")
    return Offer(link, frozenset([name]), is_exact, is_filled=is_filled)


def _totals(columns: Columns, relation: Relation, keys: Collection[str]) -> dict[Expr, Field]:
    """A few plain aggregates of a child's own children, through which a parent reads those."""
    keys = {*keys, *relation.key.columns}
    fields = {n: f for n, f in columns.usable(relation.child).items() if n not in keys}
    unique = columns.tables[relation.child].keys
    numbers = [Ref(n) for n, f in fields.items() if f.kind is Kind.NUMBER and (n,) not in unique]
    dates = [Ref(name) for name, field in fields.items() if field.kind is Kind.DATE][:1]
    terms: list[Expr] = [*numbers[:3], *(op("*", *pair) for pair in combinations(numbers[:3], 2))]
    links = [relation.down("group_count"), *(relation.down("group_sum", term) for term in terms)]
    links += (relation.down(name, date) for name in ("group_max", "group_min") for date in dates)
    return {link: link_field(link, columns.fields) for link in links}


class _Family:
    """The children of some rows of a parent, through one key."""

    def __init__(
        self, columns: Columns, relations: Sequence[Relation], relation: Relation, rows: np.ndarray
    ) -> None:
        self.relation, self._size, link = relation, len(rows), relation.up(Ref(""))
        index = columns.index(link.by)
        numbered = np.full(index.size + 1, -1)
        numbered[index.groups[rows]] = np.arange(len(rows))
        numbered[-1] = -1
        groups = numbered[index.find([*map(columns.values, link.on)])]
        self._groups = groups[children := np.flatnonzero(groups >= 0)]
        likely = [one for one in relations if one.grounds and not one.is_one_to_one]
        keys = key_columns(relations)
        self._fields: dict[Expr, Field] = {
            Ref(name): field
            for name, field in columns.usable(relation.child).items()
            if name not in relation.key.columns and field.kind is not Kind.TEXT
        }
        self._identifiers = {Ref(name) for name in keys}
        for other in likely if relation.grounds else ():
            if other.child == relation.child and other.parent != relation.parent:
                fields = columns.usable(other.parent).items()
                wanted = [(n, f) for n, f in fields if n not in keys and f.kind is Kind.NUMBER]
                self._fields |= {other.up(Ref(n)): f for n, f in wanted[: MOST_NUMBERS // 2]}
            elif other.parent == relation.child and other.child not in (
                relation.child,
                relation.parent,
            ):
                self._fields |= _totals(columns, other, keys)
        self._scope = columns.scope([*self._fields, *link.on], children)
        self._label = columns.label
        self.evaluate: Callable[[str, Expr | None], Floats] = cache(self._evaluate)
        varied = {ref: f for ref, f in self._fields.items() if self._takes_values(ref)}
        self._ordered = [ref for ref, f in varied.items() if not f.is_textual and self._varies(ref)]
        self._numbers = [
            ref
            for ref, field in varied.items()
            if field.kind in (Kind.NUMBER, Kind.DURATION, Kind.FLAG)
            and ref not in self._identifiers
        ][:MOST_NUMBERS]
        self._conditions = list(self._tests(varied))[:MOST_CONDITIONS]

    def bank(self) -> Iterator[Aggregate]:
        """The plain aggregates, the simplest first."""
        dates = [ref for ref in self._ordered if self._fields[ref].kind is Kind.DATE]
        yield Aggregate(self, "group_count")
        for function in ("group_sum", "group_max", "group_min", "group_mean"):
            refs = self._numbers if function == "group_sum" else self._ordered
            refs = [ref for ref in refs if ref in self._numbers or function != "group_mean"]
            yield from (Aggregate(self, function, (ref,)) for ref in refs)
        tests = self._conditions if self.relation.grounds else []
        yield from (Aggregate(self, "group_count", (), test) for test in tests)
        for test in tests:
            yield from (Aggregate(self, "group_sum", (ref,), test) for ref in self._numbers)
            for function in ("group_max", "group_min"):
                yield from (Aggregate(self, function, (ref,), test) for ref in dates[:2])

    def steps(self, one: Aggregate) -> Iterator[Aggregate]:
        """The sums that are one factor, term or condition longer."""
        whole = reduce(lambda a, b: op("*", a, b), one.factors)
        for ref in self._numbers:
            values = self._values(ref)
            factors = [ref]
            for unit in (1.0, 100.0):
                if np.nanmin(values) >= 0 and unit / 100 < np.nanmax(values) <= unit:
                    rate = ref if unit == 1 else op("/", ref, unit)
                    factors += [weighted([(sign, rate)], 1.0) for sign in (-1, 1)]
            if ref not in walk(whole):
                yield from (one._replace(factors=(*one.factors, factor)) for factor in factors)
                for sign in (-1, 1):
                    last = weighted([(1, one.factors[-1]), (sign, ref)])
                    yield one._replace(factors=(weighted([(1, whole), (sign, ref)]),))
                    yield one._replace(factors=(*one.factors[:-1], last))
        if not one.condition:
            yield from (one._replace(condition=test) for test in self._conditions)

    def _values(self, expr: Expr) -> Floats:
        return self._scope.evaluate(as_joined(expr))

    def _evaluate(self, function: str, value: Expr | None) -> Floats:
        tally = Tally.of(function, self._values(value or Const(1.0)))
        return tally.grouped(self._groups, self._size).values()

    def _takes_values(self, ref: Expr) -> bool:
        values = self._values(ref)
        return len(np.unique(values)) > 1

    def _varies(self, ref: Expr) -> bool:
        """Whether siblings differ. What they share came from their parent, as a rule."""
        many = self.evaluate("group_count", ref) > 1
        least, most = (self.evaluate(name, ref)[many] for name in ("group_min", "group_max"))
        return bool(many.any() and np.mean(least != most) > 0.05)

    def _tests(self, fields: dict[Expr, Field]) -> Iterator[Expr]:
        for ref, field in sorted(fields.items(), key=lambda pair: pair[1].kind is Kind.NUMBER):
            values = self._values(ref)
            levels = np.unique(values[~np.isnan(values)]).tolist()
            if field.kind is Kind.FLAG:
                yield from (ref, op("not", ref))
            elif field.is_textual and len(levels) <= FEW_VALUES:
                for test in ("==", "!=")[: 1 + (len(levels) > 2)]:
                    yield from (op(test, ref, label) for label in sorted(map(self._label, levels)))
            elif field.kind is Kind.NUMBER and ref not in self._identifiers:
                if levels[0] < 0 < levels[-1]:
                    yield from (op(">", ref, 0.0), op("<", ref, 0.0))
                elif not field.decimals and levels[0] in (0, 1):
                    yield op("==", ref, levels[0])
            if np.isnan(values).any():
                yield from (op("is blank", ref), op("not", op("is blank", ref)))
