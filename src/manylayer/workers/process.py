"""One more process on this machine, and the thread that feeds it.

Each is a pool of its own, of joblib's loky. In a common pool nobody could send a worker its data
once, or tell it to let go, and one death would take all the others with it.
"""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from multiprocessing import connection, resource_tracker
from typing import Any
from weakref import WeakSet

from joblib import ParallelBackendBase
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from manylayer.workers import holding
from manylayer.workers.holding import Call, Shared
from manylayer.workers.rounds import Round

BATCH_SECONDS = 0.25
"""After so long a process reports, and gives back the items that it has not begun."""
IDLE_SECONDS = 300
MOST_DEATHS = 3
"""A process that dies so often in one run, perhaps for want of memory, is not started again."""

_ONE_THREAD = dict.fromkeys([*ParallelBackendBase.MAX_NUM_THREADS_VARS, "POLARS_MAX_THREADS"], "1")
_sending = threading.Lock()
"""Data is copied as it is sent, so it goes to one process at a time."""


class _Gone(BrokenExecutor):
    """The process is not the one that was given the data: that one was idle for too long."""


class WorkerProcess:
    """Its methods return at once, and its thread carries them out in turn."""

    def __init__(self) -> None:
        self.owner = os.getpid()
        """A fork of this process has a copy of the object, but the worker is not its to end."""
        self._thread = ThreadPoolExecutor(1, "manylayer-worker")
        self._pool: Any = None
        self._lock = threading.Lock()
        self._held: set[str] = set()
        self._deaths = 0
        self._has_items = self._is_ended = False
        _everyone.add(self)

    def join(self, work: Round, share: float) -> None:
        """Do items, each time taking this share of those that are left."""
        self._thread.submit(self._serve, work, share)

    def release(self, key: str) -> None:
        self._thread.submit(self._release, key)

    def dismiss(self, *, for_good: bool = False) -> bool:
        """End a run, and say whether it can serve another. Unwanted items are not waited for."""
        with self._lock:
            self._is_ended |= for_good or self._has_items
        if not self._is_ended:
            self._thread.submit(self._rest)
        elif pool := self._pool:
            pool.shutdown(kill_workers=True)
        return not self._is_ended

    def _serve(self, work: Round, share: float) -> None:
        while not (work.is_closed or self._is_ended) and self._deaths < MOST_DEATHS:
            try:
                self._supply(work.call, work.shared)
                while places := work.take(share):
                    self._do(work, places)
                return
            except BrokenExecutor:
                self._pool, self._deaths = None, self._deaths + 1
                self._held.clear()
            except Exception as error:
                work.trouble = error
                return

    def _supply(self, call: Call, shared: Shared[Any]) -> None:
        """All that is slow to begin happens here, while the worker holds back no item."""
        if shared.key not in self._held:
            self._ask(_import, call, shared.build)
            with _sending:
                self._ask(holding.hold, shared.key, shared.build, shared.data)
            self._held.add(shared.key)
            self._ask(_batch, Call(lambda *_: None, shared.key), [None])

    def _do(self, work: Round, places: Sequence[int]) -> None:
        self._has_items, results = True, []
        try:
            results = self._ask(_batch, work.call, [work.items[place] for place in places])
        finally:
            self._has_items = False
            work.hand_in(places, results)

    def _release(self, key: str) -> None:
        if key in self._held:
            self._held.remove(key)
            self._ask(holding.release, key)

    def _rest(self) -> None:
        self._deaths = 0
        for key in list(self._held):
            self._release(key)

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            if self._is_ended:
                raise _Gone
            self._pool = self._pool or _new_pool()
            answer = self._pool.submit(function, *arguments)
        return answer.result()


def _new_pool() -> Any:
    pool = ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_settle, initargs=[os.getpid()], env=_ONE_THREAD
    )
    if sys.platform != "win32":
        # Ctrl-C is for the caller. A process inherits this thread's mask, so it is deaf from its
        # first instant. Starting the tracker lifts the mask, so that must come first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return pool


def _end_all() -> None:
    for worker in list(_everyone):
        if worker.owner == os.getpid():
            worker.dismiss(for_good=True)


_everyone = WeakSet[WorkerProcess]()
# With `atexit` it would come after Python had waited for the threads, and so for the processes.
threading._register_atexit(_end_all)  # type: ignore[attr-defined]


# The rest runs in the worker's process.


def _settle(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky would take a growing cache for a leak, and restart the process.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()


def _die_with(parent: int) -> None:
    if sys.platform == "win32":  # An orphan keeps its parent's number there.
        from _winapi import SYNCHRONIZE, OpenProcess

        connection.wait([OpenProcess(SYNCHRONIZE, False, parent)])
    else:
        while os.getppid() == parent:
            time.sleep(0.5)
    os._exit(1)


def _import(*_: object) -> None:
    """Receiving the arguments has imported their modules."""


def _batch(call: Call, items: Sequence[Any]) -> list[Any]:
    if call.key not in holding.HELD:
        raise _Gone
    results, deadline = [], time.monotonic() + BATCH_SECONDS
    for item in items:
        results.append(call(item))
        if time.monotonic() > deadline:
            break
    return results
