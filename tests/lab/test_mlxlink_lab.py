"""The mlxlink collector beside link and optics, and under systemd. mlxlink is a stand-in."""

import pytest

from harness import REPOSITORY
from lab import PCI_FUNCTIONS
from lab_daemon import command
from page import Page

REPORT = REPOSITORY / "tests/system/mlxlink_report.json"
CAP_SYS_ADMIN = 21


@pytest.fixture
def stand_in(current_lab, make_rdma_device):
    """Takes what the program does before it prints its report, and gives the program's path."""
    make_rdma_device("lab0", link_layer="InfiniBand", pci=PCI_FUNCTIONS[0])

    def install(script=""):
        current_lab.write("/run/mlxlink", f"#!/bin/sh -e\n{script}\necho '{REPORT.read_text()}'\n")
        current_lab.run("chmod 755 /run/mlxlink")
        return "/run/mlxlink"

    return install


def test_link_and_optics_leave_an_ipoib_port_to_it(lab, make_nic, stand_in):
    nic = make_nic("rail0", pci=PCI_FUNCTIONS[0])
    nic.set_statistics(
        {"rx_corrected_bits_phy": 7, "rx_err_lane_0_phy": 7, "link_down_events_phy": 2}
    )
    # The lab has no IPoIB driver, so an Ethernet port wears its hardware type.
    lab.write("/run/ipoib", "32\n")
    disguise = "mount --bind /run/ipoib /sys/class/net/rail0/type"
    flags = ["--include-devices", "lab0", "--set", f"mlxlink.program={stand_in()}"]

    def one_pass(collectors):
        metrics = command("metrics", "--collectors", collectors, *flags)
        return Page(lab.run(f"unshare --mount sh -ec '{disguise}; {metrics}'"))

    page = one_pass("link,optics")
    assert page.value("fabric_link_fec_bit_errors_total") == 7
    assert page.value("fabric_optics_requests_total") > 0

    page = one_pass("link,optics,mlxlink")
    assert page.value("fabric_link_fec_bit_errors_total", netdev="rail0") == 2**53 + 1024
    assert page.value("fabric_link_lane_fec_bit_errors_total", lane=1) == 1000
    assert page.value("fabric_link_down_events_total") == 2
    assert page.value("fabric_optics_info", netdev="rail0", serial="EX0001") == 1
    assert not page.value("fabric_optics_requests_total")


def test_the_drop_in_lets_it_reach_the_adapter_with_one_capability(systemd_lab, service, stand_in):
    program = stand_in(
        """config=/sys/bus/pci/devices/$2/config
        : >>$config
        { id -u; cat $config | wc -c; grep CapPrm /proc/self/status; } >/tmp/mlxlink.saw"""
    )
    service.start(f"collectors: [mlxlink]\nmlxlink: {{program: {program}}}", ["mlxlink.conf"])
    assert service.scrape().value("fabric_optics_info", device="lab0") == 1
    saw = systemd_lab.read("/tmp/mlxlink.saw")
    assert saw.split() == ["0", "256", "CapPrm:", f"{1 << CAP_SYS_ADMIN:016x}"]


def test_under_a_root_it_has_that_roots_files_and_cannot_change_root_again(lab, stand_in):
    stand_in("cat /proc/self/status >/saw")
    lab.run("mkdir -p /run/host/{usr,proc,opt}; mv /run/mlxlink /run/host/opt")
    lab.run("ln -sf usr/{bin,lib,lib64} /run/host")
    flags = ["--collectors=mlxlink", "--include-devices=lab0", "--set=programs.root=/run/host"]
    flags += ["--set=mlxlink.program=/opt/mlxlink"]

    mounts = "mount -o bind,ro /usr /run/host/usr; mount -t proc proc /run/host/proc"
    page = Page(lab.run(f"unshare --mount sh -ec '{mounts}; {command('metrics', *flags)}'"))
    assert page.value("fabric_optics_info", device="lab0") == 1
    assert f"CapPrm:\t{1 << CAP_SYS_ADMIN:016x}" in lab.read("/run/host/saw")

    without = f"setpriv --bounding-set=-sys_chroot {command('status', *flags)}"
    assert "programs.root needs CAP_SYS_CHROOT" in lab.run(without)
