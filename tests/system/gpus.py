"""A node with GPUs: its PCI tree, its kernel's log, and a stand-in for nvidia-smi."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

THROTTLES = """gpu_idle applications_clocks_setting sw_power_cap hw_slowdown hw_thermal_slowdown
hw_power_brake_slowdown sync_boost sw_thermal_slowdown display_clocks_setting""".split()
CLUSTER = "7c1e52aa-0b3d-4e6f-9a10-5d2c8e4b7f01"
RACK = {"fabric/clusterUuid": CLUSTER, "fabric/cliqueId": "32766"}
_STAND_IN = """echo "$*" >>calls
if [ "$*" = "-q -x" ]; then read -r scene <now && echo "$scene" >reading; fi
read -r scene <reading && cd "$scene" || exit
. ./before
exec cat "./$*"
"""


def throttle(name: str) -> str:
    return f"clocks_event_reasons/clocks_event_reason_{name}"


# A module on an NVSwitch board, at work and against its power cap.
BUSY = {
    "product_name": "Example SXM 80GB",
    "persistence_mode": "Enabled",
    "mig_mode/current_mig": "Disabled",
    "gpu_recovery_action": "None",
    **{throttle(name): "Active" if name == "sw_power_cap" else "Not Active" for name in THROTTLES},
    "utilization/gpu_util": "100 %",
    "ecc_errors/volatile/dram_correctable": "3",
    "ecc_errors/volatile/sram_correctable": "1",
    "ecc_errors/volatile/dram_uncorrectable": "0",
    "ecc_errors/aggregate/dram_uncorrectable": "2",
    "remapped_rows/remapped_row_corr": "0",
    "remapped_rows/remapped_row_unc": "2",
    "remapped_rows/remapped_row_pending": "No",
    "remapped_rows/remapped_row_failure": "No",
    "temperature/gpu_temp": "71 C",
    "temperature/memory_temp": "78 C",
    "gpu_power_readings/average_power_draw": "694.50 W",
    "gpu_power_readings/current_power_limit": "700.00 W",
    "clocks/sm_clock": "1755 MHz",
    "clocks/mem_clock": "2619 MHz",
    "max_clocks/sm_clock": "1980 MHz",
    "max_clocks/mem_clock": "2619 MHz",
    "fabric/state": "Completed",
    "fabric/status": "Success",
    "fabric/cliqueId": "0",
    "fabric/clusterUuid": "00000000-0000-0000-0000-000000000000",
}


def address(gpu: int) -> str:
    return f"0000:{0xA0 + gpu:02x}:00.0"


def uuid(gpu: int) -> str:
    return f"GPU-{gpu:08x}-1111-2222-3333-444444444444"


def _elements(fields: Mapping[str, str]) -> str:
    text = ""
    for name in dict.fromkeys(path.split("/")[0] for path in fields):
        below = {p.partition("/")[2]: v for p, v in fields.items() if p.startswith(name + "/")}
        text += f"<{name}>{_elements(below) if below else fields[name]}</{name}>\n"
    return text


def gpu_element(gpu: int, changes: Mapping[str, str] = {}, pids: Iterable[int] = ()) -> str:
    fields = {"uuid": uuid(gpu), "serial": f"165000{gpu}", **BUSY, **changes}
    name = "<process_name>a <b> & </gpu>\n</process_name>"
    users = "".join(f"<process_info><pid>{pid}</pid>{name}</process_info>" for pid in pids)
    bus_id = f"0000{address(gpu).upper()}"
    return f'<gpu id="{bus_id}">{_elements(fields)}<processes>{users}</processes></gpu>\n'


def report(gpus: Iterable[str]) -> str:
    head = '<?xml version="1.0" ?>\n<nvidia_smi_log><driver_version>570.1</driver_version>\n'
    return head + "".join(gpus) + "</nvidia_smi_log>\n"


def link_lines(gpu: int, lines: Iterable[str]) -> str:
    return f"GPU {gpu}: Example (UUID: {uuid(gpu)})\n" + "".join(f"\t {it}\n" for it in lines)


def xid(gpu: int, code: int, text: str = "pid=7, name=python, Ch 00000008") -> str:
    return f"NVRM: Xid (PCI:{address(gpu)[:-2]}): {code}, {text}"


def log_record(sequence: int, message: str, priority: int = 4, seconds: float = 1e9) -> str:
    """By default it is dated after now, which counts as now."""
    return f"{priority},{sequence},{int(seconds * 1e6)},-;{message}\n SUBSYSTEM=pci\n"


def add_function(sysfs: Path, path: str, numa_node: int, adapter: str = "") -> Path:
    """A GPU, or else the RDMA device of that name, at `path` below devices/."""
    folder = sysfs / "devices" / path
    driver = sysfs / "bus/pci/drivers" / ("mlx5_core" if adapter else "nvidia")
    for each in folder, driver, sysfs / "bus/pci/devices", sysfs / "class/infiniband":
        each.mkdir(parents=True, exist_ok=True)
    (folder / "class").write_text("0x020700\n" if adapter else "0x030200\n")
    (folder / "numa_node").write_text(f"{numa_node}\n")
    (folder / "config").write_bytes(b"\xde\x10" + bytes(62))
    (folder / "driver").symlink_to(driver)
    (sysfs / "bus/pci/devices" / folder.name).symlink_to(folder)
    if adapter:
        (folder / "infiniband" / adapter).mkdir(parents=True)
        (folder / "infiniband" / adapter / "device").symlink_to(folder)
        (sysfs / "class/infiniband" / adapter).symlink_to(folder / "infiniband" / adapter)
    for node, distances in enumerate(["10 21", "21 10"]):
        (sysfs / f"devices/system/node/node{node}").mkdir(parents=True, exist_ok=True)
        (sysfs / f"devices/system/node/node{node}/distance").write_text(distances + "\n")
    return folder


class GpuNode:
    """The stand-in prints the file that is named after its arguments, once `before` has run.

    A reading runs it several times, from "-q -x" on. So that none sees half a change, each change
    makes a new folder, a scene, and a reading stays in the one that `now` named at its start.
    """

    def __init__(self, folder: Path, gpus: int, links: int = 4) -> None:
        self.folder, self.gpus, self.links = folder, gpus, links
        self.sysfs, self.state, self.log = folder / "sys", folder / "state", folder / "kmsg"
        for each in self.state, self.sysfs / "class/infiniband":
            each.mkdir(parents=True, exist_ok=True)
        self.functions = [
            add_function(self.sysfs, f"pci0000:00/{address(gpu)}", gpu // 4) for gpu in range(gpus)
        ]
        self.program = folder / "nvidia-smi"
        self.program.write_text(f'#!/bin/sh\ncd "{folder}"\n{_STAND_IN}')
        self.program.chmod(0o755)
        self.log.touch()
        self.sequence = 0
        self.flags = [f"--sysfs={self.sysfs}", f"--set=gpu.program={self.program}"]
        self.flags += [f"--set=gpu.kernel_log={self.log}", f"--set=state_dir={self.state}"]
        self.scene = Path()
        self._files = {"before": ""}
        self.show()
        self.show_links()

    def write(self, name: str, text: str) -> None:
        self._change({name: text})

    def _change(self, files: Mapping[str, str]) -> None:
        self._files |= files
        self.scene = Path(tempfile.mkdtemp(prefix="scene-", dir=self.folder))
        for name, text in self._files.items():
            (self.scene / name).write_text(text)
        (self.folder / "next").write_text(f"{self.scene}\n")
        os.replace(self.folder / "next", self.folder / "now")

    def show(self, changes: Mapping[str, str] = {}, pids: Iterable[int] = ()) -> None:
        """The changes and the processes are GPU 1's."""
        gpus = [
            gpu_element(n, changes, pids) if n == 1 else gpu_element(n) for n in range(self.gpus)
        ]
        self.write("-q -x", report(gpus))

    def show_links(self, down: Iterable[int] = (), errors: Mapping[str, int] = {}) -> None:
        """The links that are down are GPU 1's, and the errors are on its link 2."""
        texts = dict.fromkeys(["nvlink -s", "nvlink -e", "nvlink -gt d"], "")
        for gpu in range(self.gpus):
            states, faults, traffic = [], [], []
            for link in range(self.links):
                is_down = gpu == 1 and link in down
                states.append(f"Link {link}: {'<inactive>' if is_down else '26.562 GB/s'}")
                if is_down:
                    continue
                counts = {"Replay Errors": 0, "Recovery Errors": 0, "CRC Errors": 0}
                counts |= errors if (gpu, link) == (1, 2) else {}
                faults += [f"Link {link}: {name}: {count}" for name, count in counts.items()]
                traffic += [f"Link {link}: Data Tx: 10 KiB", f"Link {link}: Data Rx: 20 KiB"]
            for name, lines in zip(texts, [states, faults, traffic]):
                texts[name] += link_lines(gpu, lines)
        self._change(texts)

    def say(self, *messages: str, priority: int = 4, seconds: float = 1e9) -> None:
        with self.log.open("a") as log:
            for message in messages:
                log.write(log_record(self.sequence, message, priority, seconds))
                self.sequence += 1

    def calls(self) -> list[str]:
        calls = self.folder / "calls"
        return calls.read_text().splitlines() if calls.exists() else []
