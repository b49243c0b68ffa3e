"""A node in the lab with every collector on at ten times its usual rate, and all that it talks to.

The GPU and mlxlink are stand-ins. lldpd, the API server and Prometheus are the real ones.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cluster import SERVICE_ADDRESS, running_cluster
from gpus import gpu_element, report
from harness import REPOSITORY
from lab import DAEMON_PORT, PCI_FUNCTIONS, SECOND_PORT, Lab, Process, wait_until
from lab_daemon import LabDaemon
from lab_lldpd import start_lldpd
from lab_netdevsim import Netdevsim
from lab_rdma import RdmaDevice
from lab_rig import Rail
from lab_switch import Switch
from prometheus import Prometheus

NAME = "node-a"
STATE_DIR = "/run/soak-state"
SFLOW_PORT = 6343
HW_COUNTERS = ["out_of_sequence", "rp_cnp_handled"]

_SETTINGS = {
    "node_name": NAME,
    "listen": f":{DAEMON_PORT}",
    "state_dir": STATE_DIR,
    "collectors": ["default", "flows", "sflow", "drops", "probe", "mlxlink"],
    "devices": {"exclude": ["rxe1"]},
    "interval": "500ms",
    "recorder": {"retention": "1m", "peak_window": "6s"},
    "snapshots": {"min_interval": "30s"},
    "checks": {"window": "6s"},
    "rdma": {"vf_interval": "3s"},
    "link": {"settings_interval": "3s"},
    "optics": {"interval": "3s"},
    "pci": {"temperature_interval": "3s"},
    "devlink": {"include": ["netdevsim/netdevsim1"], "trap_interval": "3s"},
    "owners": {"interval": "1500ms", "workloads": True},
    "neighbors": {"interval": "3s"},
    "flows": {"linger": "12s", "survey_interval": "3s"},
    "sflow": {"listen": f"127.0.0.1:{SFLOW_PORT}", "expiry": "30s"},
    "probe": {"peers": ["192.0.2.2"], "interval": "200ms"},
    "gpu": {"program": "/run/nvidia-smi", "interval": "3s"},
    "mlxlink": {"program": "/run/mlxlink", "interval": "6s"},
}
_PEER = "--collectors=probe", "--include-devices=rxe1", "--set=probe.allow=192.0.2.0/24"


class Node:
    def __init__(self, folder: Path, seconds: int, cleanup: ExitStack) -> None:
        self._folder = folder
        self.cluster = cleanup.enter_context(running_cluster(folder))
        account = self.cluster.make_account("fabricscope", "list", "watch")
        reach = f"{SERVICE_ADDRESS}:443:{self.cluster.url.rpartition(':')[2]}"
        self.lab = lab = cleanup.enter_context(Lab(seconds=seconds, reach=reach))
        lab.run("tests/lab/two-rails")
        lab.run(f"mkdir {STATE_DIR}; mount -t tmpfs -o size=4m none {STATE_DIR}")
        lab.load_module("lab_log")
        self.devlink = Netdevsim(lab)
        self.rail = self._add_adapters()
        self.switch = Switch(lab, "leaf-1", [self.rail.nic])
        self.lldpd = self.start_lldpd()
        self._add_stand_in("/run/nvidia-smi", report([gpu_element(0)]))
        mlxlink = REPOSITORY / "tests/system/mlxlink_report.json"
        self._add_stand_in("/run/mlxlink", mlxlink.read_text())

        LabDaemon(lab, *_PEER, f"--listen=:{SECOND_PORT}", "--set=state_dir=", url=lab.second_url)
        kubernetes = {"server": f"https://{SERVICE_ADDRESS}:443", "credentials": str(account)}
        lab.write("/run/soak.yaml", json.dumps(_SETTINGS | {"kubernetes": kubernetes}))
        self.daemon = LabDaemon(lab, "--config=/run/soak.yaml")
        # A node has a core to spare for the daemon. The guest has one emulated thread, which must
        # also poll for the Pods and play the switch, the peer and the crowd. The daemon goes first.
        lab.write(f"/proc/{self.daemon.process.pid}/autogroup", "-15")
        self.prometheus = self.start_prometheus()
        cleanup.callback(lambda: self.prometheus.__exit__())

    def start_lldpd(self) -> Process:
        lldpd = start_lldpd(self.lab, netdevs="rail*")
        wait_until(lambda: self.lab.attempt("lldpcli show chassis").status == 0, "lldpd")
        return lldpd

    def start_prometheus(self) -> Prometheus:
        folder = self._folder / "prometheus"
        folder.mkdir(exist_ok=True)
        prometheus = Prometheus(folder, [])
        prometheus.scrape({NAME: self.lab.port})
        return prometheus

    def _add_adapters(self) -> Rail:
        rail = Rail(self.lab, 0)
        rail.restore()
        self.lab.run(f"ip link set {rail.nic.peer} netns leaf")
        self.lab.run(f"ip -n leaf link set {rail.nic.peer} up")
        RdmaDevice(self.lab, "mlx5_0", HW_COUNTERS, netdev=rail.nic.name, pci=PCI_FUNCTIONS[0])
        RdmaDevice(self.lab, "ib0", HW_COUNTERS, link_layer="InfiniBand", pci=PCI_FUNCTIONS[1])
        return rail

    def _add_stand_in(self, path: str, output: str) -> None:
        self.lab.write(path, f"#!/bin/sh\necho '{output}'\n")
        self.lab.run(f"chmod 755 {path}")


@contextmanager
def soak_node(folder: Path, seconds: int) -> Iterator[Node]:
    with ExitStack() as cleanup:
        yield Node(folder, seconds, cleanup)
