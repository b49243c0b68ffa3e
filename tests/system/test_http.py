"""The port, as Prometheus, curl and less polite clients meet it."""

import gzip
import os
import resource
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress

import pytest

from harness import fabricscope, get, make_node
from lab import wait_until
from page import Page


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return make_node(tmp_path_factory.mktemp("sys"), adapters=8, vfs=16)


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """NAME.pem and NAME.key for two authorities, the server, a client and a stranger."""
    folder = tmp_path_factory.mktemp("pki")
    signers = {"ca": None, "other": None, "server": "ca", "client": "ca", "stranger": "other"}
    for name, signer in signers.items():
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if signer:
            command += f" -CA {signer}.pem -CAkey {signer}.key -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def tls_flags(pki, certificate="server.pem", key="server.key"):
    return [
        f"--set=http.tls_certificate_file={pki / certificate}",
        f"--set=http.tls_key_file={pki / key}",
    ]


def tls_client(pki, name=None):
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    if name:
        context.load_cert_chain(pki / f"{name}.pem", pki / f"{name}.key")
    return context


def connect(daemon, first_words=b""):
    client = socket.create_connection(("127.0.0.1", daemon.port), timeout=30)
    client.sendall(first_words)
    return client


def rdma_series(body):
    return [s for s in Page(body.decode()).samples if s.name.startswith("fabric_rdma_")]


