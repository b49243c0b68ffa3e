"""`check`, on trees that stand for /sys."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import fabricscope, get, make_node, put
from lab import wait_until

BRIEFLY = "--window", "50ms"
# For a counter that a thread of the test raises, when a busy machine lets it.
AT_LENGTH = "--window", "2s"


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys", 4, 1)


def port(tree, device):
    return tree / "class/infiniband" / device / "ports/1"


def check(tree, *flags, status, window=BRIEFLY):
    done = fabricscope("check", "--sysfs", tree, "--json", *window, *flags, status=status)
    return json.loads(done.stdout)


def named(verdict):
    return [(one["severity"], one["check"], one["device"]) for one in verdict["findings"]]


@contextmanager
def rising(path, step=1):
    """The file is written in place, since a reader keeps it open, and never seen empty."""
    stop = threading.Event()

    def climb(file, value):
        while not stop.wait(0.02):
            value += step
            file.seek(0)
            file.write(b"%d\n" % value)

    with open(path, "r+b", buffering=0) as file:
        thread = threading.Thread(target=climb, args=(file, int(path.read_text())))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def take_down(tree, device):
    """As after a reboot, so that no counter tells of the past."""
    (port(tree, device) / "state").write_text("1: DOWN\n")
    for counter in (port(tree, device) / "counters").iterdir():
        counter.write_text("0\n")


def test_a_healthy_node_with_old_errors_is_ok(node):
    (port(node, "mlx5_1") / "counters/symbol_error").write_text("4000\n")
    verdict = check(node, status=0)
    assert (verdict["status"], verdict["findings"]) == ("ok", [])
    assert any("drops is switched off" in one["reason"] for one in verdict["not_checked"])


def test_the_idle_ports_of_a_device_in_switchdev_mode_are_no_dead_links(node):
    first = port(node, "mlx5_1")
    (first / "hw_counters").rename(first.parents[1] / "hw_counters")
    for name in "gids", "gid_attrs":
        shutil.rmtree(first / name, ignore_errors=True)
    for number in "2", "3":
        shutil.copytree(first, first.with_name(number))
    for number in "1", "2":
        (first.with_name(number) / "state").write_text("1: DOWN\n")
    assert named(check(node, status=0)) == []
    (first.with_name("3") / "state").write_text("1: DOWN\n")
    [finding] = check(node, status=2)["findings"]
    assert (finding["check"], finding["port"], finding["netdev"]) == ("link_down", "3", "rail1")


def test_a_counter_that_rises_is_named_with_its_values(node):
    counter = port(node, "mlx5_2") / "counters/symbol_error"
    with rising(counter):
        lenient = "--set=checks.symbol_errors_per_hour=1e9"
        [finding] = check(node, lenient, status=1, window=AT_LENGTH)["findings"]
    assert finding["evidence"].startswith("Symbol errors rose from ")
    assert finding | {"evidence": "", "next": ""} == {
        "check": "symbol_errors",
        "severity": "warning",
        "scope": "node",
        "node": None,
        "gpu": None,
        "device": "mlx5_2",
        "port": "1",
        "netdev": "rail2",
        "switch": None,
        "switch_port": None,
        "module_serial": None,
        "cable_label": None,
        "owners": [],
        "evidence": "",
        "next": "",
        "symptoms": [],
    }


def test_a_hook_fails_on_a_dead_link_and_not_on_loss_or_an_unreadable_counter(node):
    hook = "check", "--sysfs", node, "--brief", "--fail-on", "node-critical"
    (port(node, "mlx5_0") / "counters/symbol_error").write_text("N/A (no PMA)\n")
    assert named(check(node, status=3)) == [("unknown", "unreadable", "mlx5_0")]
    with rising(port(node, "mlx5_1") / "hw_counters/local_ack_timeout_err", 100):
        said = fabricscope(*hook, *AT_LENGTH).stdout
    assert said.startswith("warning: retransmits on mlx5_1/1 (rail1): ")
    (port(node, "mlx5_3") / "state").write_text("1: DOWN\n")
    assert fabricscope(*hook, *BRIEFLY, status=2).stdout == (
        "critical: link_down on mlx5_3/1 (rail3): "
        "The link is down; it has carried traffic since boot (+1 more)\n"
    )


@pytest.mark.parametrize(
    "mistake, cause",
    [
        (["--windw", "2s"], 'did you mean "--window"?'),
        (["--window", "soon"], "--window"),
        (["--window"], "--window"),
        (["--config", "/nonexistent.yaml"], "/nonexistent.yaml"),
        (["--set", "checks.skip=crc_error"], 'did you mean "crc_errors"?'),
        (["--set", "checks.loss_share=1%"], "is not a number"),
    ],
)
def test_bad_input_is_could_not_tell_and_never_fails_a_hook(tmp_path, mistake, cause):
    command = "check", "--sysfs", tmp_path
    assert cause in fabricscope(*command, *mistake, status=3).stderr
    assert cause in fabricscope(*command, "--fail-on=node-critical", *mistake, status=0).stderr


@pytest.mark.parametrize(
    "words, status",
    [
        ("--fail-on node-critcal", 0),
        ("--fail-on=", 0),
        ("--fail-on", 0),
        ("--fail_on=critical", 0),
        ("--failon critical", 0),
        ("--fail-on unkown", 3),
        ("--fail-on=unknown --windw=1s", 3),
    ],
)
def test_a_slip_in_fail_on_itself_fails_no_hook(tmp_path, words, status):
    done = fabricscope("check", "--sysfs", tmp_path, *words.split(), status=status)
    assert done.stderr and not done.stdout


def test_no_device_is_could_not_tell(tmp_path):
    (tmp_path / "class/infiniband").mkdir(parents=True)
    assert named(check(tmp_path, status=3)) == [("unknown", "no_devices", None)]


def test_an_adapter_that_fell_off_the_bus_is_critical(node):
    (node / "class/infiniband/mlx5_1/device/current_link_width").write_text("63\n")
    assert named(check(node, status=2)) == [("critical", "device_gone", "mlx5_1")]


def test_ports_are_remembered_over_a_reboot_until_they_are_retired(tmp_path):
    node = make_node(tmp_path / "sys", 4)
    remember = "--set", f"state_dir={tmp_path}"
    memory = tmp_path / "ports.json"
    take_down(node, "mlx5_0")
    check(node, *remember, status=0)
    written = memory.stat()

    take_down(node, "mlx5_1")
    for device in "mlx5_2", "mlx5_3":
        folder = (node / "class/infiniband" / device).resolve().parent
        (node / "class/infiniband" / device).unlink()
        shutil.rmtree(folder)
    driver = folder.parent / "driver"
    driver.unlink()
    driver.symlink_to("../vfio-pci")
    assert named(check(node, *remember, status=2)) == [
        ("critical", "device_gone", "mlx5_2"),
        ("critical", "link_down", "mlx5_1"),
    ]
    assert memory.stat().st_ino == written.st_ino

    check(node, *remember, "--set", "checks.unused_ports=rail1,mlx5_2", status=3)
    assert [one["device"] for one in json.loads(memory.read_text())["ports"]] == ["mlx5_3"]


def test_a_full_memory_of_ports_says_so(tmp_path):
    ports = [{"device": f"old{number}", "port": "1", "guid": str(number)} for number in range(512)]
    memory = {"format": "fabricscope-ports", "version": 1, "ports": ports}
    (tmp_path / "ports.json").write_text(json.dumps(memory))
    verdict = check(make_node(tmp_path / "sys", 1), "--set", f"state_dir={tmp_path}", status=2)
    assert "ports.json: is full at 512 ports" in str(verdict["not_checked"])


def test_version_1_opens_whole(tmp_path, start_daemon):
    """The file is frozen: every later release must read it. Its third adapter is gone."""
    stored = Path(__file__).with_name("ports-version-1.json")
    memory = Path(shutil.copy(stored, tmp_path / "ports.json"))
    node = make_node(tmp_path / "sys", 2)
    take_down(node, "mlx5_1")
    (node / "class/infiniband/mlx5_0").rename(node / "class/infiniband/rdma0")
    flags = "--collectors=rdma,checks", "--interval=50ms", "--set=snapshots.enabled=false"
    daemon = start_daemon("--sysfs", node, f"--set=state_dir={tmp_path}", *flags)

    def two_findings():
        reply = get(f"{daemon.url}/api/v1/checks")
        findings = json.loads(reply.body)["findings"] if reply.status == 200 else []
        return len(findings) == 2 and findings

    gone, down = wait_until(two_findings, "a verdict")
    keys = "check", "device", "switch", "switch_port", "module_serial"
    assert [gone[key] for key in keys] == ["device_gone", "mlx5_2", "leaf2", "Ethernet16", "EX0002"]
    assert [down[key] for key in keys] == ["link_down", "mlx5_1", "leaf1", "Ethernet8", "EX0001"]
    assert "at 0000:12:00.0 that was mlx5_2/1 (rail2)" in gone["evidence"]
    # The new name has made it write all that it read.
    assert memory.read_text() == stored.read_text().replace("mlx5_0", "rdma0")


def test_a_damaged_memory_is_said_and_kept(node, tmp_path):
    (tmp_path / "ports.json").write_text('{"format": "fabricsc')
    [finding] = check(node, "--set", f"state_dir={tmp_path}", status=3)["findings"]
    assert "ports.json: is damaged" in finding["evidence"]
    assert (tmp_path / "ports.json").read_text() == '{"format": "fabricsc'


def test_a_daemon_remembers_a_flap_that_is_over(node, start_daemon):
    daemon = start_daemon("--sysfs", node, "--interval", "100ms")
    daemon.scrape_after_passes(1)
    put(node, "mlx5_1", "ports/1/counters/link_downed", 2)
    daemon.scrape_fresh()
    done = fabricscope("check", "--url", daemon.url, "--set", "state_dir=", status=2)
    assert "CRITICAL link_flap on mlx5_1/1 (rail1)" in done.stdout
    assert "The link went down 2 times: link_downed rose from 0 to 2 in" in done.stdout


def unpack(folder, tmp_path):
    subprocess.run(["tar", "-xf", folder / "sys.tar.gz", "-C", tmp_path], check=True)
    return tmp_path / "sys"


def test_the_h100_capture_has_nothing_wrong_but_its_saturated_counters(shared_data, tmp_path):
    tree = unpack(shared_data / "sysfs-h100", tmp_path)
    findings = check(tree, status=1)["findings"]
    assert [one["check"] for one in findings] == ["saturated_counter"] * 9
    assert findings[1]["evidence"].endswith("excessive_buffer_overrun_errors, link_downed")
    assert check(tree, "--set", "checks.skip=saturated_counter", status=0)["findings"] == []


def test_node_exporters_capture_is_ok_until_a_counter_rises(shared_data, tmp_path):
    tree = unpack(shared_data / "sysfs-node-exporter", tmp_path)
    assert "i40iw0" in [one["device"] for one in check(tree, status=0)["not_checked"]]
    with rising(port(tree, "mlx4_0") / "counters/port_rcv_errors", 100):
        verdict = check(tree, status=2, window=AT_LENGTH)
    assert named(verdict) == [("critical", "crc_errors", "mlx4_0")]
