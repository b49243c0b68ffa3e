"""The flows collector, against what real verbs programs sent over Soft-RoCE."""

import json
import re
import shlex
import signal

import pytest

from harness import promtool_remarks
from lab import OLD_KERNEL, wait_until
from lab_daemon import LabDaemon, command
from lab_flows import BYTES, FAILURES, FAR, MESSAGES, NEAR, PROGRAMS, FlowsDaemon
from lab_flows import as_unit, both_ways, exchange, in_cgroup, rping, verbs_case
from lab_flows import failures, faults, finish, once_probed, settled, traffic
from lab_verbs import build_cases, build_poster, install_patient

ANOTHER_USER = "prlimit --memlock=unlimited setpriv --reuid 4711 --regid 4711 --clear-groups"
COVERAGE = "fabric_flow_coverage_ratio"
ESTIMATED = "fabric_flow_estimated_bytes_total"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"


@pytest.fixture(scope="module")
def programs(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    build_poster(folder)
    build_cases(folder)
    lab.run(f"mkdir -p {PROGRAMS}")
    for file in folder.iterdir():
        lab.write(f"{PROGRAMS}/{file.name}", file.read_bytes())
    lab.run(f"chmod +x {PROGRAMS}/*")
    install_patient(lab)


@pytest.fixture
def random_addresses(lab):
    """As on any machine but the lab's."""
    lab.write("/proc/sys/kernel/randomize_va_space", "2")
    yield
    lab.write("/proc/sys/kernel/randomize_va_space", "0")


@pytest.fixture
def slow_link(lab):
    lab.run("tc -n leaf qdisc add dev swp1 root netem delay 100ms")
    yield
    lab.run("tc -n leaf qdisc delete dev swp1 root")


def perftest(program):
    return exchange(f"{program} -x 1 -F -s 3000 -n 40")


CASES = {
    "ib_write_bw": (perftest("ib_write_bw"), {("rxe0", FAR, "write"): (40, 120_000)}),
    "ib_read_bw": (perftest("ib_read_bw"), {("rxe0", FAR, "read"): (40, 120_000)}),
    "ib_send_bw": (perftest("ib_send_bw"), {("rxe0", FAR, "send"): (40, 120_000)}),
    "chained": (
        perftest("ib_write_bw --post_list 8"),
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
        verbs_case("chain"),
        {
            ("rxe0", FAR, "write"): (3, 624),
            ("rxe0", FAR, "read"): (1, 5000),
            ("rxe0", FAR, "atomic"): (1, 8),
        },
    ),
    "ibv_wr lists and inline data": (
        verbs_case("builders"),
        {("rxe0", FAR, "write"): (3, 654), ("rxe0", FAR, "read"): (1, 5000)},
    ),
    "ibv_wr datagrams": (
        verbs_case("datagrams"),
        {("rxe0", FAR, "send"): (1, 100), ("rxe0", NEAR, "send"): (1, 200)},
    ),
    "datagrams of a driver's own type, as EFA has": (
        verbs_case("driver_datagrams"),
        {("rxe0", FAR, "send"): (1, 100), ("rxe0", NEAR, "send"): (1, 200)},
    ),
    "a queue pair that is reset, and a number that is used again": (
        verbs_case("reuse"),
        {("rxe0", FAR, "write"): (2, 10 + 40), ("rxe0", NEAR, "write"): (1, 20)},
    ),
    "short-lived queue pairs": (verbs_case(100), {("rxe0", FAR, "write"): (100, 1000)}),
    "a queue pair in a network namespace": (
        verbs_case("isolated"),
        {("rxe0", FAR, "write"): (1, 10)},
    ),
}


@pytest.mark.usefixtures("programs")
class TestWithOneDaemon:
    """Loading the probes takes seconds in the emulator, so tests share a daemon where they can."""

    @pytest.fixture(scope="class")
    def daemon(self, lab):
        daemon = FlowsDaemon(lab, max_queue_pairs=256, max_peers=1000, max_owners=100)
        yield daemon
        daemon.process.stop()

    @pytest.fixture
    def reconfigure(self, daemon):
        yield daemon.reconfigure
        daemon.reconfigure()

    @pytest.mark.parametrize("case", CASES)
    def test_bytes_messages_and_peers_are_what_the_program_sent(self, lab, daemon, case):
        script, sent = CASES[case]
        unit = f"case{list(CASES).index(case)}.service"
        before = faults(daemon.scrape())
        lab.run(as_unit(unit) + once_probed(script))
        page = settled(daemon)
        assert traffic(page, unit=unit) == sent
        assert faults(page) == before

    @pytest.mark.release  # it needs a guest that is not held up for a second
    def test_a_client_with_no_other_rank_misses_only_its_first_posts(self, lab, daemon, slow_link):
        script = exchange("ibv_rc_pingpong -g 1 -e -s 100 -n 20", server=ANOTHER_USER)
        lab.run(as_unit("lone.service") + "chmod 666 /dev/infiniband/*" + script)
        messages, size = traffic(settled(daemon), unit="lone.service")["rxe0", FAR, "send"]
        assert 10 <= messages <= 20 and size == messages * 100

    def test_top_shows_a_live_flow_with_both_its_queue_pairs(self, lab, daemon, slow_link):
        lab.start(once_probed(exchange("ibv_rc_pingpong -g 1 -e -s 300 -n 1000000")))
        wait_until(lambda: len(daemon.records(closed=False)) == 2, "both ends")
        pairs = json.loads(lab.run("rdma -j resource show qp link rxe0/1 type RC"))
        ours, theirs = (str(pairs[0][name]) for name in ("lqpn", "rqpn"))
        lines = wait_until(lambda: lab.run(command("top"), check=False).splitlines()[1:], "rows")
        assert ["rxe0", ours, "rc", FAR, theirs, "send"] in [line.split()[2:8] for line in lines]

    @pytest.mark.usefixtures("random_addresses")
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
            once_probed(
                f"""{as_unit("neighbour.service")}
            mkdir -p /var/log/pods/ml_trainer-0_{uid}/main
            ({exchange("ibv_rc_pingpong -g 1 -e -s 700 -n 20", 18516)}) &
            ({exchange("ibv_rc_pingpong -g 1 -e -s 900 -n 25", server=contain)})
            wait $!
            """
            )
        )
        page = settled(daemon)
        assert traffic(page, namespace="ml", pod="trainer-0") == {
            ("rxe1", NEAR, "send"): (25, 25 * 900)
        }
        assert traffic(page, device="rxe1", unit="neighbour.service") == {
            ("rxe1", NEAR, "send"): (20, 20 * 700)
        }

    def test_sizes_times_and_queue_pairs_are_shown_under_any_name(self, lab, daemon):
        name = 'a"\\\x1b[2J\n}'
        program = shlex.quote(f"{PROGRAMS}/{name}")
        lab.run(f"cp {PROGRAMS}/poster {program}")
        began = float(lab.run("date +%s.%N"))
        poster = daemon.start_poster("named0 20 4 2 0.5", program=program)
        poster.send_signal(signal.SIGUSR1)
        (flow,) = wait_until(lambda: daemon.records(device="named0"), "a record")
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
        unit = as_unit("crooked.service")
        finish(daemon.start_poster("straight0 100 0.1", unit))
        poster = lab.start(
            f"{unit} POSTER_PACED=1 POSTER_CROOKED=1 exec {PROGRAMS}/poster crooked0 100 0.1"
        )
        page = daemon.scrape_until(
            lambda page: page.value(FAILURES, stage="provider", reason="malformed"), "a refusal"
        )
        assert page.value(COVERAGE, unit="crooked.service") == 0
        assert finish(poster) == 10
        assert "post_send is no function" in daemon.log()

    def test_a_library_on_fuse_is_refused(self, lab, daemon):
        lab.run(f"modprobe fuse; mkdir -p /run/fuse; bindfs {PROGRAMS} /run/fuse")
        poster = lab.start("POSTER_PACED=1 exec /run/fuse/poster fuse0 100 0.1")
        daemon.scrape_until(
            lambda page: page.value(FAILURES, stage="library", reason="unsupported"), "a refusal"
        )
        poster.wait_for_output("ready")
        assert finish(poster) == 10
        lab.run("umount --lazy /run/fuse")
        assert "is on a FUSE file system" in daemon.log()
        assert not traffic(settled(daemon), device="fuse0")

    def test_a_probe_that_the_kernel_refuses_is_tried_again_and_ends_the_coverage(
        self, lab, daemon
    ):
        before = failures(daemon.scrape(), stage="attach")
        unit = as_unit("refused.service")
        daemon.start_poster("sound0 10 600", unit).send_signal(signal.SIGUSR1)
        daemon.scrape_until(lambda page: page.value(COVERAGE, unit="refused.service") == 1, "all")
        # It gets its sibling's probe first, so only a part of its probes fail.
        lab.start(f"{unit} STANDIN_LOCKED=1 exec {PROGRAMS}/poster locked0 10 1")
        page = daemon.scrape_until(
            lambda page: failures(page, stage="attach") >= before + 2, "a retry"
        )
        assert page.value(COVERAGE, unit="refused.service") == 0

    def test_a_library_that_was_replaced_or_is_none_harms_nobody(self, lab, daemon):
        lab.run(f"cp -r {PROGRAMS} /run/replaced")
        poster = daemon.start_poster("replaced0 100 0.1", program="/run/replaced/poster")
        lab.run(f"cp --remove-destination {LIBRARIES}/libz.so.1 /run/replaced/libibverbs.so")
        impostor = lab.start("LD_PRELOAD=/run/replaced/libibverbs.so exec sleep 600")
        daemon.scrape_until(
            lambda page: page.value(FAILURES, stage="library", reason="malformed"), "a refusal"
        )
        impostor.kill()
        assert finish(poster) == 10
        page = settled(daemon)
        assert traffic(page, device="replaced0") == {("replaced0", "lid:7", "write"): (10, 40960)}
        assert page.value(FAILURES, stage="library", reason="malformed") == 1

    def test_a_process_with_five_copies_of_the_library_is_reported(self, lab, daemon):
        lab.run(f"for n in {{1..5}}; do cp {PROGRAMS}/libibverbs.so /run/libibverbs.so.$n; done")
        hoarder = lab.start('LD_PRELOAD="$(echo /run/libibverbs.so.?)" exec sleep 600')
        daemon.scrape_until(
            lambda page: page.value(FAILURES, stage="library", reason="limit"), "a refusal"
        )
        hoarder.kill()
        wait_until(lambda: "has over 4 copies of libibverbs" in daemon.log(), "the reason")

    def test_processes_that_end_at_once_are_counted_and_forgotten(self, lab, daemon):
        before = daemon.scrape().value("process_open_fds")
        daemon.process.send_signal(signal.SIGSTOP)
        lab.run(f"for i in 1 2 3 4 5; do {PROGRAMS}/poster || [ $? = 2 ]; done")
        daemon.process.send_signal(signal.SIGCONT)
        page = settled(daemon)
        assert page.value(FAILURES, stage="process", reason="missing") >= 5
        daemon.scrape_until(lambda page: page.value("process_open_fds") <= before, "descriptors")

    @pytest.mark.release  # when each one dies is left to chance
    def test_processes_that_are_killed_while_they_are_attached_leave_nothing(self, lab, daemon):
        before = settled(daemon)
        lab.run(
            f"""
            for life in $(seq 0.02 0.005 0.15); do
                timeout --foreground -s KILL "$life" {PROGRAMS}/poster brief0 1 1 || [ $? = 137 ]
            done
            """
        )
        assert faults(settled(daemon)) == faults(before), daemon.log()
        daemon.scrape_until(
            lambda page: page.value("fabric_flow_processes") == 0
            and page.value("process_open_fds") <= before.value("process_open_fds"),
            "their descriptors to go",
        )

    def test_a_process_that_found_the_ring_full_is_surveyed(self, lab, daemon, reconfigure):
        reconfigure(survey_interval="1s")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            lab.run(verbs_case("flood"))
            lab.start(as_unit("late.service") + verbs_case("hoard")).wait_for_output("connected")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        page = daemon.scrape_until(lambda page: traffic(page, unit="late.service"), "its writes")
        assert page.value(FAILURES, stage="events", reason="limit") > 0
        assert list(traffic(page, unit="late.service")) == [("rxe0", "unknown", "write")]

    def test_a_reused_pid_inherits_nothing(self, lab, daemon):
        first = daemon.start_poster("first0 100 0.1")
        daemon.process.send_signal(signal.SIGSTOP)
        finish(first)
        second = lab.start(
            f"""
            export POSTER_PACED=1
            # A new thread of the kernel can take the number first.
            until [ "$!" = {first.pid} ]; do
                wait
                echo {first.pid - 1} >/proc/sys/kernel/ns_last_pid
                [ $BASHPID = {first.pid} ] && exec {PROGRAMS}/poster second0 100 0.2 &
            done
            trap '' USR1
            echo "pid $!" && wait $!
            """
        )
        second.wait_for_output("ready")
        second.wait_for_output(f"pid {first.pid}\n")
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

    @pytest.mark.release  # a hit in which the emulator is held up costs all of the budget
    def test_at_the_default_budget_a_slow_process_is_exact(self, daemon, reconfigure):
        reconfigure(budget="1%")
        assert finish(daemon.start_poster("slow0 5 2")) == 10
        page = settled(daemon)
        assert traffic(page, device="slow0") == {("slow0", "lid:7", "write"): (10, 10 * 4096)}
        assert page.value(ESTIMATED, device="slow0") == 0

    def test_at_the_default_budget_a_fast_process_is_sampled(self, daemon, reconfigure):
        reconfigure(budget="1%")
        daemon.start_poster("fast0 20000 600", as_unit("fast.service")).send_signal(signal.SIGUSR1)
        page = daemon.scrape_until(
            lambda page: 0 < (page.value(COVERAGE, unit="fast.service") or 0) < 0.5, "sampling"
        )
        assert page.value("fabric_flow_overhead_ratio", unit="fast.service") > 0
        daemon.scrape_until(lambda page: page.value(ESTIMATED, device="fast0"), "an estimate")

    def test_a_queue_pair_with_many_peers_names_256_and_loses_no_bytes(self, lab, daemon):
        lab.run("ip route add local 198.18.0.0/23 dev e0")
        try:
            lab.run(as_unit("crowd.service") + once_probed(verbs_case("crowd")))
        finally:
            lab.run("ip route delete local 198.18.0.0/23 dev e0")
        sent = traffic(settled(daemon), unit="crowd.service")
        assert sent.pop(("rxe0", "other", "send")) == (44, 440)
        assert list(sent.values()) == [(1, 10)] * 256

    def test_ten_thousand_short_lived_queue_pairs_leave_nothing_behind(
        self, lab, daemon, reconfigure
    ):
        def churn(count):
            reconfigure()
            poster = daemon.start_poster(f"churn0 1000 {count / 1000}", "POSTER_CHURNS=1")
            assert finish(poster) == count
            sent = settled(daemon).select(MESSAGES, device="churn0")
            assert sum(sample.value for sample in sent) == count
            reconfigure(linger="1s")
            return daemon.scrape_until(lambda page: not page.select(BYTES), "the series to expire")

        # A failure that another test provoked stays on the page for a minute.
        daemon.scrape_until(lambda page: not page.select("fabric_collector_problems"), "no problem")
        # The probes see the stand-in's as they do Soft-RoCE's, which take minutes in the emulator.
        before, after = churn(1500), churn(10_000)
        assert after.names() == before.names()
        assert after.value("fabric_flow_queue_pairs") == 0 and daemon.records() == []
        memory = "process_resident_memory_bytes"
        assert after.value(memory) - before.value(memory) < 1 << 20


