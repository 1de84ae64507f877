"""Who may open a file: an output admits nobody whom one of its inputs shuts out."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from manylayer.files.urls import located

_ACL = "system.posix_acl_access"


class Permissions(NamedTuple):
    """A file's mode, and whom the group's part of it applies to."""

    mode: int
    group: int
    acl: bytes
    """Linux's access control list, if it has one."""

    @classmethod
    def of(cls, path: Path) -> Self:
        found, acl = path.stat(), b""
        if sys.platform == "linux":
            with suppress(OSError):
                acl = os.getxattr(path, _ACL)
        return cls(stat.S_IMODE(found.st_mode), found.st_gid, acl)

    @property
    def is_for_group(self) -> bool:
        """Whether the group may read it, but not everybody."""
        return self.mode & (stat.S_IRGRP | stat.S_IROTH) == stat.S_IRGRP

    def allowing(self, file: "Permissions") -> int:
        """The most open mode with which another file admits nobody new, but for its owner."""
        group, others = self.mode >> 3 & 7, self.mode & 7
        if (self.group, self.acl) != (file.group, file.acl):
            group = others = group & others
        mode = stat.S_IRWXU | group << 3 | others
        return mode | (mode & 0o044) >> 2  # Whoever may read it may run it.


@dataclass(frozen=True, slots=True)
class Access:
    """The permissions of the files that something was made from, as they were when read."""

    inputs: frozenset[Permissions] = frozenset()

    @classmethod
    def of(cls, *sources: object) -> "Access":
        """Combine paths and other accesses. A folder stands for its files.

        A dataframe, a pipe, a server or `None` sets no limit.
        """
        inputs = set[Permissions]()
        for source in sources:
            if isinstance(source, Access):
                inputs |= source.inputs
            elif isinstance(source, str | os.PathLike):
                with suppress(OSError, ValueError):  # Its reader has better words for that.
                    path = Path(located(source) if isinstance(source, str) else source)
                    files = path.rglob("[!.]*") if path.is_dir() and str(source) else [path]
                    inputs |= {Permissions.of(file) for file in files if file.is_file()}
        return cls(frozenset(inputs))

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Within the block, `replacing` writes no file that is more open than these inputs."""
        token = _in_force.set(Access.of(self, _in_force.get()))
        try:
            yield
        finally:
            _in_force.reset(token)


_in_force = ContextVar[Access | None]("access", default=None)


def grant(draft: Path, usual: Permissions) -> None:
    """Give a private draft the usual permissions, less those that the inputs withhold."""
    if sys.platform == "win32":  # A file has no mode there, and takes its folder's permissions.
        return
    inputs = Access.of(_in_force.get()).inputs
    # It joins the group that an input is kept for, so that they can go on sharing the work.
    groups = [file.group for file in (usual, *sorted(inputs)) if file.is_for_group]
    with suppress(OSError):
        os.chown(draft, -1, [*groups, usual.group][0])
    if sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(draft, _ACL)
    meant = Permissions(usual.mode, draft.stat().st_gid, usual.acl)
    mode = usual.mode
    for file in (usual, *inputs):
        mode &= file.allowing(meant)
    if sys.platform == "linux" and usual.acl and mode & stat.S_IRWXG:
        os.setxattr(draft, _ACL, usual.acl)
    with suppress(PermissionError):  # as on a FAT disk, which keeps no modes
        draft.chmod(mode)
