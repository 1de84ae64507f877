"""Running jobs on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle

from manylayer.errors import InputError
from manylayer.parallel.shared import Shared
from manylayer.threads import one_thread

SECONDS_TO_ANSWER, SECONDS_FOR_A_WORKER = 10, 120
"""How long to wait for a Dask scheduler, and for one that grows on demand to supply a worker."""

BATCHES_A_THREAD = 16


class Cluster:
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
