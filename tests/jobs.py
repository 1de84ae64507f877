"""Work for real worker processes, which leaves its traces in a folder."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_info

from manylayer import InputError

PATIENCE = 120
"""Seconds after which a test that waits for another process gives up."""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Log:
    """Data that records where it is received, built on and let go."""

    def __init__(self, folder: Path):
        self.folder, self.caller = folder, os.getpid()

    def __setstate__(self, state):
        self.__dict__.update(state)
        self.note("received")

    def note(self, event):
        with (self.folder / event).open("a") as file:
            file.write(f"{os.getpid()}\n")

    def who(self, event):
        path = self.folder / event
        return sorted(map(int, path.read_text().split())) if path.exists() else []

    def is_first(self, event):
        with suppress(FileExistsError):
            (self.folder / event).touch(exist_ok=False)
            return True
        return False

    def meet(self, event, processes=2):
        """Wait until so many processes have come here, which proves that they share the work."""
        self.note(event)
        wait_until(lambda: len(set(self.who(event))) >= processes)


class Built:
    def __init__(self, log):
        self.log = log
        log.note("built")

    def __del__(self):
        self.log.note("released")


def square(built, item):
    built.log.meet(f"met {item // 100}")
    return item**2


def square_or_die(built, item):
    """The first worker to come is killed, with whatever else it was given."""
    log = built.log
    if os.getpid() != log.caller and log.is_first("death"):
        os.kill(os.getpid(), signal.SIGKILL)
    return square(built, item)


def refuse(built, item):
    built.log.meet("met")
    if item >= 3:
        raise InputError(f"Item {item} is bad.")
    return item


def threads(built, item):
    built.log.meet("met")
    return max(pool["num_threads"] for pool in threadpool_info())
