"""What an automatic snapshot costs the daemon, with 120 passes of busy counters, and `diff`."""

import argparse
import os
import re
import tempfile
from pathlib import Path

from harness import Daemon, fabricscope, make_node, put, take_down
from snapshots import await_saves, loaded, watching


def mebibytes(daemon: Daemon, field: str) -> float:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def seconds_of_ended_threads(daemon: Daemon) -> float:
    """CPU time. The only thread that ends is the one that saved."""

    def of(task: Path) -> int:
        return sum(map(int, (task / "stat").read_text().rpartition(")")[2].split()[11:13]))

    process = Path(f"/proc/{daemon.process.pid}")
    return (of(process) - sum(map(of, process.glob("task/*")))) / os.sysconf("SC_CLK_TCK")


def seconds_of_command(*words: object) -> float:
    before = os.times()
    fabricscope(*words)
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure(folder: Path, adapters: int) -> None:
    node = make_node(folder / "sys", adapters)
    busy = [
        (device.name, f"ports/1/counters/{file.name}")
        for device in (node / "class/infiniband").iterdir()
        for pattern in ("port_*_data", "*_packets")
        for file in (device / "ports/1/counters").glob(pattern)
    ]
    with Daemon(*watching(node, folder)) as daemon:
        for step in range(120):
            for device, file in busy:
                put(node, device, file, 10**15 + step * 10**9)
            daemon.scrape_after_passes(1)
        before = mebibytes(daemon, "VmHWM")
        take_down(node, "mlx5_1")
        await_saves(daemon, "saved")
        peak = mebibytes(daemon, "VmHWM")
        daemon.scrape_after_passes(2)
        saving = seconds_of_ended_threads(daemon)
    [path] = (folder / "snapshots").iterdir()
    series = loaded(path)["history"]["series"]
    points = sum(len(each["points"]) for each in series)
    print(
        f"{adapters} adapters: {len(series)} series, {points} points,"
        f" {path.stat().st_size / 1e6:.1f} MB; peak memory {before:.1f} -> {peak:.1f} MiB;"
        f" CPU to save {saving:.2f} s, to diff {seconds_of_command('diff', path, path):.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapters", type=int, default=8)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().adapters)
