"""No output is more open than its inputs, or than the file that it replaces."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from manylayer.cli import main
from manylayer.files import Access, replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and groups")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture
def groups():
    """Two groups that this user may give a file, other than the one that it gets."""
    own = [60001, 60002] if os.getuid() == 0 else sorted({*os.getgroups()} - {os.getegid()})
    if len(own) < 2:
        pytest.skip("needs a user who is in three groups")
    return own[:2]


def made(name, mode, group=-1):
    Path(name).touch()
    os.chown(name, -1, group)
    Path(name).chmod(mode)
    return name


def mode_of(name):
    return Path(name).stat().st_mode & 0o777


def written(*inputs):
    with Access.of(*inputs).enforced(), replacing("out") as draft:
        assert mode_of(draft) == 0o600
    return mode_of("out")


@pytest.mark.parametrize(
    ("inputs", "replaced", "mode"),
    [
        ([0o600], None, 0o600),
        ([0o400], None, 0o600),
        ([0o444], None, 0o644),
        ([0o666], None, 0o644),
        ([0o644, 0o640], None, 0o640),
        ([0o640, 0o604], None, 0o600),
        ([0o600], 0o644, 0o600),
        ([0o644], 0o600, 0o600),
        ([0o664], 0o664, 0o664),
        ([0o640], 0o755, 0o750),
    ],
)
def test_the_mode_is_the_narrowest(inputs, replaced, mode):
    if replaced:
        made("out", replaced)
    assert written(*(made(f"in{n}", given) for n, given in enumerate(inputs))) == mode


def test_an_output_stays_with_its_inputs_group(groups):
    assert written(made("in", 0o640, groups[0])) == 0o640
    assert Path("out").stat().st_gid == groups[0]


def test_a_replaced_file_keeps_its_group(groups):
    made("out", 0o660, groups[0])
    assert (written(), Path("out").stat().st_gid) == (0o660, groups[0])


def test_inputs_of_two_groups_admit_neither(groups):
    assert written(made("a", 0o640, groups[0]), made("b", 0o640, groups[1])) == 0o600


def test_a_group_that_cannot_be_joined_is_not_swapped_for_another(groups, monkeypatch):
    def refuse(*_):
        raise PermissionError

    source = made("in", 0o640, groups[0])
    monkeypatch.setattr(os, "chown", refuse)
    assert written(source) == 0o600


def test_a_grant_to_one_user_is_not_taken_for_the_groups():
    entries = [(1, 6, -1), (2, 4, 60001), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(made("in", 0o600), "system.posix_acl_access", acl)
    except (AttributeError, OSError):
        pytest.skip("needs access control lists")
    assert (mode_of("in"), written("in")) == (0o640, 0o600)


@pytest.mark.parametrize(
    ("private", "line"),
    [
        ("t.csv", "learn t.csv -t subtotal --report page.html"),
        ("s.toml", "learn t.csv -t subtotal --settings s.toml"),
        ("t.csv", "predict m.json t.csv -o out.parquet"),
        ("m.json", "predict m.json t.csv -o out.xlsx"),
        ("t.csv", "check m.json t.csv -o out.csv"),
        ("t.csv", "update m.json t.csv --revise subtotal -o out.json"),
        ("t.csv", "stream t.csv -t subtotal --checkpoint out"),
        ("m.json", "export m.json --to sql -o out.sql"),
        ("t.csv", "report m.json t.csv -o out.html"),
    ],
)
def test_every_command_keeps_a_private_input_private(private, line, orders_csv, orders_model):
    shutil.copyfile(orders_csv, "t.csv")
    shutil.copyfile(orders_model, "m.json")
    made("s.toml", 0o644)
    before = set(Path().iterdir())
    Path(private).chmod(0o600)
    assert main(line.split()) in (0, 1)
    assert {mode_of(file) for file in set(Path().iterdir()) - before} == {0o600}


def test_a_file_behind_standard_input_counts(orders_csv):
    Path(shutil.copyfile(orders_csv, "t.csv")).chmod(0o600)
    with Path("t.csv").open() as table:
        command = [sys.executable, "-m", "manylayer", "stream", "-t", "subtotal"]
        subprocess.run(command, stdin=table, capture_output=True, check=True)
    assert mode_of("stream.model.json") == 0o600
