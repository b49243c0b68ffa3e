"""The rdma collector against a real kernel: Soft-RoCE, and the lab's own device."""

import json
import signal

from lab import PCI_FUNCTIONS, wait_until
from lab_daemon import LabDaemon, one_pass
from lab_loss import write_with_losses
from prometheus import Prometheus

FAST = "--interval", "500ms", "--collectors", "rdma"


def statistics(lab):
    return {port["ifname"]: port for port in json.loads(lab.run("rdma -j statistic show"))}


def test_traffic_moves_the_packet_counters_as_rdma_statistic_shows(lab):
    daemon = LabDaemon(lab, *FAST)
    before, kernel_before = daemon.scrape(), statistics(lab)
    lab.write_messages("rxe0", "rxe1", messages=10)
    after, kernel_after = daemon.scrape_fresh(), statistics(lab)

    for device in "rxe0", "rxe1":
        for direction, theirs in ("transmit", "sent_pkts"), ("receive", "rcvd_pkts"):
            name = f"fabric_rdma_{direction}_packets_total"
            moved = after.value(name, device=device) - before.value(name, device=device)
            assert moved == kernel_after[device][theirs] - kernel_before[device][theirs] > 0
    name = "fabric_rdma_receive_packets_total"
    assert after.value(name, device="rxe1") - before.value(name, device="rxe1") == 10 * 16
    assert "fabric_rdma_transmit_bytes_total" not in after.names()  # Soft-RoCE counts none
    assert after.value("fabric_rdma_port_info", device="rxe0", netdev="e0") == 1


def test_loss_moves_the_error_counters_and_prometheus_sees_it(lab, tmp_path):
    daemon = LabDaemon(lab, *FAST)
    with Prometheus(tmp_path, [lab.port]) as prometheus:
        prometheus.wait_for("fabric_rdma_sequence_naks_received_total")
        write_with_losses(lab, "rxe0", "rxe1", "swp1", losses=5)
        for name, device in ("sequence_naks_received", "rxe0"), ("out_of_sequence", "rxe1"):
            rise = f'increase(fabric_rdma_{name}_total{{device="{device}"}}[5m]) > 0'
            join = "on (node, device, port) group_left (netdev) fabric_rdma_port_info"
            [found] = prometheus.wait_for(f"({rise}) * {join}")
            assert found.labels["netdev"] == device.replace("rxe", "e")
        assert prometheus.query("scrape_samples_scraped > 50")

    page, kernel = daemon.scrape_fresh(), statistics(lab)
    for name, device, theirs in [
        ("sequence_naks_received", "rxe0", "rcvd_seq_err"),
        ("retransmits", "rxe0", "completer_retry_err"),
        ("out_of_sequence", "rxe1", "out_of_seq_request"),
    ]:
        assert page.value(f"fabric_rdma_{name}_total", device=device) == kernel[device][theirs] > 0


def test_the_kernels_own_files_are_read_right(lab, make_rdma_device):
    device = make_rdma_device("lab0", link_layer="InfiniBand", pci=PCI_FUNCTIONS[0])
    device.set_counters({"port_xmit_data": 2**40, "link_downed": 300, "symbol_error": 9})
    device.set_rate(2, "HDR")
    page = one_pass(lab, "--include-devices", "lab0", "--collectors", "rdma")
    assert page.value("fabric_rdma_transmit_bytes_total") == 2**42
    flags = page.by("counter", "fabric_rdma_counter_saturated")
    assert [name for name, saturated in flags.items() if saturated] == ["link_downed"]
    assert page.value("fabric_rdma_port_speed_bytes_per_second") == 100e9 / 8
    [theirs] = json.loads(lab.run("rdma -j dev show lab0"))
    ours = page.one("fabric_rdma_device_info").labels
    assert (ours["guid"], ours["firmware"]) == (theirs["node_guid"], theirs["fw"])
    assert (ours["pci_address"], ours["function"]) == (PCI_FUNCTIONS[0], "pf")
    assert page.value("fabric_rdma_reads_total", kind="counters") == 21


def test_a_wrap_outlives_a_rename_but_not_a_reload_of_the_driver(lab, make_rdma_device):
    device = make_rdma_device("lab0", hw_counters=["out_of_buffer"], pci=PCI_FUNCTIONS[0])
    device.set_hw_counters({"out_of_buffer": 2**32 - 10})
    daemon = LabDaemon(lab, *FAST, "--exclude-devices", "rxe*")

    def wait_for(values):
        name = "fabric_rdma_out_of_buffer_total"
        daemon.scrape_until(lambda page: page.by("device", name) == values, str(values))

    device.set_hw_counters({"out_of_buffer": 5})
    wait_for({"lab0": 2**32 + 5})
    lab.run("rdma dev set lab0 name rail7")
    try:
        wait_for({"rail7": 2**32 + 5})
    finally:
        lab.run("rdma dev set rail7 name lab0")

    device.set_hw_counters({"out_of_buffer": 2**32 - 10})
    wait_for({"lab0": 2**33 - 10})
    daemon.process.send_signal(signal.SIGSTOP)  # so that it never sees the device absent
    device.remove()
    device.create()
    daemon.process.send_signal(signal.SIGCONT)
    wait_for({"lab0": 0})


def test_firmware_that_refuses_is_asked_less_and_less(lab, make_rdma_device):
    device = make_rdma_device("lab0", hw_counters=["np_cnp_sent"])
    device.fail_reads("counters")
    before = device.reads("counters")
    daemon = LabDaemon(lab, "--interval", "200ms", "--collectors", "rdma")
    page = daemon.scrape_after_passes(30)
    passes = page.value("fabric_collector_passes_total", source="lab0")
    assert device.reads("counters") - before < 21 * passes / 3
    assert page.value("fabric_collector_problems", source="lab0", reason="failed") == 21
    assert page.value("fabric_rdma_cnp_sent_total", device="lab0") == 0
    assert daemon.log().count("counters/symbol_error: invalid argument") == 1


def test_a_read_stuck_in_the_kernel_costs_one_adapter_and_never_the_port(lab, make_rdma_device):
    sick, well = make_rdma_device("lab0"), make_rdma_device("lab1")
    daemon = LabDaemon(lab, *FAST)
    daemon.hung = ["lab0"]
    sick.hang_reads()
    wait_until(sick.blocked_readers, "a read to block")
    daemon.scrape_until(
        lambda page: page.select("fabric_collector_state", source="lab0", state="stuck"), "lab0"
    )
    assert "lab0: a read has not returned" in daemon.log()
    well.set_counters({"port_rcv_packets": 77})
    page = daemon.scrape_until(
        lambda page: page.value("fabric_rdma_receive_packets_total", device="lab1") == 77,
        "a fresh value from the other adapter",
    )
    assert not page.select("fabric_rdma_receive_packets_total", device="lab0")
    assert sick.blocked_readers() == 1

    daemon.process.send_signal(signal.SIGTERM)
    wait_until(lambda: not lab.run("ss -Hltn sport = :19400"), "the port to be free")
    successor = LabDaemon(lab, *FAST, hung=["lab0"])
    assert successor.scrape().value("fabric_rdma_receive_packets_total", device="lab1") == 77
    assert daemon.process.poll() is None  # the kernel still holds its thread
    sick.recover()
    assert daemon.process.wait() == 0
