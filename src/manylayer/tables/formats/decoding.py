"""A file's bytes as UTF-8, whatever they were saved in."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from manylayer.errors import InputError, warn
from manylayer.tables import limits
from manylayer.tables.names import shown
from manylayer.tables.table_file import TableFile, option, remembered

_UTF8, _WINDOWS = "utf_8", "cp1252"
_MARKED = ("utf_16", "utf_32")
"""The library tries these only after a byte order mark."""
_WIDE = (*_MARKED, "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\r\n]*+")
_MARKING = "manylayer.mark"
"""The error handler that turns what cannot be decoded into a byte that UTF-8 never holds."""

codecs.register_error(_MARKING, lambda error: ("\udcff", getattr(error, "end", 0)))


def as_utf8(chunks: Iterable[bytes], file: TableFile) -> Iterator[bytes]:
    """The text, without a byte order mark. A file that is not all text is refused."""
    recoder, lines, is_first = Recoder(file), 0, True
    validator = codecs.getincrementaldecoder(_UTF8)()
    for chunk in chain(filter(None, recoder.recoded(chunks)), [b""]):
        if b"\0" in chunk:
            line = lines + chunk.partition(b"\0")[0].count(b"\n") + 1
            raise InputError(
                f"{file} is not text: line {line} holds a zero byte. Save it as CSV, "
                f"or give {option(file, 'encoding')}."
            )
        try:
            validator.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line = lines + chunk[: error.start].count(b"\n") + 1
            raise InputError(
                f"Line {line} of {file} is not {codecs.lookup(recoder.encoding or _UTF8).name} "
                f"text. Save it as UTF-8, or give {option(file, 'encoding')}."
            ) from error
        lines += chunk.count(b"\n")
        if chunk := chunk.removeprefix(codecs.BOM_UTF8) if is_first else chunk:
            yield chunk
        is_first = False


class Recoder:
    """Recodes from the encoding that the user named, or else from the one that fits."""

    def __init__(self, file: TableFile) -> None:
        self._file, self.encoding = file, file.encoding

    def recoded(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The chunks as they come. A line that cannot be decoded comes out as invalid UTF-8."""
        rest = iter(chunks)
        if not self.encoding:
            held = b""
            for chunk in rest:
                held += chunk
                if held.isascii() and b"\0" not in held:  # which needs no encoding
                    yield held
                    held = b""
                elif _has_sample(held) or len(held) > limits.MOST_ROW_BYTES:
                    break
                else:
                    yield b""
            if not held:
                return
            self.encoding, rest = _encoding_of(held, self._file), chain([held], rest)
        if codecs.lookup(self.encoding).name == "utf-8":
            yield from rest
            return
        decoder = codecs.getincrementaldecoder(self.encoding)(_MARKING)
        try:
            yield from (decoder.decode(chunk).encode(errors="surrogateescape") for chunk in rest)
            yield decoder.decode(b"", final=True).encode(errors="surrogateescape")
        except UnicodeError as error:
            raise InputError(
                f"Cannot read {self._file} as {self.encoding}. "
                f"Give another {option(self._file, 'encoding')}."
            ) from error


def _has_sample(content: bytes) -> bool:
    """Whether a line that tells the encoding has come whole."""
    if b"\0" in content:
        return b"\n" in content[: len(content) // 4 * 4 - 3]
    return bool((line := _BEYOND_ASCII.search(content)) and line.end() + 1 < len(content))


def _encoding_of(content: bytes, file: TableFile) -> str:
    """The encoding of the first line beyond ASCII, or of all the content if it has zero bytes.

    The library says which encodings fit. It ranks them as prose, which a table is not, so UTF-8
    always comes first. UTF-8 is also the answer if none fits, and the faulty line is then refused.
    """
    from charset_normalizer import from_bytes

    line = None if b"\0" in content else _BEYOND_ASCII.search(content)
    sample = content[max(0, line.start() - 8) : line.end()] if line else content
    sample = sample if line else sample[: len(sample) // 4 * 4]
    matches = from_bytes(
        sample,
        cp_isolation=[_UTF8, _WINDOWS, *_WIDE],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    texts = {match.encoding: str(match) for match in matches if "\0" not in str(match)}
    if _UTF8 in texts or content.startswith(codecs.BOM_UTF8):
        return _UTF8
    if not line:
        # Any bytes can be UTF-16, but only in the right form are its line ends still line ends.
        ends = {name: text.count("\n") + text.count("\r") for name, text in texts.items()}
        least = (sample.count(b"\n") + sample.count(b"\r")) / 2
        return next((name for name in ends if name in _MARKED or ends[name] > least), _UTF8)
    if known := remembered(file).encoding:
        with suppress(UnicodeError):
            if not codecs.lookup(known).name.startswith("utf") and sample.decode(known):
                return known
    if _WINDOWS not in texts:
        return _UTF8
    warn(
        f"{file} is not UTF-8, so it is read as {_WINDOWS}. "
        f"If {shown(texts[_WINDOWS], 24)} looks wrong, give {option(file, 'encoding')}."
    )
    return _WINDOWS
