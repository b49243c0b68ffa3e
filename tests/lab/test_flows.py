"""The flows collector, against what real verbs programs sent over Soft-RoCE."""

import json
import re
import shlex
import signal

import pytest

from harness import get, promtool_remarks
from lab import wait_until
from lab_daemon import LabDaemon, command
from lab_verbs import build_cases, build_poster

BYTES = "fabric_flow_bytes_total"
MESSAGES = "fabric_flow_messages_total"
FAILURES = "fabric_flow_failures_total"
NEAR, FAR = "192.0.2.1", "192.0.2.2"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
PROGRAMS = "/run/flows"
# A hit takes tens of microseconds in the emulator, so exact counts need a budget to match.
EXACT = {"budget": "100%"}


def start_flows(lab, prefix="", **settings):
    flags = [word for key, value in settings.items() for word in ("--set", f"flows.{key}={value}")]
    flags += ["--collectors", "flows", "--interval", "500ms"]
    daemon = LabDaemon(lab, *flags, prefix=prefix)
    daemon.scrape_until(lambda page: page.value("fabric_collector_up"), "the probes to load")
    return daemon


@pytest.fixture(scope="module")
def programs(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    build_poster(folder)
    build_cases(folder)
    lab.run(f"mkdir -p {PROGRAMS}")
    for file in folder.iterdir():
        lab.write(f"{PROGRAMS}/{file.name}", file.read_bytes())
    lab.run(f"chmod +x {PROGRAMS}/*")


def traffic(page, **labels):
    """{(device, peer, operation): (messages, bytes)}"""
    return {
        tuple(sample.labels[name] for name in ("device", "peer", "operation")): (
            page.value(MESSAGES, **sample.labels),
            sample.value,
        )
        for sample in page.select(BYTES, **labels)
    }


def settled(daemon):
    return daemon.scrape_after_passes(2, "flows")


def records(daemon):
    return json.loads(get(f"{daemon.url}/api/v1/flows").body)["records"]


def exchange(program, port=18515, server=""):
    """A script for a server on rxe1 under the command `server`, and its client on rxe0."""
    return f"""
        {server} {program} -d rxe1 -p {port} &
        until [ -n "$(ss -Hltn 'sport = :{port}')" ]; do sleep 0.1; done
        sleep 0.5
        {program} -d rxe0 -p {port} 127.0.0.1
        wait $!
        """


def both_ways(messages, size):
    sent = (messages, messages * size)
    return {("rxe0", FAR, "send"): sent, ("rxe1", NEAR, "send"): sent}


def rping(count):
    return f"""
        rping -s -a {FAR} -C {count} -S 100 &
        until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
        rping -c -I {NEAR} -a {FAR} -C {count} -S 100
        wait $!
        """


def start_poster(lab, daemon, arguments, program=f"{PROGRAMS}/poster"):
    poster = lab.start(f"POSTER_PACED=1 exec {program} {arguments}")
    poster.wait_for_output("ready")
    daemon.scrape_until(lambda page: page.value("fabric_flow_processes"), "the provider's probe")
    return poster


def finish(poster):
    poster.send_signal(signal.SIGUSR1)
    assert poster.wait() == 0
    return int(poster.output().split()[1])


PERFTEST = "-x 1 -F -s 3000 -n 40"
CASES = {
    "ib_write_bw": (exchange(f"ib_write_bw {PERFTEST}"), {("rxe0", FAR, "write"): (40, 120_000)}),
    "ib_read_bw": (exchange(f"ib_read_bw {PERFTEST}"), {("rxe0", FAR, "read"): (40, 120_000)}),
    "ib_send_bw": (exchange(f"ib_send_bw {PERFTEST}"), {("rxe0", FAR, "send"): (40, 120_000)}),
    "chained": (
        exchange(f"ib_write_bw {PERFTEST} --post_list 8"),
        {("rxe0", FAR, "write"): (40, 120_000)},
    ),
    "rc": (exchange("ibv_rc_pingpong -g 1 -e -s 3000 -n 30"), both_ways(30, 3000)),
    "rc -N": (exchange("ibv_rc_pingpong -g 1 -e -s 3000 -n 30 -N"), both_ways(30, 3000)),
    "uc": (exchange("ibv_uc_pingpong -g 1 -e -s 500 -n 30"), both_ways(30, 500)),
    "ud": (exchange("ibv_ud_pingpong -g 1 -e -s 500 -n 30"), both_ways(30, 500)),
    # In each round the client names two buffers in 16 bytes each, and the server reads one, writes
    # the other and answers twice.
    "rping": (
        rping(10),
        both_ways(20, 16)
        | {("rxe1", NEAR, "read"): (10, 1000), ("rxe1", NEAR, "write"): (10, 1000)},
    ),
    "dlopen, lists and inline data": (
        f"{PROGRAMS}/loader {PROGRAMS}/cases.so chain",
        {
            ("rxe0", FAR, "write"): (3, 624),
            ("rxe0", FAR, "read"): (1, 5000),
            ("rxe0", FAR, "atomic"): (1, 8),
        },
    ),
    "ibv_wr lists and inline data": (
        f"{PROGRAMS}/loader {PROGRAMS}/cases.so builders",
        {("rxe0", FAR, "write"): (3, 654), ("rxe0", FAR, "read"): (1, 5000)},
    ),
    "ibv_wr datagrams": (
        f"{PROGRAMS}/loader {PROGRAMS}/cases.so datagrams",
        {("rxe0", FAR, "send"): (1, 100), ("rxe0", NEAR, "send"): (1, 200)},
    ),
    "a queue pair that is reset and used again": (
        f"{PROGRAMS}/loader {PROGRAMS}/cases.so reuse",
        {("rxe0", FAR, "write"): (1, 10), ("rxe0", NEAR, "write"): (1, 20)},
    ),
}


@pytest.mark.usefixtures("programs")
class TestWithOneDaemon:
    @pytest.fixture(scope="class")
    def daemon(self, lab):
        daemon = start_flows(lab, **EXACT)
        yield daemon
        daemon.process.stop()

    @pytest.mark.parametrize("case", CASES)
    def test_bytes_messages_and_peers_are_what_the_program_sent(self, lab, daemon, case):
        script, sent = CASES[case]
        unit = f"case{list(CASES).index(case)}.service"
        lab.run(in_cgroup(f"system.slice/{unit}") + script)
        page = settled(daemon)
        assert traffic(page, unit=unit) == sent
        assert not [s for s in page.select(FAILURES) if s.labels["reason"] != "missing"]

    def test_a_container_with_its_own_library_and_a_neighbour_each_get_their_own(self, lab, daemon):
        uid = "0a1b2c3d-0000-4000-8000-000000000001"
        container = f"""{in_cgroup(f"kubepods/pod{uid}/{'c' * 64}")}
            mount -t tmpfs image /mnt
            for file in {LIBRARIES}/libibverbs.so.1 {LIBRARIES}/libibverbs/librxe-*.so; do
                cp "$file" /mnt
                mount --bind "/mnt/${{file##*/}}" "$file"
            done
            exec unshare --pid --fork --mount-proc "$@"
            """
        lab.write("/run/container", container)
        contain = "unshare -m sh -e /run/container"
        lab.run(
            f"""
            mkdir -p /var/log/pods/ml_trainer-0_{uid}/main
            ({exchange("ibv_rc_pingpong -g 1 -e -s 700 -n 20", 18516)}) &
            ({exchange("ibv_rc_pingpong -g 1 -e -s 900 -n 25", server=contain)})
            wait $!
            """
        )
        page = settled(daemon)
        assert traffic(page, namespace="ml", pod="trainer-0") == {
            ("rxe1", NEAR, "send"): (25, 25 * 900)
        }
        assert traffic(page, device="rxe1", command="ibv_rc_pingpong") == {
            ("rxe1", NEAR, "send"): (20, 20 * 700)
        }

    def test_sizes_times_and_queue_pairs_are_shown_under_any_name(self, lab, daemon):
        name = 'a"\\\x1b[2J\n}'
        program = shlex.quote(f"{PROGRAMS}/{name}")
        lab.run(f"cp {PROGRAMS}/poster {program}")
        began = float(lab.run("date +%s.%N"))
        poster = start_poster(lab, daemon, "named0 20 4 2 0.5", program)
        poster.send_signal(signal.SIGUSR1)
        (flow,) = wait_until(lambda: records(daemon), "a record")
        assert (flow["pid"], flow["queue_pair"], flow["peer_queue_pair"]) == (poster.pid, 17, 9)
        assert (flow["peer"], flow["transport"], flow["estimated"]) == ("lid:7", "rc", False)
        assert poster.wait() == 0

        page = settled(daemon)
        assert promtool_remarks(page) == []
        sizes = page.by("le", "fabric_flow_message_size_bytes_bucket", device="named0")
        assert (sizes["512"], sizes["4096"], sizes["+Inf"]) == (0, 80, 80)
        assert page.value("fabric_flow_message_size_bytes_sum", device="named0") == 80 * 4096
        # Two bursts of a second, which can each touch one step more, or lose some to a stall.
        assert 1 <= page.value("fabric_flow_active_seconds_total", device="named0") <= 2.5
        last = page.value("fabric_flow_last_active_timestamp_seconds", device="named0")
        assert began + 2.9 < last < float(lab.run("date +%s.%N"))

    def test_a_table_that_points_into_an_instruction_is_not_believed(self, lab, daemon):
        poster = lab.start(
            f"POSTER_PACED=1 POSTER_CROOKED=1 exec {PROGRAMS}/poster crooked0 100 0.1"
        )
        daemon.scrape_until(
            lambda page: page.value(FAILURES, stage="provider", reason="malformed"), "a refusal"
        )
        assert finish(poster) == 10
        assert "post_send is no function" in daemon.log()

    def test_a_library_that_was_replaced_or_is_none_harms_nobody(self, lab, daemon):
        lab.run(f"cp -r {PROGRAMS} /run/replaced")
        poster = start_poster(lab, daemon, "replaced0 100 0.1", program="/run/replaced/poster")
        lab.run(
            f"""
            cp --remove-destination {LIBRARIES}/libz.so.1 /run/replaced/libibverbs.so
            LD_PRELOAD=/run/replaced/libibverbs.so sleep 2
            """
        )
        assert finish(poster) == 10
        page = settled(daemon)
        assert traffic(page, device="replaced0") == {("replaced0", "lid:7", "write"): (10, 40960)}
        assert page.value(FAILURES, stage="library", reason="malformed") == 1

    def test_processes_that_end_at_once_are_counted_and_forgotten(self, lab, daemon):
        before = daemon.scrape().value("process_open_fds")
        daemon.process.send_signal(signal.SIGSTOP)
        lab.run(f"for i in 1 2 3 4 5; do {PROGRAMS}/poster || [ $? = 2 ]; done")
        daemon.process.send_signal(signal.SIGCONT)
        page = settled(daemon)
        assert page.value(FAILURES, stage="process", reason="missing") >= 5
        daemon.scrape_until(lambda page: page.value("process_open_fds") <= before, "descriptors")

    def test_a_reused_pid_inherits_nothing(self, lab, daemon):
        first = start_poster(lab, daemon, "first0 100 0.1")
        daemon.process.send_signal(signal.SIGSTOP)
        finish(first)
        second = lab.start(
            f"""
            echo {first.pid - 1} >/proc/sys/kernel/ns_last_pid
            POSTER_PACED=1 {PROGRAMS}/poster second0 100 0.2 &
            trap '' USR1
            echo "pid $!" && wait $!
            """
        )
        second.wait_for_output("ready")
        assert f"pid {first.pid}" in second.output()
        daemon.process.send_signal(signal.SIGCONT)
        settled(daemon)
        second.send_signal(signal.SIGUSR1)
        assert second.wait() == 0
        page = settled(daemon)
        assert [page.value(MESSAGES, device=name) for name in ("first0", "second0")] == [10, 20]

    def test_what_the_port_sent_beyond_the_posts_is_unattributed(
        self, lab, daemon, make_rdma_device
    ):
        unattributed = "fabric_flow_unattributed_bytes_total"
        device = make_rdma_device("wire0")
        daemon.scrape_until(lambda page: page.value(unattributed, device="wire0") == 0, "a port")
        device.set_counters(
            {"port_xmit_data": (1_000_000 + 250 * 62) // 4, "port_xmit_packets": 250}
        )
        page = settled(daemon)
        assert page.value(unattributed, device="wire0") == pytest.approx(1_000_000, abs=250 * 62)
        assert page.value(unattributed, device="rxe0") is None


def in_cgroup(path):
    return f"""
        mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
        mkdir -p /sys/fs/cgroup/{path}
        echo $$ >/sys/fs/cgroup/{path}/cgroup.procs
        """


def test_processes_older_than_the_daemon_count_with_the_peers_that_the_kernel_knows(lab):
    lab.run("tc -n leaf qdisc add dev swp1 root netem delay 50ms")
    try:
        lab.start(exchange("ibv_rc_pingpong -g 1 -e -s 300 -n 100000 -N"))
        lab.start(rping(100_000))
        wait_until(
            lambda: lab.run("rdma resource show qp").count("RC state RTS") == 4, "connections"
        )
        daemon = start_flows(lab, **EXACT)
        page = daemon.scrape_until(lambda page: len(page.select(BYTES)) == 6, "six flows")
    finally:
        lab.run("tc -n leaf qdisc delete dev swp1 root")
    assert set(traffic(page, command="rping")) == set(CASES["rping"][1])
    pings = traffic(page, command="ibv_rc_pingpong")
    assert set(pings) == {("rxe0", "unknown", "send"), ("rxe1", "unknown", "send")}
    assert all(size == messages * 300 > 0 for messages, size in pings.values())


def test_top_shows_a_live_flow_with_both_its_queue_pairs(lab):
    daemon = start_flows(lab, **EXACT)
    lab.start(exchange("ibv_rc_pingpong -g 1 -e -s 300 -n 1000000"))
    wait_until(lambda: len(records(daemon)) == 2, "both ends")
    pairs = json.loads(lab.run("rdma -j resource show qp link rxe0/1 type RC"))
    ours, theirs = (str(pairs[0][name]) for name in ("lqpn", "rqpn"))
    rows = [line.split()[2:8] for line in lab.run(command("top")).splitlines()]
    assert ["rxe0", ours, "rc", FAR, theirs, "send"] in rows


def test_ten_thousand_short_lived_queue_pairs_leave_nothing_behind(lab, programs):
    daemon = start_flows(lab, max_queue_pairs=1024, linger="3s", **EXACT)

    def churn(count):
        lab.run(f"{PROGRAMS}/loader {PROGRAMS}/cases.so {count}", timeout=300)
        assert traffic(settled(daemon)) == {("rxe0", FAR, "write"): (count, count * 10)}
        return daemon.scrape_until(lambda page: not page.select(BYTES), "the series to expire")

    before, after = churn(500), churn(10_000)
    assert after.names() == before.names()
    assert after.value("fabric_flow_queue_pairs") == 0 and records(daemon) == []
    memory = "process_resident_memory_bytes"
    assert after.value(memory) - before.value(memory) < 1 << 20


def test_a_full_table_is_counted_and_the_programs_go_on(lab):
    daemon = start_flows(lab, max_queue_pairs=1, **EXACT)
    lab.run(CASES["rc"][0])
    page = settled(daemon)
    assert list(traffic(page).values()) == [(30, 90_000)]
    assert page.value(FAILURES, stage="queue_pairs", reason="limit") >= 30
    assert "raise flows.max_queue_pairs" in daemon.log()


def test_a_flow_that_finds_the_table_full_counts_as_other(lab, programs):
    daemon = start_flows(lab, max_queue_pairs=1, **EXACT)
    lab.run(f"{PROGRAMS}/loader {PROGRAMS}/cases.so chain")
    assert traffic(settled(daemon)) == {
        ("rxe0", FAR, "write"): (3, 624),
        ("rxe0", FAR, "read"): (1, 5000),
        ("rxe0", "other", "atomic"): (1, 8),
    }
    wait_until(lambda: records(daemon) == [], "the flows to end")


def test_a_queue_pair_with_many_peers_names_256_and_loses_no_bytes(lab, programs):
    daemon = start_flows(lab, max_peers=1000, **EXACT)
    lab.run("ip route add local 198.18.0.0/23 dev e0")
    try:
        lab.run(f"{PROGRAMS}/loader {PROGRAMS}/cases.so crowd")
    finally:
        lab.run("ip route delete local 198.18.0.0/23 dev e0")
    sent = traffic(settled(daemon))
    assert sent.pop(("rxe0", "other", "send")) == (44, 440)
    assert list(sent.values()) == [(1, 10)] * 256


def test_the_survey_finds_a_queue_pair_behind_a_thousand_older_objects(lab, programs):
    lab.start(f"exec {PROGRAMS}/loader {PROGRAMS}/cases.so hoard")
    wait_until(lambda: lab.run("rdma resource show qp").count("RC state RTS") == 2, "a connection")
    daemon = start_flows(lab, **EXACT)
    daemon.scrape_until(lambda page: page.value(BYTES, device="rxe0"), "its writes")


def test_a_probe_that_the_kernel_refuses_is_tried_again_and_ends_the_coverage(lab, programs):
    coverage = "fabric_flow_coverage_ratio"
    daemon = start_flows(lab, **EXACT)
    start_poster(lab, daemon, "sound0 10 60").send_signal(signal.SIGUSR1)
    daemon.scrape_until(lambda page: page.value(coverage) == 1, "full coverage")
    # It gets its sibling's probe first, so only a part of its probes fail.
    lab.start(f"POSTER_PACED=1 STANDIN_LOCKED=1 exec {PROGRAMS}/poster locked0 10 1")
    page = daemon.scrape_until(
        lambda page: sum(s.value for s in page.select(FAILURES, stage="attach")) >= 2, "a retry"
    )
    assert page.value(coverage) == 0


def test_a_slow_process_is_exact_at_the_default_budget(lab, programs):
    daemon = start_flows(lab)
    assert finish(start_poster(lab, daemon, "slow0 5 3")) == 15
    page = settled(daemon)
    assert traffic(page) == {("slow0", "lid:7", "write"): (15, 15 * 4096)}
    assert page.value("fabric_flow_estimated_bytes_total") == 0


@pytest.mark.parametrize("mechanism", ["auto", "perf"])
def test_sigkill_leaves_no_probe_behind(lab, programs, mechanism):
    daemon = start_flows(lab, mechanism=mechanism, **EXACT)
    lab.run(CASES["ud"][0])
    assert traffic(settled(daemon)) == CASES["ud"][1]
    poster = start_poster(lab, daemon, "killed0 100 0.1")
    maps = lab.read(f"/proc/{poster.pid}/maps")
    start, end, offset = (
        int(word, 16) for word in re.search(r"(\w+)-(\w+) r-xp (\w+).*libibverbs", maps).groups()
    )

    def is_probed():
        read = "dd status=none iflag=skip_bytes,count_bytes count={} skip={} if={}".format
        memory = read(end - start, start, f"/proc/{poster.pid}/mem")
        file = read(end - start, offset, f"{PROGRAMS}/libibverbs.so")
        return lab.attempt(f"cmp <({memory}) <({file})").status == 1

    assert is_probed()
    daemon.process.kill()
    wait_until(lambda: not is_probed(), "the code to be as in its file")
    assert finish(poster) == 10


def test_a_fast_process_is_sampled_and_its_counts_are_marked_as_estimates(lab, programs):
    daemon = start_flows(lab, budget="3%")
    poster = start_poster(lab, daemon, "fast0 20000 6")
    poster.send_signal(signal.SIGUSR1)
    page = daemon.scrape_until(
        lambda page: 0 < (page.value("fabric_flow_coverage_ratio") or 0) < 0.5, "sampling"
    )
    assert page.value("fabric_flow_overhead_ratio") > 0
    daemon.scrape_until(lambda page: page.value("fabric_flow_estimated_bytes_total"), "an estimate")
    assert finish(poster) > 0


@pytest.mark.parametrize(
    "prefix, state, words",
    [
        ("setpriv --bounding-set -all --inh-caps -all", "failed", "needs CAP_BPF"),
        (
            "setpriv --bounding-set -sys_admin,-checkpoint_restore",
            "failed",
            "CAP_CHECKPOINT_RESTORE",
        ),
        ("unshare --pid --fork --mount-proc", "unsupported", "host's PID"),
        (
            """unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh""",
            "unsupported",
            "CONFIG_DEBUG_INFO_BTF",
        ),
    ],
)
def test_what_the_collector_lacks_is_named(lab, prefix, state, words):
    result = lab.attempt(f"{prefix} {command('metrics', '--collectors', 'flows')}")
    assert f'collector="flows",source="node",state="{state}"' in result.stdout
    assert words in result.stderr


def test_the_shipped_unit_with_the_drop_in_sees_another_users_processes(systemd_lab, service):
    config = "collectors: [default, flows]\ninterval: 1s\nflows:\n  budget: 100%\n"
    service.start(config, drop_ins=["flows.conf"])
    service.scrape_until(
        lambda page: page.value("fabric_collector_up", collector="flows"), "the probes to load"
    )
    systemd_lab.run("chmod 666 /dev/infiniband/*")
    user = "prlimit --memlock=unlimited setpriv --reuid 4711 --regid 4711 --clear-groups"
    systemd_lab.run(exchange("ibv_rc_pingpong -g 1 -e -s 3000 -n 30", server=user))
    page = settled(service)
    assert traffic(page, user="4711") == {("rxe1", NEAR, "send"): (30, 90_000)}
    assert not page.select(FAILURES, reason="denied")
