"""A forked process works, or says why it cannot."""

import subprocess
import sys

import pytest

CODE = """
import multiprocessing, sys, manylayer
def learn():
    return manylayer.learn(sys.argv[1], "subtotal").concepts["subtotal"]["status"]
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.apply_async(learn).get(100))
        except manylayer.InputError as error:
            print(error)
    learn()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs to see a process's threads")
def test_a_fork_learns_unless_its_parent_has(orders_csv):
    done = subprocess.run([sys.executable, "-c", CODE, orders_csv], capture_output=True, check=True)
    before, after = done.stdout.decode().splitlines()
    assert before == "exact"
    assert after.endswith('multiprocessing.get_context("spawn") instead.')