def assert_sigkill_leaves_no_probe(lab, daemon):
    poster = daemon.start_poster("killed0 100 0.1")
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


def test_processes_older_than_the_daemon_count_with_the_peers_that_the_kernel_knows(
    lab, programs, slow_link
):
    lab.start(exchange("ibv_rc_pingpong -g 1 -e -s 300 -n 100000 -N"))
    lab.start(rping(100_000))
    lab.start(f"exec {PROGRAMS}/static hoard")
    wait_until(lambda: lab.run("rdma resource show qp").count("RC state RTS") == 6, "connections")
    page = FlowsDaemon(lab).scrape_until(lambda page: len(page.select(BYTES)) == 7, "seven flows")
    assert set(traffic(page, command="rping")) == set(CASES["rping"][1])
    assert set(traffic(page, command="static")) == {("rxe0", "unknown", "write")}
    pings = traffic(page, command="ibv_rc_pingpong")
    assert set(pings) == {("rxe0", "unknown", "send"), ("rxe1", "unknown", "send")}
    assert all(size == messages * 300 > 0 for messages, size in pings.values())


def test_the_daemons_own_probes_are_no_flow_and_no_failure(lab):
    flags = ["--collectors=flows,probe", "--interval=300ms", "--set=flows.survey_interval=1s"]
    daemon = LabDaemon(lab, *flags, "--set=flows.commands=fabric*", f"--set=probe.allow={NEAR}")
    daemon.scrape_until(lambda page: page.select("fabric_probe_answers_total"), "its queue pairs")
    page = daemon.scrape_after_passes(7, "flows")  # one of them surveys, and later ones calibrate
    assert (page.value("fabric_flow_processes"), faults(page)) == (0, 0)


