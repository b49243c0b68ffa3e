"""The whole daemon, with every collector on at its default interval, on 8 adapters in the lab.

Memory is the same there as anywhere. The emulator's processor is not, so a second daemon is the
yardstick: it reads the same plain files in the lab as a third does on the host, at that time.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import sflow_datagrams as sflow
from adapter import Adapter
from gpus import GpuNode
from harness import REPOSITORY, Daemon, Scraped, get, make_node
from lab import PCI_FUNCTIONS, PCIE_BEHIND_SWITCH, SECOND_PORT, Lab
from lab_daemon import LabDaemon, command
from lab_firmware import Firmware
from lab_pods import start_writes
from lab_switch import Switch
from page import Page

TARGET_PERCENT, TARGET_MIB = 0.5, 32
PASS_SECONDS, SCRAPE_SECONDS = 5, 15
LLDP_SECONDS = 30  # the default of IEEE 802.1AB
PARENTS = [Firmware.pci, *PCI_FUNCTIONS, *PCIE_BEHIND_SWITCH[1:]]
SETTINGS = {
    "collectors": ["default", "flows", "drops", "sflow", "probe", "mlxlink"],
    "devices": {"exclude": ["rxe1"]},
    "probe": {"peers": ["192.0.2.2"]},
    "sflow": {"listen": "127.0.0.1:6343"},
    "mlxlink": {"program": "/run/mlxlink"},
    # The emulator would spend these, and the daemon would then do less than on a real node.
    "flows": {"budget": "100%"},
    "link": {"lock_budget": "1m"},
    "optics": {"lock_budget": "1m"},
}
YARDSTICK = "--collectors=rdma,pci", "--set=state_dir="
PEER = "--collectors=probe", "--include-devices=rxe1", "--set=probe.allow=192.0.2.0/24"


class Node:
    """With a job on a ninth, Soft-RoCE adapter, since no program can open the other eight."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        self._lab = lab
        lab.run("tests/lab/two-rails; mount -t cgroup2 none /sys/fs/cgroup || true")
        # The delay paces the job, which would otherwise keep the emulator busy.
        lab.run("tc -n leaf qdisc add dev swp1 root netem delay 100ms")
        Firmware(lab)
        # mlxlink reads only InfiniBand.
        self._adapters = [
            Adapter(lab, number, pci, infiniband=number == 7) for number, pci in enumerate(PARENTS)
        ]
        Switch(lab, "leaf-1", [adapter.nic for adapter in self._adapters], LLDP_SECONDS)
        self._gpus = GpuNode(folder / "gpus", 8, links=18)
        report = REPOSITORY / "tests/system/mlxlink_report.json"
        lab.write("/run/mlxlink", f"#!/bin/sh\necho >>/run/mlxlink.calls; cat '{report}'\n")
        lab.run("chmod 755 /run/mlxlink")
        gpu = {"gpu": {"program": str(self._gpus.program)}}
        lab.write("/run/whole.yaml", json.dumps(SETTINGS | gpu))
        peer = command("run", *PEER, "--listen=127.0.0.1:19500", "--set=state_dir=")
        lab.start(f"exec {peer}").wait_for_output("serving")
        start_writes(lab, "llama-0", "llama-1")

    def live_on(self) -> None:
        for adapter in self._adapters:
            adapter.carry_traffic()
        datagram = sflow.datagram(sflow.flow(sflow.header(sflow.roce("192.0.2.1", "192.0.2.2"))))
        self._lab.run("cat >/dev/udp/127.0.0.1/6343", stdin=datagram)

    def program_runs(self) -> Counter[str]:
        calls = {"nvidia-smi": self._gpus.folder / "calls", "mlxlink": "/run/mlxlink.calls"}
        return Counter({name: self._lab.read(str(at)).count("\n") for name, at in calls.items()})


def mebibytes(text: str, *names: str) -> float:
    sizes = re.findall(rf"(?m)^(?:{'|'.join(names)}):\s+(\d+) kB", text)
    return sum(map(int, sizes)) / 1024


def kernel_mib(lab: Lab) -> float:
    """What cannot be reclaimed, once the kernel has had time to free the rest."""
    lab.run("sleep 5; echo 3 >/proc/sys/vm/drop_caches; sleep 2")
    held = "SUnreclaim", "KernelStack", "PageTables", "Percpu", "VmallocUsed"
    return mebibytes(lab.read("/proc/meminfo"), *held)


