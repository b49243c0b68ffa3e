"""The binary, run as its users run it."""

import os
import re
import signal
import ssl
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from lab import PATIENCE, wait_until
from page import Page

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FABRICSCOPE_BINARY", REPOSITORY / "build" / "fabricscope"))


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def fabricscope(*words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Run a command that ends by itself, with the exit status that it must have."""
    command = [str(BINARY), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done


@cache
def flags_by_command(*words: str) -> dict[str, dict[str, str]]:
    """As --help has them: each command's flags, with what it calls their values."""
    usage, _, below = fabricscope(*words, "--help").stdout.partition("Subcommands:")
    if not below:
        return {" ".join(words): dict(re.findall(r"^  (--[\w-]+) ?(\S*)", usage, re.M))}
    found: dict[str, dict[str, str]] = {}
    for name in re.findall(r"^  (\w+)", below, re.M):
        found |= flags_by_command(*words, name)
    return found


def one_pass(*flags: object) -> Page:
    return Page(fabricscope("metrics", *flags).stdout)


@cache
def _model_node(adapters: int, vfs: int) -> tempfile.TemporaryDirectory[str]:
    model = tempfile.TemporaryDirectory()
    script = REPOSITORY / "tests/lab/make-node"
    subprocess.run([script, model.name, str(adapters), str(vfs)], check=True)
    return model


def make_node(folder: Path, adapters: int, vfs: int = 0) -> Path:
    """A copy, which takes a fraction of the script's time."""
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-dRT", _model_node(adapters, vfs).name, folder], check=True)
    return folder


def put(sysfs: Path, device: str, file: str, value: object) -> None:
    """In place, since a reader keeps some files open, and in one write, so never seen in part."""
    with open(sysfs / "class/infiniband" / device / file, "r+") as opened:
        opened.write(f"{value!s:<24}\n")


def take_down(sysfs: Path, device: str) -> None:
    put(sysfs, device, "ports/1/phys_state", "2: Polling")
    put(sysfs, device, "ports/1/state", "1: DOWN")


@contextmanager
def frozen(process: subprocess.Popen[Any]) -> Iterator[None]:
    """Meanwhile none of its threads runs. The signal alone takes effect only in its own time."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def promtool_remarks(page: Page) -> list[str]:
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=page.text, capture_output=True, text=True
    )
    return sorted((done.stdout + done.stderr).splitlines())


def get(
    url: str,
    headers: dict[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
    method: str = "GET",
) -> Response:
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    )
    request = urllib.request.Request(url, headers=headers or {}, method=method)
    try:
        with opener.open(request, timeout=PATIENCE) as reply:
            return Response(reply.status, dict(reply.headers), reply.read())
    except urllib.error.HTTPError as refusal:
        return Response(refusal.code, dict(refusal.headers), refusal.read())


class Scraped:
    """Anything that serves /metrics at `url`."""

    url: str

    def scrape_text(self) -> str:
        response = get(f"{self.url}/metrics")
        assert response.status == 200, response.body
        return response.body.decode()

    def scrape(self) -> Page:
        return Page(self.scrape_text())

    def scrape_until(self, condition: Callable[[Page], object], what: str) -> Page:
        def look() -> Page | None:
            return page if condition(page := self.scrape()) else None

        return wait_until(look, what, every=0.05)

    def scrape_after_passes(self, count: int, collector: str = "rdma") -> Page:
        """A page for which each of a collector's sources has delivered `count` more passes."""

        def passes(page: Page) -> dict[str, float]:
            return page.by("source", "fabric_collector_passes_total", collector=collector)

        before = passes(self.scrape())
        return self.scrape_until(
            lambda page: all(n >= before.get(key, 0) + count for key, n in passes(page).items())
            and not page.select("fabric_collector_state", collector=collector, state="stuck"),
            f"{count} passes of {collector}",
        )

    def scrape_fresh(self, collector: str = "rdma") -> Page:
        """A page for which each of a collector's sources has made a pass that began after now.

        The next page counts all that has left a worker's ring, and the ring holds two more.
        """
        self.scrape_after_passes(1, collector)
        return self.scrape_after_passes(3, collector)

    def wait_until_ready(self) -> None:
        wait_until(lambda: get(f"{self.url}/readyz").status == 200, "a pass", every=0.02)


class Daemon(Scraped):
    """`fabricscope run`, on a free port of the loopback unless the flags name another."""

    def __init__(
        self,
        *flags: object,
        ready: bool = True,
        env: dict[str, str] | None = None,
        launcher: Sequence[str] = (),
    ):
        self._log = tempfile.NamedTemporaryFile()
        command = [str(BINARY), "run", "--listen", "127.0.0.1:0", *map(str, flags)]
        self.process = subprocess.Popen(
            [*launcher, "setpriv", "--pdeathsig", "KILL", *command],
            stderr=self._log,
            env=os.environ | (env or {}),
        )
        try:
            self.url = self.wait_for_log(r"serving (\S+)/metrics")[1]
            self.port = int(self.url.rpartition(":")[2])
            if ready:
                self.wait_until_ready()
        except BaseException:
            self.process.kill()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        log = self.log()
        self._log.close()
        assert "Sanitizer" not in log and "runtime error" not in log, log

    def log(self) -> str:
        return Path(self._log.name).read_text()

    def wait_for_log(self, pattern: str, after: int = 0) -> re.Match[str]:
        def found() -> re.Match[str] | None:
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log()[after:])
            assert match or not ended, self.log()
            return match

        return wait_until(found, pattern, every=0.02)

    def reload(self) -> str:
        """Send SIGHUP, and return what the daemon logged about it."""
        before = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log("reloaded", after=before)
        return self.log()[before:]

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(timeout=PATIENCE)
