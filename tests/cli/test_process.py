"""What can be seen only from outside: imports, locales and pipes."""

import json
import os
import subprocess
import sys

import pytest

HEAVY = {"numba", "polars", "scipy", "sklearn"}


def run(*arguments, **options):
    command = [sys.executable, "-m", "manylayer", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, encoding="utf-8", check=False, **pipes | options)


IMPORTS = """
import contextlib, io, json, sys
from manylayer.cli import main
for arguments in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        assert main(arguments) in (0, 1)
    print(*sys.modules)
"""


def test_a_command_imports_only_what_it_needs(orders_model, orders_csv):
    """They run in one process, the lightest first."""
    model, table = str(orders_model), str(orders_csv)
    commands = [
        ["--help"],
        ["show", model],
        ["export", model, "--to", "python"],
        ["predict", model, table, "--proba"],
        ["check", model, table],
        ["explain", model, table, "--row", "1"],
    ]
    lines = subprocess.check_output(
        [sys.executable, "-c", IMPORTS, json.dumps(commands)], text=True
    )
    helping, _, exporting, predicting, _, explaining = (set(n.split()) for n in lines.splitlines())
    assert not helping & {*HEAVY, "numpy"}
    assert not exporting & {*HEAVY, "sqlglot"}
    assert predicting & HEAVY == {"polars"}
    assert not explaining & {"numba", "sklearn"}


@pytest.mark.parametrize("command", ["show", "predict"])
def test_a_closed_pipe_is_quiet(command, orders_model, orders_csv):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        done = run(command, orders_model, *[orders_csv] * (command == "predict"), stdout=closed)
    assert done.stderr == ""
