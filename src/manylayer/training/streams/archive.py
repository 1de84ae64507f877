"""A zip archive as a dict of its members, of a size that is known before anything is unpacked."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from manylayer.errors import InputError
from manylayer.files import MB, replacing
from manylayer.tables.limits import is_overpacked

LARGEST = 1000 * MB
"""The most bytes that an archive may unpack to. A column takes some tens of kilobytes."""

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, OverflowError)


def write_archive(path: Path, members: Mapping[str, bytes]) -> None:
    """Write an archive, whole or not at all, and only if it could be read again."""
    if sum(map(len, members.values())) > LARGEST:
        raise InputError(
            f"Cannot write {path}: it would unpack to over {LARGEST // MB:,} MB. "
            "Leave columns out with --ignore."
        )
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in members.items():
            archive.writestr(name, content)


def read_archive(path: Path) -> dict[str, bytes]:
    """Read every member of an archive. Any damage raises `ValueError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > LARGEST:
                raise ValueError(f"it would unpack to over {LARGEST // MB:,} MB")
            if is_overpacked(size, path.stat().st_size):
                raise ValueError("it is packed more tightly than a checkpoint ever is")
            return {member.filename: _content(archive, member) for member in archive.infolist()}
    except _DAMAGE as error:
        raise ValueError(str(error) or "it is cut short") from None


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack one member, to no more than the size that it declares."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unknown way")
    with archive.open(member) as file:
        return file.read(member.file_size)
