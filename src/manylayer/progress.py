"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, its steps done and its steps in all, or 0 if that is not known."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Progress that nobody is told of."""
