"""A node's series by collector, and what each costs a real Prometheus in memory and on disk.

usage: tests/bench/run sizing [FILE]      FILE is a node's saved /metrics; without it, the lab's
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fabric import Canned
from harness import REPOSITORY, Scraped
from page import Page, Sample
from prometheus import Prometheus
from sizing_node import measure_node

TARGET = 3000
NODES, SECONDS = 30, 100  # of the run that measures memory
INTERVAL, BLOCK_SECONDS, RETENTION_DAYS = 15, 7200, 15
FLEETS = 1000, 16000
# Under a healthy job these change at every scrape, and all else stands still.
MOVING = re.compile(
    r"bytes|packets|messages|requests|passes|cnp|ecn|marked|pause|pfc|wait|fec_(bit|corr|lane)"
    r"|power_watts|amperes|celsius|volts|decibels|ratio|seconds|hertz|per_second"
)
STILL = re.compile(r"_info|threshold|limit|max_|speed|capacity|mtu|enabled|window|critical")


def collectors_by_metric() -> dict[str, str]:
    """From the reference, which is generated from the collectors' own declarations."""
    owners: dict[str, str] = {}
    for part in (REPOSITORY / "docs/metrics.md").read_text().split("\n## ")[1:]:
        for name in re.findall(r"(?m)^\| `(\w+)`", part):
            owners.setdefault(name, part.partition("\n")[0])
    return owners


def show_series(node: list[Sample]) -> None:
    owners = collectors_by_metric()
    families: dict[str, Counter[str]] = {}
    for sample in node:
        family = re.sub("_(bucket|sum|count)$", "", sample.name)
        family = sample.name if sample.name in owners else family
        families.setdefault(owners.get(family, "other"), Counter())[family] += 1
    print("| collector | series | its largest metric |\n|---|---|---|")
    for collector, counts in sorted(families.items(), key=lambda item: -item[1].total()):
        [(largest, count)] = counts.most_common(1)
        print(f"| {collector} | {counts.total()} | `{largest}`, {count} |")
    print(f"| all | {len(node)} | the target is under {TARGET} |\n")


def line_of(name: str, labels: dict[str, str]) -> str:
    pairs = (f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items())
    return f"{name}{{{','.join(pairs)}}}"


def values_of(sample: Sample, chance: random.Random) -> Iterable[float]:
    """Traffic near line rate and readings that waver in their last digits, for ever."""
    value = sample.value
    moves = MOVING.search(sample.name) and not STILL.search(sample.name)
    moves = value not in (0, 1) if ":" in sample.name else moves
    step = 5e11 if "bytes" in sample.name else 1e8 if "packets" in sample.name else 1e4
    while True:
        if not moves:
            yield value
        elif sample.name.endswith(("_total", "_bucket", "_count", "_sum")):
            yield (value := value + round(step * chance.uniform(0.5, 1)))
        else:
            yield (sample.value or 1) * (1 + chance.randrange(100) / 10_000)


def memory_and_rules(node: list[Sample], folder: Path) -> tuple[float, list[Sample], int]:
    """Peak bytes for each series in the head, one node's recorded series, and the fleet's own."""
    chance = random.Random(1)
    names = [line_of(it.name, {k: v for k, v in it.labels.items() if k != "node"}) for it in node]
    values = [iter(values_of(sample, chance)) for sample in node]
    with Canned() as server, Prometheus(folder, []) as prometheus:
        itself = Scraped()
        itself.url = prometheus.url
        idle = peak = itself.scrape().one("process_resident_memory_bytes").value
        prometheus.scrape({f"gpu{n}": server.server_port for n in range(NODES)})
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            lines = (f"{name} {next(value)}\n" for name, value in zip(names, values))
            server.replies["page"] = "".join(lines).encode()
            time.sleep(2)
            peak = max(peak, itself.scrape().one("process_resident_memory_bytes").value)
        series = itself.scrape().one("prometheus_tsdb_head_series").value
        assert series > NODES * len(node), "not every node was scraped"
        recorded = prometheus.query('{__name__=~".+:.+", node="gpu0"}')
        shared = len(prometheus.query('{__name__=~".+:.+", node=""}'))
    print(f"memory: {peak / 2**20:.0f} MiB for {series:,} series, {idle / 2**20:.0f} MiB for none")
    return (peak - idle) / series, recorded, shared


def bytes_a_sample(series: list[Sample], folder: Path) -> float:
    """In a block of two hours that promtool writes, with its index."""
    chance = random.Random(1)
    times = range(0, BLOCK_SECONDS, INTERVAL)
    with open(folder / "samples", "w") as file:
        for sample in series:
            name, values = line_of(sample.name, sample.labels), values_of(sample, chance)
            file.writelines(f"{name} {value} {at}\n" for at, value in zip(times, values))
        file.write("# EOF\n")
    command = "promtool tsdb create-blocks-from openmetrics --quiet samples blocks"
    subprocess.run(command.split(), cwd=folder, check=True)
    size = sum(path.stat().st_size for path in (folder / "blocks").rglob("*") if path.is_file())
    return size / (len(series) * len(times))


def main() -> None:
    if len(sys.argv) > 1:
        node = Page(Path(sys.argv[1]).read_text()).samples
    else:
        subprocess.run([REPOSITORY / "packaging/deps", "vm", "lab", "cluster"], check=True)
        node = measure_node()
    show_series(node)
    with tempfile.TemporaryDirectory() as folder:
        memory, recorded, shared = memory_and_rules(node, Path(folder))
        disk = bytes_a_sample(node + recorded, Path(folder))
    print(f"rules: {len(recorded)} series for each node, and {shared} for the fleet and its job")
    print(f"a series takes {memory:.0f} bytes of memory, and a sample {disk:.2f} of disk\n")
    print(f"| nodes | series | samples a second | memory | disk for {RETENTION_DAYS} days |")
    print("|---|---|---|---|---|")
    for nodes in FLEETS:
        series = nodes * (len(node) + len(recorded))
        stored = series / INTERVAL * disk * RETENTION_DAYS * 86400
        sizes = f"{series * memory / 2**30:,.0f} GiB | {stored / 2**30:,.0f} GiB"
        print(f"| {nodes:,} | {series / 1e6:.1f} million | {series // INTERVAL:,} | {sizes} |")


if __name__ == "__main__":
    main()
