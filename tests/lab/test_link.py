"""The link collector against a real kernel, with ethtool, dcb and ip as the witnesses."""

import json
import re

import pytest

from harness import REPOSITORY, promtool_remarks
from lab import OLD_KERNEL, PCI_FUNCTIONS, wait_until
from lab_daemon import LabDaemon, command
from page import Page
from prometheus import Prometheus

LINK = ("--collectors=link", "--exclude-devices=rxe0,rxe1", "--set=link.lock_budget=1m")
RAILS = "--set=netdevs.include=rail?"
FAST = "--interval=200ms"
SETTINGS_ONCE = "--set=link.settings_interval=1h"
PORT_LABELS = ("device", "port", "netdev")


class Links(Page):
    def __init__(self, text, log=""):
        super().__init__(text)
        self.log = log
        up = self.select("fabric_link_up")
        self.ports = {
            s.labels["netdev"]: (s.labels.get("device"), s.labels.get("port")) for s in up
        }

    def of(self, prefix="", netdev="rail0"):
        """A netdev's series as name/further/labels, without fabric_link_ and `prefix`."""
        found, prefix = {}, f"fabric_link_{prefix}"
        for name, labels, value in self.samples:
            key = "/".join([name, *(v for k, v in labels.items() if k not in PORT_LABELS)])
            if labels.get("netdev") == netdev and key.startswith(prefix):
                found[key.removeprefix(prefix)] = value
        return found


def one_pass(lab, flags=(RAILS,), prefix=""):
    result = lab.attempt(f"{prefix} {command('metrics', *LINK, *flags)}")
    assert result.status == 0, result.stderr
    return Links(result.stdout, result.stderr)


class Daemon(LabDaemon):
    def __init__(self, lab, *flags):
        super().__init__(lab, *LINK, RAILS, FAST, *flags)

    def scrape(self):
        """A pass that took three intervals leaves out what it read first, as too old."""
        scrape, took = super().scrape, "fabric_collector_duration_seconds"
        timely = wait_until(
            lambda: ((page := scrape()).value(took) or 0) < 0.6 and page, "a quick pass"
        )
        return Links(timely.text)

    def after_passes(self, count):
        return self.scrape_after_passes(count, "link")


def ethtool(lab, arguments):
    return json.loads(lab.run(f"ethtool --json --include-statistics {arguments}"))[0]


def parse_statistics(text):
    rows = (line.strip().rpartition(": ") for line in text.splitlines())
    return [(name, int(value)) for name, _, value in rows if value.isdigit()]


def test_speed_lanes_and_mtu_are_those_of_ethtool_and_ip(lab, nic):
    fastest, mode = (400e9, "400000baseDR4/Full") if OLD_KERNEL else (800e9, "800000baseDR8/Full")
    nic.set_link(200_000, lanes=2, supported=["100000baseCR4/Full", mode])
    nic.set_carrier(False)
    nic.set_carrier(True)
    lab.run("ip link set rail0 mtu 4200")
    link, shown = one_pass(lab).of(), lab.run("ethtool rail0")
    (ip,) = json.loads(lab.run("ip -json -stats -stats link show rail0"))

    assert f"Speed: {link['speed_bytes_per_second'] * 8 / 1e6:.0f}Mb/s" in shown
    assert f"Lanes: {link['lanes']}\n" in shown
    best = max(map(int, re.findall(r"(\d+)base", shown)))
    assert link["max_speed_bytes_per_second"] * 8 == best * 1e6 == fastest
    assert link["mtu_bytes"] == ip["mtu"] == 4200
    assert link["carrier_changes_total"] == ip["stats64"]["tx"]["carrier_changes"] > 2
    assert (link["enabled"], link["up"]) == (1, 1)
    assert not [name for name in link if name.startswith("down_reason")]


@pytest.mark.parametrize(
    "state, substate, printed, labels",
    [
        (3, 2, "Bad signal integrity, Unsupported rate", "bad_signal_integrity/unsupported_rate"),
        (2, 5, "Logical mismatch, RS FEC is not locked", "logical_mismatch/rs_fec_not_locked"),
        (4, 0, "(No cable)", "no_cable"),
        (77, 9, "(77, 9)", "77/9"),
    ],
)
def test_a_link_that_is_down_has_a_reason_and_no_speed(lab, nic, state, substate, printed, labels):
    nic.set_link_down_events(4)
    nic.set_carrier(False, state, substate)
    assert printed in lab.run("ethtool rail0")
    page = one_pass(lab)
    counted = {} if OLD_KERNEL else {"events_total": 5}
    assert page.of("down_") == {f"reason_info/{labels}": 1} | counted
    assert (page.of()["enabled"], page.of()["up"]) == (1, 0)
    assert not page.of("speed") and not page.of("lanes")


