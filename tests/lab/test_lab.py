"""ethtool, dcb, devlink, rdma and sysfs see what a test sets in the lab's modules."""

import json
import random
import signal
import time

import pytest

from lab import PCI_FUNCTIONS, LabError, wait_until
from lab_cage import A0, A2, Read
from lab_nic import LINK_MODES, STANDARD_COUNTERS
from lab_rdma import PORT_COUNTERS, PORT_COUNTERS_EXTENDED

SFP = b"\x03" + random.Random(1).randbytes(511)
QSFP = b"\x11" + random.Random(2).randbytes(639)
CMIS_WITH_TWO_BANKS = b"\x18" + random.Random(3).randbytes(32768 + 128 * 0x11 + 255)


def ethtool(lab, arguments):
    return json.loads(lab.run(f"ethtool --json --include-statistics {arguments}"))[0]


def module_bytes(lab, arguments=""):
    lab.run(f"ethtool -m rail0 raw on {arguments} >/run/module")
    return lab.read_bytes("/run/module")


def folder(lab, path):
    lines = lab.run(f"cd {path}; grep -H . *").splitlines()
    return {name: int(value) for name, value in (line.split(":") for line in lines)}


def test_ethtool_sees_the_driver_and_the_link(lab, make_nic):
    nic = make_nic("rail0", driver="bnxt_en", pci=PCI_FUNCTIONS[1])
    nic.set_link(200_000, lanes=2, supported=LINK_MODES, autoneg=True)
    shown = lab.run("ethtool -i rail0; ethtool rail0")
    for text in ["driver: bnxt_en", "bus-info: 0000:00:11.0", "Speed: 200000Mb/s", "Lanes: 2"]:
        assert text in shown
    assert "Auto-negotiation: on" in shown
    assert {word for word in shown.split() if word.endswith("/Full")} == set(LINK_MODES)

    nic.set_carrier(False, state=3, substate=2)
    assert "no (Bad signal integrity, Unsupported rate)" in lab.run("ethtool rail0")
    assert lab.read("/sys/class/net/rail0-sw/carrier") == "0\n"


def test_ethtool_sees_fec_pause_and_the_standard_counters(lab, nic):
    nic.set_fec(["auto", "rs"], active="baser")
    nic.set_fec_statistics(corrected_blocks=[1, 2, 3], uncorrectable_blocks=4)
    fec = ethtool(lab, "--show-fec rail0")
    assert (fec["config"], fec["active"]) == (["Auto", "RS"], ["BaseR"])
    assert fec["statistics"] == {
        "corrected_blocks": {"total": 6, "lanes": [1, 2, 3]},
        "uncorrectable_blocks": {"total": 4},
    }

    nic.set_pause(rx=True, tx=False)
    nic.set_pause_statistics(rx=5, tx=6)
    # As text, because the JSON of ethtool 6.1 calls each of these switches true.
    pause = " ".join(lab.run("ethtool --include-statistics --show-pause rail0").split())
    assert "RX: on TX: off Statistics: tx_pause_frames: 6 rx_pause_frames: 5" in pause

    values = {name: i for i, name in enumerate(sum(STANDARD_COUNTERS.values(), []))}
    nic.set_standard_statistics(**values)
    groups = ethtool(lab, "-S rail0 --all-groups")
    assert groups["eth-phy"] | groups["eth-mac"] | groups["eth-ctrl"] == values


def test_ethtool_sees_thousands_of_statistics_and_a_table_that_changes(lab, nic):
    table = [(f"[{i}]: rx_packets", 2**40 + i) for i in range(5000)]
    nic.set_statistics(table)
    lines = lab.run("ethtool -S rail0").splitlines()[1:]
    assert [line.strip() for line in lines] == [f"{name}: {value}" for name, value in table]

    # `ethtool -S` asks for the size, then the names, then the values.
    nic.set_statistics({"old": 1, "gone": 2})
    nic.swap_statistics({"new": 3}, after=3)
    assert lab.run("ethtool -S rail0").split()[2:] == ["old:", "1", "gone:", "2"]
    assert lab.run("ethtool -S rail0").split()[2:] == ["new:", "3"]
    nic.swap_statistics({"old": 1, "gone": 2}, after=1, every=1)
    assert lab.run("ethtool -S rail0", check=False).split()[2:] != ["new:", "3"]


def test_requests_are_counted_delayed_and_refused(lab, nic):
    before = nic.requests()
    nic.delay("fec_statistics", 1.5)
    started = time.monotonic()
    ethtool(lab, "--show-fec rail0")
    assert time.monotonic() - started > 1.5
    asked = nic.requests() - before
    assert (asked["fec"], asked["fec_statistics"], asked["pause"]) == (1, 1, 0)

    nic.refuse("module_page")
    for request, option in [("fec", "--show-fec"), ("pause", "-a"), ("module_info", "-m")]:
        nic.refuse(request)
        assert "not supported" in lab.attempt(f"ethtool {option} rail0").stderr
    nic.refuse("pause", False)
    lab.run("ethtool -a rail0")


