"""What to say of an exception that the user, or the machine, can do something about."""

import errno
import re
import sys
from collections.abc import Iterator

from manylayer.errors import InputError

NO_MEMORY = "There is not enough memory. Use fewer rows or columns, or a larger machine."

# How the loader, the threads and the libraries in other languages say that memory ran out.
_STARVED = re.compile(
    "cannot allocate memory|failed to map segment|can't start new thread|bad_alloc|out of memory"
    "|spawn threads|spawn worker thread",
    re.IGNORECASE,
)


def problem_in(error: BaseException) -> str | None:
    """One line that names the cause, or None for a fault of our own."""
    # A usage error's class has moved between releases of Typer, but this method has stayed.
    if usage := getattr(error, "format_message", None):
        problem = " ".join(usage().split())
        return f"{problem}{'' if problem.endswith(('.', '?')) else '.'} See --help."
    if any(map(_is_starved, _chain(error))):
        return NO_MEMORY
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):  # such as a full disk behind standard output
        return f"{error.strerror or error}."
    return None


def is_closed_pipe(error: BaseException) -> bool:
    """Whether an error came of a closed pipe, which Typer and Rich both answer by exiting."""
    return any(map(_is_broken_pipe, _chain(error))) and not isinstance(error, InputError)


def _is_broken_pipe(error: BaseException) -> bool:
    """Whether this is a broken pipe. Windows calls one an invalid argument with no file name."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _is_starved(error: BaseException) -> bool:
    """Whether memory ran out. An `InputError` never counts, since it may quote any text."""
    if isinstance(error, InputError):
        return False
    return isinstance(error, MemoryError) or bool(_STARVED.search(str(error)))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__
