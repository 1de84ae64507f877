"""A graph as the source of a Graphviz or Mermaid diagram.

Nodes are numbered, so that users' text appears only inside labels.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from manylayer.language.functions import calls
from manylayer.language.nodes import Expr
from manylayer.language.printing import function_head, rule_lines
from manylayer.model.graph import Graph
from manylayer.model.prediction import needed_inputs
from manylayer.words import printable

RULE_WIDTH, RULE_LINES = 40, 4

_COLOURS = {
    "input": "#f1f3f5",
    "function": "#e5dbff",
    "exact": "#d3f9d8",
    "near": "#fff3bf",
    "statistical": "#d0ebff",
    "unlearned": "#ffe3e3",
}


class _Node(NamedTuple):
    id: str
    layer: int
    role: str
    lines: list[str]
    parents: list[str]


def to_dot(graph: Graph) -> str:
    """The graph in Graphviz's language, with a column for each layer."""
    nodes = list(_nodes(graph))
    lines = ["rankdir=LR", 'node [shape=box, style="rounded,filled", fontname=Helvetica]']
    for node in nodes:
        # Graphviz expands entities and its own backslash codes, even between quotes.
        texts = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in node.lines)
        label = r"\n".join(texts)
        lines.append(f'{node.id} [label="{label}", fillcolor="{_COLOURS[node.role]}"]')
    for layer in sorted({node.layer for node in nodes}):
        lines.append(f"{{rank=same; {'; '.join(n.id for n in nodes if n.layer == layer)}}}")
    lines += [f"{parent} -> {node.id}" for node in nodes for parent in node.parents]
    return "\n  ".join(["digraph rules {", *lines]) + "\n}\n"


def to_mermaid(graph: Graph) -> str:
    """The graph as a Mermaid flowchart."""
    nodes = list(_nodes(graph))
    lines = []
    for node in nodes:
        label = "<br>".join(map(_mermaid_text, node.lines))
        lines.append(f'{node.id}["{label}"]:::{node.role}')
    lines += [f"{parent} --> {node.id}" for node in nodes for parent in node.parents]
    for role in dict.fromkeys(node.role for node in nodes):
        lines.append(f"classDef {role} fill:{_COLOURS[role]},stroke:#868e96,color:#212529")
    return "\n  ".join(["flowchart LR", *lines]) + "\n"


def _mermaid_text(line: str) -> str:
    """Mermaid reads HTML, Markdown, icons and formulas in a label, so those marks become codes."""
    marks = r"[^\w ,()+/=?'.-]|(?<![^\W_])_|_(?![^\W_])|^[-+]|\.(?!\d)"
    return re.sub(marks, lambda mark: f"#{ord(mark[0])};", line)


def _nodes(graph: Graph) -> Iterator[_Node]:
    """The inputs that some rule reads, and each concept and function with its first lines."""
    ids = {name: f"n{k}" for k, name in enumerate([*needed_inputs(graph), *graph.concepts])}
    boxes = {name: f"f{k}" for k, name in enumerate(graph.functions)}
    for name, id_ in ids.items():
        if concept := graph.concepts.get(name):
            lines = [f"{printable(name)} ({concept.status})", *_start(concept.printed)]
            parents = [ids[parent] for parent in concept.parents]
            parents += dict.fromkeys(boxes[call.function.name] for call in calls(concept.printed))
            yield _Node(id_, graph.layers[name], concept.status.value, lines, parents)
        else:
            yield _Node(id_, 0, "input", [printable(name)], [])
    for name, function in graph.functions.items():
        yield _Node(
            boxes[name], 0, "function", [function_head(function), *_start(function.body)], []
        )


def _start(rule: Expr) -> list[str]:
    lines = [line.strip() for line in rule_lines(rule, RULE_WIDTH)]
    return lines if len(lines) <= RULE_LINES else [*lines[: RULE_LINES - 1], "…"]
