"""The sflow collector against strangers, floods, bad lengths and lost datagrams."""

from functools import partial

import pytest

from harness import frozen, get
from lab import wait_until
from sflow_collector import Collector, names
from sflow_datagrams import (
    Agent,
    counters,
    datagram,
    drop,
    flow,
    header,
    optics,
    port_name,
    roce,
    tagged,
    words,
)


@pytest.fixture
def start(start_daemon, tmp_path):
    return partial(Collector, start_daemon, tmp_path)


def test_only_allowed_senders_are_heard_whatever_agent_they_name(start):
    collector = start(allow="127.0.0.2,127.0.1.0/25")
    for number, sender in enumerate(["127.0.0.1", "127.0.0.2", "127.0.1.127", "127.0.1.128"]):
        Agent(collector.port, f"127.0.1.{number}", sender).send(drop())
    page = collector.page()
    assert set(page.by("switch", "fabric_switch_drops_total")) == {"127.0.1.1", "127.0.1.2"}
    assert page.value("fabric_sflow_refused_datagrams_total") == 2


@pytest.mark.parametrize(
    "listen, sender", [("[::1]:0", "::1"), ("[::ffff:127.0.0.1]:0", "127.0.0.1")]
)
def test_an_agent_with_no_address_goes_by_its_sender_in_either_family(start, listen, sender):
    collector = start(listen=listen, allow=sender)
    for agent in (None, "0.0.0.0"):
        Agent(collector.port, sender=sender).send_raw(datagram(agent=agent))
    assert collector.page().by("switch", "fabric_sflow_datagrams_total") == {sender: 2}


def test_past_a_limit_things_are_folded_and_no_drop_or_byte_is_lost(start):
    collector = start(max_switches=2, max_ports=3, max_flows=2)
    for switch in range(1, 5):
        for port in range(1, 6):
            packets = [header(roce(f"10.1.{port}.{host}")) for host in range(3)]
            Agent(collector.port, f"192.0.2.{switch}").send(
                *(flow(packet, ports=(port, 0)) for packet in packets),
                *(drop(each, ports=(0, port), reason=260 + n) for n, each in enumerate(packets)),
            )
    page = collector.page()
    for name, total in {
        "roce_bytes": 60 * 100_000,
        "flow_bytes": 60 * 100_000,
        "drops": 60,
        "flow_drops": 60,
    }.items():
        series = page.select(f"fabric_switch_{name}_total")
        assert sum(found.value for found in series) == total, name
        assert {found.labels["switch"] for found in series} == {"192.0.2.1", "192.0.2.2", "other"}
        assert len({found.labels.get("source_address") for found in series}) <= 3
    assert len(page.select("fabric_switch_port_info")) == 3
    reasons = page.by("reason", "fabric_switch_drops_total", switch="other", switch_port="other")
    assert reasons == {"red": 10, "traffic_shaping": 10, "pkt_too_big": 10}
    overflows = page.by("limit", "fabric_sflow_overflows_total")
    assert overflows["switches"] == 10 and overflows["flows"] == overflows["drop_flows"] == 58
    assert "raise sflow.max_ports" in collector.daemon.log()


def test_the_longest_names_cannot_swell_the_page_or_crowd_out_drops(start):
    collector = start("--set=http.timeout=5m", interval="500ms")
    long = b"\xff" * 80

    def flood():  # until it has all arrived: the socket's queue may be small
        collector.leaf.send(*names(long), drop(ports=(0, 1500)))
        for first in range(1, 1500, 50):
            ports = range(first, first + 50)
            collector.leaf.send(
                *(counters(n, port_name(b"%d" % n + long), optics(0, [1] * 16)) for n in ports)
            )
        body = get(f"{collector.daemon.url}/metrics").body
        return body if len(body) > 30 << 20 else None

    body = wait_until(flood, "a full page")
    assert len(body) < 32 << 20 and b"\nfabric_switch_drops_total{" in body
    collector.daemon.wait_for_log("more than 32 MiB of series")


def test_bad_lengths_are_counted_and_cost_only_what_they_must(start):
    collector = start()
    good = drop()
    for payload in (
        b"",
        words(4, 1, 0, 0, 0, 0, 0),
        words(5, 3, 0, 0, 0, 0, 0),
        datagram(good, good)[:-1],
        datagram(good, words(5, 2**32 - 1) + good),
        datagram(tagged(5, words(1, 0, 0)), good),
        datagram(drop(words(1036, 400, 3)), good),
        datagram(drop(tagged(1042, words(2**31) + b"text"))),
        datagram(tagged(4413 << 12 | 5, bytes(8)), drop(tagged(4413 << 12 | 1, bytes(12)))),
    ):
        collector.leaf.send_raw(payload)
    page = collector.page()
    assert page.by("defect", "fabric_sflow_malformed_datagrams_total") == {
        "version": 1,
        "header": 2,
        "truncated": 2,
        "sample_length": 2,
        "record_length": 1,
    }
    assert page.by("kind", "fabric_sflow_skipped_total") == {"sample": 1, "record": 1}
    assert page.value("fabric_switch_drops_total") == 6


def test_the_largest_datagram_is_read_whole(start):
    collector = start()
    collector.leaf.send(*[drop()] * 1636)
    assert collector.page().value("fabric_switch_drops_total") == 1636


def test_loss_is_told_from_a_restart_for_each_sub_agent(start):
    collector = start()
    for sub_agent, sequence, uptime_ms, held_back in (
        (0, 100, 900_000, 7),
        (1, 5000, 900_000, 0),
        (0, 104, 901_000, 7),
        (1, 5001, 901_000, 0),
        (0, 1, 3_000, 2),
        (0, 2, 4_000, 2),
    ):
        numbers = {"sub_agent": sub_agent, "sequence": sequence, "uptime_ms": uptime_ms}
        collector.leaf.send_raw(datagram(drop(held_back=held_back), **numbers))
    page = collector.page()
    assert page.value("fabric_sflow_lost_datagrams_total") == 3
    assert page.value("fabric_sflow_restarts_total") == 1
    assert page.value("fabric_switch_drops_held_back_total") == 7 + 2


def test_what_overruns_the_socket_is_counted(start):
    collector = start()
    payload = datagram(tagged(99, bytes(60_000)))
    with frozen(collector.daemon.process):
        for _ in range(600):
            collector.leaf.send_raw(payload)
    page = collector.page()
    overruns = page.value("fabric_sflow_overrun_datagrams_total")
    assert overruns > 0 and overruns + page.value("fabric_sflow_datagrams_total") == 600
    assert "overran the socket's queue" in collector.daemon.log()
