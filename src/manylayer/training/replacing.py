"""Whether a model that was saved under a default name may be replaced without being asked."""

from collections.abc import Collection
from pathlib import Path

from manylayer.errors import InputError
from manylayer.model.model_file import load
from manylayer.tables.names import respelled


def check_replaceable(path: Path, columns: Collection[str] | None, given: Collection[str]) -> None:
    """Refuse to replace what learning these columns, with these rules `given`, cannot give back.

    A stream's columns are not known beforehand.
    """
    if path.exists() and (loss := _loss(path, columns, given)):
        raise InputError(f"{path} {loss}. Name another file with -o, or this one to replace it.")


def _loss(path: Path, columns: Collection[str] | None, given: Collection[str]) -> str | None:
    try:
        old = load(path)
    except InputError:
        return "is there already, and is no model that can be read"
    if old.is_edited:
        return "may hold changes that were made after it was learned"
    if written := [n for n, concept in old.concepts.items() if concept.given and n not in given]:
        return f"holds a rule for {written[0]!r} that was written by hand"
    known = {*old.fields, *old.skipped}
    own = respelled(known, columns or ())
    if columns is not None and known != {own.get(name, name) for name in columns}:
        return "was learned from a table with other columns"
    return None
