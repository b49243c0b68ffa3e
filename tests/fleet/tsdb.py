"""Prometheus's files, after tsdb/docs/format in its source: XOR chunks and a block's index."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from operator import or_, xor
from typing import BinaryIO

from crc32c import crc32c  # type: ignore[import]

CHUNKS_HEADER = bytes.fromhex("85bd40dd01000000")
INDEX_HEADER = bytes.fromhex("baaad70002")
XOR_ENCODING = b"\x01"
# How the change of a timestamp's step is written: a prefix, and so many bits.
STEP_CHANGES = (("10", 14), ("110", 17), ("1110", 20), ("1111", 64))

Pairs = tuple[tuple[str, str], ...]


def uvarint(number: int) -> bytes:
    written = bytearray()
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    written.append(number)
    return bytes(written)


def varint(number: int) -> bytes:
    return uvarint(number << 1 ^ number >> 63)


def _checked(data: bytes) -> bytes:
    return data + struct.pack(">I", crc32c(data))


def _section(count: int, entries: bytes) -> bytes:
    return struct.pack(">I", 4 + len(entries)) + _checked(struct.pack(">I", count) + entries)


def _text(text: str) -> bytes:
    return uvarint(len(data := text.encode())) + data


def time_bits(milliseconds: Sequence[int]) -> list[str]:
    """What stands before each value of a chunk, as text of 0 and 1."""
    steps = [after - before for before, after in zip(milliseconds, milliseconds[1:])]
    whole = [varint(milliseconds[0]), *map(uvarint, steps[:1])]
    bits = ["".join(f"{byte:08b}" for byte in data) for data in whole]
    for before, after in zip(steps, steps[1:]):
        change = after - before
        prefix, width = next(row for row in STEP_CHANGES if abs(change) < 1 << row[1] - 1)
        bits.append(f"{prefix}{change % (1 << width):0{width}b}" if change else "0")
    return bits


def chunk(times: Sequence[str], words: Sequence[int]) -> bytes:
    """`words` are the values' 64 bits. One window of bits serves all their changes."""
    changes = list(map(xor, words, words[1:]))
    changed = reduce(or_, changes, 0) or 1
    leading, trailing = min(64 - changed.bit_length(), 31), (changed & -changed).bit_length() - 1
    width = 64 - leading - trailing
    same_window = 2 << width
    values = [bin(change >> trailing | same_window)[2:] if change else "0" for change in changes]
    for at, value in enumerate(values):
        if value != "0":
            values[at] = f"11{leading:05b}{width % 64:06b}{value[2:]}"
            break
    parts = [""] * (2 * len(words))
    parts[::2], parts[1::2] = times, [f"{words[0]:064b}", *values]
    bits = f"{len(words):016b}" + "".join(parts)
    data = (int(bits, 2) << -len(bits) % 8).to_bytes((len(bits) + 7) // 8, "big")
    return uvarint(len(data)) + _checked(XOR_ENCODING + data)


def chunk_list(chunks: Sequence[tuple[int, int, int]]) -> bytes:
    """How the index lists a series' chunks, from the first and last time and the place of each."""
    first, last, place = chunks[0]
    written = uvarint(len(chunks)) + varint(first) + uvarint(last - first) + uvarint(place)
    for (_, end, before), (first, last, place) in zip(chunks, chunks[1:]):
        written += uvarint(first - end) + uvarint(last - first) + varint(place - before)
    return written


def write_index(file: BinaryIO, series: dict[Pairs, bytes]) -> None:
    """`series` has each one's sorted labels and its chunk_list()."""
    pairs = {pair for labels in series for pair in labels}
    symbols = {text: at for at, text in enumerate(sorted({text for p in pairs for text in p}))}
    written = {pair: uvarint(symbols[pair[0]]) + uvarint(symbols[pair[1]]) for pair in pairs}
    symbols_at = file.write(INDEX_HEADER)
    at = series_at = symbols_at + file.write(_section(len(symbols), b"".join(map(_text, symbols))))

    short = cache(uvarint)
    postings: dict[tuple[str, str], list[bytes]] = defaultdict(list)
    for labels in sorted(series):
        entry = b"".join([short(len(labels)), *map(written.__getitem__, labels), series[labels]])
        reference = struct.pack(">I", (at + 15) // 16)
        at += file.write(bytes(-at % 16) + short(len(entry)) + _checked(entry))
        for pair in (("", ""), *labels):
            postings[pair].append(reference)

    at = postings_at = at + file.write(bytes(-at % 4))
    table = []
    for (name, value), references in sorted(postings.items()):
        table.append(uvarint(2) + _text(name) + _text(value) + uvarint(at))
        at += file.write(_section(len(references), b"".join(references)))
    file.write(_section(len(table), b"".join(table)))
    # The two tables of label values, which nothing reads any more, are left out.
    file.write(_checked(struct.pack(">6Q", symbols_at, series_at, 0, 0, postings_at, at)))
