"""The pci collector against a real kernel on emulated PCIe, with lspci as the witness."""

import re
import struct

import pytest

from lab import PCI_FUNCTIONS, PCIE_BEHIND_SWITCH, PCIE_IN_SLOT, wait_until
from lab_daemon import LabDaemon, command, one_pass

ONLY = ["--collectors", "pci"]
FAST = ["--interval", "200ms"]
NO_CAPABILITIES = "setpriv --reuid 65534 --bounding-set -all"
# Bits of AER's status registers, from linux/pci_regs.h.
RECEIVER_ERROR, BAD_TLP, COMPLETION_TIMEOUT = 0x1, 0x40, 0x4000


def mode_by_lspci(lab, address, register):
    found = re.search(
        rf"{register}:.*Speed (?:unknown|([\d.]+)GT/s).*Width x(\d+)",
        lab.run(f"lspci -vv -s {address}"),
    )
    return found[1] and float(found[1]) * 1e9, int(found[2]) or None


def inject(lab, address, correctable=0, uncorrectable=0):
    """It returns once the kernel has counted the error, since two at once would count as one."""

    def counts():
        return lab.run(f"cat /sys/bus/pci/devices/{address}/aer_dev_*")

    before = counts()
    _, bus, device, function = (int(part, 16) for part in re.split("[:.]", address))
    error = struct.pack("<3Bx2I20x", bus, device, function, uncorrectable, correctable)
    lab.run("modprobe aer_inject")
    lab.write("/dev/aer_inject", error)
    wait_until(lambda: counts() != before, "the kernel to count the error")


@pytest.mark.parametrize("path", [PCIE_IN_SLOT, PCIE_BEHIND_SWITCH])
def test_widths_and_speeds_are_lspcis(pcie_lab, make_rdma_device, path):
    make_rdma_device("lab0", pci=path[-1])
    page = one_pass(pcie_lab, *ONLY)
    for prefix, address, register in [
        ("link", path[-1], "LnkSta"),
        ("link_max", path[-1], "LnkCap"),
        ("slot_max", path[-2], "LnkCap"),
    ]:
        speed = page.value(f"fabric_pci_{prefix}_speed_transfers_per_second", device="lab0")
        lanes = page.value(f"fabric_pci_{prefix}_lanes", device="lab0")
        assert (speed, lanes) == mode_by_lspci(pcie_lab, address, register)

    info = page.one("fabric_pci_info", pci_address=path[-1], root_port=path[0]).labels
    identity = f"{info['vendor_id']}:{info['device_id']}".replace("0x", "")
    assert identity in pcie_lab.run(f"lspci -n -s {path[-1]}")
    # One lane of the first generation.
    assert page.value("fabric_pci_path_bandwidth_bytes_per_second") == 250e6
    assert page.value("fabric_pci_path_max_bandwidth_bytes_per_second") == 250e6


def test_errors_are_counted_at_the_end_that_saw_them(pcie_lab, make_rdma_device):
    *_, slot, function = PCIE_BEHIND_SWITCH
    make_rdma_device("lab0", pci=function)
    daemon = LabDaemon(pcie_lab, *ONLY, *FAST, prefix=NO_CAPABILITIES)
    inject(pcie_lab, function, correctable=RECEIVER_ERROR | BAD_TLP)
    inject(pcie_lab, function, correctable=BAD_TLP)
    inject(pcie_lab, function, uncorrectable=COMPLETION_TIMEOUT)
    inject(pcie_lab, slot, correctable=RECEIVER_ERROR)

    page = daemon.scrape_fresh("pci")
    own = page.by("severity", "fabric_pci_aer_errors_total")
    assert own == {"correctable": 2, "nonfatal": 1, "fatal": 0}
    causes = page.by("cause", "fabric_pci_aer_causes_total")
    assert causes == {"RxErr": 1, "BadTLP": 2, "CmpltTO": 1}
    above = page.by("severity", "fabric_pci_slot_aer_errors_total")
    assert above == {"correctable": 1, "nonfatal": 0, "fatal": 0}


def test_a_temperature_costs_one_command_however_many_passes(pcie_lab, firmware, make_rdma_device):
    make_rdma_device("lab0", pci=firmware.pci)
    firmware.set_temperature(71.5)
    before = firmware.commands()
    daemon = LabDaemon(pcie_lab, *ONLY, *FAST, "--set", "pci.temperature_interval=1h")
    page = daemon.scrape_after_passes(5, "pci")
    assert page.value("fabric_pci_temperature_celsius", device="lab0") == 71.5
    assert page.value("fabric_pci_temperature_critical_celsius", device="lab0") == 105
    assert firmware.commands() - before == 2


def test_a_function_without_pcie_has_no_link_and_is_no_fault(pcie_lab, make_rdma_device):
    make_rdma_device("lab0", pci=PCI_FUNCTIONS[0])
    page = one_pass(pcie_lab, *ONLY)
    assert {name for name in page.names() if name.startswith("fabric_pci_")} == {"fabric_pci_info"}
    assert page.value("fabric_collector_errors_total", collector="pci") == 0
    assert "shows no PCIe link" in pcie_lab.run(command("status", *ONLY))
