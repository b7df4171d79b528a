"""The reader of parser.c for atheris. It recurses, so deep nesting ends in a RecursionError."""

import struct

SHT_NOTE = 7
METADATA_NOTE = 32


def skip_value(document: bytes, start: int) -> int:
    """Where the MessagePack value at `start` ends. It knows only what LLVM writes."""
    marker = document[start]
    end = start + 1
    children = 0
    if 0x80 <= marker <= 0x8F:
        children = 2 * (marker & 0xF)
    elif 0x90 <= marker <= 0x9F:
        children = marker & 0xF
    elif 0xA0 <= marker <= 0xBF:
        end += marker & 0x1F
    elif 0xCC <= marker <= 0xD3:
        end += 1 << (marker & 3)
    elif marker == 0xD9:
        end += 1 + document[end]
    elif marker in (0xDC, 0xDE):
        (count,) = struct.unpack_from(">H", document, end)
        children = count if marker == 0xDC else 2 * count
        end += 2
    for _ in range(children):
        end = skip_value(document, end)
    return end


def read_notes(notes: bytes) -> None:
    while notes:
        name_size, size, kind = struct.unpack_from("<III", notes)
        start = 12 + (name_size + 3 & ~3)
        if kind == METADATA_NOTE:
            skip_value(notes[start : start + size], 0)
        notes = notes[start + (size + 3 & ~3) :]


def parse(data: bytes) -> None:
    try:
        table, count = struct.unpack_from("<40xQ12xH", data)
        for index in range(count):
            kind, offset, size = struct.unpack_from("<4xI16xQQ", data, table + 64 * index)
            if kind == SHT_NOTE:
                read_notes(data[offset : offset + size])
    except (struct.error, IndexError, OverflowError):
        return
