"""The sflow collector, sent datagrams over the loopback."""

import json
import re
import socket
import subprocess
from functools import partial
from pathlib import Path

import pytest

from harness import REPOSITORY, fabricscope, promtool_remarks
from lab import wait_until
from sflow_collector import Collector, names
from sflow_datagrams import (
    ACKNOWLEDGE,
    ACL,
    CNP,
    UNSUPPORTED,
    Agent,
    bth,
    counters,
    drop,
    ethernet,
    flow,
    header,
    host_name,
    ip,
    own_datagrams,
    port_counters,
    roce,
    tagged,
    tcp,
    words,
)


@pytest.fixture
def start(start_daemon, tmp_path):
    return partial(Collector, start_daemon, tmp_path)


def test_it_is_off_until_it_has_an_address(start_daemon, tmp_path):
    page = start_daemon("--sysfs", tmp_path).scrape()
    assert page.value("fabric_collector_state", collector="sflow", state="off") == 1
    status = fabricscope("status", "--sysfs", tmp_path, "--collectors", "sflow", "--interval=10ms")
    assert "give --sflow-listen :6343" in status.stdout


def test_a_taken_port_is_reported_and_tried_again(start_daemon, tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        daemon = start_daemon("--sysfs", tmp_path, "--interval=20ms", "--sflow-listen", address)
        daemon.wait_for_log(f"cannot listen on {address}: address already in use")
    daemon.wait_for_log(f"listening on {address}")


def test_a_reload_moves_the_listener_and_closes_the_old_port(start_daemon, tmp_path):
    config = tmp_path / "fabricscope.yaml"
    config.write_text("sflow.listen: 127.0.0.1:0")
    daemon = start_daemon("--sysfs", tmp_path, "--interval=20ms", "--config", config)
    old = int(daemon.wait_for_log(r"listening on 127.0.0.1:(\d+)")[1])
    config.write_text('sflow.listen: "[::1]:0"')
    daemon.reload()
    Agent(int(daemon.wait_for_log(r"listening on \[::1\]:(\d+)")[1]), sender="::1").send(drop())
    daemon.scrape_until(lambda page: page.value("fabric_switch_drops_total") == 1, "the drop")
    wait_until(lambda: f"0100007F:{old:04X} " not in Path("/proc/net/udp").read_text(), "closing")


def test_the_thread_that_reads_datagrams_has_no_capability(start):
    tasks = Path(f"/proc/{start().daemon.process.pid}/task").iterdir()
    [status] = [text for task in tasks if "\tsflow:" in (text := (task / "status").read_text())]
    assert "CapPrm:\t0000000000000000" in status and "CapEff:\t0000000000000000" in status


def test_counters_come_under_the_names_that_the_switch_gives(start):
    collector = start()
    for payload in own_datagrams():
        collector.leaf.send_raw(payload)
    page = collector.page()
    assert [remark for remark in promtool_remarks(page) if "fabric_s" in remark] == []
    assert page.value("fabric_switch_info", switch="leaf3", agent_address="192.0.2.3") == 1
    assert page.value("fabric_switch_info", switch="2001:db8::3") == 1

    def by(label, name):
        return page.by(label, f"fabric_switch_{name}", switch="leaf3", switch_port="Ethernet12")

    assert by("if_index", "port_info") == {"12": 1}
    assert by("direction", "port_bytes_total") == {"receive": 2**40, "transmit": 2**41}
    assert by("direction", "port_packets_total") == {"receive": 1 + 2 + 3, "transmit": 6 + 7}
    assert by("direction", "port_discards_total") == {"receive": 4, "transmit": 9}
    assert by("direction", "port_errors_total") == {"receive": 5, "transmit": 10}
    assert by("direction", "port_pfc_frames_total") == {"receive": 22, "transmit": 21}
    assert by("lane", "optics_receive_power_watts") == {"1": 1e-3, "2": 50e-6}
    assert by("lane", "optics_transmit_power_watts") == {"1": 1.2e-3, "2": 1.2e-3}
    assert by("lane", "optics_bias_amperes") == {"1": 7.5e-3, "2": 7.5e-3}
    for name, value in {
        "port_up": 1,
        "port_enabled": 1,
        "port_speed_bytes_per_second": 50e9,
        "port_fcs_errors_total": 102,
        "port_symbol_errors_total": 113,
        "port_pfc_pause_seconds_total": 1.5,
        "port_pfc_storms_total": 2,
        "port_pfc_storms_restored_total": 1,
        "optics_temperature_celsius": -5.5,
        "optics_voltage_volts": 3.3,
        "optics_receive_margin_decibels": pytest.approx(-3.01, abs=0.01),
    }.items():
        assert by("switch", name) == {"leaf3": value}, name
    assert page.value("fabric_switch_unnamed_ports", switch="leaf3") == 2


def test_a_counter_wraps_is_cleared_or_is_not_there(start):
    collector = start()

    def report(octets, packets, errors):
        received = (packets, 0, 0, UNSUPPORTED, errors)
        collector.leaf.send(counters(1, port_counters(1, (octets << 32, 0), received)))
        page = collector.page()
        return [
            page.value(f"fabric_switch_port_{name}_total", direction="receive")
            for name in ("packets", "errors", "discards")
        ]

    assert report(1000, 2**32 - 10, 500) == [2**32 - 10, 500, None]
    assert report(2000, 5, 3) == [2**32 + 5, 3, None]
    assert report(3000, 2**32 - 10, 3) == [2**33 - 10, 3, None]
    assert report(10, 1, 0) == [1, 0, None]


def test_a_guests_name_is_not_the_switchs(start):
    collector = start()
    collector.leaf.send(*names("leaf3"), counters(7, host_name("a-container"), source_type=3))
    assert collector.page().by("switch", "fabric_switch_info") == {"leaf3": 1}


def test_roce_samples_are_scaled_by_their_rate(start):
    collector = start()
    nak, ack = (bth(ACKNOWLEDGE, rest=words(syndrome << 24)) for syndrome in (0x60, 0x1F))
    collector.leaf.send(
        flow(header(roce(), 4000), rate=1000),
        flow(header(roce(ecn=3), 4000), rate=500, expanded=True),
        flow(header(roce(transport=bth(CNP)), 80), rate=20),
        flow(header(roce(transport=nak), 70), rate=3),
        flow(header(roce(transport=ack), 70), rate=1),
        flow(header(roce("2001:db8::1", "2001:db8::2")[:64], 100), rate=7),
        flow(header(ethernet(ip("10.1.0.1", "10.1.0.2", tcp(4791), 6)))),
    )
    page = collector.page()
    over_ipv4 = 1500 * 4000 + 20 * 80 + 4 * 70
    for port, direction in ((1, "receive"), (2, "transmit")):
        found = [
            page.by("direction", f"fabric_switch_roce_{name}_total", switch_port=port)
            for name in ("bytes", "packets", "ecn_marked_packets", "cnp_packets", "nak_packets")
        ]
        assert found == [{direction: count} for count in (over_ipv4 + 700, 1531, 500, 20, 3)]
    flows = page.by("source_address", "fabric_switch_flow_bytes_total", switch_port=1)
    assert flows == {"10.1.0.1": over_ipv4, "2001:db8::1": 700}
    assert not page.select("fabric_switch_flow_bytes_total", switch_port=2)


def test_sampling_on_the_way_in_and_out_does_not_count_twice(start):
    collector = start()
    other = header(ethernet(ip("10.1.0.1", "10.1.0.2", tcp(22), 6)))
    collector.leaf.send(flow(other, source=1), flow(other, source=2))
    collector.leaf.send(*[flow(header(roce()), source=port) for port in (1, 2, 1, 2)])
    page = collector.page()
    assert page.by("switch_port", "fabric_switch_roce_packets_total") == {"1": 200, "2": 200}
    assert page.value("fabric_switch_flow_bytes_total") == 200 * 1000


def test_queue_depth_and_delay_belong_to_the_output_port(start):
    collector = start()
    for depth, nanoseconds in ((4096, 900), (300_000, 20_000)):
        collector.leaf.send(flow(tagged(1040, words(depth)), tagged(1039, words(nanoseconds))))
    page = collector.page()
    depths = page.by("le", "fabric_switch_queue_depth_bytes_bucket", switch_port=2)
    assert list(depths.values()) == [1, 1, 1, 2, 2, 2]
    delay = page.value("fabric_switch_transit_delay_seconds_sum", switch_port=2)
    assert delay == pytest.approx(20.9e-6)


def test_notified_drops_are_counted_as_they_come_and_sampled_ones_apart(start):
    collector = start()
    collector.leaf.send(*names("leaf3", "Ethernet1", "Ethernet2"))
    collector.leaf.send(*[drop(header(roce()), held_back=total) for total in (10, 10, 25, 24)])
    collector.leaf.send(drop(reason=ACL, ports=(1, 0)), drop(reason=9999, ports=(0, 0)))
    collector.leaf.send(flow(header(roce()), reason=ACL, rate=64, held_back=3))
    collector.leaf.send(flow(held_back=5), flow(held_back=4))
    page = collector.page()
    notified = {
        (found.labels.get("switch_port"), found.labels["reason"]): found.value
        for found in page.select("fabric_switch_drops_total", switch="leaf3")
    }
    assert notified == {
        ("Ethernet2", "no_buffer_space"): 4,
        ("Ethernet1", "acl"): 1,
        (None, "unknown"): 1,
    }
    victim = page.one("fabric_switch_flow_drops_total")
    assert victim.value == 4 and victim.labels["destination_address"] == "10.1.0.2"
    assert page.by("reason", "fabric_switch_sampled_drops_total") == {"acl": 64}
    assert page.value("fabric_switch_drops_held_back_total") == 25
    assert page.value("fabric_sflow_samples_held_back_total") == 5 - 3


def test_what_was_held_back_before_the_daemon_listened_is_no_rise(start):
    collector = start()
    held_back = ("fabric_switch_drops_held_back_total", "fabric_sflow_samples_held_back_total")
    collector.leaf.send(*names("leaf3"))
    assert list(map(collector.page().value, held_back)) == [None, 0]
    collector.leaf.send(drop(held_back=1_000_000), flow(held_back=7_000))
    assert list(map(collector.page().value, held_back)) == [1_000_000, 0]
    collector.leaf.send(flow(held_back=7_003), flow(source=2), flow(source=2, held_back=4))
    assert list(map(collector.page().value, held_back)) == [1_000_000, 3 + 4]


def test_a_sample_with_no_rate_counts_once(start):
    collector = start()
    collector.leaf.send(flow(header(roce()), rate=0, reason=ACL))
    page = collector.page()
    assert page.value("fabric_switch_sampled_drops_total") == 1
    assert page.value("fabric_switch_flow_bytes_total") == 1000


def test_a_drop_is_kept_with_its_place_its_cause_and_its_headers(start):
    collector = start()
    for payload in own_datagrams()[1:]:
        collector.leaf.send_raw(payload)
    sampled, notified = sorted(collector.drops(), key=lambda record: record["reason"])
    assert (sampled["origin"], sampled["sampling_rate"]) == ("sampled", 100)
    expected = {
        "origin": "notified",
        "reason": "no_buffer_space",
        "switch": "leaf3",
        "switch_port": "Ethernet12",
        "input_port": "1",
        "output_port": "Ethernet12",
        "queue": 3,
        "trap_group": "buffer_drops",
        "trap": "tail_drop",
        "kernel_reason": "QDISC_DROP",
        "function": "nf_hook_slow",
        "acl": "no rdma",
        "source_address": "10.1.0.1",
        "operation": "write",
        "queue_pair": 17,
    }
    assert {key: notified[key] for key in expected} == expected


def test_aliases_mend_names_and_follow_a_reload(start, tmp_path):
    config = tmp_path / "fabricscope.yaml"
    config.write_text("")
    collector = start("--config", config)
    collector.leaf.send(*names("leaf3.example.net", "Et1/1", "swp2"), flow(ports=(17, 18)))
    Agent(collector.port, "2001:db8::4").send(flow(ports=(17, 1)))
    unnamed = collector.page().by("switch", "fabric_switch_unnamed_ports")
    assert unnamed == {"leaf3.example.net": 2, "2001:db8::4": 2}

    config.write_text(
        "sflow:\n"
        '  switch_aliases: ["2001:db8::4=spine1", "*.example.net=*"]\n'
        '  port_aliases: ["leaf*/Et*=Ethernet*", leaf3/17=swp17]\n'
    )
    collector.daemon.reload()
    page = collector.page()
    ports = page.by("switch_port", "fabric_switch_port_info", switch="leaf3")
    assert set(ports) == {"Ethernet1/1", "swp2", "swp17", "18"}
    assert page.by("switch", "fabric_switch_unnamed_ports") == {"leaf3": 1, "spine1": 2}


def test_a_drop_stays_under_the_names_of_its_time_so_that_a_new_series_is_all_news(start):
    collector = start()
    lost = [drop(header(roce())), flow(header(roce()), ports=(2, 0), reason=ACL, rate=1)]
    collector.leaf.send(*lost * 5)
    collector.page()
    collector.leaf.send(*names("leaf3"), *lost * 3)
    collector.leaf.send(*names("leaf3", "swp1", "swp2"), *lost)
    page = collector.page()
    for name in ("drops", "flow_drops", "sampled_drops"):
        counts = {
            (found.labels["switch"], found.labels["switch_port"]): found.value
            for found in page.select(f"fabric_switch_{name}_total")
        }
        assert counts == {("192.0.2.3", "2"): 5, ("leaf3", "2"): 3, ("leaf3", "swp2"): 1}, name


def test_things_that_share_a_name_keep_their_own_series(start):
    collector = start()
    for address, name in (("192.0.2.1", "sonic"), ("192.0.2.2", "sonic"), ("192.0.2.3", "other")):
        Agent(collector.port, address).send(*names(name, "eth", "eth", "1", "fine"))
    page = collector.page()
    assert set(page.by("switch", "fabric_switch_info")) == {"192.0.2.1", "192.0.2.2", "192.0.2.3"}
    ports = page.by("switch_port", "fabric_switch_port_info", switch="192.0.2.1")
    assert set(ports) == {"1", "2", "3", "fine"}
    assert 'the switch name "sonic" is not unique' in collector.daemon.log()


def test_a_name_of_any_bytes_stays_a_label(start):
    collector = start()
    collector.leaf.send(*names(b'a"} 1\nb\xff\\', b"swp1\0junk", b"x" * 1000))
    page = collector.page()
    [switch] = page.by("switch", "fabric_switch_info")
    assert switch.startswith('a"} 1') and "\n" not in switch
    assert set(page.by("switch_port", "fabric_switch_port_info")) == {"swp1", "x" * 80}


@pytest.mark.parametrize(
    "flag, complaint",
    [
        ("--sflow-listen=::1", "is not an address such as :6343"),
        ("--set=sflow.allow=10.0.0.0/33", "is not an address or a subnet"),
        ("--set=sflow.allow=leaf3", "is not an address or a subnet"),
        ("--set=sflow.switch_aliases=leaf3", "is not an alias such as 10.0.0.3=leaf3"),
        ("--set=sflow.switch_aliases=a=*", "is not an alias"),
        ("--set=sflow.port_aliases=17=swp17", "is not an alias such as leaf3/17=swp17"),
    ],
)
def test_a_wrong_setting_is_refused_with_an_example(flag, complaint):
    assert complaint in fabricscope("run", "--check-config", flag, status=2).stderr


def test_the_shipped_rules_count_the_neighbours_ports_that_do_not_join(start, tmp_path):
    collector = start()
    collector.leaf.send(*names("leaf3", "swp1", "Et2"))
    ours = re.findall(r"^(fabric_switch_\w*info{.*}) 1$", collector.page().text, re.MULTILINE)
    heard = [
        f'fabric_neighbor_info{{kind="switch",protocol="{by}",switch="{name}",switch_port="{at}"}}'
        for by, name, at in (
            ("lldp", "leaf3", "swp1"),
            ("lldp", "leaf3", "Ethernet2"),
            ("lldp", "leaf4", "swp1"),
            ("lldp", "leaf4", "swp2"),
            ("infiniband", "quantum1", "1"),
        )
    ]

    def case(series, counts):
        record = "switch:fabric_ports_not_joined:count"
        samples = [{"labels": f'{record}{{switch="{name}"}}', "value": n} for name, n in counts]
        return {
            "interval": "1m",
            "input_series": [{"series": each, "values": "1 1"} for each in series],
            "promql_expr_test": [{"expr": record, "eval_time": "1m", "exp_samples": samples}],
        }

    tests = [case(ours + heard, [("leaf3", 1), ("leaf4", 2)]), case(heard, [])]
    rules = str(REPOSITORY / "config/prometheus/switches.rules.yml")
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [rules], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], check=True)
