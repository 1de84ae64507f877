"""Running jobs in this process, in joblib's worker processes, or on a Dask cluster.

Each worker unpacks the data once. There a function builds on it, and the result is kept from one
map to the next, so it may hold caches. A job may run anywhere, and again if its worker dies, so its
result must depend only on its item and the data, which must not change.

>>> with Workers(2) as workers:
...     shared = workers.share(sum, [1, 2, 3])
...     list(workers.map(lambda total, item: total * item, shared, [1, 10]))
[6, 60]
"""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from numbers import Integral
from typing import Any, Generic, Self, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle
import numpy as np

from manylayer.errors import InputError
from manylayer.threads import one_thread

__all__ = ["Shared", "Workers", "one_thread"]

Built = TypeVar("Built")
Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_TO_START, SECONDS_TO_REUSE = 2.0, 0.02
"""About how long local workers take to begin: new ones, and those that an earlier run left."""

IDLE_SECONDS = 300
"""How long joblib keeps workers that have nothing to do."""

MOST_FAILURES = 3
"""Local workers that die so often in one run, perhaps for want of memory, are given up."""

SECONDS_TO_ANSWER, SECONDS_FOR_A_WORKER = 10, 120
"""How long to wait for a Dask scheduler, and for one that grows on demand to supply a worker."""

BATCHES_A_THREAD = 16

_LATE_JOB = KeyError, "ExecutorManagerThread"
_in_a_job = ContextVar("in_a_job", default=False)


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


