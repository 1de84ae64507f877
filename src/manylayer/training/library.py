"""Reading the earlier models that a user gives as a library."""

from collections.abc import Iterable
from os import PathLike

from manylayer.errors import InputError
from manylayer.language.nodes import Function
from manylayer.model.functions import library_of
from manylayer.model.graph import Graph
from manylayer.model.model_file import load


def read_library(models: Iterable[object]) -> list[Function]:
    """The functions of some models, each a graph or the path of a file."""
    return library_of(map(_graph, models))


def _graph(model: object) -> Graph:
    if isinstance(model, Graph):
        return model
    if isinstance(model, str | PathLike):
        return load(model)
    kind = type(model).__name__
    raise InputError(f"A library holds networks or the paths of model files, not a {kind}.")
