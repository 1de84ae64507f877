"""Holding the numerical libraries to one thread, and restoring them afterwards."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_original: dict[str, tuple[Any, int]] = {}
"""By each library's file: its controller, and the threads that it had before the first holder."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread within the block.

    BLAS's setting belongs to the whole process, so the last block to end is the one to restore it.
    """
    global _holders
    libraries = ThreadpoolController()
    try:
        with _lock:
            _holders += 1
            for library in libraries.select(user_api="blas").lib_controllers:
                _original.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)
        with libraries.select(user_api="openmp").limit(limits=1):  # a setting of this thread alone
            yield
    finally:
        with _lock:
            _holders -= 1
            while _original and not _holders:
                library, threads = _original.popitem()[1]
                library.set_num_threads(threads)
