"""Kernels say when they compile, and work wherever the package is installed."""

import importlib.util
import os
import sys
import tempfile

import pytest
from numba.core import caching

from manylayer.compiling import NOTICE, announcing

SOURCE = "from manylayer.compiling import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Gives a kernel as a new process would find it."""
    (tmp_path / "kernels.py").write_text(SOURCE)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")

    def imported():
        spec = importlib.util.spec_from_file_location(__name__, tmp_path / "kernels.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.twice

    return imported


@pytest.fixture
def read_only(monkeypatch):
    """Permissions would not stop the root user, so the two usual places are made to refuse."""

    def refuse(_):
        raise PermissionError

    for name, place in vars(caching).items():
        if name.lstrip("_") in ("InTreeCacheLocator", "UserWideCacheLocator"):
            monkeypatch.setattr(place, "ensure_cache_path", refuse)


def test_a_command_says_once_that_it_compiles(imported, tmp_path, capsys):
    for said in (NOTICE + "\n", ""):
        with announcing():
            assert (imported()(2), imported()(0.5)) == (4, 1)
        assert capsys.readouterr() == ("", said)
    assert not list((tmp_path / "temp").iterdir())


@pytest.mark.usefixtures("read_only")
def test_a_read_only_install_keeps_its_code_in_a_private_folder(imported, tmp_path, capsys):
    assert imported()(2) == 4
    [folder] = (tmp_path / "temp").iterdir()
    assert (folder.name, folder.stat().st_mode & 0o777) == (f"manylayer-{os.getuid()}", 0o700)
    assert (again := imported())(2) == 4
    assert again.stats.cache_hits
    assert capsys.readouterr().err == ""  # The library alone says nothing.


@pytest.mark.usefixtures("read_only")
def test_a_folder_that_others_may_write_to_is_not_used(imported, tmp_path):
    folder = tmp_path / "temp" / f"manylayer-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert imported()(2) == 4
    assert not list(folder.iterdir())


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:50], lambda old: old[:500] + bytes(200) + old[700:]],
    ids=["emptied", "cut short", "overwritten"],
)
def test_a_damaged_cache_is_made_again(imported, tmp_path, ending, damage):
    assert imported()(2) == 4
    [file] = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        assert (twice := imported())(2) == 4
        assert len(twice.stats.cache_hits) == hits


@pytest.mark.parametrize(
    "caller",
    [
        "from callee import twice\n@kernel\ndef call(x):\n    return twice(x)",
        "import callee\n@kernel\ndef call(x):\n    return callee.twice(x)",
        "from callee import FACTOR\n@kernel\ndef call(x):\n    return FACTOR * x",
    ],
)
def test_a_change_in_another_file_is_compiled_in(tmp_path, monkeypatch, caller):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(f"from manylayer.compiling import kernel\n{caller}\n")
    for factor in (2, 3):
        (tmp_path / "callee.py").write_text(f"FACTOR = 2\n{SOURCE}".replace("2", str(factor)))
        call = importlib.import_module("caller").call
        result = call(5)
        del sys.modules["caller"], sys.modules["callee"]
        assert result == 5 * factor
