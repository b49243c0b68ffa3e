"""`fabricscope drops` on a daemon that takes in sFlow. Prometheus and the other nodes' daemons are
stand-ins here, so that each case can be set up; tests/lab/test_drops.py has the real ones.
"""

import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from harness import fabricscope, get
from lab import free_port
from sflow_datagrams import (
    ACL,
    WRITE_ONLY,
    Agent,
    bth,
    counters,
    drop,
    flow,
    header,
    host_name,
    port_counters,
    port_name,
    roce,
)

OWNER = ["namespace", "pod", "container", "workload", "slurm_job", "user", "unit", "command"]
A, B = "10.1.0.1", "10.1.0.2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"records": self.server.tenures})

    def do_POST(self):
        at = float(parse_qs(self.rfile.read(int(self.headers["Content-Length"])))[b"time"][0])
        result = [
            {"metric": labels, "value": [at, "1"]}
            for labels, until in self.server.claims
            if at < until
        ]
        self.answer({"status": "success", "data": {"resultType": "vector", "result": result}})

    def answer(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


class Cluster(ThreadingHTTPServer):
    """Prometheus, and every node's daemon. A node's one device has the node's name."""

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), Handler)
        self.claims, self.tenures, self.daemon = [], [], daemon
        self.instance = f"127.0.0.1:{self.server_port}"
        self.leaf = Agent(int(daemon.wait_for_log(r"sflow: listening on \S+:(\d+)")[1]))
        self.leaf.send(
            counters(1, host_name("leaf3"), source_type=2),
            counters(2, port_counters(2), port_name("Ethernet12")),
        )
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def claim(self, address, node, use, until=float("inf"), **labels):
        usual = {"address": address, "node": node, "device": node, "instance": self.instance}
        self.claims.append((usual | {"use": use} | labels, until))

    def hold(self, node, pod, number, peer, ago=(300, None)):
        start, end = (None if seconds is None else time.time() - seconds for seconds in ago)
        self.tenures.append(
            dict.fromkeys(OWNER)
            | {"device": node, "namespace": "team-a", "pod": pod}
            | {"queue_pair": number, "peer_queue_pair": peer}
            | {"from_timestamp_seconds": start, "until_timestamp_seconds": end}
        )

    def lose(self, *samples):
        self.leaf.send(*(samples or [drop(header(roce(A, B, bth(WRITE_ONLY, 17))))] * 3))
        self.daemon.scrape_fresh("sflow")

    def drops(self, *flags):
        urls = ["--url", self.daemon.url, "--prometheus", f"http://{self.instance}"]
        return fabricscope("drops", *urls, *flags)

    def lines(self, *flags):
        return [line.split("  ")[-1] for line in self.drops(*flags).stdout.splitlines()]

    def ends(self):
        (line,) = self.lines()
        return line.split(": ")[1].split(", ")[0]


@pytest.fixture
def cluster(start_daemon, tmp_path):
    flags = ["--sysfs", tmp_path, "--interval=20ms", "--collectors=rdma"]
    with Cluster(start_daemon(*flags, "--sflow-listen=127.0.0.1:0")) as server:
        yield server
        server.shutdown()


