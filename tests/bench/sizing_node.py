"""The page of a node with 8 adapters and 8 GPUs under a job, put together from real daemons' pages.

One adapter and one Soft-RoCE job are read in the lab, and what is theirs is repeated for each
adapter. The GPUs are all there, behind a stand-in for nvidia-smi.
"""

import json
import os
import tempfile
from pathlib import Path

from adapter import Adapter
from gpus import GpuNode, add_function, gpu_element, report
from harness import Daemon, Scraped
from lab import Lab, wait_until
from lab_daemon import command
from lab_firmware import Firmware
from lab_lldpd import start_lldpd
from lab_pods import start_writes
from page import Page, Sample

ADAPTERS = GPUS = 8
PATIENCE = 300
# No program can open the lab's mlx5_0, so the job's series are those of a Soft-RoCE device.
OF_THE_JOB = "fabric_owner_", "fabric_flow_", "fabric_probe_"
CONFIG = {
    "interval": "5s",
    "collectors": ["default", "-gpu", "flows", "drops", "sflow", "probe", "mlxlink"],
    "probe": {"allow": ["192.0.2.0/24"]},
    # The emulator is slow.
    "flows": {"budget": "100%"},
    "link": {"lock_budget": "1m"},
    "optics": {"lock_budget": "1m"},
}
# As a lossless fabric's switch has them: a VLAN, PFC on priority 3, and its largest frame.
SWITCH = """system hostname leaf1
lldp tx-interval 2
lldp tx-hold 60
lldp custom-tlv add oui 00,80,c2 subtype 1 oui-info 00,64
lldp custom-tlv add oui 00,80,c2 subtype 11 oui-info 08,08
lldp custom-tlv add oui 00,12,0f subtype 4 oui-info 24,00"""


def _add_adapter(lab: Lab) -> None:
    nic = Adapter(lab, 0, Firmware(lab).pci).nic
    start_lldpd(lab, SWITCH.splitlines(), "/run/leaf.socket", "leaf", nic.peer)


def _read_the_lab() -> Page:
    with Lab(pcie=True) as lab:
        lab.run(
            "tests/lab/two-rails; mount -t cgroup2 none /sys/fs/cgroup || true", timeout=PATIENCE
        )
        lab.run("tc -n leaf qdisc add dev swp1 root netem delay 100ms")
        _add_adapter(lab)
        lab.write("/run/sizing.yaml", json.dumps(CONFIG))
        lab.start(f"exec {command('run', '--config=/run/sizing.yaml')}").wait_for_output(
            "serving", PATIENCE
        )
        daemon = Scraped()
        daemon.url = lab.url
        start_writes(lab, "llama-0", "llama-1")
        late = ["flow_bytes_total", "neighbor_info", "optics_info", "peak_receive_bytes_per_second"]
        for name in [*late, "owner_queue_pairs", "check_status"]:
            wait_until(lambda: daemon.scrape().select(f"fabric_{name}"), name, PATIENCE)
        return daemon.scrape()


def _read_the_gpus() -> Page:
    with tempfile.TemporaryDirectory() as folder:
        node = GpuNode(Path(folder), GPUS, links=18)
        for n in range(ADAPTERS):
            add_function(node.sysfs, f"pci0000:00/0000:{0x10 + n:02x}:00.0", n // 4, f"mlx5_{n}")
        node.write("-q -x", report(gpu_element(n, pids=[os.getpid()]) for n in range(GPUS)))
        with Daemon(*node.flags, "--collectors=gpu") as daemon:
            return daemon.scrape_until(lambda page: page.select("fabric_gpu_nvlinks"), "NVLink")


def _for_each_adapter(sample: Sample) -> list[Sample]:
    model = ["rxe0", "e0"] if sample.name.startswith(OF_THE_JOB) else ["mlx5_0", "rail0"]
    model += [Firmware.pci, Firmware.handle]
    places = [sample.labels.get(key, "") for key in ("device", "netdev", "source")]
    if not set(places) & set(model):
        is_of_no_port = not any(places[:2]) and not places[2].startswith(("rxe", "mlx5_"))
        return [sample] if is_of_no_port and sample.labels.get("pod") != "llama-1" else []
    copies = []
    for n in range(ADAPTERS):
        pci = f"0000:{0x10 + n:02x}:00.0"
        renamed = dict(zip(model, [f"mlx5_{n}", f"rail{n}", pci, f"pci/{pci}"]))
        labels = {key: renamed.get(text, text) for key, text in sample.labels.items()}
        copies.append(sample._replace(labels=labels))
    return copies


def measure_node() -> list[Sample]:
    """What the lab's own oddities bring about is left out: findings, and problems of collectors."""

    def is_of_gpus(sample: Sample) -> bool:
        return sample.name.startswith("fabric_gpu_") or sample.labels.get("collector") == "gpu"

    samples = [sample for sample in _read_the_gpus().samples if is_of_gpus(sample)]
    for sample in _read_the_lab().samples:
        samples += [] if is_of_gpus(sample) else _for_each_adapter(sample)
    return [it for it in samples if not it.name.endswith(("_check_finding", "_collector_problems"))]
