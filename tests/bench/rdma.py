"""The rdma collector beside node_exporter's, on the same synthetic trees in the same seconds."""

import argparse
import gzip
import os
import random
import re
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from harness import BINARY, REPOSITORY, make_node
from lab import free_port, wait_until
from page import Page

ADAPTERS = 8


class Cost(NamedTuple):
    series: int
    cpu_seconds: float
    scrape_seconds: float
    peak_bytes: int


class Exporter:
    def __init__(self, command: list[str], listen_flag: str, counted: str, stack: ExitStack):
        """`counted` matches the names of the series that its CPU time is divided by."""
        self.port = free_port()
        self.counted = counted
        self.scrape_seconds: list[float] = []
        self.buffer = bytearray(32 << 20)
        self.process = subprocess.Popen(
            [*command, f"{listen_flag}=127.0.0.1:{self.port}"], stderr=subprocess.DEVNULL
        )
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        wait_until(self._listens, command[0])

    def _listens(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def scrape(self, encoding: str) -> bytes:
        """Timed from before the connection to the last byte."""
        request = f"GET /metrics HTTP/1.0\r\nAccept-Encoding: {encoding}\r\n\r\n".encode()
        view, size = memoryview(self.buffer), 0
        start = time.perf_counter()
        with socket.socket() as client:
            client.connect(("127.0.0.1", self.port))
            client.sendall(request)
            while received := client.recv_into(view[size:]):
                size += received
        self.scrape_seconds.append(time.perf_counter() - start)
        return bytes(view[:size]).partition(b"\r\n\r\n")[2]

    def page(self, encoding: str) -> Page:
        body = self.scrape(encoding)
        return Page((gzip.decompress(body) if encoding == "gzip" else body).decode())

    def cpu_seconds(self) -> float:
        return time.clock_gettime(~self.process.pid << 3 | 2)  # as clock_getcpuclockid(3) has it

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


def counter_files(tree: Path) -> list[Path]:
    files = tree.glob("class/infiniband/*/ports/*/*counters/*")
    return sorted(file for file in files if file.name != "lifespan")


def counter_reads(page: Page) -> float:
    reads = page.select("fabric_rdma_reads_total")
    return sum(sample.value for sample in reads if sample.labels["kind"] != "attributes")


def floor(files: list[Path], way: str, rounds: int) -> float | None:
    """CPU seconds a round; nothing if that many descriptors cannot be kept."""
    command = [str(REPOSITORY / "build/tests/bench/bench-floor"), way, str(rounds)]
    output = subprocess.check_output(command, input="\n".join(map(str, files)), text=True)
    return float(output) if output else None


def compare(tree: Path, encoding: str, rounds: int) -> tuple[Cost, Cost, float]:
    """Ours, node_exporter's, and the bare loop's CPU seconds a round."""
    files = counter_files(tree)
    ours_command = [str(BINARY), "run", f"--sysfs={tree}", "--collectors=rdma", "--interval=1s"]
    theirs_command = ["prometheus-node-exporter", f"--path.sysfs={tree}"]
    theirs_command += ["--collector.disable-defaults", "--collector.infiniband"]
    with ExitStack() as stack:
        # Saturation flags come from no file of their own, and would flatter the cost per series.
        ours = Exporter(ours_command, "--listen", "fabric_rdma_(?!counter_saturated)", stack)
        theirs = Exporter(theirs_command, "--web.listen-address", "node_infiniband_", stack)
        both = ours, theirs
        time.sleep(2.5)
        first = ours.page(encoding)
        theirs.page(encoding)

        # Scrapes fall anywhere in the second, so some of them meet a pass.
        offsets = random.Random(0)
        bare = stack.enter_context(ThreadPoolExecutor()).submit(floor, files, "opened", rounds)
        before = [exporter.cpu_seconds() for exporter in both]
        start = time.monotonic()
        for second in range(rounds):
            time.sleep(max(0, start + second + offsets.random() - time.monotonic()))
            for exporter in both:
                exporter.scrape(encoding)
        time.sleep(max(0, start + rounds - time.monotonic()))
        spent = [exporter.cpu_seconds() - cpu for exporter, cpu in zip(both, before)]

        pages = [exporter.page(encoding) for exporter in both]
        reads = counter_reads(pages[0]) - counter_reads(first)
        assert reads >= rounds * len(files), "a counter was not read on every pass"
        ours_cost, theirs_cost = (
            Cost(
                sum(bool(re.match(exporter.counted, sample.name)) for sample in page.samples),
                cpu / rounds,
                statistics.median(exporter.scrape_seconds[1:-1]),
                exporter.peak_bytes(),
            )
            for exporter, page, cpu in zip(both, pages, spent)
        )
    bare_seconds = bare.result()
    assert bare_seconds
    return ours_cost, theirs_cost, bare_seconds


def row(ours: Cost, theirs: Cost) -> str:
    cpu_ratio = (ours.cpu_seconds / ours.series) / (theirs.cpu_seconds / theirs.series)
    return (
        f"{ours.series} / {theirs.series} "
        f"| {ours.cpu_seconds * 1e3:.1f} / {theirs.cpu_seconds * 1e3:.1f} | 1/{1 / cpu_ratio:.1f} "
        f"| {ours.scrape_seconds * 1e3:.2f} / {theirs.scrape_seconds * 1e3:.1f} "
        f"| 1/{theirs.scrape_seconds / ours.scrape_seconds:.0f} "
        f"| {ours.peak_bytes / 2**20:.1f} / {theirs.peak_bytes / 2**20:.1f} "
        f"| {ours.peak_bytes / theirs.peak_bytes:.2f}"
    )


def kernel_bytes_per_descriptor(count: int = 1000) -> float:
    """On the real sysfs, because a plain file has no page of its own to pin."""

    def slab_bytes() -> int:
        return int(Path("/proc/meminfo").read_text().split("Slab:")[1].split()[0]) * 1024

    with ExitStack() as stack:
        before = slab_bytes()
        for _ in range(count):
            descriptor = os.open("/sys/kernel/uevent_seqnum", os.O_RDONLY)
            stack.callback(os.close, descriptor)
            os.read(descriptor, 32)
        pinned = slab_bytes() - before
    return pinned / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, nargs="+", default=[8, 136, 1024])
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    pinned = kernel_bytes_per_descriptor()

    print("Pairs are fabricscope / node_exporter.\n")
    print(
        "| devices | encoding | series | CPU ms a round | per series | scrape ms | ratio ", end=""
    )
    print("| peak MiB | ratio |\n" + "|---" * 9 + "|")
    floors = []
    for devices in options.devices:
        with tempfile.TemporaryDirectory() as folder:
            tree = make_node(Path(folder), ADAPTERS, devices // ADAPTERS - 1)
            files = counter_files(tree)
            kept = floor(files, "kept", 5)
            for encoding in "identity", "gzip":
                ours, theirs, bare = compare(tree, encoding, options.rounds)
                print(f"| {devices} | {encoding} | {row(ours, theirs)} |", flush=True)
                floors.append(
                    f"| {devices} | {encoding} | {len(files)} | {bare * 1e3:.1f} "
                    f"| {ours.cpu_seconds / bare:.2f} "
                    f"| {f'{kept * 1e3:.1f}' if kept else 'too many descriptors'} |"
                )

    print(
        "\n| devices | encoding | files | open, read and close, ms | our round over that ", end=""
    )
    print("| kept descriptors, ms |\n" + "|---" * 6 + "|", *floors, sep="\n")
    print(f"\nA kept sysfs descriptor pins {pinned / 1024:.1f} KiB; ", end="")
    print(f"the default of 2,000 pins {pinned * 2000 / 2**20:.1f} MiB.")


if __name__ == "__main__":
    main()
