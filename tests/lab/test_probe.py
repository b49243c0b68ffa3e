"""Real round trips over Soft-RoCE, with the faults put into the lab's switch."""

import json
import re
import subprocess

import pytest

from harness import promtool_remarks
from lab import wait_until
from lab_daemon import LabDaemon, command
from lab_loss import losing

NEAR, FAR = "192.0.2.1", "192.0.2.2"
# The guest is emulated, so an answer gets longer than it would ever need. Where pings are to be
# lost, the test has to wait that out.
QUICK = ["--paths=4", "--count=16", "--timeout=10s"]
LOSSY = [*QUICK, "--timeout=2s"]
FEW = ["--paths=1", "--count=4", "--timeout=10s"]
MESH = ["--collectors=rdma", "--interval=200ms", "--include-devices=rxe0"]
MESH += [f"--set=probe.{each}" for each in (f"peers={FAR}", "interval=20ms", "paths=4")]
STATE = "fabric_probe_peer_state"


def respond(lab, *flags, allow=NEAR):
    words = ["probe", "--respond", "--include-devices=rxe1", f"--allow={allow}", "--duration=5m"]
    responder = lab.start("exec " + command(*words, "--json", *flags))
    responder.wait_for_output("answering at")
    return responder


def tally(responder):
    assert responder.stop() == 0
    output = responder.output()
    return json.loads(output[output.index("{") :])["rails"][0]


def probe(lab, *flags, status=0):
    done = lab.attempt(command("probe", "--json", *flags))
    assert done.status == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def probe_far(lab, *flags, status=0):
    """The one pair, and the findings."""
    run = probe(lab, FAR, "--include-devices=rxe0", *(flags or QUICK), status=status)
    return run["pairs"][0], run["findings"]


def state_of(page):
    return next(iter(page.by("state", STATE, peer=FAR)), None)


@pytest.fixture
def switch(lab):
    """Mends the switch after the test."""
    yield
    lab.run(
        """
        ip netns exec leaf nft flush ruleset
        ip -n leaf link set swp0 mtu 1500
        ip -n leaf link set swp1 mtu 1500
        """
    )


def test_with_no_peer_the_rails_try_each_other_and_a_single_rail_itself(lab):
    text = lab.run(command("probe", *QUICK))
    assert re.search(rf"rxe0/1 +e0 +{NEAR} +1 +1024 +ready", text), text
    assert re.search(rf"rxe0/1 +{FAR} +76 +4 +64 +0 ", text), text
    assert re.search(rf"rxe1/1 +{NEAR} +1024 +4 +16 +0 .* 1024\n", text), text
    assert re.search(r"\n\S+: OK, no findings in run [0-9a-f-]{36}\n$", text), text

    [pair] = probe(lab, "--include-devices=rxe1", *QUICK)["pairs"]
    assert (pair["peer"], pair["small"]["lost"], pair["path_mtu_bytes"]) == (FAR, 0, 1024)
    assert 0 < pair["small"]["p50_seconds"] <= pair["small"]["p99_seconds"]
    assert pair["loopback"] and "cable was not tested" not in text
    alone = lab.run(command("probe", FAR, "--include-devices=rxe1", *FEW))
    assert "The cable was not tested at rxe1/1" in alone


def test_the_wire_shows_the_source_ports_that_are_named_and_no_answer_outgrows_its_question(
    lab, tmp_path
):
    responder = respond(lab)
    capture = lab.start("exec ip netns exec leaf dumpcap -q -P -i swp0 -f udp -w /tmp/probe.pcap")
    capture.wait_for_output("File:")
    # The node's own address is skipped, so that one list serves a fleet.
    [pair] = probe(lab, NEAR, FAR, "--include-devices=rxe0", *QUICK)["pairs"]
    answered = tally(responder)["answered"]
    fields = ["ip.src", "udp.srcport", "udp.dstport", "frame.len"]

    def frames():
        (tmp_path / "pcap").write_bytes(lab.read_bytes("/tmp/probe.pcap"))
        words = ["tshark", "-r", tmp_path / "pcap", "-Tfields", *(f"-e{each}" for each in fields)]
        lines = subprocess.run(words, capture_output=True, text=True).stdout.splitlines()
        return [line.split() for line in lines] if len(lines) >= 2 * answered else None

    seen = wait_until(frames, "the capture has every frame")
    for address, key in [(NEAR, "source_port"), (FAR, "return_source_port")]:
        ports = {int(port) for source, port, to, _ in seen if (source, to) == (address, "4791")}
        assert ports == {path[key] for path in pair["paths"]} and len(ports) == 4
    questions, answers = (
        [size for source, *_, size in seen if source == end] for end in (NEAR, FAR)
    )
    assert sorted(answers) == sorted(questions) and len(answers) == answered