def test_fec_is_that_of_ethtool_and_lanes_do_not_add_up_twice(lab, nic):
    nic.set_fec(["auto", "rs"], active="baser")
    nic.set_fec_statistics(corrected_blocks=[1, 2, 3, 2**60], corrected_bits=70)
    fec, page = ethtool(lab, "--show-fec rail0"), one_pass(lab)
    blocks = fec["statistics"]["corrected_blocks"]
    assert page.of("fec_") == {
        f"info/{fec['active'][0]}/{','.join(fec['config'])}".lower(): 1,
        "corrected_blocks_total": blocks["total"],
        "bit_errors_total": fec["statistics"]["corrected_bits"]["total"],
        "bit_times_total": 0,
    }
    assert page.of("lane_fec_") == {
        f"corrected_blocks_total/{lane}": count for lane, count in enumerate(blocks["lanes"], 1)
    }


def test_pause_and_the_standard_counters_are_those_of_ethtool(lab, nic):
    nic.set_pause(rx=True, tx=False)
    nic.set_pause_statistics(rx=5, tx=6)
    standard = {
        "symbol_errors_total": "SymbolErrorDuringCarrier",
        "crc_errors_total": "FrameCheckSequenceErrors",
        "receive_bytes_total": "OctetsReceivedOK",
        "transmit_bytes_total": "OctetsTransmittedOK",
        "receive_packets_total": "FramesReceivedOK",
        "transmit_packets_total": "FramesTransmittedOK",
    }
    nic.set_standard_statistics(**{name: 10 + i for i, name in enumerate(standard.values())})
    page = one_pass(lab)

    pause = dict(re.findall(r"(\w+):\s+(on|off|\d+)", lab.run("ethtool -I --show-pause rail0")))
    assert page.of("pause_") == {
        "enabled/receive": pause["RX"] == "on",
        "enabled/transmit": pause["TX"] == "on",
        "received_total": int(pause["rx_pause_frames"]),
        "sent_total": int(pause["tx_pause_frames"]),
    }
    groups = ethtool(lab, "-S rail0 --all-groups")
    for ours, theirs in standard.items():
        assert page.of()[ours] == (groups["eth-phy"] | groups["eth-mac"])[theirs]


def test_pfc_dscp_and_trust_are_those_of_dcb(lab, nic):
    nic.set_pfc([3, 7], sent={3: 4, 0: 9}, received={7: 5})
    assert one_pass(lab).of("trust_info/") == {"pcp/inferred": 1}

    lab.run("dcb app add dev rail0 dscp-prio 24:3 25:3 26:3 46:3 63:6 ethtype-prio 0x8915:5")
    page = one_pass(lab)
    pfc = json.loads(lab.run("dcb --json --statistics pfc show dev rail0"))
    assert page.of("pfc_enabled/") == {str(i): on for i, on in enumerate(pfc["prio_pfc"])}
    assert page.of("pfc_sent_total/") == {str(i): pfc["requests"][i] for i in (3, 7)}
    assert page.of("pfc_received_total/") == {str(i): pfc["indications"][i] for i in (3, 7)}
    assert "24:3 25:3 26:3 46:3 63:6" in lab.run("dcb --Numeric app show dev rail0")
    assert page.of("dscp_info/") == {"3/24-26,46": 1, "6/63": 1}
    assert page.of("trust_info/") == {"dscp/inferred": 1}

    nic.set_app_trust(["pcp", "dscp"])
    trust = "dscp/inferred" if OLD_KERNEL else "pcp,dscp/reported"
    assert one_pass(lab).of("trust_info/") == {trust: 1}


