"""The flight recorder's memory and CPU, and how long `check` takes beyond its window."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import REPOSITORY, Daemon, fabricscope, make_node

TARGET_MS = 200


def milliseconds_beyond(window: float, runs: int, *flags: object) -> list[float]:
    """From before the process starts until it has ended."""
    extra = []
    for _ in range(runs):
        start = time.monotonic()
        fabricscope("check", "--json", *flags)
        extra.append((time.monotonic() - start - window) * 1e3)
    return extra


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    subprocess.run([REPOSITORY / "build/tests/bench/bench-recorder"], check=True)

    with tempfile.TemporaryDirectory() as folder:
        flags = "--sysfs", make_node(Path(folder, "sys"), 8), "--set", f"state_dir={folder}"
        rows = {"alone, beyond its 1 s": milliseconds_beyond(1, runs, *flags, "--window", "1s")}
        with Daemon(*flags, "--interval", "1s") as daemon:
            daemon.scrape_after_passes(2)
            rows["from a daemon"] = milliseconds_beyond(0, runs, *flags, "--url", daemon.url)

    print("\n| `check` on 8 adapters | median ms | worst ms |\n|---|---|---|")
    for name, times in rows.items():
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")
    return 0 if all(max(times) <= TARGET_MS for times in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
