"""Trees captured by other projects, against the values that those projects expect."""

import csv
import json
import subprocess

import pytest

from harness import fabricscope, make_node, one_pass, promtool_remarks
from page import Page


def unpack(folder, tmp_path):
    subprocess.run(["tar", "-xf", folder / "sys.tar.gz", "-C", tmp_path], check=True)
    return tmp_path / "sys"


@pytest.fixture
def h100(shared_data, tmp_path):
    return unpack(shared_data / "sysfs-h100", tmp_path)


def series(page, prefix):
    return {
        (sample.name, frozenset(sample.labels.items())): sample.value
        for sample in page.samples
        if sample.name.startswith(prefix)
    }


def test_the_h100_node_reads_as_its_authors_expect(h100):
    page = one_pass("--sysfs", h100)
    assert page.value("fabric_rdma_devices") == 9
    identity = page.one("fabric_rdma_device_info", device="mlx5_1").labels
    assert (identity["board"], identity["firmware"]) == ("MT_0000000838", "28.41.1000")
    for name, value in {
        "port_state": 4,
        "port_physical_state": 5,
        "port_speed_bytes_per_second": 50_000_000_000,
        "link_downed_total": 255,
        "excessive_buffer_overruns_total": 15,
        "receive_switch_relay_errors_total": 2,
    }.items():
        assert page.value(f"fabric_rdma_{name}", device="mlx5_1", port=1) == value
    assert page.value("fabric_rdma_port_width_lanes", device="mlx5_bond_0") == 2
    assert page.value("fabric_rdma_port_info", device="mlx5_bond_0", link_layer="Ethernet") == 1

    words = int((h100 / "class/infiniband/mlx5_1/ports/1/counters/port_rcv_data").read_text())
    assert page.value("fabric_rdma_receive_bytes_total", device="mlx5_1") == 4 * words
    assert "fabric_rdma_cnp_sent_total" not in page.names()  # the capture has no such file
    assert not any(page.by("source", "fabric_collector_errors_total", collector="rdma").values())


def test_the_h100_nodes_saturated_counters_are_flagged(h100):
    page = one_pass("--sysfs", h100)
    flags = page.select("fabric_rdma_counter_saturated")
    devices = page.by("device", "fabric_rdma_device_info")
    assert {(flag.labels["device"], flag.labels["counter"]) for flag in flags if flag.value} == {
        ("mlx5_1", "link_downed"),
        *((device, "excessive_buffer_overrun_errors") for device in devices),
    }


def test_promtool_objects_only_to_the_word_counter_in_two_fixed_names(h100):
    assert promtool_remarks(one_pass("--sysfs", h100, "--compat", "node_exporter")) == [
        "fabric_rdma_counter_saturated metric name should not include type 'counter'",
        "fabric_rdma_vendor_counter_total metric name should not include type 'counter'",
    ]


def test_compat_gives_exactly_node_exporters_series(shared_data, tmp_path):
    folder = shared_data / "sysfs-node-exporter"
    tree = unpack(folder, tmp_path)
    expected = series(Page((folder / "expected.prom").read_text()), "node_")
    assert len(expected) == 51
    assert series(one_pass("--sysfs", tree, "--compat", "node_exporter"), "node_") == expected
    assert not series(one_pass("--sysfs", tree), "node_")


def test_compat_covers_every_file_that_node_exporter_reads(shared_data, tmp_path):
    with open(shared_data / "sysfs-node-exporter/metric_map.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t")]
    rows = [row for row in rows if "counters" in row["sysfs_file"]]
    port = make_node(tmp_path, 1) / "class/infiniband/mlx5_0/ports/1"
    (port / "counters_ext").mkdir()
    for index, row in enumerate(rows):
        (port / row["sysfs_file"]).write_text(f"{1000 * index}\n")
    page = one_pass("--sysfs", tmp_path, "--compat", "node_exporter")
    for index, row in enumerate(rows):
        assert page.value(row["metric"]) == pytest.approx(1000 * index * float(row["scale"]))
        assert f"# TYPE {row['metric']} {row['type']}\n" in page.text


def test_a_pollaras_counters_get_the_common_names(shared_data, tmp_path):
    devices = json.loads((shared_data / "amd-nic/rdma_statistic_j.json").read_text())
    counters = next(device for device in devices if device["ifname"] == "ionic_1")
    folder = tmp_path / "class/infiniband/ionic_1/ports/1/hw_counters"
    folder.mkdir(parents=True)
    for name in counters.keys() - {"ifname", "port"}:
        (folder / name).write_text(f"{counters[name]}\n")

    page = one_pass("--sysfs", tmp_path)
    sent = counters["tx_rdma_ucast_bytes"] + counters["tx_rdma_mcast_bytes"]
    assert page.value("fabric_rdma_transmit_bytes_total") == sent > 0
    assert page.value("fabric_rdma_cnp_handled_total") == counters["rx_rdma_cnp_pkts"]
    assert page.value("fabric_rdma_out_of_sequence_total") == counters["resp_rx_outouf_seq"]
    assert page.select("fabric_rdma_vendor_counter_total", counter="resp_rx_s0_table_err")


def test_status_names_the_saturated_counters(h100):
    ports = json.loads(fabricscope("status", "--json", "--sysfs", h100).stdout)["ports"]
    assert ports[1]["device"] == "mlx5_1"
    assert ports[1]["saturated_counters"] == ["excessive_buffer_overrun_errors", "link_downed"]
