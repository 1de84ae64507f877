"""A teacher's plan: which concepts are taught together, and what each of them may read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from manylayer.errors import InputError
from manylayer.tables.names import match, quoted

Names: TypeAlias = str | Sequence[str]
"""One name or several. Each is an exact name if a column has it, and otherwise a glob."""

Layers: TypeAlias = Sequence[Names | Mapping[str, Names]]
"""From the bottom up, each layer's concepts, alone or with their parents."""

Plan: TypeAlias = list[dict[str, list[str] | None]]
"""Layers in one form. A concept without parents reads every input and all that is learned below."""


def plan_of(layers: object) -> Plan:
    """Check the shape of what a user gave as `Layers`."""
    if not isinstance(layers, list | tuple) or not layers:
        raise InputError('The layers must be a list, such as [["a", "b"], ["c"]]. Give one.')
    plan: Plan = []
    for number, layer in enumerate(layers, start=1):
        concepts = list(layer) if isinstance(layer, Mapping) else layer
        plan.append(dict.fromkeys(_names(concepts, f"Layer {number}")))
        if isinstance(layer, Mapping):
            for name, parents in layer.items():
                plan[-1][name] = _names(parents, f"The parents of {name!r}")
    return plan


def resolve(
    plan: Plan, inputs: Sequence[str], targets: Sequence[str], skipped: Mapping[str, str]
) -> Plan:
    """Put columns in place of globs. Each target has one layer, above all of its parents."""
    resolved: Plan = []
    below, placed = list(inputs), set()
    for layer in plan:
        resolved.append({})
        for pattern, parents in layer.items():
            for name in match(pattern, targets, noun="target"):
                if name in placed:
                    raise InputError(f"The layers name {name!r} twice. Give it one place.")
                placed.add(name)
                resolved[-1][name] = parents and _parents(name, parents, below, targets, skipped)
        below += resolved[-1]
    if left := [name for name in targets if name not in placed]:
        raise InputError(f"No layer teaches {quoted(left)}. Give every target a layer.")
    return resolved


def _names(given: object, what: str) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names):
        return list(names)
    raise InputError(f"{what} must be one or more columns' names, not {given!r}.")


def _parents(
    name: str,
    patterns: Iterable[str],
    below: Sequence[str],
    targets: Sequence[str],
    skipped: Mapping[str, str],
) -> list[str]:
    """The columns that a concept may read. A glob must find at least one among those `below`."""
    everything, parents = list(dict.fromkeys([*below, *targets, *skipped])), set()
    for pattern in patterns:
        picked = match(pattern, everything)
        if picked[0] not in below:
            why = skipped.get(picked[0], "not in an earlier layer")
            raise InputError(f"{name!r} cannot read {picked[0]!r} ({why}). Change its parents.")
        parents.update(picked)
    return [column for column in below if column in parents]
