"""The snapshots that the daemon saves by itself."""

import calendar
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from harness import fabricscope, make_node, take_down
from snapshots import await_saves, await_status, loaded, watching, written


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys", 3)


@pytest.fixture
def shelf():
    """In memory: a daemon that stops gives up on a disk that others keep busy for two seconds."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True) as state_dir:
        yield Path(state_dir, "snapshots")


def devices_of(path):
    return [trigger["device"] for trigger in loaded(path)["triggers"]]


def test_a_new_critical_finding_saves_one_and_the_next_waits_also_after_a_crash(
    node, shelf, start_daemon
):
    daemon = start_daemon(*watching(node, shelf.parent))
    await_status(daemon, "ok")
    assert not shelf.exists()
    take_down(node, "mlx5_1")
    await_saves(daemon, "saved")
    [path] = shelf.iterdir()
    assert f"saved {path} for link_down on mlx5_1" in daemon.log()
    assert "CRITICAL link_down on mlx5_1" in fabricscope("decode", "snapshot", path).stdout
    snapshot = loaded(path)
    assert snapshot["verdict"]["status"] == "critical"
    history = {
        (series["name"], *series["labels"].values()): [value for _, value in series["points"]]
        for series in snapshot["history"]["series"]
    }
    states = history["fabric_rdma_port_state", "mlx5_1", "1"]
    assert (states[0], states[-1]) == (4, 1)
    observed = snapshot["evidence"]["observations"]
    assert {(seen["name"], *seen["labels"].values()) for seen in observed} <= set(history)

    take_down(node, "mlx5_2")
    await_saves(daemon, "deferred")
    daemon.process.kill()
    await_saves(start_daemon(*watching(node, shelf.parent)), "deferred")
    assert list(shelf.iterdir()) == [path]


def test_what_waits_is_saved_when_the_daemon_stops_but_not_at_every_restart(
    node, shelf, start_daemon
):
    daemon = start_daemon(*watching(node, shelf.parent))
    await_status(daemon, "ok")
    for device, result in [("mlx5_1", "saved"), ("mlx5_2", "deferred")]:
        take_down(node, device)
        await_saves(daemon, result)
    assert daemon.stop() == 0
    both = set(shelf.iterdir())
    assert sorted(map(devices_of, both)) == [["mlx5_1"], ["mlx5_2"]]

    daemon = start_daemon(*watching(node, shelf.parent))
    await_saves(daemon, "deferred")
    daemon.scrape_after_passes(3)
    assert daemon.stop() == 0
    assert set(shelf.iterdir()) == both


def test_a_finding_that_had_to_wait_is_saved_and_a_standing_one_only_once(
    node, shelf, start_daemon
):
    daemon = start_daemon(*watching(node, shelf.parent, min_interval="1s"))
    await_status(daemon, "ok")
    for count, device in enumerate(["mlx5_1", "mlx5_2"], 1):
        take_down(node, device)
        await_saves(daemon, "saved", count)
    daemon.scrape_after_passes(25)
    in_order = sorted(shelf.iterdir(), key=lambda it: loaded(it)["evidence"]["timestamp_seconds"])
    assert [devices_of(path) for path in in_order] == [["mlx5_1"], ["mlx5_2"]]


def test_the_quota_takes_repeats_and_spares_the_first_and_all_files_of_others(
    node, shelf, start_daemon
):
    daemon = start_daemon(*watching(node, shelf.parent))
    await_status(daemon, "ok")
    take_down(node, "mlx5_1")
    await_saves(daemon, "saved")
    daemon.process.kill()

    # As if it had been crashing for hours: the same, saved again and again.
    [real] = shelf.iterdir()
    snapshot, size = loaded(real), real.stat().st_size
    day = time.gmtime(time.time() - 86400)
    repeats = []
    for hour in range(6):
        name = time.strftime(f"auto-gpu01-%Y%m%dT0{hour}0000Z-link_down-{real.name[-13:]}", day)
        taken = calendar.timegm((*day[:3], hour, 0, 0))
        repeats.append(written(snapshot | {"timestamp_seconds": taken}, shelf / name))
    others = [real.rename(shelf / f"auto-keep-{real.name}"), shelf / "auto-mine.json", shelf / "a"]
    others[1].write_text("{}")
    shutil.copy(repeats[1], others[2])
    draft = shelf / f"{real.name}.draft-0123abcd"
    draft.write_text("cut")

    quota = size * 4
    daemon = start_daemon(*watching(node, shelf.parent, max_bytes=quota))
    await_saves(daemon, "saved")
    own = set(shelf.iterdir()) - set(others)
    assert all(path.exists() for path in others) and not draft.exists()
    assert repeats[0] in own and len(own - set(repeats)) == 1
    assert sum(path.stat().st_size for path in own) <= quota
    deleted = len(set(repeats) - own)
    assert daemon.scrape().value("fabric_snapshot_deletions_total") == deleted >= 3


def test_without_its_folder_it_says_so_and_makes_none(node, tmp_path, start_daemon):
    daemon = start_daemon(*watching(node, tmp_path / "absent"))
    await_status(daemon, "ok")
    take_down(node, "mlx5_1")
    await_saves(daemon, "no_folder")
    assert "for want of a state_dir" in daemon.log()
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize("settings", [{"enabled": "false"}, {"max_bytes": 65536}])
def test_switched_off_or_with_too_small_a_quota_it_leaves_no_file(
    node, shelf, start_daemon, settings
):
    daemon = start_daemon(*watching(node, shelf.parent, **settings))
    await_status(daemon, "ok")
    take_down(node, "mlx5_1")
    await_status(daemon, "critical")
    if "max_bytes" in settings:
        daemon.wait_for_log("is not saved: .* half of snapshots.max_bytes")
    daemon.scrape_after_passes(5)
    assert list(shelf.glob("*")) == []
