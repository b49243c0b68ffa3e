"""LLDP frames that lldpd would not send, written from IEEE 802.1AB."""

_HEADER = bytes.fromhex("0180c200000e 020000000001 88cc")
BRIDGE, STATION = 0x04, 0x80


def tlv(kind: int, value: bytes) -> bytes:
    return (kind << 9 | len(value)).to_bytes(2, "big") + value


def frame_of(*tlvs: bytes) -> bytes:
    return _HEADER + b"".join(tlvs)


def frame(
    name: bytes, number: int = 1, port: bytes = b"swp1", ttl: int = 120, does: int = BRIDGE
) -> bytes:
    """From the chassis 02:00:00:00:NN:NN."""
    return frame_of(
        tlv(1, b"\x04\x02" + number.to_bytes(5, "big")),
        tlv(2, b"\x05" + port),
        tlv(3, ttl.to_bytes(2, "big")),
        tlv(5, name),
        tlv(7, does.to_bytes(2, "big") * 2),
        tlv(0, b""),
    )