def test_ethtool_reads_pages_banks_and_both_addresses_and_each_read_is_recorded(lab, nic):
    nic.cage.insert(CMIS_WITH_TWO_BANKS)
    in_bank_1 = module_bytes(lab, "bank 1 page 0x11 offset 154 length 16")
    assert in_bank_1 == CMIS_WITH_TWO_BANKS[32768:][2330:2346]
    nic.cage.write(154, b"\x12\x34", page=0x11)
    assert module_bytes(lab, "page 0x11 offset 154 length 2") == b"\x12\x34"
    assert nic.cage.reads() == [Read(A0, 1, 0x11, 154, 16), Read(A0, 0, 0x11, 154, 2)]

    nic.cage.insert(SFP)
    nic.cage.forget_reads()
    assert module_bytes(lab, "i2c 0x51 offset 96 length 2") == SFP[352:354]
    assert (nic.cage.bytes_read(i2c_address=A2), nic.cage.bytes_read()) == ({96, 97}, set())
    assert module_bytes(lab) == SFP


def test_an_older_driver_has_only_the_flat_view(lab, nic):
    nic.cage.insert(QSFP + bytes(128 * 0x11))
    nic.cage.set_access("legacy")
    assert module_bytes(lab, "page 3 offset 128 length 8") == QSFP[512:520]
    with pytest.raises(LabError, match="Invalid argument"):
        module_bytes(lab, "page 0x11 offset 128 length 8")

    nic.cage.set_access("ioctl")
    with pytest.raises(LabError, match="not supported"):
        module_bytes(lab, "page 3 offset 128 length 8")
    assert module_bytes(lab) == QSFP


def test_a_cage_is_empty_before_a_module_goes_in_and_after_it_is_pulled(lab, nic):
    read = "ethtool -m rail0 hex on page 1 offset 128 length 1"
    assert "Input/output error" in lab.attempt(read).stderr
    nic.cage.insert(QSFP)
    nic.cage.pull(after_reads=2)
    assert [lab.attempt(read).status == 0 for _ in range(3)] == [True, True, False]


def test_dcb_sees_pfc_ets_and_the_dscp_table(lab, nic):
    def dcb(table):
        return json.loads(lab.run(f"dcb --json --statistics --Numeric {table} show dev rail0"))

    nic.set_pfc([3], sent={3: 4}, received={7: 5})
    pfc = dcb("pfc")
    assert pfc["prio_pfc"] == [priority == 3 for priority in range(8)]
    assert (pfc["requests"][3], pfc["indications"][7]) == (4, 5)

    nic.set_ets(classes={3: 1}, percent={0: 30, 1: 70}, algorithms={1: "ets"})
    ets = dcb("ets")
    assert (ets["prio_tc"][3], ets["tc_bw"][:2], ets["tc_tsa"][:2]) == (
        1,
        [30, 70],
        ["strict", "ets"],
    )

    lab.run("dcb app add dev rail0 dscp-prio 26:3 48:6")
    assert dcb("app") == {"dscp_prio": [[26, 3], [48, 6]]}
    nic.set_dcbx(0x0A)
    assert lab.run("dcb dcbx show dev rail0").split() == ["lld-managed", "ieee"]

    nic.set_dcb_supported(False)
    assert "not supported" in lab.attempt("dcb pfc show dev rail0").stderr


def test_soft_roce_runs_over_a_port_and_over_a_bond_that_takes_a_vlan(lab, make_nic):
    plain, member = make_nic("rail0"), make_nic("rail1")
    lab.run(
        "ip link add bond9 up type bond; ip link set rail1 down; ip link set rail1 master bond9"
    )
    try:
        lab.ping_pong(plain.add_soft_roce(2), member.add_soft_roce(3, "bond9"), 4096, messages=10)
        for name in ("rail0", "rail1"):
            assert int(lab.read(f"/sys/class/net/{name}/statistics/tx_bytes")) > 40960

        lab.run(
            """ip link add bond9.7 up link bond9 type vlan id 7
            ip address add 198.51.100.1/24 dev bond9.7
            ip -n leaf link add br0.7 up link br0 type vlan id 7
            ip -n leaf address add 198.51.100.2/24 dev br0.7
            busybox ping -c 1 -s 1472 198.51.100.2
            ip -n leaf link delete br0.7"""
        )
        netdevs = lab.run("cat /sys/class/infiniband/rxe3/ports/1/gid_attrs/ndevs/?", check=False)
        assert "bond9.7" in netdevs.split()
    finally:
        member.remove()
        lab.run("ip link delete bond9")


