"""A daemon that listens for sFlow on the loopback, and a switch that sends to it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Daemon, get
from page import Page
from sflow_datagrams import Agent, counters, host_name, port_name


class Collector:
    def __init__(
        self,
        start_daemon: Callable[..., Daemon],
        sysfs: Path,
        *flags: object,
        listen: str = "127.0.0.1:0",
        interval: str = "20ms",
        **settings: object,
    ) -> None:
        keys = [f"--set=sflow.{key}={value}" for key, value in settings.items()]
        usual = ["--sysfs", sysfs, "--interval", interval, "--collectors", "rdma"]
        self.daemon = start_daemon(*usual, "--sflow-listen", listen, *keys, *flags)
        self.port = int(self.daemon.wait_for_log(r"sflow: listening on \S+:(\d+)")[1])
        self.leaf = Agent(self.port)

    def page(self) -> Page:
        """A page with all that has been sent: the loopback queues at once, and a pass drains."""
        return self.daemon.scrape_fresh("sflow")

    def drops(self) -> Any:
        self.page()
        return json.loads(get(f"{self.daemon.url}/api/v1/sflow").body)["records"]


def names(switch: str | bytes, *ports: str | bytes) -> tuple[bytes, ...]:
    """Counter samples that name a switch, and its ports from ifIndex 1 on."""
    named = [counters(index, port_name(name)) for index, name in enumerate(ports, 1)]
    return counters(1, host_name(switch), source_type=2), *named
