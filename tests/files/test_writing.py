"""A file is whole or untouched."""

import errno
import os

import pytest

from manylayer.errors import InputError
from manylayer.files import replacing


def fill(path, text, then=None):
    with replacing(path) as draft:
        draft.write_text(text)
        if then:
            raise then


def test_a_new_file_has_the_usual_permissions(tmp_path):
    fill(tmp_path / "new", "text")
    (tmp_path / "plain").touch()
    assert (tmp_path / "new").read_text() == "text"
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(mode=0o600)
    link.symlink_to(private)
    fill(link, "new")
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("failure", "seen", "words"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left"), InputError, "Cannot write .*old: No space left."),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen, words):
    path = tmp_path / "old"
    path.write_text("old")
    with pytest.raises(seen, match=words):
        fill(path, "half", then=failure)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("", "it is a folder"),
        ("pipe", "it is not a regular file"),
        ("absent/out", "its folder does not exist"),
        ("n" * 300, "name too long"),
    ],
)
def test_impossible_destinations_are_refused(tmp_path, name, words):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=words):
        fill(tmp_path / name, "text")