def test_rdma_and_sysfs_see_the_device_and_its_counters(lab, nic, make_rdma_device):
    device = make_rdma_device(
        "mlx5_0",
        hw_counters=["np_cnp_sent", "CRC errors"],
        device_hw_counters=["cmds_err"],
        ports=2,
        netdev="rail0",
    )
    device.set_hw_counters({"np_cnp_sent": 7, "CRC errors": 2**63}, port=2)
    device.set_hw_counters({"cmds_err": 9}, port=0)
    (port,) = json.loads(lab.run("rdma --json statistic show link mlx5_0/2"))
    assert (port["np_cnp_sent"], port["CRC errors"]) == (7, 2**63)
    assert folder(lab, "/sys/class/infiniband/mlx5_0/hw_counters")["cmds_err"] == 9

    values = {name: i % 15 + 1 for i, name in enumerate(PORT_COUNTERS | PORT_COUNTERS_EXTENDED)}
    device.set_counters(values | {"link_downed": 1000, "port_rcv_data": 2**40})
    saturated = {"link_downed": 255, "port_rcv_data": 2**40}
    assert folder(lab, "/sys/class/infiniband/mlx5_0/ports/1/counters") == values | saturated

    device.set_state("DOWN", "Polling")
    assert "state DOWN physical_state POLLING netdev rail0" in lab.run("rdma link show mlx5_0/1")
    nic.remove()
    assert "netdev" not in lab.run("rdma link show mlx5_0/1")


def test_an_infiniband_device_can_go_and_return_with_its_counters_at_zero(lab, make_rdma_device):
    device = make_rdma_device(
        "mlx4_0", link_layer="InfiniBand", counters="basic", pci=PCI_FUNCTIONS[0]
    )
    device.set_rate(2, "HDR")
    device.set_lid(18)
    device.set_counters({"port_xmit_data": 2**40})
    port = f"/sys/bus/pci/devices/{PCI_FUNCTIONS[0]}/infiniband/mlx4_0/ports/1"
    shown = lab.run(f"cd {port}; cat link_layer rate lid counters/port_xmit_data").splitlines()
    assert shown == ["InfiniBand", "100 Gb/sec (2X HDR)", "0x12", "4294967295"]
    device.remove()
    assert "mlx4_0" not in lab.run("rdma dev")
    device.create()
    assert lab.read(f"{port}/counters/port_xmit_data") == "0\n"


@pytest.mark.parametrize("source, name", [("counters", "link_downed"), ("hw_counters", "drops")])
def test_a_read_can_fail_or_outlast_sigkill(lab, make_rdma_device, source, name):
    device = make_rdma_device("mlx5_0", hw_counters=["drops"])
    path = f"/sys/class/infiniband/mlx5_0/ports/1/{source}/{name}"
    before = device.reads(source)
    device.fail_reads(source)
    with pytest.raises(LabError, match="Invalid argument"):
        lab.read(path)

    device.hang_reads(source)
    reader = lab.start(f"exec cat {path}")
    wait_until(device.blocked_readers, "the read to block")
    reader.send_signal(signal.SIGKILL)
    assert "State:\tD" in lab.read(f"/proc/{reader.pid}/status")
    assert device.reads(source) - before == 2
    device.recover()
    assert reader.wait() == 128 + signal.SIGKILL
    assert lab.read(path) == "0\n"


def test_a_device_moves_to_a_namespace_and_back(lab, exclusive_namespaces, make_rdma_device):
    device = make_rdma_device("mlx5_0", hw_counters=["drops"])
    device.set_hw_counters({"drops": 5})
    lab.run("ip netns add pod")
    device.move_to("pod")
    assert "mlx5_0" not in lab.run("rdma dev")
    assert "drops 5" in lab.run("ip netns exec pod rdma statistic show")
    lab.run("ip netns delete pod")
    wait_until(lambda: "mlx5_0" in lab.run("rdma dev"), "the device to return")
    lab.ping_pong("rxe0", "rxe1")


def test_devlink_sees_health_and_traps(lab, netdevsim):
    def devlink(kind, name):
        shown = lab.run(f"devlink --json --statistics {kind} show {netdevsim.handle} {name}")
        return json.loads(shown)[kind][netdevsim.handle][0]

    def health():
        reporter = devlink("health", "reporter dummy")
        return reporter["state"], reporter["error"], reporter["recover"]

    netdevsim.break_health()
    assert health() == ("healthy", 1, 1)
    netdevsim.break_health(recovers=False)
    assert health() == ("error", 2, 1)
    netdevsim.recover()
    assert health() == ("healthy", 2, 2)

    netdevsim.set_trap("blackhole_route", firing=True)
    wait_until(lambda: devlink("trap", "trap blackhole_route")["stats"]["rx"]["packets"], "a trap")


def test_the_tests_above_made_the_kernel_neither_warn_nor_oops(lab):
    died, warned = 1 << 7, 1 << 9
    assert not int(lab.read("/proc/sys/kernel/tainted")) & (died | warned), lab.run("dmesg")