def test_each_format_and_encoding_holds_the_same_series(start_daemon, tree):
    url = start_daemon("--sysfs", tree, "--interval", "1h").url + "/metrics"
    plain = get(url)
    assert plain.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert len(rdma_series(plain.body)) > 6800

    packed = get(url, {"Accept-Encoding": "gzip", "Accept": "application/openmetrics-text"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert packed.headers["Content-Type"].startswith("application/openmetrics-text; version=1.0.0")
    assert len(packed.body) < len(plain.body) / 5
    assert gzip.decompress(packed.body).endswith(b"\n# EOF\n")
    assert rdma_series(gzip.decompress(packed.body)) == rdma_series(plain.body)


def test_its_own_cost_agrees_with_the_kernel(start_daemon, tree):
    daemon = start_daemon("--sysfs", tree, "--interval", "1h")
    page = daemon.scrape()
    with open(f"/proc/{daemon.process.pid}/status") as file:
        status = {line.split(":")[0]: line.split()[1:] for line in file}
    assert page.value("process_threads") == int(status["Threads"][0])
    assert 0.5 < page.value("process_resident_memory_bytes") / int(status["VmRSS"][0]) / 1024 < 1.1
    assert page.value("process_open_fds") <= 2000 + 50  # rdma.kept_descriptors
    version = page.one("fabric_build_info").labels["version"]
    assert fabricscope("--version").stdout == f"fabricscope {version}\n"


@pytest.mark.parametrize(
    "request_text, status",
    [
        (b"HEAD /metrics HTTP/1.1\r\n\r\n", 200),
        (b"GET /metrics?x=1 HTTP/1.0\r\nRange: bytes=0-1,0-1\r\n\r\n", 200),
        (b"GET /nothing HTTP/1.1\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\nbody", 405),
        (b"\x00\xff garbage\r\n\r\n", 400),
    ],
)
def test_an_unusual_request_gets_its_status(start_daemon, tmp_path, request_text, status):
    daemon = start_daemon("--sysfs", tmp_path)
    with connect(daemon, request_text) as client:
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 %d " % status)
    assert daemon.scrape().value("fabric_http_requests_total", code=status) >= 1


def test_idle_dribbling_and_deaf_clients_do_not_starve_a_scrape(start_daemon, tree):
    # With this deadline, a scrape that waited for any of them would fail by its own.
    daemon = start_daemon("--sysfs", tree, "--set", "http.timeout=5m")
    threads = daemon.scrape().value("process_threads")
    with ExitStack() as clients:
        for words in [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\n\r\n"] * 100:
            clients.enter_context(connect(daemon, words))
        page = daemon.scrape()
    assert page.value("process_threads") == threads
    # That page may have been begun before the last of them were taken in.
    assert daemon.scrape().value("fabric_http_connections_cut_total", reason="connection_limit") > 0


def test_an_idle_client_is_closed_at_the_deadline(start_daemon, tmp_path, pki):
    flags = ["--sysfs", tmp_path, "--set", "http.timeout=200ms", *tls_flags(pki)]
    with connect(start_daemon(*flags, ready=False), b"\x16\x03") as client:
        assert client.recv(1) == b""


def test_a_second_daemon_on_the_port_fails_clearly(start_daemon, tmp_path):
    address = f"127.0.0.1:{start_daemon('--sysfs', tmp_path).port}"
    refusal = fabricscope("run", "--sysfs", tmp_path, "--listen", address, status=1).stderr
    assert f"cannot listen on {address}: address already in use" in refusal


def test_a_token_is_compared_as_it_was_sent(start_daemon, tmp_path):
    (tmp_path / "token").write_text("100%41secret\n")
    url = start_daemon("--sysfs", tmp_path, f"--set=http.bearer_token_file={tmp_path}/token").url
    for token, status in ("100%41secret", 200), ("100%2541secret", 401), ("100Asecret", 401):
        assert get(f"{url}/metrics", {"Authorization": f"Bearer {token}"}).status == status


def test_a_bearer_token_guards_the_metrics_and_can_be_rotated(start_daemon, tmp_path):
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbffirst-secret\r\n")
    daemon = start_daemon("--sysfs", tmp_path, "--set", f"http.bearer_token_file={token}")

    def status(authorization):
        return get(f"{daemon.url}/metrics", {"Authorization": authorization}).status

    assert get(f"{daemon.url}/metrics").headers["WWW-Authenticate"] == "Bearer"
    assert [status(wrong) for wrong in ("", "Bearer ", "Bearer first", "first-secret")] == [401] * 4
    assert status("bearer first-secret") == 200

    token.write_text("second-secret\n")
    daemon.reload()
    assert (status("Bearer first-secret"), status("Bearer second-secret")) == (401, 200)
    token.write_text("\n")
    assert "is empty" in daemon.reload()
    assert (status("Bearer "), status("Bearer second-secret")) == (401, 200)
    assert "secret" not in daemon.log()


def test_tls_serves_a_large_page_to_the_right_clients_only(start_daemon, tree, pki):
    flags = [*tls_flags(pki), "--set", f"http.client_ca_file={pki}/ca.pem"]
    daemon = start_daemon("--sysfs", tree, *flags, ready=False)
    url, trusted = f"{daemon.url}/metrics", tls_client(pki, "client")
    for context in tls_client(pki), tls_client(pki, "stranger"):
        with pytest.raises(OSError):
            get(url, tls=context)
    with pytest.raises(OSError):
        get(url.replace("https", "http"))

    wait_until(lambda: get(f"{daemon.url}/readyz", tls=trusted).status == 200, "the first pass")

    def counted():  # which a refusal is only after its client has heard of it
        page = Page(get(url, tls=trusted).body.decode())
        return page.value("fabric_http_connections_cut_total", reason="tls") == 3 and page

    assert len(wait_until(counted, "three refusals").select("fabric_rdma_port_state")) == 136


@pytest.mark.parametrize(
    "certificate, key, complaint",
    [
        ("server.pem", "client.key", "client.key: is not the certificate's unencrypted PEM key"),
        ("server.key", "server.key", "server.key: is not a PEM certificate"),
        ("absent.pem", "server.key", "absent.pem: no such file or directory"),
    ],
)
def test_unusable_tls_files_are_named(pki, certificate, key, complaint):
    flags = tls_flags(pki, certificate, key)
    assert complaint in fabricscope("run", "--check-config", *flags, status=2).stderr


def test_a_scrape_is_answered_under_a_limit_that_is_below_all_collectors_files(start_daemon, tree):
    daemon = start_daemon("--sysfs", tree, "--interval=1h")
    folder = f"/proc/{daemon.process.pid}/fd"
    kinds = [os.readlink(f"{folder}/{number}") for number in range(9)]
    assert kinds[5:] == ["anon_inode:[eventpoll]"] * 4, "the spares follow the signals and the bell"
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (9, 9))
    assert [daemon.scrape().value("process_max_fds") for _ in range(10)] == [9] * 10


def test_a_scrape_is_answered_when_descriptors_have_run_out(start_daemon, tree):
    daemon = start_daemon("--sysfs", tree, "--interval=1h", "--set=http.timeout=5m")
    limit = max(map(int, os.listdir(f"/proc/{daemon.process.pid}/fd"))) + 1
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
    with ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(connect(daemon))
        page = daemon.scrape()
    assert page.value("process_max_fds") == limit
    assert page.value("fabric_http_connections_cut_total", reason="connection_limit") > 0


def test_spare_descriptors_keep_their_numbers_through_a_shortage(start_daemon, tree):
    daemon = start_daemon("--sysfs", tree, "--interval=1h", "--set=http.timeout=5m")
    pid = daemon.process.pid

    def pollers():
        """The spares are among them."""
        found = set()
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                if "eventpoll" in os.readlink(f"/proc/{pid}/fd/{name}"):
                    found.add(int(name))
        return found

    before, usual = pollers(), resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (max(before) + 1, usual[1]))
    with ExitStack() as idle:
        while len(pollers()) == len(before):
            idle.enter_context(connect(daemon))
            daemon.scrape()
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
        daemon.scrape()
    wait_until(lambda: pollers() == before, "each spare to be back in its place")
