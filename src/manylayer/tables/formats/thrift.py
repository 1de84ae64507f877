"""Thrift's compact protocol, in which a Parquet footer is written."""

from collections.abc import Iterator, Mapping
from typing import Any

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _, _STRUCT = range(1, 13)


class Decoder:
    """Reads values one after another. Damage raises `ValueError` or `IndexError`."""

    def __init__(self, content: bytes) -> None:
        self._content, self.at = content, 0

    def fields(self) -> Iterator[tuple[int, int]]:
        """The number and type of each field of a struct. The caller reads its value."""
        number = 0
        while header := self._byte():
            number = number + (header >> 4) if header >> 4 else self._varint() >> 1
            yield number, header & 15

    def items(self) -> tuple[int, int]:
        """The length of a list and the type of its items, which the caller reads."""
        count, kind = divmod(self._byte(), 16)
        return self._varint() if count == 15 else count, _BYTE if kind <= _FALSE else kind

    def value(self, kind: int = _STRUCT) -> Any:
        """The next value. A struct is a dict by field number."""
        if _I16 <= kind <= _I64:
            number = self._varint()
            return (number >> 1) ^ -(number & 1)
        if kind == _STRUCT:
            return {number: self.value(own) for number, own in self.fields()}
        if kind in (_BINARY, _DOUBLE):
            length = self._varint() if kind == _BINARY else 8
            self.at += length
            return self._content[self.at - length : self.at]
        if kind in (_LIST, _SET):
            count, own = self.items()
            return [self.value(own) for _ in range(count)]
        if kind in (_TRUE, _FALSE, _BYTE):
            return self._byte() if kind == _BYTE else kind == _TRUE
        raise ValueError(f"A Parquet footer has no values of type {kind}.")

    def encoded_fields(self) -> dict[int, tuple[int, bytes]]:
        """The next struct, with each field's type and its value still encoded."""
        fields = {}
        for number, kind in self.fields():
            start = self.at
            self.value(kind)
            fields[number] = kind, self._content[start : self.at]
        return fields

    def _byte(self) -> int:
        self.at += 1
        return self._content[self.at - 1]

    def _varint(self) -> int:
        value = shift = 0
        while (byte := self._byte()) > 127 and shift < 64:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift


def encode(fields: Mapping[int, tuple[int, bytes]]) -> bytes:
    """A struct of encoded fields, whose numbers are below 64."""
    pieces = (bytes([kind, 2 * n]) + value for n, (kind, value) in sorted(fields.items()))
    return b"".join(pieces) + b"\0"
