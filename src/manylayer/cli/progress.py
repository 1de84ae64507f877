"""Progress on standard error: a bar on a terminal, a line now and then in a log.

Quick work shows neither.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import RenderableType
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from manylayer.cli.terminal import console, tell
from manylayer.progress import Progress
from manylayer.words import printable

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(first_stage: str) -> Iterator[Progress]:
    """Give a function to report to, and leave no bar behind."""
    if not sys.stderr.isatty():
        yield lines(time.monotonic)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with _LateBar(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task(first_stage, total=None)
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total or None
        )


def lines(clock: Callable[[], float]) -> Progress:
    """A reporter that prints only when it has long been silent."""
    last = clock()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last
        if clock() - last >= SECONDS_BETWEEN_LINES:
            last = clock()
            tell(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))

    return report


class _LateBar(Bar):
    def get_renderables(self) -> Iterable[RenderableType]:
        if any((task.elapsed or 0) >= SECONDS_BEFORE_BAR for task in self.tasks):
            yield from super().get_renderables()
