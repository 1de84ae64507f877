"""Reading a file within a limit, and writing one: whole, in turn, and as private as its inputs."""

from pathlib import Path

from manylayer.errors import InputError
from manylayer.files.access import Access
from manylayer.files.writing import StrPath, check_destination, locked, replacing

__all__ = [
    "MB",
    "Access",
    "StrPath",
    "check_destination",
    "check_version",
    "locked",
    "read_at_most",
    "replacing",
]

MB = 1_000_000


def read_at_most(path: StrPath, most: int, noun: str) -> bytes:
    """A file's content. It may be a pipe or a device, whose size shows only in the reading."""
    with Path(path).open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise InputError(
            f"{path} is over {most // MB:,} MB, the most for {noun}. Check that it is one."
        )
    return content


def check_version(file: str, found: int, newest: int) -> None:
    """Refuse a model or checkpoint that a later release wrote."""
    if found > newest:
        raise InputError(
            f"{file} has format version {found}, but this manylayer reads only up to {newest}. "
            "Upgrade manylayer."
        )
