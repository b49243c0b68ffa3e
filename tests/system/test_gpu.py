"""The gpu collector, its checks and its table, against a stand-in for nvidia-smi."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from gpus import BUSY, CLUSTER, RACK, GpuNode, address, gpu_element, link_lines, report
from gpus import throttle, uuid, xid
from harness import fabricscope, make_node, one_pass, promtool_remarks
from lab import wait_until

QUICKLY = "--collectors=gpu", "--interval=50ms", "--set=gpu.interval=10ms"
XIDS = "fabric_gpu_xid_events_total"
LOST = "Unable to determine the device handle for GPU1: 0000:A1:00.0: Unknown Error"


@pytest.fixture
def node(tmp_path):
    make_node(tmp_path / "sys", 1)
    return GpuNode(tmp_path, 3)


def look(node, *flags):
    return one_pass(*node.flags, "--collectors=gpu", *flags)


def check(node, *flags, status):
    words = "check", *node.flags, "--collectors=rdma,gpu", "--json", "--window=40ms", *flags
    return json.loads(fabricscope(*words, status=status).stdout)["findings"]


def named(findings):
    return [(one["severity"], one["check"], one.get("gpu")) for one in findings]


def test_a_busy_node_of_eight_has_few_series_and_no_finding(tmp_path):
    make_node(tmp_path / "sys", 1)
    node = GpuNode(tmp_path, 8, links=18)
    node.show(RACK, [os.getpid()])
    page = look(node)
    assert node.calls() == ["-q -x", "nvlink -s", "nvlink -e", "nvlink -gt d"]
    one = {"gpu": 1, "UUID": uuid(1)}
    assert page.one("fabric_gpu_info", **one).labels["pci_bus_id"] == "00000000:A1:00.0"
    assert page.by("sensor", "fabric_gpu_temperature_celsius", **one) == {"gpu": 71, "memory": 78}
    assert page.value("fabric_gpu_clock_hertz", clock="sm", **one) == 1755e6
    assert page.by("reason", "fabric_gpu_throttled", **one) == {"power_cap": 1}
    assert page.by("kind", "fabric_gpu_ecc_errors_total", **one) == dict(corrected=4, uncorrected=0)
    assert page.by("state", "fabric_gpu_nvlinks", **one) == {"active": 18, "inactive": 0}
    assert page.value("fabric_gpu_nvlink_receive_bytes_total", **one) == 18 * 20 * 1024
    assert page.by("domain", "fabric_gpu_nvlink_domain_info") == {f"nvlink-{CLUSTER}-32766": 1}
    assert page.one("fabric_gpu_owner_info").labels["gpu"] == "1"
    assert len([one for one in page.samples if one.name.startswith("fabric_gpu_")]) <= 220
    # The price of dcgm-exporter's label.
    assert all("camelCase" in remark for remark in promtool_remarks(page))
    assert check(node, status=0) == []


def test_more_processes_or_links_than_the_bound_are_reported(tmp_path):
    node = GpuNode(tmp_path, 2, links=65)
    node.show(pids=range(1 << 23, (1 << 23) + 257))
    done = fabricscope("metrics", *node.flags, "--collectors=gpu")
    assert "GPU 1: has over 256 processes" in done.stderr
    assert "a GPU has over 64 NVLinks" in done.stderr
    assert "fabric_gpu_temperature_celsius{" in done.stdout


def test_a_process_is_named_by_its_job(node, tmp_path):
    process = tmp_path / "proc/4242"
    process.mkdir(parents=True)
    (process / "stat").write_text("4242 (python) S 1" + " 0" * 30)
    (process / "status").write_text("Tgid:\t4242\nUid:\t0\n")
    (process / "cgroup").write_text("0::/system.slice/slurmstepd.scope/job_4711/step_0\n")
    node.show({throttle("hw_power_brake_slowdown"): "Active"}, [4242, 4243])
    procfs = f"--set=owners.procfs={process.parent}"
    assert look(node, procfs).by("gpu", "fabric_gpu_owner_info", slurm_job=4711) == {"1": 1}
    assert check(node, procfs, status=2)[0]["owners"] == ["job 4711"]
    table = fabricscope("status", *node.flags, *QUICKLY, procfs).stdout
    row = (
        r"1 +Example SXM 80GB +up +71 C +694 W +1755 MHz +100% +power_cap,power_brake +4 .*job 4711"
    )
    assert re.search(row, table), table


def test_another_tree_gets_neither_the_hosts_tool_nor_its_log(node, tmp_path):
    words = "status", f"--sysfs={node.sysfs}", *QUICKLY, "--json"
    shown = json.loads(fabricscope(*words).stdout)
    assert [(gpu["state"], gpu["adapters"]) for gpu in shown["gpus"]] == [("up", ["mlx5_0"])] * 3
    [source] = [one for one in shown["sources"] if one["collector"] == "gpu"]
    assert [one["message"][:20] for one in source["problems"]] == ["sysfs is set and gpu"] * 2
    page = one_pass("--sysfs", make_node(tmp_path / "plain", 1))
    assert page.by("state", "fabric_collector_state", collector="gpu") == {"unsupported": 1}


@pytest.mark.parametrize("excuse", ["N/A", "[N/A]", "[Not Supported]", "GPU requires reset", ""])
def test_what_the_driver_cannot_say_is_absent(node, excuse):
    node.show(dict.fromkeys(BUSY, excuse))
    node.write("nvlink -s", "")
    page = look(node)
    names = {one.name for one in page.samples if one.labels.get("gpu") == "1"}
    assert names == {"fabric_gpu_info", "fabric_gpu_up", "fabric_gpu_adapter_info"}
    assert page.value("fabric_collector_problems", collector="gpu", reason="missing") == 1


@pytest.mark.parametrize(
    "before, complaint",
    [
        ("echo 'Driver/library version mismatch'; exit 18", "exited with 18: Driver/library"),
        ("head -c 900 './-q -x'; exit", "its report is cut off"),
        ("echo '<nvidia_smi_log><gpu></a>'; exit", "closes <a>, which is not open"),
        ("kill -SEGV $$", "died of signal 11"),
    ],
)
def test_a_tool_that_fails_is_could_not_tell(node, before, complaint):
    node.write("before", before)
    [finding] = check(node, status=3)
    assert finding["check"] == "unreadable" and complaint in finding["evidence"]


def test_a_hung_tool_is_a_finding_and_xids_go_on(node, start_daemon):
    daemon = start_daemon(*node.flags, *QUICKLY, "--set=gpu.timeout=1s")
    daemon.scrape_until(lambda page: page.select("fabric_gpu_power_watts"), "a reading")
    hung = node.folder / "hung"
    hung.touch()
    piling = f"while read -r pid; do kill -0 $pid && : >../piled-up; done <{hung}"
    node.write("before", f"{piling}; echo $$ >>{hung}; exec sleep 600")
    wait_until(lambda: len(hung.read_text().split()) >= 2, "one to be killed, and another try")
    node.say(xid(1, 119))
    page = daemon.scrape_until(lambda page: page.select(XIDS), "the Xid")
    assert page.value(XIDS, UUID=uuid(1), xid=119, action="reset_gpu") == 1
    assert page.select("fabric_gpu_query_hung") and not page.select("fabric_gpu_power_watts")
    node.write("before", "")
    daemon.scrape_until(
        lambda page: page.select("fabric_gpu_power_watts")
        and not page.select("fabric_gpu_query_hung"),
        "recovery",
    )
    assert not (node.folder / "piled-up").exists()


def test_check_names_a_hung_tool(node):
    node.write("before", "exec sleep 60")
    found = check(node, "--set=gpu.timeout=50ms", status=1)
    assert named(found) == [("warning", "gpu_hung", None)]


def test_gpus_that_sleep_are_left_alone_until_cuda_runs(node, start_daemon):
    node.write("-q -x", report(gpu_element(n, {"persistence_mode": "Disabled"}) for n in range(3)))
    daemon = start_daemon(*node.flags, *QUICKLY)
    daemon.scrape_after_passes(4, "gpu")
    assert node.calls().count("-q -x") == 1
    (node.sysfs / "module/nvidia_uvm").mkdir(parents=True)
    (node.sysfs / "module/nvidia_uvm/refcnt").write_text("2\n")
    daemon.scrape_until(lambda _: node.calls().count("-q -x") > 1, "another reading")


@pytest.mark.parametrize("sign", ["config", "old driver", "new driver", "log"])
def test_a_gpu_off_the_bus_is_one_finding_and_renumbers_no_other(node, sign):
    others = report([gpu_element(0), gpu_element(2)])
    node.write("-q -x", others)
    if sign == "config":
        (node.functions[1] / "config").write_bytes(b"\xff" * 64)
    elif sign == "old driver":
        node.write("before", f'[ "$*" != "-q -x" ] || {{ echo "{LOST}"; exit 15; }}')
        node.write("-q -x -i 00000000:A0:00.0,00000000:A2:00.0", others)
    elif sign == "new driver":
        node.write("-q -x", f"{LOST}\n{others}")
    else:
        shutil.rmtree(node.functions[1])
        node.say(xid(1, 79), f"NVRM: GPU {address(1)}: GPU has fallen off the bus.")
    page = look(node)
    assert page.by("gpu", "fabric_gpu_up") == {"0": 1, "1": 0, "2": 1}
    assert page.by("gpu", "fabric_gpu_power_watts", UUID=uuid(2)) == {"2": 694.5}
    assert page.value(XIDS) == (1 if sign == "log" else None)
    assert named(check(node, status=2)) == [("critical", "gpu_lost", "1")]


def test_a_gpu_that_goes_keeps_its_name_and_one_given_to_a_guest_is_not_lost(node, start_daemon):
    daemon = start_daemon(*node.flags, *QUICKLY)
    daemon.scrape_until(lambda page: page.select("fabric_gpu_power_watts"), "a reading")
    (node.functions[2] / "next").symlink_to("../vfio-pci")
    (node.functions[2] / "next").rename(node.functions[2] / "driver")
    node.write("-q -x", report([gpu_element(0)]))
    expected = {uuid(0): 1, uuid(1): 0}
    daemon.scrape_until(lambda page: page.by("UUID", "fabric_gpu_up") == expected, "the loss")


@pytest.mark.parametrize(
    "changes, severity, name",
    [
        ({"ecc_errors/volatile/dram_uncorrectable": "1"}, "warning", "gpu_ecc"),
        ({"remapped_rows/remapped_row_pending": "Yes"}, "warning", "gpu_remap"),
        ({"remapped_rows/remapped_row_failure": "Yes"}, "critical", "gpu_remap"),
        ({"gpu_recovery_action": "Reset"}, "critical", "gpu_xid"),
        ({throttle("hw_thermal_slowdown"): "Active"}, "critical", "gpu_slowdown"),
        ({throttle("sw_thermal_slowdown"): "Active"}, "warning", "gpu_slowdown"),
    ],
)
def test_a_sick_gpu_is_named(node, changes, severity, name):
    node.show(changes)
    found = check(node, status=1 if severity == "warning" else 2)
    assert named(found) == [(severity, name, "1")]
    assert found[0]["evidence"].startswith("GPU 1 (00000000:A1:00.0, serial 1650001): ")


def test_errors_that_rise_within_the_window_are_findings(node):
    node.show({"ecc_errors/volatile/dram_uncorrectable": "5"})
    node.show_links(errors={"Recovery Errors": 2})
    later = node.scene
    node.show()
    node.show_links()
    node.write("before", f"echo {later} >../now")
    ecc, nvlink = check(node, status=2)
    assert named([ecc, nvlink]) == [
        ("critical", "gpu_ecc", "1"),
        ("warning", "gpu_nvlink_errors", "1"),
    ]
    assert re.search(r"\(recovery\) rose from 0 to 2 in .*, on link 2$", nvlink["evidence"])


def test_a_link_is_down_only_if_it_should_be_up(node):
    node.show_links(down=[3])
    assert check(node, status=2)[0]["evidence"].endswith("1650001): NVLink 3 is down")
    node.show_links(down=range(4))
    assert len(look(node).select("fabric_gpu_nvlink_down", gpu=1)) == 4
    node.show({"mig_mode/current_mig": "Enabled"})
    assert check(node, status=0) == []

    card = {"product_name": "Example PCIe", "fabric/state": "N/A"}
    node.write("-q -x", report(gpu_element(n, card) for n in range(3)))
    assert check(node, status=0) == []  # two cards have a bridge
    none = "NVML: Unable to retrieve NVLink information as all links are inActive"
    node.write("nvlink -s", "".join(link_lines(n, [none]) for n in range(3)))
    assert check(node, status=0) == []
    assert node.calls()[-2:] == ["-q -x", "nvlink -s"]


def test_a_link_that_sleeps_is_not_down(node):
    awake, asleep = (["Link 0: 50 GB/s", f"Link 1: {state}"] for state in ("50 GB/s", "<sleep>"))
    node.write("nvlink -s", link_lines(0, awake) + link_lines(1, asleep) + link_lines(2, awake))
    assert look(node).by("state", "fabric_gpu_nvlinks", gpu=1) == {"active": 2, "inactive": 0}
    assert check(node, status=0) == []


def test_sums_over_links_do_not_fall_when_one_goes_down(node, start_daemon):
    errors = {"Rx Errors": 2, "Rx remote Errors": 3, "FEC Errors - 0": 10**12, "Tx bytes": 9}
    node.show_links(errors=errors)
    daemon = start_daemon(*node.flags, *QUICKLY)
    daemon.scrape_until(lambda page: page.select("fabric_gpu_nvlinks"), "a reading")
    node.show_links(down=[2])
    page = daemon.scrape_until(lambda page: page.select("fabric_gpu_nvlink_down"), "the fall")
    assert page.value("fabric_gpu_nvlink_transmit_bytes_total", gpu=1) == 4 * 10 * 1024
    assert page.value("fabric_gpu_nvlink_errors_total", gpu=1, kind="packet") == 5
    assert page.by("link", "fabric_gpu_nvlink_link_errors_total") == {"2": 5}


def test_an_xid_is_a_finding_by_its_action_until_the_driver_has_recovered(node):
    node.say(xid(0, 43), xid(0, 63))
    assert check(node, status=0) == []
    node.say(xid(1, 31), xid(2, 95), "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, x")
    assert named(check(node, status=2)) == [
        ("critical", "gpu_xid", "2"),
        ("critical", "gpu_nvswitch", None),
        ("warning", "gpu_xid", "1"),
    ]
    node.say(xid(2, 154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"))
    assert ("critical", "gpu_xid", "2") not in named(check(node, status=2))

    saved = node.state / "gpu-events"
    saved.write_text(re.sub(r"(?m)^(s?xid .*) \S+$", r"\1 1000", saved.read_text()))
    assert check(node, status=0) == []


def test_only_the_drivers_own_messages_count(node):
    node.say(xid(0, 79), priority=12)
    node.say("audit: name=" + xid(0, 79), "NVRM: Xid (PCI:[12]: segfault at 0): 79, ")
    node.say(xid(1, 13).replace("):", " GPU-I:03):"))
    assert [one.labels["xid"] for one in look(node).select(XIDS)] == ["13"]


def test_counts_go_on_across_a_restart_and_start_anew_at_boot(node):
    node.say(xid(1, 13), xid(1, 13))
    assert look(node).value(XIDS) == look(node).value(XIDS) == 2
    node.log.write_text("")  # the ring has moved on
    node.say(xid(1, 13))
    assert look(node).value(XIDS) == look(node).value(XIDS) == 3

    saved = node.state / "gpu-events"
    saved.write_text(re.sub(r"boot \S+", "boot earlier", saved.read_text()))
    assert look(node).value(XIDS) == 1


def test_with_no_state_only_a_whole_log_is_counted_again(node, start_daemon):
    node.say(xid(1, 13), xid(1, 13))
    assert look(node, "--set=state_dir=").value(XIDS) == 2
    node.log.write_text("")
    node.say(xid(1, 13))
    daemon = start_daemon(*node.flags, *QUICKLY, "--set=state_dir=")
    page = daemon.scrape_until(lambda page: page.select(XIDS), "the backlog")
    assert page.value(XIDS) == 0 and page.value("fabric_gpu_xid_last_timestamp_seconds")
    node.sequence += 5
    node.say(xid(1, 13))
    page = daemon.scrape_until(lambda page: page.value(XIDS) == 1, "a new event")
    assert page.value("fabric_gpu_kernel_log_lost_total") == 5


def test_version_1_opens_whole(node, start_daemon):
    """The file is frozen: every later release must read it. Only the boot is made this one."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    stored = Path(__file__).with_name("gpu-events-version-1").read_text()
    (node.state / "gpu-events").write_text(re.sub(r"boot \S+", f"boot {boot}", stored))
    node.write("before", "exit 1")  # so that only the file knows a UUID
    node.sequence = 40
    node.say(xid(2, 95), xid(1, 43))  # the file has counted up to the first of these
    daemon = start_daemon(*node.flags, *QUICKLY)
    page = daemon.scrape_until(lambda page: page.select(XIDS, xid=43), "the new Xid")

    assert page.by("xid", XIDS, gpu=1, UUID=uuid(1)) == {"13": 2, "43": 1}
    assert page.by("action", XIDS, gpu=2, xid=95) == {"reset_gpu": 1}
    last = "fabric_gpu_xid_last_timestamp_seconds"
    assert [page.value(last, xid=code) for code in (13, 95)] == [1767225600.25, 1767225700.5]
    switch = {"pci_address": "0000:05:00.0", "sxid": 20034, "severity": "fatal"}
    assert page.value("fabric_gpu_sxid_events_total", **switch) == 3
    assert page.value("fabric_gpu_sxid_last_timestamp_seconds", **switch) == 1767225650.125


def test_a_damaged_file_is_replaced_and_a_later_releases_is_kept(node):
    node.say(xid(1, 43))
    saved = node.state / "gpu-events"
    saved.write_text("fabricscope-gpu-events 2\n")
    assert "has version 2" in fabricscope("metrics", *node.flags).stderr
    assert saved.read_text() == "fabricscope-gpu-events 2\n"
    saved.write_text("fabricscope-gpu-events 1\nboot")
    assert look(node).value(XIDS) == 1
    assert saved.read_text().endswith("\nend\n")