def test_loss_is_counted_as_the_switch_counts_it_and_blamed_on_no_path(lab):
    respond(lab)
    # Only small pings, of 76 bytes, are lost. Every fifth falls on each of four paths in turn.
    with losing(lab, "swp1", range(2, 200, 5), "ip length 128") as count_dropped:
        pair, findings = probe_far(lab, "--paths=4", "--count=25", "--timeout=3s", status=2)
        dropped = count_dropped()
    assert [finding["check"] for finding in findings] == ["probe_loss"]
    # Each path's test of the MTU sends one more, which is not counted.
    assert dropped - 4 <= pair["small"]["lost"] == pair["small_lost_outward"] <= dropped
    assert pair["large"]["lost"] == 0


def test_a_source_port_that_alone_loses_is_named(lab, switch):
    """The switch drops all that has the source port of the first packet that it sees."""
    respond(lab)
    rules = """
    table bridge lab {
        set doomed { type inet_service; size 1; flags dynamic; }
        chain forward {
            type filter hook forward priority 0
            oifname swp1 udp dport 4791 add @doomed { udp sport }
            oifname swp1 udp sport @doomed drop
        }
    }
    """
    lab.run("ip netns exec leaf nft -f -", stdin=rules)
    _, findings = probe_far(lab, *LOSSY, status=2)
    [port] = re.findall(r"elements = \{ (\d+)", lab.run("ip netns exec leaf nft list ruleset"))
    assert [finding["check"] for finding in findings] == ["probe_path_loss"]
    assert (
        f"source port {port} lost 16 of 16, and the other 3 paths 0 of" in findings[0]["evidence"]
    )

    lab.run("ip netns exec leaf nft flush set bridge lab doomed")
    daemon = LabDaemon(lab, *MESH, "--set=probe.timeout=500ms")
    page = daemon.scrape_until(lambda p: p.select("fabric_probe_path_loss_ratio"), "it is named")
    [port] = re.findall(r"elements = \{ (\d+)", lab.run("ip netns exec leaf nft list ruleset"))
    assert page.by("source_port", "fabric_probe_path_loss_ratio") == {port: 1}


# At the near port the send itself fails, which stops its queue pair.
@pytest.mark.parametrize("port", ["swp0", "swp1"])
def test_a_black_hole_is_named_with_the_largest_payload_that_passes(lab, switch, port):
    respond(lab)
    lab.run(f"ip -n leaf link set {port} mtu 900")
    pair, [finding] = probe_far(lab, *LOSSY, status=2)
    # A bridge leaves room for a VLAN tag. IP, UDP, the two RDMA headers and the CRC take 52 bytes.
    assert (finding["check"], pair["path_mtu_bytes"]) == ("probe_mtu_black_hole", 900 + 4 - 52)
    assert "852 bytes, on 4 of 4 paths" in finding["evidence"]


def test_a_stranger_gets_nothing_and_a_missing_responder_is_not_a_fault(lab):
    _, [finding] = probe_far(lab, *QUICK, status=3)
    assert finding["check"] == "probe_no_responder"

    responder = respond(lab, allow="192.0.2.64/26")
    _, [finding] = probe_far(lab, "--timeout=100ms", status=2)
    assert finding["check"] == "probe_unreachable"
    counts = tally(responder)
    assert (counts["answered"], counts["refused"]["not_listed"]) == (0, 6)


