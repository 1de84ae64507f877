"""The items of one map, as a list from which the caller and its workers all take.

Whatever a worker fails to finish goes back on the list. So a death costs only time, and any error
is raised by the caller itself, at its own place in the order.
"""

import heapq
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from manylayer.workers.holding import Call, Shared

MOST_IN_A_BATCH = 64


class Round:
    def __init__(self, call: Call, shared: Shared[Any], items: Sequence[Any]) -> None:
        self.call, self.shared, self.items = call, shared, items
        self.is_closed = False
        self.trouble: Exception | None = None
        """What stopped a worker, other than its death."""
        self._left = list(range(len(items)))  # a heap
        self._lent = 0
        self._results: dict[int, Any] = {}
        self._changed = threading.Condition()

    def take(self, share: float) -> list[int]:
        """The places of a worker's next items: fewer as the list runs out, so all end together."""
        with self._changed:
            self._changed.wait_for(lambda: self._left or not self._lent or self.is_closed)
            count = min(math.ceil(share * len(self._left)), MOST_IN_A_BATCH)
            places = [] if self.is_closed else [heapq.heappop(self._left) for _ in range(count)]
            self._lent += len(places)
            return places

    def hand_in(self, places: Sequence[int], results: Sequence[Any]) -> None:
        """Record the results of the first items taken, and put the others back."""
        with self._changed:
            self._results.update(zip(places, results, strict=False))
            for place in places[len(results) :]:
                heapq.heappush(self._left, place)
            self._lent -= len(places)
            self._changed.notify_all()

    def results(self) -> Iterator[Any]:
        """Each result in turn, for which the caller works on the list until it is in."""
        errors: dict[int, Exception] = {}
        for wanted in range(len(self.items)):
            while (place := self._next_until(wanted)) is not None:
                try:
                    self._results[place] = self.call.on(self.shared.value, self.items[place])
                except Exception as error:
                    self._results[place] = errors[place] = error
            if wanted in errors:
                raise errors[wanted]
            yield self._results.pop(wanted)

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def _next_until(self, wanted: int) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: wanted in self._results or self._left)
            return None if wanted in self._results else heapq.heappop(self._left)
