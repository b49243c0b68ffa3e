"""Simulated fabrics for the HTML map: their cables, and their series in a real Prometheus.

Run as a program, it takes the picture in docs/topology.md.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from browser import Browser, Tab
from fabric import Cable, as_csv, rail_fabric
from harness import fabricscope
from history import Archive, History, Scrapes

AT = 1_767_225_600  # 2026-01-01T00:00:00Z
SCRAPES = Scrapes([AT - 15, AT])


class Scene:
    """What the daemons on a fabric's hosts would have reported. Every series gets `labels`."""

    def __init__(self, history: History, cables: list[Cable], **labels: str) -> None:
        self._history, self._labels = history, labels
        self.devices: dict[str, dict[str, dict[str, str]]] = {}  # by host and netdev
        self._cables = [cable for cable in cables if cable.network]
        for host, netdev, *_ in self._cables:
            ports = self.devices.setdefault(host, {})
            ports[netdev] = {"device": f"mlx5_{len(ports)}", "port": "1", "netdev": netdev}

    def add(self, name: str, node: str, value: float = 1, /, **labels: str) -> None:
        self._history.add(f"fabric_{name}", self._labels | {"node": node} | labels, SCRAPES, value)

    def report(
        self, findings: dict[str, tuple[str, str, str]], unheard: Iterable[str] = ()
    ) -> None:
        """`findings` has a host's netdev, check and severity. A finding's light is dim."""
        chance = random.Random(1)
        heard = self.devices.keys() - unheard
        for host in heard:
            netdev, check, severity = findings.get(host, ("", "", "ok"))
            self.add("check_status", host, status=severity)
            if check:
                place = self.devices[host].get(netdev, {})
                self.add("check_finding", host, check=check, severity=severity, **place)
        for number, (host, netdev, switch, switch_port, network) in enumerate(self._cables):
            if host not in heard:
                continue
            port = self.devices[host][netdev]
            far_end = {"switch": switch, "switch_port": switch_port, "network": network}
            module = {"vendor": "ACME", "part_number": "QDD-DR4", "serial": f"SN{number:05}"}
            margin = -0.6 if findings.get(host, [""])[0] == netdev else chance.uniform(8, 10)
            self.add("rdma_port_info", host, **port)
            self.add("neighbor_info", host, **port, **far_end)
            self.add("optics_info", host, **port, **module)
            self.add("optics_receive_margin_decibels", host, round(margin, 1), **port)

    def run(self, hosts: Iterable[str], /, **owner: str) -> None:
        """A job on every port of these hosts; a workload has a Pod on each."""
        for rank, host in enumerate(hosts):
            pod = {"pod": f"{owner['workload']}-{rank}"} if "workload" in owner else {}
            for port in self.devices[host].values():
                self.add("owner_queue_pairs", host, 16, device=port["device"], **owner, **pod)


def export(folder: Path, cables: list[Cable], *flags: object) -> str:
    """The address of the page."""
    (folder / "links.csv").write_text(as_csv(cables))
    fabricscope("topology", "import", folder / "links.csv", "--map", folder / "map")
    return export_map(folder, *flags)


def export_map(folder: Path, *flags: object) -> str:
    page = fabricscope("topology", "export", "--map", folder / "map", "--format=html", *flags)
    (folder / "map.html").write_text(page.stdout)
    return (folder / "map.html").as_uri()


def gpus(first: int, last: int) -> list[str]:
    return [f"gpu{number}" for number in range(first, last + 1)]


def export_large(folder: Path) -> str:
    """1,024 hosts with 8 rails, four jobs, and one dim module under the largest."""
    cables = rail_fabric(pods=4, groups=8, hosts=32, rails=8, spines=4)
    with History(folder) as history:
        scene = Scene(history, cables)
        scene.report({"gpu371": ("rail5", "lane_power", "critical")})
        scene.run(gpus(257, 464) + gpus(513, 560), namespace="train", workload="llama")
        scene.run(gpus(1, 192), namespace="train", workload="embed")
        scene.run(gpus(769, 896), slurm_job="48213")
        scene.run(gpus(609, 624), slurm_job="48230")
    with Archive(folder) as prometheus:
        return export(folder, cables, "--prometheus", prometheus.url, "--at", AT)


def take_picture(path: str) -> None:
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        tab = Tab(browser, export_large(Path(folder)) + "#job=train/llama")
        tab.resize(1500, 780)
        tab.wait_for("lane power")
        picture = tab.picture()
    subprocess.run(["pngquant", "--force", "--output", path, "48", "-"], input=picture, check=True)


if __name__ == "__main__":
    take_picture(sys.argv[1])
