"""sFlow datagrams, the packets that they sample and captures of them, built from the standards."""

import socket
import struct
from collections.abc import Iterable, Sequence
from ipaddress import ip_address

UNSUPPORTED = 0xFFFFFFFF
WRITE_ONLY, ACKNOWLEDGE, CNP = 0x0A, 0x11, 0x81
NO_BUFFER_SPACE, ACL = 259, 258


def words(*numbers: int) -> bytes:
    return b"".join(struct.pack(">I", number & 0xFFFFFFFF) for number in numbers)


def opaque(content: bytes | str) -> bytes:
    raw = content.encode() if isinstance(content, str) else content
    return words(len(raw)) + raw + bytes(-len(raw) % 4)


def tagged(tag: int, body: bytes) -> bytes:
    return words(tag, len(body)) + body


def listed(items: Sequence[bytes]) -> bytes:
    return words(len(items)) + b"".join(items)


# Packets


def ethernet(packet: bytes, vlans: Sequence[int] = ()) -> bytes:
    """`vlans` are tag control words, outermost first."""
    types = [0x88A8] * (len(vlans) - 1) + [0x8100]
    tags = b"".join(struct.pack(">HH", kind, tag) for kind, tag in zip(types, vlans))
    ether_type = 0x86DD if packet[0] >> 4 == 6 else 0x0800
    return (
        bytes.fromhex("020000000002 020000000001") + tags + struct.pack(">H", ether_type) + packet
    )


def ip(source: str, destination: str, content: bytes, protocol: int = 17, tos: int = 0) -> bytes:
    ends = ip_address(source).packed + ip_address(destination).packed
    if len(ends) == 8:
        head = struct.pack(">BBHHHBBH", 0x45, tos, 20 + len(content), 0, 0x4000, 64, protocol, 0)
    else:
        head = struct.pack(">IHBB", 6 << 28 | tos << 20, len(content), protocol, 64)
    return head + ends + content


def udp(port: int, content: bytes) -> bytes:
    return struct.pack(">HHHH", 49152, port, 8 + len(content), 0) + content


def tcp(port: int, flags: int = 0x10) -> bytes:
    return struct.pack(">HHIIBBHHH", 40000, port, 1, 1, 0x50, flags, 1000, 0, 0)


def bth(opcode: int, queue_pair: int = 17, sequence: int = 1, rest: bytes = bytes(48)) -> bytes:
    return struct.pack(">BBHII", opcode, 0, 0xFFFF, queue_pair, sequence) + rest


def roce(
    source: str = "10.1.0.1",
    destination: str = "10.1.0.2",
    transport: bytes = bth(WRITE_ONLY),
    ecn: int = 2,
) -> bytes:
    return ethernet(ip(source, destination, udp(4791, transport), tos=26 << 2 | ecn))


def vxlan(vni: int, frame: bytes) -> bytes:
    return udp(4789, words(0x08 << 24, vni << 8) + frame)


# Records


def header(frame: bytes, length: int = 1000, protocol: int = 1) -> bytes:
    return tagged(1, words(protocol, length, 4) + opaque(frame))


def port_counters(
    if_index: int,
    octets: tuple[int, int] = (0, 0),
    received: Sequence[int] = (0, 0, 0, 0, 0),
    transmitted: Sequence[int] = (0, 0, 0, 0, 0),
    status: int = 3,
) -> bytes:
    """Each way has unicast, multicast and broadcast packets, discards and errors."""
    head = struct.pack(">IIQII", if_index, 6, 400 * 10**9, 1, status)
    ways = [
        struct.pack(">Q5II", total, *counts, 0)
        for total, counts in zip(octets, (received, transmitted))
    ]
    return tagged(1, head + b"".join(ways))


def optics(millicelsius: int, received_microwatts: Sequence[int]) -> bytes:
    lanes = [
        words(lane, 7500, 1200, 200, 4000, 1310, light, 100, 4000, 1310)
        for lane, light in enumerate(received_microwatts, 1)
    ]
    return tagged(10, words(1, len(lanes), 3300, millicelsius) + listed(lanes))


def port_name(name: bytes | str) -> bytes:
    return tagged(1005, opaque(name))


def host_name(name: bytes | str) -> bytes:
    return tagged(2000, opaque(name) + bytes(16) + words(3, 2) + opaque("6.1"))


# Samples


def flow(
    *records: bytes,
    rate: int = 100,
    ports: tuple[int, int] = (1, 2),
    source: int | None = None,
    reason: int | None = None,
    held_back: int = 0,
    expanded: bool = False,
) -> bytes:
    """Sampled at the input port, unless `source` names another."""
    source = ports[0] if source is None else source
    kind, output = (0, ports[1]) if reason is None else (1, reason)
    if expanded:
        fixed = words(7, 0, source, rate, 7 * rate, held_back, 0, ports[0], kind, output)
    else:
        fixed = words(7, source, rate, 7 * rate, held_back, ports[0], kind << 30 | output)
    return tagged(3 if expanded else 1, fixed + listed(records))


