"""Writes the inputs that a fuzz target starts from: seeds.py TARGET FOLDER."""

import struct
import sys
from pathlib import Path

from gpus import RACK, gpu_element, link_lines, log_record, report, xid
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


def nvidia_texts() -> list[str]:
    messages = [
        xid(0, 154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"),
        "NVRM: GPU 0000:a0:00.0: GPU has fallen off the bus.",
        "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 3 LTSSM Fault Up",
    ]
    return [
        report([gpu_element(0, RACK, [1])]),
        link_lines(0, ["Link 0: 25 GB/s", "Link 1: CRC Errors: 2", "Link 1: Data Tx: 3 KiB"]),
        "Unable to determine the device handle for GPU1: 0000:A1:00.0: Unknown Error\n",
        "".join(log_record(number, text) for number, text in enumerate(messages)),
        "fabricscope-gpu-events 1\nboot b 3\nxid 0000:a0:00.0 13 none 2 1.5\nend\n",
    ]


def main(target: str, folder: str) -> None:
    packet = carried(own_datagrams()[3])
    seeds = {
        "capture": [pcap([ethernet(packet)]), pcap([packet], 101, ">"), pcapng(ethernet(packet))],
        "nvidia": [text.encode() for text in nvidia_texts()],
        "packet": own_frames(),
        "probe": [b"".join(probe_message(kind) for kind in (1, 2, 3, 4, 5, 6))],
        "sflow": own_datagrams(),
    }
    for number, content in enumerate(seeds.get(target, [])):
        Path(folder, f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
