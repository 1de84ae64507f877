"""What the package raises and warns with when the fault lies in what it was given."""

import inspect
import warnings
from contextlib import AbstractContextManager


class InputError(ValueError):
    """A table, model or option cannot be used. The message names the cause and the cure."""


class InputWarning(UserWarning):
    """A table was used, but part of it was read in a way that its owner should know about."""


def warn(doubt: str) -> None:
    """Give an `InputWarning`, at the line that called the package, however deep the doubt arose."""
    frame, depth, outermost = inspect.currentframe(), 0, 0
    while frame:
        depth += 1
        if frame.f_globals.get("__name__", "").startswith("manylayer."):
            outermost = depth
        frame = frame.f_back
    warnings.warn(doubt, InputWarning, stacklevel=outermost + 1)


def quietly() -> AbstractContextManager[object]:
    """A block whose doubts are no news: they have been told already, or will be later."""
    return warnings.catch_warnings(action="ignore", category=InputWarning)