def test_a_port_on_a_vlan_on_a_bond_is_read_from_the_members(lab, make_nic, make_rdma_device):
    for number in range(3):
        make_nic(f"rail{number}").set_statistics({"rx_crc_errors_phy": 10 + number})
    lab.run(
        """ip link add bond9 up type bond
        for port in rail0 rail1; do ip link set $port down; ip link set $port master bond9; done
        ip link add bond9.7 up link bond9 type vlan id 7"""
    )
    try:
        make_rdma_device("lab0", netdev="bond9.7")
        page = one_pass(lab, ())
        members = json.loads(lab.run("ip -json link show master bond9"))
    finally:
        lab.run("ip link delete bond9")
    assert page.ports == {member["ifname"]: ("lab0", "1") for member in members}
    assert [page.of("crc_", name) for name in page.ports] == [
        {"errors_total": 10},
        {"errors_total": 11},
    ]
    assert "bond9" not in page.text + page.log


def test_a_netdev_that_is_not_covered_is_asked_nothing(lab, make_nic):
    covered, other = make_nic("rail0"), make_nic("rail1")
    device = covered.add_soft_roce(2)
    before = other.requests()
    assert one_pass(lab, ()).ports == {"rail0": (device, "1")}
    assert other.requests() == before


def test_a_pods_netdev_is_not_taken_for_the_hosts_of_the_same_name(lab, nic):
    index = int(lab.read("/sys/class/net/rail0/ifindex"))
    namesakes = f"ip link add rail0 index {index + 1000} type veth peer name other index {index}"
    page = one_pass(lab, prefix=f"""unshare --net sh -ec '{namesakes}; exec "$@"' -""")
    assert not page.of()
    assert page.log.count("rail0") == 1
    assert "run in the host's network namespace" in page.log


def test_an_ipoib_netdev_gives_its_physical_layer_alone(lab, make_nic, make_rdma_device):
    nic = make_nic("rail0", pci=PCI_FUNCTIONS[0])
    make_rdma_device("lab0", link_layer="InfiniBand", pci=PCI_FUNCTIONS[0])
    nic.set_statistics({"rx_corrected_bits_phy": 7, "rx_err_lane_0_phy": 7, "rx_bytes_phy": 0})
    # The lab has no IPoIB driver, so an Ethernet port wears its hardware type.
    lab.write("/run/infiniband-type", "32\n")
    disguise = "mount --bind /run/infiniband-type /sys/class/net/rail0/type"
    before = nic.requests()
    page = one_pass(lab, (), f"""unshare --mount sh -ec '{disguise}; exec "$@"' -""")
    assert page.ports == {"rail0": ("lab0", "1")}
    assert page.of("fec_") == {"bit_errors_total": 7, "bit_times_total": 0}
    assert page.of("lane_") == {"fec_bit_errors_total/1": 7}
    assert page.of("speed") and not page.of("receive") and not page.of("pause")
    assert not {"fec", "pause", "pfc", "mac_statistics"} & set(nic.requests() - before)
    assert "rail0" not in page.log


CAPTURES = {
    "ethtool-stats/mlx5_core.txt": {
        "transmit_bytes_total": "tx_bytes_phy",
        "crc_errors_total": "rx_crc_errors_phy",
        "symbol_errors_total": "rx_symbol_err_phy",
        "pcs_symbol_errors_total": "rx_pcs_symbol_err_phy",
        "fec_bit_errors_total": "rx_corrected_bits_phy",
        "receive_discards_total": "rx_discards_phy",
        "priority_receive_bytes_total/3": "rx_prio3_bytes",
        "pause_received_total": "rx_pause_ctrl_phy",
        "pause_sent_seconds_total": "tx_global_pause_duration",
        "down_events_total": "link_down_events_phy",
    },
    "ethtool-stats/bnxt_en.txt": {
        "crc_errors_total": "rx_fcs_err_frames",
        "symbol_errors_total": "rx_pcs_symbol_err",
        "fec_bit_errors_total": "rx_corrected_bits",
        "fec_uncorrectable_blocks_total": "rx_fec_uncorrectable_blocks",
        "transmit_discards_total": "tx_stat_discard",
        "receive_bytes_total": "rx_bytes",
        "transmit_bytes_total": "tx_bytes",
        "pause_sent_total": "tx_pause_frames",
        "pfc_received_total/3": "rx_pfc_ena_frames_pri3",
        "pfc_sent_seconds_total/3": "pfc_pri3_tx_duration_us",
    },
    "ethtool-stats/ice.txt": {
        "receive_bytes_total": "rx_bytes.nic",
        "crc_errors_total": "rx_crc_errors.nic",
        "receive_discards_total": "rx_dropped.nic",
        "pause_received_total": "link_xoff_rx.nic link_xon_rx.nic",
        "pfc_sent_total/3": "tx_priority_3_xoff.nic tx_priority_3_xon.nic",
    },
    "amd-nic/ethtool_S_enp68s0.txt": {
        "receive_bytes_total": "octets_rx_ok",
        "crc_errors_total": "frames_rx_bad_fcs",
        "receive_discards_total": "frames_rx_dropped",
        "pause_sent_total": "frames_tx_pause",
        "pfc_received_total": "frames_rx_pripause",
        "pfc_received_seconds_total/3": "rx_pripause_3_1us_count",
    },
}


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_real_adapters_statistics_get_the_common_names(lab, nic, shared_data, capture):
    # Most of the captured values are zero, which would hide a mix-up, so each gets its line added.
    rows = parse_statistics((shared_data / capture).read_text())
    nic.set_statistics([(name, value + line) for line, (name, value) in enumerate(rows)])
    shown = dict(parse_statistics(lab.run("ethtool -S rail0")))
    page = one_pass(lab)
    link = page.of()
    for ours, theirs in CAPTURES[capture].items():
        expected = sum(shown[name] for name in theirs.split())
        assert link[ours] == (expected / 1e6 if "_seconds" in ours else expected)
    assert len(link) <= 90
    assert not [remark for remark in promtool_remarks(page) if "fabric_link" in remark]


