"""The command as a process: however it is stopped, it leaves no draft and prints no traceback.

A signal raises KeyboardInterrupt, so that workers are stopped and the terminal is restored on the
way out. But compiled code does not look up, and a library may swallow the exception or turn it
into another. So a thread waits for the same signal, and ends the process if it lingers.

This module imports next to nothing, to be in place before the slow imports begin.
"""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress

GRACE = 2.0
"""The seconds that a command has to stop by itself."""

GARBAGE = 50_000
"""Objects between collections. Imports make many that last, which are not worth going through."""

_STOPS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_received: list[int] = []


def run() -> None:
    """Run the command that the arguments name, and exit with its status."""
    status = 0
    try:
        _watch_signals()
        _supply_streams()
        gc.set_threshold(GARBAGE)
        from manylayer.cli import main

        status = main()
        _handle(signal.SIG_DFL)
    except BaseException:
        if not _received:
            raise
    if _received:
        _handle(signal.SIG_IGN)
        _discard_drafts()
    _flush_streams()
    gc.freeze()  # or Python would spend a sixth of a quick command's time on a last collection
    sys.exit(128 + _received[0] if _received else status)


def _watch_signals() -> None:
    _handle(_stop)
    if sys.platform != "win32":
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        threading.Thread(target=_enforce, args=[reader], daemon=True).start()


def _handle(handler: "signal._HANDLER") -> None:
    """Handle the stopping signals, but for one that was ignored from the start, as by nohup."""
    for number in _STOPS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def _stop(number: int, _frame: object) -> None:
    _received.append(number)
    sys.unraisablehook = lambda _: None
    threading.excepthook = lambda _: None
    raise KeyboardInterrupt


def _enforce(reader: int) -> None:
    """End the process if it lingers after a signal, unless `stream` is handling that itself."""
    while True:
        [number] = os.read(reader, 1)
        if _received or signal.getsignal(number) is _stop:
            time.sleep(GRACE)
            _discard_drafts()
            os._exit(128 + number)


def _discard_drafts() -> None:
    if discard := getattr(sys.modules.get("manylayer.files.writing"), "discard_temporary", None):
        discard()


def _supply_streams() -> None:
    """Put the null device in place of any standard stream that was closed at the start."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115


def _flush_streams() -> None:
    """Drop what cannot be written, of which Python would complain once more as it exits."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


if __name__ == "__main__":
    run()
