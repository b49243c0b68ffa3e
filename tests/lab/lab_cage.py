"""The module cage of a lab_nic port. The other half is modules/lab_nic/eeprom.c."""

import struct
from typing import Literal, NamedTuple

from lab import Lab

A0, A2 = 0x50, 0x51
HALF = 128

_ACCESS = ["paged", "legacy", "ioctl"]
_NEVER = 2**32 - 1
_SFP = 0x03
_BANK_SIZE = 256 * HALF
_FIRST_BANKED_PAGE = 0x10


class Read(NamedTuple):
    """One read by the driver. It lies within a half-page; the lower half has page 0."""

    i2c_address: int
    bank: int
    page: int
    offset: int
    length: int


class Cage:
    """It starts out empty. Reads of an empty cage, or of a page that is absent, fail with EIO."""

    def __init__(self, lab: Lab, folder: str) -> None:
        self._lab = lab
        self._folder = folder
        self._halves: dict[tuple[int, int, int, int], bytearray] = {}

    def insert(self, image: bytes) -> None:
        """Plug in a module, given as an optoe file or the output of `ethtool -m DEV raw on`.

        An SFP has A0 at 0 and A2 at 256. Any other has byte b of page p at 128 * p + b, and each
        further bank 32,768 bytes on. The pages that the image reaches exist, and no others.
        """
        self._halves = {}
        for start in range(0, len(image), HALF):
            if image[0] == _SFP:
                address, within = (A0, start) if start < 2 * HALF else (A2, start - 2 * HALF)
            else:
                address, within = A0, start
            bank, page = divmod(max(within - HALF, 0) // HALF, _BANK_SIZE // HALF)
            if bank == 0 or page >= _FIRST_BANKED_PAGE:
                half = bytearray(image[start:][:HALF].ljust(HALF, b"\0"))
                self._halves[address, bank, page, min(within, HALF)] = half
        self._lab.write(f"{self._folder}/reads_left", str(_NEVER))
        self._upload()

    def write(
        self, offset: int, data: bytes, page: int = 0, bank: int = 0, i2c_address: int = A0
    ) -> None:
        """Change bytes within one half-page, which is made, of zeros, if the module lacks it."""
        start = offset % HALF
        end = start + len(data)
        if end > HALF or not 0 <= offset < 2 * HALF or (page and offset < HALF):
            raise ValueError(f"{len(data)} bytes at {page:02x}h:{offset} are not in one half-page")
        key = (i2c_address, bank, page, offset - start)
        self._halves.setdefault(key, bytearray(HALF))[start:end] = data
        self._upload()

    def pull(self, after_reads: int = 0) -> None:
        """Empty the cage, now or once that many more reads were answered."""
        self._lab.write(f"{self._folder}/reads_left", str(after_reads))

    def set_access(self, access: Literal["paged", "legacy", "ioctl"]) -> None:
        """How the module can be read.

        paged:  every page, by netlink, and the flat view by the ioctl.
        legacy: the driver has only the flat view, of at most pages 0 to 3. The kernel answers
                netlink reads from that, and refuses those beyond it with EINVAL.
        ioctl:  every netlink read gets EOPNOTSUPP, as before Linux 5.13.
        """
        self._lab.write(f"{self._folder}/access", str(_ACCESS.index(access)))

    def reads(self) -> list[Read]:
        """Every read of an inserted module since forget_reads(), in order."""
        record = self._lab.read_bytes(f"{self._folder}/reads")
        return [Read(*fields) for fields in struct.iter_unpack("5B", record)]

    def bytes_read(self, page: int = 0, bank: int = 0, i2c_address: int = A0) -> set[int]:
        """The offsets in one page that reads() covers."""
        return {
            offset
            for read in self.reads()
            if (read.i2c_address, read.bank, read.page) == (i2c_address, bank, page)
            for offset in range(read.offset, read.offset + read.length)
        }

    def forget_reads(self) -> None:
        self._lab.write(f"{self._folder}/forget_reads", "1")

    def _upload(self) -> None:
        memory = b"".join(bytes(place) + half for place, half in self._halves.items())
        self._lab.write(f"{self._folder}/memory", memory)
