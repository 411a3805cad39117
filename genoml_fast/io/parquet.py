"""Parquet files, a row group per chunk.

A general writer hashes and compresses every value, which takes longer than a scan. Here the core
encodes the pages, and this module adds the headers and the footer. Field numbers and constants are
those of `parquet.thrift`, written in Thrift's compact protocol.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from genoml_fast import __version__, _native
from genoml_fast.io.columns import Column, Columns, native_columns, row_count
from genoml_fast.io.layout import Layout, Settings, Write

_MAGIC = b"PAR1"
_INT32, _INT64, _FLOAT, _DOUBLE, _BYTE_ARRAY = 1, 2, 4, 5, 6
_PLAIN, _RLE, _DELTA_BINARY_PACKED, _RLE_DICTIONARY = 0, 3, 5, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_REQUIRED = _UTF8 = _UNCOMPRESSED = 0
_NUMBER_TYPES = {"i4": _INT32, "i8": _INT64, "f4": _FLOAT, "f8": _DOUBLE}

_Struct = dict[int, Any]


class _Long(int):
    """Thrift's i64; a plain int is its i32."""


class _Encoded(bytes):
    """A struct that is in bytes already."""


def metadata(settings: Settings) -> dict[str, str]:
    return {"genoml_fast": json.dumps(settings)}


class Parquet(Layout):
    @contextmanager
    def writer(self, file: BinaryIO, settings: Settings, threads: int) -> Iterator[Write]:
        groups = _RowGroups(file, threads)
        yield groups.add
        groups.write_footer(settings)


class _RowGroups:
    def __init__(self, file: BinaryIO, threads: int) -> None:
        self._file, self._threads = file, threads
        self._offset = file.write(_MAGIC)  # counted here, since a pipe cannot tell it
        self._rows = 0
        self._schema: list[_Struct] = []
        self._groups: list[_Encoded] = []

    def add(self, columns: Columns) -> None:
        self._schema = self._schema or list(map(_schema_element, columns.items()))
        if not (rows := row_count(columns)):
            return
        first_offset, described = self._offset, []
        encoded = _native.parquet_pages(native_columns(columns), rows, self._threads)
        for (name, column), pages in zip(columns.items(), encoded, strict=True):
            pieces, description = _column_chunk(name, _type_of(column), rows, self._offset, *pages)
            self._offset += sum(map(self._file.write, pieces))
            described.append(description)
        group = {1: described, 2: _Long(self._offset - first_offset), 3: _Long(rows)}
        self._groups.append(_Encoded(_encode(group)))
        self._rows += rows

    def write_footer(self, settings: Settings) -> None:
        footer = _encode(
            {
                1: 2,
                2: [{4: "schema", 5: len(self._schema)}, *self._schema],
                3: _Long(self._rows),
                4: self._groups,
                5: [{1: key, 2: value} for key, value in metadata(settings).items()],
                6: f"genoml-fast version {__version__}",
                7: [{1: {}}] * len(self._schema),  # the bounds follow each type's own order
            }
        )
        self._file.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _type_of(column: Column) -> int:
    return _NUMBER_TYPES.get(column.values.dtype.str[1:], _BYTE_ARRAY)


def _schema_element(named: tuple[str, Column]) -> _Struct:
    name, column = named
    as_string = {6: _UTF8, 10: {1: {}}} if _type_of(column) == _BYTE_ARRAY else {}
    return {1: _type_of(column), 3: _REQUIRED, 4: name, **as_string}


def _column_chunk(
    name: str,
    physical_type: int,
    rows: int,
    offset: int,
    dictionary: bytes,
    dictionary_size: int,
    data: bytes,
    bounds: tuple[bytes, bytes] | None,
) -> tuple[list[bytes], _Struct]:
    """The bytes of one column in a row group, and the footer's description of them."""
    pieces: list[bytes] = []
    encoding = _DELTA_BINARY_PACKED if physical_type in (_INT32, _INT64) else _PLAIN
    if dictionary:
        encoding = _RLE_DICTIONARY
        sizes = {2: len(dictionary), 3: len(dictionary)}
        header = {1: _DICTIONARY_PAGE, **sizes, 7: {1: dictionary_size, 2: _PLAIN}}
        pieces += _encode(header), dictionary
    data_offset = offset + sum(map(len, pieces))
    values = {1: rows, 2: encoding, 3: _RLE, 4: _RLE}
    pieces += _encode({1: _DATA_PAGE, 2: len(data), 3: len(data), 5: values}), data

    size = _Long(sum(map(len, pieces)))
    description = {
        1: physical_type,
        2: [_PLAIN, encoding] if dictionary else [encoding],
        3: [name],
        4: _UNCOMPRESSED,
        5: _Long(rows),
        6: size,
        7: size,
        9: _Long(data_offset),
        **({11: _Long(offset)} if dictionary else {}),
        **({12: {3: _Long(0), 5: bounds[1], 6: bounds[0]}} if bounds else {}),
    }
    return pieces, {2: _Long(0), 3: description}


_THRIFT_TYPES = {int: 5, _Long: 6, str: 8, bytes: 8, list: 9, dict: 12, _Encoded: 12}


def _encode(value: Any) -> bytes:
    """Handles what the footer needs: numbers from 0, and field numbers that ascend by under 16."""
    if isinstance(value, int):
        return _varint(2 * value)
    if isinstance(value, dict):
        encoded, previous = b"", 0
        for number, field in value.items():
            encoded += bytes([number - previous << 4 | _THRIFT_TYPES[type(field)]]) + _encode(field)
            previous = number
        return encoded + b"\0"
    if isinstance(value, list):
        header = bytes([min(len(value), 15) << 4 | _THRIFT_TYPES[type(value[0] if value else {})]])
        return header + _varint(len(value)) * (len(value) >= 15) + b"".join(map(_encode, value))
    if isinstance(value, _Encoded):
        return value
    raw: bytes = value.encode() if isinstance(value, str) else value
    return _varint(len(raw)) + raw


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
