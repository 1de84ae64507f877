"""Batches that are needed again, kept in memory while they are few and then in a file."""

import pickle
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any, Generic, TypeVar

from manylayer.errors import InputError

IN_MEMORY = 32 << 20
"""The bytes that a spool holds in memory before it moves to a file."""

Batch = TypeVar("Batch")


class Spool(Generic[Batch]):
    """Batches to go through again. Their file has no name, so it cannot be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115  (`spooling` closes it)
        self._starts: list[int] = []
        self._end = 0

    def add(self, batch: Batch) -> None:
        try:
            self._file.seek(self._end)
            pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep working data in {gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR to another folder."
            ) from error
        self._starts.append(self._end)
        self._end = self._file.tell()

    def __iter__(self) -> Iterator[Batch]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)

    def clear(self) -> None:
        self._starts, self._end = [], 0

    def close(self) -> None:
        with suppress(OSError):  # what could not be written has been reported
            self._file.close()


@contextmanager
def spooling() -> Iterator[Spool[Any]]:
    with closing(Spool[Any]()) as spool:
        yield spool
