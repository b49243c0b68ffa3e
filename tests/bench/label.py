"""A steady sidecar against a real API server: its requests, CPU time and peak memory."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from cluster import Cluster, running_cluster
from fabric import as_csv, rail_fabric
from harness import BINARY, fabricscope, make_node, one_pass
from sidecar import Rails, Sidecar, page_of

TARGET_MIB = 8
# The defaults, 100 times as fast.
PACE = ["--interval=100ms", "--settle=300ms", "--resync=3s"]
SECONDS_IN_AN_HOUR = 36
REFRESHES_IN_AN_HOUR = 6


def make_map(path: Path, pods: int, groups: int) -> Path:
    links = path.with_suffix(".csv")
    links.write_text(as_csv(rail_fabric(pods, groups, hosts=32, rails=8)))
    fabricscope("topology", "import", links, "--map", path)
    return path


def mebibytes(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) has it


def measure(cluster: Cluster, flags: list[str], fabric_map: Path, hours: int) -> bool:
    """Print the rest of a row, and return whether it meets the targets."""
    # As many images as a kubelet lists.
    images = [{"names": [f"example.com/{n}@sha256:{n:064}", f"example.com/{n}"]} for n in range(50)]
    node = {"metadata": {"name": "gpu20"}, "status": {"images": images}}
    cluster.call("POST", "/api/v1/nodes", node)
    has_condition = "--condition" in flags
    # A file that was just written, as by an image's pull, is mapped in the largest pieces.
    program = Path(shutil.copy(BINARY, fabric_map.with_suffix(".program")))
    flags = ["--node-name=gpu20", f"--map={fabric_map}", *flags, *PACE]
    with Sidecar(*flags, program=program) as sidecar:
        pid = sidecar.process.pid
        sidecar.wait_for_log("scale-out: the labels are right")
        sidecar.wait_for_log("FabricUnhealthy=False" if has_condition else "")

        def totals() -> list[float]:
            return [cpu_seconds(pid), *(cluster.requests("nodes", v) for v in ("GET", "PATCH"))]

        before = totals()
        for _ in range(hours * REFRESHES_IN_AN_HOUR):
            if fabric_map.exists():
                os.replace(shutil.copy(fabric_map, fabric_map.with_suffix(".new")), fabric_map)
            time.sleep(SECONDS_IN_AN_HOUR / REFRESHES_IN_AN_HOUR)
        cpu, reads, writes = ((now - then) / hours for now, then in zip(totals(), before))
        own, peak = mebibytes(pid, "RssAnon"), mebibytes(pid, "VmHWM")
        assert reads > 0 and "warning" not in sidecar.log(), sidecar.log()
    cluster.call("DELETE", "/api/v1/nodes/gpu20")
    print(f" {writes:.0f} | {reads:.0f} | {cpu:.2f} | {own:.1f} | {peak:.2f} |")
    heartbeats = 1 if has_condition else 0
    return writes <= heartbeats and peak < TARGET_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1, help=f"each takes {SECONDS_IN_AN_HOUR} s")
    hours = parser.parse_args().hours
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(running_cluster(folder))
        account = cluster.make_account("labeller", "get", "patch", resource="nodes nodes/status")

        rails = stack.enter_context(Rails())
        others = one_pass("--sysfs", make_node(folder / "sys", 8, 16), "--collectors=rdma").text
        bulk = "".join(line for line in others.splitlines(True) if "fabric_rdma" in line)
        rails.page = bulk.encode() + page_of(" ".join(f"leaf{rail}" for rail in range(8)))
        check = ["check", "--json", "--window=100ms", "--fail-on=critical"]
        verdict = fabricscope(*check, "--sysfs", folder / "sys").stdout
        rails.by_path["/api/v1/checks"] = verdict.encode()
        flags = [f"--kubernetes-server={cluster.url}", f"--kubernetes-credentials={account}"]
        flags += [f"--url={rails.url}"]

        print("| evidence | writes | reads | CPU s | own MiB | peak MiB |")
        print("|---|---|---|---|---|---|")
        is_met = True
        cases: list[tuple[str, Path, list[str]]] = [
            ("8 rails, no map", folder / "absent.map", []),
            ("the same, with `--condition`", folder / "absent.map", ["--condition"]),
            ("a map of 32 nodes", make_map(folder / "small.map", 1, 1), []),
            ("a map of 16,384 nodes", make_map(folder / "large.map", 16, 32), []),
        ]
        for name, fabric_map, more in cases:
            print(f"| {name} |", end="", flush=True)
            is_met &= measure(cluster, flags + more, fabric_map, hours)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
