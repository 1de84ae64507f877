"""Copies the source of whatever some code names, so that it can run without this package."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

PACKAGE = "manylayer"


class _Statement(NamedTuple):
    """What gives a name its meaning at the top of a module."""

    module: str
    node: ast.stmt
    text: str


def bundled(code: str, modules: Sequence[str]) -> tuple[str, str]:
    """The imports and the definitions that the code needs. Its names are sought in the modules."""
    found: dict[str, _Statement] = {}

    def gather(name: str, among: Iterable[str]) -> None:
        statement = next((top[name] for top in map(_statements, among) if name in top), None)
        if statement is None or name in found:
            return
        match statement.node:
            case ast.ImportFrom(module=str(source)) if source.startswith(PACKAGE):
                gather(name, [source])
            case _:
                found[name] = statement  # before its parts, in case it calls itself
                for part in _free_names(statement.node):
                    gather(part, [statement.module])
                found[name] = found.pop(name)

    for name in _free_names(ast.parse(code)):
        gather(name, modules)
    imports = {
        n: s.node for n, s in found.items() if isinstance(s.node, ast.Import | ast.ImportFrom)
    }
    texts = dict.fromkeys(s.text for name, s in found.items() if name not in imports)
    return "\n".join(_import_lines(imports)), "\n\n\n".join(texts)


def _import_lines(imports: dict[str, ast.Import | ast.ImportFrom]) -> Iterator[str]:
    sources = defaultdict(list)
    for name, node in sorted(imports.items()):
        if isinstance(node, ast.Import):
            yield f"import {name}"
        else:
            sources[str(node.module)].append(name)
    for source, names in sorted(sources.items()):
        yield f"from {source} import {', '.join(names)}"


def _free_names(tree: ast.AST) -> list[str]:
    """The names that some code reads, and does not bind itself."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return list(dict.fromkeys(name.id for name in names if name.id not in bound))


@cache
def _statements(module: str) -> dict[str, _Statement]:
    package, _, stem = module.rpartition(".")
    source = files(package).joinpath(f"{stem}.py").read_text("utf-8")
    lines, statements = source.split("\n"), dict[str, _Statement]()
    for node in ast.parse(source).body:
        start = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
        statement = _Statement(module, node, "\n".join(lines[start - 1 : node.end_lineno]))
        statements |= dict.fromkeys(_bound_by(node), statement)
    return statements


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name):
            return [name]
        case ast.Import(names) | ast.ImportFrom(names=names):
            return [alias.name for alias in names]
        case ast.Assign([target]) | ast.AnnAssign(target):
            return [one.id for one in ast.walk(target) if isinstance(one, ast.Name)]
    return []
