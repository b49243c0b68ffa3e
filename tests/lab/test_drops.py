"""Real drops of Soft-RoCE's packets, through the kernel's drop monitor."""

import json
import re
import signal
import time

import pytest

from harness import fabricscope, get, promtool_remarks
from lab import wait_until
from lab_daemon import LabDaemon, command, one_pass
from lab_pods import start_bystander, start_writes
from prometheus import Prometheus

FLAGS = ["--collectors=drops", "--interval=500ms", "--node-name=gpu01"]
WITH_OWNERS = [*FLAGS, "--collectors=owners"]
DROPS = "fabric_kernel_drops_total"
ADDRESS = "fabric_address_info"
FILTER = """
table inet lab {
    chain input {
        type filter hook input priority 0
        iifname e1 udp dport 4791 numgen inc mod 50 == 0 counter drop
    }
}
"""


def monitors(lab):
    """How many of the monitor's two kinds are running: each holds its module."""
    return int(lab.read("/sys/module/drop_monitor/refcnt"))


def settings(lab):
    return lab.run("dwdump --query")


def records(daemon, query=""):
    return json.loads(get(f"{daemon.url}/api/v1/drops{query}").body)["records"]


def is_up(page):
    return page.value("fabric_collector_up", collector="drops") == 1


@pytest.fixture(autouse=True)
def idle_monitor(current_lab):
    current_lab.run("modprobe drop_monitor")
    assert monitors(current_lab) == 0
    yield
    current_lab.stop_processes()
    current_lab.run(command("drops", "--release"))


def test_a_full_queue_and_a_filter_show_with_reason_and_victim_and_a_healthy_run_shows_none(
    lab, tmp_path, request
):
    request.addfinalizer(
        lambda: lab.run("nft flush ruleset; tc -n leaf qdisc del dev swp1 root", check=False)
    )
    # It is there from the start, since the kernel drops whatever comes while one is being added.
    # Only RoCE goes through it, or ARP too would be among its drops now and then.
    queue = "tc -n leaf qdisc replace dev swp1 parent 1:2 handle 2: tbf burst 2500 limit"
    lab.run(
        f"""
        tc -n leaf qdisc add dev swp1 root handle 1: prio bands 2 priomap {"0 " * 16}
        {queue} 1m rate 2mbit
        tc -n leaf filter add dev swp1 parent 1: protocol ip u32 \\
            match ip dport 4791 0xffff flowid 1:2
        """
    )

    def queue_now():
        return json.loads(lab.run("tc -n leaf -s -j qdisc show dev swp1 parent 1:2"))[0]

    daemon = LabDaemon(lab, *WITH_OWNERS)
    with Prometheus(tmp_path, [lab.port]) as prometheus:

        def drops(*flags):
            return fabricscope("drops", "--url", lab.url, "--prometheus", prometheus.url, *flags)

        # Each adapter has two users, so only the queue pair can tell the victim.
        start_bystander(lab, "idle-0", "rxe0", 18600)
        start_bystander(lab, "idle-1", "rxe1", 18601)
        pods = start_writes(lab, "llama-worker-7", "llama-worker-2")
        healthy = daemon.scrape_until(
            lambda page: page.value("fabric_drop_monitor_ignored_total", cause="delivered") > 500,
            "healthy traffic",
        )
        assert not healthy.select(DROPS)
        assert drops().stdout == "No drops.\n"

        lab.run("nft -f -", stdin=FILTER)
        daemon.scrape_until(lambda page: (page.value(DROPS, reason="acl") or 0) > 2, "the filter")
        prometheus.wait_for(f'count({ADDRESS}{{use="shared",address=~"192.*"}}) == 2')

        # The rules stop at the node.
        (joined,) = prometheus.wait_for(
            'owner:fabric_drops:increase1m{reason="acl",source_attribution="shared",'
            'destination_node="localhost"}'
        )
        assert "source_pod" not in joined.labels and joined.labels["switch_port"] == "e1"

        # Last, so that the test does not need Soft-RoCE to recover from it.
        lab.run(f"{queue} 2500 rate 200kbit")  # too short for one message
        daemon.scrape_until(lambda page: page.select(DROPS, reason="no_buffer_space"), "the queue")

        # The job dies, and its queue pairs with it.
        for pod in pods:
            pod.kill()
        daemon.scrape_until(lambda page: not page.select(ADDRESS, use="shared"), "the Pods to go")
        wait_until(lambda: queue_now()["qlen"] == 0, "the queue to drain")
        queued = queue_now()["drops"]
        filtered = int(re.search(r"packets (\d+)", lab.run("nft list ruleset"))[1])
        page = daemon.scrape_fresh("drops")
        assert page.by("reason", DROPS) == {"no_buffer_space": queued, "acl": filtered}
        assert not [remark for remark in promtool_remarks(page) if "fabric_" in remark]

        victims = "team-a/llama-worker-7 → team-a/llama-worker-2, RDMA write"
        # The switch's port is in another namespace, where the daemon has no name for it.
        swp0 = lab.run("ip netns exec leaf cat /sys/class/net/swp0/ifindex").strip()
        assert {line.split("  ")[1] for line in drops().stdout.splitlines()} == {
            f"gpu01 ifindex {swp0}, no_buffer_space: {victims}, {queued} times",
            f"gpu01 e1, acl: {victims}, {filtered} times",
        }
        assert drops("--pod=idle-*").stdout.startswith("No such drops.")
        shown = drops("--json", "--pod=llama-worker-2", "--reason=acl")
        found = json.loads(shown.stdout)["records"]
        assert {one["kernel_reason"] for one in found} == {"NETFILTER_DROP"}
        assert {one["destination"]["attribution"] for one in found} == {"queue_pair"}


