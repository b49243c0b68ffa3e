"""`fabricscope top` as a client. What it shows of real traffic is in tests/lab/test_flows.py."""

import http.server
import json
import socket
import subprocess
import threading

import pytest

from harness import BINARY, fabricscope, get

FLOW = {
    **dict.fromkeys(["namespace", "pod", "slurm_job", "unit", "command", "peer_queue_pair"]),
    **{"pid": 7, "device": "mlx5_0", "queue_pair": 17, "transport": "rc", "operation": "write"},
    **{"peer": "192.0.2.2", "bytes": 5000, "messages": 5, "estimated": False, "coverage": 1},
    **{"bytes_per_second": 0, "messages_per_second": 0, "closed": False},
    "last_active_timestamp_seconds": 100,
}


@pytest.fixture
def serve():
    """serve(body) gives the URL of a server that always answers with it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.body.encode())

    def answer_with(body):
        server.body = body
        return f"http://127.0.0.1:{server.server_port}"

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield answer_with
        server.shutdown()


def reply(*flows, state="up", problems=()):
    problems = [{"reason": "denied", "message": message} for message in problems]
    source = {"collector": "flows", "state": state, "problems": problems}
    return json.dumps({"sources": [source], "records": flows})


def test_the_busiest_flow_is_first_an_estimate_is_marked_and_a_stalled_one_stands_out(serve):
    busy = {"namespace": "ml", "pod": "a", "bytes_per_second": 5e9, "messages_per_second": 2e4}
    busy |= {"estimated": True, "coverage": 0.12, "last_active_timestamp_seconds": 142}
    url = serve(reply(FLOW | {"command": "x\x1b[2J"}, FLOW | busy))
    text = fabricscope("top", "--url", url).stdout
    _, first, second = text.splitlines()
    assert first.split() == "ml/a 7 mlx5_0 17 rc 192.0.2.2 write ~40G ~20k ~5k ~5 12% -".split()
    assert second.endswith("idle, 42s behind") and "\x1b" not in text
    assert "and 1 more" in fabricscope("top", "--url", url, "--limit", 1).stdout


def test_watching_prints_one_json_object_a_line(serve):
    command = [BINARY, "top", "--url", serve(reply(FLOW)), "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as top:
        lines = [top.stdout.readline() for _ in range(2)]
        top.terminate()
    assert [json.loads(line)["records"] for line in lines] == [[FLOW], [FLOW]]


@pytest.mark.parametrize(
    "body, words",
    [
        ("<html>", "not a list of flows"),
        (reply({"device": 1}), "not a list of flows"),
        (reply(state="failed", problems=["it needs CAP_BPF"]), "it needs CAP_BPF"),
    ],
)
def test_a_reply_without_flows_is_explained(serve, body, words):
    assert words in fabricscope("top", "--url", serve(body), status=1).stderr


def test_a_bad_url_and_a_daemon_that_is_not_there_are_named():
    assert "is not http://" in fabricscope("top", "--url", "node7", status=2).stderr
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "start `fabricscope run`" in fabricscope("top", "--url", url, status=1).stderr


def test_it_passes_tls_and_a_token_to_learn_that_flows_is_off_by_default(start_daemon, tmp_path):
    pem, key, token = (tmp_path / name for name in ("self.pem", "self.key", "token"))
    token.write_text("0123456789abcdef0123\n")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=self"
    make += f" -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {pem}"
    subprocess.run(make.split(), check=True, capture_output=True)
    files = {"tls_certificate": pem, "tls_key": key, "client_ca": pem, "bearer_token": token}
    flags = [f"--set=http.{name}_file={path}" for name, path in files.items()]
    url = start_daemon("--sysfs", tmp_path, *flags, ready=False).url

    def complaint(*more):
        identity = ["--cert-file", pem, "--key-file", key]
        return fabricscope("top", "--url", url, *identity, *more, status=1).stderr

    assert "does not vouch" in complaint()
    assert "--token-file" in complaint("--ca-file", pem)
    assert "collectors: [default, flows]" in complaint("--ca-file", pem, "--token-file", token)


def test_the_api_knows_only_collectors(start_daemon, tmp_path):
    url = start_daemon("--sysfs", tmp_path).url
    assert get(f"{url}/api/v1/flow").status == 404
    assert json.loads(get(f"{url}/api/v1/flows").body)["sources"][0]["state"] == "off"
