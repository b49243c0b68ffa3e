"""What it costs to map 16,384 nodes with 8 rails, on three tiers with no oversubscription.

usage: tests/bench/run topology [WORD...]      only the sources with one of these in their name

Each figure is of the whole command, which reads a previous map and writes the next. Prometheus's
replies are made beforehand and served from the loopback, so its own work is not counted.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile

from collections.abc import Callable
from pathlib import Path

from fabric import Cable, Canned, as_csv, as_ibnetdiscover, rail_fabric
from harness import BINARY, fabricscope

TARGET_SECONDS = 2.0
TARGET_MIB = 512
CONFIG_MAP_BYTES = 1 << 20
ROUNDS = 3


def worn(cables: list[Cable]) -> list[Cable]:
    """With one cable in 500 dead."""
    chance = random.Random(1)
    return [cable for cable in cables if chance.randrange(500)]


def as_yaml(cables: list[Cable]) -> str:
    hosts = "- {{host: {}, host_port: {}, switch: {}, switch_port: {}}}\n"
    trunks = "- {{switch: {}, switch_port: {}, peer_switch: {}, peer_switch_port: {}}}\n"
    return "".join((hosts if cable.network else trunks).format(*cable) for cable in cables)


def measure(name: str, size: int, folder: Path, *words: object) -> bool:
    stored = folder / "map"
    stored.unlink(missing_ok=True)
    # A child of this process would start with its peak of memory.
    timed = ["time", "-o", folder / "usage", "-f", "%e %U %S %M", BINARY, "topology", *words]
    rounds = []
    for _ in range(1 + ROUNDS):
        subprocess.run(
            [*map(str, timed), "--map", str(stored)], check=True, stdout=subprocess.DEVNULL
        )
        wall, user, system, kib = map(float, (folder / "usage").read_text().split())
        rounds.append((wall, user + system, kib / 1024))
    wall, cpu, mib = (statistics.median(column) for column in zip(*rounds[1:]))

    seats = json.loads(fabricscope("topology", "export", "--map", stored).stdout)["hosts"].values()
    counts = [len({seat[level] for seat in seats}) for level in ("leaf", "spine", "core")]
    assert (len(seats), counts[0]) == (16384, 512), counts
    kept = stored.stat().st_size
    print(
        f"| {name} | {size / 1e6:.1f} | {wall:.2f} | {cpu:.2f} | {mib:.0f} | {kept / 1024:.0f} |"
        f" {' / '.join(map(str, counts))} |",
        flush=True,
    )
    return wall < TARGET_SECONDS and mib < TARGET_MIB and kept < CONFIG_MAP_BYTES


def main(words: list[str]) -> int:
    cables = worn(rail_fabric(pods=16, groups=32, hosts=32, rails=8, spines=32))
    files: dict[str, Callable[[list[Cable]], str]] = {
        "ibnetdiscover": as_ibnetdiscover,
        "CSV": as_csv,
        "YAML": as_yaml,
    }
    servers = {"Prometheus, hosts alone": False, "Prometheus, hosts and switches": True}
    print(f"{len(cables)} cables")
    print("| source | MB | seconds | CPU seconds | peak MiB | map KiB | leaves / spines / cores |")
    missed = []
    with tempfile.TemporaryDirectory() as scratch, Canned() as server:
        folder = Path(scratch)
        for name in [*servers, *files]:
            if words and not any(word in name for word in words):
                continue
            if name in servers:
                server.show(cables, servers[name])
                size = sum(map(len, server.replies.values()))
                met = measure(name, size, folder, "discover", "--prometheus", server.url)
            else:
                size = (folder / "file").write_text(files[name](cables))
                met = measure(name, size, folder, "import", folder / "file")
            if not met:
                missed.append(name)
    print(f"missed: {'; '.join(missed)}" if missed else "all targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
