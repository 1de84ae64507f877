"""Running jobs in this process, in joblib's worker processes, or on a Dask cluster.

Each worker unpacks the data once. There a function builds on it, and the result is kept from one
map to the next, so it may hold caches. A job may run anywhere, and again if its worker dies, so its
result must depend only on its item and the data, which must not change.

>>> with Workers(2) as workers:
...     shared = workers.share(sum, [1, 2, 3])
...     list(workers.map(lambda total, item: total * item, shared, [1, 10]))
[6, 60]
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np

from manylayer.errors import InputError
from manylayer.parallel.cluster import Cluster
from manylayer.parallel.processes import Processes
from manylayer.parallel.shared import Built, Shared

__all__ = ["Shared", "Workers"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_in_a_job = ContextVar("in_a_job", default=False)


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


def _backend(jobs: int | None, scheduler: str | None) -> Processes | Cluster | None:
    client = None
    # Nobody can have configured joblib without importing it.
    if scheduler is None and jobs != 1 and "joblib" in sys.modules:
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        if getattr(backend, "supports_sharedmem", False):  # the user wants no processes
            return None
        client, jobs = getattr(backend, "client", None), jobs or configured
    if scheduler is not None or client is not None:
        return Cluster(client or scheduler)
    return None if jobs is None or jobs == 1 else Processes(int(jobs))


def _run(function: Callable[[Any, Any], Any], errors: Any, built: Any, item: Any) -> Any:
    """One job. It treats floating-point errors as its caller does, and starts no workers."""
    token = _in_a_job.set(True)
    try:
        with np.errstate(**errors):
            return function(built, item)
    finally:
        _in_a_job.reset(token)