def counters(index: int, *records: bytes, source_type: int = 0, expanded: bool = False) -> bytes:
    source = words(source_type, index) if expanded else words(source_type << 24 | index)
    return tagged(4 if expanded else 2, words(8) + source + listed(records))


def drop(
    *records: bytes,
    reason: int = NO_BUFFER_SPACE,
    ports: tuple[int, int] = (1, 2),
    held_back: int = 0,
) -> bytes:
    return tagged(5, words(9, 0, 0, held_back, *ports, reason) + listed(records))


def datagram(
    *samples: bytes,
    agent: str | None = "192.0.2.3",
    sub_agent: int = 0,
    sequence: int = 1,
    uptime_ms: int = 60_000,
) -> bytes:
    address = ip_address(agent).packed if agent else b""
    head = words(5, {0: 0, 4: 1, 16: 2}[len(address)]) + address
    return head + words(sub_agent, sequence, uptime_ms) + listed(samples)


def own_frames() -> list[bytes]:
    """Every kind of header that is decoded."""
    nak = bth(ACKNOWLEDGE, 0xABCDEF, 77, words(0x60 << 24, 0))
    inner = roce("172.16.0.1", "172.16.0.2", bth(0x0C, 300))
    return [
        roce(ecn=3),
        roce("2001:db8::1", "2001:db8::2", bth(CNP, 5, 0, bytes(20))),
        roce(transport=nak),
        ethernet(ip("10.2.0.1", "10.2.0.2", tcp(443, 0x12), 6), [3 << 13 | 100]),
        ethernet(ip("10.2.0.1", "10.2.0.2", udp(4791, bth(0x04))), [5 << 13 | 200, 300]),
        ethernet(ip("10.3.0.1", "10.3.0.2", vxlan(5001, inner))),
    ]


def own_datagrams() -> list[bytes]:
    """Every kind of sample and record that is decoded."""
    frames = own_frames()
    queueing = [tagged(1036, words(3)), tagged(1039, words(2500)), tagged(1040, words(70_000))]
    why = [
        tagged(1036, words(3)),
        tagged(1037, words(12) + opaque("no rdma") + words(1)),
        tagged(1038, opaque("nf_hook_slow")),
        tagged(1041, opaque("buffer_drops") + opaque("tail_drop")),
        tagged(1042, opaque("QDISC_DROP")),
    ]
    port = [
        port_counters(12, (2**40, 2**41), (1, 2, 3, 4, 5), (6, 7, UNSUPPORTED, 9, 10)),
        tagged(2, words(*range(101, 114))),
        optics(-5500, [1000, 50]),
        tagged(11, words(21, 22, 1_500_000, 2, 1)),
        port_name("Ethernet12"),
    ]
    return [
        datagram(*(flow(header(frame), tagged(1001, words(10, 3, 20, 4))) for frame in frames)),
        datagram(
            flow(header(frames[0]), *queueing, ports=(2**31, 2**30), expanded=True),
            flow(header(frames[0][14:], protocol=11), reason=ACL),
            agent="2001:db8::3",
        ),
        datagram(
            counters(1, host_name("leaf3"), source_type=2),
            counters(12, *port, expanded=True),
            sequence=2,
        ),
        datagram(drop(header(frames[0]), *why, ports=(1, 12), held_back=40), sequence=3),
    ]


def carried(payload: bytes) -> bytes:
    """The IP packet that brings a datagram to a collector."""
    return ip("192.0.2.3", "192.0.2.9", udp(6343, payload))


def pcap(frames: Iterable[bytes], link_type: int = 1, order: str = "<") -> bytes:
    head = struct.pack(f"{order}IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link_type)
    return head + b"".join(
        struct.pack(f"{order}IIII", 1_700_000_000, 250_000, len(frame), len(frame)) + frame
        for frame in frames
    )


class Agent:
    """A switch that numbers its datagrams, and sends them to a port of the loopback."""

    def __init__(self, port: int, address: str = "192.0.2.3", sender: str = "127.0.0.1") -> None:
        self.address = address
        self._sender = sender
        self._port = port
        self._sequence = 0

    def send(self, *samples: bytes) -> None:
        self._sequence += 1
        self.send_raw(datagram(*samples, agent=self.address, sequence=self._sequence))

    def send_raw(self, payload: bytes) -> None:
        is_ipv6 = ":" in self._sender
        with socket.socket(
            socket.AF_INET6 if is_ipv6 else socket.AF_INET, socket.SOCK_DGRAM
        ) as out:
            out.bind((self._sender, 0))
            out.sendto(payload, ("::1" if is_ipv6 else "127.0.0.1", self._port))
