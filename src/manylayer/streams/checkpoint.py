"""The checkpoint: a zip archive of one JSON document, and for STL its arrays in NumPy's format.

It is written atomically, and reading it runs no code. Unlike a model, it holds rows.
"""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from manylayer.errors import InputError
from manylayer.files import replacing
from manylayer.graph.expression import parents
from manylayer.graph.tokens import printable
from manylayer.graph.validation import check_field
from manylayer.streams.frontier import Beliefs, FrontierBlocks
from manylayer.streams.rows import Rows
from manylayer.streams.stream import Brief, Stream
from manylayer.tables.formats.batches import Position

FORMAT = "manylayer-checkpoint"
VERSION = 1
_DOCUMENT = "checkpoint.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


@dataclass(frozen=True, slots=True)
class _Header:
    """What every version of the format starts with."""

    format: str
    version: int


class _Rows(Struct, forbid_unknown_fields=True):
    numbers: list[int]
    cells: dict[str, list[str | None]]


class _Frontier(Struct, forbid_unknown_fields=True):
    beliefs: Beliefs
    kept: _Rows


class _Document(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    brief: Brief
    rows: int
    malformed: int
    position: Position
    ignored: list[str]
    waiting: _Rows
    learner: msgspec.Raw


def save(stream: Stream, path: Path) -> None:
    """Write a checkpoint, whole or not at all."""
    arrays: dict[str, Any] = {}
    if isinstance(learner := stream.learner, FrontierBlocks):
        record: Struct = _Frontier(learner.beliefs, _packed(learner.kept))
    else:
        from manylayer.streams import stl_record

        record, arrays = stl_record.packed(learner)
    document = _Document(
        FORMAT,
        VERSION,
        stream.brief,
        stream.rows,
        stream.malformed,
        stream.position,
        stream.ignored,
        _packed(stream.waiting),
        msgspec.Raw(msgspec.json.encode(record, enc_hook=np.generic.item)),
    )
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, msgspec.json.encode(document))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def load(path: Path, brief: Brief) -> Stream:
    """Read a checkpoint that was made with this brief, or say in one line why not."""
    try:
        with zipfile.ZipFile(path) as archive:
            content = archive.read(_DOCUMENT)
            header = msgspec.json.decode(content, type=_Header)
            stream = _stream(content, archive) if header == _Header(FORMAT, VERSION) else None
    except _DAMAGE as error:
        cause = printable(str(error)).strip("\"'.")
        raise InputError(
            f"{path} is not a checkpoint, or is damaged ({cause}). Restore it, or give "
            "--checkpoint a new path to start again."
        ) from None
    if stream is None:
        raise InputError(
            f"The checkpoint {path} has format version {header.version}, but this manylayer "
            f"reads only {VERSION}. Upgrade manylayer."
        )
    for option in ("learner", "targets", "ignore", "seed", "share"):
        if (was := getattr(stream.brief, option)) != (now := getattr(brief, option)):
            raise InputError(
                f"The checkpoint {path} was made with {option} {_shown(was)}, not {_shown(now)}. "
                "Give the same again, or another checkpoint."
            )
    return stream


def _stream(content: bytes, archive: zipfile.ZipFile) -> Stream:
    saved = msgspec.json.decode(content, type=_Document)
    stream = Stream.start(saved.brief)
    if saved.brief.learner == "frontier":
        record = msgspec.json.decode(saved.learner, type=_Frontier)
        _check(record.beliefs)
        seed, share = saved.brief.seed, saved.brief.share
        stream.learner = FrontierBlocks(seed, share, record.beliefs, _unpacked(record.kept))
    else:
        from manylayer.streams import stl_record

        stream.learner = stl_record.unpacked(saved.learner, archive)
    stream.waiting, stream.rows, stream.ignored = (
        _unpacked(saved.waiting),
        saved.rows,
        saved.ignored,
    )
    stream.position, stream.malformed = saved.position, saved.malformed
    return stream


def _check(beliefs: Beliefs) -> None:
    for field in beliefs.fields.values():
        check_field(field)
    for name, rule in beliefs.rules.items():
        if not beliefs.fields.keys() >= {name, *parents(rule.expr)}:
            raise ValueError(f"the rule of {name!r} names an unknown column")


def _packed(rows: Rows) -> _Rows:
    return _Rows(rows.numbers.tolist(), {name: c.to_list() for name, c in rows.cells.items()})


def _unpacked(rows: _Rows) -> Rows:
    if any(len(cells) != len(rows.numbers) for cells in rows.cells.values()):
        raise ValueError("its columns differ in length")
    cells = {name: pl.Series(cells, dtype=pl.String) for name, cells in rows.cells.items()}
    return Rows(np.array(rows.numbers, dtype=np.int64), cells)


def _shown(value: object) -> str:
    return (", ".join(map(repr, value)) or "none") if isinstance(value, tuple) else repr(value)
