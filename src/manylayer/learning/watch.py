"""Keeps the caller told of the work, and the work within the caller's time."""

import math
import time

from manylayer.progress import Progress


class Watch:
    """A worker's copy keeps the time, by the clock that machines share, and reports to nobody."""

    def __init__(self, progress: Progress | None = None, seconds: float | None = None) -> None:
        self._progress = progress
        self._start, self.seconds = time.time(), math.inf if seconds is None else seconds
        self.cut_short = False
        """Whether some work was left undone for lack of time."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_progress": None}

    def report(self, stage: str, done: int, total: int) -> None:
        if self._progress:
            self._progress(stage, done, total)

    def is_past(self, share: float = 1.0) -> bool:
        """Whether this share of the time is spent. Ask only when about to skip work if it is."""
        past = time.time() - self._start > share * self.seconds
        self.cut_short |= past
        return past
