"""The functions across rows, as SQL's window functions."""

from collections.abc import Mapping, Sequence

from sqlglot import Dialect, exp

from manylayer.errors import InputError
from manylayer.export.sql.builder import COUNT, Builder
from manylayer.export.sql.expressions import term_of
from manylayer.export.sql.terms import Sort, Span, SqlTerm
from manylayer.export.sql.trees import Tree, call, digits
from manylayer.language.nodes import Across, Ref, walk
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph

SUMMED = 1e150
"""A larger number is left out of a sum or a deviation, at whose overflow some engines stop."""

_AGGREGATES = {"mean": "avg", "deviation": "stddev_samp"}


def window_term(
    node: Across, q: Builder, columns: Mapping[str, SqlTerm], file_order: Sequence[SqlTerm]
) -> SqlTerm:
    """A function whose arguments and keys are all columns. `file_order` settles ties."""
    args, by, order = (
        [term_of(one, q, columns) for one in own] for own in (node.args, node.by, node.order)
    )
    keys = [*by, *order, *(args if node.function == "rank" else ())]
    if any(term.sort is Sort.NULL for term in (*keys, *args)):
        return q.literal(None)
    # A row with a blank key has no place in any order, so it is set apart.
    blanks = [q.is_blank(key) for key in keys[len(by) :]]
    window = _Window(q, [*by, *blanks], [*order, *file_order])
    return q.blank_with(window.value(node, args), *keys)


def require_order(graph: Graph, concepts: Sequence[Concept]) -> None:
    """Refuse a rule that rests on the order of the file, which a database's rows do not have."""
    for concept in concepts:
        for node in walk(concept.rule):
            if isinstance(node, Across) and ROW_FUNCTIONS[node.function].is_ordered:
                keys = {key.name for key in (*node.by, *node.order) if isinstance(key, Ref)}
                if not (node.order and any(map(keys.issuperset, graph.profile.keys))):
                    which = "rows that tie" if node.order else "rows"
                    raise InputError(
                        f"The rule for {concept.name!r} reads {which} in the order of the file, "
                        "and SQL has none. Name the columns that sort the rows so, with --order."
                    )


class _Window:
    def __init__(self, q: Builder, by: list[SqlTerm], order: list[SqlTerm]) -> None:
        self._q, self._by, self._order = q, by, order

    def value(self, node: Across, args: list[SqlTerm]) -> SqlTerm:
        q, (family, _, aggregate) = self._q, node.function.partition("_")
        match family:
            case "previous" | "next":
                return self._shifted(args[0], node.span, "lag" if family == "previous" else "lead")
            case "row":
                return q.double(self._over(call("row_number"), self._sorted(self._order)))
            case "rank":
                return q.double(self._over(call("rank"), self._sorted(args, is_falling=True)))
            case "usual":
                return self._usual(args[0] if args[0].sort is Sort.TEXT else q.double(args[0]))
            case "moving" if aggregate == "deviation" and not q.has_deviation:
                return self._deviation(args[0], node.span)
        back = {"running": "UNBOUNDED", "moving": digits(node.span - 1)}.get(family)
        if aggregate == "count":
            return self._count(args[0] if args else None, back)
        x = q.double(args[0] if aggregate in ("min", "max") else q.within(args[0], -SUMMED, SUMMED))
        value = self._aggregate(_AGGREGATES.get(aggregate, aggregate), q.settled(x), back)
        return q.only(value, self._count(x, back) == node.span) if family == "moving" else value

    def _shifted(self, x: SqlTerm, rows: int, function: str = "lag") -> SqlTerm:
        return self._over(call(function, x.tree, digits(rows)), self._sorted(self._order), like=x)

    def _count(self, x: SqlTerm | None, back: object = None) -> SqlTerm:
        counted = call("count", exp.Star() if x is None else self._q.settled(x).tree)
        return self._q.double(self._over(counted, *self._frame(back)))

    def _aggregate(self, function: str, x: SqlTerm, back: object = None) -> SqlTerm:
        term = self._over(call(function, x.tree), *self._frame(back), like=x)
        return term if function in ("min", "max") else term.spanning(**Span()._asdict())

    def _usual(self, x: SqlTerm) -> SqlTerm:
        """Windows do not nest, so each has a column of its own."""
        q = self._q
        votes = q.apart(_Window(q, [*self._by, x], [])._count(x))
        leading = q.apart(q.when((votes == q.apart(self._aggregate("max", votes)), x)))
        least, greatest = (self._aggregate(function, leading) for function in ("min", "max"))
        return q.only(least, least == greatest)

    def _deviation(self, x: SqlTerm, span: int) -> SqlTerm:
        """A moving deviation, taken from the mean, since plain squares would lose digits."""
        q, x = self._q, self._q.double(x)
        cells = [x, *(self._shifted(x, back) for back in range(1, span))]
        mean = q.apart(q.settled(q.total([(1, cell) for cell in cells]) / span))
        squares = q.total([(1, (cell - mean) * (cell - mean)) for cell in cells])
        return q("sqrt", squares / (span - 1))

    def _frame(self, back: object) -> tuple[Tree, Tree]:
        """The order and the rows from so far `back` to this one, or else the whole group."""
        if back is None:
            return None, None
        rows = exp.WindowSpec(kind="ROWS", start=back, start_side="PRECEDING", end="CURRENT ROW")
        return self._sorted(self._order), rows

    def _sorted(self, keys: list[SqlTerm], *, is_falling: bool = False) -> Tree:
        """Where any order will do, some engines still want one. Blanks go where they would."""
        nulls = Dialect.get_or_raise(self._q.grammar).NULL_ORDERING
        first = nulls == ("nulls_are_large" if is_falling else "nulls_are_small")
        ordered = (
            exp.Ordered(this=key.tree, desc=is_falling or None, nulls_first=first)
            for key in keys or self._by[:1]
        )
        return exp.Order(expressions=list(ordered))

    def _over(
        self, function: Tree, order: Tree, rows: Tree = None, like: SqlTerm | None = None
    ) -> SqlTerm:
        """A count, or a value that is `like` another."""
        q, function.meta["stays"] = self._q, True
        by = [(key if q.can_partition_by_doubles else q.as_text(key)).tree for key in self._by]
        tree = exp.Window(this=function, partition_by=by, order=order, spec=rows, over="OVER")
        if like is None:
            return SqlTerm(q, tree, Sort.INTEGER, COUNT)
        return SqlTerm(q, tree, like.sort, like.span).unsure()
