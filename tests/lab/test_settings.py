"""The settings that checks go by, in the real kernel, with ip and lspci as witnesses."""

import json
import re

import pytest

from lab import PCIE_IN_SLOT, wait_until
from lab_daemon import command, one_pass
from page import Page

ADDRESS, GATEWAY = "fabric_link_address_info", "fabric_link_gateway_info"
GID = "fabric_rdma_port_gid_info"
ONLY = ["--collectors", "rdma,link", "--set=link.lock_budget=1m"]  # emulation is slow


def findings(lab, *flags):
    # A lab_nic is faster than the veths beside it.
    usual = "--json", "--no-daemon", "--window=100ms", "--set=checks.skip=odd_speed"
    done = lab.attempt(command("check", *usual, *flags))
    return [(f["check"], f["severity"], f["device"]) for f in json.loads(done.stdout)["findings"]]


def labels(page, name, *keys, **where):
    return {tuple(s.labels.get(key, "") for key in keys) for s in page.select(name, **where)}


@pytest.fixture
def rail(lab, nic):
    """rxe2 on rail0, with 192.0.2.3."""
    nic.add_soft_roce(2)
    return nic


def test_status_has_one_link_for_a_port_that_has_an_address(lab, rail):
    links = json.loads(lab.run(command("status", "--json", *ONLY)))["links"]
    assert [link["netdev"] for link in links if link["device"] == "rxe2"] == ["rail0"]


def test_gids_addresses_vlans_and_gateways_are_the_kernels(lab, rail):
    lab.run(
        """ip -batch - <<END
link add blue link rail0 up type vlan id 100
address add 198.51.100.3/24 dev blue
address add 2001:db8::3/64 dev blue nodad
neighbour add 192.0.2.77 dev rail0 lladdr 02:00:00:00:00:77 nud stale
route add 203.0.113.0/26 via 192.0.2.77 dev rail0 table 77
route add 203.0.113.64/26 nexthop via 198.51.100.1 dev blue nexthop via inet6 fe80::1 dev blue
netns add pod
link add net1 link rail0 netns pod type macvlan
END
        ip -n pod -batch - <<<$'address add 192.0.2.99/24 dev net1\\nlink set net1 up'"""
    )
    try:
        page = one_pass(lab, *ONLY)
        verbs = re.findall(
            r"GID\[ *(\d+)\]:\s+(?:::ffff:)?(\S+), RoCE v2", lab.run("ibv_devinfo -vd rxe2")
        )
        routes = json.loads(lab.run("ip -j route show table all"))
    finally:
        lab.run("ip netns delete pod")

    gids = labels(page, GID, "index", "address", device="rxe2", type="roce_v2")
    assert {address for _, address in set(verbs) - gids} <= {"192.0.2.99"} | {
        address for _, address in verbs if address.startswith("fe80:")
    }
    assert gids <= set(verbs) and "192.0.2.99" not in str(gids)
    assert labels(page, ADDRESS, "interface", "vlan", "address", "gid", device="rxe2") == {
        ("rail0", "", "192.0.2.3/24", "roce_v2"),
        ("blue", "100", "198.51.100.3/24", "roce_v2"),
        ("blue", "100", "2001:db8::3/64", "roce_v2"),
    }
    assert labels(page, GATEWAY, "interface", "gateway", "state") == {
        ("rail0", "192.0.2.77", "resolved"),
        ("blue", "198.51.100.1", "untried"),
        ("blue", "fe80::1", "untried"),
    }
    hops = [
        hop
        for route in routes
        for hop in route.get("nexthops", [route])
        if hop.get("dev") in ("rail0", "blue")
        and route.get("table") != "local"
        and not route["dst"].startswith("fe80:")
    ]
    assert page.value("fabric_link_routes", device="rxe2") == len(hops)


def test_a_gateway_is_judged_only_once_something_has_asked_for_it(lab, rail):
    lab.run("ip route add 203.0.113.0/24 via 192.0.2.77 dev rail0")
    assert findings(lab, *ONLY) == []
    assert lab.run("ip neighbour show 192.0.2.77") == "", "the check itself asked"

    lab.run("echo >/dev/udp/203.0.113.1/9")
    wait_until(lambda: "FAILED" in lab.run("ip neighbour show 192.0.2.77"), "ARP to give up")
    assert findings(lab, *ONLY) == [("gateway", "critical", "rxe2")]


