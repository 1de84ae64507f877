"""Work on a Dask cluster, through Dask's own client.

Shared data is the result of a task. So it belongs to the client and goes with it, even if that is
killed. The scheduler can make it again when workers die, which it could not for scattered data.
"""

import logging
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from distributed.protocol import pickle

from manylayer.errors import InputError
from manylayer.workers.holding import Call, Holding, Shared
from manylayer.workers.threads import one_thread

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
        self._held: dict[str, Any] = {}
        """The future of each piece of shared data, by its key."""

    def map(self, call: Call, shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]:
        futures = []
        with self._reported():
            size = max(1, len(items) // (BATCHES_A_THREAD * self._threads()))
            try:
                for start in range(0, len(items), size):
                    batch = partial(_batch, call, items[start : start + size])
                    futures.append(self._submit(batch, self._supplied(shared)))
                for future in futures:
                    yield from future.result()
            finally:
                for future in futures:
                    future.release()

    def release(self, key: str) -> None:
        if key in self._held:
            self._held.pop(key).release()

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

    def _supplied(self, shared: Shared[Any]) -> Any:
        if shared.key not in self._held:
            # As bytes, which the scheduler keeps without unpacking them.
            content = pickle.dumps(Holding(shared.build, shared.data))
            self._held[shared.key] = self._submit(partial(pickle.loads, content))
        return self._held[shared.key]

    def _submit(self, task: partial[Any], *futures: Any) -> Any:
        """Data is bound into the task, since Dask would search and rebuild its arguments."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(task, *futures, pure=False)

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


def _batch(call: Call, items: Sequence[Any], holding: Holding) -> list[Any]:
    with one_thread(), holding.borrowed() as built:
        return [call.on(built, item) for item in items]
