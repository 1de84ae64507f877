"""Data that travels to workers, and what each of them builds on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

Built = TypeVar("Built")


@dataclass(eq=False)
class Shared(Generic[Built]):
    """Data that many jobs use, and the function that builds on it."""

    build: Callable[..., Built]
    data: tuple[Any, ...]
    key: bytes = field(default_factory=lambda: os.urandom(8))
    _idle: list[Built] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        """What was built stays behind when the data travels."""
        return Shared, (self.build, self.data, self.key)

    @cached_property
    def value(self) -> Built:
        """What this process has built."""
        return self.build(*self.data)

    @contextmanager
    def borrowed(self) -> Iterator[Built]:
        """A built copy that no other thread is using."""
        try:
            built = self._idle.pop()
        except IndexError:
            built = self.build(*self.data)
        yield built
        self._idle.append(built)
