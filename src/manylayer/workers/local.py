"""Several jobs on this machine, of which the calling process is one.

The caller starts on the items at once, and never waits for a process to start. Workers are called
only when the run has shown itself long enough, and are left for later runs when it ends.
"""

import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from manylayer.workers.holding import Call, Shared
from manylayer.workers.rounds import Round
from manylayer.workers.threads import one_thread

if TYPE_CHECKING:
    from manylayer.workers.process import WorkerProcess

SECONDS_BEFORE_STARTING = 0.5
"""How long a run's maps must have taken for it to start processes."""
SECONDS_BEFORE_REUSING = 0.03
"""The same, where an earlier run has left some."""

_idle: list["WorkerProcess"] = []


class Local:
    """One run's use of the workers."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._workers: list[WorkerProcess] = []
        self._open: set[Round] = set()
        self._limits = ExitStack()
        self._spent = 0.0
        self._lock = threading.Lock()

    def map(self, call: Call, shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]:
        if not self._spent:
            self._limits.enter_context(one_thread())
        patience = SECONDS_BEFORE_REUSING if self._workers or _idle else SECONDS_BEFORE_STARTING
        work, start = Round(call, shared, items), time.monotonic()
        # A timer, since the caller's very first item may take minutes.
        alarm = threading.Timer(patience - self._spent, self._call_workers, [work])
        self._open.add(work)
        try:
            if len(items) > 1:
                alarm.start()
            yield from work.results()
        finally:
            alarm.cancel()
            work.close()
            self._open.discard(work)
            self._spent += time.monotonic() - start
        if work.trouble:
            message = f"A worker could not help, so one process did its work: {work.trouble!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def release(self, key: str) -> None:
        for worker in self._workers:
            worker.release(key)

    def close(self, *, interrupted: bool) -> None:
        with self._lock:
            for work in list(self._open):
                work.close()
            for worker in self._workers:
                if worker.dismiss(for_good=interrupted):
                    _idle.append(worker)
        self._limits.close()

    def _call_workers(self, work: Round) -> None:
        from joblib import effective_n_jobs

        from manylayer.workers.process import WorkerProcess

        jobs = min(effective_n_jobs(self._jobs), len(work.items))
        with self._lock:
            if work.is_closed:
                return
            while len(self._workers) < jobs - 1:
                try:
                    self._workers.append(_idle.pop())
                except IndexError:
                    self._workers.append(WorkerProcess())
            for worker in self._workers[: jobs - 1]:
                worker.join(work, share=1 / (2 * jobs))