def test_a_hardware_trap_has_sflows_reason_and_its_port(lab, netdevsim):
    daemon = LabDaemon(lab, *FLAGS)
    traps = {"tail_drop": "no_buffer_space", "ingress_vlan_filter": "ingress_vlan_filter"}
    for trap in traps:
        netdevsim.set_trap(trap, True)
    # These exceptions always fire, and fid_miss is the driver's own.
    traps |= {"ttl_value_is_too_small": "ttl_exceeded", "fid_miss": "unknown_l2"}
    daemon.scrape_until(
        lambda page: set(traps.values())
        <= set(page.by("reason", DROPS, origin="hardware", netdev=netdevsim.netdev)),
        "every trap",
    )
    assert {one["trap"]: one["reason"] for one in records(daemon)} == traps
    assert {one["trap"] for one in records(daemon, "?reason=no_buffer_space")} == {"tail_drop"}
    shown = fabricscope("drops", "--url", lab.url, "--reason=unknown*").stdout
    assert f"gpu01 {netdevsim.netdev}, unknown_l2 (fid_miss): 192.0.2.1 → 198.51.100.1" in shown


def test_other_traffic_counts_on_request_without_its_payload_and_a_flood_is_accounted_for(lab):
    daemon = LabDaemon(lab, *FLAGS, "--set=drops.software=all", "--set=drops.alerts_per_second=50")
    # Each is from a new port, to one where nothing listens.
    lab.run("for _ in 1 2 3; do echo secret >/dev/udp/127.0.0.1/9; done")
    found = wait_until(
        lambda: len(found := records(daemon, "?destination_port=9")) == 3 and found, "the drops"
    )
    assert {(one["reason"], one["switch_port"]) for one in found} == {("port_unreachable", "lo")}
    assert "secret" not in json.dumps(found) and b"secret".hex() not in json.dumps(found)

    flood = "import socket; udp = socket.socket(type=socket.SOCK_DGRAM)\n"
    flood += "for _ in range(12000): udp.sendto(b'', ('127.0.0.1', 9))"
    lab.run(f'python3 -S -c "{flood}"', timeout=240)
    page = daemon.scrape_until(
        lambda page: sum(page.by("where", "fabric_drop_monitor_lost_total").values()), "a loss"
    )
    passes = page.value("fabric_collector_passes_total", collector="drops")
    assert page.value(DROPS, reason="port_unreachable", netdev="lo") <= 25 * passes


