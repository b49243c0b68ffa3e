"""Modules' memories laid out as an optoe file, built from physical values by the specifications."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Self

A2 = 256


def at(page: int, offset: int, bank: int = 0) -> int:
    return 32768 * bank + 128 * page + offset


def milliwatts(*values: float) -> bytes:
    return _words(values, 1e4)


def _milliamperes(*values: float) -> bytes:
    return _words(values, 500)


def _volts(*values: float) -> bytes:
    return _words(values, 1e4)


def _celsius(*values: float) -> bytes:
    return _words(values, 256)


def _words(values: Sequence[float], steps: float) -> bytes:
    return b"".join(struct.pack(">H", round(value * steps) & 0xFFFF) for value in values)


def _name(text: str) -> bytes:
    return text.ljust(16).encode()


class Image(bytearray):
    def put(self, offset: int, data: bytes | Sequence[int]) -> Self:
        end = offset + len(data)
        self.extend(bytes(max(0, -(-end // 128) * 128 - len(self))))
        self[offset:end] = bytes(data)
        return self

    def checksum(self, first: int, place: int) -> Self:
        return self.put(place, [sum(self[first:place]) % 256])


def sfp() -> Image:
    """10GBASE-LR, internally calibrated."""
    image = Image().put(0, [0x03, 0x04, 0x07, 0x20]).put(20, _name("ACME"))
    image.put(40, _name("SFP-LR") + b"A   " + struct.pack(">H", 1310))
    image.put(68, _name("S0001") + b"240131  ").put(92, [0x68, 0x80, 0x08])
    image.put(A2, _celsius(80, -10, 70, 0) + _volts(3.6, 3.0, 3.5, 3.1))
    image.put(A2 + 16, _milliamperes(80, 2, 70, 4) + milliwatts(2, 0.1, 1.6, 0.2))
    image.put(A2 + 32, milliwatts(2, 0.025, 1.6, 0.05))
    image.put(A2 + 96, _celsius(25.5) + _volts(3.3) + _milliamperes(6) + milliwatts(0.5, 0.25))
    return image.put(A2 + 255, [0]).checksum(0, 63).checksum(64, 95).checksum(A2, A2 + 95)


def externally_calibrated_sfp() -> Image:
    """Its receiver's calibration is linear: ethtool leaves out the powers of the higher terms."""
    image = sfp().put(92, [0x58]).put(A2 + 56, struct.pack(">5f", 0, 0, 0, 0.5, 10))
    image.put(A2 + 76, struct.pack(">HhHhHhHh", 0x180, 500, 0x80, 100, 0x100, -512, 0x100, -250))
    return image.checksum(64, 95).checksum(A2, A2 + 95)


def qsfp28(serial: str = "Q0001") -> Image:
    """100GBASE-SR4. Lane 3 is the dimmest, 10 dB above the low alarm."""
    image = Image().put(0, [0x11, 0x08]).put(22, _celsius(40)).put(26, _volts(3.25))
    image.put(34, milliwatts(1, 0.8, 0.5, 0.9) + _milliamperes(7, 7.2, 7.4, 7.6))
    image.put(50, milliwatts(0.7, 0.71, 0.72, 0.73))
    image.put(128, [0x11, 0, 0x0C, 0x80]).put(148, _name("ACME"))
    image.put(168, _name("QSFP-SR4") + b"B1" + struct.pack(">H", 850 * 20))
    image.put(192, [0x02]).put(196, _name(serial) + b"230704  \x0c")
    image.put(at(3, 128), _celsius(75, -5, 70, 0)).put(at(3, 144), _volts(3.6, 3.0, 3.5, 3.1))
    image.put(at(3, 176), milliwatts(3.4, 0.05, 1.7, 0.1) + _milliamperes(12, 2, 10, 3))
    image.put(at(3, 192), milliwatts(3.4, 0.07, 1.7, 0.14))
    return image.checksum(128, 191).checksum(192, 223)


def passive_copper() -> Image:
    image = Image().put(0, [0x11, 0x08, 0x04]).put(128, [0x11, 0, 0x23, 0x80])
    image.put(147, b"\xa0" + _name("ACME")).put(168, _name("QSFP-DAC") + b"A0")
    image.put(192, [0x0B]).put(196, _name("D0001") + b"220202  ")
    return image.checksum(128, 191).checksum(192, 223)


def qsfp_dd(serial: str = "C0001") -> Image:
    """400GBASE-DR4: eight host lanes, four media lanes, and a bias multiplier of 2."""
    image = Image().put(0, [0x18, 0x50, 0x00, 0x06]).put(14, _celsius(55) + _volts(3.3))
    image.put(39, [3, 14]).put(85, [0x02, 0x11, 0x1C, 0x84, 0x01, 0xFF])
    image.put(128, b"\x18" + _name("ACME"))
    image.put(148, _name("QDD-DR4") + b"C2" + _name(serial) + b"250102  ")
    image.put(at(1, 138), struct.pack(">H", 1311 * 20)).put(at(1, 159), [0x03, 0x0F])
    image.put(at(2, 128), _celsius(80, -5, 75, 0) + _volts(3.6, 3.0, 3.5, 3.1))
    image.put(at(2, 176), milliwatts(4, 0.2, 3, 0.4) + _milliamperes(120, 10, 110, 15))
    image.put(at(2, 192), milliwatts(4, 0.1, 3, 0.2))
    image.put(at(0x11, 128), [0x44] * 4).put(at(0x11, 206), [0x10] * 8)
    image.put(at(0x11, 154), milliwatts(2, 2.1, 2.2, 2.3))
    image.put(at(0x11, 170), _milliamperes(80, 81, 82, 83))
    image.put(at(0x11, 186), milliwatts(1.3, 1, 1.1, 1.2))
    image.checksum(128, 222).checksum(at(1, 130), at(1, 255))
    return image.checksum(at(2, 128), at(2, 255))


def qsfp_dd_with_vdm() -> Image:
    """A BER of 2.4e-6 from the media, and 21.5 dB on lane 2."""
    image = qsfp_dd().put(at(1, 142), [0x40]).checksum(at(1, 130), at(1, 255))
    image.put(at(0x20, 128), [0, 15, 1, 5]).put(at(0x2F, 128), [0])
    return image.put(at(0x24, 128), struct.pack(">HH", 16 << 11 | 240, 0x1580))


def from_pages(folder: Path) -> Image:
    """A folder of shared/data/eeprom, which has a file for each half page."""
    image = Image().put(0, (folder / "lower.bin").read_bytes())
    for file in folder.glob("page*.bin"):
        image.put(at(int(file.stem.removeprefix("page"), 16), 128), file.read_bytes())
    if (diagnostics := folder / "a2_lower.bin").exists():
        image.put(A2, diagnostics.read_bytes())
    return image


def ethtool_hex(data: bytes, first: int = 0) -> str:
    rows = (
        f"0x{first + at:04x}:\t\t{data[at:][:16].hex(' ')} \n" for at in range(0, len(data), 16)
    )
    return "Offset\t\tValues\n------\t\t------\n" + "".join(rows)
