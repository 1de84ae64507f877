"""A file has one writer at a time, and nothing is left beside it."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from manylayer.cli import main
from manylayer.errors import InputError
from manylayer.files import locked, replacing

HOLDER = """
import sys
from manylayer.files import locked, replacing
with locked(sys.argv[1]), replacing(sys.argv[1]) as draft:
    draft.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def holder(tmp_path):
    """Another process, half-way through replacing `held.json`."""
    command = [sys.executable, "-c", HOLDER, tmp_path / "held.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_no_change_is_lost_among_many_writers(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def add_one(_):
        with locked(path, lambda _: None):
            count = int(path.read_text())
            with replacing(path) as draft:
                draft.write_text(str(count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["40"]


def test_the_second_writer_says_that_it_waits(tmp_path, holder):
    said = []
    with locked(tmp_path / "held.json", lambda line: (said.append(line), holder.stdin.close())):
        assert (tmp_path / "held.json").read_text() == "half"
    assert said == [f"Waiting for another manylayer to finish with {tmp_path / 'held.json'}."]


@pytest.mark.usefixtures("holder")
def test_a_link_shares_the_lock(tmp_path):
    (tmp_path / "link").symlink_to("held.json")
    with pytest.raises(InputError, match="link is in use by another"), locked(tmp_path / "link"):
        pass


def test_the_next_writer_clears_up_after_a_killed_one(tmp_path, holder):
    holder.kill()
    holder.wait()
    with locked(tmp_path / "held.json"), replacing(tmp_path / "held.json") as draft:
        draft.write_text("whole")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_a_thread_may_lock_again_and_keeps_the_lock(tmp_path):
    path, waited = tmp_path / "model", threading.Event()

    def contend():
        with locked(path, lambda _: waited.set()):
            pass

    with ThreadPoolExecutor(1) as pool, locked(path):
        with locked(path):
            pass
        pool.submit(contend)
        assert waited.wait(30)


@pytest.mark.usefixtures("holder")
@pytest.mark.parametrize("line", ["--checkpoint held.json", "-o held.json"])
def test_a_second_stream_is_refused(line, orders_csv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["stream", str(orders_csv), "-t", "subtotal", *line.split()]) == 2
    assert capsys.readouterr().err.startswith("error: held.json is in use by another manylayer.")
