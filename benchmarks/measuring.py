"""The time and memory of a fresh process, with all that it starts."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple, TypeVar

import psutil

ROOT = Path(__file__).parent.parent
MANYLAYER = (sys.executable, "-m", "manylayer")
SECONDS_BETWEEN_LOOKS = 0.1

T = TypeVar("T")


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    errors: str
    """What it wrote to standard error."""


def watched(
    command: Iterable[object],
    *,
    statuses: Iterable[int] = (0,),
    feed: Iterable[bytes] = (),
    env: Mapping[str, str] | None = None,
    cwd: Path = ROOT,
) -> Usage:
    """Run a command, which must end with one of the statuses."""
    words, looks, ended = list(map(str, command)), [0.0], threading.Event()

    def look(process: psutil.Process) -> None:
        while not ended.wait(SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                looks.append(peak_megabytes(process))

    with TemporaryFile() as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": errors}
        start = time.perf_counter()
        with psutil.Popen(words, env=os.environ | dict(env or {}), cwd=cwd, **pipes) as process:
            threading.Thread(target=look, args=[process], daemon=True).start()
            try:
                with suppress(BrokenPipeError):
                    process.stdin.writelines(feed)
                    process.stdin.close()
                status = process.wait()
            finally:
                ended.set()
        seconds = time.perf_counter() - start
        errors.seek(0)
        text = errors.read().decode(errors="replace")
    if status not in statuses:
        raise ChildProcessError(f"{' '.join(words)} ended with status {status}:\n{text}")
    return Usage(seconds, max(looks), text)


def peak_megabytes(process: psutil.Process | None = None) -> float:
    """The resident memory of a process and its descendants, each at its own peak so far."""
    process = process or psutil.Process()
    return sum(map(_peak, [process, *process.children(recursive=True)])) / 1e6


def _peak(process: psutil.Process) -> int:
    """Linux remembers it. Elsewhere, the present will have to do."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])
    return process.memory_info().rss


def isolated(call: Callable[[], T], env: Mapping[str, str] | None = None) -> tuple[T, Usage]:
    """Make a call, which must pickle, in a process of its own."""
    with TemporaryDirectory() as folder:
        letter = Path(folder, "letter")
        letter.write_bytes(pickle.dumps(call))
        usage = watched([sys.executable, "-m", __name__, letter], env=env)
        return pickle.loads(letter.read_bytes()), usage


def timed(call: Callable[[], T], patience: float = 1.0) -> tuple[T, float]:
    """The result, and the least seconds of up to three calls; no more once `patience` is spent."""
    times: list[float] = []
    while len(times) < 3 and sum(times) <= patience:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times)


if __name__ == "__main__":
    letter = Path(sys.argv[1])
    letter.write_bytes(pickle.dumps(pickle.loads(letter.read_bytes())()))