def test_past_eight_gateways_the_verdict_is_still_about_all_of_them(lab, rail):
    gateways = [f"192.0.2.{number}" for number in range(70, 80)]

    def verdict(dead):
        lines = []
        for number, gateway in enumerate(gateways):
            state = "nud failed" if gateway in dead else "lladdr 02:00:00:00:00:77 nud stale"
            lines.append(f"route replace 203.0.113.{number} via {gateway} dev rail0")
            lines.append(f"neighbour replace {gateway} dev rail0 {state}")
        lab.run("ip -batch -", stdin="\n".join(lines) + "\n")
        return findings(lab, *ONLY)

    assert verdict(dead=gateways[9:]) == [("gateway", "warning", "rxe2")]
    assert verdict(dead=gateways[:9]) == [("gateway", "warning", "rxe2")]
    assert verdict(dead=gateways) == [("gateway", "critical", "rxe2")]


def test_what_a_port_has_too_many_of_is_reported(lab, rail):
    lab.run(
        """for i in {1..17}; do echo link add vlan$i link rail0 type vlan id $i
            echo address add 198.51.100.$i/32 dev rail0
            echo route add 203.0.113.$i via 192.0.2.1$i dev rail0
        done | ip -batch -"""
    )
    done = lab.attempt(command("metrics", *ONLY))
    for excess in "16 VLANs", "8 addresses", "8 gateways":
        assert f"rxe2/1: has over {excess}; the rest are left out" in done.stderr
    page = Page(done.stdout)
    assert [len(page.select(name, device="rxe2")) for name in (ADDRESS, GATEWAY)] == [8, 8]


def test_too_many_routes_are_reported_and_not_taken_for_none(lab, rail):
    routes = (f"route add 10.0.{n >> 8}.{n & 255} dev rail0 table 77\n" for n in range(50_001))
    lab.run("ip -batch -", stdin="".join(routes))
    done = lab.attempt(command("metrics", *ONLY))
    assert "rxe2/1: routes: there are more than 50000" in done.stderr
    page = Page(done.stdout)
    assert page.select(ADDRESS, device="rxe2") and not page.select("fabric_link_routes")
    assert findings(lab, *ONLY) == []


def test_a_rail_without_its_routes_or_its_address_is_named(lab, rail):
    lab.run("ip route flush dev rail0; ip route flush dev rail0 table 1002")
    assert findings(lab, *ONLY) == [("missing_route", "warning", "rxe2")]
    lab.run("ip -4 address flush dev rail0")
    assert findings(lab, *ONLY) == [("missing_gid", "warning", "rxe2")]


def test_an_address_that_a_full_gid_table_left_out_is_named(lab, nic, make_rdma_device):
    make_rdma_device("lab0", netdev="rail0")  # with room for eight
    lab.run("for i in {1..8}; do echo address add 198.51.100.$i/24 dev rail0; done | ip -batch -")
    table = lab.run("cat /sys/class/infiniband/lab0/ports/1/gids/*")
    left_out = {(f"198.51.100.{i}/24",) for i in range(1, 9) if f"c633:640{i}" not in table}
    assert left_out and labels(one_pass(lab, *ONLY), ADDRESS, "address", gid="missing") == left_out
    assert findings(lab, *ONLY) == [("missing_gid", "warning", "lab0")]


def test_a_port_that_waits_for_a_subnet_manager_is_named(lab, make_rdma_device):
    device = make_rdma_device("lab0", link_layer="InfiniBand")
    device.set_lid(0x2A)
    assert one_pass(lab, *ONLY).by("device", "fabric_rdma_port_lid") == {"lab0": 42}
    device.set_state("INIT", "LinkUp")
    assert findings(lab, *ONLY) == [("subnet_manager", "critical", "lab0")]


def test_acs_is_what_lspci_says_and_unknown_without_the_capability(pcie_lab, make_rdma_device):
    bridge, function = PCIE_IN_SLOT
    make_rdma_device("lab0", pci=function)
    for control, state, said in ("0c", "redirect", "ReqRedir+"), ("00", "direct", "ReqRedir-"):
        pcie_lab.run(f"setpci -s {bridge} ECAP_ACS+6.w={control}")
        assert said in re.findall("ACSCtl:.*", pcie_lab.run(f"lspci -vv -s {bridge}"))[0]
        page = one_pass(pcie_lab, "--collectors=pci")
        assert labels(page, "fabric_pci_acs_info", "bridge", "state") == {(bridge, state)}
    assert labels(page, "fabric_pci_platform_info", "machine", "iommu") == {("virtual", "none")}
    assert page.value("fabric_pci_platform_numa_nodes") == 1

    confined = "setpriv --bounding-set -sys_admin " + command("metrics", "--collectors=pci")
    assert f'bridge="{bridge}",state="unknown"' in pcie_lab.run(confined)