def bpf_mib(lab: Lab, pid: int) -> float:
    sizes = lab.run(f"grep -hs ^memlock: /proc/{pid}/fdinfo/*", check=False)
    return sum(int(line.split()[1]) for line in sizes.splitlines()) / 2**20


def nanoseconds_by_collector(lab: Lab, pid: int) -> Counter[str]:
    """Of the threads that live now. The name of each starts with its collector's."""
    lines = lab.run(
        f"""for thread in /proc/{pid}/task/*; do
        read -r spent _ <$thread/schedstat && read -r name <$thread/comm && echo $name $spent || :
        done"""
    )
    spent: Counter[str] = Counter()
    for name, nanoseconds in map(str.split, lines.splitlines()):
        spent[name.partition(":")[0]] += int(nanoseconds)
    return spent


def cpu_seconds(daemon: Scraped) -> float:
    """From a scrape as Prometheus makes it."""
    body = get(f"{daemon.url}/metrics", {"Accept-Encoding": "gzip"}).body
    return Page(gzip.decompress(body).decode()).one("process_cpu_seconds_total").value


def percent_of_a_core(daemons: list[Scraped], node: Node, seconds: float) -> list[float]:
    first, start = [cpu_seconds(daemon) for daemon in daemons], time.monotonic()
    for second in range(PASS_SECONDS, round(seconds) + 1, PASS_SECONDS):
        node.live_on()
        time.sleep(max(0, start + second - time.monotonic()))
        if second % SCRAPE_SECONDS == 0:
            last, took = [cpu_seconds(daemon) for daemon in daemons], time.monotonic() - start
    return [100 * (after - before) / took for before, after in zip(first, last)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="the recorder fills in ten")
    minutes = parser.parse_args().minutes
    subprocess.run([REPOSITORY / "packaging/deps", "cluster", "vm", "lab", "test"], check=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        lab = stack.enter_context(Lab(pcie=True))
        node = Node(lab, folder)
        lab.run("tests/lab/make-node /run/tree")
        tree = make_node(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))), 8)
        native = stack.enter_context(Daemon(f"--sysfs={tree}", *YARDSTICK))
        second = f"--listen=:{SECOND_PORT}", "--sysfs=/run/tree"
        emulated = LabDaemon(lab, *second, *YARDSTICK, url=lab.second_url)
        whole = LabDaemon(lab, "--config=/run/whole.yaml")
        pid = whole.process.pid
        whole.scrape_until(lambda page: page.select("fabric_flow_bytes_total"), "the job's flow")
        percent_of_a_core([whole, emulated, native], node, 30)  # the emulator translates new code

        threads, runs = nanoseconds_by_collector(lab, pid), node.program_runs()
        in_lab, slow, fast = percent_of_a_core([whole, emulated, native], node, 60 * minutes)
        threads, runs = nanoseconds_by_collector(lab, pid) - threads, node.program_runs() - runs
        page, status = whole.scrape(), lab.read(f"/proc/{pid}/status")
        bpf, kernel = bpf_mib(lab, pid), kernel_mib(lab)
        whole.process.stop()
        kernel -= kernel_mib(lab)

    states = Counter(one.labels["state"] for one in page.select("fabric_collector_state"))
    estimate, peak = in_lab * fast / slow, mebibytes(status, "VmHWM")
    shares = (f"{name} {spent / threads.total():.0%}" for name, spent in threads.most_common())
    print(f"{len(page.samples)} series; sources: {dict(states)}")
    print(f"CPU in the lab: {in_lab:.2f}% of a core; of that", ", ".join(shares))
    print(f"the yardstick: {slow:.2f}% in the lab, {fast:.3f}% on the host")
    print(f"CPU on the host, estimated: {estimate:.2f}% of a core")
    print(f"memory: {mebibytes(status, 'VmRSS'):.1f} MiB, at most {peak:.1f}; ", end="")
    print(f"{mebibytes(status, 'RssAnon'):.1f} MiB are not the program's file or BPF's")
    print(f"kernel memory: {kernel:.1f} MiB; BPF's own count is {bpf:.1f} MiB")
    print("programs run a minute:", ", ".join(f"{it} {n / minutes:.1f}" for it, n in runs.items()))
    return 0 if estimate <= TARGET_PERCENT and peak <= TARGET_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
