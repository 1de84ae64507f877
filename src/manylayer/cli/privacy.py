"""No command writes a file that is more open than one that it reads."""

from collections.abc import Callable
from functools import wraps
from os import PathLike

from manylayer.files import Access

_OUTPUTS = {"output", "out", "page", "plot"}
"""The parameters that name outputs. Any other path is an input, so a new option is safe."""


def private(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command run under the access of the files that its arguments name."""

    @wraps(command)
    def run(**arguments: object) -> None:
        inputs = [
            "/dev/stdin" if str(value) == "-" else value
            for name, given in arguments.items()
            for value in (given if isinstance(given, list) else [given])
            if isinstance(value, PathLike) and name not in _OUTPUTS
        ]
        with Access.of(*inputs).enforced():
            command(**arguments)

    return run
