"""Running jobs in joblib's worker processes, once they are long enough to repay the start."""

import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from manylayer.parallel.shared import Shared
from manylayer.threads import one_thread

SECONDS_TO_START, SECONDS_TO_REUSE = 2.0, 0.02
"""About how long local workers take to begin: new ones, and those that an earlier run left."""

IDLE_SECONDS = 300
"""How long joblib keeps workers that have nothing to do."""

MOST_FAILURES = 3
"""Local workers that die so often in one run, perhaps for want of memory, are given up."""

_LATE_JOB = KeyError, "ExecutorManagerThread"


class Processes:
    """Jobs run here until they prove long enough to repay starting joblib's workers."""

    _alive_until = 0.0
    """When the workers that the latest map used will end, on the monotonic clock."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._failures = jobs, 0
        self._seconds, self._timed = 0.0, 0
        self._pickles = WeakKeyDictionary[Shared[Any], Any]()
        self._parallel: Any = None
        self._pool, self._threads = ExitStack(), ExitStack()

    def map(self, job: partial[Any], shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]:
        done, trouble = 0, None
        while done < len(items):
            if not self._needs_workers(len(items) - done):
                done += 1
                yield self._run_here(job, shared, items[done - 1])
                continue
            try:
                for result in self._run_in_workers(job, shared, items[done:]):
                    done += 1
                    yield result
            except BrokenExecutor:
                self._failures += 1
            except Exception as error:  # If a job raised it, it does so again here, in its turn.
                self._failures, trouble = MOST_FAILURES, error
        if trouble:
            message = f"Workers could not help, so one process did their work: {trouble!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def close(self) -> None:
        """Workers that are busy are killed. Idle ones stay a while, for a later run."""
        self._close_pool()
        self._threads.close()

    def _needs_workers(self, left: int) -> bool:
        """Whether the run has taken as long as their start, and looks like taking three starts."""
        if left < 2 or self._failures >= MOST_FAILURES:
            return False
        is_alive = time.monotonic() < self._alive_until
        start = min(SECONDS_TO_START, SECONDS_TO_REUSE) if is_alive else SECONDS_TO_START
        expected = self._seconds + left * self._seconds / max(self._timed, 1)
        if not self._parallel and (self._seconds < start or expected < 3 * start):
            return False
        from joblib import effective_n_jobs

        self._jobs = effective_n_jobs(self._jobs)
        return self._jobs > 1

    def _run_here(self, job: partial[Any], shared: Shared[Any], item: Any) -> Any:
        if not self._timed:
            self._threads.enter_context(one_thread())
        built, began = shared.value, time.monotonic()
        result = job(built, item)
        self._seconds, self._timed = self._seconds + time.monotonic() - began, self._timed + 1
        return result

    def _run_in_workers(
        self, job: partial[Any], shared: Shared[Any], items: Sequence[Any]
    ) -> Iterator[Any]:
        """The data goes as an array of bytes, which joblib writes once to a file that all map."""
        from joblib import delayed

        if shared not in self._pickles:
            self._pickles[shared] = np.frombuffer(cloudpickle.dumps(shared), np.uint8)
        self._grow_pool(min(self._jobs, len(items)))
        run = partial(delayed(_run_in_worker), shared.key, self._pickles[shared])
        wanted = {one.key for one in self._pickles}
        calls = [run(wanted, cloudpickle.dumps((job, item))) for item in items]
        results, Processes._alive_until = None, 0.0
        try:
            with _ctrl_c_blocked():
                results = self._parallel(calls)
            for result in results:  # noqa: UP028  (`yield from` would close it aloud)
                yield result
        except BaseException:
            with warnings.catch_warnings(action="ignore"):  # of the jobs that were cancelled
                if results:
                    results.close()
            self._close_pool()
            raise
        Processes._alive_until = time.monotonic() + IDLE_SECONDS

    def _grow_pool(self, size: int) -> None:
        from joblib import Parallel, parallel_config

        if self._parallel and self._parallel.n_jobs >= size:
            return
        self._close_pool()
        _silence_joblib()
        setup = {"initializer": _start_worker, "initargs": _lifeline()[:1]}
        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(size, return_as="generator", max_nbytes=0, **setup)
        self._parallel = self._pool.enter_context(parallel)

    def _close_pool(self) -> None:
        self._parallel = None
        self._pool.close()


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Ctrl-C is for the caller. A process that starts in this block never receives it."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # Its start would lift the block.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


@cache
def _silence_joblib() -> None:
    """Hide two harmless complaints from the thread that manages joblib's workers.

    It takes a growing cache for a leak, and says so as it replaces the worker. And after killing
    the workers it raises a `KeyError` if a job was submitted an instant before.
    """
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    report = threading.excepthook

    def report_others(error: threading.ExceptHookArgs) -> None:
        if (error.exc_type, getattr(error.thread, "name", "")) != _LATE_JOB:
            report(error)

    threading.excepthook = report_others


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to, so that its reader wakes only when this process ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    from multiprocessing.connection import wait

    def end_with_the_caller() -> None:
        wait([lifeline])
        os._exit(1)

    os.environ["POLARS_MAX_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_caller, daemon=True).start()


_received: dict[bytes, Shared[Any]] = {}
"""In a local worker, the shared data that it has unpickled, by key."""


def _run_in_worker(key: bytes, data: Any, wanted: set[bytes], call: bytes) -> Any:
    for dropped in _received.keys() - wanted:
        del _received[dropped]
    if key not in _received:
        _received[key] = pickle.loads(data)
    job, item = pickle.loads(call)
    return job(_received[key].value, item)
