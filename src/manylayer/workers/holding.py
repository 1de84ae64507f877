"""What a worker holds between items, and how it does one. Local and Dask workers are alike here."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

Built = TypeVar("Built")

_working = ContextVar("working", default=False)


@dataclass(eq=False)
class Shared(Generic[Built]):
    """Data that many items use, and what is built on it."""

    build: Callable[..., Built]
    data: tuple[Any, ...]
    key: str = field(default_factory=lambda: os.urandom(8).hex())

    @cached_property
    def value(self) -> Built:
        """The caller's own copy."""
        return self.build(*self.data)


@dataclass(frozen=True)
class Call:
    """A map's function, which treats floating-point errors everywhere as its caller does."""

    function: Callable[[Any, Any], Any]
    key: str
    errors: Any = field(default_factory=np.geterr)

    def on(self, built: Any, item: Any) -> Any:
        token = _working.set(True)
        try:
            with np.errstate(**self.errors):
                return self.function(built, item)
        finally:
            _working.reset(token)

    def __call__(self, item: Any) -> Any:
        """Do an item in a local worker."""
        with HELD[self.key].borrowed() as built:
            return self.on(built, item)


class Holding:
    """A worker's copy of shared data. Threads that work at once never share what was built."""

    def __init__(self, build: Callable[..., Any], data: tuple[Any, ...]) -> None:
        self._build, self._data = build, data
        self._spare: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """What was built stays behind when one worker passes the data to another."""
        return Holding, (self._build, self._data)

    @contextmanager
    def borrowed(self) -> Iterator[Any]:
        try:
            built = self._spare.pop()
        except IndexError:
            built = self._build(*self._data)
        try:
            yield built
        finally:
            self._spare.append(built)


HELD: dict[str, Holding] = {}
"""In a local worker, by the key of what was shared."""


def hold(key: str, build: Callable[..., Any], data: tuple[Any, ...]) -> None:
    HELD[key] = Holding(build, data)


def release(key: str) -> None:
    HELD.pop(key, None)


def is_working() -> bool:
    """Whether this is inside an item that was shared out, so that the cores are already taken."""
    return _working.get()
