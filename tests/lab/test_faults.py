"""Each fault of the table, in a node that was healthy, is the first finding and the only one."""

import time

import pytest

import lab_rig
from lab import wait_until
from lab_faults import FAULTS
from lab_rig import FAR_DEVICE, JOB, SWITCH


@pytest.fixture(scope="module")
def rig(lab):
    with lab_rig.rig(lab) as made:
        yield made


def test_a_healthy_node_with_old_errors_and_traffic_gives_no_finding(rig):
    rig.await_health()
    start = time.monotonic()
    rig.lab.ping_pong(rig.rails[0].device, FAR_DEVICE)
    rig.await_passes()
    status, verdict = rig.check(start)
    assert (status, verdict["status"], verdict["findings"]) == (0, "ok", [])
    assert rig.daemon.scrape().value("fabric_link_crc_errors_total", netdev="rail0") > 0


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_the_fault_is_named(rig, fault):
    rail = rig.rails[FAULTS.index(fault) % len(rig.rails)]
    rig.await_health()
    start = time.monotonic()
    with fault.during(rig, rail):
        try:
            wait_until(lambda: rig.check(start)[1]["findings"], "a finding", 90, 1)
            rig.await_passes()
        finally:
            status, verdict = rig.check(start)
    print(*verdict["findings"], sep="\n")
    [finding] = verdict["findings"]

    assert finding["check"] == fault.check
    assert status == {"warning": 1, "critical": 2}[finding["severity"]]
    assert finding["evidence"] and finding["next"]
    if fault.on_infiniband:
        assert finding["device"] == rig.infiniband.name
        return
    if fault.check == "swapped_cables":
        assert rail.nic.name in finding["evidence"]
        [rail] = [each for each in rig.rails if each.device == finding["device"]]
    else:
        assert (finding["switch"], finding["switch_port"]) == (SWITCH, rig.switch.port_of(rail.nic))
    assert (finding["device"], finding["netdev"]) == (rail.device, rail.nic.name)
    assert (finding["module_serial"], finding["cable_label"]) == (rail.serial, rail.label)
    assert any(JOB in owner for owner in finding["owners"])