def test_full_tables_are_counted_or_fold_into_other_and_sigkill_leaves_no_probe(lab, programs):
    daemon = FlowsDaemon(lab, max_queue_pairs=1)
    lab.run(once_probed(verbs_case("chain")))
    assert traffic(settled(daemon)) == {
        ("rxe0", FAR, "write"): (3, 624),
        ("rxe0", FAR, "read"): (1, 5000),
        ("rxe0", "other", "atomic"): (1, 8),
    }
    wait_until(lambda: daemon.records() == [], "the flows to end")

    lab.run(once_probed(CASES["rc"][0]))
    page = settled(daemon)
    assert list(traffic(page, operation="send").values()) == [(30, 90_000)]
    assert page.value(FAILURES, stage="queue_pairs", reason="limit") >= 30
    assert "raise flows.max_queue_pairs" in daemon.log()
    assert_sigkill_leaves_no_probe(lab, daemon)


def test_perf_uprobes_count_the_same_and_sigkill_leaves_none(lab, programs):
    daemon = FlowsDaemon(lab, mechanism="perf")
    lab.run(once_probed(CASES["ud"][0]))
    assert traffic(settled(daemon)) == CASES["ud"][1]
    assert_sigkill_leaves_no_probe(lab, daemon)


@pytest.mark.release
def test_without_tracing_a_library_is_searched_for_and_a_failed_attach_tried_again(lab, programs):
    lab.write(
        "/run/untraceable",
        """
        LC_ALL=C sed s/uprobe_mmap/renamed_map/g /sys/kernel/btf/vmlinux >/run/vmlinux
        mount --bind /run/vmlinux /sys/kernel/btf/vmlinux
        # The first two are the daemon's probes on itself.
        exec strace -f --seccomp-bpf -o /dev/null -e perf_event_open \\
            -e inject=perf_event_open:error=ENOMEM:when=3 "$@"
        """,
    )
    # A search of every process takes too long under strace.
    settings = {"mechanism": "perf", "survey_interval": "1s", "commands": ["poster"]}
    daemon = FlowsDaemon(lab, "unshare -m sh -e /run/untraceable", **settings)
    assert finish(daemon.start_poster("found0 100 0.1")) == 10
    page = settled(daemon)
    assert traffic(page) == {("found0", "lid:7", "write"): (10, 40960)}
    assert page.value(FAILURES, stage="attach", reason="limit") == 1
    assert "libraries are found only each flows.survey_interval" in daemon.log()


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
    if OLD_KERNEL:
        wait_until(lambda: "for perf uprobes CAP_SYS_ADMIN" in service.log(), "the cure")
        systemd_lab.run(r"sed -i -E 's/^#(\w)/\1/' /etc/systemd/system/fabricscope.service.d/*")
        systemd_lab.run("systemctl daemon-reload; systemctl restart fabricscope")
        service.wait_until_ready()
    service.scrape_until(
        lambda page: page.value("fabric_collector_up", collector="flows"), "the probes to load"
    )
    systemd_lab.run("chmod 666 /dev/infiniband/*")
    install_patient(systemd_lab)
    script = exchange("ibv_rc_pingpong -g 1 -e -s 3000 -n 30", server=ANOTHER_USER)
    systemd_lab.run(once_probed(script))
    page = settled(service)
    assert traffic(page, user="4711") == {("rxe1", NEAR, "send"): (30, 90_000)}
    assert not page.select(FAILURES, reason="denied")
