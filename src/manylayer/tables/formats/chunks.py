"""A file or a pipe as pieces of bytes, so that its length does not matter."""

import sys
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import IO

from manylayer.errors import InputError
from manylayer.tables import limits

CHUNK_BYTES = 1 << 18
PATIENCE_SECONDS = 0.1
_GZIP_MARK = b"\x1f\x8b"
_GZIP_BITS = 16 + zlib.MAX_WBITS


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def is_replayable(path: Path | None) -> bool:
    """Whether reading it again gives the same bytes. `None` is standard input."""
    return path is not None and path.is_file()


def is_plain_file(path: Path) -> bool:
    """Whether a library can read its content in place: it is neither a pipe nor compressed."""
    if not is_replayable(path):
        return False
    with _reported(path), path.open("rb") as file:
        return not file.peek().startswith(_GZIP_MARK)


def read_chunks(path: Path | None) -> Iterator[bytes]:
    """The bytes as they come, unpacked if they are gzipped.

    A silent pipe gives empty pieces, so that its reader can act.
    """
    with _reported(path):
        chunks, start = _stored(path) if path and is_replayable(path) else _arrivals(path), b""
        for chunk in chunks:
            if len(start := start + chunk) >= len(_GZIP_MARK):
                break
            yield b""
        chunks = chain([start], chunks)
        if start.startswith(_GZIP_MARK):
            with suppress(EOFError):  # A trial meets the limit before anything is parsed.
                deque(_unpacked(iter([start]), name_of(path)), maxlen=0)
            chunks = _unpacked(chunks, name_of(path))
        yield from chunks


def _stored(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def _unpacked(chunks: Iterator[bytes], file: str) -> Iterator[bytes]:
    """Unpack gzip no more than a chunk at a time, however tightly it was packed."""
    member, read, given = zlib.decompressobj(_GZIP_BITS), 0, 0
    for chunk in chunks:
        read, rest, piece = read + len(chunk), chunk, b""
        if not chunk:
            yield b""
        while rest or (piece and not member.eof):
            if member.eof:  # another member may follow, after any padding
                if not (rest := rest.lstrip(b"\0")):
                    break
                member = zlib.decompressobj(_GZIP_BITS)
            piece = member.decompress(rest, CHUNK_BYTES)
            rest = member.unused_data if member.eof else member.unconsumed_tail
            if limits.is_overpacked(given := given + len(piece), read - len(rest)):
                raise limits.overpacked(file, "If you trust it, unpack it first.")
            if piece:
                yield piece
    if not member.eof:
        raise EOFError


def _opened(path: Path | None) -> AbstractContextManager[IO[bytes]]:
    """Unbuffered, since a thread that waited in a buffer would hold its lock when Python exits."""
    if path is None:
        return nullcontext(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    return path.open("rb", buffering=0)


def _arrivals(path: Path | None) -> Iterator[bytes]:
    queue: Queue[bytes | Exception] = Queue(maxsize=2)

    def listen() -> None:
        try:
            with _opened(path) as pipe:
                while chunk := pipe.read(CHUNK_BYTES):
                    queue.put(chunk)
            queue.put(b"")
        except (OSError, ValueError) as error:
            queue.put(error)

    Thread(target=listen, daemon=True).start()
    while True:
        try:
            arrival = queue.get(timeout=PATIENCE_SECONDS)
        except Empty:
            yield b""
            continue
        if isinstance(arrival, Exception):
            raise arrival
        if not arrival:
            return
        yield arrival


@contextmanager
def _reported(path: Path | None) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name a table file inside it.") from error
    except (EOFError, zlib.error) as error:
        raise InputError(
            f"{name_of(path)} is a damaged gzip file. Fetch or compress it again."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {name_of(path)}: {error.strerror}.") from error
