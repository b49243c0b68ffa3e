"""What the kernel says on each netlink bus, with the numbers of its headers in <linux/>."""

import struct

_DONE = 3


def _number(code: str, value: int) -> bytes:
    return struct.pack("=" + code, value)


def _attributes(payloads: dict[int, bytes]) -> bytes:
    return b"".join(
        struct.pack("=HH", 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)
        for kind, payload in payloads.items()
    )


def _message(sequence: int, payload: bytes, kind: int = 16, flags: int = 0) -> bytes:
    return struct.pack("=IHHII", 16 + len(payload), kind, flags, sequence, 0) + payload


def _dump(sequence: int, *payloads: bytes) -> bytes:
    entries = b"".join(_message(sequence, payload) for payload in payloads)
    return entries + _message(sequence, bytes(4), _DONE)


_BYTE, _WORD, _LONG = _number("B", 2), _number("I", 1), _number("Q", 7)


def _link_and_drops() -> list[bytes]:
    mode_names = _attributes(
        {3: _attributes({1: _attributes({1: _WORD, 2: b"400000baseDR4/Full"})})}
    )
    dscp = _attributes({1: struct.pack("=BBH", 5, 3, 26)})
    return [
        _attributes({2: _attributes({1: mode_names}), 3: _attributes({5: b"\xff" * 4}), 5: _WORD}),
        _attributes({5: _BYTE, 6: _BYTE, 7: _WORD}),  # why a link is down
        _attributes({5: _attributes({2: _LONG * 3})}),  # FEC's counters
        _attributes({4: _attributes({2: _WORD, 4: _attributes({2: _LONG})})}),  # the MAC's
        _attributes({2: b"\x08" * 136, 3: dscp, 11: _attributes({1: _BYTE})}),  # DCB
        _attributes({14: bytes(2), 5: _LONG, 3: b"ip_rcv+0x10\0", 7: bytes(14)}),  # a drop
    ]


def _devlink() -> bytes:
    """The family's number, and then reporters, versions and traps."""

    def reply(payloads: dict[int, bytes]) -> bytes:
        return bytes(4) + _attributes({1: b"pci\0", 2: b"0000:1a:00.0\0"} | payloads)

    return (
        _message(1, bytes(4) + _attributes({1: _number("H", 20)}))
        + _dump(2, reply({114: _attributes({115: b"fw\0", 116: _BYTE, 117: _LONG, 118: _LONG})}))
        + _message(3, reply({101: _attributes({103: b"fw\0", 104: b"28.39\0"})}))
        + _dump(4, reply({130: b"ingress_vlan_filter\0", 132: _BYTE, 129: _attributes({0: _LONG})}))
    )


def _routing() -> bytes:
    """An address, a route with a gateway and a further hop, and that gateway as a neighbour."""
    gateway = bytes([192, 0, 2, 1])
    hop = struct.pack("=HBBi", 16, 0, 0, 1) + _attributes({5: gateway})
    return _dump(
        0,
        struct.pack("=4BI", 2, 24, 0, 0, 1) + _attributes({1: gateway}),
        struct.pack("=8BI", 2, 0, 0, 0, 254, 0, 0, 1, 0)
        + _attributes({4: _WORD, 5: gateway, 9: hop}),
        struct.pack("=B3xiHBB", 2, 1, 2, 0, 0) + _attributes({1: gateway, 3: bytes(16)}),
    )


def _rdma() -> list[bytes]:
    """An entry that is a queue pair, a connection and a region; a refusal; a false length."""
    peer = _number("H", 10) + bytes(16) + b"\xff\xff\xc0\0\2\1" + bytes(4)
    table = _attributes({20: _attributes({21: _WORD, 26: _BYTE, 27: _BYTE, 28: _WORD, 34: peer})})
    summary = _attributes({16: _attributes({17: b"qp\0", 18: _LONG})})
    refusal = _number("i", -1) + bytes(16) + _attributes({1: b"not allowed\0"})
    return [
        _dump(1, _attributes({2: b"mlx5_0\0", 15: summary, 19: table, 30: table, 40: table})),
        _message(1, refusal, kind=2, flags=0x300),
        _number("I", 1 << 31) + _message(2, b"")[4:],
    ]


def seeds() -> dict[str, list[bytes]]:
    return {"a": _link_and_drops(), "d": [_devlink()], "i": [_routing()], "r": _rdma()}
