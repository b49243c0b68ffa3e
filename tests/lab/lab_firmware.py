"""devlink and hwmon on a PCI function, as mlx5 has. The other half is modules/lab_firmware/."""

from lab import PCIE_IN_SLOT, Lab

_ROOT = "/sys/kernel/debug/lab_firmware"


class Firmware:
    """It stays as long as the machine, and so do its reporters' errors.

    `handle` has the reporter "fw", and "vnic" on each of 128 VF ports. `child_handle` has "tx" on
    its port. It runs version 28.39.1002 and stores 28.41.1000. Its sensor is critical at 105 °C.
    """

    pci = PCIE_IN_SLOT[-1]
    handle = f"pci/{pci}"
    child_handle = "auxiliary/mlx5_core.eth.0"

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        lab.load_module("lab_firmware", parameters=f"address={self.pci}")
        self.set_failing(False)

    def report_error(self, reporter: str | int) -> None:
        """To "fw", to "tx", or to "vnic" on the port of that number. None can recover."""
        self._lab.write(f"{_ROOT}/report", str(reporter))

    def set_temperature(self, celsius: float) -> None:
        self._lab.write(f"{_ROOT}/millidegrees", str(round(celsius * 1000)))

    def set_failing(self, failing: bool) -> None:
        self._lab.write(f"{_ROOT}/failing", str(int(failing)))

    def commands(self) -> int:
        """The reads of versions and temperatures, which firmware answers on a real adapter."""
        return int(self._lab.read(f"{_ROOT}/commands"))
