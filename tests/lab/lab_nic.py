"""An Ethernet port whose answers a test dictates. The other half is modules/lab_nic/."""

import struct
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lab import Lab
from lab_cage import Cage

# Names as ethtool prints them, and their bits in linux/ethtool.h.
LINK_MODES = {
    "10000baseSR/Full": 43,
    "25000baseCR/Full": 31,
    "25000baseSR/Full": 33,
    "40000baseSR4/Full": 25,
    "50000baseSR/Full": 53,
    "100000baseSR4/Full": 37,
    "100000baseCR4/Full": 38,
    "100000baseDR/Full": 79,
    "200000baseSR4/Full": 63,
    "200000baseCR4/Full": 66,
    "400000baseSR8/Full": 70,
    "400000baseDR4/Full": 88,
    "400000baseCR4/Full": 89,
    "800000baseCR8/Full": 93,
    "800000baseDR8/Full": 95,
}
FEC_MODES = {"auto": 2, "off": 4, "rs": 8, "baser": 16, "llrs": 32}
TRUST_SELECTORS = {"ethertype": 1, "dscp": 5, "pcp": 255}
ETS_ALGORITHMS = {"strict": 0, "cbs": 1, "ets": 2, "vendor": 255}
# The IEEE 802.3 counters of each group, in the kernel's order.
STANDARD_COUNTERS = {
    "phy": ["SymbolErrorDuringCarrier"],
    "control": """MACControlFramesTransmitted MACControlFramesReceived
        UnsupportedOpcodesReceived""".split(),
    "mac": """FramesTransmittedOK SingleCollisionFrames MultipleCollisionFrames FramesReceivedOK
        FrameCheckSequenceErrors AlignmentErrors OctetsTransmittedOK FramesWithDeferredXmissions
        LateCollisions FramesAbortedDueToXSColls FramesLostDueToIntMACXmitError CarrierSenseErrors
        OctetsReceivedOK FramesLostDueToIntMACRcvError MulticastFramesXmittedOK
        BroadcastFramesXmittedOK FramesWithExcessiveDeferral MulticastFramesReceivedOK
        BroadcastFramesReceivedOK InRangeLengthErrors OutOfRangeLengthField
        FrameTooLongErrors""".split(),
}

# Pairs allow a name to repeat, as it does in some drivers.
Statistics = Mapping[str, int] | Iterable[tuple[str, int]]
# Not reported, a total, or one value for each lane, which the kernel adds up.
FecCount = None | int | Sequence[int]

_ROOT = "/sys/kernel/debug/lab_nic"
_NOT_REPORTED = 2**64 - 1


def _counters(values: Iterable[int | None]) -> bytes:
    return b"".join(struct.pack("<Q", _NOT_REPORTED if v is None else v) for v in values)


def _fec_count(count: FecCount) -> bytes:
    total_and_lanes = [None, *count] if isinstance(count, Sequence) else [count]
    if len(total_and_lanes) > 9:
        raise ValueError("the kernel knows at most 8 lanes")
    return _counters(total_and_lanes).ljust(9 * 8, b"\xff")


def _table(statistics: Statistics) -> bytes:
    rows = statistics.items() if isinstance(statistics, Mapping) else statistics
    return b"".join(struct.pack("<32sQ", name.encode(), value) for name, value in rows)


def _per_priority(values: Mapping[int, int] | None) -> list[int]:
    return [(values or {}).get(priority, 0) for priority in range(8)]


