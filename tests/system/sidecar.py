"""`fabricscope label`, and stand-ins for the daemon that it reads and the Node that it writes."""

import json
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from api_server import ApiServer, Call
from harness import BINARY
from lab import wait_until

LEAF, SPINE, CORE, STORAGE = (
    f"fabricscope.io/{level}" for level in ("leaf", "spine", "core", "storage-leaf")
)
QUICKLY = ["--interval=20ms", "--settle=0s", "--resync=200ms"]


def write_map(path: Path, **hosts: Mapping[str, str]) -> Path:
    """Each host with its domains by level. The file is replaced whole, as the kubelet does it."""
    records: list[object] = [{"format": "fabricscope-map", "version": 1}]
    records += [{"hosts": [host], "labels": labels} for host, labels in hosts.items()]
    draft = path.with_suffix(".new")
    draft.write_text("".join(json.dumps(record) + "\n" for record in [*records, {"end": True}]))
    return draft.replace(path)


class Sidecar:
    def __init__(self, *flags: object, program: Path = BINARY) -> None:
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", str(program), "label", *map(str, flags)],
            stdout=self._log,
            stderr=self._log,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log())
        self._log.close()

    def log(self) -> str:
        return Path(self._log.name).read_text()

    def wait_for_log(self, pattern: str, times: int = 1) -> list[Any]:
        def found() -> list[Any] | None:
            assert self.process.poll() is None, self.log()
            matches = re.findall(pattern, self.log())
            return matches if len(matches) >= times else None

        return wait_until(found, pattern, 60)


class _Metrics(BaseHTTPRequestHandler):
    server: "Rails"

    def do_GET(self) -> None:
        self.server.looks += 1
        page = self.server.next_pages.pop(0) if self.server.next_pages else self.server.page
        page = self.server.by_path.get(self.path, page)
        with suppress(OSError):
            self.send_response(200 if page else 503)
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _series(name: str, value: int = 1, /, **labels: str) -> str:
    pairs = (f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items())
    return f"{name}{{{','.join(pairs)}}} {value}\n"


def page_of(rails: str, storage: str = "", state: str = "up") -> bytes:
    """A daemon's page. Each word is a port and names the switch that it hears: "-" none, and "a+b"
    two. A switch's id is its name in hex, and a name that starts with "host" is not a switch."""
    text = _series("fabric_collector_state", collector="neighbors", source="", state=state)
    for network, prefix, words in ("scale-out", "rail", rails), ("storage", "store", storage):
        for number, word in enumerate(filter(None, words.split(" "))):
            port = {"netdev": f"{prefix}{number}", "device": "", "port": ""}
            heard = [] if word == "-" else word.split("+")
            text += _series("fabric_neighbor_entries", len(heard), **port, network=network)
            if not heard:
                text += _series("fabric_neighbor_silent", **port, cause="no_carrier")
            for name in heard:
                kind = "host" if name.startswith("host") else "switch"
                peer = {"kind": kind, "switch": name, "switch_id": name.encode().hex(":")}
                text += _series("fabric_neighbor_info", **port, network=network, **peer)
    return text.encode()


class Rails(ThreadingHTTPServer):
    """Serves each of `next_pages` once, and else `page`. An empty one is a daemon that is ill."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Metrics)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.page = b""
        self.next_pages: list[bytes] = []
        self.by_path: dict[str, bytes] = {}
        self.looks = 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def wait_for_looks(self, count: int = 5) -> None:
        target = self.looks + count
        wait_until(lambda: self.looks >= target, f"{count} looks")

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class StandInNode(ApiServer):
    """The Node gpu01. `refusals` has the statuses of the next requests, by method."""

    def __init__(self, credentials: Path) -> None:
        super().__init__(credentials)
        self.labels = {"kubernetes.io/hostname": "gpu01"}
        self.annotations: dict[str, str] = {}
        self.refusals: dict[str, list[int]] = {"GET": [], "PATCH": []}
        self.answer = self._answer
        self.flags = ["--node-name=gpu01", f"--kubernetes-server={self.url}"]
        self.flags += [f"--kubernetes-credentials={credentials}"]

    def writes(self) -> list[Call]:
        return [call for call in self.calls if call.method == "PATCH"]

    def _answer(self, call: Call) -> tuple[int, bytes]:
        if self.refusals[call.method]:
            return self.refusals[call.method].pop(0), b'{"message": "as the test\\nwished"}'
        if call.method == "PATCH":
            for kind in "labels", "annotations":
                merged = getattr(self, kind) | json.loads(call.body)["metadata"].get(kind, {})
                setattr(self, kind, {key: text for key, text in merged.items() if text is not None})
        metadata = {"resourceVersion": "7", "labels": self.labels, "annotations": self.annotations}
        return 200, json.dumps({"metadata": metadata}).encode()
