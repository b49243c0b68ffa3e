"""Writes the inputs that each fuzz target starts from: seeds.py FOLDER."""

import base64
import gzip
import json
import struct
import sys
from pathlib import Path

import eeprom_images
import fabric
import lldp_frames
import netlink_replies
from api_server import pod_list
from gpus import RACK, gpu_element, link_lines, log_record, report, xid
from harness import REPOSITORY
from sflow_datagrams import carried, ethernet, own_datagrams, own_frames, pcap
from sidecar import page_of

# For each letter of a target's run_one_of(), or for "" if it has one check.
Seeds = dict[str, list[bytes]]

SNAPSHOT = "tests/system/snapshot-version-1.json"


def files(*patterns: str) -> list[bytes]:
    found = [sorted(REPOSITORY.glob(pattern)) for pattern in patterns]
    assert all(found), f"one of {patterns} is missing"
    return [path.read_bytes() for paths in found for path in paths]


def samples(pattern: str) -> list[bytes]:
    return files(f"tests/fuzz/samples/{pattern}")


def words(text: str) -> list[bytes]:
    return text.encode().split()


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


def library() -> bytes:
    """ELF with one function, which is in its dynamic symbols and in its unwinder's index."""
    head = struct.pack(
        "<7s9xHHI3QI6H", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 176, 0, 64, 56, 2, 64, 2, 0
    )
    code = struct.pack("<II6Q", 1, 5, 0, 0, 0, 400, 400, 0)
    index = struct.pack("<II6Q", 0x6474E550, 4, 344, 344, 0, 20, 20, 0)
    symbols = struct.pack("<II4QII2Q", 0, 11, 0, 0, 304, 24, 1, 0, 0, 24)
    names = struct.pack("<II4QII2Q", 0, 3, 0, 0, 328, 16, 0, 0, 0, 0)
    tables = struct.pack("<IBBH2Q16s", 1, 0x12, 0, 1, 380, 4, b"\0ibv_post_send")
    unwinding = b"\x01\x1b\x03\x3b" + struct.pack("<4i", 0, 1, 36, 0)
    return head + code + index + symbols + names + tables + unwinding


