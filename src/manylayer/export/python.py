"""A program as a Python module that needs only the standard library."""

import json
from collections.abc import Iterable
from importlib.resources import files

from manylayer.errors import InputError
from manylayer.export.program import Program, checking, predicting
from manylayer.language.nodes import Bands, Choice, Const, Expr, Lookup, Op, Ref, Sum, Value
from manylayer.language.tokens import Level
from manylayer.model.graph import Graph
from manylayer.model.privacy import without_hidden_labels
from manylayer.tables.column import Field
from manylayer.words import printable

WIDTH = 80

_PREDICT = '''\
def predict(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row with every concept computed from its inputs. A blank is None."""
    values = compute(row, COLUMNS, RULES)
    return {**row, **{name: spell(values.get(name), *COLUMNS[name]) for name in RULES}}'''

_CHECK = '''\
def check(row: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The row's wrong cells. Each is mended before later rules read it, so it alone is blamed."""
    values = compute(row, COLUMNS, RULES)
    return [
        {"column": name, "actual": row[name], "expected": spell(values.get(mend), *COLUMNS[name])}
        for name, is_wrong, mend in VERDICTS
        if values[is_wrong]
    ]'''

_FUNCTIONS = {"log": "math.log", "round": "rounded", "abs": "abs", "floor": "floor", "mod": "mod"}


def to_python(graph: Graph, *, checks: bool = False) -> str:
    """The source of a module with a function `predict(row)`, or with `checks`, `check(row)`."""
    graph = without_hidden_labels(graph)
    program = checking(graph) if checks else predicting(graph)
    runtime = files("manylayer.export").joinpath("runtime.py").read_text("utf-8")
    imports, helpers = runtime.split('"""\n\n', 1)[1].split("\n\n", 1)
    usage = "check" if checks else "predict"
    concepts = {name: concept.field for name, concept in graph.concepts.items()}
    sections = [
        f'"""Rules that manylayer learned. Call `{usage}` with a row, as a dict of its cells."""',
        imports,
        *_tables(program, program.reads | ({} if checks else concepts)),
        "\n" + (_CHECK if checks else _PREDICT) + "\n",
        helpers,
    ]
    try:
        compile(source := "\n\n".join(sections), "rules.py", "exec")
    except (RecursionError, SyntaxError) as error:
        if isinstance(error, SyntaxError) and "too many nested" not in error.msg:
            raise
        raise InputError(
            "A rule of this model is too long or too deep for Python to compile. Split it, or "
            "use manylayer.load."
        ) from None
    return source


def _tables(program: Program, fields: dict[str, Field]) -> Iterable[str]:
    """The model, as constants."""
    columns = []
    for name, field in fields.items():
        words = _group("[]", map(_word, field.labels or field.spelling))
        columns.append(f"{_value(name)}: {_group('()', [_value(field.kind.value), words])},")
    yield _block("COLUMNS = {", columns, "}")
    rules = []
    for name, expr, layer, note in program.definitions:
        rules += [f"# layer {layer}, {note}"] * bool(note)
        text = _text(expr, Level.IF, is_checked_later=True)
        rules.append(f"{_value(name)}: lambda row: {text},")
    yield _block("RULES = {", rules, "}")
    if program.verdicts:
        verdicts = (_group("()", map(_value, verdict)) + "," for verdict in program.verdicts)
        yield _block("VERDICTS = [", verdicts, "]")


def _text(expr: Expr, level: Level = Level.IF, *, is_checked_later: bool = False) -> str:
    """An expression's text, bracketed for `level`.

    Sums and products pass an overflow on, so only the outermost of them needs to look for it.
    """
    text, own = _phrase(expr)
    match expr:
        case Sum() | Op("*" | "/" | "mod" | "round" | "days") if not is_checked_later:
            return f"finite({text})"
    return text if own >= level else f"({text})"


def _operand(expr: Expr, level: Level) -> str:
    return _text(expr, level, is_checked_later=True)


def _maybe(expr: Expr) -> str:
    """The text of an expression's value, which is None where it is blank."""
    match expr:
        case Ref(name):
            return f"row.get({_value(name)})"
        case Const(value):
            return _value(value)
    return f"maybe(lambda row: {_operand(expr, Level.IF)}, row)"


