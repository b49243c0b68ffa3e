"""What every client has in common: whom it trusts, and what it says of a server that misbehaves."""

import json
import os
import re
import shutil
import socket
import ssl
import struct
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest

from harness import BINARY, REPOSITORY, fabricscope
from lab import PATIENCE

MAP = REPOSITORY / "tests/system/topology/version-1.map"
REFUSAL = b"HTTP/1.1 418 I'm a teapot\r\nContent-Length: 0\r\n\r\n"


def certify(folder, name, signer=None, common_name=None, names=None):
    """NAME.pem and NAME.key."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN={common_name or name} -keyout {name}.key -out {name}.pem"
    if signer:
        command += f" -CA {signer}.pem -CAkey {signer}.key"
    if names:
        command += f" -addext subjectAltName={names}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


def tls_server(folder, names="IP:127.0.0.1", common_name=None):
    """Signed by the folder's new ca.pem."""
    certify(folder, "ca")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    pem = certify(folder, "server", "ca", common_name, names)
    context.load_cert_chain(pem, folder / "server.key")
    return context


@pytest.fixture
def serve():
    """The port of a server for one request. With no reply it resets the connection."""

    def answer(listener, reply, tls):
        with suppress(OSError), ExitStack() as cleanup:
            client = cleanup.enter_context(listener.accept()[0])
            if tls:
                client = cleanup.enter_context(tls.wrap_socket(client, server_side=True))
            client.recv(65536)
            if reply is None:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            client.sendall(reply)
            while client.recv(65536):
                pass

    def serve(reply=REFUSAL, tls=None):
        listener = listeners.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=answer, args=[listener, reply, tls], daemon=True).start()
        return listener.getsockname()[1]

    with ExitStack() as listeners:
        yield serve


def answered(serve, content, status=200):
    body = content if isinstance(content, str) else json.dumps(content)
    reply = f"HTTP/1.1 {status} Said\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    return f"http://127.0.0.1:{serve(reply.encode())}"


def drops_with(**fields):
    drops = json.loads((REPOSITORY / "tests/fuzz/samples/drops.json").read_text())
    drops["records"][0].update(fields)
    return drops


def complaint(url, *flags):
    """Of a command that leaves SIGPIPE as it is."""
    done = fabricscope("check", "--url", url, *flags, status=3)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "host, names, common_name, said",
    [
        ("127.0.0.1", "IP:127.0.0.1", None, "status 418"),
        ("localhost", "DNS:LocalHost", None, "status 418"),
        ("localhost", None, "localhost", "status 418"),
        ("127.0.0.1", "IP:::1", None, "is for another name"),
        ("localhost", "DNS:elsewhere.example", "localhost", "is for another name"),
        ("localhost", "DNS:*", None, "is for another name"),
    ],
)
def test_a_certificate_must_name_the_host(serve, tmp_path, host, names, common_name, said):
    port = serve(tls=tls_server(tmp_path, names, common_name))
    assert said in complaint(f"https://{host}:{port}", "--ca-file", tmp_path / "ca.pem")


def test_an_intermediate_certificate_is_sent_with_the_clients_own(serve, tmp_path):
    tls = tls_server(tmp_path)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(tmp_path / "ca.pem")
    middle = certify(tmp_path, "middle", "ca")
    chain = certify(tmp_path, "client", "middle")
    chain.write_text(chain.read_text() + middle.read_text())
    flags = ["--ca-file", tmp_path / "ca.pem", "--cert-file", chain]
    url = f"https://127.0.0.1:{serve(tls=tls)}"
    assert "and its key" in complaint(url, *flags, "--key-file", tmp_path / "middle.key")
    assert "status 418" in complaint(url, *flags, "--key-file", tmp_path / "client.key")


def test_a_file_that_does_not_open_is_told_from_one_with_something_else_in_it(serve, tmp_path):
    url = f"https://127.0.0.1:{serve(tls=tls_server(tmp_path))}"
    absent, other = tmp_path / "absent", tmp_path / "other"
    other.write_text("words")
    assert f"{other}: has no certificate" in complaint(url, "--ca-file", other)
    for flags in ["--ca-file", absent], ["--cert-file", other, "--key-file", absent]:
        assert f"{absent}: no such file" in complaint(url, *flags)