def config() -> Seeds:
    text = "host;switch\r\ngpu01;feuille-\u00e9\u20ac\r\n"
    return {
        "c": samples("config.yaml") + files("config/fabricscope.yaml"),
        "n": files("config/name-map.yaml"),
        "p": [b"2025-12-01T14:05:00.5+01:00\0001h30m", b"14:05\0005 min ago", b"@1767225000"],
        "t": [text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")],
        "v": words(
            """1m30s 0.5% yes 100 rdma,link mlx5_[0-3] [::1]:19400 https://api.example.net:6443/
            192.0.2.0/24 2001:db8::1@mlx5_3 10Gbit/s leaf*=l* leaf1/Ethernet*=Et* 1e-9 /usr/bin/x
            pci/0000:1a:00.0 crc_errors@mlx5_0"""
        ),
    }


def node_files() -> list[bytes]:
    """Each file by itself, so that most changes fall on its content."""
    [sample] = samples("files.txt")
    return [b"== " + file for file in sample.split(b"== ")[1:]]


def neighbors() -> Seeds:
    tlv = lldp_frames.tlv
    more = [
        tlv(8, b"\5\1\xc0\0\2\1\2\0\0\0\1\0"),
        *(tlv(127, b"\0\x80\xc2" + rest) for rest in (b"\1\0\5", b"\3\0\5\1a", b"\x0b\x08\x08")),
        tlv(127, b"\0\x12\x0f\4\x24\0"),
    ]
    frame = lldp_frames.frame(b"leaf1")
    return {
        "f": [frame, frame[:-2] + b"".join(more)],
        "l": samples("lldpcli.json") + [b'{"local-chassis": [{"chassis": [{"name": [{}]}]}]}'],
        "s": [struct.pack(">4s13xB46x5s", b"\1\x81\1\x81", kind, b"leaf1") for kind in (16, 17)],
    }


def optics() -> Seeds:
    images = [
        eeprom_images.sfp(),
        eeprom_images.externally_calibrated_sfp(),
        eeprom_images.qsfp28(),
        eeprom_images.passive_copper(),
        eeprom_images.qsfp_dd(),
        eeprom_images.qsfp_dd_with_vdm(),
    ]
    typed = "$ ethtool -m rail0 hex on page 0\n" + eeprom_images.ethtool_hex(bytes(images[2][:256]))
    return {
        "d": [*map(bytes, images), typed.encode()],
        "m": files("tests/system/mlxlink_report.json"),
    }


def replies() -> Seeds:
    def dumped(value: object) -> bytes:
        return json.dumps(value).encode()

    owner = {"kind": "ReplicaSet", "name": "web-5d", "controller": True}
    labels = {"pod-template-hash": "5d", "fabricscope.io/leaf": "leaf-a"}
    basis = json.dumps({"version": 1, "domain": "leaf-a", "switches": ["61", "62"]})
    metadata = {"uid": "u1", "name": "web-5d-x", "resourceVersion": "7", "labels": labels}
    pod = {"metadata": metadata | {"namespace": "ml", "ownerReferences": [owner]}}
    events = [{"type": kind, "object": pod} for kind in ("MODIFIED", "DELETED", "ADDED")]
    events.append({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
    node = {"metadata": metadata | {"annotations": {"fabricscope.io/leaf-switches": basis}}}
    status = {"status": {"conditions": [{"type": "FabricUnhealthy", "status": "False"}]}}
    packed = {"metadata": metadata, "binaryData": {"map": base64.b64encode(b"\x1f\x8b").decode()}}
    cables = fabric.rail_fabric(1, 2, 1, 2, spines=1)
    silent = {"node": cables[0].lower, "netdev": "rail9", "network": "scale-out", "cause": "off"}
    surveyed = [fabric.node_series(cables), iter([silent]), fabric.neighbor_series(cables)]
    verdict = dumped(json.loads(files(SNAPSHOT)[0])["verdict"])
    claim = {
        "address": "10.1.0.1",
        "node": "a",
        "device": "mlx5_0",
        "instance": "a",
        "use": "shared",
    }
    claims = fabric.vector([claim | {"pod": "x"}, claim | {"pod": "y"}])
    return {
        "c": [dumped(packed), b'!{"kind": "Status", "message": "forbidden"}'],
        "d": [b"\0".join(map(fabric.vector, surveyed)), b'!{"error": "bad query"}'],
        "h": [verdict],
        "l": [b"\0".join([*samples("drops.json"), claims, *samples("tenures.json")])],
        "n": [b"\0".join([dumped(node), dumped(status), page_of("a b", "s -")])],
        "p": [pod_list([pod]) + b"\0" + b"".join(dumped(event) + b"\n" for event in events)],
        "q": samples("matrix.json") + [fabric.vector(fabric.node_series(cables))],
        "t": samples("flows.json"),
        "v": [verdict],
    }


def requests() -> list[bytes]:
    headers = (
        "Authorization: Bearer 0123456789abcdef0123456789abcdef\r\n"
        "Accept: application/openmetrics-text;q=0.5,text/plain\r\nAccept-Encoding: gzip;q=1\r\n"
    )
    paths = """/ /metrics /readyz /api/v1/rdma?device=mlx5_0 /api/v1/checks
        /api/v1/evidence?window=1m /api/v1/history?name=fabric_link_up&window=5s"""
    return [
        f"{method} {path} HTTP/1.1\r\n{more}\r\n".encode()
        for path in paths.split()
        for method, more in (("GET", headers), ("HEAD", "Range: bytes=0-9\r\n"))
    ]


def snapshots() -> Seeds:
    [small], [whole] = samples("snapshot-unsealed.txt"), files(SNAPSHOT)
    whole = whole[: whole.rindex(b'"sha256"')]
    return {
        "d": [small + b"\0" + small, small + b"\0" + whole],
        "e": [small.split(b'\n"evidence":')[1].split(b",\n")[0]],
        "p": samples("ports.json"),
        "s": [small],
    }


def all_seeds() -> dict[str, Seeds]:
    packet = carried(own_datagrams()[3])
    captures = [pcap([ethernet(packet)]), pcap([packet], 101, ">"), pcapng(ethernet(packet))]
    [saved_map] = files("tests/system/topology/*.map")
    return {
        "config": config(),
        "files": {"": node_files()},
        "host": {
            "c": samples("cgroup.txt"),
            "e": [library()],
            "m": samples("maps.txt"),
            "p": [b"4: ACTIVE", b"400 Gb/sec (4X NDR)"],
        },
        "import": {"h": [b"gpu[01-04,07],r[1-2]n[1-2]"], "i": files("tests/system/topology/*")},
        "map": {"": [saved_map, gzip.compress(saved_map, mtime=0)]},
        "neighbors": neighbors(),
        "netlink": netlink_replies.seeds(),
        "nvidia": {"": [text.encode() for text in nvidia_texts()]},
        "optics": optics(),
        "probe": {"": [b"".join(probe_message(kind) for kind in (1, 2, 3, 4, 5, 6))]},
        "replies": replies(),
        "request": {"": requests()},
        "sflow": {"c": captures, "d": own_datagrams(), "p": own_frames()},
        "sheet": {"": samples("sheet.*") + files("tests/system/topology/links.*")},
        "snapshot": snapshots(),
    }


def main(folder: str) -> None:
    for target, seeds in all_seeds().items():
        Path(folder, target).mkdir(parents=True, exist_ok=True)
        for letter, inputs in seeds.items():
            for number, content in enumerate(inputs):
                Path(folder, target, f"seed-{letter}{number}").write_bytes(
                    letter.encode() + content
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
