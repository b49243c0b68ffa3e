"""A whole adapter in the lab, as an mlx5 shows itself, filled from other projects' captures."""

import random
import runpy

from eeprom_images import from_pages
from harness import REPOSITORY
from lab import Lab
from lab_nic import Nic
from lab_rdma import PORT_COUNTERS_EXTENDED, RdmaDevice

CAPTURES = REPOSITORY.parent / "shared/data"
HW_COUNTERS = runpy.run_path(str(REPOSITORY / "tests/lab/make-node"))["HARDWARE"]


class Adapter:
    """mlx5_NUMBER on railNUMBER, whose far end is on the switch of two-rails."""

    def __init__(self, lab: Lab, number: int, pci: str, infiniband: bool = False) -> None:
        if not CAPTURES.is_dir():
            raise SystemExit("../shared/data, which has the captures, is not there")
        self.nic = nic = Nic(lab, f"rail{number}", "mlx5_core", pci)
        lines = (CAPTURES / "ethtool-stats/mlx5_core.txt").read_text().splitlines()
        self._statistics = {name.strip(): int(n) for name, n in (it.split(": ") for it in lines)}
        # The captured port has no PFC.
        for side in "rx", "tx":
            self._statistics |= {f"{side}_prio3_pause": 0, f"{side}_prio3_pause_duration": 0}
        self._traffic = 0
        nic.set_statistics(self._statistics)
        nic.set_fec_statistics([0] * 4, [0] * 4, [0] * 4)
        nic.set_pfc([3])
        nic.cage.insert(from_pages(CAPTURES / "eeprom/Cmis400GDr4"))
        self.device = RdmaDevice(
            lab,
            f"mlx5_{number}",
            HW_COUNTERS,
            link_layer="InfiniBand" if infiniband else "Ethernet",
            netdev=nic.name,
            pci=pci,
        )
        lab.run(
            f"""
            dcb app add dev {nic.name} dscp-prio 26:3 48:6
            ip address add 198.51.100.{number + 2}/24 dev {nic.name}
            ip link set {nic.peer} netns leaf
            ip -n leaf link set {nic.peer} up
            """
        )

    def carry_traffic(self) -> None:
        """Every count of bytes or packets rises."""
        self._traffic += random.randrange(10**10)
        self.device.set_counters(dict.fromkeys(PORT_COUNTERS_EXTENDED, self._traffic))
        self.nic.set_statistics(
            (name, count + self._traffic * ("bytes" in name or "packets" in name))
            for name, count in self._statistics.items()
        )