def test_per_queue_statistics_come_on_request_each_with_its_own_value(lab, nic):
    full_field = "rx0_" + "x" * 28
    nic.set_statistics([(full_field, 1), ("rx0_drops", 2), ("rx0_drops", 3), ("tx0_drops", 4)])
    assert not one_pass(lab).of("vendor")
    page = one_pass(lab, (RAILS, "--set=link.statistics=rx0_*"))
    assert page.of("vendor_statistic_total/") == {full_field: 1, "rx0_drops": 2, "rx0_drops#2": 3}


SHORT_TABLE = {"rx_crc_errors_phy": 1, "rx_discards_phy": 2}
LONG_TABLE = {f"rx{queue}_packets": 999 for queue in range(3000)} | SHORT_TABLE


@pytest.mark.parametrize("after", [1, 2, 3])
@pytest.mark.parametrize("tables", [(SHORT_TABLE, LONG_TABLE), (LONG_TABLE, SHORT_TABLE)])
def test_a_table_that_changes_size_between_two_calls_gives_no_wrong_number(lab, nic, tables, after):
    nic.set_statistics(tables[0])
    nic.swap_statistics(tables[1], after)
    page = one_pass(lab)
    assert (page.of()["crc_errors_total"], page.of()["receive_discards_total"]) == (1, 2)
    assert page.log.count("rail0: statistics: the driver's table changed") == 1


def test_a_table_that_never_holds_still_gives_a_reason_and_no_number(lab, nic):
    nic.set_statistics(SHORT_TABLE)
    nic.swap_statistics(LONG_TABLE, after=1, every=1)
    page = one_pass(lab)
    assert page.of("up") and not page.of("crc")
    assert page.log.count("rail0: statistics: the driver's table keeps changing") == 1


def test_a_counter_that_is_renamed_in_place_does_not_keep_its_old_name(lab, nic):
    nic.set_statistics({"rx_prio3_pause": 30})
    daemon = Daemon(lab)
    nic.set_statistics({"rx_prio4_pause": 40})
    page = daemon.scrape_until(lambda page: 40 in page.of("pfc_received").values(), "the new value")
    assert page.of("pfc_received_total/") == {"4": 40}


def test_what_a_driver_does_not_support_is_logged_once_and_shown_by_status(lab, nic):
    for request in ("fec", "pause", "statistics_count"):
        nic.refuse(request)
    nic.set_dcb_supported(False)
    daemon = Daemon(lab)
    page = daemon.after_passes(5)
    assert page.of("speed") and not any(map(page.of, ("fec", "pause", "pfc", "trust")))
    reason = "rail0: the driver does not answer requests for statistics, fec, pause, dcb"
    assert daemon.log().count(reason) == 1
    assert reason in lab.run(command("status", *LINK, RAILS))


def test_no_capability_is_needed(lab, nic):
    nic.set_statistics(SHORT_TABLE)
    nic.set_fec_statistics(corrected_blocks=1)
    powerless = one_pass(lab, prefix="setpriv --bounding-set -all --inh-caps -all")
    assert powerless.of() == one_pass(lab).of()
    assert all(map(powerless.of, ("crc", "fec_corrected", "pfc", "pause", "speed")))


