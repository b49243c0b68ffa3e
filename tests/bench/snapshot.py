"""What an automatic snapshot adds to the daemon's memory, with 120 passes of busy counters."""

import re
import tempfile
from pathlib import Path

from harness import Daemon, make_node
from snapshots import await_saves, loaded, put, take_down, watching


def mebibytes(daemon: Daemon, field: str) -> float:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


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
    [path] = (folder / "snapshots").iterdir()
    series = loaded(path)["history"]["series"]
    print(
        f"{adapters} adapters: {len(series)} series, {sum(len(s['points']) for s in series)} points,"
        f" {path.stat().st_size / 1e6:.1f} MB; peak memory {before:.1f} -> {peak:.1f} MiB"
    )


if __name__ == "__main__":
    for count in (8, 40):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), count)
