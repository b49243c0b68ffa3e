"""A stand-in for the API server that says what a test tells it to."""

import json
import queue
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Call(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Mapping[str, str]
    at: float
    method: str
    body: bytes


def make_certificate(folder: Path, address: str = "127.0.0.1") -> None:
    """ca.crt, which is the server's own, and server.key."""
    folder.mkdir(exist_ok=True)
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN=api -addext subjectAltName=IP:{address} -keyout server.key -out ca.crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def watch_settings(url: str, credentials: object) -> list[str]:
    return [
        "owners.workloads=true",
        "node_name=gpu01",
        f"kubernetes.server={url}",
        f"kubernetes.credentials={credentials}",
    ]


def pod_list(items: list[Any], version: str = "10", **more: str) -> bytes:
    return json.dumps({"metadata": {"resourceVersion": version, **more}, "items": items}).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "ApiServer"

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        call = Call(url.path, query, dict(self.headers), time.monotonic(), self.command, sent)
        self.server.calls.append(call)
        self.close_connection = True
        with suppress(OSError):
            if "watch" in call.query:
                self._start(200)
                for line in iter(self.server.events.get, b""):
                    self._send(line)
            else:
                status, body = self.server.answer(call)
                self._start(status)
                self._send(body)
            self.wfile.write(b"0\r\n\r\n")

    do_PATCH = do_POST = do_GET

    def _start(self, status: int) -> None:
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def _send(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format: str, *args: object) -> None:
        pass


class ApiServer(ThreadingHTTPServer):
    """A list gets what `answer` returns. A watch gets what is put in `events`, and ends at b""."""

    def __init__(self, credentials: Path, certified_for: str = "127.0.0.1") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        make_certificate(credentials, certified_for)
        (credentials / "token").write_text("first\n")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(credentials / "ca.crt", credentials / "server.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.credentials = credentials
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.calls: list[Call] = []
        self.events: queue.Queue[bytes] = queue.Queue()
        self.answer: Callable[[Call], tuple[int, bytes]] = lambda call: (200, pod_list([]))
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def send_event(self, kind: str, /, **content: object) -> None:
        self.events.put(json.dumps({"type": kind, "object": content}).encode() + b"\n")

    def server_close(self) -> None:
        self.shutdown()
        self.events.put(b"")
        super().server_close()
