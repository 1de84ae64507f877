"""Compiling kernels with Numba: where the result is kept, and saying that the wait is for that.

Numba is imported by the first kernel, so a command that has none never waits for it.
"""

import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

NOTICE = "Compiling for this machine. It takes some seconds, and later runs reuse the result."

_RUN = "_MANYLAYER_RUN"
"""Names a command's run in the environment, where its worker processes find it too."""

F = TypeVar("F", bound=Callable[..., Any])


class _Decorator(Protocol):
    def __call__(self, function: F, /) -> F: ...


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: object) -> _Decorator: ...
def kernel(function: Any = None, /, **options: object) -> Any:
    """`numba.njit`, cached and free of the GIL. Use it bare, or with more of Numba's options."""
    if function is None:
        return lambda function: _compiled(function, options)
    return _compiled(function, options)


@contextmanager
def announcing() -> Iterator[None]:
    """Within the block, the first kernel that is not in the cache says so on standard error."""
    os.environ[_RUN] = run = os.urandom(8).hex()
    try:
        yield
    finally:
        os.environ.pop(_RUN, None)
        with suppress(OSError):
            _mark(run).unlink()


def _compiled(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    numba: Any = import_module("numba")
    _listen()
    compiled = numba.njit(function, **{"nogil": True} | options)
    with suppress(OSError, RuntimeError):  # With nowhere to keep code, every run compiles.
        compiled._cache = _cache_of(function, numba.config)
    return compiled


def _cache_of(function: Callable[..., Any], config: Any) -> object:
    """Numba keeps code beside the source, or else in the user's cache. Both may be read-only."""
    from manylayer.compiling.cache import KernelCache

    with suppress(RuntimeError):
        return KernelCache(function)
    usual = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_folder())
        return KernelCache(function)
    finally:
        config.CACHE_DIR = usual


def _private_folder() -> Path:
    """A temporary folder that lasts between runs. It holds code, so nobody else may write there."""
    if sys.platform == "win32":
        raise PermissionError  # A folder's owner and mode say nothing there.
    user = os.getuid()
    folder = Path(tempfile.gettempdir(), f"manylayer-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != user or found.st_mode & 0o022:
        raise PermissionError(folder)
    return folder


@cache
def _listen() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: object) -> None:
            if run := os.environ.get(_RUN):
                _announce(run)

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Announcer())  # type: ignore[no-untyped-call]


@cache
def _announce(run: str) -> None:
    """Of a run's processes, the one that makes its mark speaks."""
    try:
        _mark(run).touch(exist_ok=False)
    except FileExistsError:
        return
    except OSError:
        pass
    sys.stderr.write(NOTICE + "\n")


def _mark(run: str) -> Path:
    return Path(tempfile.gettempdir(), f"manylayer-compiling-{run}")
