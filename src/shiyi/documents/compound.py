"""Locating a workbook's records in an .xls file, which is a compound file ([MS-CFB])."""

import struct
from collections.abc import Sequence

_SMALL_SECTOR, _ENTRY = 64, 128
_STREAM_NAMES = ("workbook", "book")


def workbook_sectors(content: bytes) -> list[slice]:
    """Return the pieces of the file that hold the records, in order, or none if it has none."""
    (shift,) = struct.unpack_from("<H", content, 30)
    directory, _, small_limit, small_table, _, more = struct.unpack_from("<6I", content, 48)
    size = 1 << shift

    def sector(number: int) -> slice:
        return slice((number + 1) * size, (number + 2) * size)

    def joined(numbers: Sequence[int]) -> bytes:
        return b"".join(content[sector(number)] for number in numbers)

    count = len(content) // size
    table_sectors = list(_numbers(content[76:512]))
    while more < count and len(table_sectors) < count:
        *listed, more = _numbers(content[sector(more)])
        table_sectors += listed
    table = _numbers(joined(table_sectors[:count]))
    entries = joined(_chain(directory, table))
    for at in range(0, len(entries), _ENTRY):
        name = entries[at : at + 64].decode("utf-16-le", "replace").partition("\0")[0]
        if name.lower() not in _STREAM_NAMES:
            continue
        first, length = struct.unpack_from("<2I", entries, at + 116)
        if length >= small_limit:
            return list(map(sector, _chain(first, table)))
        # A short stream lies in small sectors, within the stream of the first entry.
        container = _chain(struct.unpack_from("<I", entries, 116)[0], table)
        starts = [
            start
            for piece in map(sector, container)
            for start in range(piece.start, piece.stop, _SMALL_SECTOR)
        ]
        small = _chain(first, _numbers(joined(_chain(small_table, table)))[: len(starts)])
        return [slice(starts[number], starts[number] + _SMALL_SECTOR) for number in small]
    return []


def _numbers(content: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(content) // 4}I", content)


def _chain(number: int, table: Sequence[int]) -> list[int]:
    """Follow a stream's sectors through the table that gives each one's successor."""
    chain: dict[int, None] = {}
    while number < len(table):
        if number in chain:
            raise ValueError("its sectors form a loop")
        chain[number] = None
        number = table[number]
    return list(chain)
