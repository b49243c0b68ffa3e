"""A node that probes 64 peers and answers them: what it does, counted in the lab, and an estimate
of what that costs, from the price of a wake-up on this host."""

import argparse
import re
import subprocess
import sys
import time

from harness import REPOSITORY
from lab import Lab, wait_until
from lab_daemon import LabDaemon, command

TARGET_PERCENT = 0.2
INTERVAL_SECONDS = 2
OWN = "192.0.2.1"
WAKE = "build/tests/bench/bench-probe-wake"


def add_rails(lab: Lab, peers: int) -> None:
    for rail in range(2, peers + 1):
        lab.run(
            f"""
            ip link add e{rail} type veth peer name swp{rail} netns leaf
            tests/lab/rail add {rail} e{rail} swp{rail}
            """
        )


def probe_threads(lab: Lab, pid: int) -> list[str]:
    return re.findall(r"task/(\d+)/comm", lab.run(f"grep -l ^probe /proc/{pid}/task/*/comm"))


def wake_ups(lab: Lab, threads: list[str]) -> int:
    statuses = "".join(lab.read(f"/proc/{thread}/status") for thread in threads)
    return sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", statuses, re.M)))


def cpu_seconds(lab: Lab, threads: list[str]) -> float:
    return sum(int(lab.read(f"/proc/{thread}/schedstat").split()[0]) for thread in threads) / 1e9


def system_calls(lab: Lab, threads: list[str], seconds: int) -> dict[str, int]:
    traced = f"strace -c -U name,calls -o /tmp/calls -p {','.join(threads)}"
    lab.run(f"timeout {seconds} {traced}", check=False, timeout=seconds + 60)
    rows = re.findall(r"^(\w+) +(\d+)$", lab.read("/tmp/calls"), re.M)
    return {name: int(calls) for name, calls in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=int, default=64, choices=range(1, 65), metavar="N")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    peers, seconds = int(options.peers), options.seconds
    shared = ["--collectors=probe", "--set=probe.allow=192.0.2.0/24"]
    addresses = ",".join(f"192.0.2.{rail + 1}" for rail in range(1, peers + 1))

    subprocess.run([REPOSITORY / "packaging/deps", "vm", "lab", "test"], check=True)
    with Lab() as lab:
        lab.run("tests/lab/two-rails")
        add_rails(lab, peers)
        others = ["--exclude-devices=rxe0", "--listen=127.0.0.1:19500", f"--set=probe.peers={OWN}"]
        lab.start("exec " + command("run", *shared, *others))
        node = LabDaemon(lab, *shared, "--include-devices=rxe0", f"--set=probe.peers={addresses}")

        def reaches_all() -> bool:
            return len(node.scrape().select("fabric_probe_round_trip_p50_seconds")) == peers

        wait_until(reaches_all, "every peer is reached", timeout=600, every=2)
        threads = probe_threads(lab, node.process.pid)
        woken, used = wake_ups(lab, threads), cpu_seconds(lab, threads)
        time.sleep(seconds)
        counted = (wake_ups(lab, threads) - woken) / seconds
        emulated_percent = 100 * (cpu_seconds(lab, threads) - used) / seconds
        calls = system_calls(lab, threads, seconds)
        series = sum(sample.name.startswith("fabric_probe") for sample in node.scrape().samples)

    price = float(subprocess.check_output([REPOSITORY / WAKE]))
    # Real peers do not ask at the same moment, as the lab's do. At worst each round of theirs and
    # each of ours is a wake-up, and so are the timer and two passes.
    worst = (2 * peers + 1) / INTERVAL_SECONDS + 2 / 5
    print(f"{peers} peers, {series} series")
    print(f"in the lab, a second: {counted:.1f} wake-ups; system calls under strace:")
    print("  " + ", ".join(f"{name} {count / seconds:.1f}" for name, count in calls.items()))
    print(f"in the lab, with emulation and Soft-RoCE: {emulated_percent:.2f}% of a core")
    print(f"on this host, a wake-up: {price:.1f} µs")
    for name, rate in [("as counted", counted), (f"at worst, {worst:.0f} a second", worst)]:
        print(f"estimate {name}: {rate * price / 1e4:.3f}% of a core")
    return 0 if worst * price / 1e4 < TARGET_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
