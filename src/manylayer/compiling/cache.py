"""Numba's cache of compiled code, made safe against stale and damaged entries.

Numba compiles the kernels and constants that a kernel uses into it, but watches only its own file.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted


class KernelCache(FunctionCache):
    """An entry that cannot be loaded is compiled again, and a failure to save one is no error."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file = _Verified(self._cache_file)  # type: ignore[assignment]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self._cache_file.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        used = hashlib.sha256(b"".join(_ingredients(self._py_func, set()))).hexdigest()
        return super()._index_key(sig, codegen), used  # type: ignore[no-untyped-call]


class _Verified:
    """Numba's files with a checksum, since damaged machine code would crash the process."""

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: object, data: object) -> None:
        content = dumps(data)  # type: ignore[no-untyped-call]
        self._files.save(key, (key, hashlib.sha256(content).digest(), content))

    def load(self, key: object) -> Any:
        saved, digest, content = self._files.load(key) or (None, b"", b"")
        is_sound = saved == key and digest == hashlib.sha256(content).digest()
        return pickle.loads(content) if is_sound else None


def _ingredients(function: Any, seen: set[object]) -> Iterator[bytes]:
    """The source of a kernel and of all those that it calls, and the constants that they read."""
    if function in seen:
        return
    seen.add(function)
    yield Path(inspect.getfile(function)).read_bytes()
    for value in _globals_of(function):
        if is_jitted(value):
            yield from _ingredients(value.py_func, seen)
        elif isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
            yield repr(value.tolist() if isinstance(value, np.ndarray) else value).encode()


def _globals_of(function: Any) -> list[Any]:
    """What its names stand for, in its own module and in any module that it names."""
    names = sorted(set(_names(function.__code__)))
    own = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in own if isinstance(value, ModuleType)]
    return own + [module.get(name) for module in modules for name in names]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
