"""A function across rows as a hidden column, computed on all the rows before any are sampled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Across, Expr, Ref, rebound, substituted
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.operator import ALIKE
from manylayer.language.printing import rule_text
from manylayer.learning.knowledge import Hidden, Knowledge
from manylayer.model.concept import Concept
from manylayer.model.prediction import as_column
from manylayer.tables.column import Column, Field, Floats, Kind

MOST_DECIMALS = 8


class Derived(NamedTuple):
    """An expression that reads other rows, its values, and the targets that may read it."""

    expr: Expr
    column: Column
    serves: frozenset[str]

    @classmethod
    def of(
        cls, expr: Expr, serves: Iterable[str], scope: Scope, fields: Mapping[str, Field]
    ) -> "Derived":
        """The scope holds all the rows of the columns that the expression reads."""
        name, values = f"({rule_text(expr)})", scope.evaluate(expr)
        if source := _source(expr):
            column = as_column(replace(fields[source], name=name), values, scope)
        else:
            column = _as_number(name, values)
        return cls(expr, column, frozenset(serves))


def hiding(knowledge: Knowledge, derived: Sequence[Derived]) -> Knowledge:
    """What the learner is told when it is given these hidden columns."""
    refs: dict[Expr, Expr] = {one.expr: Ref(one.column.name) for one in derived}
    return replace(
        knowledge,
        rules={name: substituted(rule, refs) for name, rule in knowledge.rules.items()},
        helpers=[substituted(helper, refs) for helper in knowledge.helpers],
        hidden={one.column.name: Hidden(one.expr, one.serves) for one in derived},
    )


def revealed(concept: Concept, derived: Collection[Derived]) -> Concept:
    """The concept with each expression in the place of its hidden column."""
    exprs = {one.column.name: one.expr for one in derived}
    if concept.closest and any(name[:20] in concept.closest.rule for name in exprs):
        concept = replace(concept, closest=None)
    if exprs.keys().isdisjoint(concept.parents):
        return concept
    sources = {name: _source(exprs.get(name, Ref(name))) for name in concept.rounded}
    rounded = {source: concept.rounded[name] for name, source in sources.items() if source}
    return replace(
        concept,
        rule=rebound(concept.rule, exprs),
        unsure=concept.unsure and rebound(concept.unsure, exprs),
        rounded=rounded if all(sources.values()) else {},
        reversible=(),
    )


def _source(expr: Expr) -> str | None:
    """The column whose cells an expression passes on, if it does."""
    while isinstance(expr, Across) and ROW_FUNCTIONS[expr.function].gives is ALIKE:
        expr = expr.args[0]
    return expr.name if isinstance(expr, Ref) else None


def _as_number(name: str, values: Floats) -> Column:
    """With the fewest decimals that hold its values, and without the noise of adding them up."""
    for decimals in range(MOST_DECIMALS):
        tidy = values.round(decimals)
        if not (np.abs(values - tidy) > 1e-13 * np.nanmax(np.abs(values), initial=0)).any():
            return Column(Field(name, Kind.NUMBER, decimals=decimals), tidy)
    return Column(Field(name, Kind.NUMBER, decimals=15), values)
