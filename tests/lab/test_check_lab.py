"""`check` against a real kernel: Soft-RoCE's own counters, and the lab's drivers."""

import json

import eeprom_images as images
from eeprom_images import at, milliwatts
from lab import PCI_FUNCTIONS
from lab_daemon import LabDaemon, command
from lab_loss import write_with_losses


def findings(lab):
    """Those in all that the daemon has seen."""
    done = lab.attempt(command("check", "--json", "--window=10m", "--set=state_dir="))
    found = json.loads(done[1])["findings"]
    print(*found, sep="\n")
    return found


def test_soft_roce_traffic_is_no_finding_until_a_rail_loses_packets(lab):
    daemon = LabDaemon(lab, "--interval=1s", "--collectors=rdma", "--set=state_dir=")
    lab.write_messages("rxe0", "rxe1", messages=10)
    daemon.scrape_fresh()
    assert findings(lab) == []

    write_with_losses(lab, "rxe0", "rxe1", "swp1", losses=5)
    daemon.scrape_fresh()
    assert [(one["check"], one["device"]) for one in findings(lab)] == [
        ("retransmits", "rxe0"),
        ("retransmits", "rxe1"),
    ]


def test_a_dim_lane_explains_a_flap_and_crc_errors(lab, make_nic, make_rdma_device):
    nic = make_nic("rail0", driver="mlx5_core", pci=PCI_FUNCTIONS[0])
    make_rdma_device("mlx5_0", netdev="rail0", pci=PCI_FUNCTIONS[0])
    nic.set_link(400_000, lanes=4, supported=["400000baseCR4/Full"])
    nic.set_statistics({"rx_crc_errors_phy": 12})
    # The module's low alarm is at 0.1 mW.
    nic.cage.insert(images.qsfp_dd().put(at(0x11, 190), milliwatts(0.12)))
    daemon = LabDaemon(
        lab,
        "--interval=1s",
        "--collectors=rdma,link,optics",
        "--include-devices=mlx5_0",
        "--set=link.lock_budget=1m",  # emulation is slow
        "--set=optics.lock_budget=1m",
        "--set=state_dir=",
    )
    nic.set_statistics({"rx_crc_errors_phy": 24})
    nic.set_carrier(False)
    nic.set_carrier(True)
    daemon.scrape_fresh("link")

    first = findings(lab)[0]
    assert (first["check"], first["severity"]) == ("lane_power", "critical")
    assert (first["netdev"], first["module_serial"]) == ("rail0", "C0001")
    assert any("CRC errors rose from 12 to 24" in symptom for symptom in first["symptoms"])
