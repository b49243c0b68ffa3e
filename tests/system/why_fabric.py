"""A small, quiet fabric whose history a test spoils in one way.

Four nodes have two rails and two GPUs each, with a leaf for each rail. ml/PyTorchJob/llama runs on
the first three and Slurm job 77 on the last. Trouble begins at ONSET, within the period.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

from history import History, Scrapes

INTERVAL = 15
LENGTH = 1800
ONSET = 1500
NODES = ("n1", "n2", "n3", "n4")
RAILS = (0, 1)
LLAMA = {"namespace": "ml", "workload": "PyTorchJob/llama"}
SLURM = {"slurm_job": "77", "user": "1000"}

Curve = Callable[[int], float | None]
Labels = dict[str, str]
Key = tuple[str, tuple[tuple[str, str], ...]]

ETHERNET_ZEROS = """link_crc_errors link_carrier_changes link_pfc_sent_seconds
    link_pfc_received_seconds rdma_out_of_sequence rdma_sequence_naks_received"""


def level(before: float | None, after: float | None, onset: int = ONSET) -> Curve:
    return lambda t: before if t < onset else after


def steady(value: float) -> Curve:
    return level(value, value)


def counter(before: float, after: float | None = None, onset: int = ONSET) -> Curve:
    """It has an old total, and goes up by so much a second."""
    later = before if after is None else after
    return lambda t: 5000 + before * min(t, onset) + later * max(t - onset, 0)


def port(node: str, rail: int, **more: str) -> Labels:
    return {"node": node, "device": f"mlx5_{rail}", "port": "1", **more}


def switch_port(switch: str, name: str, **more: str) -> Labels:
    return {"node": "sflow", "switch": switch, "switch_port": name, **more}


def owner_of(node: str) -> Labels:
    return SLURM if node == "n4" else {**LLAMA, "pod": f"llama-{node}"}


class Fabric:
    def __init__(self) -> None:
        self.series: dict[Key, Curve] = {}
        self.scraped_as: list[Labels] = [{"job": "fabricscope"}]
        self.first = 0
        self.interval = INTERVAL
        for node in NODES:
            for rail in RAILS:
                self._add_port(node, rail)
                gpu = {"node": node, "gpu": str(rail)}
                self.set("fabric_gpu_up", gpu, steady(1))
                self.set("fabric_gpu_clock_hertz", {**gpu, "clock": "sm"}, steady(1.98e9))
                self.set("fabric_gpu_owner_info", {**gpu, **owner_of(node)}, steady(1))
        self.steps(steady(2))

    def _add_port(self, node: str, rail: int) -> None:
        here = port(node, rail)
        adapter = {"node": node, "device": here["device"]}
        cable = {"switch": f"leaf{rail}", "switch_port": f"Ethernet{node[1]}"}
        module = {"vendor": "ACME", "part_number": "DR4", "serial": f"S-{node}-{rail}"}
        for name, labels, curve in (
            ("rdma_port_info", {**here, "netdev": f"rail{rail}"}, steady(1)),
            ("rdma_port_state", here, steady(4)),
            ("rdma_port_speed_bytes_per_second", here, steady(50e9)),
            ("rdma_transmit_bytes_total", here, counter(10e9)),
            ("rdma_transmit_packets_total", here, counter(2.5e6)),
            ("rdma_cnp_sent_total", here, counter(300)),
            ("rdma_cnp_handled_total", here, counter(300)),
            ("link_mtu_bytes", here, steady(9000)),
            ("optics_info", {**here, **module}, steady(1)),
            ("optics_receive_margin_decibels", here, steady(8)),
            ("neighbor_info", {**here, **cable}, steady(1)),
            ("pci_path_bandwidth_bytes_per_second", adapter, steady(63e9)),
            ("pci_path_max_bandwidth_bytes_per_second", adapter, steady(63e9)),
            ("owner_queue_pairs", {**adapter, "state": "rts", **owner_of(node)}, steady(8)),
        ):
            self.set(f"fabric_{name}", labels, curve)
        for name in ETHERNET_ZEROS.split():
            self.set(f"fabric_{name}_total", here, counter(0))

    def set(self, name: str, labels: Mapping[str, str], curve: Curve) -> None:
        self.series[name, tuple(sorted(labels.items()))] = curve

    def remove(self, *beginnings: str, **labels: str) -> None:
        for name, pairs in list(self.series):
            if name.startswith(beginnings) and labels.items() <= dict(pairs).items():
                del self.series[name, pairs]

    def steps(self, curve: Curve) -> None:
        for rank, node in enumerate(NODES[:3]):
            labels = {"node": node, "rank": str(rank), **owner_of(node)}
            self.set("training_step_duration_seconds", labels, curve)

    def slow_down(self) -> None:
        self.steps(level(2, 3))

    def lose(self, node: str, rail: int, rate: float) -> None:
        for name in ("out_of_sequence", "sequence_naks_received"):
            self.set(f"fabric_rdma_{name}_total", port(node, rail), counter(0, rate))

    def write(self, folder: Path, start: int) -> None:
        times = range(self.first, LENGTH + 1, self.interval)
        with History(folder) as history:
            for replica, stamp in enumerate(self.scraped_as):
                scrapes = Scrapes([start + t - replica * 0.3 for t in times])
                for (name, pairs), curve in self.series.items():
                    history.add(name, {**stamp, **dict(pairs)}, scrapes, [curve(t) for t in times])
