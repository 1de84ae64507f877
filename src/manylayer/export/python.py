"""A program as a Python module that needs only the standard library."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.export.audit import checking
from manylayer.export.bundling import bundled
from manylayer.export.program import Program, predicting
from manylayer.export.renaming import new_names, renamed
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    parents,
)
from manylayer.language.operators import FAMILIES, OPERATORS
from manylayer.model.graph import Graph
from manylayer.model.privacy import without_hidden_labels
from manylayer.tables.column import Field, Kind, Resolution
from manylayer.words import printable

WIDTH = 80

_PREDICT = '''\
def predict(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row with every concept computed from its inputs. A blank is None."""
    values = compute(row, READERS, GARBLED, RULES)
    warn_of_garbled(row, [name for name in READERS if name not in values])
    cells = {name: write(values[name]) for name, write in WRITERS.items() if name in values}
    return {**row, **dict.fromkeys(WRITERS), **cells}'''

_CHECK = '''\
def check(row: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The row's wrong cells. Each is mended before later rules read it, so it alone is blamed."""
    values = compute(row, READERS, GARBLED, RULES)
    return [
        {
            "column": name,
            "actual": row[name],
            "expected": WRITERS[name](values[mend]) if mend in values else None,
        }
        for name, is_wrong, mend in VERDICTS
        if values[is_wrong]
    ]'''

_PREDICT_ROWS = '''\
def predict_rows(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """All of a table's rows, with every concept computed. A blank is None."""
    rows, filled = list(rows), []
    for row, values in zip(rows, compute_rows(rows, READERS, GARBLED, RULES)):
        warn_of_garbled(row, [name for name in READERS if name not in values])
        cells = {name: write(values[name]) for name, write in WRITERS.items() if name in values}
        filled.append({**row, **dict.fromkeys(WRITERS), **cells})
    return filled'''

_CHECK_ROWS = '''\
def check_rows(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The wrong cells of a whole table, each with its row, counted from 1."""
    rows = list(rows)
    return [
        {
            "row": k + 1,
            "column": name,
            "actual": rows[k][name],
            "expected": WRITERS[name](values[mend]) if mend in values else None,
        }
        for k, values in enumerate(compute_rows(rows, READERS, GARBLED, RULES))
        for name, is_wrong, mend in VERDICTS
        if values[is_wrong]
    ]'''

_ONE_ROW = {
    "predict": '''\
def predict(row: Mapping[str, Any]) -> dict[str, Any]:
    """One row. Its blanks are not filled in from other rows that have its keys."""
    return predict_rows([row])[0]''',
    "check": '''\
def check(row: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One row's wrong cells."""
    warnings.warn("Only check_rows compares the rows that have the same keys.", stacklevel=2)
    return [{k: v for k, v in cell.items() if k != "row"} for cell in check_rows([row])]''',
}
"""For a model whose only rules across rows are dependencies."""

_REFUSAL = """\
def {0}(row: Mapping[str, Any]) -> Any:
    raise TypeError("These rules read other rows. Give the whole table to {0}_rows.")"""

_MODULES = [
    "manylayer.export.runtime",
    "manylayer.export.runtime_rows",
    *(family.__name__ for family in FAMILIES),
]
_ARGUMENT = re.compile(r"(?:(?<=[(\[])|(?<=, ))\{(\d)\}(?=[,)\]])")
"""A place in a template where an argument needs no brackets."""


def to_python(
    graph: Graph, *, checks: bool = False, rename: Mapping[str, str] | None = None
) -> str:
    """The source of a module with a function `predict(row)`, or with `checks`, `check(row)`.

    For rules that read other rows, it has `predict_rows(rows)` or `check_rows(rows)`.
    """
    graph.check_one_table("An export to Python")
    graph = renamed(without_hidden_labels(graph), new_names(graph, rename or {}))
    program = checking(graph) if checks else predicting(graph)
    usage = "check" if checks else "predict"
    functions, how = [_CHECK if checks else _PREDICT], f"`{usage}` with a row, as a dict"
    if any(isinstance(definition.expr, Across) for definition in program.definitions):
        is_rowwise = all(graph.concepts[name].is_dependency for name in graph.across)
        alone = _ONE_ROW[usage] if is_rowwise else _REFUSAL.format(usage)
        functions = [_CHECK_ROWS if checks else _PREDICT_ROWS, alone]
        how = f"`{usage}_rows` with all the rows, each a dict"
    code = "\n\n".join([*_tables(graph, program), *("\n" + one for one in functions)])
    try:
        compile(code, "rules.py", "exec")
        imports, helpers = bundled(code, _MODULES)
    except (RecursionError, MemoryError, SyntaxError) as error:
        if isinstance(error, SyntaxError) and "too many nested" not in error.msg:
            raise
        raise InputError(
            "A rule of this model is too long or too deep for Python to compile. Split it, or "
            "use manylayer.load."
        ) from None
    title = f'"""Rules that manylayer learned. Call {how} of its cells."""'
    return f"{title}\n\n{imports}\n\n{code}\n\n\n{helpers}\n"


def _tables(graph: Graph, program: Program) -> Iterator[str]:
    """The model, as constants."""
    rules = []
    for name, expr, layer, note in program.definitions:
        rules += [f"# layer {layer}, {note}"] * bool(note)
        if isinstance(expr, Across):
            rules.append(f"{_value(name)}: {_across(expr)},")
            continue
        concept, text = graph.concepts.get(name), _unchecked(expr)
        text = f"yes_or_no({text})" if concept and concept.field.kind is Kind.FLAG else text
        rules.append(f"{_value(name)}: lambda row: {text},")
    yield _block("RULES = {", rules, "}")
    if program.verdicts:
        verdicts = (_group("()", map(_value, verdict)) + "," for verdict in program.verdicts)
        yield _block("VERDICTS = [", verdicts, "]")
    written = [name for name in graph.concepts if name in program.reads or not program.verdicts]
    tables = {
        "READERS": {
            name: f"lambda cell: {_reader(field)}" for name, field in program.reads.items()
        },
        "GARBLED": {name: _value(flag) for name, flag in program.garbled.items()},
        "WRITERS": {n: f"lambda value: {_writer(graph.concepts[n].field)}" for n in written},
    }
    for title, table in tables.items():
        lines = [f"{_value(name)}: {text}," for name, text in table.items()]
        yield _block(f"{title} = {{", lines, "}") if lines else f"{title} = {{}}"


def _across(node: Across) -> str:
    """The arguments for `runtime_rows.across`."""
    args, by, order = (
        _group("[]", (_value(name) for one in own for name in parents(one)))
        for own in (node.args, node.by, node.order)
    )
    return _group("()", [_value(node.function), args, str(node.span), by, order])


def _reader(field: Field) -> str:
    match field.kind:
        case Kind.NUMBER:
            return _call("read_number", "cell", *[_value(field.unit)] * bool(field.unit))
        case Kind.FLAG:
            is_worded = any(isinstance(word, str | bool) for word in field.spelling)
            return _call("read_flag", "cell", any_number=not is_worded)
        case Kind.CATEGORY:
            labels, exact = _tuple(map(_value, field.labels)), field.has_close_labels
            return _call("read_label", "cell", labels, exact=exact, has_na=field.has_na_label)
        case Kind.DATE:
            return _call("read_date", "cell", local=field.is_local)
    return _call("read_text" if field.kind is Kind.TEXT else "read_time", "cell")


def _writer(field: Field) -> str:
    if field.kind is Kind.FLAG:
        words = (_value(word) if isinstance(word, str) else repr(word) for word in field.spelling)
        return _call("write_flag", "value", *words)
    if field.kind is Kind.DATE:
        return _call("write_date", "value", timed=field.resolution not in (None, Resolution.DAY))
    if field.is_temporal:
        return _call("write_time", "value", of_day=field.kind is Kind.TIME)
    return "value"


class _Argument(NamedTuple):
    """An expression as it stands in an operator's template."""

    expr: Expr

    def __format__(self, form: str) -> str:
        if form == "maybe":
            return _maybe(self.expr)
        text = _text(self.expr)
        return text if form == "bare" or _is_atom(self.expr) else f"({text})"


def _is_atom(expr: Expr) -> bool:
    """Whether its text is a name, a call or the like, which needs no brackets."""
    if not isinstance(expr, Op):
        return True
    if not isinstance(outline := OPERATORS[expr.operator].python, str):
        return False
    while (shorter := re.sub(r"\([^()]*\)", "", outline)) != outline:
        outline = shorter
    return " " not in outline


def _text(expr: Expr) -> str:
    match expr:
        case Call():
            return _text(expr.body)
        case Ref(name):
            return f"row[{_value(name)}]"
        case Const(value):
            return "known(None)" if value is None else _value(value)
        case Sum():
            return f"finite({_sum(expr)})"
        case Op():
            return _operation(expr)
        case Bands(of, bands, top):
            rising = (
                _group("()", map(_value, (value, "up to" if inclusive else "below", cut)))
                for value, cut, inclusive in bands
            )
            return _call("bands", _text(of), _group("[]", rising), _value(top))
        case Lookup(keys, cases, default):
            read = (_maybe(of) if expr.takes_blank(k) else _text(of) for k, of in enumerate(keys))
            # Tuples of constants are built once, when the module is compiled.
            rows = (
                _tuple([*(_tuple(map(_value, p)) for p in patterns), _value(value)])
                for patterns, value in cases
            )
            return _call("lookup", _group("[]", read), _tuple(rows), _value(default))
        case Across():
            raise AssertionError("A program gives it a definition of its own.")
        case Choice(options):
            return _call("highest", *(_group("()", [_value(v), _text(s)]) for v, s in options))


def _unchecked(expr: Expr) -> str:
    """An expression's text, for a place that will itself look for an overflow."""
    text = _text(expr)
    return text[len("finite(") : -1] if _is_atom(expr) and text.startswith("finite(") else text


def _maybe(expr: Expr) -> str:
    """The text of an expression's value, which is None where it is blank."""
    match expr:
        case Ref(name):
            return f"row.get({_value(name)})"
        case Const(value):
            return _value(value)
    return f"maybe(lambda row: {_unchecked(expr)}, row)"


def _operation(expr: Op) -> str:
    spelling, args = OPERATORS[expr.operator].python, list(map(_Argument, expr.args))
    if not isinstance(spelling, str):
        return spelling(*args)
    lists = {
        key: ", ".join(map(_text, some))
        for key, some in {"all": expr.args, "rest": expr.args[1:]}.items()
        if f"{{{key}}}" in spelling
    }
    return _ARGUMENT.sub(r"{\1:bare}", spelling).format(*args, **lists)


def _sum(expr: Sum) -> str:
    parts = []
    for weight, of in expr.terms:
        term = f"{_value(abs(weight))} * " * (abs(weight) != 1) + format(_Argument(of))
        parts.append(f"{'-' if weight < 0 else '+'} {term}")
    parts += [f"{'-' if expr.bias < 0 else '+'} {_value(abs(expr.bias))}"] * bool(expr.bias)
    parts[0] = parts[0][0].strip("+") + parts[0][2:]
    # Each rule stands inside the braces of `RULES`, so its lines may break anywhere.
    return ("\n    " if len(" ".join(parts)) > WIDTH else " ").join(parts)


def _value(value: Value) -> str:
    """A literal. Python reads JSON's escapes, and `printable` adds those that JSON leaves out."""
    if isinstance(value, str):
        return printable(json.dumps(value, ensure_ascii=False))
    return repr(value if value is None or isinstance(value, bool) else float(value) + 0.0)


def _call(function: str, *arguments: str, **options: bool) -> str:
    chosen = (f"{option}=True" for option, is_on in options.items() if is_on)
    return function + _group("()", [*arguments, *chosen])


def _tuple(items: Iterable[str]) -> str:
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else _group("()", items)


def _group(brackets: str, items: Iterable[str]) -> str:
    """Items between brackets: on one line if they fit, else on one each."""
    (opening, closing), items = tuple(brackets), list(items)
    if len(line := ", ".join(items)) <= WIDTH and "\n" not in line:
        return opening + line + closing
    return _block(opening, (f"{item}," for item in items), closing)


def _block(opening: str, lines: Iterable[str], closing: str) -> str:
    return "\n".join([opening, *lines]).replace("\n", "\n    ") + "\n" + closing
