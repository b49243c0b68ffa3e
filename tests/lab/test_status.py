"""`status` with every default collector on, for one whole adapter of the lab."""

import json
import math

import pytest

import eeprom_images as images
from eeprom_images import at, milliwatts
from lab import PCI_FUNCTIONS, wait_until
from lab_daemon import command


@pytest.fixture
def rail(make_nic, make_rdma_device):
    nic = make_nic("rail0", driver="mlx5_core", pci=PCI_FUNCTIONS[0])
    make_rdma_device("mlx5_0", netdev="rail0", pci=PCI_FUNCTIONS[0])
    nic.set_link(400_000, lanes=4, supported=["400000baseCR4/Full"])
    nic.set_fec(["auto"], "rs")
    nic.set_fec_statistics(corrected_bits=0)
    # The module's low alarm is at 0.1 mW.
    nic.cage.insert(images.qsfp_dd().put(at(0x11, 190), milliwatts(0.12)))
    return nic


def test_status_shows_fec_the_error_rate_and_the_worst_lanes_margin(lab, rail):
    flags = "--include-devices=mlx5_0", "--interval=2s"
    flags += "--set=link.lock_budget=1m", "--set=optics.lock_budget=1m"  # emulation is slow
    watcher = lab.start(f"exec {command('status', '--watch', '--json', *flags)}")
    watcher.wait_for_output("\n")
    rail.set_fec_statistics(corrected_bits=10**9)

    def erring():
        reports = watcher.output().split("\n")[:-1]
        links = [link for report in reports for link in json.loads(report)["links"]]
        return next((link for link in links if link["pre_fec_ber"]), None)

    link = wait_until(erring, "an error rate")
    assert (link["device"], link["netdev"], link["fec"]) == ("mlx5_0", "rail0", "rs")
    assert 2 < 10**9 / link["pre_fec_ber"] / 425e9 < 61  # the seconds that it was spread over
    assert link["receive_margin_db"] == pytest.approx(10 * math.log10(1.2), abs=0.01)

    text = lab.run(command("status", *flags))
    print(text)
    [row] = [line.split() for line in text.splitlines() if "QDD-DR4" in line]
    assert row[:6] == ["mlx5_0/1", "rail0", "up", "400G", "rs", "0"]
    assert row[-4:-2] == ["0.8", "dB"]
