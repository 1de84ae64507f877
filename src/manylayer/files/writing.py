"""Writing a file so that it is either whole or untouched, and has one writer at a time.

Drafts and locks are hidden files beside it, named after it. So whatever a killed process leaves
is found and removed by the next one that writes the same file.
"""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manylayer.errors import InputError
from manylayer.files.access import Permissions, grant

StrPath = str | os.PathLike[str]

_PROBE_BYTES = 1 << 20

_temporary: dict[Path, None] = {}
"""The locks and drafts that this process holds, oldest first."""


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
        if Path(path).exists() and _is_read_only(Path(path)):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")


@contextmanager
def locked(path: StrPath, tell: Callable[[str], object] | None = None) -> Iterator[None]:
    """Be the only writer of a file, from before it is read until after it is replaced.

    If another process or thread holds it, say so through `tell` and wait. Without `tell`, refuse.
    The file need not exist, and a thread may lock it again. The lock ends with its process.
    """

    def contended() -> None:
        if not tell:
            raise InputError(
                f"{path} is in use by another manylayer. Let that one finish, or stop it."
            )
        tell(f"Waiting for another manylayer to finish with {path}.")

    check_destination(path)
    with _holding(_beside(path, ".lock"), path, contended):
        yield


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give an empty file to fill, which takes the place of `path` if the block ends well.

    It is no more open than the file that it replaces, or than the `Access` in force. A link keeps
    pointing at it.
    """
    check_destination(path)
    target = Path(os.path.realpath(path))
    # The suffix stays, for writers that choose a format by it.
    draft = _beside(path, f".draft{target.suffix}")
    with _holding(_beside(path, ".draft-lock"), path), _reported(path):
        try:
            _temporary[draft] = None
            # A new file's permissions are up to the umask and the folder, and show only by trying.
            usual = Permissions.of(_created(draft, 0o666))
            yield _created(draft, 0o600)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            grant(draft, Permissions.of(target) if target.exists() else usual)
            draft.replace(target)
        except (InputError, OSError):
            raise
        except Exception:
            # Some writers hide a full disk behind an error of their own. One more write finds it.
            with draft.open("ab") as probe:
                probe.write(bytes(_PROBE_BYTES))
            raise
        finally:
            _discard(draft)


def discard_temporary() -> None:
    """Remove drafts and locks, for a process that must end at once."""
    for path in reversed(list(_temporary)):
        _discard(path)


@contextmanager
def _holding(
    marker: Path, path: StrPath, contended: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Hold a lock file, and remove it while it is still held: filelock then makes waiters retry."""
    from filelock import FileLock, Timeout

    # It is empty, and other users of a shared folder must be able to take it over.
    lock = FileLock(marker, mode=0o666, is_singleton=True)
    with _reported(path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            contended()
            lock.acquire()
    try:
        _temporary[marker] = None
        yield
    finally:
        if lock.lock_counter == 1:
            _discard(marker)
        lock.release()


def _beside(path: StrPath, ending: str) -> Path:
    """A hidden name that every link to a file agrees on. Some systems ignore a name's case."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:16]
    return target.with_name(f".manylayer-{digest}{ending}")


def _created(path: Path, mode: int) -> Path:
    path.unlink(missing_ok=True)
    path.touch(mode, exist_ok=False)
    return path


def _discard(path: Path) -> None:
    _temporary.pop(path, None)
    with suppress(OSError):
        path.unlink()


def _is_read_only(path: Path) -> bool:
    return not (path.stat().st_mode & stat.S_IWUSR or os.access(path, os.W_OK))


@contextmanager
def _reported(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
