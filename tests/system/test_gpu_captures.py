"""The gpu collector on what real drivers printed."""

import json
import re

import pytest

from gpus import GpuNode, add_function, address, gpu_element, link_lines, report
from harness import one_pass


@pytest.fixture
def captures(shared_data):
    return shared_data / "nvidia"


@pytest.fixture
def node(tmp_path):
    return GpuNode(tmp_path, 0)


def look(node):
    return one_pass(*node.flags, "--collectors=gpu")


@pytest.mark.parametrize(
    "name, model, watts, limit, uncorrected, reasons",
    [
        ("a10g", "NVIDIA A10G", 25.58, 300, 0, ["idle"]),
        ("tesla-t4", "Tesla T4", 26.78, 70, 0, []),
        ("a100-sxm4-v12", "NVIDIA A100-SXM4-80GB", 67.03, 500, 0, []),
        ("rtx-4000-sff-ada-v13", "NVIDIA RTX 4000 SFF Ada Generation", 8.81, 70, None, ["idle"]),
    ],
)
def test_three_schemas(node, captures, name, model, watts, limit, uncorrected, reasons):
    text = (captures / f"smi-xml/{name}.xml").read_text()
    node.write("-q -x", text)
    page = look(node)

    def first(element):
        return re.search(f"<{element}>([^ <]+)", text)[1]

    assert page.value("fabric_gpu_info", modelName=model, pci_bus_id=first("pci_bus_id")) == 1
    assert page.value("fabric_gpu_power_watts", gpu=0, UUID=first("uuid")) == watts
    assert page.value("fabric_gpu_power_limit_watts") == limit
    assert page.value("fabric_gpu_temperature_celsius", sensor="gpu") == int(first("gpu_temp"))
    assert page.value("fabric_gpu_clock_hertz", clock="sm") == int(first("sm_clock")) * 1e6
    assert page.value("fabric_gpu_ecc_errors_total", kind="uncorrected") == uncorrected
    assert list(page.by("reason", "fabric_gpu_throttled")) == reasons
    assert not page.names() & {"fabric_gpu_nvlink_domain_info", "fabric_gpu_recovery_info"}
    assert not any(one.value for one in page.select("fabric_collector_problems"))


def test_nvlink_states_and_traffic(node, captures):
    states = (captures / "nvlink-status-a100.txt").read_text()
    uuids = re.findall(r"UUID: (\S+)\)", states)
    node.write("-q -x", report(gpu_element(n, {"uuid": text}) for n, text in enumerate(uuids)))
    node.write("nvlink -s", states)
    traffic = (captures / "nvlink-data-counters-h800.txt").read_text()
    raw = (captures / "nvlink-raw-counters-h800.txt").read_text()
    node.write("nvlink -gt d", re.sub(r"GPU-[^)]+", uuids[3], traffic + raw))
    node.write("nvlink -e", link_lines(0, []))
    page = look(node)
    assert page.by("UUID", "fabric_gpu_nvlinks", state="active") == dict.fromkeys(uuids, 12)
    sent = 1024 * sum(map(int, re.findall(r"Tx: (\d+)", traffic)))
    assert page.by("gpu", "fabric_gpu_nvlink_transmit_bytes_total") == {"3": sent}
    assert not page.select("fabric_gpu_nvlink_down")


def message_of(line):
    return re.sub(r"^.*?(?=NVRM:|nvidia-nvswitch)", "", line)


@pytest.mark.parametrize(
    "name, xids, sxids",
    [
        ("xid-119", {"119": 5}, {}),
        ("iso-xid-13", {"13": 16, "43": 1}, {}),
        ("xid-79-sxid-20034", {"79": 1}, {"0000:05:00.0": 2, "0000:06:00.0": 1, "0000:07:00.0": 1}),
    ],
)
def test_kernel_logs(node, captures, name, xids, sxids):
    node.say(*map(message_of, (captures / f"dmesg-{name}.log").read_text().splitlines()))
    page = look(node)
    assert page.by("xid", "fabric_gpu_xid_events_total") == xids
    assert page.by("pci_address", "fabric_gpu_sxid_events_total", severity="fatal") == sxids
    if "79" in xids:
        assert page.value("fabric_gpu_up", UUID="GPU-b6c3b2be-c55b-d076-fa0e-d464e4c7e08b") == 0


def test_the_lines_that_gpud_asserts(node, captures):
    cases = json.loads((captures / "xid_expected.json").read_text())
    node.say(*(message_of(case["line"]) for case in cases))
    page = look(node)
    at = {one.labels["gpu"]: one.labels["pci_bus_id"][4:] for one in page.select("fabric_gpu_info")}
    xids = [one.labels for one in page.select("fabric_gpu_xid_events_total")]
    found = {(at[one["gpu"]].lower()[:-2], one["xid"]) for one in xids}
    sxids = [one.labels for one in page.select("fabric_gpu_sxid_events_total")]
    found |= {(one["pci_address"], one["sxid"]) for one in sxids}
    assert found == {(case["device"].removeprefix("PCI:"), str(case["code"])) for case in cases}
    assert {one["action"] for one in xids if one["xid"] in ("149", "154")} == {"reset_gpu"}


@pytest.mark.parametrize("name", ["topo-8xa800", "topo-4gpu-pcie"])
def test_the_nearest_adapters_are_those_of_nvidia_smi_topo(node, captures, name):
    """The tree is made from the matrix: a switch for each PIX, else a host bridge to itself."""
    head, *rows = map(
        str.split, (captures / f"{name}.txt").read_text().split("\n\n")[0].split("\n")
    )
    matrix = {row[0]: dict(zip(head, row[1:])) for row in rows}
    nics = [each for each in matrix if each.startswith("NIC")]
    for number, (one, row) in enumerate(matrix.items()):
        bus = next(n for n, other in enumerate(matrix) if row[other] in ("X", "PIX")) * 4
        switch = f"pci0000:{bus:02x}/0000:{bus:02x}:01.0/0000:{bus + 1:02x}:00.0"
        path = f"{switch}/0000:{bus + 2:02x}:{number:02x}.0/{address(number)}"
        adapter = one.replace("NIC", "mlx5_") if one in nics else ""
        add_function(node.sysfs, path, int(row["NIC0"] == "SYS"), adapter)
    page = look(node)
    for gpu in range(len(matrix) - len(nics)):
        row = matrix[f"GPU{gpu}"]
        best = min((row[nic] for nic in nics), key=["PIX", "NODE", "SYS"].index)
        distance = {"PIX": "switch", "NODE": "socket"}[best]
        expected = {nic.replace("NIC", "mlx5_"): distance for nic in nics if row[nic] == best}
        found = [one.labels for one in page.select("fabric_gpu_adapter_info", gpu=gpu)]
        assert {one["device"]: one["distance"] for one in found} == expected
