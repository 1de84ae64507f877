"""Checkpoints: what opens must also take more rows, give a model, and open again when saved.

An archive's checksums would stop nearly every change. So an input is either a whole archive, or
its JSON document and then lines such as `trainees 12 400`, each of which sets 8 bytes of an array,
counted from its end. With no document, STL's is taken.
"""

import io
import re
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import polars as pl
from mutation import JSON

from manylayer.training.streams import checkpoint
from manylayer.training.streams.archive import read_archive
from manylayer.training.streams.learner import Listener
from manylayer.training.streams.stream import StreamOptions

SAVED = Path(__file__).parents[1] / "tests" / "formats"
FRONTIER, STL = (SAVED / f"format_1.{learner}.checkpoint" for learner in ("frontier", "stl"))
DOCUMENT = "checkpoint.json"
ARRAYS = read_archive(STL)
ROW = {"a": "3", "b": "4", "zone": "E", "sum": "7", "band": "low", "both": "0"}

SEEDS = [
    FRONTIER.read_bytes(),
    read_archive(FRONTIER)[DOCUMENT],
    ARRAYS[DOCUMENT],
    b"\ntrainees 6 5\nunits 1 1\nsources 0 3\nweights 30 0.5\nrecent 9 2.5\nclock 0 9",
]
WORDS = [*JSON, *map(str, range(3, 60, 4)), *(name[:-4] for name in ARRAYS), "nan", "inf"]


def check(data: bytes, folder: Path) -> None:
    (path := folder / "checkpoint").write_bytes(data if data[:2] == b"PK" else _archive(data))
    learner = "frontier" if data[:2] == b"PK" or b'"frontier"' in data else "stl"
    options = StreamOptions(("band", "both", "sum"), ("id",), learner, seed=7)
    stream = checkpoint.load(path, options)
    stream.add(1, {name: pl.Series([cell]) for name, cell in ROW.items()})
    stream.graph(Listener())
    checkpoint.save(stream, path)
    try:
        checkpoint.load(path, options)
    except ValueError as error:
        raise AssertionError("It was saved, but does not open.") from error


def _archive(data: bytes) -> bytes:
    document, _, changes = data.partition(b"\n")
    members = {name: bytearray(content) for name, content in ARRAYS.items()}
    for name, place, number in re.findall(r"(\w+) (\d{1,5}) (\S+)", changes.decode("latin-1")):
        with suppress(KeyError, ValueError, struct.error):
            form, kind = ("<q", int) if number.lstrip("-").isdigit() else ("<d", float)
            struct.pack_into(form, members[f"{name}.npy"], -8 * (int(place) + 1), kind(number))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in (members | {DOCUMENT: document or ARRAYS[DOCUMENT]}).items():
            archive.writestr(name, bytes(content))
    return file.getvalue()
