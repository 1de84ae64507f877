"""The checkpoint: a zip archive of one JSON document, and for STL its arrays in NumPy's format.

It is written atomically, and reading it runs no code. Unlike a model, it holds rows,
though not the free text and identifiers that no rule reads.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from manylayer.errors import InputError
from manylayer.files import check_version
from manylayer.language.nodes import parents
from manylayer.language.types import check_rule
from manylayer.model.graph import in_order
from manylayer.model.validation import MOST_ROWS, check_field
from manylayer.tables.streamed.batches import Position
from manylayer.training.streams.archive import read_archive, write_archive
from manylayer.training.streams.frontier import FrontierBlocks, FrontierState
from manylayer.training.streams.inputs import Input
from manylayer.training.streams.learner import BlockLearner
from manylayer.training.streams.rows import Count, TextRows
from manylayer.training.streams.stream import MOST_COLUMNS, Stream, StreamOptions
from manylayer.words import clipped, printable

FORMAT = "manylayer-checkpoint"
VERSION = 2
_DOCUMENT = "checkpoint.json"


@dataclass(frozen=True, slots=True)
class _CheckpointHeader:
    """What every version of the format starts with."""

    format: str
    version: int


class _SavedRows(Struct, forbid_unknown_fields=True):
    numbers: list[int]
    cells: dict[str, list[str | None]]


class _SavedFrontier(Struct, forbid_unknown_fields=True):
    state: FrontierState = msgspec.field(name="beliefs")
    kept: _SavedRows


class _Checkpoint(Struct, forbid_unknown_fields=True, omit_defaults=True):
    format: str
    version: int
    options: StreamOptions = msgspec.field(name="brief")
    rows: Count
    malformed: Count
    ignored: list[str]
    waiting: _SavedRows
    learner: msgspec.Raw
    inputs: list[Input] = []
    modelled: list[str] = []
    complete: list[str] = []
    position: Position | None = None
    """Version 1 has this in place of the inputs."""


def save(stream: Stream, path: Path) -> None:
    """Write a checkpoint, whole or not at all."""
    stream = stream.for_saving()
    arrays: dict[str, bytes] = {}
    if isinstance(learner := stream.learner, FrontierBlocks):
        record: Struct = _SavedFrontier(learner.state, _packed(learner.kept))
    else:
        from manylayer.training.streams import stl_record

        record, arrays = stl_record.packed(learner)
    document = _Checkpoint(
        FORMAT,
        VERSION,
        stream.options,
        stream.rows,
        stream.malformed,
        stream.ignored,
        _packed(stream.waiting),
        msgspec.Raw(msgspec.json.encode(record, enc_hook=np.generic.item)),
        stream.inputs,
        stream.modelled,
        stream.complete,
    )
    write_archive(path, {_DOCUMENT: msgspec.json.encode(document)} | arrays)


def load(path: Path, options: StreamOptions) -> Stream:
    """Read a checkpoint that was made with these options, or say in one line why not."""
    with _blaming(path):
        members = read_archive(path)
        header = msgspec.json.decode(members[_DOCUMENT], type=_CheckpointHeader)
    if header.format == FORMAT:
        check_version(f"The checkpoint {path}", header.version, VERSION)
    with _blaming(path):
        if header.format != FORMAT or header.version < 1:
            raise ValueError("its format or version is unknown")
        saved = msgspec.json.decode(members[_DOCUMENT], type=_Checkpoint)
    for option in ("learner", "targets", "ignore", "seed", "share"):
        if (was := getattr(saved.options, option)) != (now := getattr(options, option)):
            raise InputError(
                f"The checkpoint {path} was made with {option} {_shown(was)}, not {_shown(now)}. "
                "Give the same again, or another checkpoint."
            )
    with _blaming(path):
        return _stream(saved, members)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, RecursionError, msgspec.DecodeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = printable(clipped(cause, 400)).rstrip(".")
        raise InputError(
            f"{path} is not a checkpoint, or is damaged ({cause}). Restore it, or give "
            "--checkpoint a new path to start again."
        ) from None


def _stream(saved: _Checkpoint, members: Mapping[str, bytes]) -> Stream:
    taken = saved.rows - len(saved.waiting.numbers)
    waiting = _unpacked(saved.waiting, range(taken + 1, saved.rows + 1))
    inputs = [Input(saved.position)] if saved.position else saved.inputs
    counts = (count for one in inputs for count in astuple(one.position))
    if taken < 0 or not all(0 <= count <= MOST_ROWS for count in counts):
        raise ValueError("its place in the stream is impossible")
    learner: BlockLearner
    if saved.options.learner == "frontier":
        record = msgspec.json.decode(saved.learner, type=_SavedFrontier)
        kept = _unpacked(record.kept, range(1, taken + 1))
        _check(record.state)
        learner = FrontierBlocks(saved.options.seed, saved.options.share, record.state, kept)
    else:
        from manylayer.training.streams import stl_record

        learner = stl_record.unpacked(saved.learner, members)
    return Stream(
        saved.options,
        learner,
        waiting,
        saved.rows,
        saved.ignored,
        inputs,
        saved.malformed,
        saved.modelled,
        saved.complete,
    )


def _check(state: FrontierState) -> None:
    for name, field in state.fields.items():
        check_field(field)
        if name != field.name:
            raise ValueError(f"its column {name!r} has two names")
    for name, rule in state.rules.items():
        if not state.fields.keys() >= {name, *parents(rule.expr)}:
            raise ValueError(f"the rule of {name!r} names an unknown column")
        check_rule(rule.expr, state.fields[name], state.fields)
        if rule.exceptions > rule.rows or min(rule.allowance, rule.relative_allowance) < 0:
            raise ValueError(f"the record of {name!r} is impossible")
    in_order({name: parents(rule.expr) for name, rule in state.rules.items()})


def _packed(rows: TextRows) -> _SavedRows:
    return _SavedRows(rows.numbers.tolist(), {name: c.to_list() for name, c in rows.cells.items()})


def _unpacked(rows: _SavedRows, span: range) -> TextRows:
    if not all(a < b for a, b in pairwise([span.start - 1, *rows.numbers, span.stop])):
        raise ValueError("its rows are out of order")
    if len(rows.cells) > MOST_COLUMNS:
        raise ValueError(f"it has over {MOST_COLUMNS:,} columns")
    if any(len(cells) != len(rows.numbers) for cells in rows.cells.values()):
        raise ValueError("its columns differ in length")
    cells = {name: pl.Series(cells, dtype=pl.String) for name, cells in rows.cells.items()}
    return TextRows(np.array(rows.numbers, dtype=np.int64), cells)


def _shown(value: object) -> str:
    return (", ".join(map(repr, value)) or "none") if isinstance(value, tuple) else repr(value)
