"""The devlink collector against a real kernel, with the devlink command as the witness."""

import json

import pytest

from lab import PCI_FUNCTIONS, wait_until
from lab_daemon import LabDaemon, command, one_pass

ONLY = ["--collectors", "devlink"]
FAST = ["--interval", "200ms"]
NO_CAPABILITIES = "setpriv --reuid 65534 --bounding-set -all"


def named(*handles):
    return [*ONLY, "--set", f"devlink.include={','.join(handles)}"]


def witness(lab, words):
    (answer,) = json.loads(lab.run(f"devlink --json --statistics {words}")).values()
    return answer


def health_by_devlink(lab):
    """With the ports' reporters of one name added up."""
    health = {}
    for place, reporters in witness(lab, "health").items():
        for reporter in reporters:
            key = "/".join(place.split("/")[:2]), reporter["reporter"]
            healthy, errors, recoveries = health.get(key, (True, 0, 0))
            health[key] = (
                healthy and reporter["state"] == "healthy",
                errors + reporter["error"],
                recoveries + reporter["recover"],
            )
    return health


def health_on(page):
    return {
        (found.labels["handle"], found.labels["reporter"]): (
            found.value,
            page.value("fabric_devlink_reporter_errors_total", **found.labels),
            page.value("fabric_devlink_reporter_recoveries_total", **found.labels),
        )
        for found in page.select("fabric_devlink_reporter_healthy")
    }


def assert_info_is_devlinks(page, lab, handle):
    info = witness(lab, f"dev info {handle}")[handle]
    labels = page.one("fabric_devlink_info", handle=handle).labels
    assert (labels["driver"], labels.get("serial")) == (info["driver"], info.get("serial_number"))
    firmware = [found.labels for found in page.select("fabric_devlink_firmware_info")]
    for kind in "running", "stored":
        assert {labels["component"]: labels[kind] for labels in firmware} == info["versions"][kind]


def test_a_reporter_that_breaks_shows_while_a_daemon_without_capabilities_runs(lab, netdevsim):
    daemon = LabDaemon(lab, *named(netdevsim.handle), *FAST, prefix=NO_CAPABILITIES)
    assert_info_is_devlinks(daemon.scrape(), lab, netdevsim.handle)
    assert daemon.scrape().value("fabric_devlink_firmware_pending") == 0

    for step, expected in [
        (lambda: None, (1, 0, 0)),
        (netdevsim.break_health, (1, 1, 1)),
        (lambda: netdevsim.break_health(recovers=False), (0, 2, 1)),
        (netdevsim.recover, (1, 2, 2)),
    ]:
        step()
        health = health_on(daemon.scrape_fresh("devlink"))
        assert health[netdevsim.handle, "dummy"] == expected
        assert health == health_by_devlink(lab)


def test_trap_counters_are_devlinks(lab, netdevsim):
    def counts():
        traps = witness(lab, "trap")[netdevsim.handle]
        return {(trap["name"], trap["type"]): trap["stats"]["rx"] for trap in traps}

    netdevsim.set_trap("blackhole_route", firing=True)
    wait_until(lambda: counts()["blackhole_route", "drop"]["packets"], "a trapped packet")
    lab.run(f"ip link set {netdevsim.netdev} down")

    before = counts()
    page = one_pass(lab, *named(netdevsim.handle), "--set", "devlink.max_traps=1000")
    after = counts()
    assert len(page.select("fabric_devlink_trap_packets_total")) == len(before)
    for (name, kind), stats in before.items():
        labels = {"trap": name, "type": kind}
        assert page.value("fabric_devlink_trap_packets_total", **labels) == stats["packets"]
        assert page.value("fabric_devlink_trap_bytes_total", **labels) == stats["bytes"]
        # netdevsim's drop counter rises each time that it is read.
        dropped = page.value("fabric_devlink_trap_dropped_packets_total", **labels)
        assert stats["dropped"] < dropped < after[name, kind]["dropped"]


def test_traps_are_bounded_and_a_failure_to_read_them_spares_the_rest(lab, netdevsim):
    done = lab.attempt(command("metrics", *named(netdevsim.handle)))
    assert done.stdout.count("\nfabric_devlink_trap_packets_total{") == 8
    assert "more than 8 traps have counted packets; raise devlink.max_traps" in done.stderr

    lab.write(f"/sys/kernel/debug/{netdevsim.handle}/fail_trap_drop_counter_get", "1")
    done = lab.attempt(command("metrics", *named(netdevsim.handle)))
    assert witness(lab, "trap") == {}  # the kernel ends the list there, and gives no error
    assert "fabric_devlink_trap_" not in done.stdout
    assert "fabric_devlink_reporter_healthy" in done.stdout


def test_an_instance_that_goes_loses_its_series_and_is_logged_once(lab, netdevsim):
    daemon = LabDaemon(lab, *named(netdevsim.handle), *FAST)
    assert daemon.scrape().select("fabric_devlink_info")
    netdevsim.remove()
    page = daemon.scrape_after_passes(4, "devlink")
    assert "fabric_devlink_" not in page.text
    assert page.value("fabric_collector_up", collector="devlink") == 0
    assert daemon.log().count(f"{netdevsim.handle}: no such instance") == 1


def test_other_instances_are_not_read_and_a_driver_without_one_is_no_fault(
    lab, netdevsim, make_rdma_device
):
    make_rdma_device("lab0", pci=PCI_FUNCTIONS[0])
    page = one_pass(lab, *ONLY)
    assert "fabric_devlink_" not in page.text
    assert page.by("state", "fabric_collector_state", source="lab0") == {"unsupported": 1}


@pytest.fixture
def adapter(firmware, make_rdma_device):
    make_rdma_device("lab0", pci=firmware.pci)
    return firmware


def test_an_adapter_is_joined_by_device_with_its_child_and_its_vfs_ports(pcie_lab, adapter):
    for reporter in "tx", 3, 127:
        adapter.report_error(reporter)
    page = one_pass(pcie_lab, *ONLY)
    assert health_on(page) == health_by_devlink(pcie_lab)
    assert health_on(page) == {
        (adapter.handle, "fw"): (1, 0, 0),
        (adapter.handle, "vnic"): (0, 2, 0),
        (adapter.child_handle, "tx"): (0, 1, 0),
    }
    assert_info_is_devlinks(page, pcie_lab, adapter.handle)
    assert page.value("fabric_devlink_firmware_pending") == 1
    ours = [found for found in page.samples if found.name.startswith("fabric_devlink_")]
    assert {found.labels["device"] for found in ours} == {"lab0"}


def test_an_instance_that_is_also_named_is_read_once(pcie_lab, adapter):
    page = one_pass(pcie_lab, *named(adapter.handle, adapter.child_handle))
    assert page.by("source", "fabric_collector_up") == {"lab0": 1}


@pytest.mark.parametrize("failing, commands", [(False, 1), (True, 2)])
def test_firmware_is_not_asked_on_every_pass(pcie_lab, adapter, failing, commands):
    adapter.set_failing(failing)
    before = adapter.commands()
    daemon = LabDaemon(pcie_lab, *ONLY, *FAST)
    page = daemon.scrape_after_passes(5, "devlink")
    assert adapter.commands() - before == commands
    assert bool(page.select("fabric_devlink_firmware_info")) != failing
    assert page.select("fabric_devlink_reporter_healthy")
    assert daemon.log().count("firmware versions: input/output error") == failing
