"""The one way that work is shared out: in this process, among local ones, or on a Dask cluster.

Data goes to each worker once. There a function builds on it, and the result is kept from one map
to the next, so it may hold caches. An item may be done anywhere, and again if its worker dies, so
its result must depend only on the item and the data, which must not change.

>>> with Workers(2) as workers:
...     shared = workers.share(sum, [1, 2, 3])
...     list(workers.map(lambda total, item: total * item, shared, [1, 10]))
[6, 60]
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakValueDictionary

from manylayer.errors import InputError
from manylayer.workers.holding import Call, Shared, is_working
from manylayer.workers.threads import one_thread

__all__ = ["Shared", "Workers", "one_thread"]

Built = TypeVar("Built")
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Team(Protocol):
    def map(self, call: Call, shared: Shared[Any], items: Sequence[Any]) -> Iterator[Any]: ...
    def release(self, key: str) -> None: ...
    def close(self, *, interrupted: bool) -> None: ...


class Workers:
    """Whoever does the work of one run. Only a single job needs no `with`.

    Args:
        jobs: How many processes, this one included; -1 is one for each core. With None it is one,
            unless an enclosing `joblib.parallel_config` gives a number or the Dask back end.
        scheduler: The address of a Dask scheduler, whose workers then do all the work.
    """

    def __init__(self, jobs: int | None = 1, scheduler: str | None = None) -> None:
        if jobs is not None and not (isinstance(jobs, Integral) and jobs):
            raise InputError(f"The number of jobs must be 1 or more, or -1 for all, not {jobs!r}.")
        self._team = None if is_working() else _team(jobs, scheduler)
        self._sent: set[str] = set()
        self._alive = WeakValueDictionary[str, Shared[Any]]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if team := self._team:
            self._team = None
            team.close(interrupted=error is KeyboardInterrupt)

    def share(self, build: Callable[..., Built], *data: Any) -> Shared[Built]:
        """Let maps use `build(*data)`. Workers hold it until it is dropped or the run ends."""
        return Shared(build, data)

    def map(
        self,
        function: Callable[[Built, Item], Result],
        shared: Shared[Built],
        items: Iterable[Item],
    ) -> Iterator[Result]:
        """`function(shared.value, item)` for each item, in order, as the results come."""
        if self._team is None:
            return (function(shared.value, item) for item in items)
        alive = {shared.key, *self._alive}
        for dropped in self._sent - alive:
            self._team.release(dropped)
        self._sent, self._alive[shared.key] = alive, shared
        return self._team.map(Call(function, shared.key), shared, list(items))


def _team(jobs: int | None, scheduler: str | None) -> _Team | None:
    client = None
    # Nobody can have configured joblib without importing it.
    if scheduler is None and jobs != 1 and "joblib" in sys.modules:
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        if getattr(backend, "supports_sharedmem", False):  # the user wants no processes
            return None
        client, jobs = getattr(backend, "client", None), jobs or configured
    if scheduler is not None or client is not None:
        return _cluster(client or scheduler)
    if jobs is None or jobs == 1:
        return None
    from manylayer.workers.local import Local

    return Local(int(jobs))


def _cluster(scheduler: Any) -> _Team:
    try:
        from manylayer.workers.cluster import Cluster
    except ModuleNotFoundError as error:
        raise InputError(
            "A scheduler needs Dask, which is not installed. Run: pip install 'manylayer[dask]'"
        ) from error
    return Cluster(scheduler)