def test_the_bit_error_rate_of_a_running_daemon_follows_the_errors(lab, nic):
    nic.set_fec_statistics(corrected_bits=10**12)
    daemon = Daemon(lab)
    assert daemon.after_passes(2).of()["pre_fec_error_ratio"] == 0

    nic.set_fec_statistics(corrected_bits=10**12 + 10**8)
    link = daemon.scrape_until(lambda page: page.of()["pre_fec_error_ratio"], "errors").of()
    assert link["pre_fec_error_ratio"] == pytest.approx(1e8 / link["fec_bit_times_total"])


def test_the_documented_division_serves_every_vendor_in_prometheus(lab, make_nic, tmp_path):
    mlx5, bnxt, other = (make_nic(f"rail{number}") for number in range(3))

    def count_errors(errors):
        mlx5.set_statistics({"rx_corrected_bits_phy": errors, "rx_err_lane_0_phy": errors})
        bnxt.set_statistics({"rx_corrected_bits": errors, "rx_bits": 0})
        other.set_fec_statistics(corrected_bits=[errors // 2, errors // 2])

    count_errors(0)
    Daemon(lab)
    manual = (REPOSITORY / "docs/collectors/link.md").read_text()
    division = re.search(r"```promql\n(.*)\n", manual)[1]
    with Prometheus(tmp_path, [lab.port]) as prometheus:
        prometheus.wait_for(f"count({division} == 0) == 3")
        count_errors(10**9)
        prometheus.wait_for(f"count(0 < {division} < 1) == 3")


def test_a_flap_has_the_settings_read_again_at_once(lab, nic):
    daemon = Daemon(lab, SETTINGS_ONCE)
    nic.set_link(100_000, lanes=1, supported=["400000baseDR4/Full"])
    assert daemon.after_passes(3).of()["speed_bytes_per_second"] == 50e9
    nic.set_carrier(False)
    nic.set_carrier(True)
    daemon.scrape_until(
        lambda page: page.of().get("speed_bytes_per_second") == 12.5e9, "the new speed"
    )


def test_a_netdev_that_is_made_anew_is_followed(lab, make_nic):
    nic = make_nic("rail0")
    daemon = Daemon(lab)
    nic.remove()
    daemon.scrape_until(lambda page: not page.ports, "the netdev to go")
    make_nic("rail0").set_statistics(SHORT_TABLE)
    daemon.scrape_until(lambda page: page.of().get("crc_errors_total") == 1, "its return")


def test_the_requests_that_are_counted_are_those_that_the_driver_sees(lab, nic):
    nic.set_statistics(SHORT_TABLE)
    before = nic.requests()
    counted = one_pass(lab).by("request", "fabric_link_requests_total")
    seen = nic.requests() - before
    callbacks = {
        "modes": "link_settings",
        "statistics": "statistics",
        "statistics_names": "statistics_names",
        "fec": "fec",
        "down_reason": "link_state",
        "pause": "pause",
        "standard_statistics": "mac_statistics",
        "dcb": "pfc",
    }
    for request, callback in callbacks.items():
        assert counted[request] == seen[callback] > 0


def test_a_steady_pass_asks_only_for_counters(lab, nic):
    # As on mlx5, the table has the link-down count, so its own request adds no counter.
    nic.set_statistics({"link_down_events_phy": 0})
    nic.set_fec_statistics(corrected_blocks=1)
    daemon = Daemon(lab, SETTINGS_ONCE)
    before = nic.requests()
    daemon.after_passes(3)
    asked = {"statistics", "statistics_names", "statistics_count", "fec", "fec_statistics"}
    assert set(nic.requests() - before) == asked


def test_a_slow_driver_is_backed_off_from_and_starves_no_other_port(lab, make_nic):
    slow, healthy = make_nic("rail0"), make_nic("rail1")
    for nic in (slow, healthy):
        nic.set_statistics(SHORT_TABLE)
    slow.delay("statistics", 0.3)
    daemon = Daemon(lab, "--set=link.lock_budget=100ms")
    wait_until(lambda: healthy.requests()["statistics"] >= 30, "the healthy port's passes")
    assert slow.requests()["statistics"] < 15
    daemon.scrape_until(lambda page: page.value("fabric_link_budget_exhausted_total"), "the count")
    assert "rail0: statistics: one request took longer" in daemon.log()
    assert "too slowly for link.lock_budget" in daemon.log()
