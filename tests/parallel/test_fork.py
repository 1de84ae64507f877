"""A forked process works, or says why it cannot."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.long

CODE = """
import multiprocessing, sys, manylayer
def learn():
    return manylayer.learn(sys.argv[1], "y").concepts["y"]["status"]
def learn_in_a_fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.apply_async(learn).get(100))
        except manylayer.InputError as error:
            print(error)
learn_in_a_fork()
learn()
learn_in_a_fork()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs to see a process's threads")
def test_a_fork_learns_unless_its_parent_has(tmp_path):
    (table := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(50)))
    done = subprocess.run([sys.executable, "-c", CODE, table], capture_output=True, check=True)
    before, after = done.stdout.decode().splitlines()
    assert before == "exact"
    assert after.endswith('multiprocessing.get_context("spawn") instead.')
