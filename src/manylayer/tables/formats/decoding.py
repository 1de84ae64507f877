"""A file's bytes as UTF-8, whatever they were saved in."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from manylayer.errors import InputError, warn
from manylayer.tables.table_file import TableFile, option

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_WINDOWS = "cp1252"


def as_utf8(chunks: Iterable[bytes], file: TableFile) -> Iterator[bytes]:
    """The text, without a byte order mark, in the encoding that the user or such a mark names.

    Otherwise the first bytes beyond ASCII decide between UTF-8 and what Windows saves in the West.
    """
    encoding, decoder, lines = file.encoding, None, 0
    for number, chunk in enumerate(chain(chunks, [b""])):
        if not number and not encoding:
            encoding = next((name for mark, name in _MARKS.items() if chunk.startswith(mark)), None)
        if not encoding and not chunk.isascii() and b"\0" not in chunk:
            encoding = _guess(chunk, file)
        if encoding:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            try:
                chunk = decoder.decode(chunk, final=not chunk).encode()
            except UnicodeError as error:
                before = chunk[: getattr(error, "start", 0)]
                raise _unreadable(lines + before.count(b"\n"), encoding, file) from error
        if b"\0" in chunk:
            line = lines + chunk.partition(b"\0")[0].count(b"\n") + 1
            raise InputError(
                f"{file} is not text: line {line} holds a zero byte. Save it as CSV, "
                f"or if it is UTF-16, give {option(file, 'encoding')}."
            )
        lines += chunk.count(b"\n")
        if chunk := chunk if number else chunk.removeprefix(codecs.BOM_UTF8):
            yield chunk


def _guess(chunk: bytes, file: TableFile) -> str:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk)
    except UnicodeDecodeError as error:
        sample = chunk[max(0, error.start - 8) : error.start + 8].decode(_WINDOWS, "replace")
        warn(
            f"{file} is not UTF-8, so it is read as {_WINDOWS}. "
            f"If {sample!r} looks wrong, give {option(file, 'encoding')}."
        )
        return _WINDOWS
    return "utf-8"


def _unreadable(lines: int, encoding: str, file: TableFile) -> InputError:
    return InputError(
        f"Line {lines + 1} of {file} is not {encoding.removesuffix('-sig')} text. "
        f"Save it as UTF-8, or give {option(file, 'encoding')}."
    )
