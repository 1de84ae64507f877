"""Reading a file within a limit, and writing one so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manylayer.errors import InputError

StrPath = str | os.PathLike[str]

MB = 1_000_000

_drafts: set[Path] = set()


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


def check_destination(path: StrPath) -> None:
    """Refuse a path at which no file can be put, before any work is spent on its content."""
    folder = Path(os.path.realpath(path)).parent
    with _reported(path):
        if Path(path).exists() and not Path(path).is_file():
            what = "a folder" if Path(path).is_dir() else "not a regular file"
            raise InputError(f"Cannot write {path}: it is {what}. Give a file name.")
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only. Choose another.")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give an empty file to fill, which takes the place of `path` if the block ends well.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """
    check_destination(path)
    target = Path(os.path.realpath(path))
    # The suffix stays, for writers that choose a format by it.
    draft = target.with_name(f".draft-{os.urandom(8).hex()}{target.suffix}")
    with _reported(path):
        try:
            _drafts.add(draft)
            draft.touch(exist_ok=False)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        except (InputError, OSError):
            raise
        except Exception:
            # Some writers hide a full disk behind an error of their own. One more write finds it.
            with draft.open("ab") as probe:
                probe.write(bytes(MB))
            raise
        finally:
            draft.unlink(missing_ok=True)
            _drafts.discard(draft)


def discard_drafts() -> None:
    """Remove what is still being written, for a process that must end at once."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _reported(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
