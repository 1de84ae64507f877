"""What can be seen only from outside: imports, locales and pipes."""

import os
import subprocess
import sys

import pytest

HEAVY = {"numba", "polars", "scipy", "sklearn"}


def run(*arguments, python=(), **options):
    command = [sys.executable, *python, "-m", "manylayer", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, encoding="utf-8", check=False, **pipes | options)


def imported_by(*arguments):
    done = run(*arguments, python=["-X", "importtime"])
    assert done.returncode == 0
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_a_command_imports_only_what_it_needs(orders_model, orders_csv):
    assert not imported_by("--help") & {*HEAVY, "numpy"}
    assert not imported_by("show", orders_model) & HEAVY
    assert not imported_by("export", orders_model, "--to", "python") & {*HEAVY, "sqlglot"}
    assert imported_by("predict", orders_model, orders_csv, "--proba") & HEAVY == {"polars"}


@pytest.mark.parametrize("command", ["show", "predict"])
def test_a_closed_pipe_is_quiet(command, orders_model, orders_csv):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        done = run(command, orders_model, *[orders_csv] * (command == "predict"), stdout=closed)
    assert done.stderr == ""
