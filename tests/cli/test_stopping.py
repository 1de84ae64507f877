"""However a command is stopped, it leaves no half-written file and prints no traceback."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from manylayer.cli import main
from manylayer.cli.failures import NO_MEMORY, is_closed_pipe
from manylayer.errors import InputError
from manylayer.files import replacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

# A command that is half-way through replacing a file when `work` begins.
WRITING = """
import hashlib, os, signal, sys, threading, time
from manylayer import __main__, cli, files

def command():
    with files.replacing("out.csv") as draft:
        draft.write_text("half")
        threading.Timer(0.05, os.kill, [os.getpid(), {signal}]).start()
{work}

__main__.GRACE = 0.1
cli.app.command("write")(command)
sys.argv[1:] = ["write"]
__main__.run()
"""
WORK = {
    "in Python": "time.sleep(60)",
    "in compiled code": "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**30)",
    "swallowed": "try: time.sleep(60)\nexcept BaseException: time.sleep(60)",
    "disguised": "try: time.sleep(60)\nexcept BaseException: raise ImportError from None",
}


def python(*arguments, **options):
    options = {"stderr": subprocess.PIPE, "text": True, "timeout": 50} | options
    return subprocess.run([sys.executable, "-B", *arguments], check=False, **options)


@contextmanager
def no_room():
    """From its first draft on, this process can put no byte in a file."""
    import resource

    limits, touch = resource.getrlimit(resource.RLIMIT_FSIZE), Path.touch

    def last_touch(path, *mode, **options):
        touch(path, *mode, **options)
        if ".draft" in path.name:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    try:
        with mock.patch.object(Path, "touch", last_touch):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def heeding_ctrl_c():
    """A test run in the background would pass on that it ignores Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("number", "work"), [*((signal.SIGINT, work) for work in WORK), (signal.SIGTERM, "in Python")]
)
def test_a_signal_leaves_the_old_file(tmp_path, number, work):
    (tmp_path / "out.csv").write_text("old")
    lines = "".join(f"        {line}\n" for line in WORK[work].splitlines())
    code = WRITING.format(signal=int(number), work=lines)
    done = python("-c", code, cwd=tmp_path, preexec_fn=heeding_ctrl_c)
    assert (done.returncode, done.stderr) == (128 + number, "")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_ctrl_c_during_the_imports_is_quiet():
    code = (
        "import signal, sys; from manylayer.__main__ import run;"
        "sys.addaudithook(lambda event, what: event == 'import' and what[0] == 'typer'"
        " and signal.raise_signal(signal.SIGINT)); run()"
    )
    done = python("-c", code, preexec_fn=heeding_ctrl_c)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_full_disk_behind_standard_output(orders_model):
    with Path("/dev/full").open("w") as full:
        done = python("-m", "manylayer", "show", orders_model, stdout=full)
    assert (done.returncode, done.stderr) == (2, "error: No space left on device.\n")


def test_a_closed_pipe_is_not_taken_for_a_finding(orders_model, orders_csv):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        done = python("-m", "manylayer", "check", orders_model, orders_csv, stdout=closed)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize(
    "line",
    [
        "learn DATA -t subtotal -o out.json",
        "predict MODEL DATA -o out.csv",
        "predict MODEL DATA -o out.parquet",
        "check MODEL DATA -o out.csv",
        "update MODEL DATA --revise subtotal -o out.json",
        "stream DATA -t subtotal --checkpoint out",
        "export MODEL --to sql -o out.sql",
        "report MODEL -o out.html",
        "dataset cards --rows 50 -o out.csv",
    ],
)
def test_a_full_disk_leaves_nothing(line, orders_model, orders_csv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    paths = {"MODEL": str(orders_model), "DATA": str(orders_csv)}
    with no_room():
        status = main([paths.get(word, word) for word in line.split()])
    assert status == 2
    err = capsys.readouterr().err
    assert err.endswith(f"error: Cannot write {line.split()[-1]}: File too large.\n")
    assert "saved" not in err
    assert not list(tmp_path.iterdir())


def test_a_writers_own_fault_is_not_taken_for_a_full_disk(tmp_path):
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "out.csv"):
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), NO_MEMORY),
        (ImportError("libllvmlite.so: failed to map segment from shared object"), NO_MEMORY),
        (RuntimeError("can't start new thread"), NO_MEMORY),
        (InputError("No column 'out of memory'."), "No column 'out of memory'."),
    ],
)
def test_running_out_of_memory_is_one_line(error, message, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr("manylayer.model.model_file.load", fail)
    assert main(["show", "model.json"]) == 2
    assert capsys.readouterr().err == f"error: {message}\n"


@pytest.mark.parametrize(("file", "is_closed"), [(None, True), ("bad?name", False)])
def test_windows_calls_a_closed_pipe_an_invalid_argument(file, is_closed):
    with mock.patch("sys.platform", "win32"):
        assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", file)) is is_closed
