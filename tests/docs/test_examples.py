"""The manual's examples run, and print what the manual shows.

A page's blocks run in order, in a folder of their own that starts with `examples/`, that table
as the sheet 2024 of `orders.xlsx`, and its model as `orders.model.json`. `manylayer` is imported.

    sh               Commands, which must succeed.
    console          Commands after `$ `, each with its output. `...` stands for any text.
    python           Statements, which must not raise or warn.
    pycon            A doctest, which shares the page's names.
    any title="X"    Is saved as the file X.

A block under the line `<!-- not run: the reason -->` is only parsed.
"""

import doctest
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path

import polars as pl
import pytest
from pages import PAGES, ROOT, Block, blocks
from typer.main import get_command

import manylayer
from manylayer import compiling
from manylayer.cli import app, main, progress


@pytest.fixture(scope="module")
def first_files(tmp_path_factory, orders_csv, orders_model):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(orders_csv.parent, folder / "examples")
    shutil.copy(orders_model, folder)
    pl.read_csv(orders_csv).write_excel(folder / "orders.xlsx", "2024")
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch, first_files, learning_once):
    shutil.copytree(first_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", math.inf)


@pytest.mark.usefixtures("folder")
@pytest.mark.long
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_do_what_the_page_shows(page):
    names = {"manylayer": manylayer}
    for block in blocks(page):
        play(block, names, f"{page}:{block.line}")


def test_the_readme_opens_with_the_command_of_make_demo():
    recipe = subprocess.check_output(["make", "--dry-run", "demo"], cwd=ROOT, text=True)
    [demo] = [words(line)[1:] for line, _ in commands(recipe) if "manylayer learn" in line]
    first = next(block for block in blocks("README.md") if block.language == "console")
    line, shown = commands(first.text)[-1]
    assert (words(line), first.excuse) == (["manylayer", *demo], None)
    assert "layer 4" in shown
    assert "..." not in shown


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("language", "text", "excuse"),
    [
        ("console", "$ manylayer --version\nmanylayer 0.0\n", None),
        ("console", "$ manylayer show orders.model.json\nlayer 1 ...\nlayer 9 ...\n", None),
        ("sh", "manylayer show absent.model.json\n", None),
        ("sh", "false\n", None),
        ("sh", "manylayer learn orders.csv --cluster\n", "it needs one"),
        ("pycon", ">>> 1 + 1\n3\n", None),
    ],
)
def test_a_false_example_is_caught(language, text, excuse):
    with pytest.raises(AssertionError, match="^here"):
        play(Block(language, text, 1, None, excuse), {}, "here")


def play(block, names, place):
    if block.title:
        Path(block.title).write_text(block.text, "utf-8")
    elif block.language == "python":
        code = compile(block.text, place, "exec")
        if not block.excuse:
            exec(code, names)
    elif block.language == "pycon":
        session = doctest.DocTestParser().get_doctest(block.text, names, place, None, None)
        if not block.excuse:
            runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
            failed = runner.run(session, out=report.append, clear_globs=False).failed
            assert not failed, f"{place}\n{''.join(report)}"
            names.update(session.globs)
    elif block.language in ("sh", "bash", "console") or block.text.startswith("$ "):
        for line, shown in commands(block.text):
            if block.excuse:
                check_options(line, place)
            else:
                check_command(line, shown, place)


def commands(text):
    """Each command, with the output that is shown for it."""
    text = text.replace("\\\n", "")
    if not text.startswith("$ "):
        return [(line, "") for line in text.splitlines() if words(line)]
    return [tuple(part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", text)[1:]]


def words(line):
    return shlex.split(line, comments=True)


def check_options(line, place):
    if words(line)[0] == "manylayer":
        _, name, *arguments = words(line)
        command = get_command(app).commands[name]
        known = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
        unknown = [word for word in arguments if re.match("--?[a-z]", word) and word not in known]
        assert not unknown, f"{place}: {name} has no option {unknown[0]}"


def check_command(line, shown, place):
    status, output = run(line)
    output, shown = tidy(output.replace(compiling.NOTICE + "\n", "")), tidy(shown)
    allowed = [2] if "error: " in shown else [0, 1] if "manylayer check " in line else [0]
    is_as_shown = not shown or doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS)
    if status not in allowed or not is_as_shown:
        raise AssertionError(f"{place}: `{line}` has status {status}, and prints\n{output}")


def run(line):
    """A command's status, and both its streams as a terminal would mix them."""
    program, *arguments = words(line)
    if program == "manylayer" and not {"|", "<", ">", "&&", "||"} & set(arguments):
        output = TextIOWrapper(BytesIO(), "utf-8", write_through=True)
        with redirect_stdout(output), redirect_stderr(output):
            return main(arguments), output.buffer.getvalue().decode()
    done = subprocess.run(
        line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode, done.stdout


def tidy(text):
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines())
