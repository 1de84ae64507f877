"""Write clauses out as a person would: shared parts in front, like tests merged, negations last."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from typing import Literal

from manylayer.language.nodes import Const, Expr, Op, parents
from manylayer.learning.study import Study
from manylayer.learning.terms import is_negation, negated


def any_of(clauses: Sequence[Sequence[Expr]], study: Study) -> Expr:
    """The `or` of the clauses, with what several share taken out."""
    shared, count = Counter(c for clause in clauses for c in clause).most_common(1)[0]
    if count == 1:
        return joined("or", [joined("and", clause, study) for clause in clauses], study)
    inside = [tuple(c for c in clause if c != shared) for clause in clauses if shared in clause]
    outside = [clause for clause in clauses if shared not in clause]
    part = joined("and", [shared, *([any_of(inside, study)] if all(inside) else [])], study)
    return joined("or", [part, *([any_of(outside, study)] if outside else [])], study)


def joined(joint: Literal["and", "or"], parts: Sequence[Expr], study: Study) -> Expr:
    """One flat `and` or `or`, with simple tests first and otherwise in the table's order."""

    def place(part: Expr) -> tuple[bool, bool, list[int], bool]:
        operator = part.operator if isinstance(part, Op) else ""
        positions = [study.positions[name] for name in parents(part)]
        return operator in ("and", "or"), is_negation(part), positions, operator.startswith("<")

    flat = [
        arg
        for part in parts
        for arg in (part.args if isinstance(part, Op) and part.operator == joint else [part])
    ]
    merged = sorted(_memberships(flat, joint), key=place)
    return merged[0] if len(merged) == 1 else Op(joint, tuple(merged))


def _memberships(parts: Sequence[Expr], joint: str) -> list[Expr]:
    """Write `x == 1 or x == 2` as `x in (1, 2)`, and `x != 1 and x != 2` as its negation."""
    members: dict[Expr, list[Const]] = {}
    others = []
    for part in parts:
        match part if joint == "or" else negated(part):
            case Op("==" | "in", (of, *values)) if all(isinstance(v, Const) for v in values):
                members.setdefault(of, []).extend(v for v in values if isinstance(v, Const))
            case _:
                others.append(part)
    tests = [
        Op("in" if len(values) > 1 else "==", (of, *sorted(set(values), key=astuple)))
        for of, values in members.items()
    ]
    return [*others, *(tests if joint == "or" else map(negated, tests))]
