"""The sflow collector beside nfdump's sfcapd and pmacct's sfacctd, sent the same datagrams."""

import argparse
import os
import random
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sflow_datagrams as wire
from harness import REPOSITORY, Daemon, get
from lab import wait_until

LOAD = REPOSITORY / "build/tests/bench/bench-sflow"
SWITCHES, PORTS, PEERS = 32, 64, 3
SAMPLES_IN_A_DATAGRAM = 7
QUEUE_BYTES = 8 << 20  # what the collector asks for


class Result(NamedTuple):
    datagrams_a_second: float
    overruns: int
    nanoseconds_a_sample: float
    peak_mebibytes: float


def write_datagrams(file: Path, dropped: bool = False) -> None:
    """A fabric in which each port has a host that writes to a few others, in no order."""
    chance = random.Random(6343)

    def sample(switch: int) -> bytes:
        port, peer = 1 + chance.randrange(PORTS), 1 + chance.randrange(PEERS)
        ends = f"10.{switch}.0.{port}", f"10.{(switch + peer) % SWITCHES}.0.{port}"
        frame = wire.roce(*ends, wire.bth(wire.WRITE_ONLY, port, rest=bytes(74)))
        ports = port, 1 + chance.randrange(PORTS)
        if dropped:
            return wire.drop(wire.header(frame, 4174), ports=(port, peer))
        return wire.flow(wire.header(frame, 4174), rate=16384, ports=ports)

    def datagram(switch: int, *samples: bytes) -> bytes:
        return wire.opaque(wire.datagram(*samples, agent=f"192.0.2.{1 + switch}"))

    datagrams = [
        datagram(switch, *(sample(switch) for _ in range(SAMPLES_IN_A_DATAGRAM)))
        for switch in list(range(SWITCHES)) * 200
    ]
    for switch in range(SWITCHES):
        for first in range(1, PORTS, 8):
            polls = [
                wire.counters(port, wire.port_counters(port), wire.port_name(f"Ethernet{port}"))
                for port in range(first, first + 8)
            ]
            datagrams.append(datagram(switch, *polls))
    chance.shuffle(datagrams)
    file.write_bytes(b"".join(datagrams))


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(pid: int) -> float:
    # As clock_getcpuclockid(3) has it.
    return sum(time.clock_gettime(~member << 3 | 2) for member in family(pid))


def peak_mebibytes(pid: int) -> float:
    statuses = [Path(f"/proc/{member}/status").read_text() for member in family(pid)]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def udp_socket(port: int) -> list[str] | None:
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
    return next((row for row in rows if row[1] == f"0100007F:{port:04X}"), None)


class Bench:
    def __init__(self, folder: Path, seconds: float, rate: int) -> None:
        self.folder, self.seconds, self.rate = folder, seconds, rate
        self.file = folder / "datagrams"
        write_datagrams(self.file)

    def in_memory(self, dropped: bool = False) -> float:
        file = self.folder / "in-memory"
        write_datagrams(file, dropped)
        return float(subprocess.check_output([LOAD, file, "2"]))

    def measure(self, pid: int, port: int, meanwhile: Callable[[], object]) -> tuple[Result, int]:
        """Also returns how many samples were sent."""
        wait_until(lambda: udp_socket(port), "the port")
        before = cpu_seconds(pid)
        command = [str(word) for word in (LOAD, self.file, self.seconds, port, self.rate)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as sender:
            while sender.poll() is None:
                meanwhile()
            datagrams, samples, took = map(float, sender.communicate()[0].split())
        row = wait_until(
            lambda: row if (row := udp_socket(port)) and row[4].endswith(":00000000") else None,
            "an empty queue",
        )
        overruns = int(row[-1])
        taken = samples * (1 - overruns / datagrams)
        cost = (cpu_seconds(pid) - before) / taken * 1e9
        return Result(datagrams / took, overruns, cost, peak_mebibytes(pid)), int(samples)

    def ours(self) -> Result:
        flags = "--sysfs", self.folder, "--collectors", "sflow", "--sflow-listen", "127.0.0.1:0"
        scrapes = []
        with Daemon(*flags) as daemon:

            def scrape() -> None:
                time.sleep(1)
                start = time.perf_counter()
                size = len(get(f"{daemon.url}/metrics").body)
                if size > 1 << 20:  # not the empty page of the first pass
                    scrapes.append(time.perf_counter() - start)

            port = int(daemon.wait_for_log(r"listening on \S+:(\d+)")[1])
            result, sent = self.measure(daemon.process.pid, port, scrape)
            page = daemon.scrape_after_passes(2, "sflow")
        summed = sum(series.value for series in page.select("fabric_sflow_samples_total"))
        assert (summed == sent) == (result.overruns == 0), f"{summed} of {sent} samples are summed"
        print(
            f"{summed} of {sent} samples make {len(page.samples)} series. A scrape takes "
            f"{statistics.median(scrapes) * 1e3:.0f} ms, at most {max(scrapes) * 1e3:.0f}.\n"
        )
        return result

    def peer(self, command: Callable[[int], list[str]]) -> Result:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command(port), stdout=quiet, stderr=quiet, process_group=0) as peer:
            try:
                return self.measure(peer.pid, port, lambda: time.sleep(1))[0]
            finally:
                os.killpg(peer.pid, signal.SIGKILL)

    def sfcapd(self, port: int) -> list[str]:
        where = ["-b", "127.0.0.1", "-p", str(port)]
        return ["sfcapd", *where, "-B", str(QUEUE_BYTES), "-w", str(self.folder)]

    def sfacctd(self, port: int) -> list[str]:
        config = self.folder / "sfacctd.conf"
        config.write_text(
            f"sfacctd_ip: 127.0.0.1\nsfacctd_port: {port}\nsfacctd_pipe_size: {QUEUE_BYTES}\n"
            "sfacctd_renormalize: true\naggregate: peer_src_ip, in_iface, src_host, dst_host\n"
            f"plugins: print\nprint_output_file: {self.folder}/sums\nprint_refresh_time: 60\n"
            "plugin_buffer_size: 65536\nplugin_pipe_size: 16777216\n"
        )
        return ["/usr/sbin/sfacctd", "-f", str(config)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each; at least 8")
    parser.add_argument("--rate", type=int, default=50_000, help="datagrams a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.seconds, options.rate)
        print(f"From memory: {bench.in_memory() / 1e6:.1f} million samples a CPU second.")
        print(f"As drop notifications: {bench.in_memory(dropped=True) / 1e6:.1f} million.")
        results = {"fabricscope": bench.ours()}
        results |= {"sfcapd": bench.peer(bench.sfcapd), "sfacctd": bench.peer(bench.sfacctd)}
    print("| collector | datagrams a second | lost | CPU ns a sample | ratio | peak MiB |")
    print("|---|---|---|---|---|---|")
    for name, (rate, lost, cost, peak) in results.items():
        ratio = cost / results["fabricscope"].nanoseconds_a_sample
        print(f"| {name} | {rate:,.0f} | {lost} | {cost:.0f} | {ratio:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
