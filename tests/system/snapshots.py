"""Snapshots as another program would read and write them, from docs/snapshots.md alone."""

import hashlib
import json
from pathlib import Path
from typing import Any

from harness import Daemon, fabricscope

QUICK = ("--collectors=rdma,pci", "--node-name=gpu01")


def take(sysfs: Path, path: Path, *flags: object) -> Path:
    fabricscope("snapshot", "--sysfs", sysfs, "--window=50ms", *QUICK, "--output", path, *flags)
    return path


def diff(first: Path, second: Path) -> Any:
    return json.loads(fabricscope("diff", "--json", first, second).stdout)


def sealed(body: bytes) -> bytes:
    return body + b'"sha256":"%s"}\n' % hashlib.sha256(body).hexdigest().encode()


def loaded(path: Path) -> Any:
    """Its content, once the hash is found right."""
    whole = path.read_bytes()
    assert whole == sealed(whole[: whole.rindex(b'"sha256"')])
    return json.loads(whole)


def written(snapshot: Any, path: Path) -> Path:
    parts = ["verdict", "evidence", "history"]
    head = {key: value for key, value in snapshot.items() if key not in [*parts, "sha256"]}
    lines = [json.dumps(head)[:-1], *(f'"{key}":{json.dumps(snapshot[key])}' for key in parts)]
    path.write_bytes(sealed("".join(f"{line},\n" for line in lines).encode()))
    return path


def watching(sysfs: Path, state_dir: Path, **settings: object) -> list[object]:
    """A daemon's flags, with settings of `snapshots`."""
    return [
        f"--sysfs={sysfs}",
        "--interval=50ms",
        "--collectors=rdma,checks",
        "--node-name=gpu01",
        "--set=checks.window=200ms",
        f"--state-dir={state_dir}",
        *(f"--set=snapshots.{key}={value}" for key, value in settings.items()),
    ]


def await_saves(daemon: Daemon, result: str, count: int = 1) -> None:
    daemon.scrape_until(
        lambda page: page.by("result", "fabric_snapshot_saves_total").get(result, 0) >= count,
        f"{count} snapshots {result}",
    )


def await_status(daemon: Daemon, status: str) -> None:
    daemon.scrape_until(
        lambda page: page.select("fabric_check_status", status=status), f"the status {status}"
    )