class Workers:
    """Whoever runs the jobs of one run. Only a single job needs no `with`.

    Args:
        jobs: How many processes work at once; -1 is one for each core. With None it is one,
            unless an enclosing `joblib.parallel_config` gives a number or the Dask back end.
        scheduler: The address of a Dask scheduler, whose workers then do all the work.
    """

    def __init__(self, jobs: int | None = 1, scheduler: str | None = None) -> None:
        if jobs is not None and not (isinstance(jobs, Integral) and jobs):
            raise InputError(f"The number of jobs must be 1 or more, or -1 for all, not {jobs!r}.")
        self._backend = None if _in_a_job.get() else _backend(jobs, scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if backend := self._backend:
            self._backend = None
            backend.close()

    def share(self, build: Callable[..., Built], *data: Any) -> Shared[Built]:
        """Let maps use `build(*data)`. Workers keep it for as long as the caller does."""
        return Shared(build, data)

    def map(
        self,
        function: Callable[[Built, Item], Result],
        shared: Shared[Built],
        items: Iterable[Item],
    ) -> Iterator[Result]:
        """`function(shared.value, item)` for each item, in order, as the results come."""
        if self._backend is None:
            return (function(shared.value, item) for item in items)
        return self._backend.map(partial(_run, function, np.geterr()), shared, list(items))


def _backend(jobs: int | None, scheduler: str | None) -> "_Processes | _Cluster | None":
    client = None
    # Nobody can have configured joblib without importing it.
    if scheduler is None and jobs != 1 and "joblib" in sys.modules:
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        if getattr(backend, "supports_sharedmem", False):  # the user wants no processes
            return None
        client, jobs = getattr(backend, "client", None), jobs or configured
    if scheduler is not None or client is not None:
        return _Cluster(client or scheduler)
    return None if jobs is None or jobs == 1 else _Processes(int(jobs))


def _run(function: Callable[[Any, Any], Any], errors: Any, built: Any, item: Any) -> Any:
    """One job. It treats floating-point errors as its caller does, and starts no workers."""
    token = _in_a_job.set(True)
    try:
        with np.errstate(**errors):
            return function(built, item)
    finally:
        _in_a_job.reset(token)


class _Processes:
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
        results, _Processes._alive_until = None, 0.0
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
        _Processes._alive_until = time.monotonic() + IDLE_SECONDS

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


class _Cluster:
    """One run's use of a Dask scheduler, given as its address or as a client that the user keeps.

    Shared data is the result of a task. So it belongs to the client and goes with it, even if that
    is killed. The scheduler can make it again when workers die, as it could not scattered data.
    Dask drops the copies of a result that no task waits for, so each worker also keeps its copy as
    the result of a task of its own.
    """

    def __init__(self, scheduler: Any) -> None:
        self._owns_client = isinstance(scheduler, str)
        self._client = _connect(scheduler) if self._owns_client else scheduler
        self._address = self._client.scheduler.address
        self._futures = WeakKeyDictionary[Shared[Any], dict[str | None, Any]]()

    def map(self, job: partial[Any], shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]:
        with self._failures_explained(), ExitStack() as stack:
            size, futures = max(1, len(items) // (BATCHES_A_THREAD * self._threads())), []
            parcel = self._deliver(shared)
            for start in range(0, len(items), size):
                batch = partial(_run_batch, job, items[start : start + size])
                futures.append(self._submit(batch, parcel))
                stack.callback(futures[-1].release)
            for future in futures:
                yield from future.result()

    def close(self) -> None:
        while self._futures:
            for future in self._futures.popitem()[1].values():
                future.release()
        if self._owns_client:
            # A client that is trying to reconnect logs a traceback as it is closed.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            try:
                self._client.close()
            finally:
                log.disabled = was_disabled

    def _deliver(self, shared: Shared[Any]) -> Any:
        """The future of the data, which every worker now holds on to."""
        if shared not in self._futures:
            pack = partial(_parcel, shared.key, cloudpickle.dumps(shared))
            self._futures[shared] = {None: self._submit(pack)}
        held = self._futures[shared]
        for worker in self._client.nthreads().keys() - held.keys():
            held[worker] = self._submit(partial(_hold), held[None], workers=[worker])
        return held[None]

    def _threads(self) -> int:
        if not (threads := sum(self._client.nthreads().values())):
            try:
                self._client.submit(int, pure=False).result(SECONDS_FOR_A_WORKER)
            except TimeoutError:
                raise InputError(
                    f"The Dask scheduler at {self._address} has no workers. "
                    f"Start one with: dask worker {self._address}"
                ) from None
        return threads or 1

    def _submit(self, task: partial[Any], *futures: Any, **options: Any) -> Any:
        """Data is bound into the task, since Dask would search and rebuild its arguments."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(task, *futures, pure=False, **options)

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        from distributed import KilledWorker

        cluster = f"The Dask cluster at {self._address}"
        try:
            yield
        except KilledWorker:
            raise InputError(
                f"{cluster} lost every worker that tried one item. Give the workers more memory."
            ) from None
        except ImportError as error:
            raise InputError(
                f"{cluster} cannot load the work ({error}). Install the same packages there."
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(f"{cluster} stopped answering. Start it and try again.") from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError(
            "A scheduler needs Dask, which is not installed. Run: pip install 'manylayer[dask]'"
        ) from error
    try:
        if address:  # Given none, Dask would start a cluster.
            return Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        pass
    if address.startswith(("tls://", "wss://")):
        raise InputError(
            f"Cannot open a TLS connection to {address!r}. Check the address, and name the "
            "certificates in Dask's settings, under distributed.comm.tls: ca-file, client.cert "
            "and client.key."
        )
    raise InputError(
        f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
        "prints, such as tcp://HOST:8786."
    )


@dataclass(eq=False)
class _Parcel:
    """Pickled data, of which a process has one copy however often it arrives there."""

    key: bytes
    pickled: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _parcel, (self.key, self.pickled)

    @cached_property
    def shared(self) -> Shared[Any]:
        return cast(Shared[Any], pickle.loads(self.pickled))


_parcels = WeakValueDictionary[bytes, _Parcel]()


def _parcel(key: bytes, pickled: bytes) -> _Parcel:
    return _parcels.setdefault(key, _Parcel(key, pickled))


def _hold(parcel: _Parcel) -> _Parcel:
    return parcel


def _run_batch(job: partial[Any], items: Sequence[Any], parcel: _Parcel) -> list[Any]:
    with one_thread(), parcel.shared.borrowed() as built:
        return [job(built, item) for item in items]