class Nic:
    """The netdev `name`, up and cabled to the netdev `peer`.

    It starts at 400 Gb/s on four lanes with RS FEC, an empty cage and no counters. Each set_ method
    replaces the whole of its subject.
    """

    def __init__(self, lab: Lab, name: str, driver: str = "lab_nic", pci: str = "") -> None:
        self.name = name
        self.peer = f"{name}-sw"
        self.cage = Cage(lab, f"{_ROOT}/{name}/cage")
        self._lab = lab
        self._rails: list[str] = []
        lab.load_module("lab_nic")
        lab.write(f"{_ROOT}/create", f"{name} {self.peer} {pci}")
        self._exists = True
        self.set_driver(driver)
        # The kernel may take a second to act on a new carrier, unless it is asked about the link.
        steps = f"set {name} up", f"set {self.peer} up", f"show {name}", f"show {self.peer}"
        lab.run("ip -batch -", stdin="".join(f"link {step}\n" for step in steps))

    def remove(self) -> None:
        while self._rails:
            self._lab.run(f"tests/lab/rail delete {self._rails.pop()}")
        if self._exists:
            self._lab.write(f"{_ROOT}/destroy", self.name)
            self._exists = False

    def add_soft_roce(self, number: int, netdev: str = "") -> str:
        """Move the peer to the switch and make rxeNUMBER, on this port or a bond above it.

        Its address is 192.0.2.(NUMBER + 1). two-rails has taken 0 and 1. Soft-RoCE refuses to sit
        on a VLAN: as on real adapters, a VLAN's addresses become further GIDs of the device below.
        """
        rail = f"{number} {netdev or self.name}"
        self._lab.run(f"tests/lab/rail add {rail} {self.peer}")
        self._rails.append(rail)
        return f"rxe{number}"

    def set_driver(self, driver: str, firmware: str = "") -> None:
        self._write("identity", struct.pack("31sx31sx", driver.encode(), firmware.encode()))

    def set_link(
        self, speed_mbps: int, lanes: int, supported: Iterable[str], autoneg: bool = False
    ) -> None:
        """Speed and lanes show as unknown while there is no carrier. 0 lanes are not reported."""
        modes = sum(1 << LINK_MODES[mode] for mode in set(supported)).to_bytes(16, "little")
        self._write("link_settings", struct.pack("<3I4x", speed_mbps, lanes, autoneg) + modes)

    def set_carrier(self, on: bool, state: int | None = None, substate: int = 0) -> None:
        """Plug or unplug the cable. `state` and `substate` are ethtool's reason for no link."""
        self._write("down_reason", struct.pack("<iI", -1 if state is None else state, substate))
        self._write("plugged", str(int(on)))

    def set_link_down_events(self, count: int | None) -> None:
        """Each loss of carrier adds one, unless it is None: not reported."""
        self._write("down_events", _counters([count]))

    def set_fec(self, configured: Iterable[str], active: str) -> None:
        modes = sum(FEC_MODES[mode] for mode in configured)
        self._write("fec", struct.pack("<4xII", FEC_MODES[active], modes))

    def set_fec_statistics(
        self,
        corrected_blocks: FecCount = None,
        uncorrectable_blocks: FecCount = None,
        corrected_bits: FecCount = None,
    ) -> None:
        counts = (corrected_blocks, uncorrectable_blocks, corrected_bits)
        self._write("fec_statistics", b"".join(map(_fec_count, counts)))

    def set_pause(self, rx: bool, tx: bool, autoneg: bool = False) -> None:
        self._write("pause", struct.pack("<4x3I", autoneg, rx, tx))

    def set_pause_statistics(self, rx: int | None = None, tx: int | None = None) -> None:
        self._write("pause_statistics", _counters([tx, rx]))

    def set_standard_statistics(self, **values: int) -> None:
        """Counters of STANDARD_COUNTERS, by name. The others are not reported."""
        if unknown := set(values).difference(*STANDARD_COUNTERS.values()):
            raise ValueError(f"not standard counters: {unknown}")
        for group, names in STANDARD_COUNTERS.items():
            self._write(f"{group}_statistics", _counters(map(values.get, names)))

    def set_statistics(self, statistics: Statistics) -> None:
        """The table of `ethtool -S`. It ends any swap_statistics()."""
        self._write("statistics/swap_after", "0")
        self._write("statistics/shown", _table(statistics))

    def swap_statistics(self, other: Statistics, after: int, every: int = 0) -> None:
        """Trade the table for `other` after that many requests, and then back and forth `every`.

        Each request that learns the table's size counts: GSSET_INFO, GSTRINGS, GSTATS, GDRVINFO.
        """
        self._write("statistics/next", _table(other))
        self._write("statistics/swap_every", str(every))
        self._write("statistics/swap_after", str(after))

    def set_pfc(
        self,
        priorities: Iterable[int],
        sent: Mapping[int, int] | None = None,
        received: Mapping[int, int] | None = None,
    ) -> None:
        """The priorities with PFC on, and the pause frames of each."""
        enabled = sum(1 << priority for priority in set(priorities))
        frames = _per_priority(sent) + _per_priority(received)
        self._write("pfc", struct.pack("<BB6x16Q", 8, enabled, *frames))

    def set_ets(
        self, classes: Mapping[int, int], percent: Mapping[int, int], algorithms: Mapping[int, str]
    ) -> None:
        """The class of each priority, and each class's share and algorithm (by default strict)."""
        codes = {number: ETS_ALGORITHMS[name] for number, name in algorithms.items()}
        tables = (percent, None, codes, classes)
        self._write("ets", bytes([0, 8, 0, *(v for t in tables for v in _per_priority(t))]))

    def set_app_trust(self, order: Sequence[str]) -> None:
        """Until this is called the port reports no trust order, like real RDMA adapters."""
        self._write("app_trust", bytes([len(order), *(TRUST_SELECTORS[name] for name in order)]))
        self.refuse("app_trust", False)

    def set_dcbx(self, flags: int) -> None:
        """DCB_CAP_DCBX_ flags of linux/dcbnl.h. They start as HOST and VER_IEEE, 9."""
        self._write("dcbx", str(flags))

    def set_dcb_supported(self, supported: bool) -> None:
        self._write("dcb_supported", str(int(supported)))

    def refuse(self, request: str, refused: bool = True) -> None:
        """Act as a driver that lacks this kind of request. The kinds are the keys of requests()."""
        self._write(f"requests/{request}/refused", str(int(refused)))

    def delay(self, request: str, seconds: float) -> None:
        """Sleep in each such request, holding the RTNL lock as firmware calls do."""
        self._write(f"requests/{request}/delay_ms", str(round(seconds * 1000)))

    def requests(self) -> Counter[str]:
        """How often the driver was asked, by kind. Subtract two of these to count a pass."""
        lines = self._lab.read(f"{_ROOT}/{self.name}/requests/counts").splitlines()
        return Counter({kind: int(count) for kind, count in map(str.split, lines)})

    def _write(self, file: str, data: bytes | str) -> None:
        self._lab.write(f"{_ROOT}/{self.name}/{file}", data)
