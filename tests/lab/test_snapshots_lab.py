"""Snapshots under the shipped unit, of a port whose module is swapped and whose link then fails."""

import eeprom_images
from lab import wait_until
from lab_daemon import command
from snapshots import await_saves, diff, loaded

SHELF = "/var/lib/fabricscope/snapshots"
CONFIG = """
interval: 1s
devices: {include: [mlx5_0]}
collectors: [default, -neighbors]
link: {lock_budget: 1m}
optics: {lock_budget: 1m}
"""


def test_the_unit_keeps_the_evidence_and_diff_names_the_new_module(
    systemd_lab, service, nic, make_rdma_device, tmp_path
):
    nic.cage.insert(eeprom_images.qsfp_dd("OLD1"))
    nic.set_statistics({"rx_crc_errors_phy": 12})
    adapter = make_rdma_device("mlx5_0", netdev="rail0")
    service.start(CONFIG)
    service.scrape_until(lambda page: page.select("fabric_optics_info"), "the module")
    (tmp_path / "a").write_text(systemd_lab.run(command("snapshot", "--output=-")))

    nic.set_carrier(False)
    adapter.set_state("DOWN", "Polling")
    evidence = f"{SHELF}/auto-*-link_down-*.json"
    wait_until(lambda: systemd_lab.run(f"ls {evidence}", check=False), "the snapshot")
    await_saves(service, "saved")
    systemd_lab.run("systemctl stop fabricscope")
    (tmp_path / "auto").write_text(systemd_lab.run(f"cat {evidence}"))
    finding = loaded(tmp_path / "auto")["verdict"]["findings"][0]
    assert (finding["check"], finding["module_serial"]) == ("link_down", "OLD1")

    dim = eeprom_images.qsfp_dd("NEW2")
    dim.put(eeprom_images.at(0x11, 186), eeprom_images.milliwatts(1.3, 0.5, 1.1, 1.2))
    nic.cage.insert(dim)
    nic.set_statistics({"rx_crc_errors_phy": 24})
    nic.set_carrier(True)
    adapter.set_state("ACTIVE", "LinkUp")
    systemd_lab.run("ip link set rail0 mtu 4200")
    (tmp_path / "b").write_text(systemd_lab.run(command("snapshot", "--window=1s", "--output=-")))

    said = [change["text"] for change in diff(tmp_path / "a", tmp_path / "b")["changes"]]
    assert "module replaced: ACME QDD-DR4 OLD1 -> ACME QDD-DR4 NEW2" in said
    assert "received light, lane 2, dimmed by 3.0 dB: 0.0 dBm -> -3.0 dBm" in said
    assert any(text.startswith("link crc errors: +12, ") for text in said)
    assert any(text.startswith("MTU: ") and text.endswith(" -> 4200") for text in said)
    after_repair = diff(tmp_path / "auto", tmp_path / "b")["changes"]
    assert ("resolved", "link_down") in [(it["kind"], it["subject"]) for it in after_repair]
