"""Writes the inputs that a fuzz target starts from: seeds.py TARGET FOLDER."""

import struct
import sys
from pathlib import Path

from sflow_datagrams import carried, ethernet, own_datagrams, own_frames, pcap


def pcapng(frame: bytes) -> bytes:
    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    return (
        block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack("<HHIHHB", 1, 0, 0, 9, 1, 9))
        + block(6, struct.pack("<5I", 0, 1, 2, len(frame), len(frame)) + frame)
        + block(3, struct.pack("<I", len(frame)) + frame)
    )


def probe_message(kind: int) -> bytes:
    """With the token 1 and an MTU of 1024."""
    return struct.pack(">4sBB2xQQ26xH24x", b"FSPR", 1, kind, 7, 1, 1024)


def main(target: str, folder: str) -> None:
    packet = carried(own_datagrams()[3])
    seeds = {
        "capture": [pcap([ethernet(packet)]), pcap([packet], 101, ">"), pcapng(ethernet(packet))],
        "packet": own_frames(),
        "probe": [b"".join(probe_message(kind) for kind in (1, 2, 3, 4, 5, 6))],
        "sflow": own_datagrams(),
    }
    for number, content in enumerate(seeds.get(target, [])):
        Path(folder, f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
