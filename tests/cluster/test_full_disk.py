"""Snapshots on a filesystem that is really full: a small tmpfs, which takes root to mount."""

import errno
from pathlib import Path

import pytest

from harness import fabricscope, make_node, take_down
from lab import wait_until
from snapshots import QUICK, await_saves, await_status, loaded, watching


def test_a_full_disk_loses_nothing_and_saving_goes_on_once_there_is_room(tmp_path, start_daemon):
    node, disk = make_node(tmp_path / "sys", 3), tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0"; exec "$@"'
    daemon = start_daemon(
        *watching(node, disk, min_interval="1s"),
        launcher=("unshare", "--mount", "sh", "-ec", mount, str(disk)),
    )
    disk = Path(f"/proc/{daemon.process.pid}/root{disk}")
    await_status(daemon, "ok")
    take_down(node, "mlx5_1")
    await_saves(daemon, "saved")
    [first] = (disk / "snapshots").iterdir()
    evidence = first.read_bytes()

    (disk / "spare").write_bytes(bytes(16384))
    with pytest.raises(OSError) as full:
        (disk / "filler").write_bytes(bytes(2**20))
    assert full.value.errno == errno.ENOSPC
    (disk / "spare").unlink()  # so that a write fails midway

    take_down(node, "mlx5_2")
    await_saves(daemon, "failed")
    assert "no space left on device" in daemon.log()
    by_hand = ["snapshot", "--sysfs", node, "--window=50ms", *QUICK, "--output", first.parent]
    assert "no space left on device" in fabricscope(*by_hand, status=1).stderr
    wait_until(lambda: list(first.parent.iterdir()) == [first], "no draft to be left")
    assert first.read_bytes() == evidence

    (disk / "filler").unlink()
    await_saves(daemon, "saved", 2)
    [second] = set(first.parent.iterdir()) - {first}
    assert "mlx5_2" in [trigger["device"] for trigger in loaded(second)["triggers"]]
