"""The flows collector in the lab, and scripts that give it something to count."""

import json
import signal
from typing import Any

from harness import get
from lab import Lab, Process, wait_until
from lab_daemon import Emulated, LabDaemon
from lab_verbs import PATIENT
from page import Page

BYTES = "fabric_flow_bytes_total"
MESSAGES = "fabric_flow_messages_total"
FAILURES = "fabric_flow_failures_total"
NEAR, FAR = "192.0.2.1", "192.0.2.2"
PROGRAMS = "/run/flows"

Traffic = dict[tuple[str, ...], tuple[float | None, float]]

_CONFIG = "/run/flows.yaml"


class FlowsDaemon(LabDaemon):
    def __init__(self, lab: Lab, prefix: str = "", **settings: object) -> None:
        self._lab = lab
        # A hit takes tens of microseconds in the emulator, so exact counts need a budget to match.
        self._settings = {"budget": "100%"} | settings
        self._write_config()
        flags = ["--config", _CONFIG, "--collectors", "flows", "--interval", "250ms"]
        super().__init__(lab, *flags, prefix=prefix)
        self.scrape_until(lambda page: page.value("fabric_collector_up"), "the probes to load")

    def reconfigure(self, **changes: object) -> None:
        """Run with these changes to the first settings."""
        reloads = self.log().count("reloaded")
        self._write_config(**changes)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log().count("reloaded") > reloads, "the reload")
        settled(self)

    def _write_config(self, **changes: object) -> None:
        self._lab.write(_CONFIG, json.dumps({"flows": self._settings | changes}))

    def records(self, **fields: object) -> list[Any]:
        reply = json.loads(get(f"{self.url}/api/v1/flows").body)
        return [record for record in reply["records"] if fields.items() <= record.items()]

    def start_poster(
        self, arguments: str, first: str = "", program: str = f"{PROGRAMS}/poster"
    ) -> Process:
        """It is probed, and posts once it gets SIGUSR1. `first` is a script to run before it."""
        probed = "fabric_flow_processes"
        self.scrape_until(lambda page: page.value(probed) == 0, "earlier processes to go")
        poster = self._lab.start(f"{first} POSTER_PACED=1 exec {program} {arguments}")
        poster.wait_for_output("ready")
        self.scrape_until(lambda page: page.value(probed), "the provider's probe")
        self.scrape_after_passes(1, "flows")  # which waits for an attach that has begun
        return poster


def finish(poster: Process) -> int:
    """Let it post, and return how often it did."""
    poster.send_signal(signal.SIGUSR1)
    assert poster.wait() == 0
    return int(poster.output().split()[1])


def settled(daemon: Emulated) -> Page:
    return daemon.scrape_fresh("flows")


def traffic(page: Page, **labels: str) -> Traffic:
    """{(device, peer, operation): (messages, bytes)}"""
    return {
        tuple(sample.labels[name] for name in ("device", "peer", "operation")): (
            page.value(MESSAGES, **sample.labels),
            sample.value,
        )
        for sample in page.select(BYTES, **labels)
    }


def failures(page: Page, **labels: str) -> float:
    return sum(sample.value for sample in page.select(FAILURES, **labels))


def faults(page: Page) -> float:
    """Failures other than that a process had ended."""
    return failures(page) - failures(page, reason="missing")


def in_cgroup(path: str) -> str:
    return f"""
        mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
        mkdir -p /sys/fs/cgroup/{path}
        echo $$ >/sys/fs/cgroup/{path}/cgroup.procs
        """


def as_unit(name: str) -> str:
    return in_cgroup(f"system.slice/{name}")


def once_probed(script: str) -> str:
    """Its verbs programs wait for their probes before they post."""
    return f"export {PATIENT}\n{script}"


def verbs_case(name: object) -> str:
    """One of guest/verbs_cases.c."""
    return f"{PROGRAMS}/loader {PROGRAMS}/cases.so {name}"


def exchange(program: str, port: int = 18515, server: str = "") -> str:
    """A script for a server on rxe1 under the command `server`, and its client on rxe0."""
    return f"""
        {server} {program} -d rxe1 -p {port} &
        until [ -n "$(ss -Hltn 'sport = :{port}')" ]; do sleep 0.1; done
        {program} -d rxe0 -p {port} 127.0.0.1
        wait $!
        """


def rping(count: int) -> str:
    return f"""
        rping -s -a {FAR} -C {count} -S 100 &
        until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
        rping -c -I {NEAR} -a {FAR} -C {count} -S 100
        wait $!
        """


def both_ways(messages: int, size: int) -> Traffic:
    sent = (messages, messages * size)
    return {("rxe0", FAR, "send"): sent, ("rxe1", NEAR, "send"): sent}
