"""Small SQLGlot trees.

Unlike SQLGlot's own helpers, these neither parse nor copy their operands. So one node may stand in
several places, until `steps` gives it a column or a copy.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

from sqlglot import exp

Tree: TypeAlias = Any
"""An SQLGlot expression, whose base class differs between its releases."""

POSITION, SO_FAR = LOCALS = "character_number", "text_so_far"
"""The variables of a loop over characters. No column is given these names."""


def digits(text: object) -> Tree:
    """A number, as it is written."""
    size = exp.Literal(this=str(text).removeprefix("-"), is_string=False)
    return exp.Neg(this=size) if str(text).startswith("-") else size


def string(text: str) -> Tree:
    return exp.Literal(this=text, is_string=True)


def call(function: str, *args: Tree) -> Tree:
    """A function by the engine's own name, which SQLGlot leaves as it is."""
    return exp.Anonymous(this=function, expressions=list(args))


def binary(kind: Any, left: Tree, right: Tree) -> Tree:
    return kind(this=left, expression=right)


def cast(tree: Tree, type_name: str, kind: Any = exp.Cast) -> Tree:
    """A type that SQLGlot does not list is written as it is given."""
    types = exp.DataType.Type
    if type_name in types.__members__:
        to = exp.DataType(this=types[type_name])
    else:
        to = exp.DataType(this=types.USERDEFINED, kind=type_name)
    # Without `safe`, Spark's TRY_CAST is printed as CAST.
    return kind(this=tree, to=to, safe=kind is exp.TryCast)


def case(arms: Iterable[tuple[Tree, Tree]], otherwise: Tree = None) -> Tree:
    return exp.Case(ifs=[exp.If(this=test, true=value) for test, value in arms], default=otherwise)


def extract(part: str, tree: Tree) -> Tree:
    return binary(exp.Extract, exp.Var(this=part.upper()), tree)


def union_all(first: Tree, second: Tree) -> Tree:
    return exp.Union(this=first, expression=second, distinct=False)


def select(items: Iterable[Tree], source: Tree = None, where: Tree = None) -> Tree:
    query = exp.Select(expressions=list(items), where=where and exp.Where(this=where))
    return query.from_(exp.From(this=source), copy=False) if source else query