def test_a_trickle_is_counted_whole_with_far_fewer_wakings_than_drops(lab):
    daemon = LabDaemon(lab, "--collectors=drops", "--interval=2s", "--set=drops.software=all")
    status = f"$(grep -l '^Name:.drops' /proc/{daemon.process.pid}/task/*/status)"

    def wakings():
        return int(lab.run(f"grep ^voluntary_ctxt {status}").split()[1])

    before, start = wakings(), time.monotonic()
    trickle = "from socket import *; import time; udp = socket(AF_INET, SOCK_DGRAM)\n"
    trickle += "for _ in range(300): udp.sendto(b'', ('127.0.0.1', 9)); time.sleep(0.005)"
    lab.run(f'python3 -S -c "{trickle}"')
    # At most two for each rest of 200 ms, and a few for each pass.
    assert wakings() - before <= 15 * (time.monotonic() - start) + 10
    where = {"reason": "port_unreachable", "netdev": "lo"}
    daemon.scrape_until(lambda page: page.value(DROPS, **where) == 300, "every drop")


def test_the_monitor_is_stopped_on_exit_and_recovered_after_a_crash(lab):
    before = settings(lab)
    crashed = LabDaemon(lab, *FLAGS)
    assert monitors(lab) == 2
    # Neither a second fabricscope nor --release takes it from one that lives.
    assert one_pass(lab, *FLAGS).value("fabric_collector_state", state="unsupported") == 1
    assert lab.run(command("drops", "--release")) == ""
    assert monitors(lab) == 2
    crashed.process.kill()
    assert monitors(lab) == 2

    daemon = LabDaemon(lab, *FLAGS)
    assert is_up(daemon.scrape())
    assert daemon.process.stop() == 0
    assert (monitors(lab), settings(lab)) == (0, before)


def dropwatch(lab, *commands):
    script = "".join(f"{line}\\n" for line in commands)
    return lab.start(f"exec stdbuf -oL dropwatch < <(printf '{script}')")


def test_another_programs_monitor_is_left_alone_and_taken_only_once_it_is_free(lab):
    other = dropwatch(lab, "start")
    wait_until(lambda: monitors(lab) == 1, "dropwatch")
    theirs = settings(lab)
    first = LabDaemon(lab, *FLAGS)
    assert not is_up(first.scrape())
    assert "another program" in first.log()
    assert "another program" in fabricscope("drops", "--url", lab.url, status=1).stderr
    assert first.process.stop() == 0
    lab.run(command("drops", "--release"))
    assert (monitors(lab), settings(lab)) == (1, theirs)

    daemon = LabDaemon(lab, *FLAGS)
    other.send_signal(signal.SIGINT)
    daemon.scrape_until(is_up, "the monitor to be free")


def test_a_monitor_that_was_stopped_is_started_again_unless_another_has_set_it_up(lab):
    daemon = LabDaemon(lab, *FLAGS, "--set=drops.hardware=none")
    dropwatch(lab, "stop", "exit")
    daemon.scrape_until(lambda page: page.value("fabric_drop_monitor_restarts_total"), "a restart")
    assert monitors(lab) == 1

    daemon.process.send_signal(signal.SIGSTOP)
    other = dropwatch(lab, "stop", "set trunc 64", "start")
    other.wait_for_output("Kernel monitoring activated")
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "another program" in daemon.log(), "the daemon to notice")
    assert daemon.process.stop() == 0
    assert monitors(lab) == 1
    other.send_signal(signal.SIGINT)
    wait_until(lambda: monitors(lab) == 0, "dropwatch to stop")


def test_under_the_unit_it_needs_its_drop_in_which_cleans_up_after_a_kill(systemd_lab, service):
    service.start("collectors: [drops]")
    wait_until(lambda: "drops.conf" in service.log(), "the advice")
    service.remove()

    service.start("collectors: [drops]", ["drops.conf"])
    assert is_up(service.scrape()) and monitors(systemd_lab) == 2
    # So that no successor does the cleaning.
    once = "/etc/systemd/system/fabricscope.service.d/once.conf"
    systemd_lab.write(once, "[Service]\nRestart=no")
    systemd_lab.run(f"systemctl daemon-reload; kill -KILL {service.show('MainPID')}")
    wait_until(lambda: monitors(systemd_lab) == 0, "the clean-up")