def test_bandwidth_takes_consent_and_stays_under_its_cap(lab):
    def load(rate, duration="1s", status=0):
        flags = ["--bandwidth", f"--rate={rate}", "--min-rate=1M", f"--duration={duration}"]
        return probe_far(lab, *FEW, *flags, status=status)

    def bytes_at_switch():
        """Less what was sent again, because the emulator was held up."""
        crossed = int(lab.run("ip netns exec leaf cat /sys/class/net/swp0/statistics/rx_bytes"))
        again = int(lab.read("/sys/class/infiniband/rxe1/ports/1/hw_counters/duplicate_request"))
        return crossed - again * (1024 + 58)

    responder = respond(lab)
    assert "allows no bandwidth test" in load("4M", status=3)[1][0]["evidence"]
    assert tally(responder)["refused"]["bandwidth"] == 1

    respond(lab, "--max-bandwidth=4M")
    assert "at most 4 Mbit/s for 10 s" in load("5M", status=3)[1][0]["evidence"]
    before = bytes_at_switch()
    done = lab.attempt(
        command("probe", "--json", FAR, "--include-devices=rxe0", *FEW)
        + " --bandwidth --rate=4M --duration=1s"
    )
    rate = json.loads(done.stdout)["pairs"][0]["bandwidth_bytes_per_second"]
    assert 0 < rate <= 500_000
    assert rate <= bytes_at_switch() - before <= 500_000 * 1.1  # with the headers
    wait_until(lambda: " RC " not in lab.run("rdma resource show qp"), "the connection to close")


def test_the_mesh_finds_a_restarted_peer_and_a_black_hole(lab, switch):
    responder = respond(lab)
    daemon = LabDaemon(lab, *MESH, "--set=probe.timeout=2s")
    first = {"fabric_probe_round_trip_p99_seconds", "fabric_probe_path_mtu_bytes"}
    page = daemon.scrape_until(lambda p: first <= p.names(), "times and the MTU")
    assert page.value("fabric_probe_path_mtu_bytes", device="rxe0", peer=FAR) == 1024
    assert [remark for remark in promtool_remarks(page) if "fabric_probe" in remark] == []

    responder.stop()
    daemon.scrape_until(lambda p: state_of(p) == "no_responder", "the peer is missed")
    respond(lab)
    page = daemon.scrape_until(lambda p: state_of(p) == "reachable", "the peer is found again")
    assert page.value("fabric_probe_lost_total") == 0

    lab.run("ip -n leaf link set swp1 mtu 900")
    daemon.scrape_until(lambda p: p.value("fabric_probe_path_mtu_bytes") == 852, "the black hole")
    verdict = json.loads(lab.attempt(command("check", "--json", "--window=3s")).stdout)
    assert verdict["findings"][0]["check"] == "probe_mtu_black_hole"
    assert f"852 bytes to {FAR}" in verdict["findings"][0]["evidence"]
    lab.run("ip -n leaf link set swp1 mtu 1500")
    daemon.scrape_until(lambda p: p.value("fabric_probe_path_mtu_bytes") == 1024, "it is mended")


def test_an_address_that_comes_back_has_its_old_gid_index_at_both_ends(lab):
    """The kernel frees a GID's index only once the last address handle has gone."""
    respond(lab)
    # With this interval, no pass looks at the rails in between.
    daemon = LabDaemon(lab, *MESH, "--interval=3s")
    daemon.scrape_until(lambda p: state_of(p) == "reachable", "the peer is reached")
    gids = "cat /sys/class/infiniband/rxe[01]/ports/1/gids/1"
    before = lab.run(gids)
    lab.run("ip -4 address flush dev e0; ip -4 address flush dev e1")
    try:
        wait_until(lambda: " UD " not in lab.run("rdma resource show qp"), "both to let go", 15)
    finally:
        for rail, address in enumerate([NEAR, FAR]):
            lab.run(f"ip address add {address}/24 dev e{rail}")
            lab.run(f"ip route add 192.0.2.0/24 dev e{rail} table {1000 + rail}")
    wait_until(lambda: lab.run(gids, check=False) == before, "the GIDs")


def test_under_the_shipped_unit_it_needs_its_drop_in(systemd_lab, service):
    config = f"{{interval: 500ms, collectors: [probe], probe: {{allow: [{NEAR}], peers: [{FAR}]}},"
    config += " devices: {include: [rxe0]}}"
    service.start(config)
    assert "systemd/probe.conf" in service.log()
    service.remove()

    respond(systemd_lab)
    service.start(config.replace(f"allow: [{NEAR}]", f"allow: [{FAR}]"), ["probe.conf"])
    service.scrape_until(lambda p: state_of(p) == "reachable", "the peer is reached")
    [pair] = probe(systemd_lab, NEAR, "--include-devices=rxe1", *QUICK)["pairs"]
    assert pair["small"]["lost"] == 0
    service.scrape_until(lambda p: p.value("fabric_probe_answers_total") > 64, "it counts answers")