def test_the_authorities_are_found_where_red_hat_keeps_them(serve, tmp_path):
    url = f"https://127.0.0.1:{serve(tls=tls_server(tmp_path))}"
    (tmp_path / "etc/pki/tls/certs").mkdir(parents=True)
    shutil.copy(tmp_path / "ca.pem", tmp_path / "etc/pki/tls/certs/ca-bundle.crt")
    shutil.copy(BINARY, tmp_path / "fabricscope")
    enter = [shutil.which("unshare"), *["--map-root-user"] * (os.geteuid() != 0)]
    command = [*enter, f"--root={tmp_path}", "/fabricscope", "check", "--url", url]
    done = subprocess.run(command, capture_output=True, text=True, env={}, timeout=PATIENCE)
    assert "status 418" in done.stdout + done.stderr


def test_a_reset_is_reported_and_kills_nothing(serve, tmp_path):
    url = f"https://127.0.0.1:{serve(None, tls_server(tmp_path))}"
    assert "127.0.0.1: the reply broke off" in complaint(url, "--ca-file", tmp_path / "ca.pem")


def test_a_server_without_tls_is_named_as_such(serve):
    assert "does it speak plain HTTP?" in complaint(f"https://127.0.0.1:{serve()}")


@pytest.mark.release
def test_a_silent_server_is_told_from_one_that_hangs_up(serve):
    assert "it sent nothing for 10 s" in complaint(f"http://127.0.0.1:{serve(b'')}")


def test_a_redirect_is_not_followed(serve):
    moved = b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n"
    assert "status 302" in complaint(f"http://127.0.0.1:{serve(moved)}")


def test_a_refusal_that_quotes_a_long_query_keeps_its_reason(serve):
    error = {"status": "error", "error": "too many series in " + "gpu01|" * 10_000}
    url = answered(serve, error, 422)
    done = fabricscope("topology", "discover", "--prometheus", url, status=1)
    assert "status 422 (too many series in gpu01|" in done.stderr


@pytest.mark.parametrize(
    "command, status",
    [(["why", "--workload=llama"], 3), (["topology", "export", "--format=html", "--map", MAP], 1)],
)
def test_a_clock_beyond_the_calendar_is_refused(serve, command, status):
    clock = {"resultType": "vector", "result": [{"metric": {}, "value": [1e18, "1e18"]}]}
    url = answered(serve, {"status": "success", "data": clock})
    assert (
        "does not tell its time" in fabricscope(*command, "--prometheus", url, status=status).stderr
    )


def test_a_drop_beyond_the_calendar_is_shown_without_its_time(serve):
    drops = drops_with(last_timestamp_seconds=1e18)
    [line] = re.findall(r".*leaf3.*", fabricscope("drops", "--url", answered(serve, drops)).stdout)
    assert line.startswith("?  ") and "3 times" in line


@pytest.mark.parametrize("time", [1.9e25, 4e93])
def test_a_drop_beyond_the_calendar_gets_the_present_owner(serve, time):
    drops = drops_with(last_timestamp_seconds=time)
    address = drops["records"][0]["source_address"]
    labels = {"address": address, "node": "a", "use": "own", "namespace": "ml", "pod": "llama"}
    owners = {"resultType": "vector", "result": [{"metric": labels, "value": [1, "1"]}]}
    prometheus = answered(serve, {"status": "success", "data": owners})
    done = fabricscope("drops", "--url", answered(serve, drops), "--prometheus", prometheus)
    assert "ml/llama" in done.stdout


def test_a_count_that_fits_no_integer_is_refused(serve):
    drops = drops_with(count=3.5e37)
    done = fabricscope("drops", "--url", answered(serve, drops), status=1)
    assert "the reply is not a list of" in done.stderr


def test_a_daemon_that_cannot_answer_yet_is_quoted(serve):
    assert "status 503: no verdict yet" in complaint(answered(serve, "no verdict yet\n", 503))
    assert "status 503:" not in complaint(answered(serve, "", 503))
