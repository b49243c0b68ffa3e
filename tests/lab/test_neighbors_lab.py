"""The neighbors collector under the shipped unit, with RDMA devices, a bond and a VLAN."""

import re

import pytest

from harness import get
from lab import wait_until
from lab_lldpd import start_lldpd

INFO, COUNT, SILENT = "fabric_neighbor_info", "fabric_neighbor_entries", "fabric_neighbor_silent"
FAST = "collectors: [neighbors]\ninterval: 1s\n"


def settings_of(name):
    return "lldp tx-hold 120", "lldp tx-interval 2", f"system hostname {name}"


@pytest.fixture
def bond(systemd_lab, make_nic, make_rdma_device):
    """mlx5_bond_0 on bond9, of which rail0 is active and rail1 stands by; bond9.7 above it."""
    for name in "rail0", "rail1":
        peer = make_nic(name).peer
        systemd_lab.run(f"ip link set {peer} netns leaf; ip -n leaf link set {peer} up")
    systemd_lab.run(
        """ip link add bond9 up type bond mode active-backup
        for rail in rail0 rail1; do ip link set $rail down; ip link set $rail master bond9; done
        ip link add bond9.7 up link bond9 type vlan id 7
        ip address add 198.51.100.1/24 dev bond9.7"""
    )
    make_rdma_device("mlx5_bond_0", netdev="bond9")
    yield
    systemd_lab.run("ip link delete bond9")


def test_each_member_of_a_bond_hears_its_own_switch_port_from_either_source(
    systemd_lab, service, bond
):
    def ends(page):
        keys = "device", "network", "switch", "switch_port"
        return {s.labels["netdev"]: [s.labels[key] for key in keys] for s in page.select(INFO)}

    def source():
        return set(
            re.findall(
                r'"source":"(lldpd|listener)"', get(f"{service.url}/api/v1/neighbors").body.decode()
            )
        )

    expected = {
        "e0": ["rxe0", "scale-out", "leaf1", "swp0"],
        "e1": ["rxe1", "scale-out", "leaf1", "swp1"],
        "rail0": ["mlx5_bond_0", "storage", "leaf1", "rail0-sw"],
        "rail1": ["mlx5_bond_0", "storage", "leaf1", "rail1-sw"],
    }
    config = FAST + "networks: {storage: [198.51.100.0/24]}"
    start_lldpd(systemd_lab, settings_of("leaf1"), "/run/leaf.socket", "leaf")
    start_lldpd(systemd_lab, settings_of("node1"))
    service.start(config)
    service.scrape_until(lambda page: ends(page) == expected, str(expected))
    assert source() == {"listener"}
    assert "stands in: /usr/sbin/lldpcli: permission denied" in service.log()

    service.remove()
    service.start(config + "\nneighbors: {source: lldpd}", drop_ins=["lldpd.conf"])
    service.scrape_until(lambda page: ends(page) == expected, str(expected))
    assert source() == {"lldpd"}


def test_an_infiniband_port_is_left_alone_until_asked_for(systemd_lab, service, make_rdma_device):
    device = make_rdma_device("mlx5_0", link_layer="InfiniBand")
    device.set_state("DOWN", "Polling")
    service.start(FAST, drop_ins=["infiniband.conf"])
    page = service.scrape()
    assert page.by("cause", SILENT, device="mlx5_0") == {"queries_off": 1}
    assert page.value(COUNT, device="mlx5_0", port=1, network="scale-out") == 0

    service.configure(FAST + "neighbors: {infiniband: true}")
    systemd_lab.run("systemctl reload fabricscope")
    service.scrape_until(lambda page: page.select(SILENT, cause="no_carrier"), "the reload")
    # This device has no queue pair 0, so the query ends there.
    device.set_state("INIT", "LinkUp")
    service.scrape_until(lambda page: page.select(SILENT, cause="not_listening"), "a query")
    wait_until(lambda: "mlx5_0/1: it has no umad device" in service.log(), "the reason")


def test_the_drop_in_lets_the_unit_open_a_umad_device(systemd_lab, service):
    folder = "/etc/systemd/system/fabricscope.service.d"
    systemd_lab.run(f"mkdir -p {folder}")
    probe = "[Service]\nExecStartPre=sh -c 'exec 3<>/dev/infiniband/umad0'\n"  # Soft-RoCE's
    systemd_lab.write(f"{folder}/probe.conf", probe)
    service.start(FAST, drop_ins=["infiniband.conf"])
    assert "status=0" in service.show("ExecStartPre")
