"""A curriculum as a TOML file, whose one key, `layers`, holds what `Curriculum` takes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from manylayer.errors import InputError
from manylayer.files import replacing
from manylayer.online.layers import Plan, plan_of
from manylayer.training.toml_file import read_toml

HEADER = "# One table for each layer, from the bottom up. Each line gives a concept's parents.\n"


def read_layers(path: Path) -> Plan:
    """The layers in a file, not yet checked against any table."""
    document = read_toml(path)
    if list(document) != ["layers"]:
        raise InputError(
            f'{path} must hold layers and nothing else. Write layers = [["a", "b"], ["c"]], '
            "or a [[layers]] table for each."
        )
    return plan_of(document["layers"])


def write_layers(layers: Iterable[Mapping[str, Sequence[str]]], path: Path) -> None:
    """Write a built-in domain's curriculum, whose names need no quotes as keys."""
    lines = [HEADER]
    for layer in layers:
        lines.append("\n[[layers]]\n")
        lines += (f"{name} = {json.dumps(parents)}\n" for name, parents in layer.items())
    with replacing(path) as draft:
        draft.write_text("".join(lines), encoding="utf-8")
