"""A Dask cluster as joblib's back end.

Shared data is a worker plugin. The scheduler keeps it and gives it once to each worker, even to one
that comes late or replaces another. Scattered data would instead be lost with the workers that
held it. Dask itself repeats the items of a worker that dies.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin
from joblib import Parallel, ParallelBackendBase, delayed
from threadpoolctl import threadpool_limits

from manylayer.errors import InputError
from manylayer.workers import holding
from manylayer.workers.holding import Call, Shared

SECONDS_TO_ANSWER = 10
SECONDS_FOR_A_WORKER = 120
"""Time for a cluster that grows on demand, or whose workers are queued, to supply the first."""
BATCHES_A_THREAD = 16


class Cluster:
    """One run's use of a scheduler, given as its address or as a client that the user keeps."""

    def __init__(self, scheduler: str | Client) -> None:
        self._is_own = isinstance(scheduler, str)
        self._client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        self._address = self._client.scheduler.address
        self._held: set[str] = set()

    def map(self, call: Call, shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]:
        with self._reported():
            batch = max(1, len(items) // (BATCHES_A_THREAD * self._threads()))
            self._supply(shared)
            backend = _Backend(self._client)
            parallel = Parallel(-1, backend, "generator", pre_dispatch="all", batch_size=batch)
            results = parallel(delayed(call)(item) for item in items)
            try:
                yield from (result for result in results)  # so that closing is left to us
            finally:
                with warnings.catch_warnings(action="ignore"):  # that the rest was not wanted
                    results.close()

    def release(self, key: str) -> None:
        if key in self._held and self._client.status == "running":
            self._held.remove(key)
            # Whoever has gone holds nothing, and nor does a scheduler that never had the data.
            with suppress(OSError, ValueError):
                self._client.unregister_worker_plugin(f"manylayer-{key}")

    def close(self, *, interrupted: bool) -> None:
        for key in list(self._held):
            self.release(key)
        if self._is_own:
            # A client that is trying to reconnect logs a traceback as it is closed.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            try:
                self._client.close()
            finally:
                log.disabled = was_disabled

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

    def _supply(self, shared: Shared[Any]) -> None:
        if shared.key not in self._held:
            self._held.add(shared.key)
            plugin, name = _Plugin(shared), f"manylayer-{shared.key}"
            try:
                self._client.register_plugin(plugin, name)
            except OSError:  # A worker died meanwhile, perhaps before the others had the data.
                self._client.register_plugin(plugin, name)

    @contextmanager
    def _reported(self) -> Iterator[None]:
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


def _connect(address: str) -> Client:
    try:
        if address:  # Given none, Dask would start a cluster.
            return Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError):
        pass
    raise InputError(
        f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
        "prints, such as tcp://HOST:8786."
    )


class _Plugin(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, shared: Shared[Any]) -> None:
        self._key, self._build, self._data = shared.key, shared.build, shared.data

    def setup(self, worker: object) -> None:
        threadpool_limits(1)  # as Dask's own launchers set it
        holding.hold(self._key, self._build, self._data)

    def teardown(self, worker: object) -> None:
        holding.release(self._key)


class _Backend(ParallelBackendBase):  # type: ignore[misc]
    """joblib's own for Dask waits for ever on an item that Dask has given up."""

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self._client, self._futures = client, list[Any]()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # With one, joblib would do the work here. With all dispatched, more is the same.

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self._client.submit(func, pure=False)
        self._futures.append(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in self._futures:
            future.release()
