"""`why` with a Prometheus that is hard to reach or answers badly, and with what people type."""

import json
import re
import ssl
import threading
import urllib.parse
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from api_server import make_certificate
from harness import REPOSITORY, fabricscope, get
from history import Archive
from lab import free_port
from why_fabric import LENGTH, Fabric

END = 1_740_832_200  # 2025-03-01T12:30:00Z


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    Fabric().write(folder, END - LENGTH)
    with Archive(folder, "--web.route-prefix=/prom") as archive:
        yield archive.url + "/prom"


def why(url, *flags, status=0, at=END):
    return fabricscope(
        "why", "--prometheus", url, "--workload=llama", "--at", at, *flags, status=status
    )


@contextmanager
def serving(answer, tls=None):
    """`answer` makes a status and a body of a request's headers and form."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, body = answer(self.headers, form)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 32

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def passed_on(prometheus, form):
    return 200, get(f"{prometheus}/api/v1/query?{form}").body


def test_a_path_prefix_is_used_and_its_lack_is_explained(prometheus):
    assert "CLEAN" in why(prometheus + "/").stdout
    assert "give the URL under which" in why(prometheus.removesuffix("/prom"), status=3).stderr
    assert "cannot connect" in why(f"http://127.0.0.1:{free_port()}", status=3).stderr


def test_a_token_and_tls_are_asked_for_and_then_work(prometheus, tmp_path):
    make_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.crt", tmp_path / "server.key")
    (tmp_path / "token").write_text("sesame\n")

    def guard(headers, form):
        is_known = headers["Authorization"] == "Bearer sesame"
        return passed_on(prometheus, form) if is_known else (401, b"")

    with serving(guard, tls) as url:
        assert "--prometheus-ca-file" in why(url, status=3).stderr
        trust = f"--prometheus-ca-file={tmp_path}/ca.crt"
        assert "--prometheus-token-file" in why(url, trust, status=3).stderr
        why(url, trust, f"--prometheus-token-file={tmp_path}/token")


@pytest.mark.parametrize(
    "status, change, said",
    [
        (
            422,
            lambda _: b'{"status":"error","error":"too many samples\\u001b[2J"}',
            "samples\\x1b[2J",
        ),
        (
            200,
            lambda body: body[:-1] + b',"warnings":["store 2 is away"]}',
            "partial: store 2 is away",
        ),
        (200, lambda body: body[:-9], "cut off"),
    ],
)
@pytest.mark.parametrize("query", ["rate(fabric_link_crc_errors_total", "__name__"])
def test_with_a_refused_or_partial_answer_nothing_is_called_clean(
    prometheus, status, change, said, query
):
    def meddle(_, form):
        body = passed_on(prometheus, form)[1]
        return (status, change(body)) if query in urllib.parse.unquote_plus(form) else (200, body)

    with serving(meddle) as url:
        answer = json.loads(why(url, "--json", status=3).stdout)
    assert answer["cause"] == "unknown" and said in answer["warnings"][0]


def test_a_prometheus_whose_clock_is_off_sets_the_time_and_gets_a_warning(prometheus):
    with serving(lambda _, form: passed_on(prometheus, form + f"&time={END}")) as url:
        answer = json.loads(why(url, "--json", at="now").stdout)
    assert answer["until_timestamp_seconds"] == END
    assert "Clock skew: this machine is" in answer["warnings"][0]


@pytest.mark.parametrize(
    "at, since",
    [
        ("2025-03-01T12:30:00Z", "5m"),
        ("2025-03-01T14:30:00.000+02:00", "2025-03-01T12:25:00z"),
        ("2025-03-01 12:30 UTC", "5 minutes ago"),
        ("2025-03-01 07:30", "4m60s"),
        (END * 1000, END - 300),
    ],
)
def test_times_are_read_as_people_type_them(prometheus, monkeypatch, at, since):
    monkeypatch.setenv("TZ", "EST5")
    answer = json.loads(why(prometheus, "--json", "--since", since, at=at).stdout)
    assert (answer["from_timestamp_seconds"], answer["until_timestamp_seconds"]) == (END - 300, END)


@pytest.mark.parametrize(
    "at, flag, said",
    [
        ("01/03/2025", "--json", '--at: "01/03/2025" is not a time such as'),
        ("2025-02-30", "--json", "is not a time"),
        ("2999-01-01", "--json", "is still to come"),
        (END, "--since=10", "needs a unit, as in 10s or 10m"),
        (END, "--since=2025-03-02", "before the end"),
        (END, "--node=n1", "give one of --workload, --pod, --slurm-job and --node"),
        (END, "--pod=", "--pod"),
    ],
)
def test_a_mistake_in_the_flags_is_named(prometheus, at, flag, said):
    assert said in why(prometheus, flag, at=at, status=3).stderr


@pytest.mark.parametrize(
    "text, said",
    [
        ("presets: [sonik]", 'line 1: .*did you mean "sonic"'),
        ("serie:\n  step_seconds: x", 'line 1: .*did you mean "series"'),
        ("series:\n  step_second: x", 'line 2: .*did you mean "step_seconds"'),
        ("series:\n  step_seconds: x{a='b'}", "line 2: .*put label values under `match`"),
        ("series:\n  step_seconds: {scale: 2}", "line 2: step_seconds needs a `metric`"),
        ("series:\n  step_seconds:\n    metric: x\n    scale: 0,001", "line 4: the scale"),
        ("series:\n  step_seconds:\n    metric: x\n    scale:", "line 4: the scale"),
        ("series:\n  gpu_celsius: {metric: x, labels: {node: a-b}}", "is not the name of a label"),
        ("series:\n  gpu_celsius: x\n  gpu_celsius: y", "line 3: .*twice"),
        ("- step_seconds", "line 1: expected keys"),
    ],
)
def test_a_mistake_in_the_name_map_has_its_line(prometheus, tmp_path, text, said):
    (tmp_path / "names.yaml").write_text(text + "\n")
    error = why(prometheus, f"--name-map={tmp_path}/names.yaml", status=3).stderr
    assert "names.yaml" in error and re.search(said, error), error


GNMIC_PAGE = """
COUNTERS_Ethernet_Ethernet8_SAI_PORT_STAT_PFC_3_RX_PKTS{source="a"} 1
COUNTERS_Ethernet_Ethernet8_SAI_PORT_STAT_PFC_0_RX_PKTS{source="a"} 0
COUNTERS_Ethernet_Ethernet8_SAI_PORT_STAT_IF_IN_UCAST_PKTS{source="a"} 0
COUNTERS_Ethernet_Ethernet1_2_SAI_PORT_STAT_IF_OUT_DISCARDS{source="a"} 2
COUNTERS_Ethernet_Queues_Ethernet1_2_4_periodic_SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES{source="a"} 3
COUNTERS_Ethernet_Pfcwd_etp5_3_PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED{source="a"} 4
openconfig_interfaces_interfaces_interface_state_counters_in_errors{interface_name="et_1"} 5
interfaces_interface_state_counters_in_octets{interface_name="et_1"} 0
"""


def test_the_shipped_scrape_job_gives_gnmics_series_the_presets_names(tmp_path):
    with serving(lambda *_: (200, GNMIC_PAGE.encode())) as url:
        job = (REPOSITORY / "config/gnmic/scrape.yml").read_text().replace(": 15s", ": 1s")
        with Archive(tmp_path, "--web.enable-lifecycle") as prometheus:
            (tmp_path / "prometheus.yml").write_text(job.replace("localhost:9804", url[7:]))
            assert get(f"{prometheus.url}/-/reload", method="POST").status == 200
            found = prometheus.wait_for('{interface_name!=""}')
    assert sorted((s.value, s.name, s.labels["interface_name"]) for s in found) == [
        (1, "SAI_PORT_STAT_PFC_RX_PKTS", "Ethernet8"),
        (2, "SAI_PORT_STAT_IF_OUT_DISCARDS", "Ethernet1/2"),
        (3, "SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES", "Ethernet1/2"),
        (4, "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED", "etp5"),
        (5, "interfaces_interface_state_counters_in_errors", "et_1"),
    ]