def _phrase(expr: Expr) -> tuple[str, Level]:
    match expr:
        case Ref(name):
            text = f"row[{_value(name)}]"
        case Const(value):
            text = "known(None)" if value is None else _value(value)
        case Sum():
            return _sum(expr), Level.SUM
        case Op():
            return _operation(expr)
        case Bands(of, bands, top):
            rising = (
                _group("()", map(_value, (value, "up to" if inclusive else "below", cut)))
                for value, cut, inclusive in bands
            )
            text = _call("bands", _text(of), _group("[]", rising), _value(top))
        case Lookup(keys, cases, default):
            read = (_maybe(of) if expr.takes_blank(k) else _text(of) for k, of in enumerate(keys))
            # Tuples of constants are built once, when the module is compiled.
            rows = (
                _tuple([*(_tuple(map(_value, p)) for p in patterns), _value(value)])
                for patterns, value in cases
            )
            text = _call("lookup", _group("[]", read), _tuple(rows), _value(default))
        case Choice(options):
            text = _call("highest", *(_group("()", [_value(v), _text(s)]) for v, s in options))
    return text, Level.ATOM


def _sum(expr: Sum) -> str:
    parts = []
    for weight, of in expr.terms:
        scaled = f"{_value(abs(weight))} * {_operand(of, Level.SIGN)}"
        term = _operand(of, Level.PRODUCT) if abs(weight) == 1 else scaled
        parts.append(f"{'-' if weight < 0 else '+'} {term}")
    parts += [f"{'-' if expr.bias < 0 else '+'} {_value(abs(expr.bias))}"] * bool(expr.bias)
    parts[0] = parts[0][0].strip("+") + parts[0][2:]
    # Each rule stands inside the braces of `RULES`, so its lines may break anywhere.
    return ("\n    " if len(" ".join(parts)) > WIDTH else " ").join(parts)


def _operation(expr: Op) -> tuple[str, Level]:
    operator, args = expr.operator, expr.args
    first, last = args[0], args[-1]
    match operator:
        case "*":
            return f"{_operand(first, Level.PRODUCT)} * {_operand(last, Level.SIGN)}", Level.PRODUCT
        case "/":
            return f"{_operand(first, Level.PRODUCT)} / {_text(last, Level.SIGN)}", Level.PRODUCT
        case "days":
            return f"{_operand(last, Level.SUM)} - {_operand(first, Level.PRODUCT)}", Level.SUM
        case "not":
            return f"not {_text(first, Level.NOT)}", Level.NOT
        case "is blank" if isinstance(first, Const):  # Python warns of `1.0 is None`.
            text = repr(first.value is None)
        case "is blank":
            return f"{_maybe(first)} is None", Level.COMPARISON
        case "in":
            among = _group("[]", map(_text, args[1:]))
            return f"{_text(first, Level.SUM)} in {among}", Level.COMPARISON
        case "if":
            pairs = zip(args[:-1:2], args[1::2], strict=True)
            arms = (f"{_text(v, Level.OR)} if {_text(test, Level.OR)} else " for test, v in pairs)
            return "".join(arms) + _text(last), Level.IF
        case "fill":
            text = _call("fill", *map(_maybe, args))
        case "and" | "or" | "min" | "max":
            # A list reads every part, whereas Python's own `and` may stop before a blank.
            function = {"and": "all", "or": "any"}.get(operator, operator)
            text = f"{function}({_group('[]', map(_text, args))})"
        case "count":
            text = f"sum(map(bool, {_group('[]', map(_text, args))}))"
        case _ if operator in _FUNCTIONS:
            text = _call(_FUNCTIONS[operator], *map(_text, args))
        case _:
            return f" {operator} ".join(_text(arg, Level.SUM) for arg in args), Level.COMPARISON
    return text, Level.ATOM


def _value(value: Value) -> str:
    """A literal. Python reads JSON's escapes, and `printable` adds those that JSON leaves out."""
    if isinstance(value, str):
        return printable(json.dumps(value, ensure_ascii=False))
    return repr(value if value is None or isinstance(value, bool) else float(value) + 0.0)


def _word(word: str | int) -> str:
    return _value(word) if isinstance(word, str) else repr(word)


def _call(function: str, *arguments: str) -> str:
    return function + _group("()", arguments)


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