def test_the_recording_rules():
    done = subprocess.run(
        ["promtool", "test", "rules", Path(__file__).with_name("owners_rules.yml")],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_drop_is_one_sentence_and_the_filters_pick_among_them(cluster):
    cluster.claim(A, "gpu01", "own", namespace="team-a", pod="worker-7", workload="Job/llama")
    cluster.claim(B, "gpu02", "sole", slurm_job="4711", user="ada", pod="the-daemons-own")
    cluster.lose()
    cluster.lose(flow(header(roce("10.9.9.9", "10.9.9.8")), reason=ACL, rate=400, ports=(2, 0)))
    full = "leaf3 Ethernet12, no_buffer_space: team-a/worker-7 → job 4711 on gpu02, RDMA write"
    full += ", 3 times"
    denied = "leaf3 Ethernet12, acl: 10.9.9.9 → 10.9.9.8, RDMA write, once in samples of 1 in 400"
    assert cluster.lines() == cluster.lines("--switch=leaf*") == [full, denied]
    assert cluster.lines("--reason=acl") == [denied]
    assert cluster.lines("--limit=1") == [full, "and 1 more; --limit 0 shows all"]
    owners = "pod=worker-7 pod=team-a/* workload=llama workload=team-a/llama slurm-job=4711"
    for flag in [*owners.split(), "node=gpu02"]:
        assert cluster.lines(f"--{flag}") == [full]
    for flag in "pod=the-daemons-own pod=team-b/worker-7 switch=spine1 since=1ms".split():
        assert cluster.lines(f"--{flag}")[0].startswith("No such drops.")

    alone = fabricscope("drops", "--url", cluster.daemon.url).stdout
    assert f"no_buffer_space: {A} → {B}, RDMA write, 3 times" in alone
    (record,) = json.loads(cluster.drops("--json", "--pod=worker-7").stdout)["records"]
    assert (record["count"], record["queue_pair"], record["origin"]) == (3, 17, "notified")
    assert record["source"]["workload"] == "Job/llama"
    assert record["destination"]["attribution"] == "sole"


def test_on_shared_adapters_the_queue_pair_tells_both_ends_or_is_called_ambiguous(cluster):
    cluster.claim(A, "gpu01", "shared")
    cluster.claim(B, "gpu02", "shared")
    cluster.lose()
    cluster.hold("gpu02", "earlier", 17, 30, ago=(300, 100))
    cluster.hold("gpu02", "later", 17, 30, ago=(-100, None))
    cluster.hold("gpu03", "elsewhere", 17, 30)
    assert cluster.ends() == "gpu01 (shared adapter) → gpu02 (shared adapter)"

    cluster.hold("gpu01", "sender", 30, 17)
    cluster.hold("gpu01", "talks-to-another-node", 31, 17)
    assert cluster.ends().startswith("ambiguous (team-a/sender or team-a/talks-to-another-node)")
    cluster.hold("gpu02", "receiver", 17, 30)
    assert cluster.ends() == "team-a/sender → team-a/receiver"

    cluster.hold("gpu02", "successor", 17, 32, ago=(60, None))
    assert cluster.ends() == "team-a/sender → ambiguous (team-a/receiver or team-a/successor)"
    (record,) = json.loads(cluster.drops("--json", "--pod=successor").stdout)["records"]
    assert record["destination"]["pod"] is None and len(record["destination"]["candidates"]) == 2


def test_a_job_between_two_scrapes_is_not_taken_for_the_adapters_sole_user(cluster):
    cluster.claim(A, "gpu01", "sole", namespace="team-a", pod="sender")
    cluster.claim(B, "gpu02", "sole", namespace="team-a", pod="bystander")
    cluster.lose()
    cluster.hold("gpu01", "sender", 30, 17)
    cluster.hold("gpu02", "short-lived", 17, 30)
    assert cluster.ends() == "team-a/sender → team-a/short-lived"
    (record,) = json.loads(cluster.drops("--json").stdout)["records"]
    assert record["source"]["attribution"] == "sole"
    assert record["destination"]["attribution"] == "queue_pair"


def test_an_address_goes_to_whoever_had_it_then_and_on_two_nodes_it_is_ambiguous(cluster):
    before = time.time()
    cluster.lose()
    cluster.claim(A, "gpu01", "sole", until=before - 60, namespace="team-a", pod="long-gone")
    cluster.claim(A, "gpu01", "sole", until=time.time(), namespace="team-a", pod="just-died")
    cluster.claim(A, "gpu01", "idle")
    cluster.claim(B, "gpu02", "idle")
    cluster.claim(B, "gpu03", "own", namespace="team-a", pod="evil\x1b[2J")
    assert cluster.ends().startswith("team-a/just-died → ambiguous (gpu02 or team-a/evil")
    assert "\x1b" not in cluster.drops().stdout


def test_a_daemon_that_does_not_answer_costs_only_its_own_detail(cluster):
    cluster.claim(A, "gpu01", "own", namespace="team-a", pod="sender")
    cluster.claim(B, "gpu02", "shared", instance=f"127.0.0.1:{free_port()}")
    cluster.lose()
    assert cluster.ends() == "team-a/sender → gpu02 (shared adapter)"
    assert "cannot connect; who held its queue pairs is not known" in cluster.drops().stderr


def test_an_instance_without_a_port_is_asked_at_the_port_of_the_first_daemon(cluster):
    # No host has such a name, so the warning shows the URL and nothing is connected to.
    cluster.claim(B, "gpu02", "shared", instance="no/host")
    cluster.lose()
    assert f'"http://no/host:{cluster.daemon.url.split(":")[-1]}"' in cluster.drops().stderr


def test_a_filter_that_may_have_missed_its_pod_says_so(cluster):
    cluster.lose()
    assert "knows none of these addresses" in cluster.drops("--pod=victim").stderr
    cluster.claim(B, "gpu02", "shared")
    assert "left out 1 record of a shared adapter" in cluster.drops("--pod=victim").stderr
    assert cluster.drops().stderr == cluster.drops("--pod=victim", "--node=gpu03").stderr == ""
    cluster.hold("gpu02", "another", 17, 30)
    assert cluster.drops("--pod=victim").stderr == ""


def test_a_storm_that_outruns_the_daemons_memory_is_not_taken_for_the_whole(cluster):
    def problems(*flags):
        shown = fabricscope("drops", "--url", cluster.daemon.url, "--json", *flags)
        return json.loads(shown.stdout)["problems"]

    storm = [drop(header(roce(A, B, bth(WRITE_ONLY, number, rest=b"")))) for number in range(4200)]
    for start in range(0, len(storm), 420):
        assert start != 3780 or problems() == []
        cluster.lose(*storm[start : start + 420])
    (problem,) = problems()
    assert problem["reason"] == "limit"
    assert problem["message"].startswith("the daemon's 4096 records of RoCE drops reach back only")
    assert problems("--since=1ms") == []


def test_a_packet_cut_before_its_roce_header_is_roce_as_in_the_metrics(cluster):
    cut = roce(A, B)[:42]
    cluster.lose(drop(header(cut)), drop(header(cut[:34] + b"\xc1\x01" + cut[36:])))
    assert cluster.lines() == [f"leaf3 Ethernet12, no_buffer_space: {A} → {B}, RoCE, 2 times"]
    (record,) = json.loads(cluster.drops("--json").stdout)["records"]
    assert (record["protocol"], record["queue_pair"]) == ("roce", None)
    assert cluster.daemon.scrape().value("fabric_switch_flow_drops_total") == 2


def test_the_api_picks_records_by_their_fields(cluster):
    cluster.lose(*(drop(header(roce(A, B, bth(WRITE_ONLY, number)))) for number in (1, 2, 3)))

    def picked(query):
        reply = json.loads(get(f"{cluster.daemon.url}/api/v1/drops?{query}").body)
        assert {source["collector"] for source in reply["sources"]} == {"drops", "sflow"}
        return [record["queue_pair"] for record in reply["records"]]

    assert picked("") == [1, 2, 3]
    assert picked("queue_pair=1&queue_pair=3&switch=leaf3") == [1, 3]
    assert picked("queue_pair=1&switch=leaf4") == picked("no_such_field=1") == []


def test_mistakes_are_named_and_silence_is_not_taken_for_health(cluster, start_daemon, tmp_path):
    def refusal(*flags, status):
        return fabricscope("drops", *flags, status=status).stderr

    ours = ["--url", cluster.daemon.url]
    assert 'did you mean "no_buffer_space"' in refusal(*ours, "--reason=no_bufer_space", status=2)
    assert "--prometheus" in refusal(*ours, "--pod=worker-7", status=2)
    assert "not a list of drops" in refusal("--url", f"http://{cluster.instance}", status=1)
    deaf = start_daemon("--sysfs", tmp_path, "--collectors=rdma")
    assert "nothing listens for drops" in refusal("--url", deaf.url, status=1)
    assert cluster.drops().stdout == "No drops.\n"
    cluster.lose()
    nobody = f"http://127.0.0.1:{free_port()}"
    assert "cannot connect" in refusal(*ours, "--prometheus", nobody, status=1)
