"""A query's tree as text.

SQLGlot prints it, once the brackets are in. A few kinds of node are laid out here, where its own
layout would take many lines, one endless line or more stack than Python has.
"""

import uuid
from collections.abc import Callable, Iterator

from sqlglot import Dialect, exp

from manylayer.export.sql.engine import Engine
from manylayer.export.sql.trees import Tree
from manylayer.language.tokens import Level

WIDTH = 88

_LEVELS: dict[type, Level] = {
    exp.Or: Level.OR,
    exp.And: Level.AND,
    exp.Not: Level.NOT,
    **dict.fromkeys([exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE], Level.COMPARISON),
    **dict.fromkeys([exp.Is, exp.In, exp.Between, exp.Glob, exp.RegexpLike], Level.COMPARISON),
    **dict.fromkeys([exp.Add, exp.Sub, exp.DPipe], Level.SUM),
    **dict.fromkeys([exp.Mul, exp.Div], Level.PRODUCT),
    **dict.fromkeys([exp.Neg, exp.Collate], Level.SIGN),
}
_SIGNS = {exp.Add: "+", exp.Sub: "-", exp.DPipe: "||"}


def printed(query: Tree, engine: Engine) -> str:
    """A select list's entry has its `note` above it. The tree is used up."""
    grammar = Dialect.get_or_raise(engine.grammar)
    write = grammar.generator(pretty=True, max_text_width=WIDTH, normalize_functions="lower").sql
    newline = uuid.uuid4().hex  # The second line of a name must not be indented.
    for node in [*query.walk()][:0:-1]:
        if isinstance(node, exp.Identifier) and "\n" in node.name:
            node.set("this", node.name.replace("\n", newline))
        text = _laid_out(node, engine, write)
        if _LEVELS.get(type(node), Level.ATOM) < _room(node, engine):
            text = f"({_indented(text or write(node))})"
        if text:
            node.replace(exp.Var(this=text))
    spelled = exp.Identifier(this="\n", quoted=True).sql(grammar)[1:-1]
    return write(query).replace(newline, spelled)


def _room(node: Tree, engine: Engine) -> Level:
    """How tightly a node must hold together to need no brackets where it stands."""
    kind, is_first = type(node.parent), node.arg_key == "this"
    if kind in (exp.Not, exp.Neg, exp.Collate) or (kind is exp.Cast and engine.has_short_casts):
        return Level.ATOM
    if kind in (exp.And, exp.Or):
        return Level.OR if is_first and type(node) is kind else Level.NOT
    if kind is exp.DPipe and type(node) is kind:
        return Level.SUM
    if (level := _LEVELS.get(kind)) is None:
        return Level.IF
    return level if is_first and level is not Level.COMPARISON else Level(level + 1)


def _laid_out(node: Tree, engine: Engine, write: Callable[[Tree], str]) -> str:
    """A node's text, unless SQLGlot's own will do. Its children have had their turn."""
    if isinstance(node, exp.Alias) and "note" in node.meta:
        return f"{engine.comment(node.meta['note'])}\n{write(node)}"
    if type(node) is exp.Cast and engine.has_short_casts:
        return f"{write(node.this)}::{write(node.to).lower()}"
    if isinstance(node, exp.Case):
        parts = ["CASE", *map(_indented, _arms(node, write))]
        return line if _fits(line := " ".join([*parts, "END"])) else "\n  ".join(parts) + "\nEND"
    if type(node) in _SIGNS and not (type(node.parent) in _SIGNS and node.arg_key == "this"):
        parts = []
        while type(node) in _SIGNS:
            parts.append(f"{_SIGNS[type(node)]} {write(node.expression)}")
            node = node.this
        return _filled([write(node), *parts[::-1]])
    return ""


def _arms(case: Tree, write: Callable[[Tree], str]) -> Iterator[str]:
    for arm in case.args["ifs"]:
        yield f"WHEN {write(arm.this)} THEN {write(arm.args['true'])}"
    if otherwise := case.args.get("default"):
        yield f"ELSE {write(otherwise)}"


def _filled(parts: list[str]) -> str:
    """As many parts to a line as fit."""
    lines = parts[:1]
    for part in parts[1:]:
        lines[-1:] = [line] if _fits(line := f"{lines[-1]} {part}") else [lines[-1], part]
    return "\n".join(lines)


def _indented(text: str) -> str:
    return text.replace("\n", "\n  ")


def _fits(line: str) -> bool:
    return len(line) <= WIDTH and "\n" not in line
