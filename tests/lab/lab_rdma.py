"""An RDMA device whose counters a test dictates. The other half is modules/lab_rdma/."""

import struct
import time
from collections.abc import Mapping, Sequence
from typing import Literal

from lab import Lab

# Where each file of counters/ lies in its InfiniBand attribute: first bit and width.
PORT_COUNTERS = {
    "symbol_error": (32, 16),
    "link_error_recovery": (48, 8),
    "link_downed": (56, 8),
    "port_rcv_errors": (64, 16),
    "port_rcv_remote_physical_errors": (80, 16),
    "port_rcv_switch_relay_errors": (96, 16),
    "port_xmit_discards": (112, 16),
    "port_xmit_constraint_errors": (128, 8),
    "port_rcv_constraint_errors": (136, 8),
    "local_link_integrity_errors": (152, 4),
    "excessive_buffer_overrun_errors": (156, 4),
    "VL15_dropped": (176, 16),
    "port_xmit_data": (192, 32),
    "port_rcv_data": (224, 32),
    "port_xmit_packets": (256, 32),
    "port_rcv_packets": (288, 32),
    "port_xmit_wait": (320, 32),
}
PORT_COUNTERS_EXTENDED = {
    "port_xmit_data": (64, 64),
    "port_rcv_data": (128, 64),
    "port_xmit_packets": (192, 64),
    "port_rcv_packets": (256, 64),
    "unicast_xmit_packets": (320, 64),
    "unicast_rcv_packets": (384, 64),
    "multicast_xmit_packets": (448, 64),
    "multicast_rcv_packets": (512, 64),
}
STATES = {"DOWN": 1, "INIT": 2, "ARMED": 3, "ACTIVE": 4}
PHYSICAL_STATES = {"Sleep": 1, "Polling": 2, "Disabled": 3, "LinkUp": 5, "LinkErrorRecovery": 6}
SPEEDS = {"SDR": 1, "DDR": 2, "QDR": 4, "FDR": 16, "EDR": 32, "HDR": 64, "NDR": 128, "XDR": 256}
WIDTHS = {1: 1, 2: 16, 4: 2, 8: 4, 12: 8}

Source = Literal["hw_counters", "counters"]

_ROOT = "/sys/kernel/debug/lab_rdma"
_SOURCE_BITS = {"hw_counters": 1, "counters": 2}
# The kernel caches hw_counters for 10 ms, rounded up to its tick.
_CACHE_SECONDS = 0.02


def _attribute(layout: Mapping[str, tuple[int, int]], values: Mapping[str, int]) -> bytes:
    bits = max(first + width for first, width in layout.values())
    packed = 0
    for name, (first, width) in layout.items():
        packed |= min(values.get(name, 0), 2**width - 1) << (bits - first - width)
    return packed.to_bytes(bits // 8, "big")


class RdmaDevice:
    """A device with active 4X NDR ports and counters at zero. No program can open it.

    `counters` is "extended" for 64-bit traffic counters, "basic" for 32-bit ones, or "none" for no
    counters/ folder. `netdev` is tied to port 1. `pci` is one of lab.PCI_FUNCTIONS.
    """

    def __init__(
        self,
        lab: Lab,
        name: str,
        hw_counters: Sequence[str] = (),
        device_hw_counters: Sequence[str] = (),
        counters: Literal["extended", "basic", "none"] = "extended",
        ports: int = 1,
        link_layer: Literal["Ethernet", "InfiniBand"] = "Ethernet",
        netdev: str = "",
        pci: str = "",
        firmware: str = "1.0.0",
        board: str = "LAB_0001",
    ) -> None:
        self.name = name
        self._lab = lab
        self._names = [list(device_hw_counters)] + [list(hw_counters)] * ports
        fields = [name, str(ports), link_layer, counters, pci, netdev, firmware, board]
        self._description = "\n".join(fields + ["\t".join(self._names[i]) for i in (1, 0)])
        self._exists = False
        lab.load_module("lab_rdma", needs="ib_core")
        self.create()

    def create(self) -> None:
        """After remove(), make it again with its counters at zero, as a driver's reload does."""
        self._lab.write(f"{_ROOT}/create", self._description)
        self._exists = True
        self._hw_values = [dict.fromkeys(names, 0) for names in self._names]
        self._pma_values: list[dict[str, int]] = [{} for _ in self._names]

    def remove(self) -> None:
        """It releases blocked readers first."""
        if self._exists:
            self._lab.write(f"{_ROOT}/destroy", self.name)
            self._exists = False

    def set_hw_counters(self, values: Mapping[str, int], port: int = 1) -> None:
        """Change some of a port's hw_counters/, or with port 0 the device's."""
        known = self._hw_values[port]
        if unknown := set(values) - set(known):
            raise ValueError(f"{self.name} was made without {unknown}")
        known.update(values)
        self._write(f"{port}/hw_counters", struct.pack(f"<{len(known)}Q", *known.values()))
        time.sleep(_CACHE_SECONDS)

    def set_counters(self, values: Mapping[str, int], port: int = 1) -> None:
        """Change some of a port's counters/. A value too large for its field saturates."""
        if unknown := set(values).difference(PORT_COUNTERS, PORT_COUNTERS_EXTENDED):
            raise ValueError(f"not files of counters/: {unknown}")
        known = self._pma_values[port]
        known.update(values)
        self._write(f"{port}/pma", _attribute(PORT_COUNTERS, known))
        self._write(f"{port}/pma_extended", _attribute(PORT_COUNTERS_EXTENDED, known))

    def set_state(self, state: str, physical_state: str, port: int = 1) -> None:
        self._write(f"{port}/state", str(STATES[state]))
        self._write(f"{port}/physical_state", str(PHYSICAL_STATES[physical_state]))

    def set_rate(self, lanes: int, speed: str, port: int = 1) -> None:
        self._write(f"{port}/width", str(WIDTHS[lanes]))
        self._write(f"{port}/speed", str(SPEEDS[speed]))

    def set_lid(self, lid: int, port: int = 1) -> None:
        self._write(f"{port}/lid", str(lid))

    def fail_reads(self, *sources: Source) -> None:
        """Make reads in these folders, by default both, fail with EINVAL until recover()."""
        self._switch("failing", sources)

    def hang_reads(self, *sources: Source) -> None:
        """Make reads in these folders, by default both, sleep in state D until recover()."""
        self._switch("hanging", sources)

    def recover(self) -> None:
        self._write("failing", "0")
        self._write("hanging", "0")

    def blocked_readers(self) -> int:
        return int(self._lab.read(f"{_ROOT}/{self.name}/blocked"))

    def reads(self, source: Source) -> int:
        """The reads that reached the driver, each of which is a firmware command on an mlx5."""
        return int(self._lab.read(f"{_ROOT}/{self.name}/{source}_reads"))

    def move_to(self, namespace: str) -> None:
        """It needs the fixture `exclusive_namespaces`. Deleting the namespace brings it back."""
        self._lab.run(f"rdma dev set {self.name} netns {namespace}")

    def _switch(self, file: str, sources: Sequence[Source]) -> None:
        self._write(file, str(sum(_SOURCE_BITS[name] for name in sources or _SOURCE_BITS)))
        time.sleep(_CACHE_SECONDS)

    def _write(self, file: str, data: bytes | str) -> None:
        self._lab.write(f"{_ROOT}/{self.name}/{file}", data)
