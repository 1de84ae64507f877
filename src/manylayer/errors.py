"""What the package raises and warns with when the fault lies in what it was given."""

import inspect
import os
import re
import sys
import warnings
from contextlib import AbstractContextManager, suppress
from pathlib import Path

_POLARS_THREAD = re.compile(r"polars-\d|async-executor")

_threaded: set[int] = set()
"""The processes that forked while Polars had threads, which their children lack."""


class InputError(ValueError):
    """A table, model or option cannot be used. The message names the cause and the cure."""


class InputWarning(UserWarning):
    """A table was used, but part of it was read in a way that its owner should know about."""


def warn(message: str) -> None:
    """Give an `InputWarning`, at the line that called the package, however deep it arose."""
    frame, depth, outermost = inspect.currentframe(), 0, 0
    while frame:
        depth += 1
        if frame.f_globals.get("__name__", "").startswith("manylayer."):
            outermost = depth
        frame = frame.f_back
    warnings.warn(message, InputWarning, stacklevel=outermost + 1)


def quietly() -> AbstractContextManager[object]:
    """A block whose warnings are no news: they have been told already, or will be later."""
    return warnings.catch_warnings(action="ignore", category=InputWarning)


def check_fork() -> None:
    """Refuse to work in a forked process in which Polars would wait for ever for its threads."""
    if _threaded - {os.getpid()}:
        raise InputError(
            "This process was forked from one that had used Polars, whose threads do not survive "
            'a fork. Start it from multiprocessing.get_context("spawn") instead.'
        )


def _note_fork() -> None:
    """Only Linux lists a process's threads. Elsewhere, Polars has them if it is imported."""
    if "polars" not in sys.modules:
        return
    names = []
    for thread in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # It has just ended.
            names.append(thread.read_text(errors="replace"))
    if not names or any(map(_POLARS_THREAD.match, names)):
        _threaded.add(os.getpid())


if sys.platform != "win32":
    os.register_at_fork(before=_note_fork)
